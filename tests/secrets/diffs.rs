//! Old lines in diffs, whose secrets push was never told of.

use super::kinds::private_key;
use super::{MASK, assert_nothing_kept, diff, discreet, manage, with_pillar};
use crate::support::Sandbox;

#[test]
fn no_edit_of_a_private_file_shows_an_old_line() {
    for state in [
        "file.managed: [contents: fresh]",
        "file.append: [text: fresh]",
        "file.prepend: [text: fresh]",
        "file.comment: [regex: '^db1']",
        "file.replace: [pattern: db1, repl: db2]",
        "file.line: [match: db1, mode: delete]",
        "file.blockreplace: [content: fresh, append_if_not_found: true]",
        "file.serialize: [dataset: {a: fresh}]",
    ] {
        let sandbox = Sandbox::new();
        let file = sandbox.path("pgpass").display().to_string();
        sandbox.sh(r"umask 077; printf 'db1:shop:MARKER-one\nMARKER-two' >pgpass").exits(0);
        sandbox.write("site.sls", &format!("{file}: {{{state}}}"));
        for command in ["apply site.sls --test", "apply site.sls --out json"] {
            discreet(sandbox.push(command).exits(0)).prints(MASK);
        }
        assert_nothing_kept(&sandbox);
    }
}

#[test]
fn a_private_file_shows_its_new_lines_and_a_public_one_its_old_ones_too() {
    let sandbox = Sandbox::new();
    manage(&sandbox, "second-line\n");
    for (mode, old) in [(600, MASK), (711, MASK), (640, "first-line"), (604, "first-line")] {
        sandbox.write("app.conf", "first-line\n").sh(&format!("chmod {mode} app.conf")).exits(0);
        assert!(diff(&sandbox).ends_with(&format!("-{old}\n+second-line\n")), "{mode}");
    }
}

#[test]
fn a_secret_far_from_the_change_still_hides_the_old_lines() {
    let sandbox = with_pillar("token: MARKER-kept");
    let filler = "#\n".repeat(10);
    sandbox.write("app.conf", &format!("MARKER-kept\n{filler}MARKER-former\n"));
    manage(&sandbox, &format!("{{{{ pillar.token }}}}\n{filler}"));
    assert!(diff(&sandbox).ends_with(&format!("-{MASK}\n")));
}

#[test]
fn the_middle_of_a_private_key_is_hidden_without_its_header() {
    let (sandbox, key) = (Sandbox::new(), private_key("PRIVATE KEY", "old"));
    sandbox.write("app.conf", &key);
    manage(&sandbox, &key.replace("old4", "new4"));
    assert!(!diff(&sandbox).contains("BEGIN"));
}
