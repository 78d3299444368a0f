//! `pkg.*` and `pkgrepo.*` against the real package managers, each with a small local repository.

mod apk;
mod apt;

use crate::support::{Lab, Run, Value, json, repository};

fn apply(lab: &Lab, states: &str) -> Run {
    lab.write("site.sls", states);
    lab.push("apply site.sls --out json")
}

fn call(lab: &Lab, function: &str) -> Value {
    let run = lab.push(&format!("call h1 {function} --out json")).exits(0);
    run.json()["h1"]["return"].clone()
}

/// `packages` are words such as `old=1.0-1`.
fn publish(lab: &Lab, format: &str, packages: &str) {
    let script = repository(&format!("tests/packages/publish-{format}.sh"));
    let script = std::fs::read_to_string(script).unwrap();
    lab.host("h1").sh(&format!("set -- {packages}\n{script}"));
}

/// Debian keeps rpm's database in the user's home, which dnf and zypper disagree about.
fn become_rpm_host(lab: &Lab, id: &str) {
    lab.host("h1").sh(&format!(
        "
        rm /etc/os-release; echo ID={id} >/etc/os-release
        mkdir -p /etc/rpm; echo '%_dbpath /var/lib/rpm' >/etc/rpm/macros
    "
    ));
}

struct Story {
    format: &'static str,
    extension: &'static str,
    /// The arguments of `pkgrepo.managed`, its name first.
    repository: &'static str,
    has_holds: bool,
}

/// The same states, whatever the manager.
fn converge(lab: &Lab, story: &Story) {
    let Story { format, extension, repository, .. } = story;
    publish(lab, format, "app=1.0-1 lib=1.0-1 old=1.0-1 old=2.0-1 pinned=1.0-1 loose=1.0-1");
    let file = |package: &str| format!("/srv/repo/{package}.{extension}");
    std::fs::copy(
        lab.host("h1").path(&file("loose-1.0-1")),
        lab.path(&format!("loose.{extension}")),
    )
    .unwrap();
    let states = format!(
        "
        lab: {{pkgrepo.managed: [{repository}]}}
        app: pkg.installed
        pinned: {{pkg.installed: [version: '1.*']}}
        files: {{pkg.installed: [sources: [old: {}, loose: 'salt://loose.{extension}']]}}
    ",
        file("old-1.0-1")
    );
    lab.write("site.sls", &states);
    assert_eq!(lab.push("apply site.sls --test --out json").exits(0).changed("h1").len(), 4);
    assert_eq!(call(lab, "pkg.list_pkgs"), json!({}));

    let run = apply(lab, &states).exits(0);
    let new = json!({ "old": "", "new": "1.0-1" });
    assert_eq!(run.state("h1", "app")["changes"], json!({ "app": new, "lib": new }));
    assert_eq!(run.state("h1", "files")["changes"], json!({ "old": new, "loose": new }));
    assert_eq!(apply(lab, &states).exits(0).changed("h1"), [""; 0]);
    assert_eq!(call(lab, "pkg.list_upgrades"), json!({ "old": "2.0-1" }));

    let run = apply(
        lab,
        &format!(
            "
        up: {{pkg.latest: [pkgs: [old, app]]}}
        down: {{pkg.installed: [sources: [old: {}]]}}
        all: pkg.uptodate
        again: {{pkg.installed: [name: pinned, reinstall: True]}}
        unknown: pkg.installed
        too-new: {{pkg.installed: [name: app, version: '>=3']}}
        gone: {{pkg.purged: [pkgs: [app, loose, unknown]]}}
    ",
            file("old-1.0-1")
        ),
    )
    .exits(2);
    assert_eq!(run.changed("h1"), ["up", "down", "all", "again", "gone"], "{run}");
    for state in run.states("h1") {
        assert_eq!(state["result"], state["changes"] != json!({}), "{state}");
    }
    assert_eq!(call(lab, "pkg.version old app"), json!({ "old": "2.0-1", "app": "" }));

    let held = "old: {pkg.installed: [version: 1.0-1, hold: True]}\nall: pkg.uptodate";
    if story.has_holds {
        assert_eq!(apply(lab, held).exits(0).changed("h1"), ["old"]);
        assert_eq!(apply(lab, held).exits(0).changed("h1"), [""; 0]);
        assert_eq!(
            apply(lab, "old: pkg.unheld\nall: pkg.uptodate").exits(0).changed("h1"),
            ["old", "all"]
        );
    } else {
        apply(lab, "old: pkg.held").exits(2).prints("cannot hold");
    }

    let absent = format!("lab: {{pkgrepo.absent: [{}]}}", repository.split(',').next().unwrap());
    assert_eq!(apply(lab, &absent).exits(0).changed("h1"), ["lab"]);
    assert_eq!(apply(lab, &absent).exits(0).changed("h1"), [""; 0]);
    assert_eq!(lab.host("h1").sh("ls /var/tmp | grep push || :"), "");
}

const RPM: Story = Story {
    format: "rpm",
    extension: "rpm",
    repository: "name: lab, humanname: The lab, baseurl: 'file:///srv/repo', gpgcheck: False",
    has_holds: true,
};

/// Runs `test` on a host with this machine's tools, and on one with those of Debian sid.
fn on_both_releases(test: impl Fn(&Lab)) {
    Lab::hosts(1).run(&test);
    Lab::hosts(1).sid().run(&test);
}

/// Debian sid installs dnf 5 under its own name only.
fn become_dnf_host(lab: &Lab) {
    become_rpm_host(lab, "fedora");
    lab.host("h1").sh("mkdir -p /etc/yum.repos.d; [ -e /usr/bin/dnf ] || ln -s dnf5 /usr/bin/dnf");
}

#[test]
#[ignore = "needs root and sshd: use tests/run"]
fn apt_converges() {
    let repository =
        "name: 'deb [trusted=yes] file:/srv/repo ./', file: /etc/apt/sources.list.d/lab.sources";
    on_both_releases(|lab| {
        converge(lab, &Story { format: "deb", extension: "deb", repository, has_holds: true })
    });
}

#[test]
#[ignore = "needs root and sshd: use tests/run"]
fn dnf_converges() {
    Lab::hosts(1).stocked().run(|lab| {
        become_dnf_host(lab);
        lab.host("h1").sh("
            dpkg-deb --fsys-tarfile /opt/packages/dnf-plugins-core_* |
                tar -x -C / --wildcards '*versionlock*' '*/dnfpluginscore/*'
            touch /etc/dnf/plugins/versionlock.list
        ");
        converge(lab, &RPM);
    });
}

#[test]
#[ignore = "needs root and sshd: use tests/run"]
fn dnf5_converges_and_its_lock_is_waited_for() {
    Lab::hosts(1).sid().run(|lab| {
        become_dnf_host(lab);
        converge(lab, &RPM);
        lab.host("h1").write_program(
            "/srv/lock",
            "
            #!/usr/bin/python3
            import fcntl, os, time
            file = open('/var/lib/dnf/system-repo.lock', 'a')
            os.fork() and os._exit(0)
            fcntl.lockf(file, fcntl.LOCK_EX)
            open('/srv/locked', 'w')
            time.sleep(600)
        ",
        );
        lab.push("run h1 '/srv/lock; until [ -e /srv/locked ]; do sleep 0.1; done'").exits(0);
        lab.write("site.sls", "old: pkg.removed");
        lab.push("apply site.sls --lock-wait 1 --timeout 120").exits(2).prints("gave up after 1 s");
    });
}

#[test]
#[ignore = "needs root and sshd: use tests/run"]
fn dnf_heeds_priorities_and_excludes() {
    on_both_releases(|lab| {
        become_dnf_host(lab);
        publish(lab, "rpm", "old=1.0-1 old=2.0-1");
        lab.host("h1")
            .sh("mv /srv/repo /srv/base; rm -r /tmp/build; rpm -i /srv/base/old-1.0-1.rpm");
        publish(lab, "rpm", "old=3.0-1 extra=1.0-1");
        lab.host("h1").write(
            "/etc/yum.repos.d/lab.repo",
            "
            [base]
            baseurl=file:///srv/base
            gpgcheck=0
            priority=1
            [more]
            baseurl=file:///srv/repo
            gpgcheck=0
            excludepkgs=extra
        ",
        );
        let states = "old: pkg.latest\nextra: {pkg.installed: [disableexcludes: all]}";
        assert_eq!(apply(lab, states).exits(0).changed("h1"), ["old", "extra"]);
        assert_eq!(apply(lab, states).exits(0).changed("h1"), [""; 0]);
        assert_eq!(call(lab, "pkg.list_pkgs"), json!({ "old": "2.0-1", "extra": "1.0-1" }));
        apply(lab, "unknown: pkg.latest").exits(2).prints("no repository has unknown");
    });
}

#[test]
#[ignore = "needs root and sshd: use tests/run"]
fn zypper_converges() {
    on_both_releases(|lab| {
        become_rpm_host(lab, "opensuse-leap");
        lab.host("h1").sh("rm -f /etc/zypp/systemCheck; mkdir -p /etc/zypp/repos.d; printf '[main]\\ngpgcheck = off\\n' >/etc/zypp/zypp.conf");
        converge(lab, &RPM);
    });
}

#[test]
#[ignore = "needs root and sshd: use tests/run"]
fn pacman_converges() {
    on_both_releases(|lab| {
        lab.host("h1").sh("
            rm /etc/os-release; echo ID=arch >/etc/os-release
            printf '[options]\\nSigLevel = Never\\n' >/etc/pacman.conf
        ");
        let repository = "name: lab, baseurl: 'file:///srv/repo', gpgcheck: False";
        converge(
            lab,
            &Story { format: "pacman", extension: "pkg.tar", repository, has_holds: false },
        );
    });
}

#[test]
#[ignore = "needs root and sshd: use tests/run"]
fn a_section_changes_in_place_and_its_neighbours_stay() {
    Lab::hosts(1).run(|lab| {
        become_rpm_host(lab, "fedora");
        let (host, path) = (lab.host("h1"), "/etc/yum.repos.d/both.repo");
        let other = "\n# about the other\n[other]\nbaseurl=file:///other\n";
        host.write(path, &format!("[lab]\nname=Lab\nmirrorlist=file:///a\n file:///b\ngpgcheck = yes\n{other}"));
        let states = "lab: {pkgrepo.managed: [baseurl: 'file:///c', gpgcheck: True, priority: 5, onlyif: 'true']}";
        assert_eq!(apply(lab, states).exits(0).changed("h1"), ["lab"]);
        assert_eq!(host.read(path), format!("[lab]\nname=Lab\ngpgcheck = yes\nbaseurl=file:///c\npriority=5\n{other}"));
        assert_eq!(apply(lab, states).exits(0).changed("h1"), [""; 0]);
        apply(lab, "lab: pkgrepo.absent").exits(0);
        assert_eq!(host.read(path), other);
    });
}

#[test]
#[ignore = "needs root and sshd: use tests/run"]
fn alternatives_are_offered_chosen_and_removed() {
    Lab::hosts(1).run(|lab| {
        let host = lab.host("h1");
        host.sh("
            touch /srv/low /srv/low.1 '/srv/so high'
            update-alternatives --install /srv/tool tool /srv/low 5 --slave /srv/tool.1 tool.1 /srv/low.1
        ");
        let states = "
            low: {alternatives.install: [name: tool, link: /srv/tool, path: /srv/low, priority: 10]}
            high: {alternatives.install: [name: tool, link: /srv/tool, path: /srv/so high, priority: 20]}
            choose: {alternatives.set: [name: tool, path: /srv/low]}
        ";
        assert_eq!(apply(lab, states).exits(0).changed("h1"), ["low", "high", "choose"]);
        assert_eq!(apply(lab, states).exits(0).changed("h1"), [""; 0]);
        assert_eq!(host.sh("readlink -f /srv/tool /srv/tool.1"), "/srv/low\n/srv/low.1\n");

        assert_eq!(apply(lab, "tool: alternatives.auto").exits(0).changed("h1"), ["tool"]);
        assert_eq!(call(lab, "alternatives.show_current tool"), "/srv/so high");
        let removal = "tool: {alternatives.remove: [path: /srv/so high]}";
        assert_eq!(apply(lab, removal).exits(0).state("h1", "tool")["changes"], json!({ "path": "/srv/low" }));
        assert_eq!(apply(lab, removal).exits(0).changed("h1"), [""; 0]);
        apply(lab, "tool: {alternatives.set: [path: /srv/so high]}").exits(2);
        assert_eq!(call(lab, "alternatives.show_current none"), false);
    });
}

#[test]
#[ignore = "needs root and sshd: use tests/run"]
fn debconf_takes_answers_once_and_hides_passwords() {
    Lab::hosts(1).run(|lab| {
        let states = r#"
            lab:
              debconf.set:
                - data:
                    lab/text: {type: string, value: 'it''s $(odd) # \ too'}
                    lab/flag: {type: boolean, value: True}
                    lab/secret: {type: password, value: hunter2}
        "#;
        lab.write("site.sls", states);
        for run in [lab.push("apply site.sls --test --out json"), apply(lab, states)] {
            assert!(run.changed("h1") == ["lab"] && !run.stdout.contains("hunter2"), "{run}");
        }
        let answers =
            lab.host("h1").sh(r"printf 'get lab/%s\n' text flag secret | debconf-communicate");
        assert_eq!(answers, "0 it's $(odd) # \\ too\n0 true\n0 hunter2\n");
        assert_eq!(apply(lab, states).exits(0).changed("h1"), [""; 0]);
    });
}
