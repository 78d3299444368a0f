//! The reactor map, and what reaction files may say.

use super::{configure, lines, react_with, send, settles, start};
use crate::on_both_stores;
use crate::support::{Fault, Lab, Sandbox, json};

on_both_stores!(both_argument_styles_become_jobs, edits_are_seen_by_the_next_reaction);

const NOTE: &str = "
    note:
      cmd.run:
        - name: echo {{ pillar.word }} >> {{ grains.sandbox }}/log
";

fn both_argument_styles_become_jobs(sandbox: &Sandbox) {
    configure(sandbox, "");
    sandbox.write("note.sls", NOTE).write(
        "orch.sls",
        "
        step:
          salt.state:
            - tgt: local
            - sls: note
            - pillar: {word: {{ pillar.word }}}
    ",
    );
    sandbox.write(
        "react.sls",
        "
        {% set log = data.folder ~ '/log' %}
        new-runner:
          runner.state.orchestrate:
            - args:
              - mods: orch
              - pillar: {word: new-runner}
        old-runner:
          runner.state.orch:
            - mods: orch
            - pillar: {word: old-runner}
        old-runner-arg:
          runner.state.orchestrate:
            - arg: [orch]
            - kwarg: {pillar: {word: old-runner-arg}}
        new-apply:
          local.state.apply:
            - tgt: {{ data.id }}
            - args:
              - mods: note
              - pillar: {word: new-apply}
        old-apply:
          local.state.sls:
            - tgt: [local]
            - tgt_type: list
            - arg: [note, 'pillar={word: old-apply}']
        dry:
          local.state.apply:
            - tgt: 'G@kernel:Linux and loc*'
            - tgt_type: compound
            - arg: [note, test=True]
            - kwarg: {pillar: {word: dry}}
        alias:
          cmd.cmd.run:
            - tgt: '*'
            - arg: ['echo {{ tag }} >> {{ log }}']
        long-form:
          local:
            - cmd.run
            - tgt: local
            - kwarg: {cmd: 'echo {{ salt.cmd.run('echo asked') }} >> {{ log }}'}
    ",
    );
    let _reactor = start(sandbox);
    send(sandbox, "test/a", json!({ "id": "local", "folder": sandbox.path("") }));
    settles(sandbox, 8, 0);
    let words =
        ["asked", "new-apply", "new-runner", "old-apply", "old-runner", "old-runner-arg", "test/a"];
    assert_eq!(lines(sandbox, "log"), words);

    let listed = sandbox.push("reactor list -c . --out json").exits(0);
    let jobs = sandbox.push("jobs list").exits(0).stdout;
    for reaction in listed.json().as_object().unwrap().values() {
        assert!(jobs.contains(reaction["job"].as_str().unwrap()), "{reaction}\n{jobs}");
    }
}

#[test]
fn the_map_takes_paths_globs_and_a_file_of_its_own() {
    let sandbox = Sandbox::new();
    let folder = sandbox.path("");
    let reaction = |word: &str| {
        let command = format!("echo {word} >> {}/log", folder.display());
        format!(
            "\u{feff}same-id:\r\n  local.cmd.run:\r\n    - tgt: local\r\n    - arg: [{command}]\r\n"
        )
    };
    for name in ["absolute", "globbed/one", "globbed/two", "etc/beside", "dev/there"] {
        sandbox.write(&format!("{name}.sls"), &reaction(name));
    }
    sandbox.write("empty.sls", "{% if data.get('urgent') %}\nit: local.test.ping\n{% endif %}\n");
    sandbox.write("etc/master", "file_roots: {base: [.], dev: [dev]}\nreactor: map.yaml\n");
    let rules = json!([
        { "a/*": [sandbox.path("absolute.sls"), sandbox.path("globbed/*.sls"), "beside.sls"] },
        { "a/?": sandbox.path("absolute.sls") },
        { "[ab]/1": ["salt://there.sls?saltenv=dev"] },
        { "c": ["salt://empty.sls"] },
    ]);
    sandbox.write("etc/map.yaml", &rules.to_string()).write("master", "");
    let reactor = sandbox.start("reactor run -c etc");
    reactor.wait_for_notice(" is running");
    for tag in ["a/1", "c", "unmatched"] {
        sandbox.push(&format!("event send {tag} -c etc")).exits(0);
    }
    let status = settles(&sandbox, 5, 0);
    assert_eq!((&status["ignored"], &status["events"]["accepted"]), (&json!(1), &json!(2)));
    assert_eq!(
        lines(&sandbox, "log"),
        ["absolute", "dev/there", "etc/beside", "globbed/one", "globbed/two"]
    );
}

#[test]
fn bad_settings_are_refused_with_their_place() {
    let sandbox = Sandbox::new();
    for (setting, complaint) in [
        (
            "reactor_worker_threads: 0",
            "master:2: 'reactor_worker_threads' has an invalid value: integer `0`",
        ),
        ("reactor_worker_hwm: -1", "master:2: 'reactor_worker_hwm' has an invalid value"),
        ("reactor_max_depth: deep", "string \"deep\""),
        ("reactor: [a.sls]", "master:2: 'reactor' must map tags to files"),
        ("reactor: [{a: [{b: c}]}]", "must have files under 'a'"),
        ("reactor: absent.yaml", "'reactor' names absent.yaml"),
    ] {
        sandbox.write("master", &format!("# settings\n{setting}\n"));
        sandbox.push("reactor run -c .").exits(1).warns(complaint);
    }
    sandbox.push("reactor run").exits(1).warns("--config-dir");
    sandbox.push("reactor run -c . --shard 1/2").exits(1).warns("--shard");
    sandbox.push("reactor status -c absent").exits(1).warns("absent");
}

fn edits_are_seen_by_the_next_reaction(sandbox: &Sandbox) {
    configure(sandbox, "");
    react_with(sandbox, "echo first >> log");
    let _reactor = start(sandbox);
    send(sandbox, "test/a", json!({}));
    settles(sandbox, 1, 0);

    sandbox.write("roster", &sandbox.read("roster").replacen("local", "newcomer", 1));
    sandbox.write("note.sls", NOTE).write(
        "other.sls",
        "
        it:
          local.state.apply:
            - tgt: newcomer
            - args: {mods: note, pillar: {word: second}}
    ",
    );
    configure(sandbox, "  - 'other': [salt://other.sls]");
    send(sandbox, "other", json!({}));
    settles(sandbox, 2, 0);
    assert_eq!(lines(sandbox, "log"), ["first", "second"]);
}

#[test]
fn event_data_stays_text_all_the_way() {
    let sandbox = Sandbox::new();
    configure(&sandbox, "");
    sandbox.write(
        "react.sls",
        "
        as-pillar:
          runner.state.orchestrate:
            - args:
              - mods: orch
              - pillar: {text: {{ data.text | yaml_encode }}}
        as-argument:
          local.cmd.run:
            - tgt: local
            - args:
              - cmd: printf %s \"$TEXT\" > argument
              - env: {TEXT: {{ data.text | yaml_encode }}}
              - cwd: {{ data.folder }}
        as-word:
          local.cmd.run:
            - tgt: local
            - args:
              - cmd: {{ ('printf %s ' ~ data.text | quote ~ ' > word') | yaml_encode }}
              - cwd: {{ data.folder }}
    ",
    );
    sandbox.write(
        "orch.sls",
        "
        step:
          salt.state:
            - tgt: local
            - sls: write
            - pillar: {text: {{ pillar.text | yaml_encode }}}
    ",
    );
    sandbox.write(
        "write.sls",
        "
        {{ grains.sandbox }}/pillar.txt:
          file.managed:
            - contents_pillar: text
            - contents_newline: False
    ",
    );
    let _reactor = start(&sandbox);
    let text =
        "{{ 6 * 7 }} {% raw %} $(echo no) `echo no` '\"\\ é😀\u{85}\u{2028}\n- key: {a: b} #";
    send(&sandbox, "test/{{ 6 * 7 }}", json!({ "text": text, "folder": sandbox.path("") }));
    settles(&sandbox, 3, 0);
    for file in ["pillar.txt", "argument", "word"] {
        assert_eq!(sandbox.read(file), text, "{file}");
    }
}

#[test]
#[ignore = "needs root and sshd: use tests/run"]
fn a_machine_that_comes_up_later_is_reached() {
    Lab::hosts(2).run(|lab| {
        configure(lab, "");
        lab.write("react.sls", "it:\n  local.test.ping: [{tgt: {{ data.id | yaml_encode }}}]\n");
        let (entry, key) = (lab.entry("h2"), lab.ssh_file("later-key"));
        let _reactor = start(lab);
        let relay = lab.relay("h1");
        send(lab, "test/up", json!({ "id": "h1" }));
        settles(lab, 1, 0);

        // Its login is gone, as after a reboot.
        relay.inflict(Fault::Cut);
        send(lab, "test/up", json!({ "id": "h1" }));
        settles(lab, 2, 0);

        let config = std::fs::read_to_string(lab.ssh_file("config")).unwrap();
        let address = entry["host"].as_str().unwrap();
        let config = format!("Host newcomer\n  HostName {address}\n{config}");
        std::fs::write(lab.ssh_file("config"), config).unwrap();
        lab.set_entry("h2", json!({ "host": "newcomer", "priv": key }));
        std::fs::rename(lab.ssh_file("id_ed25519"), lab.ssh_file("aside")).unwrap();
        send(lab, "test/up", json!({ "id": "h2" }));
        settles(lab, 2, 1);
        std::fs::rename(lab.ssh_file("aside"), key).unwrap();
        lab.push("reactor retry --all").exits(0);
        settles(lab, 3, 0);
    });
}
