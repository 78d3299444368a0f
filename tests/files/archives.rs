//! Archives on each kind of host, and those that would reach outside their target.

use crate::support::{Lab, repository};

/// Runs `test` with GNU tar and unzip, with Python in place of unzip, and with BusyBox.
fn on_each_host(test: impl Fn(&Lab)) {
    for (plan, setup) in
        [(Lab::hosts(1), ":"), (Lab::hosts(1), "rm /usr/bin/unzip"), (Lab::hosts(1).busybox(), ":")]
    {
        plan.run(|lab| {
            lab.sh(&format!("python3 '{}'", repository("tests/files/archives.py").display()))
                .exits(0);
            lab.host("h1").sh(&format!(
                "{setup}; mkdir -p /srv/outside /srv/in; echo mine >/srv/outside/file"
            ));
            test(lab);
        });
    }
}

#[test]
#[ignore = "needs root and sshd: use tests/run"]
fn an_archive_is_unpacked_once_and_mended_when_a_file_goes() {
    on_each_host(|lab| {
        let host = lab.host("h1");
        lab.write(
            "site.sls",
            "
            tgz: {archive.extracted: [name: /srv/in/a/tgz, source: 'salt://good.tgz', user: 7]}
            zip: {archive.extracted: [name: /srv/in/zip, source: 'salt://good.zip', user: 7]}
        ",
        );
        let apply = |options| lab.push(&format!("apply site.sls --out json {options}")).exits(0);
        apply("--test");
        assert_eq!(host.sh("ls -A /srv/in"), "");
        assert_eq!(apply("").changed("h1"), ["tgz", "zip"]);
        for folder in ["a/tgz", "zip"] {
            let described = host.sh(&format!("cd /srv/in/{folder}; ls -A; stat -c '%u %a' app/bin/run; readlink app/away; cat app/link"));
            assert_eq!(described, "app\n7 750\n/srv/outside\nrun");
        }
        assert_eq!(apply("").changed("h1"), [""; 0]);
        assert!(apply("--test").states("h1").iter().all(|state| state["result"] == true));
        host.sh("rm /srv/in/a/tgz/app/bin/run; chown 0 /srv/in/zip/app/bin");
        assert_eq!(apply("").changed("h1"), ["tgz", "zip"]);
        assert_eq!(
            host.sh("cd /srv; stat -c %u in/a/tgz/app/bin/run in/zip/app/bin outside; ls -A in"),
            "7\n7\n0\na\nzip\n"
        );
    });
}

#[test]
#[ignore = "needs root and sshd: use tests/run"]
fn an_archive_cannot_reach_outside_its_target() {
    on_each_host(|lab| {
        let host = lab.host("h1");
        host.sh("cd /srv/in; for name in plain.tgz plain.zip forced; do mkdir $name; ln -s /srv/outside $name/app; done");
        lab.write("site.sls", "
            {% for name in ['dots', 'absolute', 'through', 'through-relative', 'link-through', 'hard', 'hard-through', 'plain'] %}
            {% for file in [name ~ '.tgz'] + ([] if 'hard' in name else [name ~ '.zip']) %}
            {{ file }}: {archive.extracted: [name: /srv/in/{{ file }}, source: 'salt://{{ file }}', user: 7]}
            {% endfor %}
            {% endfor %}
            forced: {archive.extracted: [name: /srv/in/forced, source: 'salt://plain.tgz', user: 7, force: True]}
        ");
        let run = lab.push("apply site.sls --out json").exits(2);
        assert_eq!(
            host.sh("cd /srv/outside; ls -A; stat -c '%u %h' file; cat file"),
            "file\n0 1\nmine\n"
        );
        assert_eq!(run.changed("h1"), ["forced"]);
        assert_eq!(run.states("h1").iter().filter(|state| state["result"] == false).count(), 14);
        assert_eq!(
            host.sh("cd /srv/in; ls -A; ls -A plain.tgz; cat forced/app/file"),
            "forced\nplain.tgz\nplain.zip\napp\nbad"
        );
    });
}

#[test]
#[ignore = "needs root and sshd: use tests/run"]
fn a_new_hash_unpacks_again_only_if_asked_to() {
    Lab::hosts(1).run(|lab| {
        let host = lab.host("h1");
        lab.write("site.sls", "
            {% for follows in [True, False] %}
            /srv/{{ follows }}:
              archive.extracted: [source: /opt/app.tar, source_hash: /opt/sums, source_hash_update: {{ follows }}]
            {% endfor %}
        ");
        for version in ["one", "two"] {
            host.sh(&format!("cd /opt; mkdir -p app; echo {version} >app/version; tar -cf app.tar app; sha1sum app.tar >sums"));
            lab.push("apply site.sls").exits(0);
        }
        assert_eq!(host.sh("cat /srv/True/app/version /srv/False/app/version"), "two\none\n");
    });
}

#[test]
#[ignore = "needs root and sshd: use tests/run"]
fn an_owner_is_set_only_on_members_and_leaves_their_set_id_bits() {
    on_each_host(|lab| {
        let host = lab.host("h1");
        lab.sh("mkdir -p b/app/bin; cd b; echo x >app/bin/run; chmod 6755 app/bin/run
            tar -cf ../all.tar app; tar -cf ../dotted.tar .; tar -cf ../file.tar app/bin/run
            python3 -m zipfile -c ../all.zip app")
            .exits(0);
        host.sh("cd /srv/in; for name in all.tar dotted.tar file.tar all.zip; do
            mkdir -p $name/app; touch $name/app/mine $name/mine; done");
        for uid in [7, 8] {
            lab.write("site.sls", &format!("
                {{% for file in ['all.tar', 'dotted.tar', 'file.tar', 'all.zip'] %}}
                /srv/in/{{{{ file }}}}: {{archive.extracted: [source: 'salt://{{{{ file }}}}', user: {uid}, group: 7]}}
                {{% endfor %}}
            "));
            lab.converge();
            let found = host.sh("cd /srv/in; stat -c '%u %a' */app/bin/run | sort -u
                stat -c %u */app/bin | sort -u; stat -c %u */mine */app/mine file.tar/app | sort -u");
            assert_eq!(found, format!("{uid} 6755\n{uid}\n0\n"));
        }
    });
}
