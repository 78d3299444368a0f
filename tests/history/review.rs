//! What a run and a dry run show to the one who reads them.

use super::apply;
use crate::support::{Lab, Sandbox, json};

#[test]
fn a_dry_run_shows_new_content_and_old_and_new_modes() {
    let sandbox = Sandbox::new();
    sandbox.write("root/old", "x").sh("chmod 644 root/old").exits(0);
    let states = "
        $ROOT/public: {file.managed: [contents: shown]}
        $ROOT/private: {file.managed: [contents: MARKER, mode: 600]}
        $ROOT/quiet: {file.managed: [contents: MARKER, show_changes: False]}
        $ROOT/folder: file.directory
        $ROOT/old: {file.managed: [replace: False, mode: 640]}
    ";
    let run = apply(&sandbox, states, "--test")
        .exits(0)
        .prints("+shown")
        .prints("public would be created");
    assert!(
        !run.prints("folder would be created")
            .prints("mode 0644 -> 0640")
            .stdout
            .contains("MARKER")
    );
}

#[test]
#[ignore = "needs root and sshd: use tests/run"]
fn a_dry_run_names_owners_and_keys_and_waits_for_a_package() {
    Lab::hosts(1).run(|lab| {
        lab.host("h1").write("/srv/old", "x");
        lab.write(
            "site.sls",
            "
            /srv/old: {file.managed: [replace: False, user: deploy]}
            'ssh-ed25519 QUJD laptop': {ssh_auth.present: [user: deploy]}
            coming: pkg.installed
            /etc/coming.conf: {file.comment: [regex: ^a, require: [coming]]}
        ",
        );
        let run = lab.push("apply site.sls --test").exits(0).prints("owner root -> deploy");
        run.prints("add ssh-ed25519 ...QUJD laptop")
            .prints("'coming' may install it: decided at apply");
        lab.write("site.sls", "/etc/coming.conf: {file.comment: [regex: ^a]}")
            .push("apply site.sls --test")
            .exits(2);
    });
}

#[test]
fn a_first_run_takes_a_line_for_each_state_and_folds_what_hosts_share() {
    let sandbox = Sandbox::new();
    let entry = |id| json!({ "transport": "local", "state_dir": sandbox.path(id) });
    sandbox.write("roster", &json!({ "a": entry("a"), "b": entry("b") }).to_string());
    let states = "
        {% for number in range(30) %}
        file{{ number }}: {file.managed: [name: '$ROOT/{{ grains.id }}{{ number }}', contents: x]}
        {% endfor %}
        {% if grains.id == 'b' %}
        own: test.fail_without_changes
        {% endif %}
    ";
    let run = apply(&sandbox, states, "").exits(2).prints("a, b: in common");
    assert!(run.stdout.lines().count() < 42, "{run}");
    assert!(
        run.stdout.split_once("\nb: ").unwrap().1.contains("failed: test.fail_without_changes own")
    );
}

#[test]
fn an_unknown_function_is_refused_before_any_login() {
    let sandbox = Sandbox::new();
    sandbox.write("roster", "down: {host: 127.0.0.1, port: 1}");
    sandbox.push("call down test.pign").exits(1).warns("test.ping");
}
