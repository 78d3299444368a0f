//! Scripts and commands, as data and as shell text.

mod command;
mod input;
pub mod notes;
mod quote;

use std::borrow::Cow;
use std::fmt;
use std::hash::{Hash, Hasher};

pub(crate) use command::LAUNCH;
pub use command::{Command, End, Output};
pub use input::Input;
pub(crate) use input::{Piece, unreadable};
pub use quote::quote;
pub(crate) use quote::{printf_format, push_words};

/// Shell functions, sent once to each serving shell, just before the first script that needs them.
///
/// They run in that shell itself, with `LC_ALL=C` and the `sbin` folders on `PATH`. So they must
/// keep their variables `local`, and may exit, change folder or change the umask only in a
/// subshell. Descriptors 4 to 9 and names that begin with `push_` are taken. A function that makes
/// temporary files passes them to `push_note_temporaries` first: if its run is cut short, the next
/// one to lock the host removes them.
pub struct Library {
    pub(crate) name: &'static str,
    pub(crate) source: &'static str,
}

impl Library {
    /// `name` must be unique: it is what tells libraries apart.
    pub const fn new(name: &'static str, source: &'static str) -> Self {
        Self { name, source }
    }
}

impl PartialEq for Library {
    fn eq(&self, other: &Self) -> bool {
        self.name == other.name
    }
}

impl Eq for Library {}

impl Hash for Library {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.name.hash(state);
    }
}

impl fmt::Debug for Library {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name)
    }
}

/// One step for the serving shell: a function or a program, with its arguments and input.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Script {
    pub(crate) libraries: Vec<&'static Library>,
    /// The quoted words, each after a space.
    words: Vec<u8>,
    pub(crate) input: Option<Input>,
    negated: bool,
    pub(crate) read_only: bool,
    pub(crate) tolerated: bool,
    pub(crate) condition: Option<Condition>,
    pub(crate) begins_step: bool,
    pub(crate) is_guard: bool,
}

/// When a script of a request runs. Otherwise it succeeds at once, with no output.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Condition {
    LastFailed,
    AfterCommand,
}

impl Script {
    /// A function of a library. It costs no fork unless it has an input.
    pub fn call(library: &'static Library, function: &'static str) -> Self {
        Self::function(function).needing(library)
    }

    /// A utility on `PATH`, or the shell's own version of it.
    pub fn program(name: &str) -> Self {
        Self::function("command").arg(name)
    }

    fn function(name: &'static str) -> Self {
        Self {
            libraries: Vec::new(),
            words: Vec::new(),
            input: None,
            negated: false,
            read_only: false,
            tolerated: false,
            condition: None,
            begins_step: false,
            is_guard: false,
        }
        .arg(name)
    }

    /// Has another library sent first, for a function that calls into it.
    pub fn needing(mut self, library: &'static Library) -> Self {
        self.libraries.push(library);
        self
    }

    pub fn arg(self, word: impl AsRef<[u8]>) -> Self {
        self.args([word])
    }

    pub fn args(mut self, words: impl IntoIterator<Item = impl AsRef<[u8]>>) -> Self {
        push_words(&mut self.words, words);
        self
    }

    /// Its stdin, which is otherwise `/dev/null`. If the link drops, the input just ends early.
    pub fn input(mut self, input: Input) -> Self {
        self.input = Some(input);
        self
    }

    /// Turns status 0 into 1, and any other into 0.
    pub fn negated(mut self) -> Self {
        self.negated = !self.negated;
        self
    }

    /// Lets a request go on after it whatever its status.
    pub fn tolerated(mut self) -> Self {
        self.tolerated = true;
        self
    }

    /// Marks a place where a request may be stopped, and where its replies so far are reported.
    pub fn beginning_step(self) -> Self {
        Self { begins_step: true, ..self }
    }

    /// Runs it only if the script before it has failed. It must have no large input.
    pub fn if_last_failed(self) -> Self {
        Self { condition: Some(Condition::LastFailed), ..self }
    }

    /// Runs it only if a [`StagedCommand`](crate::StagedCommand) of its request has been started.
    /// It must have no large input.
    pub fn after_commands(self) -> Self {
        Self { condition: Some(Condition::AfterCommand), ..self }
    }

    /// A script that succeeds if this one gives `reply` again, NULs aside.
    pub fn expecting(&self, reply: &Reply) -> Self {
        let mut text: Vec<_> = reply.output.iter().copied().filter(|byte| *byte != 0).collect();
        text.extend(format!(" {}", reply.status).bytes());
        let mut words = Self::function("push_same").arg(text).words;
        self.write_to(&mut words);
        Self { words, negated: false, tolerated: false, read_only: true, ..self.clone() }
    }

    /// What stands in a request for a guard that has exited with `status` already.
    pub(crate) fn answered(&self, status: i32) -> Self {
        let words = Self::program(if status == 0 { "true" } else { "false" }).words;
        Self { words, is_guard: false, ..self.clone() }
    }

    /// Succeeds if all the scripts do. Each chain runs in order, beside the others. They may only
    /// read, have no input, and their output is dropped.
    pub fn all(chains: &[Vec<Self>]) -> Self {
        let mut all = Self::function("push_all").read_only();
        for chain in chains {
            let mut text = b":".to_vec();
            for script in chain {
                text.extend_from_slice(b" &&");
                script.write_to(&mut text);
                all.libraries.extend(&script.libraries);
            }
            all = all.arg(text);
        }
        all
    }

    /// This function with `inner` as its last arguments, for it to run.
    pub fn wrapping(mut self, inner: Self) -> Self {
        inner.write_to(&mut self.words);
        self.libraries.extend(inner.libraries);
        Self { input: inner.input, ..self }
    }

    /// Promises that it changes nothing, which spares `perform` a note on the host's disk.
    pub fn read_only(mut self) -> Self {
        self.read_only = true;
        self
    }

    /// Roughly how many bytes it takes to send.
    pub fn size(&self) -> usize {
        let pieces = self.input.iter().flat_map(Input::pieces).flatten();
        pieces.fold(self.words.len(), |size, piece| size.saturating_add(piece.size() as usize))
    }

    /// Appends the script as a simple command, after a space.
    pub(crate) fn write_to(&self, text: &mut Vec<u8>) {
        if self.negated {
            text.extend_from_slice(b" push_not");
        }
        text.extend_from_slice(&self.words);
    }
}

impl fmt::Debug for Script {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut text = Vec::new();
        self.write_to(&mut text);
        write!(f, "Script({})", String::from_utf8_lossy(&text).trim_start())
    }
}

/// How a [`Script`] ended.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Reply {
    pub status: i32,
    /// Its stdout and stderr together.
    pub output: Vec<u8>,
}

impl Reply {
    /// That of a script which prints `output` and succeeds.
    pub fn of(output: impl Into<Vec<u8>>) -> Self {
        Self { status: 0, output: output.into() }
    }

    pub fn succeeded(&self) -> bool {
        self.status == 0
    }

    pub fn text(&self) -> Cow<'_, str> {
        String::from_utf8_lossy(&self.output)
    }
}
