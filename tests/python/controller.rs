//! What Salt's master would run.

use crate::support::{Sandbox, json, wait_until};

fn two_hosts() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.install_salt().write("roster", "{a: {transport: local}, b: {transport: local}}");
    sandbox
}

#[test]
#[ignore = "needs Salt's wheels: use tests/run"]
fn external_pillars_and_tops_share_one_worker_and_a_failure_stops_its_host() {
    let sandbox = two_hosts();
    sandbox
        .write("_pillar/own.py", "
            import os
            def ext_pillar(minion_id, pillar, greeting):
                if os.path.exists('fail') and minion_id == 'b':
                    raise OSError('the vault is sealed')
                return {'said': f\"{greeting} {minion_id} {pillar['base']} {pillar['from_json']}\", 'pid': os.getpid()}
        ")
        .write("_tops/own.py", "def top(opts, **kwargs):\n    return {'base': ['by_' + opts['id']]}\n")
        .write("_modules/twice.py", "def of(number):\n    return 2 * number\n")
        .write("pillar/top.sls", "base: {'*': [plain, made]}")
        .write("pillar/plain.sls", "base: {{ salt['twice.of'](21) }}")
        .write("pillar/made.sls", "#!py\ndef run():\n    return {'made': __grains__['id']}\n")
        .write("by_a.sls", "only-a: test.nop")
        .write("by_b.sls", "only-b: test.nop")
        .write("master", "
            master_tops: {own: True}
            ext_pillar:
              - cmd_json: \"echo '{\\\"from_json\\\": 1}'\"
              - own: {greeting: hello}
        ");
    let run = sandbox.push("call -c . '*' pillar.items --out json").exits(0);
    let [a, b] = ["a", "b"].map(|host| &run.json()[host]["return"]);
    assert_eq!(
        (&a["said"], &b["said"], &b["made"]),
        (&json!("hello a 42 1"), &json!("hello b 42 1"), &json!("b"))
    );
    assert_eq!(a["pid"], b["pid"]);

    let run = sandbox
        .write("fail", "")
        .push("apply -c . --out json")
        .exits(1)
        .prints("the vault is sealed");
    assert_eq!(run.state("a", "only-a")["result"], true);
    sandbox
        .write("master", "ext_pillar: [missing: {}]")
        .push("apply -c . by_a")
        .exits(1)
        .prints("ext_pillar missing");
}

#[test]
#[ignore = "needs Salt's wheels: use tests/run"]
fn runners_run_from_orchestrations_and_reactions() {
    let sandbox = two_hosts();
    sandbox
        .write("_runners/note.py", "def write(path, text):\n    open(path, 'w').write(text)\n    return len(text)\n")
        .write("orch.sls", "note.write: {salt.runner: [path: from-step, text: one]}\ntest.arg: {salt.runner: [arg: [1]]}")
        .write("react.sls", "note: {runner.note.write: [args: [path: from-event, text: two]]}")
        .write("master", "reactor: [go: [react.sls]]");
    sandbox.push("orchestrate orch --test").exits(0);
    assert!(!sandbox.path("from-step").exists());
    let run = sandbox.push("orchestrate orch --out json").exits(0);
    assert_eq!(run.state("controller", "note.write")["changes"], json!({ "return": 3 }));
    assert_eq!(sandbox.read("from-step"), "one");

    let _reactor = sandbox.start("reactor run -c .");
    sandbox.push("event send go -c .").exits(0);
    wait_until("the runner has run", || {
        std::fs::read_to_string(sandbox.path("from-event")).is_ok_and(|it| it == "two")
    });
}

#[test]
#[ignore = "needs Salt's wheels: use tests/run"]
fn sdb_addresses_are_looked_up_and_named_parts_of_the_pillar_are_decrypted() {
    let sandbox = two_hosts();
    sandbox
        .write("_renderers/reverse.py", "def render(data, *args, **kwargs):\n    data.update({key: value[::-1] for key, value in data.items()})\n")
        .write("pillar/top.sls", "base: {'*': [data]}")
        .write("pillar/data.sls", "locked: {word: sesame-nepo}\nlooked_up: {{ salt['config.get']('where') }}")
        .write("master", "
            environment: {driver: env}
            where: sdb://environment/PUSH_STATE_DIR
            decrypt_pillar: [locked: reverse]
            decrypt_pillar_renderers: [reverse]
        ");
    let call =
        |flags| sandbox.push(&format!("call -c . a pillar.items --out json {flags}")).exits(0);
    let pillar = json!({ "locked": { "word": "open-emases" }, "looked_up": sandbox.path(".state/controller") });
    assert_eq!(call("--show-secrets").json()["a"]["return"], pillar);
    assert!(!call("").stdout.contains("open-emases"));
    let run = sandbox.push("run -c . a 'echo open-emases' --out json").exits(0);
    assert_eq!(run.json()["a"]["stdout"], "**********\n");
}

#[test]
fn the_master_file_can_hide_files_and_disable_requisites() {
    let sandbox = Sandbox::new();
    sandbox.write("files/kept", "").write("files/old.bak", "").write("files/.svn/entries", "");
    sandbox.write("master", "{file_ignore_glob: ['*.bak'], file_ignore_regex: ['/\\.svn($|/)'], disabled_requisites: [require, onchanges_in]}");
    sandbox.write("site.sls", "
        fails: {test.fail_without_changes: [onchanges_in: [copy]]}
        copy: {file.recurse: [name: {{ grains.sandbox }}/copy, source: salt://files, include_empty: True, require: [fails]]}
        hidden: {file.managed: [name: {{ grains.sandbox }}/old, source: salt://files/old.bak]}
    ");
    let run = sandbox.push("apply -c . site.sls --out json").exits(2);
    assert_eq!(run.state("local", "hidden")["result"], false);
    assert_eq!(sandbox.sh("ls -A copy").stdout, "kept\n");
}
