//! Many hosts: each at its own pace, within the limits, and each with a true result.

use crate::support::{Fault, Lab, json, wait_until};

/// Ends once `count` commands have arrived here, so it shows that they ran at the same time.
fn rendezvous(count: usize) -> String {
    format!(
        "mktemp -p /srv >/dev/null; until [ $(ls /srv | wc -l) -ge {count} ]; do sleep 0.02; done"
    )
}

/// Notes in `/tmp/seen` how many of its kind are running.
const CENSUS: &str = "me=$(mktemp -p /opt); ls /opt | wc -l >>/tmp/seen; sleep 0.1; rm $me";

fn most_at_once(lab: &Lab) -> usize {
    lab.host("h1").read("/tmp/seen").lines().map(|count| count.parse().unwrap()).max().unwrap()
}

fn parallel_states(count: usize, command: &str) -> String {
    let state = |n| format!("s{n}:\n  cmd.run:\n    - name: '{command}'\n    - parallel: True\n");
    (0..count).map(state).collect()
}

#[test]
#[ignore = "needs root and sshd: use tests/run"]
fn a_tree_reaches_every_host_over_one_login_each() {
    for plan in [Lab::hosts(3), Lab::hosts(3).busybox()] {
        plan.run(|lab| {
            lab.write("site.sls", "/srv/name: {file.managed: [contents: {{ grains.id }}]}");
            let run = lab.push("apply site.sls -t 'h[12]' --out json").exits(0);
            assert_eq!(run.json().as_object().unwrap().keys().collect::<Vec<_>>(), ["h1", "h2"]);
            assert_eq!(lab.host("h2").read("/srv/name"), "h2\n");
            assert!(!lab.host("h3").has("/srv/name"));
            lab.push("apply site.sls").exits(0).prints("3 hosts: 2 unchanged, 1 changed");
            if lab.host("h3").has("/run/sshd.log") {
                assert_eq!(lab.host("h3").logins(), 1);
            }
        });
    }
}

#[test]
#[ignore = "needs root and sshd: use tests/run"]
fn parallel_states_overlap_and_what_requires_them_comes_after() {
    Lab::hosts(1).run(|lab| {
        let states = parallel_states(10, &format!("{}; echo >>/tmp/done", rendezvous(10)));
        let last = "last: {cmd.run: [name: wc -l </tmp/done, require: [cmd: 's*']]}";
        lab.write("site.sls", &(states + last));
        let run = lab.push("apply site --out json").exits(0);
        assert_eq!(run.state("h1", "last")["changes"]["stdout"], "10");
    });
}

#[test]
#[ignore = "needs root and sshd: use tests/run"]
fn the_parallel_flag_frees_every_state() {
    Lab::hosts(1).run(|lab| {
        lab.write(
            "site.sls",
            &parallel_states(3, &rendezvous(3)).replace("    - parallel: True\n", ""),
        );
        lab.push("apply site --parallel").exits(0).prints("h1: 3 changed");
    });
}

#[test]
#[ignore = "needs root and sshd: use tests/run"]
fn per_host_is_reached_and_never_passed() {
    Lab::hosts(1).run(|lab| {
        lab.write(
            "site.sls",
            &parallel_states(
                10,
                &CENSUS.replace("sleep 0.1", &format!("{}; sleep 0.1", rendezvous(4))),
            ),
        );
        lab.push("apply site --per-host 4").exits(0);
        assert_eq!(most_at_once(lab), 4);
    });
}

#[test]
#[ignore = "needs root and sshd: use tests/run"]
fn max_hosts_is_reached_and_never_passed() {
    Lab::hosts(1).names(9).run(|lab| {
        let command = CENSUS.replace("sleep 0.1", &format!("{}; sleep 0.1", rendezvous(3)));
        lab.push(&format!("run '*' '{command}' --max-hosts 3 --max-logins 1")).exits(0);
        assert_eq!(most_at_once(lab), 3);
    });
}

#[test]
#[ignore = "needs root and sshd: use tests/run"]
fn a_silent_host_delays_no_other() {
    Lab::hosts(2).down(1).run(|lab| {
        lab.write("site.sls", "/srv/made: file.directory");
        let push = lab.start("apply site --connect-timeout 600");
        wait_until("both results are out", || push.stdout().contains("h1, h2: 1 changed"));
        push.signal("INT");
        push.finish().exits(130).prints("not started: down1");
    });
}

#[test]
#[ignore = "needs root and sshd: use tests/run"]
fn each_way_to_fail_has_its_own_result() {
    Lab::hosts(5).down(1).run(|lab| {
        lab.set_entry("down1", json!({ "timeout": 1 }));
        lab.host("h2").write("/srv/fate", "exit 255");
        lab.set_entry("h3", json!({ "port": 1 }));
        lab.host("h4").write("/root/.ssh/authorized_keys", "");
        lab.host("h5").write("/srv/fate", "touch /srv/begun; sleep 300");
        let relay = lab.relay("h5");

        let push =
            lab.start("run '*' 'test ! -e /srv/fate || . /srv/fate' --idle-timeout 3 --out json");
        lab.host("h5").wait_for("/srv/begun");
        relay.inflict(Fault::Outage);
        let run = push.finish().exits(2).warns("unreachable: h3, h4, down1").warns("unknown: h5");

        let hosts = run.json();
        assert_eq!([&hosts["h1"]["retcode"], &hosts["h2"]["retcode"]], [0, 255]);
        for (host, status, cause) in [
            ("h3", "unreachable", "refused"),
            ("h4", "unreachable", "root"),
            ("down1", "unreachable", "within 1s"),
            ("h5", "unknown", ""),
        ] {
            assert_eq!(hosts[host]["status"], status, "{run}");
            assert!(hosts[host]["error"].as_str().unwrap().contains(cause), "{run}");
        }
    });
}

#[test]
#[ignore = "needs root and sshd: use tests/run"]
fn one_bad_host_in_ten_fails_the_run_in_every_format() {
    Lab::hosts(10).run(|lab| {
        let on_h7 = |text: &str| {
            format!("{{% if grains.id == 'h7' %}}\n{text}\n{{% endif %}}\nfine: test.nop")
        };
        lab.write("fine.sls", "fine: test.nop")
            .write("unrendered.sls", &on_h7("{{ undefined_name }}"))
            .write("failing.sls", &on_h7("exit 1: cmd.run"))
            .write("slow.sls", &on_h7("sleep 300: cmd.run"))
            .write("bad_pillar/top.sls", "base: {h7: [missing]}");
        let check = |arguments: &str, status, line: &str| {
            lab.push(&format!("apply {arguments}"))
                .exits(status)
                .prints("9 unchanged")
                .prints(line);
            let run = lab.push(&format!("apply {arguments} --out json")).exits(status).warns(line);
            assert_eq!(run.json().as_object().unwrap().len(), 10);
        };
        check("unrendered", 1, "refused: h7");
        check("fine --pillar-root bad_pillar", 1, "refused: h7");
        check("failing", 2, "failed: h7");
        check("slow --timeout 4", 2, "timed out: h7");
        // The login succeeds, and ends with status 0 without a word.
        lab.host("h7").sh("sed -i '1s|[^:]*$|/bin/true|' /etc/passwd");
        check("fine", 3, "unreachable: h7");
    });
}

#[test]
#[ignore = "needs root and sshd: use tests/run"]
fn skip_unreachable_forgives_only_that() {
    Lab::hosts(2).run(|lab| {
        lab.set_entry("h2", json!({ "port": 1 }));
        lab.push("run '*' true").exits(3);
        lab.push("run '*' true --skip-unreachable").exits(0).warns("unreachable: h2");
        lab.push("run '*' false --skip-unreachable").exits(2);
        lab.push("run h2 true --skip-unreachable").exits(3);
    });
}

#[test]
#[ignore = "needs root and sshd: use tests/run"]
fn a_target_can_depend_on_what_only_the_hosts_know() {
    Lab::hosts(3).run(|lab| {
        lab.write("pillar/top.sls", "base: {'h[23]': [web]}").write("pillar/web.sls", "role: web");
        assert_eq!(lab.push("hosts I@role:web").exits(0).stdout, "h2\nh3\n");
        let run = lab.push("run 'I@role:web and not G@nodename:h3' hostname --out json").exits(0);
        assert_eq!(run.json(), &json!({ "h2": { "retcode": 0, "stdout": "h2\n", "stderr": "" } }));
        lab.push("run I@role:web true --batch 50%")
            .exits(0)
            .warns("wave 1 of 2: h2\nwave 2 of 2: h3\n");

        // A host that cannot be asked may well be meant.
        lab.set_entry("h1", json!({ "port": 1 }));
        let run = lab.push("run G@nodename:h2 true --out json").exits(3);
        assert_eq!(run.json().as_object().unwrap().keys().collect::<Vec<_>>(), ["h1", "h2"]);
        assert_eq!(lab.push("hosts G@nodename:h2").exits(3).warns("h1").stdout, "h2\n");
    });
}

#[test]
#[ignore = "needs root and sshd: use tests/run"]
fn a_busy_controller_reports_hosts_as_they_finish() {
    Lab::hosts(1).names(120).run(|lab| {
        lab.write("site.sls", "{% for n in range(200) %}\ns{{ n }}: test.nop\n{% endfor %}");
        let run = lab.push("apply site.sls --test --max-logins 16 --out jsonl").exits(0);
        let events = || run.stdout.lines().map(|line| line.split('"').nth(3).unwrap());
        let states_ahead = events().take_while(|it| *it != "host").filter(|it| *it == "state");
        assert!(states_ahead.count() < 100 * 200, "no host was reported until most had finished");
        assert_eq!(events().filter(|it| *it == "host").count(), 120);
    });
}
