//! What a person is told about a tree that is wrong.

use push_compiler::{Diagnostic, Error, compile};

use crate::support::{Site, assert_mentions, ids, sls};

fn problems(files: &[(&str, &str)]) -> Vec<Diagnostic> {
    match Site::new(files).compile(&sls("site")) {
        Err(Error::Refused(problems)) => problems,
        other => panic!("expected a refusal, found {other:?}"),
    }
}

fn underlined(problem: &Diagnostic) -> &str {
    &problem.source_line.as_ref().unwrap()[problem.span().unwrap()]
}

#[test]
fn each_fault_names_its_line_and_the_way_forward() {
    let cases = [
        ("a: test.nop\nb:\n  test.nop:\n", "site.sls:3", "leave out the colon"),
        ("a:\n  test.nop:\n    x: 1", "site.sls:2", "'- '"),
        ("a:\n  test.nop:\n    - user root", "site.sls:3", "colon"),
        ("a:\n  test:\n    - x: 1", "site.sls:2", "test.FUNCTION"),
        ("a: test.nop\n80: test.nop", "site.sls:2", "quote it"),
        ("a: test.nop\na: test.nop", "site.sls:2", "appears twice"),
        ("a:\n\ttest.nop", "site.sls:2", "not tabs"),
        ("a:\n  cmd.run:\n    - name: 'x\nb: test.nop\n", "site.sls:3", "quotes"),
        ("a:\n  test.nop:\n    - require:\n      - test.nop: a", "site.sls:4", "'test'?"),
        ("a: cmd.run\nb:\n  test.nop:\n    - watch: [file: a]", "site.sls:4", "'cmd: a'?"),
        ("extend:\n  ngnix:\n    pkg: [latest]\nnginx: pkg.installed", "site.sls:2", "'nginx'?"),
        ("include:\n  - stie", "site.sls:2", "'site'?"),
        ("include:\n  - ...up", "site.sls:2", "above the roots"),
        ("#!py\ndef run(): pass", "site.sls:1", "push python install"),
        ("#!json\n{\"a\": \"test.nop\",\n \"b\": 5}", "site.sls:3", "not a number"),
        ("#!yaml\ra: test.nop\rb: 5", "site.sls:3", "not a number"),
        ("a:\n  b:\u{a0}c\n  d: e", "site.sls:3", "non-breaking space"),
        ("- a", "site.sls:1", "must be a mapping"),
    ];
    for (text, place, advice) in cases {
        let found = problems(&[("base/site.sls", text)]);
        assert_eq!(found.len(), 1, "{found:?}");
        assert_mentions(&found[0], &[place, advice]);
    }
}

#[test]
fn all_problems_come_in_one_go() {
    let site =
        "include: [web]\nconf: file.managed\nrestart:\n  cmd.run:\n    - watch: [file: cnof]";
    let web = "conf: file.absent\nloop: {test.nop: [require: [loop]]}";
    let found = problems(&[("base/site.sls", site), ("base/web.sls", web)]);
    let places = Vec::from_iter(found.iter().map(|it| it.place.to_string()));
    assert_eq!(places, ["web.sls:1", "site.sls:5", "web.sls:2"]);
    assert_mentions(&found[0], &["also declared at site.sls:2"]);
    assert_eq!(underlined(&found[1]), "cnof");
}

#[test]
fn states_of_a_broken_file_are_not_also_reported_as_missing() {
    let site = "include: [web]\na: {test.nop: [require: [nginx]]}";
    let found = problems(&[("base/site.sls", site), ("base/web.sls", "nginx: [")]);
    assert_eq!(found.len(), 1, "{found:?}");
}

#[test]
fn a_cycle_is_reported_as_its_path() {
    let site = "z: {test.nop: [require: [a]]}
a: {test.nop: [require: [b]]}
b: {cmd.run: [onchanges: [c]]}
c: {test.nop: [watch: [a]]}";
    assert_eq!(
        problems(&[("base/site.sls", site)])[0].message,
        "requisites form a cycle: test: a (site.sls:2) -require-> cmd: b (site.sls:3) \
         -onchanges-> test: c (site.sls:4) -watch-> test: a"
    );
}

#[test]
fn files_that_include_each_other_form_no_false_cycle() {
    let site = Site::new(&[
        ("base/site.sls", "include: [app]\nrepo: test.nop"),
        ("base/app.sls", "include: [site]\napp: {test.nop: [require: [sls: site]]}"),
    ]);
    assert_eq!(ids(&site.compile(&sls("site")).unwrap()), ["repo", "app"]);
}

#[test]
fn what_salt_passes_over_is_a_warning_given_once() {
    let text = "nginx: test.nop\nconf:\n  test.nop:\n    - watch_in: [ngnix]";
    let site = Site::new(&[("base/site.sls", text)]);
    let renderer = site.renderer();
    for _host in 0..2 {
        compile(&renderer, &site.host, &sls("site")).unwrap();
    }
    let warnings = renderer.tree().take_warnings();
    assert_eq!(warnings.len(), 1);
    assert_mentions(&warnings[0], &["site.sls:4", "no effect", "'nginx'?"]);
}

#[test]
fn paths_cannot_leave_the_roots() {
    let site = Site::new(&[("base/a/b", "inside"), ("secret", "outside")]);
    let renderer = site.renderer();
    let tree = renderer.tree();
    assert_eq!(&*tree.read("base", "a/../a/./b").unwrap(), "inside");
    for path in ["../secret", "a/../../secret", site.path("secret").to_str().unwrap()] {
        assert_eq!(tree.find("base", path), None);
        assert_mentions(tree.read("base", path).unwrap_err(), &["outside the roots"]);
    }
    assert_mentions(tree.list("base", "..").unwrap_err(), &["outside the roots"]);
}

#[test]
fn long_chains_of_requisites_need_no_deep_stack() {
    let link = |n| format!("s{n}: {{test.nop: [require: [s{}]]}}\n", n + 1);
    let chain: String = (0..20_000).map(link).collect();
    let site = Site::new(&[("base/site.sls", &format!("#!yaml\n{chain}s20000: test.nop"))]);
    let graph = site.compile(&sls("site")).unwrap();
    assert_eq!(ids(&graph)[..2], ["s20000", "s19999"]);

    let closing = "s20000: {test.nop: [require: [s0]]}";
    let found = problems(&[("base/site.sls", &format!("#!yaml\n{chain}{closing}"))]);
    assert_mentions(&found[0], &["site.sls:2", "cycle"]);
}
