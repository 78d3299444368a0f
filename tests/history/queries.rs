use super::{apply, id_of, write_states};
use crate::support::{Sandbox, json};

#[test]
fn a_host_tells_who_changed_a_file_and_whether_it_is_still_so() {
    let sandbox = Sandbox::new();
    write_states(
        &sandbox,
        "tree/site.sls",
        "motd: {file.managed: [name: $ROOT/motd, contents: '{{ pillar.text }}']}",
    );
    let commit = "git init -q tree; git -C tree add .; git -C tree -c user.name=a -c user.email=a@b commit -qm first; git -C tree rev-parse HEAD";
    let commit = sandbox.sh(commit).exits(0).stdout.trim().to_owned();
    let first = id_of(&sandbox.sh("USER=operator $PUSH apply tree/site.sls --pillar '{text: one, password: MARKER-PASSWORD}'").exits(0));
    let in_ci = "GITHUB_ACTOR=runner GITHUB_REPOSITORY=ops/salt GITHUB_RUN_ID=7";
    let second = id_of(
        &sandbox
            .sh(&format!(
                "touch tree/new; {in_ci} $PUSH apply tree/site.sls --pillar '{{text: two}}'"
            ))
            .exits(0),
    );
    let drift = id_of(&sandbox.sh("USER=operator $PUSH apply tree/site.sls --pillar '{text: 3}' --test --fail-on-change").exits(4));

    let path = sandbox.path("root/motd").display().to_string();
    let ask = |what: &str| {
        let run = sandbox
            .sh(&format!("PUSH_STATE_DIR=$PWD/other $PUSH history local {what} --out json"))
            .exits(0);
        run.json()["local"]["return"].clone()
    };
    let answer = ask(&path);
    let fields = |index: usize| {
        ["job", "user", "commit", "dirty", "ci", "changes"]
            .map(|key| answer["runs"][index][key].clone())
    };
    let change = |verb| json!([format!("{verb} {path} (file.managed 'motd' in site)")]);
    let ci = "https://github.com/ops/salt/actions/runs/7";
    assert_eq!(json!(fields(0)), json!([second, "runner", commit, true, ci, change("changed")]));
    assert_eq!(
        json!(fields(1)),
        json!([first, "operator", commit, false, null, change("created")])
    );
    assert_eq!(answer["as_left"], true);
    assert_eq!(ask("motd")["runs"], answer["runs"]);
    assert_eq!(ask("--limit 1")["runs"], json!([answer["runs"][0]]));
    assert_eq!(ask("/etc/passwd"), json!({ "as_left": null, "runs": [] }));
    sandbox.write("root/motd", "edited");
    assert_eq!(ask(&path)["difference"], "its content differs");

    let list = |filter: &str| {
        sandbox
            .push(&format!("jobs list {filter} --out json"))
            .exits(0)
            .json()
            .as_array()
            .unwrap()
            .clone()
    };
    let ids = |filter| {
        list(filter).iter().map(|job| job["id"].as_str().unwrap().to_owned()).collect::<Vec<_>>()
    };
    assert_eq!(ids("--status drift"), [&*drift]);
    assert_eq!(ids("--user operator --status succeeded --host local --since 1h"), [&*first]);
    assert_eq!(ids("--user operator --limit 1 --since 2020-01-01"), [&*drift]);
    assert!(
        ["--host other", "--until 1h", "--status failed"]
            .into_iter()
            .all(|filter| ids(filter).is_empty())
    );
    assert_eq!(list("")[2]["pillar"], json!({ "text": "one", "password": "**********" }));
    assert_eq!(list("")[1]["ci"], ci);
}

#[test]
fn logs_and_old_content_are_bounded() {
    let sandbox = Sandbox::new();
    let change = |text: &str| {
        id_of(
            &apply(&sandbox, &format!("$ROOT/file: {{file.managed: [contents: {text}]}}"), "")
                .exits(0),
        )
    };
    change("one");
    let job = change("two");
    sandbox.sh("touch -d '31 days ago' .state/push/host/history/*.kept").exits(0);
    change("two");
    sandbox.push(&format!("jobs undo {job} --test")).exits(2).warns("was not kept");

    sandbox.sh("cd .state/push/host/history; seq -f %.0f.00000000.old.log 1000003 1001005 | xargs touch").exits(0);
    change("three");
    assert_eq!(sandbox.sh("ls .state/push/host/history | grep -c log$").stdout, "1000\n");
}
