//! `push call`.

use crate::support::{Sandbox, json};

#[test]
fn a_function_gives_its_value_and_status() {
    let sandbox = Sandbox::new();
    let returned = |arguments: &str, status| {
        sandbox.push(&format!("call local {arguments} --out json")).exits(status).json()["local"]
            .clone()
    };
    assert_eq!(returned("test.ping", 0), json!({ "return": true, "retcode": 0 }));
    assert_eq!(returned("pillar.get a:b --pillar '{a: {b: 2}}'", 0)["return"], 2);
    assert_eq!(returned("pillar.get nothing 'default=[1, yes]'", 0)["return"], json!([1, true]));
    assert_eq!(returned("cmd.run 'echo no; exit 3'", 2), json!({ "return": "no", "retcode": 3 }));
    sandbox.push("call local no.such").exits(1).warns("no function no.such");
}

#[test]
fn state_functions_choose_states_as_in_salt() {
    let sandbox = Sandbox::new();
    sandbox
        .write("top.sls", "base: {'*': [two]}")
        .write("other.sls", "base: {'*': [one]}")
        .write("one.sls", "a: test.nop\nb: test.nop\nc: {test.nop: [require: [a]]}")
        .write("two.sls", "{{ pillar.get('id', 'd') }}: test.nop");
    for (arguments, ids) in [
        ("state.apply", "d"),
        ("state.highstate queue=True", "d"),
        ("state.top other.sls", "a b c"),
        ("state.apply one,two", "a b c d"),
        ("state.sls mods=two 'pillar={id: e}'", "e"),
        ("state.sls one 'exclude=[{id: b}]'", "a c"),
        ("state.sls_id c one", "a c"),
        ("state.single test.nop name=f", "f"),
    ] {
        let run = sandbox.push(&format!("call local {arguments} --out json")).exits(0);
        let states = run.json()["local"]["return"].as_object().unwrap();
        let ran: Vec<_> = states.values().map(|state| state["__id__"].as_str().unwrap()).collect();
        assert_eq!(ran.join(" "), ids, "{arguments}");
    }
}

#[test]
fn every_way_to_ask_for_a_dry_run_changes_nothing() {
    let sandbox = Sandbox::new();
    sandbox.write("site.sls", "{{ grains.sandbox }}/made: file.directory");
    let made = sandbox.path("made");
    let single = format!("state.single file.directory {}", made.display());
    for arguments in [
        "state.apply site test=True",
        "state.apply site --test",
        "state.test site",
        &format!("{single} test=1"),
    ] {
        sandbox.push(&format!("call local {arguments}")).exits(0).prints("1 would change");
    }
    let run = sandbox.push(&format!("call local cmd.run 'mkdir {}' test=True", made.display()));
    assert_ne!(run.status, Some(0), "{run}");
    assert!(!made.exists());
    sandbox.push(&format!("call local {single}")).exits(0).prints("1 changed");
    assert!(made.exists());
}
