use std::collections::HashSet;
use std::path::PathBuf;
use std::time::Duration;

use bytes::Bytes;
use serde::{Deserialize, Serialize};

use super::input::Input;
use super::quote::{push_words, quote};
use super::{Library, Script};

pub(crate) static LAUNCH: Library = Library::new("push-launch", include_str!("launch.sh"));
static GUARD: Library = Library::new("push-guard", include_str!("guard.sh"));

/// Stands between the outputs of the scripts of one command.
const SEPARATOR: u8 = 0x1e;

/// A process to run on a host, in a session of its own, detached from the link.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Command {
    /// Empty for the user's own shell.
    program: String,
    arguments: Vec<Vec<u8>>,
    cwd: Vec<u8>,
    /// Shell text that sets the environment and the umask.
    setup: Vec<u8>,
    user: String,
    group: String,
    /// Why it cannot be started on any host.
    pub(crate) error: Option<String>,
    pub(crate) stdin: Option<Input>,
    pub(crate) timeout: Option<Duration>,
    pub(crate) background: bool,
    pub(crate) output_files: Option<[PathBuf; 2]>,
    is_keyed_by_index: bool,
    hides_text: bool,
}

/// What a [`Command`] did.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Output {
    pub end: End,
    pub stdout: Vec<u8>,
    pub stderr: Vec<u8>,
    /// Whether the end of either stream is missing: it passed the limit, or the host's disk filled.
    pub truncated: bool,
    /// Why the files of [`Command::saving_output`] do not hold all of the output.
    pub save_error: Option<String>,
    pub pid: Option<u32>,
    pub duration: Duration,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum End {
    /// As a shell reports it: 128 and the signal's number for a process that was killed.
    Exited(i32),
    TimedOut,
    Backgrounded,
    /// There is no such folder, user or shell.
    NotStarted(String),
}

impl Command {
    /// Text for the effective user's own shell, or for `/bin/sh` if that is not of the sh family.
    pub fn shell(text: impl AsRef<[u8]>) -> Self {
        Self::default().arg("-c").arg(text)
    }

    pub fn program(name: &str) -> Self {
        let error = name.is_empty().then(|| "the program has no name".to_owned());
        Self { program: name.to_owned(), error, ..Self::default() }
    }

    /// A library function, in a shell of its own. Its words stay out of the process list.
    pub fn script(script: Script) -> Self {
        Self::scripts(vec![script])
    }

    /// Like [`Self::script`], for several in turn until one fails. Only one may have an input.
    /// [`Output::split`] tells what each printed.
    pub fn scripts(scripts: Vec<Script>) -> Self {
        let mut text = b"unset PUSH_SCRIPT; push_not() { ! \"$@\"; }\n".to_vec();
        let mut libraries = HashSet::new();
        for library in scripts.iter().flat_map(|script| &script.libraries) {
            if libraries.insert(library) {
                text.extend([library.source, "\n"].concat().bytes());
            }
        }
        for (index, script) in scripts.iter().enumerate() {
            if index > 0 {
                text.extend(format!(" || exit\nprintf '\\{SEPARATOR:03o}'\n").bytes());
            }
            script.write_to(&mut text);
        }
        let stdin = scripts.into_iter().find_map(|script| script.input);
        Self { stdin, ..Self::program("/bin/sh") }
            .args(["-c", r#"eval "$PUSH_SCRIPT""#])
            .env("PUSH_SCRIPT", text)
            .env("LC_ALL", "C")
    }

    /// The shell that reads the text of [`Command::shell`].
    pub fn with_shell(mut self, path: impl Into<String>) -> Self {
        self.program = path.into();
        self
    }

    /// Keeps the text of [`Command::shell`] out of the process list if it `is_secret`. It then
    /// travels in a variable, and some shells name `eval` in their messages.
    pub fn hiding_text_if(mut self, is_secret: impl FnOnce(&[u8]) -> bool) -> Self {
        self.hides_text =
            matches!(&*self.arguments, [flag, text] if flag == b"-c" && is_secret(text));
        self
    }

    pub fn arg(self, word: impl AsRef<[u8]>) -> Self {
        self.args([word])
    }

    pub fn args(mut self, words: impl IntoIterator<Item = impl AsRef<[u8]>>) -> Self {
        self.arguments.extend(words.into_iter().map(|word| word.as_ref().to_vec()));
        self
    }

    /// By default the home of whoever runs it.
    pub fn cwd(mut self, folder: impl AsRef<[u8]>) -> Self {
        self.cwd = folder.as_ref().to_vec();
        self
    }

    /// The value is never an argument of any process.
    pub fn env(mut self, name: impl AsRef<str>, value: impl AsRef<[u8]>) -> Self {
        let name = name.as_ref();
        if !Self::is_variable(name) {
            self.error = Some(format!("sh cannot set a variable named {name:?}"));
            return self;
        }
        self.setup.extend_from_slice(b"export");
        push_words(&mut self.setup, [[name.as_bytes(), b"=", value.as_ref()].concat()]);
        self.setup.push(b'\n');
        self
    }

    /// Whether [`Command::env`] takes this name.
    pub fn is_variable(name: &str) -> bool {
        name.starts_with(|first: char| !first.is_ascii_digit())
            && name.bytes().all(|byte| byte == b'_' || byte.is_ascii_alphanumeric())
    }

    /// Sets or unsets a variable before all that has been asked for so far.
    pub fn inheriting(mut self, name: &str, value: Option<&str>) -> Self {
        let own = std::mem::take(&mut self.setup);
        self = self.env(name, value.unwrap_or_default());
        if value.is_none() {
            self.setup.extend([b"unset ".as_slice(), &quote(name), b"\n"].concat());
        }
        self.setup.extend(own);
        self
    }

    /// Sends its stderr to its stdout.
    pub fn merging_output(mut self) -> Self {
        self.setup.extend_from_slice(b"exec 2>&1\n");
        self
    }

    pub fn prepend_path(mut self, folder: impl AsRef<[u8]>) -> Self {
        self.setup.extend([b"PATH=".as_slice(), &quote(folder), b":$PATH\n"].concat());
        self
    }

    pub fn append_path(mut self, folder: impl AsRef<[u8]>) -> Self {
        self.setup.extend([b"PATH=$PATH:".as_slice(), &quote(folder), b"\n"].concat());
        self
    }

    pub fn umask(mut self, mask: u32) -> Self {
        self.setup.extend(format!("umask {:03o}\n", mask & 0o777).bytes());
        self
    }

    /// By default `/dev/null`.
    pub fn stdin(mut self, bytes: impl Into<Bytes>) -> Self {
        self.stdin = Some(Input::Bytes(bytes.into()));
        self
    }

    /// With that user's groups and login environment. Only root can name another user.
    pub fn run_as(mut self, user: impl Into<String>) -> Self {
        self.user = user.into();
        self
    }

    pub fn run_as_group(mut self, group: impl Into<String>) -> Self {
        self.group = group.into();
        self
    }

    /// The host kills the process group after this long, whether or not the link holds.
    pub fn timeout(mut self, limit: Duration) -> Self {
        self.timeout = Some(limit);
        self
    }

    /// Appends all of its stdout and stderr to these files of the controller, which must exist.
    /// The [`Output`] then has only the start of each.
    pub fn saving_output(mut self, files: [PathBuf; 2]) -> Self {
        self.output_files = Some(files);
        self
    }

    /// Only starts it, and throws its output away.
    pub fn background(mut self) -> Self {
        self.background = true;
        self
    }

    /// In a [`ResumeScope`](crate::ResumeScope), it is recognised by its place among the commands so
    /// marked. Its words may then differ from one controller to the next, as a time stamp does.
    pub fn keyed_by_index(mut self) -> Self {
        self.is_keyed_by_index = true;
        self
    }

    /// Whether it needs nothing of the controller until it has exited.
    pub fn can_be_staged(&self) -> bool {
        self.error.is_none()
            && !self.background
            && self.timeout.is_none()
            && self.output_files.is_none()
    }

    /// Its arguments, if it is waited for and runs as the login's own user.
    pub fn foreground_words(&self) -> Option<&[Vec<u8>]> {
        (self.user.is_empty() && !self.background).then_some(&self.arguments)
    }

    /// What tells it from other commands. Only a resume scope counts its commands.
    pub(crate) fn identity(&self, in_scope: bool) -> Vec<u8> {
        let mut words = Vec::new();
        if !(in_scope && self.is_keyed_by_index) {
            // Another controller may know of other secrets.
            let plain = Self { hides_text: false, ..self.clone() };
            plain.words_after(Script::program("")).write_to(&mut words);
        }
        words
    }

    /// The command as a script that yields only its exit status, and leaves no record.
    /// If it cannot start, the status is 125 and the output says why.
    pub fn check(&self) -> Script {
        if let Some(words) = self.file_test() {
            return Script::program("test").args(words).read_only();
        }
        let mut script = match &self.error {
            Some(error) => Script::call(&LAUNCH, "push_check_refused").arg(error),
            None => self.words_after(Script::call(&LAUNCH, "push_check")),
        };
        script.input.clone_from(&self.stdin);
        script.read_only()
    }

    /// Like [`Self::check`], with no input or output, for a user's own command. In
    /// [`Session::perform`](crate::Session::perform) it runs at most once.
    pub fn guard(&self) -> Script {
        if self.error.is_some() || self.file_test().is_some() {
            return self.check();
        }
        let script = Script::call(&GUARD, "push_guard").needing(&LAUNCH);
        Script { is_guard: true, ..self.words_after(script) }
    }

    /// Its words, if it only tests a literal path. Every shell answers that alike, so the serving
    /// shell can, with no process.
    fn file_test(&self) -> Option<Vec<&str>> {
        let Self { program, arguments, cwd, user, group, error: None, .. } = self else {
            return None;
        };
        let is_plain = program.is_empty() && cwd.is_empty() && user.is_empty() && group.is_empty();
        let [_, text] = arguments.as_slice() else { return None };
        let text = str::from_utf8(text).ok().filter(|_| is_plain)?.trim_end_matches('\n');
        let words =
            text.strip_prefix("test ").or_else(|| text.strip_prefix("[ ")?.strip_suffix(" ]"))?;
        let words: Vec<_> = words.split(' ').collect();
        let ([flag, path] | ["!", flag, path]) = words[..] else { return None };
        let is_literal = path.starts_with('/')
            && path.chars().all(|c| c.is_ascii_alphanumeric() || "/._-+@:".contains(c));
        // These lead to what is each process's own.
        let is_shared = !path.split('/').any(|name| ["proc", "dev"].contains(&name));
        (["-e", "-f", "-d", "-s", "-L"].contains(&flag) && is_literal && is_shared).then_some(words)
    }

    /// Adds the words that `launch.sh` calls a COMMAND.
    pub(crate) fn words_after(&self, script: Script) -> Script {
        if let (Some(reader), [_, text]) = (self.text_reader(), self.arguments.as_slice()) {
            let hidden = Self { arguments: Vec::new(), hides_text: false, ..self.clone() };
            return hidden.args(["-c", reader]).env("PUSH_TEXT", text).words_after(script);
        }
        let seconds = |limit: Duration| {
            format!("{}.{:03}", limit.as_secs().min(u32::MAX.into()), limit.subsec_millis())
        };
        script
            .arg(&self.cwd)
            .args([&self.user, &self.group, &self.timeout.map(seconds).unwrap_or_default()])
            .arg(&self.setup)
            .arg(&self.program)
            .args(&self.arguments)
    }

    /// What has the shell run the text in `PUSH_TEXT`, if it is to be hidden.
    fn text_reader(&self) -> Option<&'static str> {
        let name = self.program.rsplit('/').next().filter(|_| self.hides_text)?;
        match name.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.') {
            "" | "sh" | "ash" | "bash" | "dash" | "ksh" | "mksh" | "zsh" => {
                Some(r#"eval "unset PUSH_TEXT; $PUSH_TEXT""#)
            }
            "fish" => Some(r#"eval "set -e PUSH_TEXT; $PUSH_TEXT""#),
            "python" => Some(r#"exec(__import__("os").environ.pop("PUSH_TEXT"))"#),
            _ => None,
        }
    }
}

impl Output {
    /// One for each of [`Command::scripts`] that has run. Only the last can have failed.
    pub fn split(self) -> Vec<Self> {
        let mut parts = self.stdout.split(|byte| *byte == SEPARATOR).map(Vec::from);
        let last = parts.next_back().unwrap_or_default();
        let mut outputs: Vec<_> =
            parts.map(|stdout| Self { stdout, ..Self::empty(End::Exited(0)) }).collect();
        outputs.push(Self { stdout: last, ..self });
        outputs
    }

    pub(crate) fn empty(end: End) -> Self {
        Self {
            end,
            stdout: Vec::new(),
            stderr: Vec::new(),
            truncated: false,
            save_error: None,
            pid: None,
            duration: Duration::ZERO,
        }
    }
}
