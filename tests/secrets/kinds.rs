//! What is taken for a secret, and what is not.

use super::{MASK, assert_nothing_kept, diff, discreet, manage, with_pillar};
use crate::support::{Sandbox, json, wait_until};

/// Each line of its body has `MARKER` in it.
pub(super) fn private_key(label: &str, age: &str) -> String {
    let body: String = (0..9).map(|n| format!("MARKER{age}{n}{}\n", "Ab1+".repeat(14))).collect();
    format!("-----BEGIN {label}-----\n{body}-----END {label}-----\n")
}

#[test]
fn a_private_key_is_hidden_under_any_key_and_wherever_it_comes_from() {
    for label in ["PRIVATE KEY", "RSA PRIVATE KEY", "OPENSSH PRIVATE KEY"] {
        let pillar = json!({ "tls": { "bundle": private_key(label, "new") } });
        let sandbox = with_pillar(&pillar.to_string());
        let file = sandbox.path("app.conf").display().to_string();
        sandbox.write("app.conf", &private_key(label, "old"));
        for command in [
            format!("run local 'cat {file}'"),
            format!("run local 'head -n 3 {file}; sleep 1; tail -n +4 {file}' --stream"),
            format!("run local 'tail -n 3 {file}'"),
            format!("call local file.read {file} --out json"),
            "call local pillar.items --out yaml".into(),
        ] {
            discreet(sandbox.push(&command).exits(0)).prints(MASK);
        }
        let encoded = sandbox.push(&format!("run local 'base64 {file}' --out json")).exits(0);
        assert_eq!(encoded.json()["local"]["stdout"], format!("{MASK}\n"));
        manage(&sandbox, "{{ pillar.tls.bundle }}");
        assert!(diff(&sandbox).contains(&format!("BEGIN {label}")));
        assert!(sandbox.read("app.conf").contains("MARKERnew"));
        assert_nothing_kept(&sandbox);
    }
}

#[test]
fn the_password_of_a_url_is_hidden_there_and_on_its_own() {
    let sandbox = with_pillar("database: 'postgres://shop:MARKER%2Fone@db/shop'");
    let command = "run local 'echo MARKER/one; echo amqp://me:MARKER-two@mq/x' --out json";
    let run = discreet(sandbox.push(command).exits(0));
    assert_eq!(run.json()["local"]["stdout"], format!("{MASK}\namqp://me:{MASK}@mq/x\n"));
    let run = sandbox.push("call local pillar.get database --out json").exits(0);
    assert_eq!(run.json()["local"]["return"], format!("postgres://shop:{MASK}@db/shop"));
    assert_nothing_kept(&sandbox);
}

#[test]
fn a_secret_is_hidden_however_a_serializer_folds_it() {
    let words = "MARKER it's \"é\": #\\ ".repeat(12);
    let sandbox = with_pillar(&json!({ "passphrase": words.trim() }).to_string());
    for form in [
        "{'k': p} | yaml(False)",
        "{'k': [p]} | yaml",
        "{'k': {'k': p} | yaml(False)} | json",
        "p | quote | quote | quote",
        "p | wordwrap(30) | indent(4)",
    ] {
        sandbox.write("app.conf", "\n");
        manage(&sandbox, &format!("{{% set p = pillar.passphrase %}}{{{{ {form} }}}}\n"));
        assert!(diff(&sandbox).contains(MASK), "{form}");
    }
}

#[test]
fn a_command_hides_the_secrets_that_the_pillar_computes() {
    let sandbox = with_pillar(
        "
        {% set chosen = 'MARKER-set' %}
        {% import_yaml 'values.yaml' as values %}
        password: {{ chosen }}
        token: {{ values.shop }}
        secret: {{ {'Linux': 'MARKER-by-grain'}[grains.kernel] }}
        ",
    );
    sandbox.write("pillar/values.yaml", "shop: MARKER-imported");
    sandbox.write("file", "MARKER-set MARKER-imported MARKER-by-grain");
    let command = format!("run local 'cat {} # MARKER-set'", sandbox.path("file").display());
    discreet(sandbox.push(&command).exits(0)).prints(&[MASK; 3].join(" "));
    assert_nothing_kept(&sandbox);
}

/// The second host's turn comes long after the job is stored, or never.
#[test]
fn arguments_are_not_stored_before_every_pillar_has_told_its_secrets() {
    let sandbox =
        with_pillar("password: {{ 'MARKER-' ~ grains.id ~ {'Linux': '-x'}[grains.kernel] }}");
    let local = json!({ "transport": "local" });
    sandbox.write("roster", &json!({ "first": local, "second": local }).to_string());
    sandbox.write("site.sls", "fails: test.fail_without_changes");
    for command in [
        "run '*' 'false MARKER-second-x'",
        "call '*' cmd.retcode 'false MARKER-second-x'",
        "call '*' state.single cmd.run false stdin=MARKER-second-x",
        "apply site -t '*' --pillar 'word: MARKER-second-x'",
    ] {
        for rollout in ["--batch 1 --max-fail 2", "--batch 1 --max-fail 0"] {
            sandbox.push(&format!("{command} {rollout}"));
            assert_nothing_kept(&sandbox);
        }
    }
    discreet(sandbox.push("jobs list").exits(0)).prints(&format!("false {MASK}"));
}

#[test]
fn a_job_that_was_given_no_secret_is_listed_as_it_runs_and_needs_no_key() {
    let sandbox = with_pillar("password: {{ 'MARKER-' ~ grains.kernelrelease }}");
    let running = sandbox.start(&format!("run local 'true plain; {}; false'", sandbox.held()));
    wait_until("the command is listed", || sandbox.push("jobs list").stdout.contains("true plain"));
    sandbox.write("go", "");
    running.finish().exits(2);
    std::fs::remove_file(sandbox.path(".state/controller/store.key")).unwrap();
    let jobs = sandbox.push("jobs list --out json");
    sandbox.push(&format!("jobs retry {}", jobs.json()[0]["id"].as_str().unwrap())).exits(2);
}

#[test]
fn a_pillar_that_does_not_compile_keeps_no_command_from_running() {
    with_pillar("password: {{ grains.kernel | nope }}").push("run local 'echo ran'").exits(0);
}

#[test]
fn what_a_state_gives_under_a_secret_name_is_hidden() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "site.sls",
        "
        listed:
          cmd.run:
            - name: echo $PGPASSWORD | tee got
            - cwd: {{ grains.sandbox }}
            - env: [{PGPASSWORD: MARKER-listed}]
        inline: {cmd.run: [name: 'API_TOKEN=MARKER-inline printenv API_TOKEN']}
        DB_PASSWORD: {environ.setenv: [value: MARKER-value]}
        ",
    );
    sandbox.write("more.sls", "shop: {user.present: [password: MARKER-argument]}");
    for command in [
        "show site more",
        "graph site more",
        "call local state.show_sls site,more",
        "apply site --test",
        "apply site -vv",
    ] {
        discreet(sandbox.push(command).exits(0));
    }
    assert_eq!(sandbox.read("got"), "MARKER-listed\n");
    for call in [
        "state.single cmd.run 'echo $TOKEN; false' 'env={TOKEN: MARKER-single}'",
        "state.high '{a: {cmd.run: [name: echo $TOKEN; false, env: {TOKEN: MARKER-high}]}}'",
    ] {
        discreet(sandbox.push(&format!("call local {call}")).exits(2)).prints(MASK);
    }
    assert_nothing_kept(&sandbox);
}

#[test]
fn plain_settings_near_a_secret_key_are_shown() {
    let sandbox = with_pillar(
        "
        secrets: {backend: postgres, shop: MARKER-one, user: MARKERlike4password}
        token_timeout: 86400000
        password_policy: {mode: required}
        ",
    );
    let plain = "postgres 86400000 required PermitEmptyPasswords=no";
    let run = sandbox.push(&format!("run local 'echo {plain}' --out json")).exits(0);
    assert_eq!(run.json()["local"]["stdout"], format!("{plain}\n"));
    discreet(sandbox.push("call local pillar.items").exits(0)).prints("backend: postgres");
}
