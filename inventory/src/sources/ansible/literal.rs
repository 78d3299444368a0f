//! Python's literals, which is how Ansible reads the values of an INI inventory.

use push_value::{Map, Value};

const MAX_DEPTH: usize = 100;

/// `None` if all of `text` is not one literal.
pub(super) fn literal(mut text: &str) -> Option<Value> {
    let first = value(&mut text, 0)?;
    if !take(&mut text, ',') {
        return text.trim().is_empty().then_some(first);
    }
    // Without brackets, it is a tuple all the same.
    let closed = format!("{text})");
    let mut rest = closed.as_str();
    let others = items(&mut rest, ')', |text| value(text, 1))?;
    rest.is_empty().then(|| [first].into_iter().chain(others).collect())
}

fn take(text: &mut &str, mark: char) -> bool {
    text.trim_start().strip_prefix(mark).map(|rest| *text = rest).is_some()
}

fn value(text: &mut &str, depth: usize) -> Option<Value> {
    let inner = |text: &mut &str| (depth < MAX_DEPTH).then(|| value(text, depth + 1)).flatten();
    let pair = |text: &mut &str| Some((inner(text)?, take(text, ':').then(|| inner(text))??));
    if take(text, '[') {
        items(text, ']', inner).map(Value::List)
    } else if take(text, '(') {
        items(text, ')', inner).map(Value::List)
    } else if take(text, '{') {
        items(text, '}', pair).map(|pairs| Map::from_iter(pairs).into())
    } else if let Some(quote) = ['"', '\''].into_iter().find(|quote| take(text, *quote)) {
        string(text, quote)
    } else {
        let start = text.trim_start();
        let (word, rest) =
            start.split_at(start.find([',', ':', ']', ')', '}', ' ']).unwrap_or(start.len()));
        *text = rest;
        scalar(word)
    }
}

fn items<T>(text: &mut &str, end: char, item: impl Fn(&mut &str) -> Option<T>) -> Option<Vec<T>> {
    let mut items = Vec::new();
    while !take(text, end) {
        items.push(item(text)?);
        if !take(text, ',') {
            return take(text, end).then_some(items);
        }
    }
    Some(items)
}

fn string(text: &mut &str, quote: char) -> Option<Value> {
    let (mut characters, mut string) = (text.chars(), String::new());
    loop {
        match characters.next()? {
            end if end == quote => break,
            '\\' => match characters.next()? {
                'n' => string.push('\n'),
                't' => string.push('\t'),
                escaped @ ('\\' | '"' | '\'') => string.push(escaped),
                other => string.extend(['\\', other]),
            },
            plain => string.push(plain),
        }
    }
    *text = characters.as_str();
    Some(string.into())
}

fn scalar(word: &str) -> Option<Value> {
    let digits = word.trim_start_matches(['-', '+']);
    match word {
        "True" | "False" => Some((word == "True").into()),
        "None" => Some(Value::Null),
        _ if !digits.starts_with(|first: char| first.is_ascii_digit() || first == '.') => None,
        _ if digits.contains(['.', 'e', 'E']) => word.parse().ok().map(Value::Float),
        _ if digits.starts_with('0') && digits.len() > 1 => None,
        _ => word.parse().ok().map(Value::Int),
    }
}

#[cfg(test)]
mod tests {
    /// The right-hand sides are what `ast.literal_eval` gives, with lists for tuples.
    #[test]
    fn literals_mean_what_they_mean_to_python() {
        let cases = [
            ("[80, 'a b',]", "[80, 'a b']"),
            ("{'a': (1.5, None)}", "{'a': [1.5, None]}"),
            ("80,443", "[80, 443]"),
            ("-7", "-7"),
        ];
        for (text, meaning) in cases {
            assert_eq!(super::literal(text).unwrap().to_string(), meaning);
        }
        for text in ["0644", "10.0.0.1", "[a]", "'a' b", "true", "1:30", "", "[1"] {
            assert_eq!(super::literal(text), None, "{text}");
        }
    }
}
