use super::assert_has;
use crate::support::{Lab, json};

#[test]
#[ignore = "needs root and sshd: use tests/run"]
fn dropbear_and_busybox_are_enough() {
    Lab::hosts(1).busybox().run(|lab| {
        lab.assert_works("h1");
        lab.set_entry("h1", json!({ "tty": true }));
        lab.assert_works("h1");
    });
}

#[test]
#[ignore = "needs root and sshd: use tests/run"]
fn any_login_shell_and_any_sh_give_the_same_bytes() {
    Lab::hosts(1).run(|lab| {
        lab.host("h1").sh("ln -s busybox /usr/bin/ash");
        lab.set_entry(
            "sudo",
            json!({ "host": "127.1.0.2", "user": "deploy", "sudo": true, "tty": true }),
        );
        for shell in ["fish", "tcsh", "zsh", "dash", "ash"] {
            lab.host("h1").sh(&format!("usermod -s /usr/bin/{shell} deploy"));
            lab.set_entry("h1", json!({ "user": "deploy" }));
            lab.assert_works("h1");
            assert_eq!(lab.said("sudo", "id -u"), "0", "{shell}");
        }
        lab.host("h1").sh("ln -sf bash /usr/bin/sh");
        lab.assert_works("h1");
    });
}

#[test]
#[ignore = "needs root and sshd: use tests/run"]
fn noise_at_login_changes_no_result() {
    Lab::hosts(1).sshd("Banner /etc/issue").run(|lab| {
        let grains =
            || lab.push("call h1 grains.item os shell username --out json").exits(0).stdout;
        let quiet = grains();
        let noise = r"printf 'Password: \033[31m\0half a li'; printf 'and half \377' >&2";
        lab.host("h1").write("/root/.bashrc", noise).write("/root/.zshenv", noise);
        assert_eq!(grains(), quiet);
        lab.assert_works("h1");
        lab.host("h1").sh("sed -i '1s|/bin/bash|/usr/bin/zsh|' /etc/passwd");
        lab.assert_works("h1");
    });
}

#[test]
#[ignore = "needs root and sshd: use tests/run"]
fn a_login_without_a_shell_is_not_a_result() {
    Lab::hosts(1).run(|lab| {
        lab.host("h1").write("/root/.bashrc", "echo Please log in as deploy.; exit 0");
        assert_has(&lab.refusal("h1"), "no shell started: exit status 0: Please log in as deploy.");
        lab.host("h1").write("/root/.bashrc", "echo Thinking; sleep 600");
        assert_has(&lab.refusal("h1 --idle-timeout 2"), "(--idle-timeout): Thinking");
    });
}

#[test]
#[ignore = "needs root and sshd: use tests/run"]
fn one_session_carries_a_whole_run() {
    Lab::hosts(1).sshd("MaxSessions 1").run(|lab| {
        lab.write("large", &"line\n".repeat(100_000));
        lab.write(
            "site.sls",
            "
            {% for n in range(20) %}
            wait{{ n }}:
              cmd.run:
                - name: echo >>/srv/started; until [ $(wc -l </srv/started) = 20 -a -e /srv/large ]; do sleep 0.1; done
                - parallel: True
            {% endfor %}
            /srv/large:
              file.managed:
                - source: salt://large
            ",
        );
        let run = lab.push("apply site.sls --per-host 21 --out json").exits(0);
        assert_eq!((run.changed("h1").len(), lab.host("h1").logins()), (21, 1));
    });
}

#[test]
#[ignore = "needs root and sshd: use tests/run"]
fn nothing_needs_to_be_executable_and_nothing_is_left() {
    Lab::hosts(1).run(|lab| {
        let host = lab.host("h1");
        host.sh("mkdir -pm700 /var/lib/push; for d in /tmp /var/tmp /home /var/lib/push; do mount --bind $d $d; mount -o remount,bind,noexec $d; done");
        lab.set_entry("h1", json!({ "user": "deploy", "sudo": true }));
        lab.write("script", "#!/bin/sh\nstat -c %a \"$0\" /var/lib/push /var/lib/push/job.*.2\nexit $1\n");
        let files = || host.sh("find /tmp /var/tmp /home /root /var/lib/push -name history -prune -o -type f -print | sort");
        let before = files();
        for (status, exit) in [(0, 0), (1, 2)] {
            lab.write("site.sls", &format!("s: {{cmd.script: [source: 'salt://script', args: '{status}']}}"));
            let run = lab.push("apply site.sls --out json").exits(exit);
            let modes = run.state("h1", "s")["changes"]["stdout"].as_str().unwrap();
            assert!(!modes.is_empty() && modes.lines().all(|mode| mode.ends_with("00")), "{run}");
            crate::support::wait_until("the host is as it was", || files() == before);
        }
    });
}

#[test]
#[ignore = "needs root and sshd: use tests/run"]
fn a_full_disk_keeps_nobody_out() {
    Lab::hosts(1).run(|lab| {
        let host = lab.host("h1");
        host.sh("
            mkdir -p /full /var/lib/push; mount -t tmpfs -o size=256k tmpfs /full
            cp -a /root /full/root; mkdir /full/tmp /full/state; echo old >/full/file
            mount --bind /full/root /root; mount --bind /full/tmp /tmp; mount --bind /full/state /var/lib/push
            cat /dev/zero >/full/junk || :
        ");
        assert_has(&lab.said("h1", "df /full"), "100%");
        lab.write("site.sls", "/full/file: {file.managed: [contents: new]}");
        let run = lab.push("apply site.sls").exits(2).prints("No space");
        assert!(!run.stderr.contains("without the lock"), "{run}");
        host.sh("mount --bind /full/tmp /run/lock; mount --bind /full/tmp /dev/shm");
        lab.push("apply site.sls").exits(2).prints("No space").warns("without the lock");
        assert_eq!(host.sh("cat /full/file; ls -I history /full /full/state"), "old\n/full:\nfile\njunk\nroot\nstate\ntmp\n\n/full/state:\n");
        assert_eq!(lab.said("h1", "rm /full/junk; echo done"), "done");
        lab.push("apply site.sls").exits(0);
    });
}

#[test]
#[ignore = "needs root and sshd: use tests/run"]
fn a_command_runs_as_another_user_with_that_user_s_environment() {
    for plan in [Lab::hosts(1), Lab::hosts(1).busybox()] {
        plan.run(|lab| {
            lab.host("h1").sh("echo app:x:4001:4001::/srv:/bin/sh >>/etc/passwd; printf 'app:x:4001:\\nextra:x:4002:app\\n' >>/etc/group");
            lab.host("h1").write("/srv/.profile", "echo noise; export MINE=mine GIVEN=profile");
            lab.write("site.sls", "c: {cmd.run: [name: 'echo $(id -Gn) $PWD $MINE $GIVEN', runas: app, env: [GIVEN: given]]}");
            let run = lab.push("apply site.sls --out json").exits(0);
            assert_eq!(run.state("h1", "c")["changes"]["stdout"], "app extra /srv mine given");
        });
    }
}
