use super::{apply, id_of, listing, write_states};
use crate::support::{Lab, Sandbox};

const KEPT: &str = "$ROOT/kept: {file.managed: [contents: x]}\n";

fn names(sandbox: &Sandbox) -> String {
    sandbox
        .sh("cd root; find . -mindepth 1 | sort | cut -c3- | xargs")
        .exits(0)
        .stdout
        .trim()
        .to_owned()
}

#[test]
fn only_what_push_created_and_nobody_changed_is_pruned() {
    let sandbox = Sandbox::new();
    sandbox.write("root/theirs", "old").write("folder/a", "a");
    let states = "
        {% for name in ['plain', 'theirs', 'edited', 'deep/er/file', 'shared/file'] %}
        $ROOT/{{ name }}: {file.managed: [contents: x, makedirs: True]}
        {% endfor %}
        $ROOT/copy: {file.recurse: [source: salt://folder]}
        $ROOT/link: {file.symlink: [target: kept]}
        $ROOT/kept: {file.managed: [contents: x]}
    ";
    apply(&sandbox, states, "").exits(0);
    sandbox.write("root/edited", "mine").write("root/shared/mine", "mine");
    let before = listing(&sandbox);
    for options in ["", "--test"] {
        apply(&sandbox, KEPT, options)
            .exits(0)
            .warns("--prune removes it")
            .warns("root/plain, of site");
    }
    apply(&sandbox, KEPT, "--test --fail-on-change").exits(4);
    apply(&sandbox, KEPT, "--test --prune -v").exits(0).prints("would be removed");
    apply(&sandbox, &format!("{KEPT}broken: test.fail_without_changes"), "--prune")
        .exits(2)
        .warns("not pruned");
    apply(&sandbox, "{{ 1 / 0 }}", "--prune").exits(1);
    assert_eq!(listing(&sandbox), before);

    let run = apply(&sandbox, KEPT, "--prune")
        .exits(0)
        .warns("edited, of site has left the tree, but is never pruned");
    assert_eq!(names(&sandbox), "edited kept shared shared/mine theirs");
    assert!(
        !apply(&sandbox, KEPT, "--test --prune --fail-on-change").exits(0).stderr.contains("tree")
    );
    sandbox.push(&format!("jobs undo {}", id_of(&run))).exits(0);
    assert_eq!(listing(&sandbox), before);
}

#[test]
fn a_guard_a_new_id_a_new_file_a_link_or_another_tree_makes_no_orphan() {
    let sandbox = Sandbox::new();
    let state = |id: &str, name: &str, more: &str| {
        format!("{id}: {{file.managed: [name: $ROOT/{name}, contents: x{more}]}}\n")
    };
    let first = ["guarded", "renamed", "moved", "linked", "filled/a"]
        .map(|name| state(name, name, ", makedirs: True"));
    apply(&sandbox, &first.concat(), "").exits(0);
    sandbox
        .write("folder/a", "x\n")
        .write("top.sls", "base: {'*': [site, other]}")
        .sh("ln -s . root/here")
        .exits(0);
    let before = listing(&sandbox);

    write_states(&sandbox, "other.sls", &state("moved", "moved", ""));
    let recursed = "$ROOT/filled: {file.recurse: [source: salt://folder]}".to_owned();
    let second = [
        state("guarded", "guarded", ", onlyif: 'false'"),
        state("new", "renamed", ""),
        state("linked", "here/linked", ""),
        recursed,
    ];
    for selection in ["site.sls", "other.sls", "", "site.sls exclude=new"] {
        write_states(&sandbox, "site.sls", &second.concat());
        let run = sandbox.push(&format!("apply {selection} --prune")).exits(0);
        assert!(!run.stderr.contains("tree"), "{selection}: {run}");
    }
    write_states(&sandbox, "second/site.sls", "nothing: test.nop");
    write_states(&sandbox, "second/top.sls", "base: {'*': [site]}");
    sandbox.push("apply --root second --prune").exits(0);
    assert_eq!(listing(&sandbox), before);

    sandbox.write("top.sls", "base: {'*': [site]}").push("apply site.sls --prune").exits(0);
    assert_eq!(listing(&sandbox), before);
    sandbox.push("apply --prune").exits(0).prints("root/moved");
    assert!(!sandbox.path("root/moved").exists());
}

#[test]
fn every_clone_of_a_tree_sees_the_same_orphans() {
    let sandbox = Sandbox::new();
    write_states(
        &sandbox,
        "one/site.sls",
        &format!("{KEPT}$ROOT/gone: {{file.managed: [contents: x]}}"),
    );
    let script = "git init -q one; git -C one add .; git -C one -c user.name=a -c user.email=a@b commit -qm first; git clone -q one two";
    sandbox.sh(script).exits(0);
    sandbox.push("apply one/site.sls").exits(0);
    write_states(&sandbox, "two/site.sls", KEPT);
    sandbox.sh("PUSH_STATE_DIR=$PWD/other $PUSH apply two/site.sls --prune").exits(0);
    assert_eq!(names(&sandbox), "kept");
}

#[test]
#[ignore = "needs root and sshd: use tests/run"]
fn a_user_who_left_the_pillar_goes_with_key_and_job_but_not_home() {
    Lab::hosts(1).run(|lab| {
        let host = lab.host("h1");
        host.sh("useradd -m earlier; echo '1 2 * * * by-hand' | crontab -");
        lab.write("site.sls", "
            {% for name in pillar.users %}
            {{ name }}: {user.present: [], group.present: [order: 1, name: {{ name }}-team]}
            {{ name }}-key: {ssh_auth.present: [name: 'ssh-ed25519 QUJD {{ name }}', user: {{ name }}]}
            {{ name }}-job: {cron.present: [name: report {{ name }}, comment: daily]}
            {% endfor %}
        ");
        lab.push("apply site.sls --pillar '{users: [stayer, leaver, earlier]}'").exits(0);
        let apply = "apply site.sls --pillar '{users: [stayer]}'";
        lab.push(apply).exits(0).warns("user leaver, of site").warns("a key in /home/leaver/.ssh/authorized_keys");
        let prune = id_of(&lab.push(&format!("{apply} --prune")).exits(0));
        let look = "getent passwd stayer leaver earlier | cut -d: -f1; grep -o '.*-team' /etc/group
            cat /home/[sle]*/.ssh/authorized_keys; crontab -l | grep -o 'by-hand\\|report .*' | sort -u";
        let left = "stayer\nearlier\nstayer-team\nssh-ed25519 QUJD stayer\nby-hand\nreport stayer\n";
        assert_eq!(host.sh(look), left);
        assert!(host.has("/home/leaver"));
        lab.push(&format!("{apply} --test --fail-on-change")).exits(0);

        lab.push(&format!("jobs undo {prune}")).exits(0);
        lab.push("apply site.sls --pillar '{users: [stayer, leaver, earlier]}' --fail-on-change").exits(0);
    });
}
