//! A command is finished when its process exits, whatever it left running.

use crate::support::{Host, Lab, wait_until};

/// Prints all the time, and counts in a file to show that it lives.
const CHATTY: &str = "
    #!/bin/sh
    while echo out && echo err >&2; do echo >>/tmp/beats; sleep 0.05; done
";

fn assert_beating(host: &Host) {
    host.wait_for("/tmp/beats");
    let so_far = host.read("/tmp/beats").len();
    wait_until("the daemon beats on", || host.read("/tmp/beats").len() > so_far + 10);
}

#[test]
#[ignore = "needs root and sshd: use tests/run"]
fn a_backgrounded_command_neither_blocks_push_nor_ends_with_it() {
    for plan in [Lab::hosts(1), Lab::hosts(1).busybox()] {
        plan.run(|lab| {
            let host = lab.host("h1");
            let run = lab.push("run h1 'sleep 300 & echo started' --out json").exits(0);
            assert_eq!(run.json()["h1"]["stdout"], "started\n");
            wait_until("the sleep is running", || host.is_running("sleep 300"));

            host.write_program("/srv/chatty", CHATTY);
            lab.write(
                "site.sls",
                "/srv/chatty &: cmd.run\nnext: {cmd.run: [name: sleep 0.2; echo mine]}",
            );
            let run = lab.push("apply site --out json").exits(0);
            assert_eq!(run.state("h1", "next")["changes"]["stdout"], "mine");
            assert_beating(&host);
        });
    }
}

#[test]
#[ignore = "needs root and sshd: use tests/run"]
fn an_init_script_may_leave_its_daemon_holding_stdout() {
    Lab::hosts(1).run(|lab| {
        let host = lab.host("h1");
        let script = "
            #!/bin/sh
            case $1 in
              start) runuser -u deploy -- /srv/chatty & touch /run/chatty ;;
              status) test -e /run/chatty || exit 3 ;;
            esac
        ";
        host.write_program("/srv/chatty", CHATTY).write_program("/etc/init.d/chatty", script);
        lab.write("site.sls", "chatty: service.running");
        assert_eq!(lab.push("apply site --out json").exits(0).changed("h1"), ["chatty"]);
        assert_beating(&host);
    });
}

#[test]
#[ignore = "needs root and sshd: use tests/run"]
fn a_daemon_that_floods_its_stdout_fills_no_disk() {
    Lab::hosts(1).run(|lab| {
        let host = lab.host("h1");
        // All of a lab's files, deleted ones included, are on one file system.
        let used = || host.sh("df -k --output=used /tmp | tail -n1").trim().parse::<u64>().unwrap();
        let before = used();
        let flood = "until test -e /tmp/go; do sleep 0.05; done; head -c 400M /dev/zero && touch /tmp/printed; sleep 300";
        lab.push(&format!("run h1 '({flood}) &'")).exits(0);
        host.write("/tmp/go", "");
        host.wait_for("/tmp/printed");
        assert!(used() < before + 20_000, "{} KiB grew to {}", before, used());
    });
}
