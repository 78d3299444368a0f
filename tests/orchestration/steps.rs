//! What steps do, and when they count as done.

use super::{fleet, keys};
use crate::support::{Sandbox, Value, json, wait_until};

const MARK: &str = "'{{ pillar.here }}/{{ grains.id }}.marked': {file.managed: [contents: {{ pillar.get('text', 'plain') }}]}";
const FAIL_ON_A: &str = "check: {cmd.run: [name: 'touch {{ pillar.here }}/{{ grains.id }}.tried; test {{ grains.id }} != a']}";

/// The result of the orchestration's only step.
#[track_caller]
fn step(sandbox: &Sandbox, function: &str, arguments: &str, status: i32) -> Value {
    sandbox.write("orch.sls", &format!("only: {{{function}: [{arguments}]}}"));
    sandbox.push("orchestrate orch --out json").exits(status).state("controller", "only").clone()
}

#[test]
fn steps_and_the_controllers_own_states_obey_requisites() {
    let sandbox = fleet(&["a", "b", "other"]);
    sandbox.write("mark.sls", MARK).write(
        "orch.sls",
        "
        greet:
          salt.function:
            - name: cmd.run
            - tgt: [a, b]
            - arg: ['cat {{ '{{ grains.id }}' }}.marked; echo $WORD', template=jinja]
            - kwarg: {cwd: {{ pillar.here }}, env: {WORD: hello}}
            - onchanges: [salt: mark]
        mark:
          salt.state: [tgt: 'a or b', tgt_type: compound, sls: [mark], ssh: True, pillar: {text: given}]
        announce:
          cmd.run: [name: 'echo {{ grains.id }} >>{{ pillar.here }}/log', onchanges: [salt: greet]]
        alarm:
          test.fail_without_changes: [onfail: [salt: mark]]
        ",
    );

    let run = sandbox.push("orchestrate orch.sls --out json").exits(0);
    assert_eq!(keys(run.json()), ["controller"]);
    assert_eq!(run.changed("controller"), ["mark", "greet", "announce"]);
    let marked = &run.json()["controller"]["salt_|-mark_|-mark_|-state"]["changes"];
    assert_eq!((keys(&marked["ret"]), &marked["out"]), (vec!["a", "b"], &json!("highstate")));
    let greeted = &run.state("controller", "greet")["changes"];
    assert_eq!(greeted, &json!({ "ret": { "a": "given\nhello", "b": "given\nhello" } }));
    assert_eq!(sandbox.read("log"), "controller\n");
    assert!(!sandbox.path("other.marked").exists());

    let again = sandbox.push("orchestrate orch.sls --out json").exits(0);
    assert_eq!(again.changed("controller"), [""; 0]);
}

#[test]
fn a_step_without_a_success_from_every_host_holds_back_its_dependants() {
    let sandbox = fleet(&["a", "b"]);
    sandbox.write("partial.sls", FAIL_ON_A).write("empty.sls", "").write("mark.sls", MARK);
    sandbox.write("slow.sls", "sleep 600: cmd.run");
    for (first, reason) in [
        ("salt.state: [tgt: '*', sls: partial]", "a: cmd.run check failed (partial.sls:1)"),
        ("salt.state: [tgt: '*', sls: empty]", "no states"),
        ("salt.state: [tgt: '*', sls: missing]", "missing"),
        ("salt.state: [tgt: '*', highstate: True]", "top"),
        ("salt.state: [tgt: 'nobody*', sls: mark, expect_minions: False]", "no host matches"),
        ("salt.state: [tgt: 'os:Plan9', tgt_type: grain, sls: mark]", "no host matches"),
        ("salt.state: [tgt: '*', sls: mark, subset: 0]", "no host matches"),
        ("salt.state: [tgt: a, sls: slow, timeout: 0.5]", "a: timed_out"),
        ("salt.state: [tgt: '*']", "is required"),
        ("salt.function: [name: cmd.run, tgt: a, arg: ['exit 3']]", "return code was 3"),
        ("salt.function: [name: test.false, tgt: a]", "False"),
        ("salt.function: [name: state.apply, tgt: '*', arg: [partial]]", "1 of 2 hosts"),
        ("salt.runner: [name: state.orchestrate, mods: orch]", "orchestration_max_depth"),
    ] {
        let second = "second: {salt.state: [tgt: '*', sls: mark, require: [salt: first]]}";
        sandbox.write("orch.sls", &format!("first: {{{first}}}\n{second}"));
        let run = sandbox.push("orchestrate orch --out json").exits(2);
        let results = ["first", "second"].map(|id| run.state("controller", id)["result"].clone());
        assert_eq!(results, [false, false], "{first}");
        assert!(run.state("controller", "first").to_string().contains(reason), "{first}: {run}");
        assert!(!sandbox.path("b.marked").exists(), "{first}");
    }
}

#[test]
fn a_step_may_allow_failures_and_go_in_waves() {
    let sandbox = fleet(&["a", "b", "c"]);
    sandbox.write("partial.sls", FAIL_ON_A);
    let partial = |more: &str, status| {
        step(&sandbox, "salt.state", &format!("tgt: '*', sls: partial, {more}"), status)
    };
    let halted = partial("batch: 1, failhard: True", 2);
    assert_eq!(halted["changes"]["ret"]["c"]["status"], "not_started");
    assert!(!sandbox.path("b.tried").exists());
    partial("batch: 34%", 2);
    assert!(sandbox.path("c.tried").exists());
    assert_eq!(keys(&partial("allow_fail: 1", 0)["changes"]["ret"]), ["a", "b", "c"]);
    partial("fail_minions: [a]", 0);
    partial("fail_minions: b", 2);

    let some = step(&sandbox, "salt.function", "name: test.ping, tgt: '*', subset: 2", 0);
    assert_eq!(keys(&some["changes"]["ret"]).len(), 2);
}

#[test]
fn a_dry_run_changes_nothing_at_any_depth() {
    let sandbox = fleet(&["a"]);
    let steps = "
        states: {salt.state: [tgt: a, sls: mark, test: False, ret: rawfile_json, ret_kwargs: {filename: a.marked}]}
        function: {salt.function: [name: file.touch, tgt: a, arg: ['{{ pillar.here }}/a.marked']]}
        own: {cmd.run: [name: 'touch {{ pillar.here }}/a.marked']}
        ";
    sandbox.write("mark.sls", MARK).write("inner.sls", steps);
    sandbox.write(
        "orch.sls",
        "include: [inner]\nnested: {salt.runner: [name: state.orch, mods: inner]}",
    );
    let run = sandbox.push("orchestrate orch --test --out json").exits(0);
    assert!(run.states("controller").iter().all(|step| step["result"].is_null()), "{run}");
    let nested = &run.state("controller", "nested")["changes"]["return"]["data"]["controller"];
    assert_eq!(keys(nested).len(), 3);
    assert!(!sandbox.path("a.marked").exists());

    assert!(step(&sandbox, "salt.state", "tgt: a, sls: mark, test: True", 0)["result"].is_null());
    assert!(!sandbox.path("a.marked").exists());
}

#[test]
fn a_prereq_only_looks_at_a_step_until_its_turn() {
    let sandbox = fleet(&["a"]);
    sandbox.write("mark.sls", MARK).write(
        "orch.sls",
        "
        mark: {salt.state: [tgt: a, sls: mark]}
        before: {cmd.run: [name: 'test ! -e {{ pillar.here }}/a.marked', prereq: [salt: mark]]}
        ",
    );
    let changed =
        || sandbox.push("orchestrate orch --out json").exits(0).changed("controller").len();
    assert_eq!([changed(), changed()], [2, 0]);
}

#[test]
fn parallel_steps_and_whole_orchestrations_run_side_by_side() {
    let names: Vec<_> = (1..=20).map(|number| format!("h{number}")).collect();
    let sandbox = fleet(&names.iter().map(String::as_str).collect::<Vec<_>>());
    let meet = "touch {{ pillar.here }}/met.{{ grains.id }}; until test $(ls {{ pillar.here }}/met.* | wc -l) = 20; do sleep 0.2; done";
    sandbox.write("meet.sls", &format!("meet: {{cmd.run: [name: '{meet}']}}")).write(
        "orch.sls",
        "
        {% for number in range(pillar.first, pillar.end) %}
        step{{ number }}: {salt.state: [tgt: h{{ number }}, sls: meet, parallel: True]}
        {% endfor %}
        ",
    );
    let parts = [(1, 19), (19, 20), (20, 21)].map(|(first, end)| {
        sandbox.start(&format!("orchestrate orch --pillar '{{first: {first}, end: {end}}}'"))
    });
    parts.into_iter().for_each(|part| drop(part.finish().exits(0)));
}

#[test]
fn a_step_sees_the_hosts_that_an_earlier_one_added() {
    let sandbox = fleet(&["a"]);
    sandbox.write("grown", &sandbox.read("roster").replace("\"a\":", "\"new\":")).write(
        "orch.sls",
        "
        cp grown roster: {cmd.run: [cwd: {{ pillar.here }}]}
        test.ping: {salt.function: [tgt: new]}
        ",
    );
    sandbox.push("orchestrate orch --max-hosts 1").exits(0);
}

#[test]
fn returns_are_appended_to_a_file() {
    let sandbox = fleet(&["a", "b"]);
    sandbox
        .write("partial.sls", FAIL_ON_A)
        .write("master", "rawfile_json.filename: log/returns")
        .write(
            "orch.sls",
            "
        states: {salt.state: [tgt: a, sls: partial, ret: rawfile_json]}
        test.echo: {salt.function: [tgt: b, arg: [hi], ret: rawfile_json]}
        ",
        );
    sandbox.push("orchestrate orch -c .").exits(2);
    let lines = sandbox.read("log/returns");
    let lines: Vec<Value> = lines.lines().map(|line| line.parse().unwrap()).collect();
    let seen =
        |line: &Value| json!(["id", "fun", "fun_args", "retcode", "success"].map(|key| &line[key]));
    assert_eq!(seen(&lines[0]), json!(["a", "state.sls", ["partial"], 2, false]));
    assert_eq!(seen(&lines[1]), json!(["b", "test.echo", ["hi"], 0, true]));
    assert_eq!((lines.len(), &lines[1]["return"]), (2, &json!("hi")));

    let arguments = "tgt: b, sls: partial, ret: rawfile_json, ret_kwargs: {filename: master/x}";
    step(&sandbox, "salt.state", arguments, 2);
    assert!(!sandbox.path("b.tried").exists());
}

#[test]
fn what_push_cannot_do_is_refused_before_any_step() {
    let sandbox = fleet(&["a"]);
    for (command, last, reason) in [
        ("orchestrate", "salt.runner: [name: manage.up]", "no runner manage.up"),
        ("orchestrate", "salt.function: [name: no.such, tgt: a]", "no.such"),
        ("orchestrate", "salt.state: [tgt: a, sls: x, ret: mysql]", "rawfile_json"),
        ("apply", "salt.state: [tgt: a, sls: x]", "orchestration"),
    ] {
        let first = "'{{ pillar.here }}/made': file.directory";
        sandbox.write("orch.sls", &format!("{first}\nlast: {{{last}}}"));
        sandbox
            .push(&format!("{command} orch --out json"))
            .exits(1)
            .prints(reason)
            .prints("orch.sls:2");
        assert!(!sandbox.path("made").exists());
    }
    sandbox.push("orchestrate orch --shard 1/2").exits(1).warns("--shard");
}

#[test]
fn the_controllers_own_states_need_no_roster() {
    let sandbox = fleet(&[]);
    std::fs::remove_file(sandbox.path("roster")).unwrap();
    step(&sandbox, "cmd.run", "name: 'true'", 0);
    let comment = &step(&sandbox, "salt.function", "name: test.ping, tgt: '*'", 2)["comment"];
    assert!(comment.as_str().unwrap().contains("no roster"));
}

#[test]
fn a_deadline_or_a_signal_ends_the_commands_of_steps() {
    for (flags, status, exit) in [("--timeout 5", "timed_out", 2), ("", "interrupted", 130)] {
        let sandbox = fleet(&["a"]);
        sandbox.write(
            "inner.sls",
            "cmd.run: {salt.function: [tgt: a, arg: ['echo $$ >{{ pillar.here }}/pid; exec sleep 600']]}",
        );
        sandbox.write(
            "orch.sls",
            "
            nested: {salt.runner: [name: state.orchestrate, mods: inner]}
            '{{ pillar.here }}/later': file.directory
            ",
        );
        let push = sandbox.start(&format!("orchestrate orch --out json {flags}"));
        wait_until("the command runs", || sandbox.sh("test -s pid").status == Some(0));
        if flags.is_empty() {
            push.signal("TERM");
        }
        let run = push.finish().exits(exit);
        assert_eq!(run.json()["controller"]["status"], status);
        assert_eq!(run.state("controller", "nested")["result"], false);
        sandbox.sh("kill -0 $(cat pid)").exits(1);
        assert!(!sandbox.path("later").exists());
    }
}
