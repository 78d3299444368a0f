use super::assert_has;
use crate::support::Lab;

const ADDRESS: &str = "127.1.0.2";

/// `h1` with three kinds of key, whose public halves are in the sandbox, and a key `other`.
fn with_three_keys(test: impl FnOnce(&Lab)) {
    let plan = Lab::hosts(1).sshd("HostKey /etc/ssh/rsa").sshd("HostKey /etc/ssh/ecdsa");
    plan.sshd("HostCertificate /etc/ssh/host-cert.pub").run(|lab| {
        let folder = lab.host("h1").path("/etc/ssh");
        lab.sh(&format!(
            "ssh-keygen -qN '' -t rsa -b 2048 -f rsa; ssh-keygen -qN '' -t ecdsa -f ecdsa; ssh-keygen -qN '' -t ed25519 -f other
             cp rsa ecdsa {0}; ssh-keygen -yf {0}/ssh_host_ed25519_key >ed25519.pub",
            folder.display()
        ))
        .exits(0);
        test(lab);
    });
}

/// Each line is what comes before the key, and the name of the key.
fn know(lab: &Lab, lines: &[(&str, &str)]) {
    let lines =
        lines.iter().map(|(hosts, key)| format!("{hosts} {}", lab.read(&format!("{key}.pub"))));
    std::fs::write(lab.ssh_file("known_hosts"), lines.collect::<String>()).unwrap();
}

#[test]
#[ignore = "needs root and sshd: use tests/run"]
fn every_form_of_known_hosts_line_is_understood() {
    with_three_keys(|lab| {
        for lines in [
            [(ADDRESS, "rsa"), (ADDRESS, "ecdsa"), (ADDRESS, "ed25519")].as_slice(),
            &[(ADDRESS, "other"), (ADDRESS, "ed25519")],
            &[(ADDRESS, "rsa")],
            &[("# comment", "other"), ("@strange *", "other"), ("a,127.1.0.2,b", "ecdsa")],
            &[("127.1.?.*,!127.1.0.3", "ecdsa")],
        ] {
            know(lab, lines);
            assert_eq!(lab.said("h1", "echo in"), "in", "{lines:?}");
        }
        know(lab, &[(ADDRESS, "rsa")]);
        lab.sh("ssh-keygen -qH").exits(0);
        assert_eq!(lab.said("h1", "echo in"), "in");
        know(lab, &[("alias", "ed25519")]);
        assert_eq!(lab.said("h1 -o HostKeyAlias=alias", "echo in"), "in");
    });
}

#[test]
#[ignore = "needs root and sshd: use tests/run"]
fn an_unknown_changed_or_revoked_key_gets_no_credential() {
    with_three_keys(|lab| {
        let fingerprint = lab.sh("ssh-keygen -lf ed25519.pub | cut -d' ' -f2").stdout;
        for (lines, options, why) in [
            ([("*,!127.1.0.2", "ed25519")].as_slice(), "", "is unknown"),
            (&[("[127.1.0.2]:2222", "ed25519")], "", "--accept-new"),
            (
                &[("a", "rsa"), (ADDRESS, "other")],
                "--accept-new",
                "has changed from the one at /root/.ssh/known_hosts:2",
            ),
            (
                &[(ADDRESS, "ed25519"), ("@revoked *", "ed25519")],
                "-o StrictHostKeyChecking=no",
                "is revoked",
            ),
        ] {
            know(lab, lines);
            let refusal = lab.refusal(&format!("h1 {options}"));
            assert_has(&refusal, &why.replace("/root", &std::env::var("HOME").unwrap()));
            assert_has(&refusal, fingerprint.trim());
        }
        assert!(!lab.host("h1").read("/run/sshd.log").contains("root"));
    });
}

#[test]
#[ignore = "needs root and sshd: use tests/run"]
fn a_host_certificate_must_be_current_and_name_the_host() {
    with_three_keys(|lab| {
        let certify = |options: &str| {
            lab.sh(&format!("ssh-keygen -q -s other -h -I h1 {options} ed25519.pub")).exits(0);
            lab.host("h1").write("/etc/ssh/host-cert.pub", &lab.read("ed25519-cert.pub"));
        };
        know(lab, &[("@cert-authority 127.1.*", "other")]);
        certify("-n elsewhere");
        assert_has(&lab.refusal("h1 --accept-new"), "names other hosts");
        certify("");
        assert_has(&lab.refusal("h1 --accept-new"), "names no host");
        certify("-n 127.1.0.2 -V -2d:-1d");
        assert_has(&lab.refusal("h1"), "has expired");
        certify("-n 127.1.0.2");
        assert_eq!(lab.said("h1", "echo in"), "in");
        know(lab, &[("@cert-authority 127.1.*", "other"), ("@revoked *", "other")]);
        assert_has(&lab.refusal("h1"), "is revoked");
    });
}

#[test]
#[ignore = "needs root and sshd: use tests/run"]
fn accept_new_appends_one_line_for_each_server() {
    Lab::hosts(5).names(50).run(|lab| {
        let before = "# mine\n@cert-authority *.example.org ssh-ed25519 unreadable";
        std::fs::write(lab.ssh_file("known_hosts"), before).unwrap();
        let known = || std::fs::read_to_string(lab.ssh_file("known_hosts")).unwrap();
        lab.run_on("'*' --accept-new --connect-timeout 60", "true")
            .exits(0)
            .warns("added the key of 127.1.0.2");
        let after = known();
        assert_eq!(after.strip_prefix(before).unwrap().trim().lines().count(), 5, "{after}");
        lab.run_on("'h?' --accept-new", "true").exits(0);
        assert_eq!(known(), after);
        lab.sh("ssh -o BatchMode=yes h5 true").exits(0);
    });
}
