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
