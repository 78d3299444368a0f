//! Every function of the registry is known wherever a function can be named.

use std::collections::BTreeSet;

use push_executor::Reference;

use crate::support::{Lab, Sandbox, json};

fn functions() -> Vec<&'static str> {
    let all = Reference::all().into_iter().filter(|it| it.signature.is_some());
    let names: Vec<_> = all.map(|it| it.name).collect();
    assert!(names.len() > 200 && names.contains(&"state.sls_exists"), "{names:?}");
    names
}

/// The names that `text` says push lacks.
fn unknown(text: &str) -> Vec<&str> {
    let rests = text.split("has no function ").skip(1);
    let names: BTreeSet<_> = rests
        .filter_map(|rest| rest.split(|c: char| !c.is_alphanumeric() && !"._".contains(c)).next())
        .collect();
    Vec::from_iter(names)
}

#[test]
fn templates_know_every_function() {
    let (sandbox, names) = (Sandbox::new(), [functions(), vec!["no.such"]].concat());
    let site = format!("{{% for name in {} if name not in salt %}}", json!(names));
    sandbox.write("site.sls", &(site + "\nhas no function {{ name }}: test.nop\n{% endfor %}"));
    assert_eq!(unknown(&sandbox.push("show site --out json").exits(0).stdout), ["no.such"]);
}

/// Guards run in a dry run too, so this must have a host of its own. The unknown argument has
/// nearly every call refused before it does anything.
#[test]
#[ignore = "needs root and sshd: use tests/run"]
fn push_call_guards_module_run_and_check_know_every_function() {
    Lab::hosts(1).run(|lab| {
        let names = [functions(), vec!["no.such"]].concat();
        let (mut guards, mut modules) = (String::new(), String::new());
        for name in names {
            let run = lab.push(&format!("call h1 {name} no_such_argument=1"));
            assert_eq!(unknown(&run.to_string()).is_empty(), name != "no.such", "{run}");
            guards += &format!(
                "{name}: {{test.nop: [onlyif: [{{fun: {name}, no_such_argument: 1}}]]}}\n"
            );
            modules += &format!("{name}: {{module.run: [{name}: [no_such_argument: 1]]}}\n");
        }
        lab.write("guards.sls", &guards).write("modules.sls", &modules);
        for command in
            ["check guards", "check modules", "apply guards --test", "apply modules --test"]
        {
            let run = lab.push(command);
            assert_eq!(unknown(&(run.stdout + &run.stderr)), ["no.such"], "{command}");
        }
    });
}

#[test]
fn push_doc_knows_every_function() {
    let sandbox = Sandbox::new();
    for name in functions() {
        sandbox.push(&format!("doc {name}")).exits(0).prints(name);
    }
}

#[test]
fn a_function_of_the_controller_gives_one_answer_everywhere() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "site.sls",
        "
        jinja: {test.succeed_without_changes: [comment: '{{ salt.state.sls_exists('site') }}']}
        guard: {test.fail_without_changes: [unless: [{fun: state.sls_exists, args: [site]}]]}
        module: {module.run: [state.sls_exists: [site]]}
        ",
    );
    let run = sandbox.push("apply site --out json").exits(0);
    assert_eq!(run.state("local", "jinja")["comment"], "True");
    assert_eq!(run.state("local", "module")["changes"], json!({ "state.sls_exists": true }));
    let run = sandbox.push("call local state.sls_exists site --out json").exits(0);
    assert_eq!(run.json()["local"]["return"], true);
    sandbox.push("check site").exits(0);
}
