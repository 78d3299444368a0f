//! Names in a target that the roster lacks.

use crate::support::{Sandbox, Value, json};

fn site() -> Sandbox {
    let sandbox = Sandbox::new();
    let entry = |id: &str| json!({ "transport": "local", "state_dir": sandbox.path(id) });
    let roster: Value =
        ["web1", "web2", "db1.example.org"].into_iter().map(|id| (id, entry(id))).collect();
    sandbox.write("roster", &roster.to_string()).write("site.sls", "nothing: test.nop").write(
        "conf/master",
        "
        roster_file: roster
        file_roots: {base: [.]}
        nodegroups: {front: [web1, web2], stale: [web1, wbe2], outer: 'N@stale or db*'}
        ",
    );
    sandbox
}

#[test]
fn a_name_that_the_roster_lacks_stops_every_host() {
    let site = site();
    let touch = format!("'touch {}'", site.path("ran").display());
    let typo = "no host matches 'wbe2' (did you mean 'web2'?)";
    for (target, error) in [
        ("web1,wbe2", typo),
        ("wbe2", typo),
        ("L@web1,wbe2", typo),
        ("web1 or wbe2", typo),
        ("web* and not wbe2", typo),
        ("* and not L@wbe2", typo),
        ("stale", typo),
        ("N@outer", typo),
        ("web*,db1", "'db1' (did you mean 'db1.example.org'?)"),
        ("fornt,web1", "'fornt' (did you mean 'front'?)"),
        ("web1,mail,cache", "no host matches 'mail', 'cache'"),
    ] {
        site.push(&format!("run '{target}' {touch} -c conf")).exits(1).warns(error);
    }
    for command in ["hosts", "apply site -t", "show site -t", "check site -t"] {
        site.push(&format!("{command} web1,wbe2 -c conf")).exits(1).warns(typo);
    }
    for target in ["-L web1,wbe2", "-L 'web1 wbe2'", "-N stale"] {
        site.push(&format!("salt-ssh -c conf {target} -r {touch}")).exits(1).warns(typo);
    }
    assert!(!site.path("ran").exists());
}

#[test]
fn a_glob_may_match_nothing_and_an_unused_group_may_be_stale() {
    let site = site();
    for target in ["web1,web2,mail*", "L@web1,web2,", "front"] {
        assert_eq!(site.push(&format!("hosts '{target}' -c conf")).exits(0).stdout, "web1\nweb2\n");
    }
}

#[test]
fn a_step_or_a_mine_query_with_such_a_name_fails() {
    let site = site();
    let ran = site.path("ran");
    let step = format!("tgt: [web1, wbe2], tgt_type: list, arg: [touch {}]", ran.display());
    site.write("deploy.sls", &format!("cmd.run: {{salt.function: [{step}]}}"));
    site.push("orchestrate deploy.sls").exits(2).prints("did you mean 'web2'?");
    assert!(!ran.exists());

    site.push("call web1 mine.get web1,wbe2 test.ping list")
        .exits(2)
        .prints("did you mean 'web2'?");
    let lone = site.push("call web1 mine.get wbe2 test.ping --out json").exits(0);
    assert_eq!(lone.warns("did you mean 'web2'?").json()["web1"]["return"], json!({}));
}
