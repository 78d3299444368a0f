//! `push run --out-dir`, and the other files that results are saved in.

use super::{add_unreachable, fleet, id_to_retry, named};
use crate::support::{Fault, Lab, json};

#[test]
fn each_host_gets_its_own_files_inside_the_folder() {
    let sandbox = named(&["web", "../escape", "..%2Fescape", "/abs", ".."]);
    add_unreachable(&sandbox);
    sandbox.write("victim", "intact").write("out/down.out", "stale").write("out/web.err", "stale");
    sandbox.sh("ln -s ../victim out/web.out").exits(0);
    let run = sandbox
        .push(r#"run '*' 'printf "\377\0"' --out-dir out"#)
        .exits(3)
        .warns("down: unreachable");
    assert_eq!(run.stdout, "");
    let listing = sandbox.sh("LC_ALL=C ls -A out").stdout;
    assert_eq!(listing, "%2E%2E.out\n%2Fabs.out\n..%252Fescape.out\n..%2Fescape.out\nweb.out\n");
    assert_eq!(std::fs::read(sandbox.path("out/web.out")).unwrap(), b"\xff\0");
    assert_eq!(sandbox.read("victim"), "intact");

    sandbox.push("run web 'echo oops >&2; false' --out-dir new/folder").exits(2);
    assert_eq!(
        [sandbox.read("new/folder/web.out"), sandbox.read("new/folder/web.err")],
        ["", "oops\n"]
    );
    let touch = format!("run web 'touch {}'", sandbox.path("ran").display());
    sandbox.push(&format!("{touch} --out-dir victim")).exits(1).warns("--out-dir victim: ");
    assert!(!sandbox.path("ran").exists());
}

#[test]
#[ignore = "needs root and sshd: use tests/run"]
fn all_of_a_large_output_is_saved_across_a_cut_link() {
    for plan in [Lab::hosts(1), Lab::hosts(1).busybox()] {
        plan.run(|lab| {
            let host = lab.host("h1");
            host.sh(
                "head -c 20000000 /dev/urandom >/srv/dump; head -c 3000000 /srv/dump >/srv/log",
            );
            let relay = lab.relay("h1");
            relay.inflict_after(5_000_000, Fault::Cut);
            let run = lab.push("run h1 'cat /srv/dump; cat /srv/log >&2' --out-dir out").exits(0);
            assert!(!run.warns("reconnecting").stderr.contains("truncated"));
            for (original, saved) in [("/srv/dump", "out/h1.out"), ("/srv/log", "out/h1.err")] {
                lab.sh(&format!("cmp {} {saved}", host.path(original).display())).exits(0);
            }
        });
    }
}

#[test]
fn output_that_ends_near_the_edge_of_a_piece_is_exact() {
    let sandbox = fleet(1);
    for size in [0, 4096, (1 << 20) - 40, (1 << 20) - 10, 1 << 20, (2 << 20) - 45] {
        let command = format!("head -c {size} /dev/zero");
        sandbox.push(&format!("run '*' '{command}' --out-dir out --max-output 100")).exits(0);
        sandbox.sh(&format!("{command} | cmp - out/web001.out")).exits(0);
    }
}

#[test]
fn a_daemon_holds_nothing_up_and_adds_nothing() {
    let sandbox = fleet(1);
    let command = format!("seq 300000; ({}; echo daemon) &", sandbox.held());
    let run = sandbox.push(&format!("run '*' '{command}' --out-dir out --out json")).exits(0);
    sandbox.sh("seq 300000 | cmp - out/web001.out").exits(0);
    let result = &run.json()["web001"];
    assert_eq!(
        (result["stdout"].as_str().unwrap().len(), &result["truncated"]),
        (1 << 20, &json!(true))
    );
}

#[test]
fn the_files_have_the_hosts_bytes_and_nothing_else_has_the_secret() {
    let sandbox = fleet(1);
    sandbox.write("dump", "password hunter2hunter2\r\n");
    let cat =
        format!("'cat {}' --pillar '{{token: hunter2hunter2}}'", sandbox.path("dump").display());
    let run = sandbox.push(&format!("run '*' {cat} --out-dir out --out json")).exits(0);
    assert_eq!(sandbox.read("out/web001.out"), sandbox.read("dump"));
    assert_eq!(run.json()["web001"]["stdout"], "password **********\r\n");
}

#[test]
#[ignore = "needs root and sshd: use tests/run"]
fn a_full_disk_at_either_end_fails_the_host_and_leaves_no_file() {
    Lab::hosts(1).run(|lab| {
        let run = "run h1 'head -c 9000000 /dev/zero' --max-output 1000 --out-dir out";
        let script = format!("mkdir out; mount -t tmpfs -o size=1m none out; $PUSH {run}; status=$?; ls -A out; exit $status");
        let local = lab.sh(&format!("unshare --mount bash -c \"{}\"", script.replace('$', "\\$"))).exits(3);
        assert_eq!(local.warns("exited with status 0, but its output is not saved").warns("No space").stdout, "");

        lab.host("h1").sh("mkdir /small; mount -t tmpfs -o size=8m none /small");
        lab.set_entry("h1", json!({ "state_dir": "/small/push" }));
        lab.write("out/h1.out", "stale");
        let remote = lab.push(run).exits(3).warns("the host has too little room");
        assert_eq!(lab.sh("ls -A out").stdout, "");

        lab.host("h1").sh("mount -o remount,size=64m /small");
        lab.push(&format!("jobs retry {}", id_to_retry(&(remote.stdout + &remote.stderr)))).exits(0);
        lab.sh("head -c 9000000 /dev/zero | cmp - out/h1.out").exits(0);
    });
}

#[test]
fn results_are_saved_for_their_owner_alone() {
    let sandbox = fleet(1);
    let script = "
        umask 0
        touch old.html old.txt
        for name in new old; do
          $PUSH run '*' 'echo a; echo b >&2' --out-dir out/deep --report $name.html >/dev/null
          $PUSH salt-ssh --roster-file roster '*' test.ping --out-file $name.txt
        done
        $PUSH salt-ssh --roster-file roster '*' test.ping --out-file log.txt --out-file-append
        GITHUB_ACTIONS=true GITHUB_STEP_SUMMARY=summary.md $PUSH run '*' true >/dev/null
        stat -c %a out out/deep out/deep/web001.{out,err} {new,old}.{html,txt} log.txt summary.md
    ";
    assert_eq!(sandbox.sh(script).exits(0).stdout, "700\n".repeat(2) + &"600\n".repeat(8));
}
