use super::{listing, write_states};
use crate::support::{Lab, Run, Sandbox, repository};

const KEY: &str = "PUSH_STORE_KEY=sixteen-or-more-characters";

/// A plan in `change.plan`, whose tree is gone.
fn planned() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("root/conf", "old\n").write("root/settled", "x\n").write("root/flag", "on");
    sandbox
        .write("tree/pillar/top.sls", "base: {'*': [data]}")
        .write("tree/pillar/data.sls", "password: MARKER-PASSWORD");
    sandbox.write("tree/conf.j2", "{{ pillar.password }} {{ range(99999) | random }}\n");
    sandbox
        .write("tree/folder/a", "a")
        .write("tree/late.sh", "echo late >>$1")
        .sh("ln -s a tree/folder/b")
        .exits(0);
    let states = "
        $ROOT/conf: {file.managed: [source: salt://conf.j2, template: jinja]}
        $ROOT/settled: {file.managed: [contents: x]}
        $ROOT/copy: {file.recurse: [source: salt://folder, keep_symlinks: True]}
        first: {cmd.run: [name: 'echo {{ salt.file.read('$ROOT/flag') }} >>$ROOT/log']}
        salt://late.sh: {cmd.script: [args: $ROOT/log, onlyif: test -e $ROOT/log]}
    ";
    write_states(&sandbox, "tree/site.sls", states);
    sandbox
        .sh(&format!("{KEY} $PUSH plan tree/site.sls --save change.plan && rm -r tree"))
        .exits(0);
    sandbox
}

/// As another machine would.
fn apply_plan(sandbox: &Sandbox) -> Run {
    sandbox.sh(&format!("{KEY} PUSH_STATE_DIR=$PWD/other $PUSH apply --plan change.plan --batch 1"))
}

#[test]
fn a_plan_does_what_was_shown_once_and_without_its_tree() {
    let sandbox = planned();
    assert_eq!(sandbox.read("root/conf"), "old\n");
    assert!(!sandbox.read("change.plan").contains("MARKER"));
    for format in ["highstate", "terse", "json", "jsonl", "yaml", "junit", "markdown"] {
        let run = sandbox
            .push(&format!("plan --show change.plan --out {format}"))
            .exits(0)
            .prints("root/conf");
        assert!(!run.stdout.contains("MARKER"), "{run}");
    }
    let shown = sandbox
        .push("plan --show change.plan -v")
        .prints("decided at apply, as cmd.run 'first'")
        .stdout;

    let run = apply_plan(&sandbox).exits(0);
    assert!(!run.to_string().contains("MARKER"), "{run}");
    let number = sandbox.read("root/conf").strip_prefix("MARKER-PASSWORD ").unwrap().to_owned();
    assert!(shown.contains(&format!("+********** {number}")), "{shown}");
    assert_eq!(sandbox.read("root/log"), "on\nlate\n");
    assert_eq!(sandbox.sh("readlink root/copy/b").stdout, "a\n");

    let applied = listing(&sandbox);
    apply_plan(&sandbox).exits(0).warns("has applied this plan already");
    assert_eq!(listing(&sandbox), applied);
}

#[test]
fn a_host_that_is_not_as_the_plan_found_it_is_refused_whole() {
    for (change, difference) in [
        ("echo odl >conf", "root/conf has changed"),
        ("echo y >settled", "root/settled has changed"),
        ("chmod 600 conf", "0644, and is file"),
        ("mkdir copy", "was absent"),
        ("echo off >flag", "the answer of file.read"),
        ("touch log", "was to change nothing, and would now change something"),
    ] {
        let sandbox = planned();
        sandbox.sh(&format!("cd root; {change}")).exits(0);
        let before = listing(&sandbox);
        apply_plan(&sandbox).exits(1).prints(difference);
        assert_eq!(listing(&sandbox), before);
    }
}

#[test]
#[ignore = "needs root and sshd: use tests/run"]
fn a_plan_is_refused_for_a_changed_grain_unless_that_is_the_worker_s_own() {
    Lab::hosts(1).run(|lab| {
        lab.install_salt().write("site.sls", "in {{ grains.cwd }} as {{ grains.pid }}: test.nop");
        lab.push("plan site.sls --save first.plan").exits(0);
        lab.push("apply --plan first.plan").exits(0);

        let set_grain = |cwd| lab.host("h1").sh(&format!("echo 'cwd: {cwd}' >/etc/salt/grains"));
        lab.host("h1").sh("mkdir -p /etc/salt");
        set_grain("one");
        lab.push("plan site.sls --save second.plan").exits(0);
        set_grain("two");
        lab.push("apply --plan second.plan").exits(1).prints("the grain cwd has changed");
    });
}

#[test]
fn a_damaged_plan_and_a_wrong_key_are_refused() {
    let sandbox = planned();
    let (plan, before) = (sandbox.read("change.plan"), listing(&sandbox));
    sandbox.push("apply --plan change.plan").exits(1).warns("PUSH_STORE_KEY");
    for (text, complaint) in [
        (plan[..plan.len() - 20].to_owned(), "damaged"),
        (plan.replacen("root/conf", "root/fnoc", 1), "damaged"),
        (plan.replacen("plan 1", "plan 2", 1), "format 2"),
        (String::new(), "not a saved plan"),
    ] {
        sandbox.write("change.plan", &text);
        apply_plan(&sandbox).exits(1).warns(complaint);
        sandbox.push("plan --show change.plan").exits(1).warns(complaint);
    }
    assert_eq!(listing(&sandbox), before);
    sandbox.push("plan --show change.plan -t local").exits(1);
    sandbox
        .write("site.sls", "a: test.nop")
        .push("plan site.sls --save site.sls")
        .exits(1)
        .warns("not a plan");

    sandbox.write("change.plan", &format!("\u{feff}{}\r\n", plan.replace('\n', "\r\n")));
    apply_plan(&sandbox).exits(0);
    sandbox
        .write("site.sls", "{{ 1 / 0 }}")
        .push("plan site.sls --save change.plan")
        .exits(1)
        .warns("not saved");
    assert!(!sandbox.path("change.plan").exists());
}

#[test]
fn a_plan_prunes_only_what_it_has_shown() {
    let sandbox = Sandbox::new();
    let state = |name| format!("$ROOT/{name}: {{file.managed: [contents: x]}}\n");
    super::apply(&sandbox, &(state("kept") + &state("shown")), "").exits(0);
    write_states(&sandbox, "site.sls", &state("kept"));
    sandbox.push("plan site.sls --prune --save change.plan").exits(0).prints("root/shown");
    super::apply(&sandbox, &(state("kept") + &state("later")), "").exits(0);
    sandbox.push("apply --plan change.plan").exits(0);
    assert_eq!(sandbox.sh("ls root").stdout, "kept\nlater\n");
}

/// The samples never change. A later format must still read them, with the same results.
#[test]
#[ignore = "needs root and sshd: use tests/run"]
fn format_1_of_plans_and_host_records_is_still_read() {
    Lab::hosts(1).run(|lab| {
        let (host, plan) = (lab.host("h1"), repository("tests/plans/1.plan"));
        host.sh("echo old >/srv/conf; chmod 644 /srv/conf");
        lab.push(&format!("plan --show {}", plan.display())).exits(0).prints("+port 8080");
        lab.sh(&format!("{KEY} $PUSH apply --plan {}", plan.display())).exits(0);
        assert_eq!(
            host.sh("cat /srv/conf /srv/reloads /srv/extra"),
            "port 8080\nport 8080\nextra\n"
        );

        let (sample, folder) = (repository("tests/records/1"), host.path("/var/lib/push/history"));
        lab.sh(&format!(
            "rm -r {0}; cp -r {1} {0}; touch {0}/*",
            folder.display(),
            sample.display()
        ))
        .exits(0);
        let history =
            lab.push("history h1 /srv/conf --out json").exits(0).json()["h1"]["return"].clone();
        assert_eq!(history["as_left"], true);
        lab.write("master", "push_tree: sample").write("site.sls", "/srv/conf: file.exists");
        lab.push("apply site.sls").exits(0).warns("/srv/extra, of site");
        lab.push(&format!("jobs undo {}", history["runs"][0]["job"].as_str().unwrap())).exits(0);
        assert_eq!(
            host.sh("cat /srv/conf /srv/reloads; ls /srv"),
            "old\nport 8080\nold\nconf\nreloads\n"
        );
    });
}
