use super::assert_has;
use crate::support::{Lab, json};

const WHERE: &str = "echo $(id -un)@$(hostname)";

fn configure(lab: &Lab, text: &str) {
    let hosts = std::fs::read_to_string(lab.ssh_file("config")).unwrap();
    std::fs::write(lab.ssh_file("config"), format!("{text}\n{hosts}")).unwrap();
}

#[test]
#[ignore = "needs root and sshd: use tests/run"]
fn push_goes_where_ssh_goes_and_by_the_same_way() {
    Lab::hosts(3).run(|lab| {
        lab.append_ssh_file(
            "web.conf",
            "Host web*  !web9\n  user = \"deploy\" # trailing\nHost web?\n  HostName 127.1.0.4",
        );
        configure(
            lab,
            "Include web*.conf
             Host inner
               HostName 127.1.0.3
               ProxyJump h1
             Host nested
               ProxyJump deploy@inner
             Host chained
               ProxyJump ssh://deploy@h1:22,h2
             Host direct
               ProxyJump none
             Host piped
               ProxyCommand ssh -W %h:%p h2
             Host nested chained direct piped
               HostName 127.1.0.4
               ProxyJump h1
             Match originalhost h1 exec \"test %h = h1\" !user nobody
               Port 22
             Match originalhost late
               HostName 127.1.0.3
             Match final host 127.1.0.3 originalhost late
               User deploy
             Match host nowhere
               User nobody",
        );
        let logins = || ["h1", "h2", "h3"].map(|name| lab.host(name).logins());
        for alias in ["web1", "web9", "nested", "chained", "direct", "piped", "late"] {
            let start = logins();
            let by_ssh = lab.sh(&format!("ssh {alias} '{WHERE}'")).exits(0).stdout;
            let middle = logins();
            assert_eq!(lab.said(&format!("-H {alias} '*'"), WHERE), by_ssh.trim(), "{alias}");
            let expected = [0, 1, 2].map(|host| 2 * middle[host] - start[host]);
            assert_eq!(logins(), expected, "the way to {alias}");
        }
    });
}

#[test]
#[ignore = "needs root and sshd: use tests/run"]
fn a_route_that_cannot_be_taken_is_never_replaced_by_a_direct_one() {
    Lab::hosts(1).run(|lab| {
        for (config, why) in [
            ("CanonicalizeHostname always", "config:1: CanonicalizeHostname is not supported"),
            ("ProxyCommand true\nProxyUseFdpass yes", "ProxyUseFdpass is not supported"),
            ("Match localnetwork 127.0.0.0/8 command uptime\nProxyJump a", "Match command is not supported"),
("Match command uptime host elsewhere\nPort 1\nMatch sessiontype exec\nInclude %d/none\nCanonicalizeHostname yes", "config:5: CanonicalizeHostname"),
            ("ProxyJump 127.1.0.2", "jump through itself"),
            ("Host 127.1.0.2\nProxyJump 127.1.0.9", "127.1.0.9 port 22"),
            ("ProxyCommand sh -c 'echo no tunnel >&2'", "no tunnel"),
            ("Port \"22", "unclosed quote"),
        ] {
            lab.write("config", config);
            assert_has(&lab.refusal("h1 -F config --connect-timeout 1"), why);
        }
        lab.set_entry("h1", json!({ "ssh_options": ["ProxyJmup=bastion"] }));
        assert_has(&lab.refusal("h1"), "ProxyJmup is not supported");
        assert_eq!(lab.host("h1").logins(), 0);
    });
}

#[test]
#[ignore = "needs root and sshd: use tests/run"]
fn a_hundred_hosts_share_one_bastion_and_outwait_a_low_max_startups() {
    Lab::hosts(2).sshd("MaxStartups 2:100:2").run(|lab| {
        for number in 1..=100 {
            lab.set_entry(
                &format!("t{number}"),
                json!({ "host": "127.1.0.3", "ssh_options": ["ProxyJump=h1"] }),
            );
        }
        lab.run_on("'t*'", "echo >>/srv/marks").exits(0);
        assert_eq!(lab.host("h2").read("/srv/marks").len(), 100);
        assert_eq!(lab.host("h1").logins(), 1);
    });
}

#[test]
#[ignore = "needs root and sshd: use tests/run"]
fn algorithms_follow_the_configuration() {
    let plan = Lab::hosts(1).sshd("KexAlgorithms ecdh-sha2-nistp256").sshd("Ciphers aes256-ctr");
    plan.run(|lab| {
        assert_eq!(lab.said("h1", "echo in"), "in");
        assert_has(&lab.refusal("h1 -o Ciphers=-aes*-ctr"), "No common Cipher");
        assert_has(&lab.refusal("h1 -o KexAlgorithms=curve25519-sha256"), "No common Kex");
    });
}
