//! Where push could only guess, it refuses the host before anything runs.

use crate::support::Sandbox;

/// A state that shows whether the run began.
const FIRST: &str = "first: {file.touch: [name: '{{ grains.sandbox }}/ran']}\n";

#[track_caller]
fn assert_refused(sandbox: &Sandbox, state: &str, reason: &str) {
    sandbox.write("site.sls", &format!("{FIRST}{state}"));
    sandbox.push("apply site.sls").exits(1).prints(reason);
    assert!(!sandbox.path("ran").exists(), "{state}");
}

#[test]
fn a_near_miss_of_an_argument_refuses_the_host() {
    let sandbox = Sandbox::new();
    sandbox.write("plain.jinja", "text").write("_states/own", "#!/bin/sh\n");
    for (state, meant) in [
        ("cmd.run: [name: 'true', onlyiff: 'false']", "onlyif"),
        ("cmd.run: [name: 'true', only_if: 'false']", "onlyif"),
        ("cmd.run: [name: 'true', Unless: 'true']", "unless"),
        ("test.nop: [requier: [first]]", "require"),
        ("test.nop: [watch-in: [first]]", "watch_in"),
        ("file.managed: [name: /none/x, mdoe: 600]", "mode"),
        ("file.managed: [name: /none/x, content: text]", "contents"),
        (
            "file.managed: [name: /none/x, source: salt://plain.jinja, template: jinja, usr: a]",
            "user",
        ),
        ("file.recurse: [name: /none, source: salt://_states, template: jinja, uesr: a]", "user"),
        ("iptables.append: [chain: INPUT, jump: DROP, onlyiff: 'false']", "onlyif"),
        ("module.run: [name: test.ping, unles: 'true', unlses: 'true']", "unless"),
        ("own.present: [onlyiff: 'false']", "onlyif"),
    ] {
        assert_refused(&sandbox, &format!("x: {{{state}}}"), &format!("did you mean '{meant}'?"));
    }
}

#[test]
fn other_unknown_arguments_are_warnings_or_variables() {
    let sandbox = Sandbox::new();
    sandbox.write("list.jinja", "{{ users }} {{ node }}").write("_states/own", "#!/bin/sh\n");
    sandbox.write("site.sls", "
        list:
          file.managed: [name: {{ grains.sandbox }}/list, source: salt://list.jinja, template: jinja, users: a, node: b]
        own: {own.present: [create: True, required: True]}
        other: {test.nop: [colour: red, user: root]}
    ");
    sandbox.push("apply site.sls").exits(0).warns("no argument `colour`, so it is ignored");
    assert_eq!(sandbox.read("list"), "a b");
}

#[test]
fn python_that_would_change_the_result_refuses_the_host() {
    let replaces_pkg = "__virtualname__ = 'pkg'\ndef install(name):\n    pass\n";
    let replaces_get = "def __virtual__():\n    return \"pillar\"\ndef get(key):\n    pass\n";
    for (path, source, state) in [
        ("_grains/role.py", "def role():\n    return {'role': 'db'}\n", ""),
        ("_grains/role/__init__.py", "", ""),
        ("_states/test.py", "", "x: test.nop"),
        (
            "_states/mine.py",
            "__virtualname__ = \"test\"\ndef nop(name):\n    pass\n",
            "x: test.nop",
        ),
        ("_modules/file.py", "", ""),
        ("_modules/aptpkg.py", replaces_pkg, "x: pkg.installed"),
        ("_modules/vault.py", replaces_get, "{{ salt['pillar.get']('x', 'x') }}: test.nop"),
        ("_renderers/yaml.py", "", ""),
        ("_matchers/fnmatch.py", "", ""),
    ] {
        let sandbox = Sandbox::new();
        assert_refused(sandbox.write(path, source), state, path);
    }
}

#[test]
fn grains_that_python_would_set_neither_pick_hosts_nor_answer_calls() {
    let sandbox = Sandbox::new();
    sandbox.write("_grains/role.py", "").write("_modules/status.py", "");
    let touch = format!("'touch {}'", sandbox.path("ran").display());
    for (command, path) in [
        (format!("run 'not G@role:db' {touch}"), "_grains/role.py"),
        ("call local grains.get role".to_owned(), "_grains/role.py"),
        ("call local status.uptime".to_owned(), "_modules/status.py"),
    ] {
        assert_ne!(sandbox.push(&command).prints(path).status, Some(0));
    }
    assert!(!sandbox.path("ran").exists());
}

#[test]
fn python_that_nothing_uses_is_let_be() {
    let sandbox = Sandbox::new();
    sandbox.write("_modules/own.py", "def thing():\n    pass\n").write("_states/pkg.py", "");
    sandbox.write("_modules/more.py", "__virtualname__ = 'file'\ndef own():\n    pass\n");
    sandbox.write("_grains/__init__.py", "").write("site.sls", FIRST);
    sandbox.push("apply site.sls").exits(0);
    assert!(sandbox.path("ran").exists());
}

#[test]
#[ignore = "needs GNU time: use tests/run"]
fn refusing_a_runaway_template_takes_less_than_512_mb() {
    let sandbox = Sandbox::new();
    sandbox
        .write("roster", "{a: {transport: local}, b: {transport: local}, c: {transport: local}}");
    let forever = |body: &str| {
        "{% set all = [] %}{% for a in range(99999) %}{% for b in range(99999) %}".to_owned()
            + body
            + "{% endfor %}{% endfor %}"
    };
    for template in [
        forever(&"#".repeat(20_000)),
        forever("{% do all.append('x' * 9000 ~ b) %}"),
        forever("{% do all.append('x' * 60000000 ~ b) %}"),
        "{% macro m(text) %}{{ m(text ~ 'x') }}{% endmacro %}{{ m('x' * 9000000) }}".to_owned(),
        "{{ ([0] * 19000000) | length }}".to_owned(),
        "{{ ('x ' * 30000000).split() | length }}".to_owned(),
        "{{ ('x' * 60000000) | list | length }}".to_owned(),
    ] {
        sandbox.write("site.sls", &template);
        let run =
            sandbox.sh("/usr/bin/time --quiet --format %M --output peak $PUSH check site.sls");
        run.exits(1).prints("site.sls:1");
        let kibibytes: u32 = sandbox.read("peak").trim().parse().unwrap();
        assert!(kibibytes < 500_000, "{kibibytes} KiB for {template:.200}");
    }
}
