//! ACLs, extended attributes and capabilities.

use std::process::Command;

use crate::support::{Host, Lab, Running};

const MARK: &str = "
import os, sys
for path in sys.argv[1:]:
    os.setxattr(path, 'user.origin', b'vendor')
    os.setxattr(path, 'security.selinux', b'system_u:object_r:etc_t:s0')
";
const SHOW: &str = "import os, sys; print(sorted((name, os.getxattr(sys.argv[1], name)) for name in os.listxattr(sys.argv[1])))";

/// Runs one of this machine's tools on a host's file, as a BusyBox host has none of them.
fn tool(host: &Host, words: &[&str], path: &str) -> String {
    let mut command = Command::new(words[0]);
    Running::spawn(command.args(&words[1..]).arg(host.path(path))).finish().exits(0).stdout
}

fn write_marked(host: &Host, path: &str) -> String {
    host.write(path, "a=old\n").sh(&format!("chmod 600 {path}"));
    tool(host, &["setfacl", "-m", "u:4000:rw"], path);
    tool(host, &["python3", "-c", MARK], path);
    tool(host, &["python3", "-c", SHOW], path)
}

#[test]
#[ignore = "needs root and sshd: use tests/run"]
fn new_content_keeps_the_acl_and_the_extended_attributes() {
    for plan in [Lab::hosts(1), Lab::hosts(1).busybox()] {
        plan.run(|lab| {
            let host = lab.host("h1");
            let mut paths: Vec<_> = (0..9).map(|number| format!("/srv/folder/{number}")).collect();
            paths.iter().for_each(|path| _ = lab.write(&path[5..], "a=new\n"));
            paths.extend(
                ["managed", "owned", "replaced", "ini", "copied", "written"]
                    .map(|name| format!("/srv/{name}")),
            );
            let before: Vec<_> = paths.iter().map(|path| write_marked(&host, path)).collect();
            lab.write(
                "site.sls",
                "
                /srv/folder: {file.recurse: [source: 'salt://folder']}
                /srv/managed: {file.managed: [contents: a=new]}
                /srv/owned: {file.managed: [contents: a=new, user: 7]}
                /srv/replaced: {file.replace: [pattern: old, repl: new]}
                /srv/ini: {ini.options_present: [sections: {a: new}]}
                /srv/copied: {file.copy: [source: /srv/managed, mode: 660, force: True]}
            ",
            );
            lab.push("apply site.sls").exits(0);
            lab.push("call h1 file.write /srv/written new").exits(0);
            for (path, before) in paths.iter().zip(before) {
                assert!(host.read(path).contains("new"), "{path}");
                assert_eq!(tool(&host, &["python3", "-c", SHOW], path), before, "{path}");
            }
            assert!(tool(&host, &["getfacl", "-p"], "/srv/replaced.bak").contains("group::---"));
        });
    }
}

#[test]
#[ignore = "needs root and sshd: use tests/run"]
fn a_copy_never_gives_the_mask_to_the_group() {
    Lab::hosts(1).run(|lab| {
        let host = lab.host("h1");
        write_marked(&host, "/srv/source");
        lab.write(
            "site.sls",
            "
            /srv/plain: {file.copy: [source: /srv/source]}
            /srv/preserved: {file.copy: [source: /srv/source, preserve: True]}
            /srv/kept: {file.managed: [source: /srv/source, mode: keep]}
        ",
        );
        lab.push("apply site.sls").exits(0);
        for path in ["/srv/plain", "/srv/preserved", "/srv/kept"] {
            assert!(tool(&host, &["getfacl", "-p"], path).contains("group::---"), "{path}");
        }
    });
}

#[test]
#[ignore = "needs root and sshd: use tests/run"]
fn a_host_that_cannot_keep_attributes_fails_before_it_writes() {
    Lab::hosts(1).busybox().run(|lab| {
        let host = lab.host("h1");
        let before = write_marked(&host, "/srv/linked");
        host.sh("ln /srv/linked /srv/other");
        lab.write("site.sls", "/srv/linked: {file.managed: [contents: new]}");
        lab.push("apply site.sls").exits(2).prints("extended attributes");
        assert_eq!(host.read("/srv/linked"), "a=old\n");
        assert_eq!(tool(&host, &["python3", "-c", SHOW], "/srv/linked"), before);
    });
}

#[test]
#[ignore = "needs root and sshd: use tests/run"]
fn capabilities_that_end_are_in_the_changes() {
    Lab::hosts(1).run(|lab| {
        let host = lab.host("h1");
        host.sh("cd /srv; for name in new owned same; do cp /bin/true $name; setcap cap_net_raw=ep $name; done");
        lab.write("site.sls", "
            /srv/new: {file.managed: [source: /bin/false]}
            /srv/owned: {file.managed: [source: /bin/true, user: deploy]}
            /srv/same: {file.managed: [source: /bin/true, mode: 700]}
        ");
        let run = lab.push("apply site.sls --out json").exits(0);
        for path in ["/srv/new", "/srv/owned"] {
            assert_eq!(run.state("h1", path)["changes"]["capabilities"]["old"], "cap_net_raw=ep");
        }
        assert!(run.state("h1", "/srv/same")["changes"]["capabilities"].is_null());
        assert_eq!(host.sh("getcap /srv/*"), "/srv/same cap_net_raw=ep\n");
    });
}
