use super::assert_has;
use crate::support::{Lab, Running, json, wait_until};

/// Makes a key in the sandbox, and has root's account on `h1` accept it.
fn authorize(lab: &Lab, name: &str, options: &str) {
    lab.sh(&format!(
        "ssh-keygen -q -f {name} {options}; cat {name}.pub >>{}",
        lab.host("h1").path("/root/.ssh/authorized_keys").display()
    ))
    .exits(0);
}

/// Starts an agent that holds these keys, for every host.
fn agent(lab: &Lab, keys: &str) -> Running {
    let socket = lab.path("agent");
    let agent = Running::spawn(std::process::Command::new("ssh-agent").arg("-Da").arg(&socket));
    wait_until("the agent listens", || socket.exists());
    lab.sh(&format!("SSH_AUTH_SOCK=agent ssh-add -q {keys}")).exits(0);
    lab.append_ssh_file("config", &format!("Host *\nIdentityAgent {}", socket.display()));
    agent
}

fn forget_usual_key(lab: &Lab) {
    std::fs::rename(lab.ssh_file("id_ed25519"), lab.ssh_file("moved")).unwrap();
    lab.set_entry("h1", json!({ "priv": null }));
}

#[test]
#[ignore = "needs root and sshd: use tests/run"]
fn keys_of_every_kind_and_format_log_in() {
    Lab::hosts(1).run(|lab| {
        let kinds = ["-t ed25519 -a 1", "-t ecdsa -a 1", "-t rsa -b 2048 -m PEM", "-t ecdsa -m PKCS8"];
        for (index, kind) in kinds.iter().enumerate() {
            for passphrase in ["", "open sesame"] {
                let name = format!("key{index}-{}", passphrase.len());
                authorize(lab, &name, &format!("{kind} -N '{passphrase}'"));
                lab.set_entry("h1", json!({ "priv": lab.path(&name), "priv_passwd": (!passphrase.is_empty()).then_some(passphrase) }));
                assert_eq!(lab.said("h1", "echo in"), "in", "{kind}");
            }
        }
    });
}

#[test]
#[ignore = "needs root and sshd: use tests/run"]
fn a_refusal_says_what_was_tried() {
    Lab::hosts(1).sshd("PasswordAuthentication no").run(|lab| {
        lab.sh("ssh-keygen -q -t ed25519 -N '' -f stranger; ssh-keygen -q -t ed25519 -a 1 -N secret -f locked").exits(0);
        for (key, passphrase, why) in [
            ("stranger", None, "stranger; the server takes publickey"),
            ("absent", None, "absent (no such file)"),
            ("locked", None, "no passphrase was given"),
            ("locked", Some("wrong"), "the passphrase is wrong"),
        ] {
            lab.set_entry("h1", json!({ "priv": lab.path(key), "priv_passwd": passphrase }));
            assert_has(&lab.refusal("h1"), why);
        }
    });
}

#[test]
#[ignore = "needs root and sshd: use tests/run"]
fn a_passphrase_is_asked_for_once() {
    Lab::hosts(1).names(5).run(|lab| {
        lab.sh("ssh-keygen -qp -a 1 -P '' -N sesame -f ~/.ssh/id_ed25519").exits(0);
        assert_eq!(
            lab.answer("run 'h*' true", "Passphrase", "sesame").matches("Passphrase").count(),
            1
        );
    });
}

#[test]
#[ignore = "needs root and sshd: use tests/run"]
fn the_agent_signs_also_for_a_file_that_is_locked() {
    Lab::hosts(1).run(|lab| {
        forget_usual_key(lab);
        authorize(lab, "held", "-t rsa -b 2048 -N ''");
        let _agent = agent(lab, "held");
        assert_eq!(lab.said("h1", "echo in"), "in");
        assert_has(&lab.refusal("h1 -o IdentitiesOnly=yes"), "no key or password");

        lab.sh("ssh-keygen -qp -a 1 -P '' -N sesame -f held").exits(0);
        for file in ["held", "held.pub"] {
            lab.set_entry("h1", json!({ "priv": lab.path(file), "identities_only": true }));
            assert_eq!(lab.said("h1", "echo in"), "in");
        }
    });
}

#[test]
#[ignore = "needs root and sshd: use tests/run"]
fn a_crowded_agent_does_not_use_up_the_tries() {
    Lab::hosts(1).sshd("MaxAuthTries 3").run(|lab| {
        lab.sh("for n in {1..10}; do ssh-keygen -q -t ed25519 -N '' -f wrong$n; done").exits(0);
        let _agent = agent(lab, "wrong{1..10}");
        assert_eq!(lab.said("h1", "id -un"), "root");

        forget_usual_key(lab);
        assert_has(&lab.refusal("h1"), "Too many authentication failures");
        lab.host("h1").sh("echo deploy:secret | chpasswd");
        lab.set_entry("h1", json!({ "user": "deploy", "passwd": "secret" }));
        assert_eq!(lab.said("h1", "id -un"), "deploy");
    });
}

#[test]
#[ignore = "needs root and sshd: use tests/run"]
fn a_certificate_logs_in_from_a_file_or_the_agent() {
    Lab::hosts(1).sshd("TrustedUserCAKeys /etc/ssh/users_ca").run(|lab| {
        lab.sh("for key in ca user; do ssh-keygen -q -t ed25519 -N '' -f $key; done").exits(0);
        lab.host("h1").write("/etc/ssh/users_ca", &lab.read("ca.pub"));
        lab.set_entry("h1", json!({ "priv": lab.path("user") }));
        lab.refusal("h1");
        lab.sh("ssh-keygen -q -s ca -I test -n root user.pub").exits(0);
        assert_eq!(lab.said("h1", "echo in"), "in");

        forget_usual_key(lab);
        let _agent = agent(lab, "user");
        assert_eq!(lab.said("h1", "echo in"), "in");
    });
}

#[test]
#[ignore = "needs root and sshd: use tests/run"]
fn a_password_answers_a_challenge_after_a_key() {
    let both = "AuthenticationMethods publickey,keyboard-interactive";
    Lab::hosts(1).sshd("UsePAM yes").sshd(both).run(|lab| {
        lab.host("h1").sh("echo deploy:secret | chpasswd; printf '%s required %s\\n' auth 'pam_unix.so nodelay' account pam_permit.so session pam_permit.so >/etc/pam.d/sshd");
        lab.set_entry("h1", json!({ "user": "deploy" }));
        assert_has(&lab.refusal("h1"), "no answer to \"Password:\"");
        lab.answer("run h1 true", "SSH password for deploy", "secret");
        lab.set_entry("h1", json!({ "passwd": "wrong" }));
        assert_has(&lab.refusal("h1"), "the password");
        lab.set_entry("h1", json!({ "passwd": "secret" }));
        assert_eq!(lab.said("h1", "id -un"), "deploy");
    });
}
