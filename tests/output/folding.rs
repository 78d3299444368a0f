//! The default output, `--out terse` and `-v`.

use super::{add_unreachable, fleet, id_to_retry, named};
use crate::support::{Running, wait_until};

const SITE: &str = "
    quiet: test.nop
    {% if grains.number in [2, 5] %}
    migrate: {cmd.run: [name: 'echo no table >&2; exit 3']}
    {% endif %}
    greet: {cmd.run: [name: echo hello]}
";

#[test]
fn hosts_that_did_the_same_share_a_block_and_failures_come_last() {
    let sandbox = fleet(12);
    add_unreachable(&sandbox);
    let run = sandbox.write("site.sls", SITE).push("apply site").exits(2);
    let lines: Vec<_> = run.stdout.lines().filter(|line| !line.starts_with("    ")).collect();
    let expected = [
        "web[001,003-004,006-012]: 1 changed, 1 unchanged",
        "  changed: cmd.run greet (site.sls:5)",
        "down: unreachable",
        lines[3],
        "web002, web005: 1 failed, 1 changed, 1 unchanged",
        "  changed: cmd.run greet (site.sls:5)",
        "  failed: cmd.run migrate (site.sls:3)",
        "",
    ];
    assert_eq!(lines[..8], expected, "{run}");
    assert!(lines[3].contains("127.0.0.1"), "{run}");
    assert_eq!(run.stdout.matches("    stderr: no table\n").count(), 1, "{run}");
    assert!(!run.stdout.contains("quiet") && !run.stdout.contains("pid"), "{run}");

    let id = id_to_retry(&run.stdout);
    let blocks = |text: &str| text.split("\n\n").next().unwrap().to_owned();
    assert_eq!(
        blocks(&sandbox.push(&format!("jobs show {id}")).exits(2).stdout),
        blocks(&run.stdout)
    );
    let again = sandbox.push(&format!("jobs retry {id} --out json")).exits(2);
    let hosts: Vec<_> = again.json().as_object().unwrap().keys().collect();
    assert_eq!(hosts, ["web002", "web005", "down"]);
}

#[test]
fn a_job_that_was_not_recorded_offers_no_retry() {
    let sandbox = fleet(1);
    sandbox.push("run '*' false").exits(2).warns("To retry: push jobs retry ");
    let mut push = sandbox.command("run '*' false");
    let run = Running::spawn(push.env("PUSH_STATE_DIR", sandbox.path("roster"))).finish().exits(2);
    assert!(!run.stderr.contains("To retry"), "{run}");
}

#[test]
fn a_detail_that_differs_splits_only_its_state() {
    let sandbox = fleet(8);
    sandbox.write(
        "site.sls",
        "side: {cmd.run: [name: 'echo $SIDE', env: [SIDE: s{{ grains.number // 5 }}]]}",
    );
    let run = sandbox.push("apply site -v").exits(0).prints("web[001-008]: 1 changed\n");
    let run = run
        .prints("    on web[001-004]:\n      name: echo $SIDE\n")
        .prints("      stdout: s0\n    on web[005-008]:\n");
    assert_eq!(run.stdout.matches("changed: cmd.run side").count(), 1, "{run}");
}

#[test]
fn a_hosts_own_id_does_not_keep_it_apart() {
    let sandbox = fleet(5);
    sandbox.write(
        "site.sls",
        "
        echo {{ grains.id }}.conf: cmd.run
        peers: {cmd.run: [name: echo web001 web002]}
        ",
    );
    let run = sandbox.push("apply site").exits(0).prints("web[001-005]: 2 changed\n");
    let run = run.prints("  changed: cmd.run echo {host}.conf (site.sls:1)\n");
    let run = run.prints("    stdout: {host}.conf\n").prints("    stdout: web001 web002\n");
    assert!(!run.stdout.contains(" on "), "{run}");
    sandbox.push("apply site -t 'web00[1-3]'").exits(0).prints("    stdout: web003.conf\n");
}

#[test]
fn equal_output_folds_unless_told_not_to() {
    let sandbox = fleet(5);
    assert_eq!(sandbox.push("run '*' 'echo up'").exits(0).stdout, "web[001-005]:\n  up\n");
    let run = sandbox.push("run '*' 'echo up' --no-fold").exits(0);
    assert_eq!(run.stdout.matches(":\n  up\n").count(), 5, "{run}");
    sandbox.push("call '*' cmd.run_all 'echo up'").exits(0).prints("web[001-005]:\n");
    assert_eq!(sandbox.push("run '*' 'echo $$'").exits(0).stdout.lines().count(), 10);
    sandbox.push("run '*' true --no-fold --out json").exits(1).warns("--no-fold is only for");
}

#[test]
fn output_too_large_for_memory_is_folded_whole_or_its_loss_is_an_error() {
    let sandbox = fleet(4);
    let command = "run '*' 'seq 1400000 | tr -d \"\\n\"; echo; echo é'";
    let run = sandbox.push(command).exits(0);
    let digits: String = (1..=1_400_000).map(|number: u32| number.to_string()).collect();
    assert!(run.stdout == format!("web[001-004]:\n  {digits}\n  é\n"));

    let mut push = sandbox.command(command);
    Running::spawn(push.env("TMPDIR", sandbox.path("nowhere"))).finish().exits(1).warns("(TMPDIR)");
}

#[test]
fn folded_names_read_back_as_the_same_hosts() {
    let mut random = fastrand::Rng::with_seed(9);
    let mut ids: Vec<_> = (0..150)
        .map(|_| {
            let (number, width) = (random.u32(0..25), random.usize(1..3));
            format!("r{}-n{number:0width$}.dc{}", random.u32(1..3), random.u32(1..3))
        })
        .collect();
    ids.sort();
    ids.dedup();
    let sandbox = named(&ids);
    let run = sandbox.push("run '*' true").exits(0);
    let names = run.stdout.trim_end().strip_suffix(':').unwrap().replace(' ', "");
    assert!(names.len() < ids.concat().len() / 2, "{names}");
    let listing = sandbox.push(&format!("hosts -H {names}")).exits(0).stdout;
    let mut listed: Vec<_> = listing.lines().collect();
    listed.sort_unstable();
    assert_eq!(listed, ids);
}

#[test]
fn terse_has_a_line_for_each_change_failure_and_host() {
    let sandbox = fleet(2);
    let run = sandbox.write("site.sls", SITE).push("apply site --out terse --batch 1").exits(2);
    let expected = [
        "web001: changed: cmd.run greet (site.sls:5)",
        "web001: 1 changed, 1 unchanged",
        r#"web002: failed: cmd.run migrate (site.sls:3): Command "echo no table >&2; exit 3" run: no table"#,
        "web002: changed: cmd.run greet (site.sls:5)",
        "web002: 1 failed, 1 changed, 1 unchanged",
    ];
    assert_eq!(run.stdout.lines().take(5).collect::<Vec<_>>(), expected);
    for (command, printed) in [
        ("run web001 'seq 2'", "web001: 1\nweb001: 2\n"),
        ("run web001 true", "web001: succeeded\n"),
        ("call web001 test.ping", "web001: True\n"),
        ("call web001 grains.item number", "web001: {\"number\":1}\n"),
        ("hosts", "web001\nweb002\n"),
    ] {
        assert_eq!(sandbox.push(&format!("{command} --out terse")).exits(0).stdout, printed);
    }
}

#[test]
fn an_orchestration_shows_each_step_as_it_ends_with_its_hosts_folded() {
    let sandbox = fleet(6);
    let deploy = format!(
        "fine: {{salt.state: [tgt: 'web00[1346]', sls: site]}}\n\
         broken: {{salt.state: [tgt: 'web00[25]', sls: site]}}\n\
         slow: {{salt.function: [name: cmd.run, tgt: '*', arg: ['{}; echo done']]}}",
        sandbox.held()
    );
    let push =
        sandbox.write("site.sls", SITE).write("deploy.sls", &deploy).start("orchestrate deploy");
    wait_until("the first step is out", || {
        push.stdout().contains("\n  web[001,003-004,006]: 1 changed")
    });
    sandbox.write("go", "");
    let run = push
        .finish()
        .exits(2)
        .prints("  web[001-006]:\n    done\nfailed: salt.state broken (deploy.sls:2)\n");
    let run = run.prints("      stderr: no table\n\ncontroller: 1 failed, 2 changed\n");
    let run = run.prints(" on web[001-006]\n");
    let replay = sandbox.push(&format!("jobs show {}", id_to_retry(&run.stdout))).exits(2);
    assert_eq!(replay.stdout.split("\n\n").next(), run.stdout.split("\n\n").next());
}

#[test]
fn tracing_goes_to_stderr_and_tells_no_secret() {
    let sandbox = fleet(1);
    sandbox.write("site.sls", "quiet: test.nop\necho {{ pillar.token }}: cmd.run");
    let apply = "apply site --pillar 'token: hunter2hunter2' --out json";
    let run =
        sandbox.push(&format!("{apply} -v")).exits(0).warns("] web001: waiting on the login\n");
    assert!(run.stderr.contains(" round trips in ") && !run.stderr.contains("quiet"), "{run}");
    let run = sandbox
        .push(&format!("{apply} -vv"))
        .exits(0)
        .warns("web001: unchanged: test.nop quiet (site.sls:1) in ");
    assert!(
        run.stderr.contains("waiting on cmd.run echo ") && !run.stderr.contains("hunter2"),
        "{run}"
    );
    assert_eq!(run.states("web001").len(), 2);
}

#[test]
fn no_color_wins_over_forced_colour() {
    let sandbox = fleet(1);
    for (no_color, is_coloured) in [("", true), ("1", false)] {
        let mut push = sandbox.command("run '*' false");
        let run =
            Running::spawn(push.env("CLICOLOR_FORCE", "1").env("NO_COLOR", no_color)).finish();
        assert_eq!(
            [run.stdout.contains('\u{1b}'), run.stderr.contains('\u{1b}')],
            [is_coloured; 2]
        );
    }
}

#[test]
fn a_reader_that_leaves_changes_the_status_in_no_format() {
    let sandbox = fleet(2);
    for options in ["--out terse", "--out jsonl", "--out yaml", "--out junit", "--stream -vv"] {
        let push = format!("\"$PUSH\" run '*' 'seq 30000; exit 9' --batch 1 {options}");
        sandbox.sh(&format!("{push} 2>&1 | head -c1; exit ${{PIPESTATUS[0]}}")).exits(2);
    }
}
