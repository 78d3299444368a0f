//! `push salt-ssh`. What is expected here is what salt-ssh 3008 prints, unless a comment says otherwise.

use crate::support::{Lab, Run, Sandbox, Value, json};

fn site() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox
        .write("conf/master", "{file_roots: {base: [states]}, pillar_roots: {base: [pillar]}, ssh_list_nodegroups: {one: [a]}}")
        .write("conf/roster", "{a: {transport: local, grains: {role: web}}, b: {transport: local}}")
        .write("Saltfile", "salt-ssh: {config_dir: conf}")
        .write("pillar/top.sls", "base: {'*': [app]}")
        .write("pillar/app.sls", r#"app: {port: 80, tags: [a, {b: 1}, [c]], none: null, e: {}, text: "one\ntwo"}"#)
        .write("states/top.sls", "base: {a: [good, more]}")
        .write("states/good.sls", "calm: {test.nop: [name: 'port {{ pillar.app.port }}']}")
        .write("states/more.sls", "{include: [good], many: {test.nop: [names: [x, y], require_in: [test: calm]]}}")
        .write("states/mixed.sls", "{new: test.succeed_with_changes, bad: test.fail_without_changes, calm: test.nop}")
        .write("states/broken.sls", "{{ nope }}");
    sandbox
}

fn salt_ssh(sandbox: &Sandbox, arguments: &str) -> Run {
    sandbox.push(&format!("salt-ssh {arguments}"))
}

/// The value of the host `a`.
#[track_caller]
fn answer(sandbox: &Sandbox, arguments: &str, status: i32) -> Value {
    salt_ssh(sandbox, &format!("a {arguments} --out json")).exits(status).json()["a"].clone()
}

/// With each run of digits in a time as `N`.
fn timeless(run: &Run) -> String {
    let words = run.stdout.split_inclusive([' ', '\n']).map(|word| {
        let is_time = word.contains('.') && word.trim().chars().all(|c| "0123456789.:".contains(c));
        if is_time { format!("N{}", &word[word.len() - 1..]) } else { word.to_owned() }
    });
    words.collect()
}

#[test]
fn json_is_one_document_a_host_or_one_for_all() {
    let site = site();
    let streamed = salt_ssh(&site, "'*' test.ping --out=json --max-procs 1").exits(0);
    assert_eq!(streamed.stdout, "{\n    \"a\": true\n}\n{\n    \"b\": true\n}\n");
    let whole = salt_ssh(&site, "--out json -s '*' test.ping --out-indent -1").exits(0);
    assert_eq!(whole.stdout, "{\"a\": true, \"b\": true}\n");
}

#[test]
fn a_link_takes_the_place_of_salt_ssh() {
    let run = site().sh("ln -s $PUSH salt-ssh; ./salt-ssh a test.ping; ./salt-ssh --version");
    assert!(run.stdout.starts_with("a:\n    True\nsalt-ssh (push) "), "{run}");
}

#[test]
fn functions_and_commands_have_salts_shapes() {
    let site = site();
    assert_eq!(answer(&site, "cmd.run 'echo hi; exit 3'", 20), "hi");
    assert_eq!(answer(&site, "cmd.retcode 'exit 3'", 20), 3);
    assert_eq!(answer(&site, "grains.get role", 0), "web");
    assert_eq!(answer(&site, "test.arg 'x=[1] # y' --no-parse x", 0)["kwargs"]["x"], "[1] # y");
    assert_eq!(
        answer(&site, "-r echo [1, 2]", 0),
        json!({ "stdout": "[1, 2]\n", "stderr": "", "retcode": 0, "parsed": [1, 2] })
    );
    assert_eq!(
        answer(&site, "-r 'echo hi; exit 3'", 20),
        json!({ "stdout": "hi\n", "stderr": "", "retcode": 3, "parsed": null, "_error": "The command resulted in a non-zero exit code" })
    );
    assert_eq!(
        answer(&site, "sys.list_functions sys", 0),
        json!(["sys.list_functions", "sys.list_modules"])
    );
    assert_eq!(answer(&site, "sys.list_modules 'cm*'", 0), json!(["cmd"]));
    assert_eq!(answer(&site, "test.echo", 20), "test.echo: `text` is required");
    // Salt wraps the complaint in an object.
    assert!(answer(&site, "no.such", 20).as_str().unwrap().contains("no.such"));
}

#[test]
fn values_are_laid_out_as_by_salt() {
    let site = site();
    let printed = |arguments| salt_ssh(&site, arguments).exits(0).stdout;
    let nested = "
        a:
            ----------
            e:
                ----------
            none:
                None
            port:
                80
            tags:
                - a
                |_
                  ----------
                  b:
                      1
                |_
                  - c
            text:
                one
                two
    ";
    assert_eq!(printed("a pillar.get app"), unindent::unindent(nested));
    assert_eq!(printed("a pillar.get app:text --out txt"), "a: one\na: two\n");
    assert_eq!(printed("a pillar.get app:tags --out raw"), "{'a': ['a', {'b': 1}, ['c']]}\n");
    assert_eq!(printed("a pillar.get app:tags --out yaml"), "a:\n- a\n- b: 1\n- - c\n");
    for _ in 0..2 {
        assert_eq!(printed("a test.ping --out-file log --out-file-append"), "");
    }
    assert_eq!(site.read("log"), "a:\n    True\n".repeat(2));
    salt_ssh(&site, "a test.ping --out-file /dev/full").exits(1).warns("could not write");
}

#[test]
fn states_are_laid_out_as_by_salt() {
    let site = site();
    let full = timeless(&salt_ssh(&site, "a state.apply good pillar='{app: {port: 81}}'").exits(0));
    let (state, summary) = full.split_once("\n\n").unwrap();
    assert_eq!(
        state.lines().filter(|line| !line.contains("Comment: ")).collect::<Vec<_>>(),
        [
            "a:",
            "----------",
            "          ID: calm",
            "    Function: test.nop",
            "        Name: port 81",
            "      Result: True",
            "     Started: N",
            "    Duration: N ms",
            "     Changes:   ",
        ]
    );
    let totals = "Summary for a\n------------\nSucceeded: 1\nFailed:    0\n------------\nTotal states run:     1\n";
    assert!(summary.starts_with(totals), "{summary}");

    let terse =
        salt_ssh(&site, "a state.sls mixed test=True --state-output terse --state-verbose False");
    let terse = timeless(&terse.exits(20));
    assert!(
        terse.starts_with(
            "a:\n  Name: new - Function: test.succeed_with_changes - Result: Differs - Started: N - Duration: N ms\n  \
             Name: bad - Function: test.fail_without_changes - Result: Failed - Started: N - Duration: N ms\n\n"
        ) && terse.contains("Succeeded: 2 (unchanged=1, changed=1)\nFailed:    1\n"),
        "{terse}"
    );
    assert_eq!(answer(&site, "state.apply good", 0)["test_|-calm_|-port 80_|-nop"]["result"], true);
    assert!(
        answer(&site, "state.apply broken", 20)[0].as_str().unwrap().starts_with("broken.sls:1")
    );
}

#[test]
fn a_new_file_is_reported_as_by_salt() {
    let site = site();
    let path = site.path("new").display().to_string();
    // A top-level file's `tpldir` is a dot, which stands for the root.
    let source = "source: 'salt://{{ tpldir }}/good.sls'";
    site.write("states/new.sls", &format!("new: {{file.managed: [name: {path}, {source}]}}"));
    for (test, key, change) in [("True", "newfile", &*path), ("False", "diff", "New file")] {
        let states = answer(&site, &format!("state.apply new test={test}"), 0);
        assert_eq!(states[format!("file_|-new_|-{path}_|-managed")]["changes"][key], change);
    }
}

#[test]
fn a_job_can_be_traced_and_found_by_its_id() {
    let site = site();
    let run = salt_ssh(&site, "a test.ping -v -l debug").exits(0).warns("test.ping");
    let id = run.stdout.lines().next().unwrap().strip_prefix("Executing job with jid ").unwrap();
    site.push(&format!("jobs show {id} --out json")).exits(0).prints(r#""return": true"#);
}

#[test]
fn the_tree_can_be_inspected() {
    let site = site();
    let high = json!({
        "many": {
            "test": [{ "names": ["x", "y"] }, { "require_in": [{ "test": "calm" }] }, "nop", { "order": 10001 }],
            "__sls__": "more", "__env__": "base",
        },
        "calm": {
            "test": [{ "name": "port 80" }, "nop", { "order": 10000 }, { "require": [{ "test": "many" }] }],
            "__sls__": "good", "__env__": "base", "__sls_included_from__": ["more"],
        },
    });
    assert_eq!(answer(&site, "state.show_sls more test=True", 0), high);
    assert_eq!(answer(&site, "state.show_highstate", 0)["many"], high["many"]);
    let tops = salt_ssh(&site, "'*' state.show_top --out json --static").exits(0);
    assert_eq!(tops.json(), &json!({ "a": { "base": ["good", "more"] }, "b": {} }));
    assert_eq!(answer(&site, "state.sls_exists good,more", 0), true);
    assert_eq!(answer(&site, "state.sls_exists absent", 20), false);
    assert!(answer(&site, "state.show_sls broken", 20).is_array());
    for call in ["state.high '{x: {test: [nop]}}'", "state.low '{state: test, fun: nop, name: x}'"]
    {
        assert_eq!(answer(&site, call, 0)["test_|-x_|-x_|-nop"]["result"], true);
    }
}

#[test]
fn each_kind_of_target_picks_its_hosts() {
    let site = site();
    for (target, hosts) in [
        ("'[b]'", json!({ "b": true })),
        ("-E 'a|c'", json!({ "a": true })),
        ("-L a,b", json!({ "a": true, "b": true })),
        ("-L 'a b'", json!({ "a": true, "b": true })),
        ("-N one", json!({ "a": true })),
        ("root@a", json!({ "a": true })),
        // Under salt-ssh these match nothing.
        ("-G 'role:w*'", json!({ "a": true })),
        ("-P 'role:w.b'", json!({ "a": true })),
        ("-C 'not a'", json!({ "b": true })),
    ] {
        let run = salt_ssh(&site, &format!("{target} test.ping --out json -s")).exits(0);
        assert_eq!(run.json(), &hosts, "{target}");
    }
    // salt-ssh exits with 0.
    let run = salt_ssh(&site, "'z*' test.ping --out json -s").exits(1).warns("no host matches");
    assert_eq!(run.json(), &json!({}));
    let listed = salt_ssh(&site, "-H --out json").exits(0);
    assert_eq!(
        listed.json(),
        &json!({ site.path("conf/roster").to_str().unwrap(): { "a": "a", "b": "b" } })
    );
}

#[test]
fn the_command_line_wins_over_the_saltfile_and_that_over_the_master() {
    let site = site();
    site.write("conf/master.d/out.conf", "output: txt");
    assert_eq!(salt_ssh(&site, "a test.ping").stdout, "a: True\n");
    site.write("other/states/own.sls", "own: test.nop").write(
        "Saltfile",
        "salt-ssh: {config_dir: conf, output: raw, ssh_wipe: True, ssh_log_file: log, file_roots: {base: [other/states]}}",
    );
    assert_eq!(salt_ssh(&site, "a state.sls_exists own").stdout, "{'a': True}\n");
    assert_eq!(salt_ssh(&site, "a test.ping --out nested").stdout, "a:\n    True\n");
    site.write("Saltfile", "salt-ssh: {ssh_max_procs: many}");
    salt_ssh(&site, "a test.ping").exits(64).warns("in the Saltfile").warns("many");
    salt_ssh(&site, "a test.ping --saltfile absent").exits(64).warns("absent");
    site.sh("rm Saltfile; SALT_CONFIG_DIR=conf $PUSH salt-ssh a test.ping").exits(0);
}

#[test]
fn options_for_the_bundle_do_nothing_and_those_that_push_lacks_are_refused() {
    let site = site();
    let idle = "-t -w -W --refresh --relenv --thin-extra-modules a --min-extra-modules=b --thin-exclude-saltexts \
                --extra-filerefs salt://x --python3-bin python3 --hard-crash -l quiet --no-color";
    assert_eq!(answer(&site, &format!("test.ping {idle}"), 0), true);
    for option in ["--pre-flight", "--update-roster", "--remote-port-forwards 1:a:2", "--jid 1"] {
        let name = option.split(' ').next().unwrap();
        salt_ssh(&site, &format!("a test.ping {option}"))
            .exits(64)
            .warns(&format!("push has no {name}"));
    }
    for usage in
        ["a", "a test.ping --bogus", "a test.ping --roster scan", "a test.ping --out table"]
    {
        salt_ssh(&site, usage).exits(64);
    }
    salt_ssh(&site, "a test.ping --askpass").exits(1).warns("needs a terminal");
}

#[test]
#[ignore = "needs root and sshd: use tests/run"]
fn login_options_fill_what_the_roster_leaves_open() {
    Lab::hosts(1).run(|lab| {
        let entry = lab.entry("h1");
        std::fs::copy(lab.ssh_file("id_ed25519"), lab.path("key")).unwrap();
        std::fs::remove_file(lab.ssh_file("id_ed25519")).unwrap();
        lab.write("master", "root_dir: .");
        lab.set_entry("h1", json!({ "user": null, "priv": null }));
        lab.set_entry("closed", json!({ "host": "127.0.0.1", "port": 1 }));
        let whoami = |target: &str, options: &str, status| {
            let run =
                lab.push(&format!("salt-ssh -c . {target} cmd.run whoami --out json {options}"));
            let run = run.exits(status);
            run.json().as_object().unwrap().values().next().unwrap().as_str().unwrap().to_owned()
        };
        assert!(whoami("h1", "", 20).starts_with("ssh: "));
        assert!(whoami("closed", "", 20).starts_with("ssh: "));
        assert_eq!(whoami("h1", "--priv key", 0), "root");
        assert_eq!(whoami("h1", "--priv key --user deploy", 0), "deploy");
        assert_eq!(whoami("h1", "--priv key --user deploy --sudo", 0), "root");

        lab.sh("install -D key etc/salt/pki/master/ssh/salt-ssh.rsa").exits(0);
        let address = format!("deploy@{}", entry["host"].as_str().unwrap());
        assert_eq!(whoami(&address, &format!("--ssh-option Port={}", entry["port"]), 0), "deploy");

        std::fs::remove_file(lab.ssh_file("known_hosts")).unwrap();
        assert!(whoami("h1", "", 20).contains("is unknown"));
        assert_eq!(whoami("h1", "--no-host-keys", 0), "root");
        assert!(!lab.ssh_file("known_hosts").exists());
        assert_eq!(whoami("h1", "-i", 0), "root");
        lab.set_entry("h1", json!({ "user": "deploy" }));
        assert_eq!(whoami("h1", "--user root", 0), "deploy");
    });
}

#[test]
#[ignore = "needs root and sshd: use tests/run"]
fn a_deployed_key_takes_the_place_of_the_password() {
    Lab::hosts(2).sshd("MaxSessions 1").run(|lab| {
        lab.write("master", &format!("root_dir: {}", lab.path("").display()));
        for name in ["h1", "h2"] {
            lab.set_entry(name, json!({ "user": "deploy", "sudo": true, "priv": null }));
            lab.host(name).sh("echo deploy:open-sesame | chpasswd; printf '# no newline' >~deploy/.ssh/authorized_keys");
        }
        lab.host("h2").sh("rm -r ~deploy/.ssh; usermod -s /usr/bin/tcsh deploy");
        let ping = |options: &str| lab.push(&format!("salt-ssh -c . '*' test.ping {options}"));
        ping("").exits(20);
        ping("--key-deploy --passwd open-sesame").exits(0);
        ping("--key-deploy --passwd open-sesame").exits(0);
        ping("").exits(0);

        let key = lab.read("etc/salt/pki/master/ssh/salt-ssh.rsa.pub");
        let path = "/home/deploy/.ssh/authorized_keys";
        assert_eq!(lab.host("h1").read(path), format!("# no newline\n{key}"));
        assert_eq!(lab.host("h2").read(path), key);
        assert_eq!(lab.host("h2").sh(&format!("stat -c '%U %a' {path}")), "deploy 600\n");
    });
}
