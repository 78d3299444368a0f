//! What is wrong with a state's arguments, once they have all been read.

use itertools::Itertools;
use push_compiler::{Chunk, Diagnostic, Tree};
use push_value::Value;

use super::{Arguments, Support, has_slot, items};

/// The compiler takes these out, but their misspellings end up among the arguments.
const COMPILERS_OWN: &str = "name names order require require_in require_any watch watch_in watch_any \
    onchanges onchanges_in onchanges_any onfail onfail_in onfail_any onfail_all prereq prereq_in listen \
    listen_in use_in";
/// From this length on, a name is seldom one letter from another by chance.
const LONG_NAME: usize = 6;

pub(crate) struct Review<'r> {
    pub(crate) chunk: &'r Chunk,
    pub(crate) arguments: &'r Arguments<'r>,
    pub(crate) tree: &'r Tree,
}

impl Review<'_> {
    /// What only Salt can do.
    pub(crate) fn gaps(&self) -> Vec<Diagnostic> {
        let is_gap = |(_, value): &(&str, &Value)| !self.arguments.are_for_salt && has_slot(value);
        let slots = self.given().filter(is_gap).filter(|_| spells_slots(self.tree, self.chunk));
        let slots = slots.map(|(name, _)| {
            self.about(name, format!("push does not support the slot in `{name}`"))
        });
        let refusals = self.arguments.refusals().unique();
        refusals.map(|(name, reason)| self.about(name, reason)).chain(slots).collect()
    }

    /// What cannot be done, or could only be guessed at.
    pub(crate) fn faults(&self) -> Vec<Diagnostic> {
        // No path or command can hold one, and it would spoil a request that states share.
        let spoilt = self.given().filter(|(name, value)| {
            has_nul(value) && !matches!(*name, "contents" | "stdin" | "context" | "defaults")
        });
        let spoilt =
            spoilt.map(|(name, _)| self.about(name, format!("`{name}` holds a NUL character")));
        let is_slot = |item: &Value| item.as_str().is_some() && has_slot(item);
        let slots = self.given().filter(|(_, value)| items(value).iter().any(is_slot));
        let slots = slots.filter(|_| !spells_slots(self.tree, self.chunk)).map(|(name, _)| {
            self.about(name, format!("the slot in `{name}` comes from data, and push makes only the calls that a state file spells out"))
        });
        spoilt.chain(slots).chain(self.misspellings()).collect()
    }

    fn given(&self) -> impl Iterator<Item = (&str, &Value)> {
        let arguments = self.chunk.arguments.iter();
        arguments
            .filter_map(|(key, value)| Some((key.as_str()?, value)))
            .chain([("name", &self.chunk.name)])
    }

    /// What Salt lets pass, or fails only this state for.
    pub(crate) fn warnings(&self) -> Vec<Diagnostic> {
        let noted = self.arguments.mistakes().iter().chain(self.arguments.warnings()).unique();
        let noted = noted.map(|(name, reason)| self.about(name, reason.clone()));
        let ignored = self.arguments.unknown().filter(|_| !self.arguments.is_rest_used());
        let ignored = ignored.map(ToString::to_string).map(|name| {
            self.about(&name, format!("{}, so it is ignored", self.absence_of(&name)))
                .with_suggestion(&name, self.known_names())
        });
        noted.chain(ignored).collect()
    }

    /// Arguments whose names nearly match a real one. To go on without that one, such as a guard,
    /// could do harm.
    fn misspellings(&self) -> impl Iterator<Item = Diagnostic> {
        let unknown = self.arguments.unknown().map(|key| (key, self.arguments.is_rest_used()));
        let taken = self.arguments.taken().iter().map(|key| (key, true));
        unknown.chain(taken).filter_map(|(key, is_handed_on)| {
            let name = key.as_str()?;
            let meant = (self.known_names().filter(|known| is_near_miss(name, known)))
                .min_by_key(|known| strsim::osa_distance(name, known))?;
            let is_meant_as_written = is_handed_on && self.has_use_for(name, meant);
            let refusal = self.about(name, self.absence_of(name));
            (!is_meant_as_written).then(|| refusal.with_help(format!("did you mean '{meant}'?")))
        })
    }

    /// Whether the template or the program that gets the argument `name` may want it so spelt.
    fn has_use_for(&self, name: &str, meant: &str) -> bool {
        let Some(templates) = self.templates() else {
            return !is_plain_typo(name, meant);
        };
        let mut words = templates.split(|c: char| !c.is_alphanumeric() && c != '_');
        words.clone().contains(&name)
            || words.any(|word| ["include", "extends", "context"].contains(&word))
                && !is_plain_typo(name, meant)
    }

    /// The text of the state's templates, if it has some and the tree holds them all.
    fn templates(&self) -> Option<String> {
        self.arguments.peek("template")?;
        if let Some(contents) = self.arguments.peek("contents") {
            return Some(contents.to_string());
        }
        let saltenv = self.arguments.saltenv();
        let read = |source: &Value| {
            let (saltenv, path) = push_compiler::split_salt_url(source.as_str()?, &saltenv)?;
            self.tree.read(saltenv, path).ok()
        };
        let texts: Option<Vec<_>> =
            items(self.arguments.peek("source")?).iter().map(read).collect();
        Some(texts?.join("\n"))
    }

    /// Without those that have no effect however they are spelt.
    fn known_names(&self) -> impl Iterator<Item = &'static str> {
        let parameters = self.arguments.parameters().iter();
        let effective = parameters.filter(|parameter| parameter.support != Support::Moot);
        effective.map(|parameter| parameter.name).chain(COMPILERS_OWN.split(' '))
    }

    fn absence_of(&self, name: &str) -> String {
        format!("{}.{} has no argument `{name}`", self.chunk.state, self.chunk.function)
    }

    fn about(&self, argument: &str, message: String) -> Diagnostic {
        let message = format!("state '{}': {message}", self.chunk.id);
        Diagnostic::new(self.chunk.place_of(argument), message).with_word(argument)
    }
}

/// Whether a file that declares the chunk has a slot in its own text. An event or a grain that only
/// looks like one must not be run.
pub(crate) fn spells_slots(tree: &Tree, chunk: &Chunk) -> bool {
    let names = chunk.arguments.keys().filter_map(Value::as_str).chain(["name"]);
    let mut files = names.map(|name| chunk.place_of(name).file).unique();
    files.any(|file| tree.read(&chunk.saltenv, &file).is_ok_and(|text| text.contains("__slot__:")))
}

/// One slip of the keys apart, or two in a long name. Case and separators do not count.
fn is_near_miss(given: &str, known: &str) -> bool {
    let letters = |name: &str| name.to_lowercase().replace(['_', '-', ' '], "");
    let tolerance = if known.len() >= 2 * LONG_NAME { 2 } else { 1 };
    given != known
        && given.len().abs_diff(known.len()) <= 2
        && strsim::osa_distance(&letters(given), &letters(known)) <= tolerance
}

/// Whether a near miss is no word of its own, as `node` is beside `mode`, or `create` beside `creates`.
fn is_plain_typo(given: &str, known: &str) -> bool {
    let stem = |name| str::trim_end_matches(name, ['s', 'd']);
    given.chars().sorted().eq(known.chars().sorted())
        || known.len() >= LONG_NAME && stem(given) != stem(known)
}

fn has_nul(value: &Value) -> bool {
    match value {
        Value::Str(text) => text.contains('\0'),
        Value::List(items) => items.iter().any(has_nul),
        Value::Map(map) => map.values().any(has_nul),
        _ => false,
    }
}
