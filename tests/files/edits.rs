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
            b"[s]\n#a=0\na=1\na=2\nb=2\n",
        ),
        ("ini.options_present", "sections: {s: {a: 1}}", b"[s]\na=1\n", b"[s]\na=1\n"),
        ("ini.options_absent", "sections: {s: [a]}", b"a=1\n", b"a=1\n"),
        (
            "ini.options_absent",
            "sections: {a: null, s: [b]}",
            b"a=1\n[s]\nb=\n\n; c\n",
            b"[s]\n\n; c\n",
        ),
        ("ini.sections_absent", "sections: [s]", b"[s]\n[t]\n", b"[t]\n"),
        ("ini.sections_present", "sections: [s, t]", b"[s]\n", b"[s]\n\n[t]\n"),
    ]);
}

#[test]
fn an_ini_edit_keeps_the_bytes_of_other_lines() {
    const FILE: &[u8] =
        b"NAME=\"a b\"\n\n\n[s] ; why\n  a   =  1\nflag\n\n# about t\n[t]\nb=x\n  y";
    check(&[
        (
            "ini.options_present",
            "sections: {s: {a: 2}}",
            FILE,
            b"NAME=\"a b\"\n\n\n[s] ; why\n  a   =  2\nflag\n\n# about t\n[t]\nb=x\n  y",
        ),
        (
            "ini.options_present",
            "sections: {PORT: 2}",
            FILE,
            b"NAME=\"a b\"\nPORT=2\n\n\n[s] ; why\n  a   =  1\nflag\n\n# about t\n[t]\nb=x\n  y",
        ),
        (
            "ini.sections_absent",
            "sections: [s]",
            FILE,
            b"NAME=\"a b\"\n\n\n# about t\n[t]\nb=x\n  y",
        ),
        (
            "file.serialize",
            "serializer: configparser, merge_if_exists: True, dataset: {s: {port: 2}}",
            b"; why\n[s]\nPort: 1\nPath=%a\n",
            b"; why\n[s]\nPort: 2\nPath=%a\n",
        ),
    ]);
}

#[test]
fn a_merge_keeps_the_values_and_types_of_other_keys() {
    const YAML: &str = "merge_if_exists: True, dataset: {a: {port: 2}}";
    const JSON: &str = "merge_if_exists: True, serializer: json, dataset: {a: 2}";
    check(&[
        (
            "file.serialize",
            YAML,
            b"mode: 0644\nday: 2020-01-02\nat: 12:30\nv: 1.10\non: yes\na:\n  port: 1 # why",
            b"mode: 0644\nday: 2020-01-02\nat: 12:30\nv: 1.10\non: yes\na:\n  port: 2 # why",
        ),
        (
            "file.serialize",
            YAML,
            b"z: '09'\nk: !vault x\n",
            b"z: '09'\nk: !vault x\na:\n  port: 2\n",
        ),
        ("file.serialize", YAML, b"a:   {port: 2}", b"a:   {port: 2}"),
        (
            "file.serialize",
            JSON,
            br#"{"n": 123456789012345678901234567890123456789012345, "f": 1.0e2, "a": 1}"#,
            br#"{"n": 123456789012345678901234567890123456789012345, "f": 1.0e2, "a": 2}"#,
        ),
        (
            "file.serialize",
            JSON,
            br#"{"n": 18446744073709551617}"#,
            b"{\n  \"a\": 2,\n  \"n\": 18446744073709551617\n}",
        ),
    ]);
}

#[test]
fn a_line_edit_keeps_indentation_and_the_end_of_the_file() {
    const AT_END: &str = "mode: insert, location: end, content: b";
    check(&[
        ("file.line", AT_END, b"a\n", b"a\nb\n"),
        ("file.line", AT_END, b"a ", b"a \nb\n"),
        ("file.line", AT_END, b"", b"b\n"),
        ("file.line", "mode: ensure, after: a, content: b", b"a", b"a\nb\n"),
        ("file.line", "mode: replace, match: a, content: b", b"c  \na", b"c  \nb"),
        ("file.line", "mode: replace, match: a, content: b", b"a\n", b"b\n"),
        ("file.uncomment", "regex: fast", b"a {\n\t#fast on;\n}", b"a {\n\tfast on;\n}"),
        ("file.comment", "regex: fast", b"a {\n\tfast on;\n}", b"a {\n#\tfast on;\n}"),
        ("file.keyvalue", "key: a, value: 2", b"b = 1\n  a=1", b"b = 1\n  a=2"),
    ]);
}

#[test]
fn a_null_never_becomes_content() {
    let states = [
        "file.managed: [contents_pillar: empty]",
        "file.managed: [contents_pillar: missing]",
        "file.managed: [contents_pillar: [full, empty]]",
        "file.managed: [contents: [a, null]]",
        "file.managed: [contents: '{{ pillar.empty }}']",
        "file.managed: [source: 'salt://key.jinja', template: jinja]",
        "file.serialize: [dataset_pillar: empty]",
        "file.serialize: [serializer: configparser, dataset: {s: {a: null}}]",
        "file.append: [text: [a, null]]",
        "file.line: [mode: replace, match: a, content: '{{ pillar.empty }}']",
        "file.replace: [pattern: a, repl: null]",
        "file.keyvalue: [key_values: {a: null}]",
        "file.blockreplace: [marker_start: <, marker_end: '>', content: null]",
        "ini.options_present: [sections: {a: null}]",
    ];
    const FILE: &str = "<\na=1\n>\n";
    let sandbox = Sandbox::new();
    sandbox.write("key.jinja", "{{ pillar.empty }}\n");
    let mut tree = String::new();
    for (index, state) in states.iter().enumerate() {
        sandbox.write(&format!("file{index}"), FILE);
        tree += &format!("{}: {{{state}}}\n", sandbox.path(&format!("file{index}")).display());
    }
    sandbox.write("site.sls", &tree);
    let run = sandbox.push("apply site.sls --out json --pillar '{empty: null, full: a}'").exits(2);
    for (index, (state, result)) in states.iter().zip(run.states("local")).enumerate() {
        assert_eq!(result["result"], false, "{state}");
        assert_eq!(sandbox.read(&format!("file{index}")), FILE, "{state}");
    }
}

#[test]
fn a_binary_file_among_templates_is_copied_as_it_is() {
    const IMAGE: &[u8] = b"\x89PNG\r\n\x1a\n\0{{\xff";
    let sandbox = Sandbox::new();
    sandbox.write("www/site.conf", "port={{ 80 }}\n");
    fs::write(sandbox.path("www/logo.png"), IMAGE).unwrap();
    let state = "{file.recurse: [source: 'salt://www', template: jinja]}";
    sandbox.write("site.sls", &format!("{}: {state}", sandbox.path("copy").display()));
    sandbox.push("apply site.sls").exits(0);
    assert_eq!(fs::read(sandbox.path("copy/logo.png")).unwrap(), IMAGE);
    assert_eq!(sandbox.read("copy/site.conf"), "port=80\n");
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
