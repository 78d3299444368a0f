//! `push check` and `push graph`.

use crate::support::{Sandbox, json};

/// Hosts that nothing listens for: port 1 of this machine.
const ROSTER: &str = "web1: {host: 127.0.0.1, port: 1}\ndb1: {host: 127.0.0.1, port: 1}";

fn with_site(site: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("site.sls", site);
    sandbox
}

#[test]
fn every_kind_of_problem_is_shown_at_once_under_its_line() {
    let sandbox = with_site(
        "
        conf:
          file.managed:
            - mdoe: 644
        restart:
          cmd.rnu:
            - watch:
              - file: cnof
        {% if grains.id == 'db1' %}
        backup:
          cmd.run:
        {% endif %}
        ",
    );
    sandbox.write("roster", ROSTER);
    let run = sandbox.push("check site.sls").exits(1);
    let run = run.prints(
        "\
error: watch names 'file: cnof', which is not part of this run
 --> site.sls:7:15
  |
7 |       - file: cnof
  |               ^^^^
  |
  = help: did you mean 'conf'?
",
    );
    run.prints("did you mean 'mode'?")
        .prints("did you mean 'cmd.run'?")
        .prints("leave out the colon\n   = note: on db1")
        .prints("4 problems in 5 states on 2 hosts");

    let run = sandbox.push("check site.sls --out json").exits(1);
    let counts = ["web1", "db1"].map(|host| run.json()[host].as_array().unwrap().len());
    assert_eq!(counts, [3, 4]);
}

#[test]
fn a_yaml_error_in_rendered_text_points_to_the_templates_line() {
    let sandbox = with_site(
        "
        {% for n in range(30) %}
        state{{ n }}: test.nop
        {% endfor %}
        motd:
          cmd.run:
            - name: echo {{ pillar.greeting }}
        ",
    );
    let run = sandbox.push(r#"check site.sls --pillar "greeting: 'to: you'""#);
    run.exits(1)
        .prints("site.sls:6")
        .prints("- name: echo {{ pillar.greeting }}")
        .prints("renders as `- name: echo to: you`");
}

#[test]
fn a_sound_tree_passes_with_no_roster_and_nothing_runs() {
    let sandbox = with_site("'touch ran': cmd.run");
    std::fs::remove_file(sandbox.path("roster")).unwrap();
    let run = sandbox.push("check site.sls --out json").exits(0);
    assert_eq!(*run.json(), json!({ "local": [] }));
    assert!(!sandbox.path("ran").exists());
}

#[test]
fn grains_are_those_given_or_else_those_last_seen() {
    let sandbox = with_site("on-{{ grains.kernel }}: test.nop");
    let unseen = sandbox.push("check site.sls").exits(0);
    unseen.warns("grains that are not known (kernel)");

    sandbox.push("call local test.ping").exits(0);
    sandbox.push("graph site.sls").exits(0).prints("on-Linux");
    let given = sandbox.push("graph site.sls --grains 'kernel: Hurd'");
    given.exits(0).prints("on-Hurd");
    sandbox.write("grains.json", r#"{"kernel": "Mach"}"#);
    let from_file = sandbox.push("graph site.sls --grains grains.json");
    from_file.exits(0).prints("on-Mach");
    let other_kernel = sandbox.push("check site.sls -t G@kernel:Hurd");
    other_kernel.exits(1).warns("no host matches");
}

#[test]
fn a_record_of_grains_in_another_format_is_replaced() {
    let sandbox = with_site("on-{{ grains.kernel }}: test.nop");
    let record = ".state/controller/grains/local@local.json";
    sandbox.write(record, r#"{"format": 2, "grains": {"kernel": "Hurd"}}"#);
    sandbox.push("check site.sls").warns("grains that are not known (kernel)");
    sandbox.push("show site.sls").exits(0).prints("on-Linux");
    assert_eq!(sandbox.push("check site.sls").exits(0).stderr, "");
}

#[test]
fn what_check_cannot_know_is_said() {
    let sandbox = with_site(
        "
        {% if not salt['file.file_exists']('/etc/passwd') %}
        /etc/motd:
          file.managed:
            - source: salt://motd
        {% endif %}
        ",
    );
    let run = sandbox.push("check site.sls").exits(0);
    run.warns("file.file_exists: answered as by an empty host")
        .warns("site.sls:4: salt://motd is not in the roots");
}

#[test]
fn python_in_a_tree_is_named_with_the_alternative() {
    let sandbox = with_site("zone: dns.present");
    sandbox.write("_states/dns.py", "");
    let run = sandbox.push("check site.sls").exits(1);
    run.prints("dns.present needs Python, for _states/dns.py: run `push python install`");
    sandbox.push("apply site.sls").exits(1).prints("_states/dns.py");
}

#[test]
fn a_source_line_cannot_steer_the_terminal() {
    let sandbox = with_site("{# \x1b[2J #}a: test.\u{202e}nope");
    let run = sandbox.push("check site.sls").exits(1).prints("\\u{1b}[2J");
    assert!(!run.stdout.contains(['\x1b', '\u{202e}']), "{run}");
}

#[test]
fn a_graph_is_of_one_host_and_only_of_a_sound_tree() {
    let sandbox = with_site("a: test.nop\n{{ grains.id }}: {test.nop: [onchanges: [a]]}");
    sandbox.write("roster", ROSTER);
    let dot = sandbox.push("graph site.sls").exits(0).warns("2 states of web1");
    dot.prints(r#"s0 -> s1 [label="onchanges"];"#);
    let mermaid = sandbox.push("graph site.sls -t db1 --out mermaid").exits(0);
    mermaid.prints("db1<br>test.nop").prints("s0 -->|onchanges| s1");

    sandbox.write("site.sls", "a: {test.nop: [require: [a]]}");
    let refused = sandbox.push("graph site.sls").exits(1).warns("cycle");
    assert_eq!(refused.stdout, "");
}

#[test]
fn a_misspelt_function_gets_a_suggestion() {
    let sandbox = with_site("{{ salt['file.file_exist']('/x') }}");
    for command in ["check", "apply"] {
        let run = sandbox.push(&format!("{command} site.sls"));
        run.exits(1).prints("'file.file_exists'?");
    }
}

#[test]
fn a_runner_with_no_key_and_no_grains_can_check_a_tree() {
    let sandbox = with_site(
        "{{ grains.osfinger }} {{ grains.mem_total // 4 }} {{ pillar.password }}: test.nop",
    );
    let message = "-----BEGIN PGP MESSAGE-----\\nAAAA\\n-----END PGP MESSAGE-----";
    sandbox
        .write("pillar/top.sls", "base: {'*': [db]}")
        .write("pillar/db.sls", &format!("#!yaml|gpg\npassword: \"{message}\""));
    sandbox.sh("mkdir -m 700 gpgkeys").exits(0);
    sandbox
        .push("check site.sls -c .")
        .exits(0)
        .warns("a placeholder stands for")
        .warns("samples stand in");
    sandbox
        .push("graph site.sls -c . --grains 'os_family: RedHat'")
        .exits(0)
        .prints("Rocky Linux-9 1024");
    sandbox.push("apply site.sls -c .").exits(1).prints("gpg");
}

#[test]
fn the_master_file_beside_the_usual_roster_is_read() {
    let sandbox = with_site("{{ opts.get('colour', 'none') }}: test.nop");
    sandbox.write("master", "colour: red");
    sandbox.push("show site.sls").exits(0).prints("red");
    sandbox.push("show site.sls -i roster").exits(0).prints("none");
}
