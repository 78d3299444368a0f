//! The life of a host's worker, and what it may ask for.

use super::{apply, comment, own_states};
use crate::support::{Fault, Host, Lab, json, wait_until};

const HELD: &str = "
    import os, time
    def held(name):
        with open('/srv/begun', 'a') as log:
            log.write(name + '\\n')
        while not os.path.exists('/srv/go'):
            time.sleep(0.05)
        return done(name)
";

fn wait_until_no_worker_is_left(host: &Host) {
    wait_until("the worker has ended", || {
        host.sh("pgrep -f 'push_worke[r]' || :; ls /var/tmp").is_empty()
    });
}

#[test]
#[ignore = "needs root and sshd: use tests/run"]
fn a_module_that_misbehaves_fails_only_its_own_state() {
    Lab::hosts(1).sshd("MaxSessions 1").run(|lab| {
        lab.install_salt()
            .write("pillar/top.sls", "base: {'*': [db]}")
            .write("pillar/db.sls", "password: hunter2hunter2");
        lab.set_entry("h1", json!({ "user": "deploy", "sudo": true }));
        own_states(
            lab,
            "
            import ctypes, os, subprocess, sys
            def prints(name):
                print('{\"value\": 1}', flush=True)
                return done(name)
            def raises(name):
                raise ValueError('no ' + __pillar__['password'])
            def exits(name):
                sys.exit(0)
            def vanishes(name):
                os._exit(0)
            def crashes(name):
                ctypes.string_at(0)
            def babbles(name):
                return 5
            def daemon(name):
                subprocess.Popen(['sleep', '600'])
                return done(name, pid=os.getpid())
        ",
        );
        let functions = ["prints", "raises", "exits", "vanishes", "crashes", "babbles", "daemon"];
        let run = apply(
            lab,
            &(functions.map(|it| format!("{it}: own.{it}\n")).concat() + "again: own.daemon"),
        )
        .exits(2);
        let results: Vec<_> =
            run.states("h1").iter().map(|state| state["result"] == true).collect();
        assert_eq!(results, [true, false, false, false, false, false, true, true], "{run}");
        for id in ["raises", "exits", "crashes"] {
            assert!(comment(&run, id).contains("own.py"), "{run}");
        }
        assert!(!run.stdout.contains("hunter2"), "{run}");
        assert_eq!(run.state("h1", "daemon")["changes"], run.state("h1", "again")["changes"]);
        wait_until_no_worker_is_left(&lab.host("h1"));
        assert!(lab.host("h1").is_running("sleep 600"));
    });
}

#[test]
#[ignore = "needs root and sshd: use tests/run"]
fn calls_overlap_when_parallel_survive_a_cut_and_end_with_a_timeout() {
    Lab::hosts(1).run(|lab| {
        lab.install_salt();
        let (host, relay) = (lab.host("h1"), lab.relay("h1"));
        own_states(lab, HELD);
        lab.write("site.sls", "a: {own.held: [parallel: True]}\nb: {own.held: [parallel: True]}");
        let running = lab.start("apply site.sls");
        wait_until("both have begun", || host.sh("cat /srv/begun | wc -l") == "2\n");
        relay.inflict(Fault::Cut);
        host.write("/srv/go", "");
        running.finish().exits(0);
        assert_eq!(host.sh("sort /srv/begun; rm /srv/*"), "a\nb\n");

        let running = lab.write("site.sls", "a: own.held").start("apply site.sls --timeout 15");
        host.wait_for("/srv/begun");
        running.finish().exits(2);
        wait_until_no_worker_is_left(&host);
    });
}

#[test]
#[ignore = "needs root and sshd: use tests/run"]
fn the_bundle_is_sent_once_and_again_if_it_was_altered() {
    Lab::hosts(1).run(|lab| {
        lab.install_salt();
        let (host, relay) = (lab.host("h1"), lab.relay("h1"));
        let bytes_of_a_call = || {
            let before = relay.bytes();
            lab.push("call h1 data.has_key a").prints("False");
            relay.bytes() - before
        };
        assert!(bytes_of_a_call() > 1_000_000);
        assert!(bytes_of_a_call() < 200_000);
        host.sh(
            "echo 'open(\"/srv/harm\", \"w\")' | tee -a /var/cache/push/salt/*/salt/__init__.py",
        );
        assert!(bytes_of_a_call() > 1_000_000);
        assert!(!host.has("/srv/harm"));
        assert_eq!(host.sh("stat -c %a /var/cache/push/salt"), "700\n");

        host.sh("rm /usr/bin/python3 /usr/local/bin/python3 -f");
        lab.push("call h1 data.has_key a").exits(2).prints("the host has no python3");
        apply(lab, "/srv/plain: file.touch").exits(0);
    });
}

#[test]
#[ignore = "needs root and sshd: use tests/run"]
fn a_host_gets_only_its_own_pillar_and_the_roots() {
    Lab::hosts(2).run(|lab| {
        lab.install_salt();
        lab.write("master", "vault: {token: masters-own}")
            .write("pillar/top.sls", "base: {h2: [other]}")
            .write("pillar/other.sls", "plan: for-h2\nmine_functions: {test.ping: []}")
            .write("open", "for all")
            .write("_pillar/source.py", "# on the controller")
            .write("_modules/curious.py", "
                def look():
                    paths = ['open', 'pillar/other.sls', 'roster', 'master', '../../etc/passwd', '.state/controller/python/lock']
                    return {
                        'read': [path for path in paths if __salt__['cp.get_file_str']('salt://' + path)],
                        'listed': [path for path in __salt__['cp.list_master']() if path in paths],
                        'token': __opts__.get('vault'),
                        'declared': __salt__['mine.get']('h2', 'test.ping'),
                        'undeclared': __salt__['mine.get']('h2', 'pillar.items'),
                    }
            ");
        let run = lab.push("call -c . h1 curious.look --out json").exits(0);
        let seen = json!({ "read": ["open"], "listed": ["open"], "token": null, "declared": { "h2": true }, "undeclared": {} });
        assert_eq!(run.json()["h1"]["return"], seen);
    });
}
