//! Arguments, defaults and the `master` file.

use crate::support::{Sandbox, json};

/// An SLS whose one state carries `text` as its name.
fn naming(text: &str) -> String {
    format!("it:\n  test.nop:\n    - name: \"{text}\"\n")
}

#[track_caller]
fn name_from(sandbox: &Sandbox, arguments: &str) -> String {
    let run = sandbox.push(&format!("{arguments} --out json")).exits(0);
    run.state("local", "it")["name"].as_str().unwrap().to_owned()
}

#[test]
fn bad_usage_exits_with_1_and_names_the_cause() {
    let sandbox = Sandbox::new();
    sandbox.write("site.sls", "touch {{ grains.sandbox }}/ran: cmd.run");
    for (arguments, complaint) in [
        ("frobnicate", "frobnicate"),
        ("apply site --frobnicate", "--frobnicate"),
        ("apply site --out xml", "xml"),
        ("apply site --max-hosts 0", "--max-hosts"),
        ("apply site --timeout nan", "--timeout"),
        ("apply site --batch 0", "cannot be empty"),
        ("apply site --batch-wait 1", "--batch"),
        ("apply site test=Ture", "True or False"),
        ("apply site tset=True", "tset"),
        ("apply site --pillar '[1]'", "must be a mapping"),
        ("apply site --pillar '{a'", "pillar override"),
        ("apply site --pillar-root nowhere", "nowhere"),
        ("apply site -i nowhere", "nowhere"),
        ("apply site -c nowhere", "nowhere"),
        ("apply site -t 'local and'", "local and"),
        ("apply ''", "cannot be empty"),
        ("run local 'touch ran' --test", "--test"),
        ("run local 'touch ran' test=True", "test=True"),
        ("call local cmd.run 'touch ran' --test", "--test"),
        ("call local cmd.run 'touch ran' --fail-on-change", "--fail-on-change"),
    ] {
        let run = sandbox.push(arguments).exits(1).warns(complaint);
        assert_eq!(run.stdout, "", "{arguments}");
    }
    assert!(!sandbox.path("ran").exists());
    let run = sandbox.push("apply site --frobnicate --out json").exits(1);
    assert_eq!(run.json(), &json!({}));
    sandbox.push("apply --help").exits(0).prints("--roster");
}

#[test]
fn options_may_stand_anywhere() {
    let sandbox = Sandbox::new();
    sandbox.write("show/site.sls", &naming("{{ opts.test }}"));
    for arguments in [
        "apply --test --root show site",
        "apply site --root=show test=True",
        "--root show -v -t local --test apply site",
        "-vi roster apply test=true site --root show",
    ] {
        assert_eq!(name_from(&sandbox, arguments), "True", "{arguments}");
    }
    assert_eq!(name_from(&sandbox, "apply show/site.sls test=False"), "False");
}

#[test]
fn a_target_that_matches_nothing_is_an_error() {
    let sandbox = Sandbox::new();
    sandbox.push("run 'web*' true").exits(1).warns("no host matches 'web*'");
    let run = sandbox.push("apply site -t lcoal --out json").exits(1);
    assert_eq!(run.json(), &json!({}));
    let run = sandbox.push("run G@kernel:Plan9 true --out json").exits(1).warns("no host matches");
    assert_eq!(run.json(), &json!({}));
}

#[test]
fn this_machine_is_never_a_host_unasked() {
    let sandbox = Sandbox::new();
    sandbox.sh("rm roster").exits(0);
    sandbox.push("run '*' true").exits(1).warns("no roster");
    sandbox.push("run '*' 'echo here' --local").exits(0).prints("local:\n  here\n");
}

#[test]
fn hosts_lists_in_roster_order_without_connecting() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "roster",
        "web2: 127.0.0.1\ndb: 127.0.0.1\nweb1: {host: 127.0.0.1, grains: {zone: b}}",
    );
    for (arguments, listed) in [
        ("hosts", "web2\ndb\nweb1\n"),
        ("hosts 'web*'", "web2\nweb1\n"),
        ("hosts -t db,web1", "db\nweb1\n"),
        ("hosts 'web1 and G@zone:b'", "web1\n"),
        ("hosts --shard 1/2", "web2\nweb1\n"),
        ("hosts --shard 2/2", "db\n"),
        ("hosts -H 'deploy@app[1-2]:2222'", "app1\napp2\n"),
        ("hosts -i roster --local 'not web*'", "db\nlocal\n"),
    ] {
        assert_eq!(sandbox.push(arguments).exits(0).stdout, listed, "{arguments}");
    }
}

#[test]
fn the_roster_and_the_pillar_are_found_near_the_sls() {
    let sandbox = Sandbox::new();
    sandbox.write("srv/salt/site.sls", &naming("{{ pillar.place }} {{ grains.get('roster') }}"));
    let pillar = |folder: &str| {
        sandbox.write(&format!("{folder}/top.sls"), "base: {'*': [data]}");
        sandbox.write(&format!("{folder}/data.sls"), &format!("place: {folder}"));
    };
    pillar("srv/pillar");
    sandbox.write("srv/salt/roster", "local: {transport: local, grains: {roster: beside}}");
    assert_eq!(name_from(&sandbox, "apply srv/salt/site.sls"), "srv/pillar None");

    pillar("srv/salt/pillar");
    sandbox.sh("rm roster").exits(0);
    assert_eq!(name_from(&sandbox, "apply srv/salt/site.sls --test"), "srv/salt/pillar beside");
}

#[test]
fn a_path_means_that_file_and_no_other() {
    let sandbox = Sandbox::new();
    sandbox.write("first/web/init.sls", &naming("first {{ sls }}"));
    sandbox.write("second/web/init.sls", &naming("second {{ sls }}"));
    assert_eq!(name_from(&sandbox, "apply second/web/init.sls --root second"), "second web");
    assert_eq!(name_from(&sandbox, "apply web --root first --root second"), "first web");
    assert_eq!(name_from(&sandbox, "apply web/init.sls --root first"), "first web");
    sandbox
        .push("apply second/web/init.sls --root first --root second")
        .exits(1)
        .warns("hidden by");
    sandbox.push("apply second/web/init.sls --root first").exits(1).warns("not under a file root");
    let run = sandbox.push("apply missing.sls --out json").exits(1);
    assert!(run.json()["local"][0].as_str().unwrap().contains("missing"), "{run}");
}

#[test]
fn pillar_overrides_merge_in_the_order_given() {
    let sandbox = Sandbox::new();
    sandbox
        .write("pillar/top.sls", "base: {'*': [data]}")
        .write("pillar/data.sls", "app: {a: 1, b: 1, c: 1}");
    sandbox.write("site.sls", &naming("{{ pillar.app.a }}{{ pillar.app.b }}{{ pillar.app.c }}"));
    let arguments = "apply site 'pillar={app: {b: 2, c: 2}}' --pillar 'app: {c: 3}'";
    assert_eq!(name_from(&sandbox, arguments), "123");
}

#[test]
fn a_config_folder_gives_roots_groups_and_roster_defaults() {
    let sandbox = Sandbox::new();
    let master = "
        file_roots: {base: [states], dev: [drafts]}
        pillar_roots: {base: [data]}
        nodegroups: {near: 'loc*'}
        roster_defaults: {transport: local, grains: {tier: default}}
    ";
    sandbox
        .write("etc/master", master)
        .write("etc/roster", "local: {host: localhost}\nother: {host: localhost}")
        .write("data/top.sls", "base: {'*': [data]}")
        .write("data/data.sls", "word: pillar")
        .write("states/top.sls", "base: {'*': [site]}")
        .write("states/site.sls", &naming("{{ pillar.word }} {{ grains.tier }}"))
        .write("drafts/site.sls", &naming("draft"));
    assert_eq!(sandbox.push("hosts -c etc -H lock,key N@near").exits(0).stdout, "lock\n");
    assert_eq!(sandbox.push("hosts -c etc N@near").exits(0).stdout, "local\n");
    assert_eq!(name_from(&sandbox, "apply -c etc -t N@near"), "pillar default");
    assert_eq!(name_from(&sandbox, "apply -c etc -t local states/top.sls"), "pillar default");
    assert_eq!(name_from(&sandbox, "apply -c etc -t local site saltenv=dev"), "draft");
    assert_eq!(name_from(&sandbox, "apply -c etc -t local site --root drafts"), "draft");
}
