//! A `console` block: commands, and what each is shown to print.

use std::sync::LazyLock;

use fancy_regex::{Regex, escape};

pub(super) struct Exchange {
    pub(super) command: String,
    shown: Vec<String>,
}

impl Exchange {
    pub(super) fn all_in(block: &str) -> Vec<Self> {
        let mut all: Vec<Self> = Vec::new();
        for line in block.lines() {
            match (line.strip_prefix("$ "), all.last_mut()) {
                (_, Some(last)) if last.command.ends_with('\\') => {
                    last.command += &format!("\n{line}");
                }
                (Some(command), _) => all.push(Self { command: command.into(), shown: Vec::new() }),
                (None, Some(last)) => last.shown.push(line.into()),
                (None, None) => panic!("a console block must begin with `$ `, not {line:?}"),
            }
        }
        all
    }

    /// The first shown line that `printed` lacks, in its order.
    pub(super) fn missing_from(&self, printed: &str) -> Option<&str> {
        let mut lines = printed.lines();
        let mut shown = self.shown.iter().filter(|line| !["", "..."].contains(&line.trim()));
        let missing = shown.find(|line| {
            let pattern = pattern(line);
            !lines.any(|line| pattern.is_match(line.trim()).unwrap())
        });
        missing.map(String::as_str)
    }
}

/// `...` stands for any text, and a time or an id for any number. Columns may move.
fn pattern(line: &str) -> Regex {
    static PIECE: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"\.\.\.|[0-9]+\.[0-9]+|[0-9]{6,}| +|.").unwrap());
    let pieces = PIECE.find_iter(line.trim()).map(|piece| match piece.unwrap().as_str() {
        "..." => ".*".into(),
        spaces if spaces.starts_with(' ') => " +".into(),
        number if number.len() > 1 && number.is_ascii() => r"[0-9]+(\.[0-9]+)?".into(),
        character => escape(character),
    });
    Regex::new(&format!("^{}$", pieces.collect::<String>())).unwrap()
}

#[test]
fn output_must_have_the_shown_lines_in_their_order() {
    let exchange = &Exchange::all_in("$ x\n3 changed (0.25 s)\n...\njob 20260101 is ...\n")[0];
    assert_eq!(exchange.missing_from("a\n3 changed (11.5 s)\nb\njob 7 is done\n"), None);
    assert_eq!(exchange.missing_from("4 changed (0.25 s)\n"), Some("3 changed (0.25 s)"));
    assert_eq!(
        exchange.missing_from("job 7 is done\n3 changed (1 s)"),
        Some("job 20260101 is ...")
    );
}
