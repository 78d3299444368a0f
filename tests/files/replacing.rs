//! How a file's new content gets there.

use crate::support::Lab;

#[test]
#[ignore = "needs root and sshd: use tests/run"]
fn links_and_mounts_each_follow_their_rule() {
    for plan in [Lab::hosts(1), Lab::hosts(1).busybox()] {
        plan.run(|lab| {
            let host = lab.host("h1");
            // BusyBox cannot tell by itself that a file has no attributes to lose.
            host.write_program("/bin/getfattr", "#!/bin/sh\n");
            host.sh("
                mkdir -p /srv; cd /srv
                for name in hard in-place edited pointed 'mounted file' mounted-edit; do
                    echo old >\"$name.other\"; chown 7:8 \"$name.other\"; chmod 640 \"$name.other\"
                done
                for name in hard in-place edited; do ln $name.other $name; done
                for name in 'mounted file' mounted-edit; do : >\"$name\"; mount --bind \"/srv/$name.other\" \"/srv/$name\"; done
                ln -s pointed.other pointed; echo old >unfollowed.other; ln -s unfollowed.other unfollowed
            ");
            lab.write("site.sls", "
                {% for name in ['hard', 'in-place', 'pointed', 'unfollowed', 'mounted file'] %}
                /srv/{{ name }}:
                  file.managed:
                    - contents: new
                    - in_place: {{ name == 'in-place' }}
                    - follow_symlinks: {{ name != 'unfollowed' }}
                {% endfor %}
                edits:
                  file.replace:
                    - names: [/srv/edited, /srv/mounted-edit]
                    - pattern: old
                    - repl: new
            ");
            let run = lab.push("apply site.sls --out json").exits(0);
            assert!(run.state("h1", "/srv/hard")["warnings"].to_string().contains("in_place"));
            for (name, other) in [
                ("hard", "old"), ("unfollowed", "old"), ("in-place", "new"), ("pointed", "new"),
                ("mounted file", "new"), ("edited", "new"), ("mounted-edit", "new"),
            ] {
                assert_eq!(host.sh(&format!("cat '/srv/{name}' '/srv/{name}.other'")), format!("new\n{other}\n"), "{name}");
                if name != "unfollowed" {
                    assert_eq!(host.sh(&format!("stat -Lc '%u:%g %a' '/srv/{name}'")), "7:8 640\n", "{name}");
                }
            }
            host.sh("[ -L /srv/pointed ]; [ ! -L /srv/unfollowed ]");
            assert!(lab.push("apply site.sls --out json").exits(0).changed("h1").is_empty());
        });
    }
}

#[test]
#[ignore = "needs root and sshd: use tests/run"]
fn a_full_disk_leaves_the_old_file_whole_and_says_so() {
    for plan in [Lab::hosts(1), Lab::hosts(1).busybox()] {
        plan.run(|lab| {
            let host = lab.host("h1");
            host.sh("
                mkdir -p /srv/small; mount -t tmpfs -o size=64k tmpfs /srv/small; cd /srv/small
                for name in short long in-place; do echo old >$name; done
                head -c 4094 /dev/zero | tr '\\0' '\\n' >edited
                cat /dev/zero >filler || :
            ");
            lab.write("long", &"a line\n".repeat(30_000));
            lab.write(
                "site.sls",
                "
                /srv/small/short: {file.managed: [contents: new]}
                /srv/small/long: {file.managed: [source: 'salt://long']}
                /srv/small/in-place: {file.managed: [source: 'salt://long', in_place: True]}
                /srv/small/edited: {file.append: [text: new]}
            ",
            );
            let run = lab.push("apply site.sls --out json").exits(2);
            assert_eq!(run.states("h1").len(), 4);
            for state in run.states("h1") {
                assert_eq!(state["result"], false);
                assert!(state["comment"].to_string().contains("No space left"), "{state}");
            }
            assert_eq!(
                host.sh("cd /srv/small; rm filler; ls -A; wc -c <edited; cat in-place long short"),
                "edited\nin-place\nlong\nshort\n4094\nold\nold\nold\n"
            );
        });
    }
}

#[test]
#[ignore = "needs root and sshd: use tests/run"]
fn a_dry_run_counts_what_earlier_states_would_create() {
    Lab::hosts(1).run(|lab| {
        lab.write(
            "site.sls",
            "
            app: {user.present: [createhome: False, failhard: True]}
            /srv/app: {file.directory: [user: app, group: app, failhard: True]}
            /srv/app/config: {file.managed: [contents: 'port=1', user: app, failhard: True]}
            edit: {file.keyvalue: [name: /srv/app/config, key: port, value: 2, failhard: True]}
            /srv/app/copy: {file.copy: [source: /srv/app/config, user: app, failhard: True]}
        ",
        );
        let dry = lab.push("apply site.sls --test --out json").exits(0);
        let results: Vec<_> =
            dry.states("h1").iter().map(|state| state["result"].is_null()).collect();
        assert_eq!(results, [true; 5]);
        lab.host("h1").sh("[ ! -e /srv/app ]; ! grep ^app: /etc/passwd");

        let real = lab.push("apply site.sls --out json").exits(0);
        assert_eq!(
            real.changed("h1"),
            ["app", "/srv/app", "/srv/app/config", "edit", "/srv/app/copy"]
        );
        assert_eq!(
            lab.host("h1").sh("cd /srv/app; stat -c %U . config copy; cat copy"),
            "app\napp\napp\nport=2\n"
        );
    });
}

#[test]
#[ignore = "needs root and sshd: use tests/run"]
fn a_backup_is_kept_only_of_what_is_replaced() {
    Lab::hosts(1).run(|lab| {
        let host = lab.host("h1");
        host.sh("echo old >/srv/kept; chmod 640 /srv/kept");
        lab.write(
            "site.sls",
            "/srv/kept: {file.managed: [contents: new, backup: minion, check_cmd: grep -q new]}",
        );
        for _ in 0..2 {
            lab.push("apply site.sls").exits(0);
        }
        assert_eq!(
            host.sh(
                "cd /var/cache/push/file_backup/srv; stat -c %a . kept_*; cat kept_* /srv/kept"
            ),
            "700\n640\nold\nnew\n"
        );
    });
}
