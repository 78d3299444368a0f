//! Redacting problems, and the lines that they quote.

use push_compiler::Diagnostic;

use super::{SecretKeys, Secrets, assignments, mask_text};

impl Secrets {
    pub(crate) fn problem(&self, problem: Diagnostic) -> Diagnostic {
        let known = |text: &str| self.text(text).into_owned();
        self.0.keys.problem(problem.rewritten(known, known))
    }
}

impl SecretKeys {
    /// For the lines that a problem quotes, from a file too broken to learn its secrets from.
    pub(crate) fn problem(&self, problem: Diagnostic) -> Diagnostic {
        let line = |line: &str| mask_text(line, assignments::literals(line, self)).into_owned();
        let words = |words: &str| match words.split_once('`').zip(words.rfind('`')) {
            Some(((before, _), end)) if end > before.len() => {
                format!("{before}`{}{}", line(&words[before.len() + 1..end]), &words[end..])
            }
            _ => words.to_owned(),
        };
        problem.rewritten(words, line)
    }

    pub(crate) fn refusal(&self, error: push_compiler::Error) -> push_compiler::Error {
        match error {
            push_compiler::Error::Refused(all) => {
                push_compiler::Error::Refused(all.into_iter().map(|it| self.problem(it)).collect())
            }
            error => error,
        }
    }
}
