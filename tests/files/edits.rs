//! Where the text edits differ from Salt's on purpose.

use std::fs;

use crate::support::Sandbox;

/// A state function, its arguments, a file, and the file after the edit.
type Case = (&'static str, &'static str, &'static [u8], &'static [u8]);

/// Each edit is pending in a dry run, is made once, and is not made again.
fn check(cases: &[Case]) {
    let sandbox = Sandbox::new();
    let path = |index: usize| sandbox.path(&format!("file{index}"));
    let mut tree = String::new();
    for (index, (function, arguments, before, _)) in cases.iter().enumerate() {
        fs::write(path(index), before).unwrap();
        tree += &format!("{}: {{{function}: [{arguments}]}}\n", path(index).display());
    }
    fs::write(sandbox.path("site.sls"), tree).unwrap();
    let dry = sandbox.push("apply site.sls --test --out json").exits(0);
    let first = sandbox.push("apply site.sls --out json").exits(0);
    let second = sandbox.push("apply site.sls --out json").exits(0);
    for (index, (function, arguments, before, after)) in cases.iter().enumerate() {
        let (id, case) = (path(index).display().to_string(), format!("{function} {arguments}"));
        let found = fs::read(path(index)).unwrap();
        assert_eq!(found.escape_ascii().to_string(), after.escape_ascii().to_string(), "{case}");
        assert_eq!(dry.state("local", &id)["result"].is_null(), before != after, "{case}");
        assert_eq!(first.changed("local").contains(&id.as_str()), before != after, "{case}");
    }
    assert_eq!(second.changed("local"), [""; 0]);
}

#[test]
fn line_endings_marks_and_stray_bytes_stay_as_they_are() {
    const FILE: &[u8] = b"\xef\xbb\xbfa=1\r\nb=\xe9\r\n";
    const EDITED: &[u8] = b"\xef\xbb\xbfa=2\r\nb=\xe9\r\n";
    check(&[
        ("file.replace", "pattern: '^a=.*$', repl: a=2", FILE, EDITED),
        ("file.line", "mode: replace, match: ^a=1$, content: a=2", FILE, EDITED),
        ("file.keyvalue", "key: a, value: 2", FILE, EDITED),
        ("ini.options_present", "sections: {a: 2}, no_spaces: True", FILE, EDITED),
        ("file.comment", "regex: ^a=1$", FILE, b"\xef\xbb\xbf#a=1\r\nb=\xe9\r\n"),
        ("file.append", "text: [a=1, c]", FILE, b"\xef\xbb\xbfa=1\r\nb=\xe9\r\nc\r\n"),
        ("file.prepend", "text: c", FILE, b"\xef\xbb\xbfc\r\na=1\r\nb=\xe9\r\n"),
        (
            "file.blockreplace",
            "marker_start: a=, marker_end: b=, content: c",
            FILE,
            b"\xef\xbb\xbfa=1\r\nc\r\nb=\xe9\r\n",
        ),
        ("file.keyvalue", "key: b, value: 2", b"a=1\nb=1\nc=1\r\n", b"a=1\nb=2\nc=1\r\n"),
        ("file.replace", r"pattern: '\r$', repl: ''", b"a\r\nb\r\n", b"a\nb\n"),
        ("file.replace", r"pattern: '\xe9', repl: é", b"caf\xe9\n", b"caf\xc3\xa9\n"),
        (
            "file.replace",
            "pattern: é, repl: ü, encoding: utf-16",
            b"\xff\xfe\xe9\0\n\0",
            b"\xff\xfe\xfc\0\n\0",
        ),
    ]);
}

#[test]
fn an_edit_that_salt_repeats_is_made_once() {
    check(&[
        ("file.line", "mode: ensure, after: a, content: b", b"  a\n", b"  a\n  b\n"),
        ("file.line", "mode: ensure, before: c, content: b", b"  a\n  c\n", b"  a\n  b\n  c\n"),
        ("file.line", "mode: insert, location: start, content: b", b"a\n", b"b\na\n"),
        ("file.line", "mode: insert, location: end, content: b", b"a\nb", b"a\nb"),
        ("file.line", "mode: insert, after: a, before: c, content: b", b"a\nc\n", b"a\nb\nc\n"),
        ("file.line", r#"mode: replace, match: a, content: "a\nb""#, b"a\n", b"a\nb\n"),
        ("file.append", "text: 'a+b [c]', ignore_whitespace: False", b"", b"a+b [c]\n"),
        ("file.prepend", "text: a, header: True", b"a\nb\n", b"a\nb\n"),
        (
            "file.replace",
            "pattern: x, repl: b, flags: I, append_if_not_found: True",
            b"a\n",
            b"a\nb\n",
        ),
        (
            "file.blockreplace",
            "marker_start: <, marker_end: '>', content: 'a > b'",
            b"<\n>\n",
            b"<\na > b\n>\n",
        ),
        (
            "file.keyvalue",
            "key: a b, value: 1, separator: ' ', append_if_not_found: True",
            b"",
            b"a b 1\n",
        ),
        ("ini.options_present", r#"sections: {s: {a: "1\n2\n"}}"#, b"", b"[s]\na = 1\n\t2\n"),
    ]);
}

#[test]
fn nothing_is_lost_or_changed_unsaid() {
    check(&[
        ("file.keyvalue", "key: b, value: 2, append_if_not_found: True", b"a=1", b"a=1\nb=2\n"),
        (
            "file.blockreplace",
            "marker_start: <, marker_end: '>', content: b, insert_after_match: a",
            b"a",
            b"a\n<\nb\n>\n",
        ),
        ("file.comment", r"regex: '^\w+=1'", "café=1\n".as_bytes(), "#café=1\n".as_bytes()),
        ("file.comment", "regex: '(?i)^a', char: '*'", b"A\n", b"*A\n"),
        ("file.replace", "pattern: ^$, repl: a, flags: 0", b"", b"a"),
        (
            "ini.options_present",
            "sections: {s: {b: 2}}",
            b"[s]\n#a=0\na=1\na=2\n",
            b"[s]\n#a=0\na = 1\na = 2\nb = 2\n",
        ),
        ("ini.options_present", "sections: {s: {a: 1}}", b"[s]\na=1\n", b"[s]\na=1\n"),
        ("ini.options_absent", "sections: {s: [a]}", b"a=1\n", b"a=1\n"),
        (
            "ini.options_absent",
            "sections: {a: null, s: [b]}",
            b"a=1\n[s]\nb=\n\n; c\n",
            b"[s]\n; c\n",
        ),
        ("ini.sections_absent", "sections: [s]", b"[s]\n[t]\n", b"[t]\n"),
        ("ini.sections_present", "sections: [s, t]", b"[s]\n", b"[s]\n\n[t]\n"),
    ]);
}

#[test]
fn a_forced_copy_is_made_only_while_it_differs() {
    let sandbox = Sandbox::new();
    sandbox.write("folder/file", "new").write("folder-copy/extra", "old").write("file-copy", "old");
    let state = |name: &str, source: &str| {
        let [path, source] = [name, source].map(|name| sandbox.path(name).display().to_string());
        format!("{name}: {{file.copy: [name: {path}, source: {source}, force: True]}}\n")
    };
    sandbox
        .write("site.sls", &(state("file-copy", "folder/file") + &state("folder-copy", "folder")));
    let run = || sandbox.push("apply site.sls --out json").exits(0);
    assert_eq!(run().changed("local"), ["file-copy", "folder-copy"]);
    assert_eq!(run().changed("local"), [""; 0]);
    sandbox.sh("diff -r folder folder-copy && cmp folder/file file-copy").exits(0);

    sandbox.write("site.sls", &state("folder", "folder/file"));
    sandbox.push("apply site.sls").exits(2).prints("one is inside the other");
    assert!(sandbox.path("folder/file").exists());
}
