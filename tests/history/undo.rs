use fastrand::Rng;

use super::{apply, id_of, listing, listing_on, write_states};
use crate::support::{Lab, Sandbox, repository};

const BEFORE: &str = "
    mkdir -p srv; cd srv
    echo old >conf; echo log >log; echo secret >private; chmod 600 private; echo moved >source
    mkdir -p tree/sub; echo leaf >tree/sub/leaf; ln -s conf link; echo same >mode; ln conf twin
";

const STATES: &str = "
    $ROOT/conf: {file.managed: [contents: new, mode: 640, in_place: True]}
    $ROOT/log: {file.append: [text: more]}
    $ROOT/private: file.absent
    $ROOT/tree/sub/leaf: {file.managed: [contents: changed]}
    $ROOT/tree: file.absent
    $ROOT/link: {file.symlink: [target: log]}
    $ROOT/mode: {file.managed: [mode: 700, replace: False]}
    $ROOT/new/deep/file: {file.managed: [contents: x, makedirs: True]}
    $ROOT/target: {file.rename: [source: $ROOT/source]}
    $ROOT/touched: file.touch
    {% for name in range(10) %}
    $ROOT/new/{{ name }}: {file.managed: [contents: x]}
    {% endfor %}
";

fn prepared() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.sh(&BEFORE.replace("srv", "root")).exits(0);
    sandbox
}

#[test]
#[ignore = "needs root and sshd: use tests/run"]
fn files_come_back_and_the_undo_can_be_undone() {
    for plan in [Lab::hosts(1), Lab::hosts(1).busybox()] {
        plan.run(|lab| {
            let host = lab.host("h1");
            host.sh(&BEFORE.replace("mkdir -p srv; cd srv", "cd /srv"));
            host.sh("chown 12:34 /srv/private /srv/tree/sub");
            let before = listing_on(&host);
            lab.write("site.sls", &STATES.replace("$ROOT", "/srv"));
            let job = id_of(&lab.push("apply site.sls").exits(0));
            let after = listing_on(&host);
            assert_eq!(host.sh("stat -c %a /var/lib/push/history"), "700\n");

            lab.push(&format!("jobs undo {job} --test -v"))
                .exits(0)
                .prints("/srv/private would be restored");
            assert_eq!(listing_on(&host), after);
            let undo = id_of(&lab.push(&format!("jobs undo {job}")).exits(0));
            assert_eq!(listing_on(&host), before);
            assert_eq!(host.read("/srv/twin"), "old\n");
            lab.push(&format!("jobs undo {undo} --test")).exits(0);
            lab.push(&format!("jobs undo {undo}")).exits(0);
            assert_eq!(listing_on(&host), after);
        });
    }
}

#[test]
fn random_jobs_are_undone_in_reverse_order() {
    for seed in 0..8 {
        let (sandbox, mut rng) = (prepared(), Rng::with_seed(seed));
        sandbox.sh("rm root/twin").exits(0);
        let mut state = |index| {
            let path = rng
                .choice([
                    "conf",
                    "log",
                    "tree",
                    "tree/sub",
                    "tree/sub/leaf",
                    "link",
                    "new",
                    "new/file",
                ])
                .unwrap();
            let (function, arguments) = match rng.u8(..6) {
                0 | 1 => (
                    "managed",
                    format!("contents: v{}, makedirs: True, mode: 6{}0", rng.u8(..3), rng.u8(..7)),
                ),
                2 => ("directory", format!("makedirs: True, force: True, mode: 7{}0", rng.u8(..7))),
                3 => ("symlink", "target: mode, force: True".into()),
                4 => ("append", format!("text: line{index}")),
                _ => ("absent", "failhard: False".into()),
            };
            format!("s{index}: {{file.{function}: [name: $ROOT/{path}, {arguments}]}}\n")
        };
        let mut jobs = Vec::new();
        for _ in 0..2 {
            let (states, before) = ((0..8).map(&mut state).collect::<String>(), listing(&sandbox));
            jobs.push((id_of(&apply(&sandbox, &states, "")), before, states));
        }
        for (job, before, states) in jobs.into_iter().rev() {
            let run = sandbox.push(&format!("jobs undo {job}"));
            assert_eq!(
                (run.status, listing(&sandbox)),
                (Some(0), before),
                "seed {seed}:\n{states}\n{run}"
            );
        }
    }
}

#[test]
fn what_changed_since_is_a_conflict_and_stays() {
    let sandbox = prepared();
    let job = id_of(&apply(&sandbox, STATES, "").exits(0));
    let edits = "cd root; touch -r conf time; echo wen >conf; touch -r time conf
        echo mine >private; echo mine >new/deep/other; chmod 755 mode";
    sandbox.sh(edits).exits(0);
    let run = sandbox.push(&format!("jobs undo {job}")).exits(2);
    for name in ["conf", "private", "new/deep", "mode"] {
        let conflict =
            format!("Conflict: {} has changed since", sandbox.path("root").join(name).display());
        assert!(run.stdout.contains(&conflict), "{name}: {run}");
    }
    let left =
        ["conf", "private", "new/deep/other", "log"].map(|it| sandbox.read(&format!("root/{it}")));
    assert_eq!(left, ["wen\n", "mine\n", "mine\n", "log\n"]);
}

#[test]
fn reactions_run_again_and_what_has_no_inverse_is_listed_first() {
    let sandbox = prepared();
    sandbox.sh("truncate -s 65M root/large").exits(0);
    let states = "
        conf: {file.managed: [name: $ROOT/conf, contents: new]}
        $ROOT/large: file.absent
        migrate: {cmd.run: [name: 'true']}
        reload: {cmd.wait: [name: cat $ROOT/conf >>$ROOT/reloads, watch: [conf]]}
        notify: {cmd.run: [name: 'true {{ pillar.token }}', onchanges: [conf]]}
    ";
    let job = id_of(&apply(&sandbox, states, "--pillar '{token: MARKER-TOKEN}'").exits(0));
    sandbox.sh("! grep -r MARKER-TOKEN .state").exits(0);
    for options in ["--test", ""] {
        (sandbox.push(&format!("jobs undo {job} {options}")).exits(2))
            .warns("cmd.run 'migrate' has done has no inverse")
            .warns("large was not kept")
            .warns("cmd.run 'notify' reacts to what is undone, but is not run");
    }
    assert_eq!(sandbox.read("root/reloads"), "new\nold\n");
    sandbox.push(&format!("jobs undo {job}")).exits(2);
    assert_eq!(sandbox.read("root/reloads"), "new\nold\n");
}

#[test]
fn a_job_is_found_from_anywhere_and_a_wrong_one_is_an_error() {
    let sandbox = prepared();
    let before = listing(&sandbox);
    write_states(&sandbox, "site.sls", STATES);
    sandbox.sh("mkdir elsewhere; mv roster hosts").exits(0);
    let job = id_of(&sandbox.push("apply site.sls -i hosts").exits(0));
    sandbox
        .sh(&format!("cd elsewhere; $PUSH jobs undo {job} --test"))
        .exits(0)
        .prints("would change");
    let other_machine = "PUSH_STATE_DIR=$PWD/other $PUSH jobs undo -i hosts";
    sandbox
        .sh(&format!("{other_machine} no-such-job"))
        .exits(1)
        .warns("no host that answered has a log");
    sandbox.sh(&format!("{other_machine} {job}")).exits(0);
    assert_eq!(listing(&sandbox), before);

    let command = id_of(&sandbox.push("run local true -i hosts").exits(0));
    sandbox.push(&format!("jobs undo {command}")).exits(1).warns("no inverse");
    let copy = id_of(
        &sandbox
            .push(&format!("cp -i hosts local site.sls {}", sandbox.path("root/conf").display()))
            .exits(0),
    );
    sandbox.push(&format!("jobs undo {copy}")).exits(0);
    assert_eq!(listing(&sandbox), before);
    sandbox.sh("rm -r .state/push/host/history").exits(0);
    sandbox.push(&format!("jobs undo {job}")).exits(2).warns("no log");
}

#[test]
#[ignore = "needs root and sshd: use tests/run"]
fn accounts_keys_jobs_packages_and_services_come_back() {
    Lab::hosts(2).systemd().run(|lab| {
        let publish = std::fs::read_to_string(repository("tests/packages/publish-deb.sh")).unwrap();
        for host in ["h1", "h2"].map(|name| lab.host(name)) {
            host.sh(&format!("set -- app=1 lib=1 old=1 old=2 gone=1\n{publish}"));
            host.write("/etc/apt/sources.list.d/lab.list", "deb [trusted=yes] file:/srv/repo ./\n");
            for unit in ["web", "idle"] {
                let text = format!("[Service]\nExecStartPre=-/bin/sh -c 'cat /srv/conf >>/srv/{unit}'\nExecStart=/bin/sleep 600\n[Install]\nWantedBy=multi-user.target\n");
                host.write(&format!("/etc/systemd/system/{unit}.service"), &text);
            }
            host.sh("
                dpkg -i /srv/repo/old-1.deb /srv/repo/gone-1.deb; echo old >/srv/conf; systemctl start web
                useradd -u 1500 -G users -p HASH -c 'Some One' leaver; useradd -m stayer; groupadd joiner
                echo '1 2 * * * by-hand' | crontab -
            ");
        }
        let look = "
            sort /etc/passwd /etc/group; cut -d: -f1,2 /etc/shadow | sort; crontab -l; dpkg-query -W
            ls -A /home/stayer; systemctl is-active web idle || :; systemctl is-enabled idle || :
        ";
        let (host, other) = (lab.host("h1"), lab.host("h2"));
        let before = host.sh(look);
        lab.write("site.sls", "
            app: pkg.installed
            old: pkg.latest
            gone: pkg.removed
            team: group.present
            joiner: {user.present: [gid: joiner, groups: [team]]}
            stayer: {user.present: [shell: /bin/false, password: NEW, groups: [team]]}
            leaver: user.absent
            AAAAC3NzaC1lZDI1NTE5: {ssh_auth.present: [user: stayer, enc: ed25519]}
            backup: {cron.present: [minute: 5]}
            /srv/conf: {file.managed: [contents: new]}
            web: {service.running: [watch: [/srv/conf]]}
            idle: {service.running: [enable: True]}
        ");
        let job = id_of(&lab.push("apply site.sls").exits(0));
        let after = host.sh(look);
        lab.push(&format!("jobs undo {job} --test")).exits(0);
        let undo = id_of(&lab.push(&format!("jobs undo {job} -t h1")).exits(0));
        assert_eq!(host.sh(look), before);
        assert_eq!(host.read("/srv/web"), "old\nnew\nold\n");
        assert_eq!(other.sh(look), after);
        lab.push(&format!("jobs undo {undo}")).exits(0);
        assert_eq!(host.sh(look), after);
        assert!(host.sh("journalctl -t push").contains(&format!("job {job}: apply by root")));
    });
}
