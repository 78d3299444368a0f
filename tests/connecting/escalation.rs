use super::assert_has;
use crate::support::{Lab, json};

/// Every entry logs in as `deploy`, whose password is `secret`, and uses sudo.
fn with_sudoers(entries: usize, sudoers: &str, test: impl FnOnce(&Lab)) {
    Lab::hosts(1).names(entries).run(|lab| {
        lab.host("h1").write("/etc/sudoers.d/deploy", &format!("{sudoers}\n"));
        lab.host("h1").sh("echo deploy:secret | chpasswd; sed -i '/^auth.*pam_unix/s/$/ nodelay/' /etc/pam.d/common-auth");
        for number in 1..=entries {
            lab.set_entry(&format!("h{number}"), json!({ "user": "deploy", "sudo": true }));
        }
        test(lab);
    });
}

const WITH_PASSWORD: &str = "deploy ALL=(ALL) ALL";
const FREELY: &str = "deploy ALL=(ALL) NOPASSWD: ALL";

#[test]
#[ignore = "needs root and sshd: use tests/run"]
fn the_password_is_asked_for_once_for_the_fleet() {
    with_sudoers(20, WITH_PASSWORD, |lab| {
        let screen = lab.answer(
            "run 'h*' --connect-timeout 60 'id -u >>/srv/ids'",
            "Password for sudo",
            "secret",
        );
        assert_eq!(screen.matches("Password for sudo").count(), 1, "{screen}");
        assert!(!screen.contains("secret"), "{screen}");
        assert_eq!(lab.host("h1").read("/srv/ids"), "0\n".repeat(20));
    });
}

#[test]
#[ignore = "needs root and sshd: use tests/run"]
fn a_wrong_password_is_tried_once_and_an_unwanted_one_is_never_sent() {
    with_sudoers(1, WITH_PASSWORD, |lab| {
        assert_has(&lab.refusal("h1"), "sudo asks for a password");
        lab.set_entry("h1", json!({ "passwd": "wrong" }));
        let refusal = lab.refusal("h1");
        assert_has(&refusal, "sudo did not accept the password");
        assert_eq!(refusal.matches("try again").count(), 1, "{refusal}");
        lab.set_entry("h1", json!({ "passwd": "secret" }));
        assert_eq!(lab.said("h1", "id -u; cat"), "0");

        lab.host("h1").write("/etc/sudoers.d/deploy", &format!("{FREELY}\n"));
        lab.set_entry("h1", json!({ "passwd": "touch /srv/leaked" }));
        assert_eq!(lab.said("h1", "id -u; cat"), "0");
        assert!(!lab.host("h1").has("/srv/leaked"));
    });
}

#[test]
#[ignore = "needs root and sshd: use tests/run"]
fn requiretty_needs_tty_and_then_changes_no_byte() {
    with_sudoers(1, &format!("Defaults requiretty, use_pty\n{WITH_PASSWORD}"), |lab| {
        lab.set_entry("h1", json!({ "passwd": "secret" }));
        assert_has(&lab.refusal("h1"), "must have a tty");
        lab.set_entry("h1", json!({ "tty": true }));
        lab.assert_works("h1");
        assert_eq!(lab.said("h1", "id -u; tty || :"), "0\nnot a tty");
    });
}

#[test]
#[ignore = "needs root and sshd: use tests/run"]
fn sudo_may_log_input_and_output() {
    with_sudoers(
        1,
        &format!("Defaults log_input, log_output, use_pty, !compress_io\n{FREELY}"),
        |lab| {
            for tty in [false, true] {
                lab.set_entry("h1", json!({ "tty": tty }));
                lab.assert_works("h1");
                (0..5).for_each(|_| lab.assert_copies_intact("h1", 1 << 20));
            }
            // As docs/connecting.md warns.
            lab.write("site.sls", "/srv/key: {file.managed: [contents: hunter2]}");
            lab.push("apply site.sls").exits(0);
            lab.host("h1").sh("grep -rq hunter2 /var/log/sudo-io");
        },
    );
}

#[test]
#[ignore = "needs root and sshd: use tests/run"]
fn sudo_is_not_recognised_by_what_it_says() {
    with_sudoers(1, FREELY, |lab| {
        lab.set_entry("h1", json!({ "passwd": "secret" }));
        let stub = |first: &str| {
            let rest = r#"read -r typed; [ "$typed" = secret ] && exec /usr/bin/sudo "$@""#;
            lab.host("h1")
                .write_program("/usr/local/bin/sudo", &format!("#!/bin/sh\n{first}\n{rest}\n"));
        };
        for prompt in [
            r#"printf '[sudo: %s] Password: ' "$4" >&2"#,
            r#"printf 'Nous espérons que vous avez reçu\nles consignes.\n\nMot de passe :\n%s' "$4" >&2"#,
            r#"sleep 2; printf %s "$4" | head -c 9; sleep 0.2; printf %s "$4" | tail -c +10"#,
        ] {
            stub(prompt);
            assert_eq!(lab.said("h1 --connect-timeout 1.5", "id -u"), "0");
        }
        stub("echo Touch your token >&2");
        assert_has(
            &lab.refusal("h1 --idle-timeout 2"),
            "sudo did not answer within 2s (--idle-timeout): Touch your token",
        );
    });
}

#[test]
#[ignore = "needs root and sshd: use tests/run"]
fn sudo_user_has_its_own_home_and_records() {
    with_sudoers(1, FREELY, |lab| {
        lab.host("h1").sh("useradd -m -s /bin/sh app; chmod 700 /home/deploy");
        lab.set_entry("h1", json!({ "sudo_user": "app" }));
        assert_eq!(
            lab.said("h1", "id -un; pwd; stat -c %a .local/state/push/host"),
            "app\n/home/app\n700"
        );
        lab.assert_works("h1");
        lab.set_entry("h1", json!({ "sudo_user": "nobody" }));
        assert_eq!(lab.said("h1", "id -un; pwd"), "nobody\n/");
    });
}

#[test]
#[ignore = "needs root and sshd: use tests/run"]
fn doas_works_with_and_without_a_password() {
    with_sudoers(1, "", |lab| {
        lab.set_entry("h1", json!({ "sudo": null, "doas": true }));
        lab.host("h1").write("/etc/doas.conf", "permit nopass deploy\n");
        assert_eq!(lab.said("h1", "id -u"), "0");
        lab.host("h1").write("/etc/doas.conf", "permit deploy\n");
        assert_has(&lab.refusal("h1"), "doas failed");
        lab.set_entry("h1", json!({ "sudo_passwd": "secret" }));
        assert_eq!(lab.said("h1", "id -u"), "0");
        lab.assert_works("h1");
    });
}
