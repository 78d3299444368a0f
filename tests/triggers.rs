//! A reaction to a change stays pending on the host until it succeeds.

use crate::support::{Lab, Run, Sandbox, json, repository};

/// Logs its restarts, which fail until `/srv/mended` exists.
const SERVICE: &str = "
    #!/bin/sh
    [ $1 = restart ] || exit 0
    test -e /srv/mended && echo app >>/srv/log
";
const CONFIG: &str = "/srv/conf: {file.managed: [contents: new]}\n";
const REACTION: &str = "test -e /srv/mended && echo ran >>/srv/log";
const NONE: [&str; 0] = [];

fn apply(lab: &Lab, arguments: &str) -> Run {
    lab.push(&format!("apply {arguments} --out json"))
}

/// The ids of the states that have a trigger pending.
fn pending(lab: &Lab) -> Vec<String> {
    let run = lab.push("call h1 trigger.list --out json").exits(0);
    let triggers = run.json()["h1"]["return"].as_array().unwrap().iter();
    triggers.map(|trigger| trigger["id"].as_str().unwrap().to_owned()).collect()
}

fn on_change(id: &str) -> String {
    format!("{id}: {{cmd.run: [name: '{REACTION}', onchanges: [/srv/conf]]}}\n")
}

#[test]
#[ignore = "needs root and sshd: use tests/run"]
fn a_failed_reaction_of_any_kind_is_repeated_until_it_succeeds() {
    for plan in [Lab::hosts(1), Lab::hosts(1).busybox()] {
        plan.run(|lab| {
            let host = lab.host("h1");
            host.write_program("/etc/init.d/app", SERVICE);
            let states = format!(
                "{CONFIG}{}\
                 wait: {{cmd.wait: [name: '{REACTION}', watch_any: [/srv/conf], parallel: True]}}\n\
                 app: {{service.running: [watch: [/srv/conf]]}}\n\
                 late: {{service.running: [name: app, listen: [file: /srv/conf]]}}\n",
                on_change("check")
            );
            lab.write("site.sls", &states);
            let first = apply(lab, "site").exits(2);
            assert!(first.state("h1", "app")["warnings"].to_string().contains("stays pending"));
            apply(lab, "site").exits(2);
            assert_eq!(pending(lab), ["check", "wait", "app", "late"]);

            host.write("/srv/mended", "");
            let reactions = ["check", "wait", "app", "listener_late"];
            assert_eq!(
                apply(lab, "site --test --fail-on-change").exits(4).changed("h1"),
                reactions
            );
            assert_eq!(apply(lab, "site").exits(0).changed("h1"), reactions);
            assert_eq!(apply(lab, "site").exits(0).changed("h1"), NONE);
            assert_eq!(host.sh("sort /srv/log"), "app\napp\nran\nran\n");
            assert_eq!(pending(lab), NONE);
        });
    }
}

#[test]
#[ignore = "needs root and sshd: use tests/run"]
fn a_reaction_that_a_failure_held_back_runs_once_that_is_mended() {
    Lab::hosts(1).run(|lab| {
        let host = lab.host("h1");
        for (gate, requisite) in [("", "require: [gate]"), ("failhard: True", "")] {
            host.sh("rm -f /srv/*");
            let states = format!(
                "{CONFIG}\
                 steady: {{cmd.run: [name: 'true', stateful: True]}}\n\
                 gate: {{cmd.run: [name: test -e /srv/mended, {gate}]}}\n\
                 react: {{cmd.wait: [name: '{REACTION}', watch: [/srv/conf], {requisite}]}}\n\
                 idle: {{cmd.wait: [name: '{REACTION}', watch: [steady], {requisite}]}}\n"
            );
            lab.write("site.sls", &states);
            apply(lab, "site").exits(2);
            apply(lab, "site").exits(2);
            assert_eq!(pending(lab), ["react"]);
            host.write("/srv/mended", "");
            assert_eq!(apply(lab, "site").exits(0).changed("h1"), ["gate", "react"]);
            assert_eq!(apply(lab, "site").exits(0).changed("h1"), ["gate"]);
        }
    });
}

#[test]
#[ignore = "needs root and sshd: use tests/run"]
fn ctrl_c_leaves_the_reactions_pending() {
    Lab::hosts(1).run(|lab| {
        let host = lab.host("h1");
        let states = "
            change: test.succeed_with_changes
            touch /srv/begun; until test -e /srv/go; do sleep 0.02; done: cmd.run
            early: {cmd.run: [name: 'true', onchanges: [change]]}
            late: {cmd.wait: [name: 'true', listen: [test: change]]}
        ";
        lab.write("site.sls", states);
        let push = lab.start("apply site");
        host.wait_for("/srv/begun");
        push.signal("INT");
        push.wait_for_notice("Ctrl-C again");
        host.write("/srv/go", "");
        push.finish().exits(130);
        assert_eq!(pending(lab), ["early", "late"]);
    });
}

#[test]
#[ignore = "needs root and sshd: use tests/run"]
fn a_state_that_changed_and_failed_fires_only_once_it_succeeds() {
    Lab::hosts(1).run(|lab| {
        let host = lab.host("h1");
        let states = "
            source: {test.configurable_test_state: [result: {{ pillar.result }}, changes: {{ pillar.changes }}]}
            other: test.nop
            react: {cmd.run: [name: echo ran >>/srv/log, onchanges: [source, other]]}
        ";
        lab.write("site.sls", states);
        let run = |result: bool, changes: bool| {
            apply(lab, &format!("site 'pillar={{result: {result}, changes: {changes}}}'"))
        };
        run(false, false).exits(2);
        assert_eq!(pending(lab), NONE);
        run(false, true).exits(2);
        run(false, false).exits(2);
        assert!(!host.has("/srv/log"));
        assert_eq!(run(true, false).exits(0).changed("h1"), ["react"]);
        assert_eq!(run(true, false).exits(0).changed("h1"), NONE);
    });
}

#[test]
#[ignore = "needs root and sshd: use tests/run"]
fn a_trigger_follows_its_state_through_edits_of_the_tree() {
    Lab::hosts(1).run(|lab| {
        let host = lab.host("h1");
        host.write_program("/etc/init.d/app", SERVICE);
        let before = "
            typo: {cmd.run: [name: ecoh, onchanges: [/srv/conf]]}
            app: {service.running: [watch: [/srv/conf]]}
            invalid: {service.running: [name: app, init_delay: soon, watch: [/srv/conf]]}
            /srv/conf: {file.managed: [contents: new]}
        ";
        lab.write("site.sls", before);
        apply(lab, "site").exits(2);
        host.write("/srv/mended", "");
        let after = before.replace("ecoh", "echo").replace("soon", "0");
        lab.write("site.sls", &after.replace("[watch: [/srv/conf]]", "[]"));
        let run = apply(lab, "site").exits(0);
        assert_eq!(run.changed("h1").len(), 3, "{run}");
        assert_eq!(host.read("/srv/log"), "app\napp\n");
        assert_eq!(pending(lab), NONE);
    });
}

#[test]
#[ignore = "needs root and sshd: use tests/run"]
fn a_trigger_is_dropped_only_when_its_state_has_left_the_tree() {
    Lab::hosts(1).run(|lab| {
        lab.write("site.sls", &format!("include: [extra]\n{CONFIG}{}", on_change("removed")));
        lab.write("extra.sls", &on_change("deleted")).write("other.sls", "a: test.nop");
        lab.write("elsewhere/other.sls", "a: test.nop");
        apply(lab, "site").exits(2);

        apply(lab, "other").exits(0).warns("h1: the trigger of 'removed' stays pending");
        apply(lab, "elsewhere/other.sls").exits(0);
        apply(lab, "site 'exclude=[{id: removed}, {sls: extra}]'").exits(0);
        lab.push("call h1 state.sls_id /srv/conf site").exits(0);
        assert_eq!(pending(lab), ["deleted", "removed"]);

        lab.write("site.sls", CONFIG);
        apply(lab, "site --test").exits(0).warns("'removed' would be dropped");
        apply(lab, "site").exits(0).warns("h1: the pending trigger of 'removed' is dropped");
        assert_eq!(pending(lab), ["deleted"]);
        std::fs::remove_file(lab.path("extra.sls")).unwrap();
        apply(lab, "other").exits(0).warns("'deleted' is dropped");
        assert_eq!(pending(lab), NONE);
    });
}

#[test]
#[ignore = "needs root and sshd: use tests/run"]
fn a_run_without_the_requisite_leaves_the_reaction_to_one_that_has_it() {
    Lab::hosts(1).run(|lab| {
        lab.write("base.sls", &format!("react: {{cmd.wait: [name: '{REACTION}']}}"));
        let site = "include: [base]\n/srv/conf: {file.managed: [contents: new, watch_in: [react]]}";
        lab.write("site.sls", site);
        apply(lab, "site").exits(2);
        lab.host("h1").write("/srv/mended", "");
        assert_eq!(apply(lab, "base").exits(0).warns("stays pending").changed("h1"), NONE);
        assert_eq!(apply(lab, "site").exits(0).changed("h1"), ["react"]);
    });
}

#[test]
#[ignore = "needs root and sshd: use tests/run"]
fn a_dismissed_trigger_does_not_fire() {
    Lab::hosts(1).run(|lab| {
        lab.write("site.sls", &format!("{CONFIG}{}{}", on_change("one"), on_change("two")));
        apply(lab, "site").exits(2);
        let run = lab.push("call h1 trigger.dismiss one --out json").exits(0);
        let state = format!("cmd_|-one_|-{REACTION}_|-run");
        let dismissed = json!([{ "id": "one", "sls": "site", "state": state, "kind": "react" }]);
        assert_eq!(run.json()["h1"]["return"], dismissed);
        lab.host("h1").write("/srv/mended", "");
        assert_eq!(apply(lab, "site").exits(0).changed("h1"), ["two"]);
    });
}

#[test]
#[ignore = "needs root and sshd: use tests/run"]
fn nothing_stays_pending_for_a_state_that_is_skipped_or_can_never_react() {
    Lab::hosts(1).run(|lab| {
        let states = "
            /srv/conf: {file.managed: [contents: new]}
            guarded: {cmd.run: [name: 'false', onchanges: [/srv/conf], onlyif: 'false']}
            boot: {service.disabled: [watch: [/srv/conf]]}
            /srv/folder: {file.directory: [listen: [file: /srv/conf]]}
        ";
        lab.write("site.sls", states);
        apply(lab, "site").exits(2);
        assert_eq!(pending(lab), NONE);
        apply(lab, "site").exits(0);
    });
}

#[test]
fn an_orchestration_keeps_its_triggers_for_the_next_run_with_the_same_arguments() {
    let sandbox = Sandbox::new();
    let (conf, mended) = (sandbox.path("conf"), sandbox.path("mended"));
    let states = format!(
        "conf: {{file.managed: [name: {}, contents: new]}}\n\
         check: {{cmd.run: [name: test -e {}, onchanges: [conf]]}}",
        conf.display(),
        mended.display()
    );
    sandbox.write("deploy.sls", &states);
    let run = |release: u32| {
        sandbox.push(&format!("orchestrate deploy --pillar 'release: {release}' --out json"))
    };
    run(1).exits(2);
    run(1).exits(2);
    run(2).exits(0);
    sandbox.write("mended", "");
    assert_eq!(run(1).exits(0).changed("controller"), ["check"]);
    assert_eq!(run(1).exits(0).changed("controller"), NONE);
}

/// Each folder of `tests/notes/` has what that release left on a host when it was killed during `site.sls`.
#[test]
#[ignore = "needs root and sshd: use tests/run"]
fn the_notes_of_every_release_are_honoured() {
    Lab::hosts(1).run(|lab| {
        for release in std::fs::read_dir(repository("tests/notes")).unwrap().map(Result::unwrap) {
            let host = lab.host("h1");
            host.sh("rm -f /srv/mended; mkdir -p -m 700 /var/lib/push");
            host.write("/srv/conf", "new\n").write("/srv/begun", "");
            for entry in std::fs::read_dir(release.path()).unwrap().map(Result::unwrap) {
                let name = entry.file_name().into_string().unwrap();
                let copy = match name.as_str() {
                    "site.sls" => lab.path(&name),
                    _ => host.path(&format!("/var/lib/push/{name}")),
                };
                std::fs::copy(entry.path(), copy).unwrap();
            }
            lab.write("other.sls", "a: test.nop");
            apply(lab, "other").exits(0);
            apply(lab, "site").exits(2);
            assert_eq!(pending(lab), ["changed", "listening", "watching"]);
            host.write("/srv/mended", "");
            let reactions = ["watching", "changed", "listener_listening"];
            assert_eq!(apply(lab, "site").exits(0).changed("h1"), reactions);
            assert_eq!(pending(lab), NONE);
        }
    });
}
