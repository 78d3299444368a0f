use push_store::{NewEvent, PublishError};

use super::encryption::protect;
use crate::config::ReactorConfig;
use crate::history::Cipher;
use crate::secrets::SecretKeys;

/// An event from the command line or the endpoint. `data` is a JSON object, or nothing.
#[doc(hidden)]
pub fn outside_event(
    tag: &str,
    data: &[u8],
    key: Option<&str>,
    config: &ReactorConfig,
    cipher: &Cipher,
) -> Result<NewEvent, PublishError> {
    let invalid = |problem| PublishError::Invalid(format!("data {problem}"));
    if data.len() > NewEvent::MAX_DATA_BYTES {
        return Err(invalid(format!("is limited to {} bytes", NewEvent::MAX_DATA_BYTES)));
    }
    let data = data.strip_prefix("\u{feff}".as_bytes()).unwrap_or(data);
    let data = if data.trim_ascii().is_empty() { b"{}" } else { data };
    let data: serde_json::Value =
        serde_json::from_slice(data).map_err(|error| invalid(format!("must be JSON: {error}")))?;
    if !data.is_object() {
        return Err(invalid(r#"must be a JSON object, such as {"id": "web1"}"#.into()));
    }
    let mut event = NewEvent::new(tag, data.to_string());
    event.key = key.map(Into::into);
    event.rules = Some(config.queue_rules());
    event.awaits_reactor = true;
    let keys = SecretKeys::new(&config.opts, &[]);
    let keys = keys.map_err(|error| invalid(format!("cannot be redacted: {error}")))?;
    protect(event, &keys, None, cipher)
}
