//! Salt's extensions, against a stand-in for their servers.

use super::apply;
use crate::support::{Lab, json};

#[test]
#[ignore = "needs root and sshd: use tests/run"]
fn vault_gives_pillar_and_answers_and_docker_gets_a_volume() {
    Lab::hosts(1).stocked().run(|lab| {
        let host = lab.host("h1");
        host.write("/srv/stand_in.py", include_str!("stand_in.py"));
        host.sh("apt-get update; apt-get install -y --no-install-recommends python3-docker; setsid -f python3 /srv/stand_in.py >/dev/null 2>&1");
        host.wait_for("/tmp/listening");
        let vault = |token| json!({ "auth": { "method": "token", "token": token }, "server": { "url": "http://127.0.0.1:8200" } });
        let master = |token| json!({ "vault": vault(token), "ext_pillar": [{ "vault": "path=secret/app" }] }).to_string();
        lab.install_salt().write("master", &master("lab-token"));
        lab.set_entry("h1", json!({ "minion_opts": { "vault": vault("lab-token"), "docker.url": "tcp://127.0.0.1:8200" } }));
        let states = "
            /srv/colours: {file.managed: [contents: {{ pillar.colour }} {{ salt.vault.read_secret('secret/app', 'colour') }}]}
            data: docker_volume.present
        ";
        assert_eq!(apply(lab, states).exits(0).changed("h1"), ["/srv/colours", "data"]);
        assert_eq!(host.read("/srv/colours"), "green green\n");
        assert_eq!(apply(lab, states).exits(0).changed("h1").len(), 0);

        lab.set_entry("h1", json!({ "minion_opts": {} }));
        apply(lab, "{{ pillar.colour }}: test.nop").exits(0).prints("green");
        lab.write("master", &master("wrong"));
        apply(lab, "/srv/never: file.directory").exits(1).prints("Error fetching Vault secret");
        lab.write("master", "ext_pillar: [cmd_yaml: 'echo password: MARKER-external']");
        let run = lab.push("run h1 'echo MARKER-external' --out json").exits(0);
        assert_eq!(run.json()["h1"]["stdout"], "**********\n");
        lab.write("master", "ext_pillar: [file_tree: {root_dir: /nowhere}]");
        apply(lab, "/srv/never: file.directory").exits(1).prints("/nowhere does not exist");
        assert!(!host.has("/srv/never"));
    });
}

#[test]
#[ignore = "needs root and sshd: use tests/run"]
fn salt_gives_the_grains_and_imports_that_trees_expect_of_it() {
    Lab::hosts(1).run(|lab| {
        let states = "/srv/out: {file.managed: [contents: '{{ grains.get('saltpath', 'none') }}']}";
        apply(lab, states).exits(0);
        assert_eq!(lab.host("h1").read("/srv/out"), "none\n");
        lab.install_salt();
        apply(lab, states).exits(0);
        assert!(
            lab.host("h1").has(&format!("{}/version.py", lab.host("h1").read("/srv/out").trim()))
        );

        lab.write(
            "_modules/own.py",
            "import salt\ndef show():\n    return salt.output.out_format([1], 'json', __opts__)\n",
        );
        lab.push("call h1 own.show").exits(0);
    });
}

#[test]
#[ignore = "needs root and sshd: use tests/run"]
fn a_host_that_cannot_run_salt_lacks_its_grains_but_a_broken_worker_is_an_error() {
    Lab::hosts(1).run(|lab| {
        let states = "has {{ grains.get('saltpath', 'none') }}: test.succeed_with_changes";
        lab.install_salt();
        let host = lab.host("h1");
        host.sh("mv /usr/bin/python3 /usr/bin/real; rm -f /usr/local/bin/python3");
        assert_eq!(apply(lab, states).exits(0).changed("h1"), ["has none"]);

        let set_python = |script: &str| {
            host.write("/usr/bin/python3", &format!("#!/bin/sh\n{script}\n"));
            host.sh("chmod +x /usr/bin/python3");
        };
        set_python(r#"exec real -c "import sys; sys.version_info = (3, 9); sys.version = '3.9.2'; exec(sys.argv.pop(1))" "$2" "$3" "$4""#);
        assert_eq!(apply(lab, states).exits(0).changed("h1"), ["has none"]);
        lab.push("call h1 data.has_key a").exits(2).prints("whose python3 is 3.9.2");

        set_python("echo out of memory >&2; exit 1");
        apply(lab, states).exits(1).prints("out of memory");
    });
}
