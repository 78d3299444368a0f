//! What the core states do where Salt's recorded cases cannot tell.

use crate::support::{Lab, Sandbox, json};

#[test]
fn what_push_cannot_do_refuses_the_run_before_anything_changes() {
    for (state, complaint) in [
        ("file.manged", "did you mean 'file.managed'?"),
        ("{cmd.run: [root: /jail]}", "does not support `root`"),
        ("{cmd.run: [cwd: '__slot__:salt:cmd.run(pwd)']}", "the slot in `cwd`"),
        (r#"{cmd.run: [unless: "a\0b"]}"#, "`unless` holds a NUL"),
    ] {
        let sandbox = Sandbox::new();
        sandbox.write(
            "site.sls",
            &format!("{{{{ grains.sandbox }}}}/made: file.directory\nsecond: {state}"),
        );
        sandbox.push("apply site.sls").exits(1).prints("site.sls:2").prints(complaint);
        assert!(!sandbox.path("made").exists());
    }
}

#[test]
fn a_state_does_not_run_when_its_preparation_fails() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "site.sls",
        "
        target: {file.directory: [name: {{ grains.sandbox }}/made]}
        prepare: {cmd.run: [name: exit 1, prereq: [file: target]]}
        ",
    );
    let run = sandbox.push("apply site.sls --out json").exits(2);
    assert_eq!(run.state("local", "target")["result"], false);
    assert!(!sandbox.path("made").exists());
}

#[test]
#[ignore = "needs root and sshd: use tests/run"]
fn a_file_that_the_login_cannot_see_is_not_called_absent() {
    Lab::hosts(1).run(|lab| {
        lab.set_entry("h1", json!({ "user": "deploy" }));
        lab.host("h1").sh("install -d -m 700 /srv/closed; touch /srv/closed/file; install -d -m 750 -g deploy /srv/open");
        lab.write("site.sls", "/srv/closed/file: file.absent\n/srv/open/file: file.absent");
        let run = lab.push("apply site.sls --out json").exits(2);
        assert_eq!(run.state("h1", "/srv/closed/file")["result"], false);
        assert_eq!(run.state("h1", "/srv/open/file")["result"], true);
    });
}

#[test]
#[ignore = "needs root and sshd: use tests/run"]
fn files_links_and_scripts_converge_with_nothing_but_busybox() {
    Lab::hosts(1).busybox().run(|lab| {
        let host = lab.host("h1");
        host.sh("echo 'app:x:500:500::/:/bin/sh' >>/etc/passwd; echo app:x:500: >>/etc/group");
        host.sh("mkdir -p /srv/app/old; mkfifo /srv/pipe; ln -s app /srv/alias");
        lab.write("mark.sh", "#!/bin/sh\nid -un > \"$1\"\n").write(
            "site.sls",
            r#"
            "/srv/alias/it's a\\b\nc": {file.managed: [contents: text, user: app, mode: 4750, require_in: [file: /srv/app]]}
            /srv/app: {file.directory: [clean: True, user: app, recurse: [user]]}
            /srv/link: {file.symlink: [target: "odd ' -> name", user: app]}
            /srv/pipe: {file.managed: [contents: x]}
            salt://mark.sh: {cmd.script: [args: /tmp/mark, runas: app, creates: /tmp/mark]}
            "#,
        );
        let first = lab.push("apply site.sls --out json").exits(2);
        assert_eq!(first.state("h1", "/srv/pipe")["result"], false);
        assert_eq!(first.changed("h1").len(), 4, "{first}");
        assert_eq!(host.sh("stat -c '%a %U %s' /srv/app/*; readlink /srv/link"), "4750 app 5\nodd ' -> name\n");
        assert_eq!(host.sh("cat /tmp/mark; ls -A /tmp"), "app\nmark\n");
        assert!(lab.push("apply site.sls --out json").changed("h1").is_empty());
    });
}
