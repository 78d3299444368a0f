use std::collections::HashMap;
use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;

use tokio::sync::Mutex;

use super::endpoint::Secret;

/// The person, or program, on whose behalf the pool works.
pub trait Operator: Send + Sync {
    fn notice(&self, notice: Notice);

    /// May block. Questions come one at a time; `None` means that nobody can answer.
    fn ask(&self, _question: &Question) -> Option<Secret> {
        None
    }
}

/// A request for a password, a passphrase or a one-time code.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Question {
    /// Parts of it may come from a host.
    pub prompt: String,
    /// Whether the answer may be shown as it is typed.
    pub echo: bool,
}

impl Question {
    /// One whose answer must not be shown.
    pub fn hidden(prompt: &str) -> Self {
        Self { prompt: prompt.to_owned(), echo: false }
    }
}

/// Something that the operator should know, though the work goes on.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Notice {
    FewerHosts {
        at_once: usize,
        descriptors: u64,
    },
    Reconnecting {
        host: String,
        cause: String,
    },
    HostKeyAdded {
        name: String,
        fingerprint: String,
        file: PathBuf,
    },
    /// Work on a host is held up; `what` follows "waiting".
    Waiting {
        host: String,
        what: String,
    },
    LockNotWritten {
        host: String,
        cause: String,
    },
}

impl fmt::Display for Notice {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::FewerHosts { at_once, descriptors } => write!(
                f,
                "working on at most {at_once} hosts at once, because only {descriptors} files may be open (ulimit -n)"
            ),
            Self::Reconnecting { host, cause } => write!(f, "{host}: {cause}; reconnecting"),
            Self::HostKeyAdded { name, fingerprint, file } => {
                write!(f, "added the key of {name} ({fingerprint}) to {}", file.display())
            }
            Self::Waiting { host, what } => write!(f, "{host}: waiting {what}"),
            Self::LockNotWritten { host, cause } => {
                write!(f, "{host}: going on without the lock, which cannot be written: {cause}")
            }
        }
    }
}

/// Asks the operator one question at a time, and none twice.
pub(crate) struct Prompter {
    operator: Option<Arc<dyn Operator>>,
    answers: Mutex<HashMap<String, Option<Secret>>>,
}

impl Prompter {
    pub(crate) fn new(operator: Option<Arc<dyn Operator>>) -> Self {
        Self { operator, answers: Mutex::default() }
    }

    pub(crate) fn notice(&self, notice: Notice) {
        if let Some(operator) = &self.operator {
            operator.notice(notice);
        }
    }

    /// Asks for a secret that holds for the whole fleet.
    pub(crate) async fn ask_once(&self, prompt: &str) -> Option<Secret> {
        let mut answers = self.answers.lock().await;
        if let Some(answer) = answers.get(prompt) {
            return answer.clone();
        }
        let answer = self.put(Question::hidden(prompt)).await;
        answers.insert(prompt.to_owned(), answer.clone());
        answer
    }

    pub(crate) async fn ask(&self, question: Question) -> Option<Secret> {
        let _one_at_a_time = self.answers.lock().await;
        self.put(question).await
    }

    async fn put(&self, question: Question) -> Option<Secret> {
        let operator = self.operator.clone()?;
        // Not a blocking task: the runtime would wait for the answer before it shuts down.
        let (answered, answer) = tokio::sync::oneshot::channel();
        std::thread::Builder::new().spawn(move || answered.send(operator.ask(&question))).ok()?;
        answer.await.ok()?
    }
}
