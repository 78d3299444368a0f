//! Users, their keys and their crontabs, where Salt cannot be the judge.

use crate::support::{Lab, json};

const KEY: &str =
    "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEB";

#[test]
#[ignore = "needs root and sshd: use tests/run"]
fn busybox_accounts_are_created_changed_and_removed_in_the_files() {
    Lab::hosts(1).busybox().run(|lab| {
        let host = lab.host("h1");
        host.write("/etc/skel/.profile", "hello\n");
        host.sh(r"printf 'old:x:1000:0:Ren\351:/:/bin/sh\n' >>/etc/passwd");
        lab.write("site.sls", "
            crew:
              group.present: [system: True, addusers: [old]]
            ada:
              user.present:
                - groups: [crew]
                - fullname: Ada $(reboot)
                - password: $6$lab$hash
                - maxdays: 90
        ");
        assert_eq!(lab.converge().changed("h1"), ["crew", "ada"]);
        assert_eq!(
            host.sh("id ada; grep ^ada /etc/passwd; cut -d: -f1,2,5 /etc/shadow; stat -c '%U %a' /etc/shadow /home/ada; stat -c %U /home/ada/.profile"),
            "uid=1001(ada) gid=1001(ada) groups=1001(ada),100(crew)\nada:x:1001:1001:Ada $(reboot):/home/ada:/bin/sh\nada:$6$lab$hash:90\nroot 600\nada 755\nada\n"
        );

        lab.write("site.sls", "
            crew:
              group.present: [gid: 500, delusers: [old]]
            ada:
              user.present:
                - uid: 2000
                - allow_uid_change: True
                - groups: []
                - home: /srv/ada
                - persist_home: True
                - password_lock: True
        ");
        assert_eq!(lab.converge().changed("h1"), ["crew", "ada"]);
        assert_eq!(
            host.sh("grep ^crew /etc/group; cut -d: -f2 /etc/shadow; stat -c %u /srv/ada/.profile"),
            "crew:x:500:\n!$6$lab$hash\n2000\n"
        );

        lab.write("site.sls", "{ada: {user.absent: [purge: True]}, crew: group.absent}");
        assert_eq!(lab.converge().state("h1", "ada")["changes"], json!({ "ada group": "removed", "ada": "removed" }));
        assert_eq!(host.read("/etc/group"), "root:x:0:\n");
        assert_eq!(std::fs::read(host.path("/etc/passwd")).unwrap(), b"root:x:0:0::/root:/bin/sh\nold:x:1000:0:Ren\xe9:/:/bin/sh\n");
        assert!(!host.has("/srv/ada"));
    });
}

#[test]
#[ignore = "needs root and sshd: use tests/run"]
fn what_cannot_be_an_account_fails_and_changes_nothing() {
    for plan in [Lab::hosts(1), Lab::hosts(1).busybox()] {
        plan.run(|lab| {
            let before = lab.host("h1").sh("cat /etc/passwd /etc/group");
            lab.write(
                "site.sls",
                r#"
                dash: {user.present: [name: --help]}
                colon: {user.present: [name: 'x::0:0::/:/bin/sh']}
                newline: {group.present: [name: "a\nb"]}
                hash: {user.present: [password: "x\nroot:x"]}
                shell: {user.present: [shell: "/bin/sh\nx::0:0:::"]}
                taken: {user.present: [uid: 0]}
            "#,
            );
            let run = lab.push("apply site.sls --out json").exits(2);
            assert!(run.states("h1").iter().all(|state| state["result"] == false), "{run}");
            assert_eq!(lab.host("h1").sh("cat /etc/passwd /etc/group"), before);
        });
    }
}

#[test]
#[ignore = "needs root and sshd: use tests/run"]
fn a_password_is_never_an_argument_nor_in_the_result() {
    Lab::hosts(1).run(|lab| {
        let host = lab.host("h1");
        for tool in ["useradd", "usermod", "chpasswd"] {
            let spy = format!(
                "#!/bin/sh\ncat /proc/[0-9]*/cmdline >>/srv/seen\nexec /usr/sbin/{tool} \"$@\"\n"
            );
            host.write_program(&format!("/usr/local/sbin/{tool}"), &spy);
        }
        lab.write(
            "site.sls",
            "ada: {user.present: [password: $6$lab$sesame, password_lock: True]}",
        );
        let run = lab.converge();
        assert_eq!(host.sh("getent shadow ada | cut -d: -f2"), "!$6$lab$sesame\n");
        let seen = host.read("/srv/seen");
        assert!(
            seen.contains("chpasswd") && !seen.contains("sesame") && !run.stdout.contains("sesame")
        );
    });
}

#[test]
#[ignore = "needs root and sshd: use tests/run"]
fn a_dry_run_counts_on_the_user_its_groups_and_its_home() {
    Lab::hosts(1).run(|lab| {
        lab.write("table", "MAILTO={{ to }}\n@daily true");
        lab.write(
            "site.sls",
            &format!(
                "
            crew: group.present
            ada: {{user.present: [groups: [crew]]}}
            /home/ada/note: {{file.managed: [contents: hi, user: ada, group: ada]}}
            {KEY}: {{ssh_auth.present: [user: ada]}}
            salt://table: {{cron.file: [user: ada, template: jinja, context: {{to: bob}}]}}
        "
            ),
        );
        let dry = lab.push("apply site.sls --test --out json").exits(0);
        assert!(!dry.stdout.contains("as the host stands"), "{dry}");
        assert_eq!(lab.converge().changed("h1").len(), 5);
        assert_eq!(lab.host("h1").sh("crontab -u ada -l"), "MAILTO=bob\n@daily true\n");
    });
}

#[test]
#[ignore = "needs root and sshd: use tests/run"]
fn a_users_own_link_cannot_lead_a_key_into_anothers_file() {
    Lab::hosts(1).run(|lab| {
        let host = lab.host("h1");
        host.sh(
            "useradd -m ada; mkdir /srv/theirs; runuser -u ada -- ln -s /srv/theirs /home/ada/.ssh",
        );
        lab.write("site.sls", &format!("{KEY}: {{ssh_auth.present: [user: ada]}}"));
        lab.push("apply site.sls").exits(2).prints("which is not ada's");
        assert!(!host.has("/srv/theirs/authorized_keys"));
        host.sh("chown ada /srv/theirs");
        assert_eq!(lab.converge().changed("h1"), [KEY]);
    });
}

#[test]
#[ignore = "needs root and sshd: use tests/run"]
fn a_servers_key_is_trusted_by_the_fingerprint_that_openssh_prints() {
    Lab::hosts(1).run(|lab| {
        for hash in ["sha256", "md5"] {
            let listing = lab.host("h1").sh(&format!("ssh-keygen -yf /etc/ssh/ssh_host_ed25519_key | ssh-keygen -E {hash} -lf -"));
            let fingerprint = listing.split(' ').nth(1).unwrap();
            lab.write("site.sls", &format!("h1: {{ssh_known_hosts.present: [config: /srv/{hash}, fingerprint: '{fingerprint}']}}"));
            assert_eq!(lab.converge().changed("h1"), ["h1"]);
            lab.host("h1").sh(&format!("ssh-keygen -F h1 -f /srv/{hash}"));
        }
    });
}

#[test]
#[ignore = "needs root and sshd: use tests/run"]
fn cron_keeps_what_it_drew_and_never_overwrites_a_table_it_cannot_read() {
    let site = "
        drawn: {cron.present: [minute: random, hour: '2:4', identifier: null]}
        EMPTY: cron.env_present
        up: {cron.absent: [special: '@reboot']}
    ";
    for plan in [Lab::hosts(1), Lab::hosts(1).busybox()] {
        plan.run(|lab| {
            let host = lab.host("h1");
            host.sh(r"mkdir -p /var/spool/cron/crontabs; printf '# Lines below here are managed by Salt, do not edit\n@reboot up\n' | crontab -");
            lab.write("site.sls", site);
            assert_eq!(lab.converge().changed("h1"), ["drawn", "EMPTY", "up"]);
            assert_eq!(host.sh(r"crontab -l | sed '1d; s/^[0-9]* [234] /M H /'"), "EMPTY=\"\"\nM H * * * drawn\n");
        });
    }
    Lab::hosts(1).run(|lab| {
        let broken =
            "#!/bin/sh\n[ \"$1\" = -l ] || touch /srv/written\necho 'I/O error' >&2; exit 1\n";
        lab.host("h1").write_program("/usr/local/bin/crontab", broken);
        lab.write("site.sls", site);
        lab.push("apply site.sls").exits(2).prints("cannot read the crontab of root: I/O error");
        assert!(!lab.host("h1").has("/srv/written"));
    });
}
