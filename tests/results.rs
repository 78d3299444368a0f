//! What push prints, and its exit status.

use base64::prelude::{BASE64_STANDARD, Engine};

use crate::support::{Sandbox, json};

#[test]
fn apply_prints_salts_keys() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "site.sls",
        "first: test.succeed_with_changes\nsecond: {test.fail_without_changes: [name: other]}",
    );
    let run = sandbox.push("apply site.sls --out json").exits(2).warns("failed: local");
    let state =
        run.json()["local"]["test_|-second_|-other_|-fail_without_changes"].as_object().unwrap();
    let keys = [
        "name",
        "result",
        "changes",
        "comment",
        "duration",
        "start_time",
        "__id__",
        "__sls__",
        "__run_num__",
    ];
    assert_eq!(state.keys().collect::<Vec<_>>(), keys);
    assert_eq!(
        json!([state["result"], state["__sls__"], state["__run_num__"]]),
        json!([false, "site", 1])
    );
    assert!(state["duration"].is_f64());
    assert_eq!(
        state["start_time"].as_str().unwrap().replace(char::is_numeric, "0"),
        "00:00:00.000000"
    );
}

#[test]
fn show_prints_even_a_state_that_apply_refuses() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "site.sls",
        "touch {{ grains.sandbox }}/ran: cmd.run\nodd:\n  teleport.away:\n    - far: True",
    );
    let run = sandbox.push("show site --out json").exits(0);
    let chunk = &run.json()["local"][1];
    let shown = ["state", "fun", "name", "__id__", "__sls__", "far"].map(|key| &chunk[key]);
    assert_eq!(json!(shown), json!(["teleport", "away", "odd", "odd", "site", true]));
    sandbox
        .push("show site")
        .exits(0)
        .prints("  teleport.away odd (in site)\n    name: odd\n    far: True\n");

    let run = sandbox.push("apply site --out json").exits(1);
    assert!(run.json()["local"][0].as_str().unwrap().starts_with("site.sls:3: "), "{run}");
    assert!(!sandbox.path("ran").exists());
}

#[test]
fn a_warning_is_given_once_for_the_fleet() {
    let sandbox = Sandbox::new();
    let entry =
        |id| format!("{id}: {{transport: local, state_dir: {}}}\n", sandbox.path(id).display());
    sandbox.write("roster", &["a", "b"].map(entry).concat());
    sandbox.write(
        "site.sls",
        &format!(
            "{}: {{file.absent: [forse: True]}}\n{{% do salt.log.warning('outdated') %}}",
            sandbox.path("x").display()
        ),
    );
    let run = sandbox.push("apply site --out json").exits(0);
    for warning in ["forse", "outdated"] {
        assert_eq!(run.stderr.matches(warning).count(), 1, "{run}");
    }
}

#[test]
fn fail_on_change_tells_drift_from_failure() {
    let sandbox = Sandbox::new();
    sandbox.write("site.sls", "{{ grains.sandbox }}/made: file.directory");
    sandbox.write("broken.sls", "include: [site]\nbroken: test.fail_without_changes");
    sandbox.push("apply site --fail-on-change --test").exits(4);
    sandbox.push("apply broken --fail-on-change --test").exits(2);
    sandbox.push("apply site --fail-on-change").exits(4);
    sandbox.push("apply site --fail-on-change --test").exits(0);
}

#[test]
fn run_gives_the_exact_bytes() {
    let sandbox = Sandbox::new();
    let run = sandbox.push("run local 'echo out; printf err >&2; exit 7' --out json").exits(2);
    assert_eq!(
        run.json(),
        &json!({ "local": { "retcode": 7, "stdout": "out\n", "stderr": "err" } })
    );

    let bytes: Vec<u8> = (0..=255).collect();
    std::fs::write(sandbox.path("bytes"), &bytes).unwrap();
    let run = sandbox
        .push(&format!("run local 'cat {}' --out json", sandbox.path("bytes").display()))
        .exits(0);
    assert_eq!(run.json()["local"]["stdout_base64"], BASE64_STANDARD.encode(&bytes));
    assert_eq!(run.json()["local"]["stdout"], *String::from_utf8_lossy(&bytes));
}

#[test]
fn output_past_the_limit_is_flagged_and_the_status_survives() {
    let sandbox = Sandbox::new();
    let flood = "run local 'head -c 5000000 /dev/zero | tr -c x x; exit 5' --max-output 1000";
    let run = sandbox.push(&format!("{flood} --out json")).exits(2);
    let result = &run.json()["local"];
    assert_eq!(json!([result["retcode"], result["truncated"]]), json!([5, true]));
    assert!(result["stdout"].as_str().unwrap().len() < 1100);
    sandbox.push(flood).exits(2).prints("(truncated");
}

#[test]
fn a_hosts_text_never_reaches_the_terminal_as_escape_codes() {
    let sandbox = Sandbox::new();
    let hostile = "\u{1b}]0;title\u{7}\u{9b}2J\rfine\u{202e}\u{7f}";
    sandbox.write("hostile", hostile).write("target", hostile).write(
        "site.sls",
        "
        cat {{ grains.sandbox }}/hostile | tee /dev/stderr: cmd.run
        {{ grains.sandbox }}/target: {file.managed: [contents: harmless]}
        ",
    );
    let cat = format!("'cat {}'", sandbox.path("hostile").display());
    for command in [
        "apply site --test".into(),
        "apply site".into(),
        format!("run local {cat}"),
        format!("call local cmd.run {cat}"),
    ] {
        for format in ["highstate", "json"] {
            let run = sandbox.push(&format!("{command} --out {format}")).exits(0).prints("title");
            let printed = run.stdout + &run.stderr;
            assert!(
                !printed.contains(['\u{1b}', '\u{7}', '\u{9b}', '\r', '\u{202e}', '\u{7f}']),
                "{printed:?}"
            );
        }
    }
    let run = sandbox.push(&format!("run local {cat} --out json"));
    assert_eq!(run.json()["local"]["stdout"], hostile);
}

#[test]
fn a_reader_that_leaves_changes_neither_the_work_nor_the_status() {
    let sandbox = Sandbox::new();
    sandbox.write("roster", "a: {transport: local}\nb: {transport: local}");
    let script = r#"
        "$PUSH" run '*' "seq 100000; echo >>$PWD/ran; exit 9" --batch 1 2>&1 | head -n1 >/dev/null
        exit "${PIPESTATUS[0]}"
    "#;
    sandbox.sh(script).exits(2);
    assert_eq!(sandbox.read("ran"), "\n\n");
}

#[test]
fn results_that_cannot_be_written_are_a_failure() {
    Sandbox::new()
        .sh(r#""$PUSH" run local true >/dev/full"#)
        .exits(1)
        .warns("could not write the results");
}

#[test]
fn json_is_in_roster_order_and_whole_even_when_too_large_to_hold_back() {
    let sandbox = Sandbox::new();
    sandbox.write("roster", "z: {transport: local}\ny: {transport: local}\nx: {transport: local}");
    let small = sandbox.push("run '*' true --out json").exits(0);
    assert_eq!(small.json().as_object().unwrap().keys().collect::<Vec<_>>(), ["z", "y", "x"]);
    assert_eq!(small.stdout, format!("{:#}\n", small.json()));

    let large = sandbox.push("run '*' 'head -c 600000 /dev/zero' --out json").exits(0);
    for host in ["x", "y", "z"] {
        assert!(large.json()[host]["stdout"] == "\0".repeat(600_000), "{host}");
    }
}
