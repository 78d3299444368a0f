//! Under GitHub Actions.

use super::{add_unreachable, fleet, named, write_hostile};
use crate::support::{Run, Running, Sandbox};

fn in_actions(sandbox: &Sandbox, arguments: &str) -> Run {
    let mut push = sandbox.command(arguments);
    push.env("GITHUB_ACTIONS", "true").env("GITHUB_WORKSPACE", sandbox.path(""));
    Running::spawn(push.env("GITHUB_STEP_SUMMARY", sandbox.path("summary.md"))).finish()
}

/// The lines that the runner may take for commands, if it overlooks all but ASCII.
fn commands(text: &str) -> Vec<String> {
    let lines = text.split(['\n', '\r']).map(|line| line.replace(|c: char| !c.is_ascii(), ""));
    lines.filter(|line| line.trim_start().starts_with("::") || line.contains("##[")).collect()
}

#[test]
fn a_failure_is_one_annotation_at_its_line_and_a_row_of_the_summary() {
    let sandbox = fleet(5);
    add_unreachable(&sandbox);
    sandbox.write("summary.md", "earlier\n").write(
        "salt/app/init.sls",
        "new: test.succeed_with_changes\n'a, b': {test.fail_without_changes: [comment: 100% wrong]}",
    );
    let run = in_actions(&sandbox, "apply app --root salt --out json").exits(2);
    assert_eq!(run.json().as_object().unwrap().len(), 6);
    let annotations = commands(&run.stderr);
    let failure = "::error file=salt/app/init.sls,line=2,title=failed%3A test.fail_without_changes a%2C b\
                   ::web[001-005]: 100%25 wrong";
    assert_eq!(annotations[0], failure);
    assert!(annotations[1].starts_with("::error title=unreachable%3A apply::down: "), "{run}");
    assert_eq!(annotations.len(), 2, "{run}");

    let summary = sandbox.read("summary.md");
    assert!(summary.starts_with("earlier\n"), "{summary}");
    for text in ["6 hosts: 5 failed, 1 unreachable", "app/init.sls:1", "push jobs retry "] {
        assert!(summary.contains(text), "{summary}");
    }
    assert_eq!(commands(&sandbox.push("apply app --root salt").stderr), [""; 0]);
}

#[test]
fn drift_refusals_steps_and_a_job_that_never_starts_are_annotated_too() {
    let sandbox = fleet(1);
    sandbox
        .write("salt/new.sls", "new: test.succeed_with_changes")
        .write("salt/bad.sls", "fine: test.nop\nbad: test.fail_without_changes")
        .write("salt/odd.sls", "fine: test.nop\nodd: no.such")
        .write("salt/deploy.sls", "roll: {salt.state: [tgt: '*', sls: bad]}")
        .write("data/top.sls", "base: {'*': [broken]}")
        .write("data/broken.sls", "a: 1\nb: {{ nothing.here }}");
    for (command, annotation) in [
        ("apply new --test --fail-on-change", "file=salt/new.sls,line=1,title=would change"),
        ("apply odd", "file=salt/odd.sls,line=2,title=refused"),
        ("check odd", "file=salt/odd.sls,line=2,title=refused"),
        ("apply new --pillar-root data", "file=data/broken.sls,line=2,"),
        ("orchestrate deploy", "file=salt/bad.sls,line=2,title=failed%3A roll%3A "),
        ("apply new -t nobody", "title=push did not start::no host matches"),
    ] {
        in_actions(&sandbox, &format!("{command} --root salt"))
            .warns(&format!("::error {annotation}"));
    }
    assert_eq!(commands(&in_actions(&sandbox, "apply new --root salt").exits(0).stderr), [""; 0]);
}

#[test]
fn hosts_text_issues_no_workflow_command_in_any_format() {
    let sandbox = named(&["::warning::id"]);
    let cat = format!("run '*' 'cat {0}; cat {0} >&2; false'", sandbox.path("hostile").display());
    for format in ["highstate", "terse", "json", "jsonl", "yaml", "junit"] {
        for command in ["apply hostile -vv".to_owned(), cat.clone(), format!("{cat} --stream")] {
            write_hostile(&sandbox);
            let run = in_actions(&sandbox, &format!("{command} --out {format}")).exits(2);
            assert!(run.stdout.contains("planted") || format == "terse", "{run}");
            assert_eq!(commands(&run.stdout), [""; 0], "{command} {format}");
            let [own] = &commands(&run.stderr)[..] else { panic!("{run}") };
            assert!(
                own.starts_with("::error ") && own.contains("title=failed") && !own.contains("##["),
                "{run}"
            );
        }
    }
    let summary = sandbox.read("summary.md");
    assert!(summary.contains("&lt;b&gt;id") && !summary.contains("<b>"), "{summary}");
    assert!(summary.lines().all(|line| line.is_empty() || line.starts_with('<')), "{summary}");
}
