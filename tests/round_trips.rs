//! How often a run waits for its host. These are counts, not times.

use crate::support::{Lab, repository};

/// Holds a first run and the next one to `most`. `$N` in `states` counts up to `copies`.
///
/// A busy machine can make a command outlast its request, so the best of a few tries counts.
#[track_caller]
fn assert_within(lab: &Lab, reset: &str, states: &str, copies: u32, most: [u32; 2]) {
    let states = states.replace("$N", "{{ n }}");
    lab.write("site.sls", &format!("{{% for n in range({copies}) %}}\n{states}\n{{% endfor %}}"));
    let mut counts = Vec::new();
    let is_within = (0..5).any(|_| {
        lab.host("h1").sh(reset);
        let pair = [(); 2].map(|()| lab.push("apply site.sls -v").exits(0).round_trips());
        counts.push(pair);
        pair[0] <= most[0] && pair[1] <= most[1]
    });
    assert!(is_within, "{counts:?} for {states}");
}

#[test]
#[ignore = "needs root and sshd: use tests/run"]
fn commands_share_round_trips() {
    let file = "/srv/$N: {file.managed: [contents: x, user: deploy]}\n";
    let guard = "onlyif: [{fun: file.file_exists, path: /etc/passwd}]";
    let call = "{{ salt.file.file_exists('/etc/passwd') }}";
    let trees = [
        ("echo $N: cmd.run".to_owned(), [4, 4]),
        (format!("{file}echo $N: cmd.run"), [5, 5]),
        (format!("{file}touch /srv/$N.done: {{cmd.run: [unless: test -e /srv/$N.done]}}"), [6, 3]),
        (format!("{file}echo x >/srv/$N.done: {{cmd.run: [unless: grep x /srv/$N.done]}}"), [6, 3]),
        (format!("{file}echo $N: {{cmd.run: [onchanges: [/srv/$N]]}}"), [6, 3]),
        (format!("{file}echo $N: {{cmd.wait: [watch: [/srv/$N]]}}"), [6, 3]),
        (format!("echo $N: {{cmd.run: [{guard}]}}"), [5, 5]),
        (format!("/srv/$N: {{file.managed: [contents: '{call}']}}"), [5, 4]),
        ("/srv/$N: {file.managed: [source: salt://cpus, template: jinja]}".to_owned(), [5, 4]),
    ];
    Lab::hosts(1).run(|lab| {
        lab.write("cpus", "{{ grains.num_cpus }}");
        for (states, most) in trees {
            assert_within(lab, "rm -f /srv/*", &states, 20, most);
        }
    });
}

#[test]
#[ignore = "needs root and sshd: use tests/run"]
fn packages_share_round_trips() {
    Lab::hosts(1).run(|lab| {
        let publish = std::fs::read_to_string(repository("tests/packages/publish-deb.sh")).unwrap();
        let host = lab.host("h1");
        host.sh(&format!("set -- p0=1 p1=1 p2=1 p3=1 p4=1\n{publish}"));
        host.write("/etc/apt/sources.list.d/lab.list", "deb [trusted=yes] file:/srv/repo ./\n");
        let reset = "dpkg --purge p0 p1 p2 p3 p4";
        assert_within(lab, reset, "p$N: pkg.installed", 5, [7, 2]);
        assert_within(lab, reset, "p$N: pkg.latest", 5, [8, 4]);
    });
}

#[test]
#[ignore = "needs root and sshd: use tests/run"]
fn services_share_round_trips() {
    Lab::hosts(1).systemd().run(|lab| {
        let unit = "[Service]\nExecStart=/bin/sleep 600\n";
        for number in 0..5 {
            lab.host("h1").write(&format!("/etc/systemd/system/s{number}.service"), unit);
        }
        let reset = "systemctl daemon-reload; systemctl stop s0 s1 s2 s3 s4";
        assert_within(lab, reset, "s$N: service.running", 5, [5, 2]);

        let states = r#"
n$N:
  file.managed: [name: /etc/systemd/system/n$N.service, contents: "[Service]\nExecStart=/bin/sleep 600\n[Install]\nWantedBy=multi-user.target"]
  cmd.run: [name: systemctl daemon-reload, onchanges: [file: n$N]]
  service.running: [enable: True]"#;
        let reset = "systemctl disable --now n0 n1 n2 n3 n4 || :; rm -f /etc/systemd/system/n?.service; systemctl daemon-reload";
        assert_within(lab, reset, states, 5, [5, 2]);
    });
}

#[test]
#[ignore = "needs root and sshd: use tests/run"]
fn users_share_round_trips() {
    Lab::hosts(1).run(|lab| {
        let states = "
u$N:
  user.present: [groups: [adm]]
  ssh_auth.present: [name: AAAAC3NzaC1lZDI1NTE5, enc: ssh-ed25519, user: u$N]
  file.append: [name: /home/u$N/.profile, text: more]
  cron.present: [name: 'true', user: u$N]";
        assert_within(lab, "for n in $(seq 0 7); do userdel -r u$n || :; done", states, 8, [6, 2]);
    });
}

#[test]
#[ignore = "needs root and sshd: use tests/run"]
fn the_calls_of_a_template_share_a_round_trip_in_its_first_run_too() {
    Lab::hosts(1).rtt(50).run(|lab| {
        lab.write("site.sls", "
            {% set first = salt.file.file_exists('/etc/passwd') %}
            {% do first or salt.log.warning('no passwd') %}
            {% do salt.cmd.run('tee -a /srv/3', stdin='once') %}
            {% for n in range(20) %}
            s{{ n }}: test.{{ 'succeed_with_changes' if salt.file.file_exists('/srv/' ~ n) else 'nop' }}
            {% endfor %}
        ");
        let run = lab.push("apply site.sls -v --out json").exits(0);
        assert_eq!((run.changed("h1"), lab.host("h1").read("/srv/3")), (vec!["s3"], "once".into()));
        assert!(run.round_trips() <= 6 && !run.stderr.contains("no passwd"), "{run}");
    });
}

#[test]
#[ignore = "needs root and sshd: use tests/run"]
fn a_template_s_reads_travel_with_the_grains_and_behind_its_command() {
    Lab::hosts(1).rtt(50).run(|lab| {
        lab.write("site.sls", "
            {% set before = salt.file.file_exists('/srv/flag') %}
            {% do salt.cmd.run('sh /srv/toggle') %}
            seen: {test.configurable_test_state: [comment: '{{ before }} {{ salt.file.file_exists('/srv/flag') }}']}
        ");
        let toggle = "echo >>/srv/count; rm /srv/flag || touch /srv/flag";
        let mut fewest = u32::MAX;
        // Reads behind a command that is slow, or that fails, are made again.
        for script in ["", "", "", "", "sleep 1;", "trap false EXIT;", ""] {
            let host = lab.host("h1");
            host.write("/srv/toggle", &format!("{script} {toggle}"));
            let expected = if host.has("/srv/flag") { "True False" } else { "False True" };
            let run = lab.push("apply site.sls -v --out json").exits(0);
            assert_eq!(run.state("h1", "seen")["comment"], expected);
            fewest = fewest.min(run.round_trips());
        }
        assert_eq!(lab.host("h1").read("/srv/count").len(), 7);
        assert!(fewest <= 3, "{fewest}");
    });
}

#[test]
#[ignore = "needs root and sshd: use tests/run"]
fn what_was_read_before_the_lock_was_had_is_read_again() {
    Lab::hosts(1).run(|lab| {
        let seen = "{{ salt.file.file_exists('/srv/flag') }}";
        lab.write(
            "site.sls",
            &format!("seen: {{test.configurable_test_state: [comment: 'is {seen}']}}"),
        );
        lab.push("apply site.sls").exits(0).prints("is False");
        let wait = "touch /srv/began; until test -e /srv/go; do sleep 0.05; done; touch /srv/flag";
        lab.write("other.sls", &format!("'{wait}': cmd.run"));
        let other = lab.start("apply other.sls");
        lab.host("h1").wait_for("/srv/began");
        let waiting = lab.start("apply site.sls");
        waiting.wait_for_notice("is busy");
        lab.host("h1").sh("touch /srv/go");
        other.finish().exits(0);
        waiting.finish().exits(0).prints("is True");
    });
}
