//! Debian has no apk, so a stand-in answers as apk 2.14 and 3.0 do, and notes what it is asked.

use super::{apply, call};
use crate::support::{Lab, json};

#[test]
#[ignore = "needs root and sshd: use tests/run"]
fn apk_is_asked_for_what_the_states_mean() {
    Lab::hosts(1).busybox().run(|lab| {
        let host = lab.host("h1");
        host.write("/lib/apk/db/installed", "P:old\nV:1.0-r0\nA:noarch\n\nP:tied\nV:0.1-r0\n\n");
        host.write("/etc/apk/world", "old\ntied@edge\n");
        host.write_program("/bin/apk", r#"
            #!/bin/sh
            echo "$*" >>/srv/asked
            offer() { echo "$1 policy:"; shift; printf '  %s:\n    %s\n' "$@"; }
            case $* in
              policy*)
                offer old 1.0-r0 lib/apk/db/installed 2.0_rc1-r0 /srv/repo 2.0-r0 /srv/repo 3.0-r0 '@edge /srv/edge'
                offer py3-pin 1.5-r2 /srv/repo 2.0-r0 /srv/repo
                offer tied 0.2-r0 /srv/repo 0.3-r0 '@edge /srv/edge'
                ;;
              'add --upgrade -- old') sed -i s/1.0-r0/2.0-r0/ /lib/apk/db/installed ;;
              'add --upgrade -- tied@edge') sed -i s/0.1-r0/0.3-r0/ /lib/apk/db/installed ;;
              'add --upgrade -- py3-pin<2') printf 'P:py3-pin\nV:1.5-r2\n\n' >>/lib/apk/db/installed ;;
            esac
        "#);
        let states = "
            /srv/repo: pkgrepo.managed
            old: pkg.latest
            tied: pkg.latest
            py3-pin: {pkg.installed: [version: '>=1, <2']}
        ";
        assert_eq!(apply(lab, states).exits(0).changed("h1").len(), 4);
        assert_eq!(host.read("/etc/apk/repositories"), "/srv/repo\n");
        assert_eq!(host.read("/srv/asked").matches("update").count(), 1);
        let expected = json!({ "old": "2.0-r0", "py3-pin": "1.5-r2", "tied": "0.3-r0" });
        assert_eq!(call(lab, "pkg.list_pkgs"), expected);
        assert_eq!(apply(lab, states).exits(0).changed("h1").len(), 0);
        apply(lab, "old: pkg.removed").exits(2).prints("apk reported success, but left old");
        apply(lab, "unknown: pkg.latest").exits(2).prints("no repository has unknown");
    });
}
