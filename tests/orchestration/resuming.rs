//! An orchestration goes on after its controller was killed.

use std::time::Duration;

use super::fleet;
use crate::support::{Lab, Run, Running, Sandbox, Value, json, wait_until};

fn kill(push: Running) {
    push.signal("KILL");
    push.finish();
}

fn resume(sandbox: &Sandbox) -> Running {
    let jobs = sandbox.push("jobs list --out json").exits(0);
    sandbox.start(&format!("jobs resume {} --out json", jobs.json()[0]["id"].as_str().unwrap()))
}

fn step_states<'r>(run: &'r Run, step: &str, host: &str) -> Vec<&'r Value> {
    run.state("controller", step)["changes"]["ret"][host].as_object().unwrap().values().collect()
}

#[test]
#[ignore = "needs root and sshd: use tests/run"]
fn finished_work_is_kept_and_a_command_in_flight_is_collected() {
    for plan in [Lab::hosts(1), Lab::hosts(1).busybox()] {
        plan.run(|lab| {
            let host = lab.host("h1");
            lab.set_entry("h1", json!({ "state_dir": "/srv/records" }));
            // The guard turns true while the command runs, and the names differ on every rendering.
            lab.write(
                "work.sls",
                "
                environ: {environ.setenv: [name: WORD, value: after]}
                /srv/file: {file.managed: [contents: new]}
                before: {cmd.run: [name: 'echo before >>/srv/log # {{ 1000000 | random_hash }}']}
                held:
                  cmd.run:
                    - name: 'echo held >>/srv/log; touch /srv/held; until test -e /tmp/go; do sleep 0.05; done; echo late; exit 7 # {{ 1000000 | random_hash }}'
                    - creates: /srv/held
                after: {cmd.run: [name: 'echo $WORD >>/srv/log', onchanges: [file: /srv/file]]}
                ",
            );
            lab.write(
                "orch.sls",
                "
                first: {salt.function: [name: cmd.run, tgt: h1, arg: ['echo first >>/srv/log']]}
                work: {salt.state: [tgt: h1, sls: work]}
                last: {salt.function: [name: cmd.run, tgt: h1, arg: ['echo last >>/srv/log'], onfail: [salt: work]]}
                ",
            );
            let push = lab.start("orchestrate orch --lock-wait 0.1");
            host.wait_for("/srv/held");
            kill(push);
            let push = resume(lab);
            push.wait_for_notice("what an earlier controller began");
            host.write("/tmp/go", "");

            let run = push.finish().exits(2);
            assert_eq!(host.read("/srv/log"), "first\nbefore\nheld\nafter\nlast\n");
            assert_eq!(run.changed("controller"), ["first", "work", "last"]);
            let states = step_states(&run, "work", "h1");
            assert_eq!(states[1]["changes"]["diff"], "New file");
            assert_eq!(states[3]["changes"]["stdout"], "late");
            assert_eq!(states[3]["changes"]["retcode"], 7);
            assert_eq!(host.sh("ls /srv/records | grep ^job || true"), "");
        });
    }
}

#[test]
fn however_often_the_controller_is_killed_every_command_runs_once() {
    let seeds = std::env::var("PUSH_TEST_SEEDS").map_or(3, |seeds| seeds.parse().unwrap());
    for seed in 0..seeds {
        let sandbox = fleet(&["a", "b"]);
        sandbox.write("note.sh", "sleep 0.03; echo \"$1\" >>log").write(
            "work.sls",
            "
            {% set note = 'sh note.sh ' ~ grains.id ~ pillar.part %}
            {% for number in range(3) %}
            run{{ number }}: {cmd.run: [name: {{ note }}{{ number }}, cwd: {{ pillar.here }}, parallel: {{ number == 1 }}]}
            {% endfor %}
            salt://note.sh: {cmd.script: [args: {{ grains.id ~ pillar.part }}s, cwd: {{ pillar.here }}]}
            listener: {cmd.wait: [name: {{ note }}l, cwd: {{ pillar.here }}, listen: [cmd: run0]]}
            ",
        );
        sandbox.write(
            "inner.sls",
            "y: {salt.state: [tgt: '*', sls: work, subset: 1, pillar: {part: Y}]}",
        );
        sandbox.write(
            "orch.sls",
            "
            sh note.sh first: {cmd.run: [cwd: {{ pillar.here }}]}
            x: {salt.state: [tgt: '*', sls: work, pillar: {part: X}, parallel: True]}
            call: {salt.function: [name: cmd.run, tgt: a, arg: [sh note.sh call], kwarg: {cwd: {{ pillar.here }}}]}
            nested: {salt.runner: [name: state.orchestrate, mods: inner, require: [salt: x]]}
            sh note.sh last: {cmd.run: [cwd: {{ pillar.here }}]}
            ",
        );
        let notes = || std::fs::read_to_string(sandbox.path("log")).unwrap_or_default();
        let mut random = fastrand::Rng::with_seed(seed);
        let mut push = sandbox.start("orchestrate orch");
        let mut next = random.usize(1..4);
        while next < 15 {
            wait_until("it has got further", || notes().lines().count() >= next);
            std::thread::sleep(Duration::from_millis(random.u64(0..40)));
            kill(push);
            push = resume(&sandbox);
            next = notes().lines().count() + random.usize(1..4);
        }
        push.finish().exits(0);
        let notes = notes();
        let distinct: std::collections::BTreeSet<_> = notes.lines().collect();
        assert_eq!((notes.lines().count(), distinct.len()), (18, 18), "seed {seed}:\n{notes}");
    }
}
