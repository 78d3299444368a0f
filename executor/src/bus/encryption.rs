//! The stored form of an event that holds a secret: redacted for display, encrypted for reactions.

use push_store::{NewEvent, PublishError, RedactedEvent};
use push_value::Value;
use serde::{Deserialize, Serialize};

use crate::history::Cipher;
use crate::model::Error;
use crate::secrets::{SecretKeys, Secrets};

/// An event as it was sent. This is what is encrypted, so later releases must go on reading it.
#[doc(hidden)]
#[derive(Serialize, Deserialize)]
pub struct PlainEvent {
    pub tag: String,
    /// JSON.
    pub data: String,
    /// What its sender knew to be secret in it.
    pub secrets: Vec<String>,
}

impl PlainEvent {
    /// From the tag and data that the store has.
    pub fn read(cipher: &Cipher, tag: String, data: String) -> Result<Self, Error> {
        if !Cipher::is_encrypted(&data) {
            return Ok(Self { tag, data, secrets: Vec::new() });
        }
        serde_json::from_str(&cipher.decrypt(&tag, data)?).map_err(Error::argument)
    }
}

/// Keeps out of the store the secrets that `keys` name, and those that the sending job knows.
pub(crate) fn protect(
    mut event: NewEvent,
    keys: &SecretKeys,
    of_job: Option<&Secrets>,
    cipher: &Cipher,
) -> Result<NewEvent, PublishError> {
    let invalid = |problem| PublishError::Invalid(format!("data cannot be stored: {problem}"));
    let data = serde_json::from_str(&event.data).map_err(|error| invalid(error.to_string()))?;
    let plain = Value::List(vec![event.tag.as_str().into(), data]);
    let (own, mut shown) = (Secrets::of_data(keys, &plain), plain.clone());
    let sources = of_job.into_iter().chain([&own]).filter(|secrets| secrets.value(&mut shown));
    let sources: Vec<_> = sources.collect();
    if sources.is_empty() {
        return Ok(event);
    }
    let secrets = sources.iter().flat_map(|secrets| secrets.list_in(&plain)).collect();
    let plain = PlainEvent { tag: event.tag.clone(), data: event.data.clone(), secrets };
    let tag = shown.as_list().and_then(<[_]>::first).map(Value::to_string).unwrap_or_default();
    let encrypted = cipher.encrypt(&tag, serde_json::to_string(&plain).unwrap_or_default());
    let encrypted = encrypted.map_err(|error| invalid(error.to_string()))?;
    let shown = serde_json::to_string(&shown).unwrap_or_default();
    event.redacted = Some(RedactedEvent { tag, shown, encrypted });
    Ok(event)
}
