//! What a new user gets: the starter tree, completions, man pages, the crates and the Debian package.
//! `tests/cargo-install` tries `cargo install`.

use std::path::Path;
use std::process::Command;

use crate::support::{Lab, Running, Sandbox, json, repository};

#[test]
fn the_starter_tree_applies_once_and_follows_its_pillar() {
    let sandbox = Sandbox::new();
    sandbox.push("init new/tree").exits(0).prints("wrote new/tree/site.sls");
    let push = |arguments| {
        let mut command = sandbox.command(arguments);
        Running::spawn(command.current_dir(sandbox.path("new/tree")).env("HOME", sandbox.path("")))
            .finish()
    };
    push("check").exits(0);
    let all = ["folder", "greeting", "announce"];
    assert_eq!(push("apply --test --out json").exits(0).changed("local"), all);
    assert!(!sandbox.path("push-starter").exists());
    assert_eq!(push("apply --out json").exits(0).changed("local"), all);
    assert!(sandbox.read("push-starter/greeting.txt").starts_with("Hello from local, which runs "));
    push("apply site.sls --fail-on-change").exits(0);
    push("apply --pillar '{site: {greeting: Hi}}'").exits(0).prints("Hi from local");
}

#[test]
fn init_writes_nothing_if_any_of_its_files_is_there() {
    let sandbox = Sandbox::new();
    sandbox.write("tree/pillar/site.sls", "mine");
    std::os::unix::fs::symlink("../elsewhere", sandbox.path("tree/top.sls")).unwrap();
    sandbox.push("init tree").exits(1).warns("already has top.sls, pillar/site.sls");
    assert_eq!(sandbox.read("tree/pillar/site.sls"), "mine");
    assert!(!sandbox.path("tree/roster").exists() && !sandbox.path("elsewhere").exists());
    sandbox.push("init roster").exits(1).warns("cannot write roster/roster");
}

#[test]
fn bash_completes_commands_options_and_values() {
    let run = Sandbox::new().sh(r#"
        source <("$PUSH" completions bash)
        for line in 'push app' 'push apply --max-f' 'push graph --out mer'; do
          read -ra COMP_WORDS <<<"$line"
          COMP_CWORD=$((${#COMP_WORDS[@]} - 1))
          _push push "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"
          echo "${COMPREPLY[@]}"
        done
    "#);
    assert_eq!(run.exits(0).stdout, "apply\n--max-fail\nmermaid\n");
}

#[test]
#[ignore = "needs root and sshd: use tests/run"]
fn the_debian_package_brings_a_push_that_runs_the_example() {
    Lab::hosts(1).run(|lab| {
        let (script, host) = (repository("packaging/deb"), lab.host("h1"));
        let (script, folder) = (script.display(), host.path("/tmp"));
        let build = format!("'{script}' \"$PUSH\" '{}'", folder.display());
        lab.sh(&format!("DPKG_DEB_COMPRESSOR_TYPE=none {build}")).exits(0);
        // Container images tell dpkg to leave out documentation.
        host.sh("rm -f /etc/dpkg/dpkg.cfg.d/*; dpkg --install /tmp/push_*.deb; dpkg --verify push");

        let as_user = |script: &str| host.sh(&format!("su - deploy -c {}", quoted(script)));
        as_user("push apply /usr/share/doc/push/examples/hello/site.sls");
        assert!(host.read("/tmp/push-example/app/app.conf").contains("port = 8080\n"));
        as_user("push init tree && cd tree && push apply && push apply --fail-on-change");
        assert!(host.has("/home/deploy/push-starter/greeting.txt"));

        assert!(as_user("man push").contains("EXIT STATUS"));
        let page = as_user("man push-apply");
        assert!(page.contains("--max-fail") && page.contains("EXAMPLES"), "{page}");
        assert!(as_user("fish -c 'complete -C \"push app\"'").starts_with("apply\t"));
        let loaded = as_user("zsh -c 'autoload compinit; compinit -D; echo $_comps[push]'");
        assert_eq!(loaded, "_push\n");

        host.sh("dpkg --purge push");
        assert!(!host.has("/usr/bin/push") && !host.has("/usr/share/doc/push"));
    });
}

fn quoted(word: &str) -> String {
    shlex::try_quote(word).unwrap().into_owned()
}

#[test]
fn every_crate_has_its_metadata_and_licences_and_no_unused_dependency() {
    let mut cargo = Command::new(env!("CARGO"));
    cargo.args(["metadata", "--no-deps", "--offline", "--format-version=1"]);
    let metadata = Running::spawn(cargo.current_dir(repository(""))).finish().exits(0);
    let packages = metadata.json()["packages"].as_array().unwrap();
    assert!(!packages.is_empty());
    for package in packages {
        let name = &package["name"];
        assert_eq!(package["license"], "MIT OR Apache-2.0", "{name}");
        for key in ["description", "rust_version", "readme", "keywords", "categories"] {
            assert!(![json!(null), json!([])].contains(&package[key]), "{name} has no {key}");
        }
        let folder = Path::new(package["manifest_path"].as_str().unwrap()).parent().unwrap();
        for licence in ["LICENSE-MIT", "LICENSE-APACHE"] {
            assert!(folder.join(licence).is_file(), "{name} has no {licence}");
        }

        let targets = package["targets"].as_array().unwrap().iter();
        let roots: Vec<_> = targets.map(|it| Path::new(it["src_path"].as_str().unwrap())).collect();
        let lint = "#![cfg_attr(not(test), warn(unused_crate_dependencies))]";
        let is_linted = |root| std::fs::read_to_string(root).unwrap().contains(lint);
        assert!(roots.iter().any(is_linted), "{name} lacks {lint}");
        // That lint cannot judge what only tests use.
        let dependencies = package["dependencies"].as_array().unwrap().iter();
        for dependency in dependencies.filter(|dependency| dependency["kind"] == "dev") {
            let used = dependency["name"].as_str().unwrap().replace('-', "_") + "::";
            let mut grep = Command::new("grep");
            grep.args(["-rqF", &used]).args(roots.iter().map(|root| root.parent().unwrap()));
            assert!(grep.status().unwrap().success(), "{name} does not use {used}");
        }
    }
}
