//! Keys, known hosts and passwords from the environment.

use super::assert_has;
use crate::support::{Lab, Run, Running, json};

fn run_with(lab: &Lab, variables: &[(&str, &str)], command: &str) -> Run {
    let mut push = lab.command("run h1 --out json");
    Running::spawn(push.arg(command).envs(variables.iter().copied())).finish()
}

#[test]
#[ignore = "needs root and sshd: use tests/run"]
fn a_key_and_known_hosts_need_no_files() {
    Lab::hosts(1).run(|lab| {
        let take = |name: &str| {
            std::fs::copy(lab.ssh_file(name), lab.path(name)).unwrap();
            std::fs::remove_file(lab.ssh_file(name)).unwrap();
            lab.read(name)
        };
        let (key, hosts) = (take("id_ed25519"), take("known_hosts"));
        lab.set_entry("h1", json!({ "priv": null }));
        let with = |key: &str, hosts: &str, passphrase: &str| {
            let names = ["PUSH_SSH_KEY", "PUSH_SSH_KNOWN_HOSTS", "PUSH_SSH_PASSPHRASE"];
            run_with(lab, &Vec::from_iter(names.into_iter().zip([key, hosts, passphrase])), "true")
        };
        with(&key, "", "").exits(3).prints("is unknown");
        with("", &hosts, "").exits(3).prints("refused the login");
        for key in [&key, key.trim(), &key.replace('\n', "\r\n"), &key.replace('\n', "\\n")] {
            with(key, &hosts, "").exits(0);
        }
        with("id_ed25519", "known_hosts", "").exits(0);
        with("absent", &hosts, "").exits(1).warns("PUSH_SSH_KEY is neither");
        with("not a key", &hosts, "").exits(3).prints("$PUSH_SSH_KEY (not a private key");

        lab.sh("ssh-keygen -q -p -a 1 -N 'open sesame' -f id_ed25519").exits(0);
        with(&lab.read("id_ed25519"), &hosts, "open sesame\n").exits(0);
        with(&lab.read("id_ed25519"), &hosts, "shut").exits(3).prints("the passphrase is wrong");

        let stranger = "ssh-keygen -q -t ed25519 -N '' -f other; echo \"* $(cat other.pub)\"";
        with(&key, &lab.sh(stranger).stdout, "").exits(3).prints("$PUSH_SSH_KNOWN_HOSTS:1");
        assert!(!lab.ssh_file("known_hosts").exists());
    });
}

#[test]
#[ignore = "needs root and sshd: use tests/run"]
fn passwords_log_in_and_show_nowhere() {
    Lab::hosts(1).sshd("PubkeyAuthentication no").sshd("PasswordAuthentication yes").run(|lab| {
        let host = lab.host("h1");
        host.sh("printf 'deploy:MARKER-login\\nroot:MARKER-sudo\\n' | chpasswd");
        host.sh("rm -f /etc/sudoers.d/*; printf 'Defaults rootpw\\ndeploy ALL=(ALL) ALL\\n' >/etc/sudoers");
        lab.set_entry("h1", json!({ "user": "deploy", "sudo": true }));
        let login = ("PUSH_SSH_PASSWORD", "MARKER-login");
        run_with(lab, &[login], "true").exits(3).prints("did not accept the password");

        let probe = "id -un; echo MARK''ER-login MARK''ER-sudo; cat /proc/[0-9]*/cmdline /proc/[0-9]*/environ | grep -ac 'MARK[E]R'; :";
        let run = run_with(lab, &[login, ("PUSH_SUDO_PASSWORD", "MARKER-sudo")], probe).exits(0);
        assert_has(run.json()["h1"]["stdout"].as_str().unwrap(), "root\n********** **********\n0\n");
        lab.sh("grep -r MARKER .state").exits(1);
    });
}
