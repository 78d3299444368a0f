//! `gitfs_remotes` and git pillar.

use crate::support::{Sandbox, json};

/// Two remotes: `states`, with a branch and a tag beside `master`, and `data`.
fn with_remotes() -> Sandbox {
    let sandbox = Sandbox::new();
    let script = r#"
        set -e
        commit() { git add -A; git -c user.name=push -c user.email=push@localhost commit -qm "$1"; }
        says() { echo "$1: {test.nop: [name: '{{ pillar.colour }}']}" >salt/init.sls; commit "$1"; }
        git init -qb master .states; git init -qb master .data
        cd .states; mkdir salt; ln -s /etc/passwd salt/leak
        says tagged; git tag v1; says main; git checkout -qb dev; says branch; git checkout -q master
        cd ../.data; echo "base: {'*': [colour]}" >top.sls; echo '{colour: red, password: MARKER-from-git}' >colour.sls; commit data
    "#;
    sandbox.sh(script).exits(0);
    let [states, data] =
        [".states", ".data"].map(|name| format!("file://{}", sandbox.path(name).display()));
    sandbox.write(
        "master",
        &format!(
            "
        fileserver_backend: [roots, gitfs]
        gitfs_remotes:
          - {states}: [root: salt, mountpoint: 'salt://app']
        ext_pillar:
          - git: [master {data}]
    "
        ),
    );
    sandbox
}

#[test]
#[ignore = "needs git: use tests/run"]
fn branches_and_tags_are_environments_and_the_job_records_the_commits() {
    let sandbox = with_remotes();
    let runs = [("base", "main"), ("dev", "branch"), ("v1", "tagged")].map(|(saltenv, id)| {
        (id, sandbox.start(&format!("apply -c . app saltenv={saltenv} --out json")))
    });
    for (id, running) in runs {
        assert_eq!(running.finish().exits(0).state("local", id)["name"], "red");
    }
    let commit = sandbox.sh("git -C .states rev-parse dev").stdout;
    let label = format!("gitfs file://{} dev", sandbox.path(".states").display());
    assert_eq!(
        sandbox.push("jobs list --out json").json()[0]["labels"][label],
        json!(commit.trim())
    );
    assert!(
        !sandbox.push("call -c . local cp.get_file_str salt://app/leak").stdout.contains("root:")
    );
}

#[test]
#[ignore = "needs git: use tests/run"]
fn a_remote_that_cannot_be_fetched_is_an_error_unless_the_cache_is_asked_for() {
    let sandbox = with_remotes();
    sandbox.sh("PUSH_GIT_OFFLINE=1 $PUSH apply -c . app").exits(1).warns("never been fetched");
    sandbox.push("apply -c . app").exits(0);
    sandbox.sh("rm -rf .data").exits(0);
    sandbox.push("apply -c . app").exits(1).warns("master:4").warns("PUSH_GIT_OFFLINE");
    sandbox.sh("PUSH_GIT_OFFLINE=1 $PUSH apply -c . app --out json").exits(0).prints("red");
    sandbox.push("run -c . local true").exits(0);
}

#[test]
#[ignore = "needs git: use tests/run"]
fn a_command_hides_the_secrets_of_a_git_pillar_that_was_never_fetched() {
    let sandbox = with_remotes();
    let run = sandbox.push("run -c . local 'echo MARKER-from-git' --out json").exits(0);
    assert_eq!(run.json()["local"]["stdout"], "**********\n");
    sandbox.sh("grep -r MARKER .state/controller/store").exits(1);
}
