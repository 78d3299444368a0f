//! Every function of the registry is known wherever a function can be named.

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
    rests
        .filter_map(|rest| rest.split(|c: char| !c.is_alphanumeric() && !"._".contains(c)).next())
        .collect()
}

#[test]
fn templates_guards_module_run_and_check_know_every_function() {
    let (sandbox, names) = (Sandbox::new(), [functions(), vec!["no.such"]].concat());
    let mut site = format!("{{% for name in {} if name not in salt %}}\n", json!(names));
    site += "jinja has no function {{ name }}: test.nop\n{% endfor %}\n";
    sandbox.write("jinja.sls", &site);
    assert_eq!(unknown(&sandbox.push("show jinja --out yaml").exits(0).stdout), ["no.such"; 2]);

    let guard = |name| json!({ "test.nop": [{ "onlyif": [{ "fun": name }] }] });
    let module = |name: &str| json!({ "module.run": [{ name: [] }] });
    for (kind, state) in [("guard", &guard as &dyn Fn(_) -> _), ("module", &module)] {
        let states =
            names.iter().enumerate().map(|(at, name)| format!("s{at}: {}\n", state(*name)));
        sandbox.write(&format!("{kind}.sls"), &states.collect::<String>());
        for command in ["check", "apply --test"] {
            let run = sandbox.push(&format!("{command} {kind}")).exits(1);
            assert_eq!(unknown(&(run.stdout + &run.stderr)), ["no.such"], "{command} {kind}");
        }
    }
}

#[test]
#[ignore = "needs root and sshd: use tests/run"]
fn push_call_knows_every_function() {
    Lab::hosts(1).run(|lab| {
        // The argument has nearly every call refused before it does anything.
        for name in [functions(), vec!["no.such"]].concat() {
            let run = lab.push(&format!("call h1 {name} no_such_argument=1"));
            let is_unknown = (run.stdout + &run.stderr).contains("has no function");
            assert_eq!(is_unknown, name == "no.such", "{name}");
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
    assert_eq!(run.json()["local"], true);
    sandbox.push("check site").exits(0);
}
