use base64::prelude::{BASE64_STANDARD, Engine};

use crate::support::{Lab, json};

#[test]
#[ignore = "needs root and sshd: use tests/run"]
fn output_is_never_taken_for_a_prompt_or_a_frame() {
    Lab::hosts(1).run(|lab| {
        lab.host("h1").sh("echo deploy:secret | chpasswd; echo 'deploy ALL=(ALL) ALL' >/etc/sudoers.d/deploy");
        // A sudo that keeps what the serving shell is sent, so that a command can repeat the real mark.
        lab.host("h1").write_program("/usr/local/bin/sudo", "#!/bin/bash\nexec /usr/bin/sudo \"$@\" < <(tee /tmp/sent)\n");
        lab.set_entry("h1", json!({ "user": "deploy", "sudo": true, "passwd": "secret" }));
        let forge = r"m=$(grep -ao 'push_mark=[0-9a-f]*' /tmp/sent | cut -d= -f2)
            printf 'Password: (yes/no)\n%sreply 0\n%sdone\n' $m $m | tee /srv/expected; cat; exit 3";
        let run = lab.run_on("h1", forge).exits(2);
        let expected = lab.host("h1").read("/srv/expected");
        assert!(expected.len() > 70, "{expected}");
        assert_eq!(run.json()["h1"]["stdout"].as_str().unwrap().trim_end(), expected.trim_end());
        assert_eq!(run.json()["h1"]["retcode"], 3);
    });
}

#[test]
#[ignore = "needs root and sshd: use tests/run"]
fn every_byte_comes_back() {
    Lab::hosts(1).run(|lab| {
        lab.assert_copies_intact("h1", 256);
        let run = lab.run_on("h1", "cat /tmp/bytes").exits(0);
        let bytes =
            BASE64_STANDARD.decode(run.json()["h1"]["stdout_base64"].as_str().unwrap()).unwrap();
        assert_eq!(bytes, (0..=255).collect::<Vec<u8>>());
    });
}

#[test]
#[ignore = "needs root and sshd: use tests/run"]
fn a_gigabyte_of_output_takes_little_memory_and_keeps_its_status() {
    Lab::hosts(1).run(|lab| {
        lab.host("h1").sh("mkdir -p /var/lib/push; mount -t tmpfs -o size=40m tmpfs /var/lib/push");
        let measure = "import resource, subprocess, sys; subprocess.run(sys.argv[1:]); \
            print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss >> 10, file=sys.stderr)";
        let command = "yes 0123456789abcde | head -c 1G | tee /dev/stderr; exit 9";
        let run = lab.sh(&format!("python3 -c '{measure}' $PUSH run h1 --out json '{command}'"));
        let result = &run.json()["h1"];
        assert_eq!((&result["retcode"], &result["truncated"]), (&json!(9), &json!(true)));
        assert!(result["stdout"].as_str().unwrap().len() >= (16 << 20) - 1);
        let megabytes: u32 = run.stderr.lines().last().unwrap().parse().unwrap();
        assert!(megabytes < 250, "{megabytes} MB");
    });
}

#[test]
#[ignore = "needs root and sshd: use tests/run"]
fn a_daemon_outlives_push_and_fills_no_disk() {
    for plan in [Lab::hosts(1), Lab::hosts(1).busybox()] {
        plan.run(|lab| {
            let host = lab.host("h1");
            host.sh("mkdir -p /var/lib/push; mount -t tmpfs -o size=100m tmpfs /var/lib/push");
            host.write_program(
                "/srv/daemon",
                "#!/bin/sh -e\nuntil [ -e /srv/go ]; do echo tick; sleep 0.05; done\n\
                 for n in 1 2 3; do head -c 80000000 /dev/zero; head -c 1000 /dev/zero >&2; done; : >/srv/printed; exec sleep 300",
            );
            lab.write("site.sls", "a: {cmd.run: [name: '/srv/daemon &']}\nb: {cmd.run: [name: 'sleep 0.3; echo mine']}");
            let run = lab.push("apply site.sls --out json").exits(0);
            assert_eq!(run.state("h1", "b")["changes"]["stdout"], "mine");
            host.write("/srv/go", "");
            host.wait_for("/srv/printed");
            host.sh("rm -r /var/lib/push/history");
            assert_eq!(host.sh("stat -f -c %b /var/lib/push"), host.sh("stat -f -c %f /var/lib/push"));
        });
    }
}
