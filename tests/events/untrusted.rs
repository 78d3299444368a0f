//! The reaction that docs/events.md advises, given data that tries to be more than text.

use crate::manual::file_in;
use crate::support::{Sandbox, json, wait_until};

#[test]
fn the_advised_reaction_keeps_data_text() {
    let sandbox = Sandbox::new();
    let folder = sandbox.path("").display().to_string();
    for name in ["welcome.sls", "note.sls"] {
        sandbox.write(name, &file_in("docs/events.md", name).replace("/srv/", &folder));
    }
    sandbox.write("roster", "web1: {transport: local}");
    sandbox.write("master", "reactor: [host/up: [welcome.sls]]");
    let _reactor = sandbox.start("reactor run -c .");
    let send = |data: serde_json::Value| {
        sandbox.write("data", &data.to_string());
        sandbox.sh(r#""$PUSH" event send host/up - -c . <data"#).exits(0);
    };
    let read = |name| std::fs::read_to_string(sandbox.path(name)).unwrap_or_default();

    let touch = format!("touch {folder}harm");
    for note in [
        format!("'; {touch}; echo '\"; {touch}; $({touch}) `{touch}` \\"),
        format!("x\"\nmore:\n  local.cmd.run:\n    - tgt: '*'\n    - arg: [{touch}]\n# "),
        format!("{{{{ salt['cmd.run']('{touch}') }}}} {{% raw %}} {{# "),
        format!("__slot__:salt:cmd.run({touch})"),
        "runas=root".into(),
        "- [a, {b: *c}] &d !!binary %s \t\u{85}\u{2028}\u{feff}é😀\u{1b}[2J".into(),
        "0755".into(),
    ] {
        send(json!({ "id": "web1", "note": note }));
        wait_until(&format!("both files hold {note:?}"), || {
            read("from-command") == note && read("from-state") == format!("{note}\n")
        });
    }

    for id in [json!("*"), json!("web1,web1"), json!("web1\n"), json!(["web1"])] {
        send(json!({ "id": id, "note": "misdirected" }));
    }
    wait_until("the queue is empty", || {
        let status = sandbox.push("reactor status -c . --out json");
        status.json()["queued"] == 0 && status.json()["running"] == 0
    });
    assert_eq!(read("from-command"), "0755");
    assert!(!sandbox.path("harm").exists());
}
