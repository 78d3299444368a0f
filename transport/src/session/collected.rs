//! The records whose results the controller has, until the host has removed them.

use std::mem::take;

use futures::FutureExt;
use futures::future::BoxFuture;

use crate::login::Login;
use crate::process::record;
use crate::shell::{Kind, Request};

#[derive(Default)]
pub(super) struct Collected {
    ids: Vec<String>,
    /// The removals that have been sent. Each tells whether the host has answered.
    sent: Vec<(Vec<String>, BoxFuture<'static, bool>)>,
}

impl Collected {
    pub(super) fn add(&mut self, id: String) {
        self.ids.push(id);
    }

    /// Has the host remove them, if there are at least so many. Nothing waits for that.
    pub(super) fn remove(&mut self, login: &Login, at_least: usize) {
        self.take_back_lost();
        if self.ids.len() >= at_least
            && let Ok(request) = Request::new(Kind::Ask, &[record::remove(&self.ids)])
        {
            let is_answered = login.current().send(request).map(|replies| replies.is_ok());
            self.sent.push((take(&mut self.ids), is_answered.boxed()));
        }
    }

    /// Those that are not known to be gone.
    pub(super) fn take_remaining(&mut self) -> Vec<String> {
        self.take_back_lost();
        self.sent.drain(..).flat_map(|(ids, _)| ids).chain(take(&mut self.ids)).collect()
    }

    fn take_back_lost(&mut self) {
        self.sent.retain_mut(|(ids, is_answered)| {
            let outcome = is_answered.now_or_never();
            if outcome == Some(false) {
                self.ids.append(ids);
            }
            outcome.is_none()
        });
    }
}
