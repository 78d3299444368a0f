//! What only apt is put through: its lock, its lists, its keys and its two formats of sources.

use super::{apply, call, publish};
use crate::support::{Lab, json};

fn with_repository(lab: &Lab, packages: &str) {
    publish(lab, "deb", packages);
    let source = "deb [trusted=yes] file:/srv/repo ./\n";
    lab.host("h1").write("/etc/apt/sources.list.d/lab.list", source);
}

#[test]
#[ignore = "needs root and sshd: use tests/run"]
fn a_held_lock_is_waited_for_aloud_and_within_a_limit() {
    Lab::hosts(1).run(|lab| {
        with_repository(lab, "one=1.0-1");
        let host = lab.host("h1");
        host.write(
            "/srv/hold.py",
            "
            import fcntl, os, time
            lock = open('/var/lib/dpkg/lock-frontend', 'w')
            fcntl.lockf(lock, fcntl.LOCK_EX)
            open('/srv/held', 'w').close()
            while os.path.exists('/srv/held'): time.sleep(0.05)
        ",
        );
        host.sh("python3 /srv/hold.py >/dev/null 2>&1 &");
        host.wait_for("/srv/held");
        lab.write("site.sls", "one: pkg.installed");
        lab.push("apply site.sls --lock-wait 0.1").exits(2).prints("--lock-wait");

        let run = lab.start("apply site.sls");
        run.wait_for_notice(
            "Could not get lock /var/lib/dpkg/lock-frontend. It is held by process",
        );
        host.sh("rm /srv/held");
        run.finish().exits(0);
        assert_eq!(call(lab, "pkg.version one"), "1.0-1");
    });
}

#[test]
#[ignore = "needs root and sshd: use tests/run"]
fn lists_are_refreshed_once_and_again_after_a_repository_changed() {
    Lab::hosts(1).run(|lab| {
        with_repository(lab, "one=1.0-1 two=1.0-1 six=1.0-1 ten=1.0-1");
        let host = lab.host("h1");
        host.write(
            "/etc/apt/apt.conf.d/count",
            r#"APT::Update::Pre-Invoke {"echo update >>/srv/log";};"#,
        );
        host.write("/srv/log", "");
        let states = "
            one: pkg.installed
            two: {pkg.installed: [refresh: True]}
            six: pkg.latest
            /etc/apt/sources.list.d/more.list: {file.managed: [contents: '# more']}
            ten: pkg.installed
        ";
        lab.write("site.sls", states);
        let dry_run = lab.push("apply site.sls --test --out json").exits(0);
        assert_eq!(dry_run.state("h1", "six")["changes"]["six"]["new"], "1.0-1");
        assert_eq!(host.sh("cat /srv/log; ls /var/lib/apt/lists"), "");

        apply(lab, states).exits(0);
        assert_eq!(host.read("/srv/log"), "update\nupdate\n");
    });
}

#[test]
#[ignore = "needs root and sshd: use tests/run"]
fn the_journal_counts_and_a_name_is_never_an_order() {
    Lab::hosts(1).run(|lab| {
        with_repository(lab, "one=1.0-1 two=1.0-1");
        apply(lab, "one: pkg.installed").exits(0);
        let run = apply(
            lab,
            r#"bad: {pkg.installed: [names: [one-, -y, 't.o', 'tw*', '$(id)', "a\nb", ./two]]}"#,
        )
        .exits(2);
        assert!(run.states("h1").iter().all(|state| state["result"] == false), "{run}");
        assert_eq!(call(lab, "pkg.list_pkgs").to_string(), r#"{"one":"1.0-1"}"#);

        lab.host("h1").sh(
            "sed 's/ installed/ half-configured/' /var/lib/dpkg/status >/var/lib/dpkg/updates/0000",
        );
        assert_eq!(call(lab, "pkg.version one"), "");
    });
}

#[test]
#[ignore = "needs root and sshd: use tests/run"]
fn a_key_is_fetched_and_stored_as_apt_reads_it() {
    Lab::hosts(1).run(|lab| {
        publish(lab, "deb", "one=1.0-1");
        let host = lab.host("h1");
        host.sh(r#"
            cd /srv/repo; export HOME=/root
            gpg --batch --passphrase '' --quick-generate-key lab@example.test ed25519
            gpg --armor --export >key.txt
            printf 'Date: %s\nSHA256:\n %s %s Packages\n' "$(date -uR)" $(sha256sum <Packages | cut -c-64) $(stat -c %s Packages) |
                gpg --clearsign >InRelease
            busybox httpd -p 127.0.0.1:8080
        "#);
        let states = |options: &str, key: &str| format!("
            deb {options} http://127.0.0.1:8080 ./:
              pkgrepo.managed: [key_url: 'http://127.0.0.1:8080/{key}']
            one: {{pkg.installed: [reinstall: True]}}
        ");
        apply(lab, &states("", "Packages")).exits(2).prints("is not a public key");
        assert!(!host.has("/etc/apt/sources.list"));

        let own_keyring = states("[signed-by=/etc/apt/keyrings/lab.gpg]", "key.txt");
        assert_eq!(apply(lab, &own_keyring).exits(0).changed("h1").len(), 2);
        assert_eq!(apply(lab, &own_keyring).exits(0).changed("h1"), ["one"]);
        host.sh("rm /etc/apt/keyrings/lab.gpg /var/lib/apt/lists/127*");
        assert_eq!(apply(lab, &states("", "key.txt")).exits(0).changed("h1").len(), 2);
    });
}

#[test]
#[ignore = "needs root and sshd: use tests/run"]
fn a_ppa_is_added_with_its_key_from_a_keyserver() {
    Lab::hosts(1).run(|lab| {
        publish(lab, "deb", "one=1.0-1");
        let host = lab.host("h1");
        let id = host.sh(r#"
            export HOME=/root; . /etc/os-release
            gpg --batch --passphrase '' --quick-generate-key lab@example.test ed25519
            mkdir -p /srv/www/pks /srv/www/team; gpg --armor --export >/srv/www/pks/lookup
            cd /srv/www/team; index=main/binary-$(dpkg --print-architecture)/Packages
            install -Dt tools/ubuntu /srv/repo/*.deb; cd tools/ubuntu
            install -D /srv/repo/Packages dists/$VERSION_CODENAME/$index; cd dists/*
            printf 'Date: %s\nSHA256:\n %s %s %s\n' "$(date -uR)" $(sha256sum <$index | cut -c-64) $(stat -c %s $index) $index |
                gpg --clearsign >InRelease
            echo 127.0.0.1 ppa.launchpad.net >>/etc/hosts
            busybox httpd -p 127.0.0.1:80 -h /srv/www
            gpg --with-colons --list-keys | awk -F: '/^fpr/ { printf $10 }'
        "#);
        let states = |id: &str| format!("
            tools: {{pkgrepo.managed: [ppa: team/tools, keyserver: 'hkp://127.0.0.1:80', keyid: '{id}']}}
            one: {{pkg.installed: [require: [tools]]}}
        ");
        // The server answers with another key than the one that was asked for.
        assert_eq!(apply(lab, &states(&"A".repeat(40))).exits(2).changed("h1").len(), 0);
        assert_eq!(apply(lab, &states(&id)).exits(0).changed("h1"), ["tools", "one"]);
        assert_eq!(apply(lab, &states(&id)).exits(0).changed("h1").len(), 0);

        // As `add-apt-repository` writes it.
        host.sh(r#"
            . /etc/os-release
            printf '%s\n' 'Types: deb' 'URIs: https://ppa.launchpadcontent.net/team/new/ubuntu/' "Suites: $VERSION_CODENAME" \
                'Components: main' 'Signed-By: -----BEGIN PGP PUBLIC KEY BLOCK-----' ' .' ' -----END PGP PUBLIC KEY BLOCK-----' \
                >/etc/apt/sources.list.d/new.sources
        "#);
        assert_eq!(apply(lab, "new: {pkgrepo.managed: [ppa: team/new]}").exits(0).changed("h1").len(), 0);
        apply(lab, "new: {pkgrepo.absent: [ppa: team/new]}").exits(0);
        assert!(!host.has("/etc/apt/sources.list.d/new.sources"));
    });
}

#[test]
#[ignore = "needs root and sshd: use tests/run"]
fn a_stanza_is_recognised_and_split_only_where_it_changes() {
    Lab::hosts(1).run(|lab| {
        publish(lab, "deb", "");
        let (host, path) = (lab.host("h1"), "/etc/apt/sources.list.d/os.sources");
        let stanza = |suites: &str, components: &str| {
            format!("Types: deb\nURIs: file:/srv/os\nSuites: {suites}\nComponents: {components}\nSigned-By: /srv/os.gpg\n")
        };
        host.write(path, &format!("# Ours\n{}", stanza("stable updates", "main")));
        let states = "
            deb file:/srv/os stable main: {pkgrepo.managed: [refresh: False]}
            deb file:/srv/os updates main extra: {pkgrepo.managed: [refresh: False]}
        ";
        assert_eq!(apply(lab, states).exits(0).changed("h1").len(), 1);
        assert_eq!(host.read(path), format!("# Ours\n{}\n{}", stanza("stable", "main"), stanza("updates", "main extra")));
        assert_eq!(apply(lab, states).exits(0).changed("h1").len(), 0);
    });
}

#[test]
#[ignore = "needs root and sshd: use tests/run"]
fn functions_install_compare_and_remove() {
    Lab::hosts(1).run(|lab| {
        with_repository(lab, "one=1.0-1 one=1:0.5-1 two=1.0-1");
        let change = |old: &str, new: &str| json!({ "old": old, "new": new });
        lab.push("call h1 pkg.install one").exits(2);
        assert_eq!(
            call(lab, "pkg.install one version=1.0-1 refresh=True"),
            json!({ "one": change("", "1.0-1") })
        );
        assert_eq!(call(lab, "pkg.latest_version one"), "1:0.5-1");
        assert_eq!(call(lab, "pkg.version_cmp 1.0-1 1:0.5-1"), -1);
        assert_eq!(
            call(lab, "pkg.install one,two"),
            json!({ "one": change("1.0-1", "1:0.5-1"), "two": change("", "1.0-1") })
        );
        assert_eq!(call(lab, "pkg.remove two"), json!({ "two": change("1.0-1", "") }));
        assert_eq!(call(lab, "pkg.version 'o*'"), json!({ "one": "1:0.5-1" }));
    });
}
