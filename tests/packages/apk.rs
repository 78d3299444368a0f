//! Debian has no apk, so a stand-in answers as apk 2.14 does and notes what it is asked.

use super::{apply, call};
use crate::support::{Lab, json};

#[test]
#[ignore = "needs root and sshd: use tests/run"]
fn apk_is_asked_for_what_the_states_mean() {
    Lab::hosts(1).busybox().run(|lab| {
        let host = lab.host("h1");
        host.write("/lib/apk/db/installed", "P:old\nV:1.0-r0\nA:noarch\n\n");
        host.write_program("/bin/apk", r#"
            #!/bin/sh
            echo "$*" >>/srv/asked
            case $* in
              search*) printf '%s\n' old-1.0-r0 old-2.0_rc1-r0 old-2.0-r0 py3-pin-1.5-r2 py3-pin-2.0-r0 ;;
              'add --upgrade -- old') sed -i s/1.0-r0/2.0-r0/ /lib/apk/db/installed ;;
              'add -- py3-pin=1.5-r2') printf 'P:py3-pin\nV:1.5-r2\n\n' >>/lib/apk/db/installed ;;
            esac
        "#);
        let states = "
            /srv/repo: pkgrepo.managed
            old: pkg.latest
            py3-pin: {pkg.installed: [version: <2]}
        ";
        assert_eq!(apply(lab, states).exits(0).changed("h1").len(), 3);
        assert_eq!(host.read("/etc/apk/repositories"), "/srv/repo\n");
        assert_eq!(host.read("/srv/asked").matches("update").count(), 1);
        assert_eq!(call(lab, "pkg.list_pkgs"), json!({ "old": "2.0-r0", "py3-pin": "1.5-r2" }));
        assert_eq!(apply(lab, states).exits(0).changed("h1").len(), 0);
        apply(lab, "old: pkg.removed").exits(2).prints("apk reported success, but left old");
    });
}
