//! What is known about a host before anything is rendered for it.

use push_transport::Session;
use push_value::{Map, Value, map};

use crate::Error;

pub(crate) struct Grains {
    known: Map,
}

impl Grains {
    pub(crate) async fn read(session: &Session, id: &str, fixed: Map) -> Result<Self, Error> {
        let identity = session.identity().await?;
        let mut known =
            map! { "id" => id, "username" => &identity.user, "shell" => &identity.shell };
        known.extend(fixed);
        Ok(Self { known })
    }

    /// The login's identity does not change.
    pub(crate) async fn reload(&self) -> Result<(), Error> {
        Ok(())
    }

    /// A grain that has been read already.
    pub(crate) fn get(&self, name: &str) -> Option<Value> {
        self.known.get(name).cloned()
    }

    /// Whether [`Self::fetch`] can answer without asking the host.
    pub(crate) fn is_known(&self, _name: &str) -> bool {
        true
    }

    pub(crate) fn are_all_known(&self) -> bool {
        true
    }

    pub(crate) async fn fetch(&self, name: &str) -> Result<Option<Value>, Error> {
        Ok(self.get(name))
    }

    pub(crate) async fn fetch_all(&self) -> Result<Map, Error> {
        Ok(self.known.clone())
    }
}
