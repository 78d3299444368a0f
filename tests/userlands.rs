//! Hosts whose tools are not Debian's usual ones.

use crate::support::{Lab, json};

#[test]
#[ignore = "needs root and sshd: use tests/run"]
fn accounts_are_found_with_musls_getent_and_files_arrive_without_tar() {
    Lab::hosts(1).run(|lab| {
        let host = lab.host("h1");
        host.sh("mv /usr/bin/getent /usr/lib/getent; rm /usr/bin/tar; useradd leaving");
        host.write_program(
            "/usr/bin/getent",
            r#"
            #!/bin/sh
            case $1 in -*) exit 1 ;; esac
            database=$1; shift
            [ $# != 0 ] || exec /usr/lib/getent "$database"
            for key; do /usr/lib/getent "$database" "$key" || exit; done
        "#,
        );
        for name in 0..10 {
            lab.write(&format!("files/{name}"), "text");
        }
        lab.write(
            "site.sls",
            "
            coming: user.present
            leaving: user.absent
            /srv/files: {file.recurse: [source: salt://files, user: deploy]}
        ",
        );
        lab.converge();
        assert_eq!(
            host.sh("grep -c 'coming\\|leaving' /etc/passwd; find /srv/files -user deploy | wc -l"),
            "1\n11\n"
        );
    });
}

#[test]
#[ignore = "needs root and sshd: use tests/run"]
fn apache_is_switched_with_its_own_tools_and_http_states_wait_for_a_server() {
    Lab::hosts(1).run(|lab| {
        let host = lab.host("h1");
        host.sh("mkdir -p /etc/apache2/mods-enabled /etc/apache2/sites-enabled; ln -s x /etc/apache2/sites-enabled/old.conf");
        host.write_program("/usr/sbin/a2enmod", "#!/bin/sh\n[ $1 = ssl ] && ln -s x /etc/apache2/mods-enabled/$1.load\n");
        host.write_program("/usr/sbin/a2dissite", "#!/bin/sh\nrm /etc/apache2/sites-enabled/$1.conf\n");
        lab.write("site.sls", "ssl: apache_module.enabled\nold: apache_site.disabled");
let run = lab.converge();
        assert_eq!(run.state("h1", "ssl")["changes"], json!({ "old": null, "new": "ssl" }));

        host.write("/srv/page", "all is well");
        lab.write("site.sls", "
            none: apache_module.enabled
            serve: {cmd.run: [name: 'sleep 1; exec python3 -m http.server -b 127.0.0.1 8099', cwd: /srv, bg: True]}
            up: {http.wait_for_successful_query: [name: 'http://127.0.0.1:8099/page', status: 200, match: is well]}
            gone: {http.query: [name: 'http://127.0.0.1:8099/none', status: [404, 410], status_type: list]}
            wrong: {http.query: [name: 'http://127.0.0.1:8099/page', match: '^well', match_type: pcre]}
        ");
        let run = lab.push("apply site.sls --out json").exits(2);
        let results: Vec<_> = run.states("h1").iter().map(|state| &state["result"]).collect();
        assert_eq!(results, [false, true, true, true, false]);
    });
}

#[test]
#[ignore = "needs root and sshd: use tests/run"]
fn nothing_is_tidied_or_formatted_that_the_state_does_not_name_and_backups_come_back() {
    Lab::hosts(1).run(|lab| {
        let host = lab.host("h1");
        host.sh("
            mkdir -p /srv/logs/mixed /srv/logs/stale; cd /srv/logs; touch new mixed/new mixed/old stale/old
            touch -d '9 days ago' mixed/old stale/old mixed stale
            truncate -s 8M /srv/disk; mkfs.ext2 -q /srv/disk; echo first >/srv/conf; setfacl -m u:deploy:r /srv/conf
        ");
        lab.write("site.sls", "
            /srv/logs: {file.tidied: [age: 5, rmdirs: True, time_comparison: mtime]}
            /srv/disk: blockdev.formatted
            /srv/conf: {file.managed: [contents: second, backup: minion], acl.absent: [acl_type: user, acl_name: deploy]}
        ");
        lab.push("apply site.sls").exits(2).prints("holds ext2");
        let seen = host.sh("cd /srv; find logs | sort; blkid -p -o value -s TYPE disk; getfacl conf | grep -c deploy || :");
        assert_eq!(seen, "logs\nlogs/mixed\nlogs/mixed/new\nlogs/new\next2\n0\n");

        lab.push("call h1 file.restore_backup /srv/conf 0").exits(0);
        assert_eq!(host.read("/srv/conf"), "first\n");
        let listed = lab.push("call h1 file.list_backups /srv/conf --out json").exits(0);
        assert_eq!(["0", "1"].map(|id| &listed.json()["h1"]["return"][id]["Size"]), [7, 6]);
    });
}

/// Files, accounts, keys, jobs and commands, in one tree.
const SERVER: &str = "
    staff2: {group.present: [gid: 4100]}
    app:
      user.present: [groups: [staff2], shell: /bin/sh]
      ssh_auth.present: [name: AAAAC3NzaC1lZDI1NTE5AAAAIPq7Jt0aQ3x1o8m6kq3cS1yq0l5m8u2w4y6A8C0E2G41, user: app, enc: ssh-ed25519]
      cron.present: [name: date, user: app, minute: 5]
    /srv/app: {file.recurse: [source: salt://files, user: app, file_mode: '0640', dir_mode: '2750']}
    /srv/conf: {file.managed: [contents: new, user: app, mode: '0640']}
    /srv/kept: {file.replace: [pattern: old, repl: new]}
    /srv/log: {file.append: [text: more]}
    /srv/link: {file.symlink: [target: /srv/conf]}
    /srv/copy: {file.copy: [source: /srv/conf]}
    /srv/moved: {file.rename: [source: /tmp/far]}
    /srv/gone: file.absent
    id -un >/srv/app/who: {cmd.run: [runas: app, creates: /srv/app/who]}
";

#[test]
#[ignore = "needs root and sshd: use tests/run"]
fn a_server_converges_and_is_undone_with_sudo_rs_and_uutils() {
    Lab::hosts(2).sid().run(|lab| {
        lab.host("h2").sh("
            ln -sf /usr/lib/cargo/bin/sudo /usr/bin/sudo
            for tool in /usr/lib/cargo/bin/coreutils/*; do $tool --version >/dev/null 2>&1 || continue; ln -sfn $tool /usr/bin/${tool##*/}; done
        ");
        assert!(lab.host("h2").sh("stat --version; sudo --version").contains("uutils"));
        for name in 0..10 { lab.write(&format!("files/{name}"), "text"); }
        lab.write("site.sls", SERVER);
        for name in ["h1", "h2"] {
            lab.set_entry(name, json!({ "user": "deploy", "sudo": true }));
            lab.host(name).sh("
                cd /srv; for file in conf kept log gone /tmp/far; do echo old >$file; done
                setfacl -m u:deploy:r kept
            ");
        }
        let job = lab.push("apply site.sls --async").exits(0).stdout.trim().to_owned();
        lab.push(&format!("jobs wait {job}")).exits(0);
        lab.push("apply site.sls --fail-on-change").exits(0);
        let look = "cd /srv; cat app/who conf kept log copy moved; stat -c '%U %a' app app/1 conf; getfacl -c kept | grep deploy";
        for name in ["h1", "h2"] {
            let expected = "app\nnew\nnew\nold\nmore\nnew\nold\napp 2750\napp 640\napp 640\nuser:deploy:r--\n";
            assert_eq!(lab.host(name).sh(look), expected, "{name}");
        }
        lab.push(&format!("jobs undo {job}")).exits(2);
        for name in ["h1", "h2"] {
            assert_eq!(lab.host(name).sh("cd /srv; cat conf kept log gone /tmp/far"), "old\n".repeat(5));
        }
    });
}

#[test]
#[ignore = "needs root and sshd: use tests/run"]
fn a_penalty_of_openssh_is_shown_and_its_queue_is_waited_out() {
    Lab::hosts(1).sid().sshd("PerSourcePenalties authfail:10m min:1s").run(|lab| {
        lab.set_entry("h1", json!({ "user": "nobody", "passwd": "not-this-one" }));
        lab.push("run h1 true").exits(3).prints("refused the login");
        crate::support::wait_until("the penalty", || {
            lab.host("h1").read("/run/sshd.log").contains("penalty")
        });
        lab.push("run h1 true").exits(3).prints("Not allowed at this time");
        assert_eq!(lab.host("h1").read("/run/sshd.log").matches("drop connection").count(), 1);
    });
    Lab::hosts(1).sid().names(12).sshd("MaxStartups 2").run(|lab| {
        lab.push("run '*' true").exits(0).prints("h[1-12]");
    });
}

#[test]
#[ignore = "needs root and sshd: use tests/run"]
fn under_selinux_new_files_get_the_label_of_their_own_name() {
    Lab::hosts(1).run(|lab| {
        let host = lab.host("h1");
        host.write("/sys/fs/selinux/enforce", "1");
        host.write_program("/usr/sbin/restorecon", "#!/bin/sh\necho $2 >>/srv/labelled\n");
        host.sh("mkdir /srv/many; touch /srv/many/0 /srv/old");
        for name in 0..10 {
            lab.write(&format!("files/{name}"), "text");
        }
        lab.write(
            "site.sls",
            "
            /srv/old: {file.managed: [contents: text]}
            /srv/new: {file.managed: [contents: text]}
            /srv/many: {file.recurse: [source: salt://files]}
        ",
        );
        lab.converge();
        let expected: String = (1..10).map(|name| format!("/srv/many/{name}\n")).collect();
        assert_eq!(host.sh("sort /srv/labelled"), expected + "/srv/new\n");
    });
}

#[test]
#[ignore = "needs root and sshd: use tests/run"]
fn a_host_without_find_says_so_and_never_passes_for_empty() {
    Lab::hosts(1).run(|lab| {
        lab.host("h1").sh("rm /usr/bin/find; touch /srv/file");
        lab.write("site.sls", "/srv: {file.tidied: [age: 0]}");
        for command in ["fetch h1 /srv out", "call h1 file.find /srv", "apply site.sls"] {
            lab.push(command).exits(2).prints("takes `find`");
        }
    });
}
