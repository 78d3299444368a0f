//! Passwords and keyboard-interactive challenges.

use russh::client::{AuthResult, KeyboardInteractiveAuthResponse as Challenge, Prompt};

use super::{Authentication, Step};
use crate::config::{Question, Secret};
use crate::error::Error;

/// A server that asks more often than this will never be satisfied.
const MAX_CHALLENGES: usize = 16;

impl Authentication<'_> {
    /// A password is sent once only, so that a wrong one costs the account one failure.
    async fn password(&mut self) -> Option<Secret> {
        if self.password_sent {
            return None;
        }
        let password = match &self.credentials.password {
            Some(password) => password.clone(),
            None => {
                self.prompter?
                    .ask_once(&format!("SSH password for {}: ", self.credentials.user))
                    .await?
            }
        };
        self.password_sent = true;
        self.tried.push("the password".into());
        Some(password)
    }

    pub(super) async fn try_password(&mut self) -> Step {
        let Some(password) = self.password().await else {
            return Ok(false);
        };
        let result = self
            .timer
            .run(self.handle.authenticate_password(&self.credentials.user, password.reveal()))
            .await?;
        self.password_refused =
            matches!(result, Ok(AuthResult::Failure { partial_success: false, .. }));
        self.conclude(result)
    }

    pub(super) async fn try_keyboard(&mut self) -> Step {
        if self.password_refused {
            return Ok(false);
        }
        let start =
            self.handle.authenticate_keyboard_interactive_start(&self.credentials.user, None);
        let mut challenge = self.timer.run(start).await??;
        for _ in 0..MAX_CHALLENGES {
            let prompts = match challenge {
                Challenge::Success => return Ok(true),
                Challenge::Failure { remaining_methods, partial_success } => {
                    return self
                        .conclude(Ok(AuthResult::Failure { remaining_methods, partial_success }));
                }
                Challenge::InfoRequest { prompts, .. } => prompts,
            };
            let mut answers = Vec::new();
            for prompt in prompts {
                let Some(answer) = self.answer(&prompt).await else {
                    self.tried.push(format!(
                        "keyboard-interactive (no answer to {:?})",
                        prompt.prompt.trim()
                    ));
                    // The library cannot leave a challenge unanswered and try something else.
                    self.offered = Some(Vec::new());
                    return Ok(false);
                };
                answers.push(answer.reveal().to_owned());
            }
            challenge = self
                .timer
                .run(self.handle.authenticate_keyboard_interactive_respond(answers))
                .await??;
        }
        Err(Error::Denied("the server does not stop asking questions".into()).into())
    }

    /// The first hidden prompt gets a password that was given, whatever language it asks in.
    async fn answer(&mut self, prompt: &Prompt) -> Option<Secret> {
        let for_password = prompt.prompt.to_lowercase().contains("password");
        if !prompt.echo
            && (for_password || (self.credentials.password.is_some() && !self.password_sent))
        {
            return self.password().await;
        }
        let question = Question {
            prompt: format!("({}) {}", self.timer.address(), prompt.prompt),
            echo: prompt.echo,
        };
        self.prompter?.ask(question).await
    }
}
