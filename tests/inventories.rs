//! Hosts from other tools' files, and a master's settings, all the way to a result.

use crate::support::{Lab, Sandbox, json};

#[test]
fn an_ansible_group_is_a_target_and_its_variables_are_grains() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "hosts.ini",
        "
        [web]
        web[1:2] tier=gold
        [db]
        db1
        [all:vars]
        ansible_connection=local
        ",
    );
    let run = sandbox.push("call -i hosts.ini web grains.get vars:tier --out json");
    let gold = json!({ "return": "gold", "retcode": 0 });
    assert_eq!(*run.exits(0).json(), json!({ "web1": gold, "web2": gold }));
}

#[test]
fn a_program_can_list_the_hosts() {
    let sandbox = Sandbox::new();
    sandbox.write("cloud", "#!/bin/sh\necho '{\"a\": {\"transport\": \"local\"}}'");
    let run = sandbox.sh("chmod +x cloud && $PUSH run -i cloud '*' 'echo hello'");
    run.exits(0).prints("hello");
}

#[test]
#[ignore = "needs root and sshd: use tests/run"]
fn an_ssh_configuration_names_the_hosts_and_the_way_to_them() {
    Lab::hosts(1).run(|lab| {
        let config = "sed 's/^Host h1/Host alias/' ~/.ssh/config >config";
        let run = lab.sh(&format!("{config} && $PUSH run -i config '*' hostname --out json"));
        assert_eq!(run.exits(0).json()["alias"]["retcode"], 0);
    });
}

#[test]
#[ignore = "needs gpg: use tests/run"]
fn pillar_is_decrypted_with_the_masters_keys() {
    let sandbox = Sandbox::new();
    sandbox.write("site.sls", "is-{{ pillar.word }}: test.nop");
    sandbox.write("pillar/top.sls", "base: {'*': [secrets]}");
    let run = sandbox.sh(
        r#"
        set -e
        mkdir -m700 gpgkeys
        trap 'gpgconf --homedir keys --kill gpg-agent; gpgconf --homedir gpgkeys --kill gpg-agent' EXIT
        gpg --homedir gpgkeys --batch --passphrase '' --quick-generate-key salt future-default
        printf '#!yaml|gpg\nword: |\n' >pillar/secrets.sls
        echo opened | gpg --homedir gpgkeys -ear salt | sed 's/^/  /' >>pillar/secrets.sls
        $PUSH graph --show-secrets site.sls -c .
        mkdir -m700 keys
        echo 'gpg_keydir: keys' >master
        $PUSH show site.sls -c .
        "#,
    );
    run.exits(1)
        .prints("is-opened")
        .prints("cannot decrypt this with the keys in keys")
        .prints("pillar/secrets.sls:2");
}
