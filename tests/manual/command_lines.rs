//! Every `push ...` that is shown anywhere must get past the argument parser.

use std::sync::LazyLock;

use fancy_regex::Regex;

use super::page::Code;
use crate::support::Sandbox;

#[test]
fn the_command_lines_in_the_pages_are_accepted() {
    let (sandbox, mut faults, mut count) = (Sandbox::new(), Vec::new(), 0);
    for code in super::pages().iter().flat_map(|page| Code::all_in(page)) {
        for words in command_lines(&code.text, code.is("console")) {
            count += 1;
            let fault = objection(&sandbox, &words, code.is_inline);
            faults.extend(fault.map(|fault| format!("{}: {fault}", code.place)));
        }
    }
    assert!(count > 0 && faults.is_empty(), "of {count}:\n{}", faults.join("\n"));
}

#[test]
fn the_help_of_every_command_has_examples_that_are_accepted() {
    let (sandbox, mut faults) = (Sandbox::new(), Vec::new());
    let mut commands = vec![String::new()];
    while let Some(command) = commands.pop() {
        let help = sandbox.push(&format!("{command} --help")).exits(0).stdout;
        let listed = help.lines().skip_while(|line| *line != "Commands:").skip(1);
        let listed = listed.take_while(|line| !line.is_empty());
        let names = listed.filter_map(|line| line.strip_prefix("  ")?.split(' ').next());
        let names = names.filter(|name| !["", "help"].contains(name));
        commands.extend(names.map(|name| format!("{command} {name}")));

        let examples = help.split_once("\nExamples:\n").map_or("", |(_, examples)| examples);
        let lines = command_lines(examples.split("\n\n").next().unwrap(), false);
        if lines.is_empty() {
            faults.push(format!("push{command} --help has no examples"));
        }
        faults.extend(lines.iter().filter_map(|words| objection(&sandbox, words, false)));
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

#[test]
fn a_wrong_command_line_is_found() {
    let text = "$ id=$(push run '*' 'a | b' --batch \\\n  0) && push aply # no\npush is output\n";
    let lines = command_lines(text, true);
    assert_eq!(lines, [vec!["run", "*", "a | b", "--batch", "0"], vec!["aply"]]);
    assert!(lines.iter().all(|words| objection(&Sandbox::new(), words, false).is_some()));
}

/// A `push` that stands where a shell, a unit or a CI step takes a command, and its arguments.
static COMMAND: LazyLock<Regex> = LazyLock::new(|| {
    let start = r"(?:^|[|;&(]|\$ |- |run: |ExecStart=)\s*(?:sudo |\w+=\S+ )*";
    let program = r"(?:(?:[\w/]*/)?push|cargo run --)";
    let arguments = r#"((?: +(?!\d>)(?:'[^']*'|"[^"]*"|[^\s'"|;&<>()#])+)+)"#;
    Regex::new(&format!("{start}{program}{arguments}")).unwrap()
});
/// What a shell or a CI system would fill in.
static VARIABLE: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"\$\{\{.*?\}\}|\$\{?\w+\}?|\$\((?!push )[^()]*\)").unwrap());
/// The complaints about a command that a sentence only mentions.
static INCOMPLETE: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"a value is required|(value|subcommand) '[A-Z/|%]+'").unwrap());

pub(super) fn command_lines(text: &str, has_output: bool) -> Vec<Vec<String>> {
    let text = text.replace("\\\n", "");
    let mut found = Vec::new();
    for line in text.lines().filter(|line| !has_output || line.starts_with("$ ")) {
        for captures in COMMAND.captures_iter(&VARIABLE.replace_all(line, "1")) {
            found.push(shlex::split(&captures.unwrap()[1]).unwrap());
        }
    }
    found
}

/// The parser reads all that stands before `--help`, and nothing runs.
fn objection(sandbox: &Sandbox, words: &[String], is_inline: bool) -> Option<String> {
    // A synopsis ends where its optional parts or its alternatives begin.
    let is_literal = |word: &&String| !is_inline || !(word.starts_with('[') || *word == "...");
    let words = words.iter().take_while(is_literal).take_while(|word| *word != "--");
    let line = shlex::try_join(words.map(String::as_str)).unwrap();
    let run = sandbox.push(&format!("{line} --help"));
    let is_excused = is_inline && INCOMPLETE.is_match(&run.stderr).unwrap();
    let complaint = run.stderr.lines().next().unwrap_or_default();
    (run.status != Some(0) && !is_excused).then(|| format!("push {line}: {complaint}"))
}
