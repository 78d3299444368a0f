//! Short notes that a run leaves in the host's private folder for a later one.
//!
//! These are plain [`Script`]s, so a note can be written in the same request as the change that
//! it is about. Only removing one costs a fork. Write them while holding the host's lock.

use sha2::{Digest, Sha256};

use super::{Library, Reply, Script};

static NOTES: Library = Library::new("push-notes", include_str!("notes.sh"));

/// Notes of any other version are left alone.
const VERSION: &str = "1";

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Note {
    pub name: String,
    pub text: String,
}

/// Its reply is for [`parse`].
pub fn list() -> Script {
    Script::call(&NOTES, "push_notes_list")
}

/// Takes the place of a note with the same name. Fails if there is no room.
pub fn put(name: &str, text: &str) -> Script {
    Script::call(&NOTES, "push_notes_put").arg(file(name)).arg(format!(
        "{} {}.",
        hex::encode(name),
        hex::encode(text)
    ))
}

pub fn remove(name: &str) -> Script {
    Script::call(&NOTES, "push_notes_remove").arg(file(name))
}

pub fn parse(listing: &Reply) -> Vec<Note> {
    let decode = |digits| String::from_utf8(hex::decode(digits).ok()?).ok();
    let listing = listing.text();
    let notes = listing.lines().filter_map(|line| {
        let [kept_in, name, text] = line.strip_suffix('.')?.split(' ').collect::<Vec<_>>()[..]
        else {
            return None;
        };
        Some(Note { name: decode(name)?, text: decode(text)? })
            .filter(|note| file(&note.name) == kept_in)
    });
    notes.collect()
}

fn file(name: &str) -> String {
    format!("{VERSION}.{}", hex::encode(Sha256::digest(name)))
}
