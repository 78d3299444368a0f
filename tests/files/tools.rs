//! What the recorded cases cannot show of git and pip.

use crate::support::Lab;

#[test]
#[ignore = "needs root and sshd: use tests/run"]
fn git_reaches_an_ssh_remote_with_a_key_from_the_tree() {
    Lab::hosts(1).run(|lab| {
        let host = lab.host("h1");
        std::fs::copy(lab.ssh_file("id_ed25519"), lab.path("key")).unwrap();
        host.sh("
            git init -q /opt/origin; cd /opt/origin; echo one >version; git add .
            git -c user.name=a -c user.email=a@example.test commit -qm one
        ");
        let address = lab.entry("h1")["host"].as_str().unwrap().to_owned();
        lab.write("site.sls", &format!("
            clone:
              git.latest: [name: 'root@{address}:/opt/origin', target: \"/home/deploy/it's $(here)\", user: deploy, identity: 'salt://key']
        "));
        assert_eq!(lab.push("apply site.sls --out json").exits(0).changed("h1"), ["clone"]);
        assert_eq!(host.sh("stat -c %U /home/deploy/it*/version; find /tmp -name '.push-*'"), "deploy\n");
    });
}

#[test]
#[ignore = "needs root and sshd: use tests/run"]
fn pip_upgrades_only_while_there_is_something_newer() {
    Lab::hosts(1).run(|lab| {
        let host = lab.host("h1");
        let publish = |version: &str| {
            host.sh(&format!(r"
                mkdir -p /srv/wheels; cd /tmp
                for name in one two; do
                    info=$name-{version}.dist-info; mkdir $info
                    printf 'Metadata-Version: 2.1\nName: %s\nVersion: {version}\n' $name >$info/METADATA
                    printf 'Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n' >$info/WHEEL
                    printf '%s,,\n' $info/METADATA $info/WHEEL $info/RECORD >$info/RECORD
                    zip -qr /srv/wheels/$name-{version}-py3-none-any.whl $info
                done
            "))
        };
        host.write("/etc/pip.conf", "[global]\nno-index = yes\nfind-links = /srv/wheels\n");
        lab.write("site.sls", "
            /srv/venv: {virtualenv.managed: [venv_bin: venv, python: /usr/bin/python3, pip_pkgs: [two]]}
            one: {pip.installed: [bin_env: /srv/venv, upgrade: True]}
            all: {pip.uptodate: [bin_env: /srv/venv]}
        ");
        let pending = || {
            let run = lab.push("apply site.sls --test --out json").exits(0);
            run.states("h1").iter().map(|state| state["result"].is_null()).collect::<Vec<_>>()
        };
        let apply = || lab.push("apply site.sls --out json").exits(0);
        publish("1.0");
        assert_eq!(pending(), [true; 3]);
        assert_eq!(apply().changed("h1"), ["/srv/venv", "one"]);
        assert_eq!(pending(), [false; 3]);
        publish("2.0");
        assert_eq!(pending(), [false, true, true]);
        let run = apply();
        assert_eq!(run.state("h1", "one")["changes"]["one==2.0"], "Installed");
        assert_eq!(run.state("h1", "all")["changes"]["two"]["new"], "2.0");
    });
}
