//! `retry`.

use super::{id_of, in_background, listing, local_hosts};
use crate::on_both_stores;
use crate::support::{Lab, Run, Sandbox, json};

on_both_stores!(failed_and_unstarted_hosts_run_again_as_they_were_asked_to);

const SITE: &str = "
    try:
      cmd.run:
        - name: test ! -e {{ grains.id }}.broken && echo {{ pillar.token }} >>{{ grains.id }}.log
        - cwd: {{ grains.sandbox }}
";

fn hosts(run: &Run) -> Vec<&String> {
    run.json().as_object().unwrap().keys().collect()
}

fn failed_and_unstarted_hosts_run_again_as_they_were_asked_to(sandbox: &Sandbox) {
    local_hosts(sandbox, 10);
    sandbox.write("states/site.sls", SITE).write("h3.broken", "").write("elsewhere/empty", "");
    let apply = "apply states/site.sls --pillar '{token: tok-8f3a91c2}' --batch 2 --max-fail 0";
    let first = id_of(&sandbox.push(apply).exits(2).prints("push jobs retry"));
    let retry = |id: &str| sandbox.sh(&format!("cd elsewhere; $PUSH jobs retry {id} --out json"));

    // The waves and the budget hold again, so h3 takes only h5 with it.
    let second = retry(&first).exits(2);
    assert_eq!(hosts(&second), ["h3", "h5", "h6", "h7", "h8", "h9", "h10"]);
    assert_eq!(second.json()["h6"]["status"], "not_started");
    std::fs::remove_file(sandbox.path("h3.broken")).unwrap();
    let third = in_background(sandbox, &format!("jobs retry {}", id_of(&second)));
    let shown = sandbox.push(&format!("jobs wait {third} --out json")).exits(0);
    for number in 1..=10 {
        assert_eq!(sandbox.read(&format!("h{number}.log")), "tok-8f3a91c2\n");
    }
    assert_eq!(retry(&third).exits(0).warns("no host to retry").json(), &json!({}));

    let jobs = listing(sandbox);
    assert_eq!(jobs[&id_of(&second)]["labels"]["retry_of"], first);
    assert!(!format!("{shown}{}", json!(jobs)).contains("tok-8f3a91c2"));
}

#[test]
fn a_host_that_left_the_roster_is_not_passed_over() {
    let sandbox = Sandbox::new();
    local_hosts(&sandbox, 4);
    let command = format!("test -e {}", sandbox.path("fixed").display());
    let id = id_of(&sandbox.push(&format!("run '*' '{command}' --shard 2/2")).exits(2));
    local_hosts(sandbox.write("fixed", ""), 3);
    let run = sandbox.push(&format!("jobs retry {id} --out json")).exits(3);
    assert_eq!(hosts(&run), ["h2", "h4"]);
    assert_eq!(
        (&run.json()["h2"]["retcode"], &run.json()["h4"]["status"]),
        (&json!(0), &json!("not_started"))
    );
}

#[test]
fn a_dry_run_is_retried_as_one() {
    let sandbox = Sandbox::new();
    sandbox.write("site.sls", "broken: [");
    let id = id_of(&sandbox.push("apply site.sls --test").exits(1));
    sandbox.write("site.sls", "{{ grains.sandbox }}/made: file.managed");
    sandbox.push(&format!("jobs retry {id}")).exits(0);
    assert!(!sandbox.path("made").exists());
}

#[test]
#[ignore = "needs root and sshd: use tests/run"]
fn a_skipped_host_is_retried_and_no_password_is_stored() {
    Lab::hosts(2).run(|lab| {
        let roster = lab.read("roster");
        lab.set_entry("h1", json!({ "sudo_passwd": "never-stored-1" }));
        lab.set_entry(
            "h2",
            json!({ "ssh_options": ["ProxyCommand=false"], "passwd": "never-stored-2" }),
        );
        let id = id_of(&lab.push("run '*' 'echo once >>/srv/log' --skip-unreachable").exits(0));
        lab.sh("! grep -r never-stored .state").exits(0);

        lab.write("roster", &roster);
        assert_eq!(hosts(&lab.push(&format!("jobs retry {id} --out json")).exits(0)), ["h2"]);
        assert_eq!(["h1", "h2"].map(|host| lab.host(host).read("/srv/log")), ["once\n"; 2]);
    });
}
