//! Secrets reach the host, and nothing that push prints or keeps.

mod diffs;
mod kinds;
mod processes;

use crate::support::{Run, Running, Sandbox, json};

const SECRET: &str = "MARKER-s3cr3t";
const MASK: &str = "**********";

fn with_pillar(pillar: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("pillar/top.sls", "base: {'*': [app]}").write("pillar/app.sls", pillar);
    sandbox
}

/// `app.conf`, from a template.
fn manage(sandbox: &Sandbox, template: &str) {
    sandbox.write("app.conf.jinja", template).write(
        "site.sls",
        "
        conf:
          file.managed:
            - name: {{ grains.sandbox }}/app.conf
            - source: salt://app.conf.jinja
            - template: jinja
        ",
    );
}

/// Every secret of these tests has `MARKER` in it.
#[track_caller]
fn discreet(run: Run) -> Run {
    assert!(!run.stdout.contains("MARKER") && !run.stderr.contains("MARKER"), "{run}");
    run
}

#[track_caller]
fn assert_nothing_kept(sandbox: &Sandbox) {
    sandbox.sh("mkdir -p .state/controller; grep -r MARKER .state/controller").exits(1);
}

#[track_caller]
fn diff(sandbox: &Sandbox) -> String {
    let run = discreet(sandbox.push("apply site.sls --out json").exits(0));
    run.state("local", "conf")["changes"]["diff"].as_str().unwrap().to_owned()
}

#[test]
fn the_host_gets_the_secret_and_no_command_shows_it() {
    let sandbox = with_pillar(&format!("db: {{user: application, password: {SECRET}}}"));
    sandbox.write("app.conf", "old\n").write(
        "site.sls",
        "
        {% do salt.log.warning('using ' ~ pillar.db.password) %}
        conf:
          file.managed:
            - name: {{ grains.sandbox }}/app.conf
            - contents: '{{ pillar.db.user }} {{ pillar.db.password }} {{ pillar.db.password | length }}'
        id-{{ pillar.db.password }}:
          cmd.run:
            - name: echo {{ pillar.db.password }}; echo {{ pillar.db.password }} >&2; exit 3
        after:
          test.nop:
            - require: [id-{{ pillar.db.password }}]
        ",
    );
    for (command, status) in [
        ("apply site.sls --test", 0),
        ("apply site.sls -vv", 2),
        ("apply site.sls --out json", 2),
        ("show site.sls", 0),
        ("show site.sls --out json", 0),
        ("graph site.sls", 0),
        ("call local pillar.items", 0),
        ("call local state.show_sls site", 0),
        (&format!("run local 'cat {}'", sandbox.path("app.conf").display()), 0),
    ] {
        discreet(sandbox.push(command).exits(status)).prints(MASK);
        sandbox.push(&format!("{command} --show-secrets")).exits(status).prints(SECRET);
    }
    assert_eq!(sandbox.read("app.conf"), format!("application {SECRET} 13\n"));
    sandbox.push("apply site.sls").warns(&format!("using {MASK}"));
    sandbox.sh("PUSH_SHOW_SECRETS=1 $PUSH call local pillar.items").exits(0).prints(SECRET);
    assert_nothing_kept(&sandbox);
}

#[test]
fn overrides_and_roster_passwords_are_secret() {
    let sandbox = Sandbox::new();
    sandbox.write("roster", "local: {transport: local, sudo_passwd: MARKER-sudo}");
    sandbox.write("site.sls", "a: {cmd.run: [name: 'echo {{ pillar.apiToken }} MARKER-sudo']}");
    for override_ in ["--pillar '{apiToken: MARKER-1}'", "'pillar={apiToken: MARKER-1}'"] {
        let run =
            discreet(sandbox.push(&format!("apply site.sls --out json {override_}")).exits(0));
        assert_eq!(run.state("local", "a")["changes"]["stdout"], format!("{MASK} {MASK}"));
    }
    assert_nothing_kept(&sandbox);
}

#[test]
fn no_format_report_or_stored_job_has_a_secret() {
    let sandbox = with_pillar("token: MARKER-{{ grains.id }}\npassword: MARKER-written");
    sandbox.write(
        "site.sls",
        "'{{ pillar.token }}': {cmd.run: [name: 'echo {{ pillar.token }}; false']}",
    );
    sandbox.write(
        "orch.sls",
        "step: {salt.state: [tgt: local, sls: site, pillar: {secret: MARKER-step}]}",
    );
    for format in ["highstate", "terse", "json", "jsonl", "yaml", "junit"] {
        for command in ["apply site.sls", "orchestrate orch.sls"] {
            let command = format!("{command} -vv --out {format} --report page.html");
            let mut push = sandbox.command(&command);
            push.env("GITHUB_ACTIONS", "true").env("GITHUB_STEP_SUMMARY", sandbox.path("summary"));
            discreet(Running::spawn(&mut push).finish().exits(2));
            assert!(!(sandbox.read("page.html") + &sandbox.read("summary")).contains("MARKER"));
        }
    }
    discreet(sandbox.push("run local 'echo MARKER-written' --stream").exits(0)).prints(MASK);
    discreet(sandbox.push("run local 'echo MARKER-written' --out-dir out").exits(0));
    assert_eq!(sandbox.read("out/local.out"), "MARKER-written\n");
    sandbox.sh("rm -r out").exits(0);

    let id = sandbox.push("apply site.sls --async --show-secrets").exits(0).stdout;
    discreet(sandbox.push(&format!("jobs wait {id}")).exits(2)).prints(MASK);
    discreet(sandbox.push("jobs list --out json").exits(0));
    assert_nothing_kept(&sandbox);
}

#[test]
fn a_retry_has_the_secret_only_with_the_controllers_key() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "site.sls",
        "a: {cmd.run: [name: 'echo {{ pillar.token }} >>got; false', cwd: {{ grains.sandbox }} ]}",
    );
    let id = sandbox.push("apply site.sls --async --pillar '{token: MARKER-1}'").exits(0).stdout;
    sandbox.push(&format!("jobs wait {id}")).exits(2);
    discreet(sandbox.push(&format!("jobs retry {id}")).exits(2));
    assert_eq!(sandbox.read("got"), "MARKER-1\nMARKER-1\n");
    assert_nothing_kept(&sandbox);

    std::fs::remove_file(sandbox.path(".state/controller/store.key")).unwrap();
    sandbox.push(&format!("jobs retry {id}")).exits(1).warns("lacks the key");
    let start = "PUSH_STORE_KEY=shared-by-the-controllers $PUSH apply site.sls --async --pillar '{token: MARKER-2}'";
    let id = sandbox.sh(start).exits(0).stdout;
    sandbox.push(&format!("jobs wait {id}")).exits(2);
    sandbox.push(&format!("jobs retry {id}")).exits(1).warns("lacks the key");
    sandbox.sh(&format!("PUSH_STORE_KEY=shared-by-the-controllers $PUSH jobs retry {id}")).exits(2);
    assert!(sandbox.read("got").ends_with("MARKER-2\nMARKER-2\n"));
}

#[test]
fn the_keys_can_be_chosen() {
    let sandbox = with_pillar("{pin: first-value, token: second-value, token_file: /etc/token}");
    let shown = |run: Run| run.exits(0).json()["local"]["return"].clone();
    let items = "call local pillar.items --out json";
    let usual = json!({ "pin": "first-value", "token": MASK, "token_file": "/etc/token" });
    assert_eq!(shown(sandbox.push(items)), usual);

    let chosen = json!({ "pin": MASK, "token": "second-value", "token_file": "/etc/token" });
    assert_eq!(
        shown(sandbox.push(&format!("{items} --secret-key 'p?n' --secret-key '!token'"))),
        chosen
    );
    assert_eq!(shown(sandbox.sh(&format!("PUSH_SECRET_KEYS='PIN,!token' $PUSH {items}"))), chosen);
    sandbox.write("master", "push_secret_keys: [pin, '!token']");
    assert_eq!(shown(sandbox.push(&format!("{items} -c ."))), chosen);
    sandbox.write("master", "push_secret_keys: {pin: true}");
    sandbox.push(&format!("{items} -c .")).exits(1).warns("push_secret_keys must list");
}

#[test]
fn a_short_secret_is_hidden_only_under_its_key() {
    let sandbox = with_pillar("{password: a, token: 1, port: 1, secret: manage, use_token: true}");
    sandbox.write("app.conf", "\n");
    manage(&sandbox, "a managed file, 1 of 2\npassword = {{ pillar.password }}\nwe manage\n");
    let expected = format!("+a managed file, 1 of 2\n+password = {MASK}\n+we {MASK}\n");
    assert!(diff(&sandbox).ends_with(&expected));
    assert_eq!(
        sandbox.push("call local pillar.items --out json").json()["local"]["return"],
        json!({ "password": MASK, "token": MASK, "port": 1, "secret": MASK, "use_token": true })
    );
    for (key, value) in [("password", json!(MASK)), ("port", json!(1))] {
        let run = sandbox.push(&format!("call local pillar.get {key} --out json"));
        assert_eq!(run.json()["local"]["return"], value);
    }
}

#[test]
fn a_diff_hides_the_secret_that_is_replaced() {
    let pillar = |age: &str| {
        format!(
            "{{port: {age}, token: MARKER-{age}, private_key: \"MARKER-{age}-line-1\\nMARKER-{age}-line-2\"}}"
        )
    };
    let sandbox = with_pillar(&pillar("old"));
    manage(
        &sandbox,
        "port {{ pillar.port }}\nurl = 'db://me:{{ pillar.token }}@db/app'\n#\n{{ pillar.private_key }}\n",
    );
    sandbox.push("apply site.sls").exits(0);
    sandbox.write("pillar/app.sls", &pillar("new"));
    let url = format!("url = 'db://me:{MASK}@db/app'");
    assert_eq!(
        diff(&sandbox),
        format!(
            "--- \n+++ \n@@ -1,5 +1,5 @@\n-port old\n-{url}\n+port new\n+{url}\n #\n-{MASK}\n-{MASK}\n+{MASK}\n+{MASK}\n"
        )
    );

    sandbox.write("app.conf", "db_password: MARKER-older\nport 1\n");
    manage(&sandbox, "port 2\n");
    assert!(diff(&sandbox).ends_with(&format!("-db_password: {MASK}\n-port 1\n+port 2\n")));
}

#[test]
fn quoted_and_encoded_forms_are_hidden() {
    let sandbox = with_pillar(r#"password: "MARKER '\" \\ <&>$é/MARKER""#);
    sandbox.write("app.conf", "\n");
    let forms = [
        "p",
        "p | json",
        "p | tojson",
        "p | yaml_dquote",
        "p | yaml_squote",
        "p | yaml_encode",
        "p | quote",
        "[p]",
        "[p | quote]",
        "[p | json]",
        "p | urlencode",
        "p | e",
    ];
    let lines = forms.map(|form| format!("{{{{ {form} }}}}\n")).concat();
    let encoded = "{% for user in ['', 'a', 'ab'] %}{{ (user ~ p) | base64_encode }}\n{% endfor %}";
    manage(&sandbox, &format!("{{% set p = pillar.password %}}{lines}{encoded}"));
    let diff = diff(&sandbox);
    let hidden = diff.lines().filter(|line| line.starts_with('+') && line.contains(MASK));
    assert_eq!(hidden.count(), forms.len() + 3, "{diff}");
}

#[test]
fn bytes_are_redacted_before_they_are_encoded() {
    use base64::prelude::{BASE64_STANDARD, Engine};
    let sandbox = with_pillar(&format!("password: {SECRET}"));
    let run = discreet(sandbox.push(&format!(r#"run local 'printf "\377{SECRET}"' --out json"#)));
    let exact = BASE64_STANDARD.decode(run.json()["local"]["stdout_base64"].as_str().unwrap());
    assert_eq!(exact.unwrap(), [b"\xff", MASK.as_bytes()].concat());
}

#[test]
fn one_hosts_secret_is_hidden_in_anothers_output() {
    let sandbox = Sandbox::new();
    sandbox
        .write("roster", "{web: {transport: local}, db: {transport: local}}")
        .write("pillar/top.sls", "base: {db: [db]}")
        .write(
            "pillar/db.sls",
            "
            id: {{ grains.id }}
            secrets:
              replication: MARKER-written
            token: {{ 'MARK' ~ 'ER-' ~ grains.id }}
            mine_functions:
              shared: [mine_function: pillar.get, token]
            ",
        );
    let run = discreet(sandbox.push("run web 'echo MARKER-written' --out json").exits(0));
    assert_eq!(run.json()["web"]["stdout"], format!("{MASK}\n"));
    let run = discreet(sandbox.push("call web mine.get db shared --out json").exits(0));
    assert_eq!(run.json()["web"]["return"], json!({ "db": MASK }));
}

#[test]
fn results_stay_apart_when_only_their_secrets_differ() {
    let sandbox = with_pillar("tokens: [MARKER-1, MARKER-2, MARKER-3]");
    sandbox.write(
        "site.sls",
        "
        {% for token in pillar.tokens %}
        {{ token }}: test.{{ 'fail' if loop.index == 1 else 'succeed' }}_without_changes
        {% endfor %}
        ",
    );
    let run = discreet(sandbox.push("apply site.sls --out json").exits(2));
    let results: Vec<_> = run.states("local").iter().map(|state| &state["result"]).collect();
    assert_eq!(results, [false, true, true]);
    let run = sandbox.push("call local test.arg '{MARKER-1: 1, MARKER-2: 2}' --out json");
    assert_eq!(
        run.json()["local"]["return"]["args"][0],
        json!({ MASK: 1, format!("{MASK} (2)"): 2 })
    );
}

#[test]
fn errors_quote_no_secret() {
    let good = format!("password: {SECRET}");
    for (pillar, states) in [
        (good.as_str(), "a: {{ pillar.password }}: b: c"),
        (&good, "{{ raise(pillar.password) }}"),
        (&good, "{{ pillar[pillar.password].x }}"),
        (&good, "a: {test.nop: [require: [{{ pillar.password }}]]}"),
        (&good, "MARKER-s3cr3t: nop"),
        ("password: \"MARKER-unclosed", "a: test.nop"),
        ("password: MARKER: broken", "a: test.nop"),
        ("{% set token = 'MARKER-in-jinja' | nope %}", "a: test.nop"),
        ("secrets:\n  a: MARKER-one {{ nope }}\n  b: [MARKER-two\n", "a: test.nop"),
        ("token: {{ 'MARK' }}ER-computed: {x\n", "a: test.nop"),
        ("password: MARKER-first\npassword: MARKER-second\n", "a: test.nop"),
    ] {
        let sandbox = with_pillar(pillar);
        sandbox.write("site.sls", states);
        for command in ["apply", "check", "check --out json", "graph"] {
            discreet(sandbox.push(&format!("{command} site.sls")).exits(1));
        }
        assert_nothing_kept(&sandbox);
    }
}

#[test]
fn errors_before_the_job_quote_no_secret() {
    let sandbox = Sandbox::new();
    sandbox.write("site.sls", "a: test.nop");
    discreet(sandbox.push("apply site.sls --pillar '{password: MARKER-1'").exits(1));
    discreet(sandbox.push("apply site.sls 'pillar={password: MARKER-1'").exits(1));
    discreet(sandbox.push("call local state.sls a b true c '{password: MARKER-1}'").exits(1));
    for roster in [
        "a: {host: a, passwd: [MARKER-1]}",
        "a:\n  passwd: {{ 'MARKER-1' }}: x: y",
        "a:\n  passwd: 'MARKER-1",
    ] {
        discreet(sandbox.write("roster", roster).push("hosts").exits(1));
    }
}

#[test]
fn a_change_hides_the_value_that_a_secret_replaces() {
    let sandbox = with_pillar(&format!("token: {SECRET}"));
    sandbox.write("app.ini", "[db]\nlogin = MARKER-former\n").write(
        "site.sls",
        "
        ini:
          ini.options_present:
            - name: {{ grains.sandbox }}/app.ini
            - sections: {db: {login: {{ pillar.token }} }}
        ",
    );
    discreet(sandbox.push("apply site.sls --out json").exits(0)).prints(MASK);
    assert!(sandbox.read("app.ini").contains(SECRET));
}

#[test]
#[ignore = "needs gpg: use tests/run"]
fn what_gpg_decrypts_is_secret_under_any_key() {
    let sandbox = Sandbox::new();
    sandbox.write("pillar/top.sls", "base: {'*': [value, whole]}");
    let run = sandbox.sh(r"
        set -e
        mkdir -m700 gpgkeys
        trap 'gpgconf --homedir gpgkeys --kill gpg-agent' EXIT
        gpg() { command gpg --homedir gpgkeys --batch --quiet $@; }
        gpg --passphrase= --quick-generate-key salt future-default 2>/dev/null
        { echo '#!yaml|gpg'; echo 'word: |'; echo MARKER-word | gpg -ear salt | sed 's/^/  /'
          echo 'pin: |'; printf 123 | gpg -ear salt | sed 's/^/  /'; } >pillar/value.sls
        { echo '#!gpg|yaml'; echo 'inside: {file: MARKER-inside}' | gpg -ear salt; } >pillar/whole.sls
        $PUSH call local pillar.items -c . --out json
    ");
    assert_eq!(
        discreet(run.exits(0)).json()["local"]["return"],
        json!({ "word": MASK, "pin": MASK, "inside": { "file": MASK } })
    );
}

#[test]
fn local_commands_do_not_inherit_credentials() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "roster",
        "#!/bin/sh\nenv >roster.env\necho '{\"local\": {\"transport\": \"local\"}}'\n",
    );
    sandbox.sh("chmod +x roster").exits(0);
    let mut push = sandbox.command("run -i ./roster local env --show-secrets");
    for name in ["SSH_KEY", "SSH_KNOWN_HOSTS", "SSH_PASSPHRASE", "SSH_PASSWORD", "SUDO_PASSWORD"] {
        push.env(format!("PUSH_{name}"), "the MARKER");
    }
    discreet(Running::spawn(&mut push).finish().exits(0)).prints("PATH=");
    assert!(!sandbox.read("roster.env").contains("MARKER"));
    assert_nothing_kept(&sandbox);
}
