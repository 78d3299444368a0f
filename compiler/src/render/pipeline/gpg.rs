//! The `gpg` renderer: replaces each armoured message with its plain text.

use std::time::Duration;

use push_value::Value;

use super::Lines;
use crate::diagnostic::Diagnostic;
use crate::files::{Memo, program};
use crate::formats::yaml::{Content, Node};
use crate::render::renderer::Renderer;

const BEGIN: &str = "-----BEGIN PGP MESSAGE-----";
const END: &str = "-----END PGP MESSAGE-----";
const STAND_IN: &str = "encrypted-value";
/// Long enough to type a passphrase.
const TIME_LIMIT: Duration = Duration::from_secs(120);

/// By key folder and message, so that a fleet costs one decryption of each.
pub(crate) type Plaintexts = Memo<(Option<String>, String), Result<Vec<u8>, String>>;

pub(super) fn decrypt_all(
    renderer: &Renderer,
    node: &mut Node,
    lines: &Lines,
) -> Result<(), Diagnostic> {
    let descend = |inner| decrypt_all(renderer, inner, lines);
    match &mut node.content {
        Content::List(items) => items.iter_mut().try_for_each(descend),
        Content::Map(pairs) => pairs.iter_mut().map(|it| &mut it.1).try_for_each(descend),
        Content::Scalar(Value::Str(text)) if text.contains(BEGIN) => {
            let place = lines.place_of(node.mark.line);
            let plain = decrypt(renderer, text).map_err(|why| Diagnostic::new(place, why))?;
            let value = String::from_utf8(plain).map_err(|error| error.into_bytes());
            node.content = Content::Scalar(value.map_or_else(Value::Bytes, Value::Str));
            Ok(())
        }
        Content::Scalar(_) => Ok(()),
    }
}

pub(super) fn decrypt_text(renderer: &Renderer, text: &str) -> Result<String, String> {
    let plain = decrypt(renderer, text)?;
    if plain == STAND_IN.as_bytes() {
        return Ok("{}".into());
    }
    String::from_utf8(plain).map_err(|_| "the decrypted file is not text".into())
}

fn decrypt(renderer: &Renderer, mut text: &str) -> Result<Vec<u8>, String> {
    let keys = renderer.opts().get("gpg_keydir").and_then(Value::as_str);
    let mut plain = Vec::new();
    while let Some(start) = text.find(BEGIN) {
        let length = text[start..].find(END).ok_or("a PGP message has no end")? + END.len();
        let message = text[start..][..length].replace("\\n", "\n");
        let key = (keys.map(String::from), message.clone());
        plain.extend(text[..start].bytes());
        let opened = match renderer.tree().plaintexts.get(key, || open(&message, keys)) {
            Err(reason) if renderer.tree().excuse_ciphertext(&reason) => STAND_IN.into(),
            opened => opened?,
        };
        if let Some(observer) = renderer.tree().secret_observer() {
            observer.decrypted(&opened);
        }
        plain.extend(opened);
        text = &text[start + length..];
    }
    plain.extend(text.bytes());
    while plain.pop_if(|byte| *byte == b'\n').is_some() {}
    Ok(plain)
}

fn open(message: &str, keys: Option<&str>) -> Result<Vec<u8>, String> {
    let mut arguments = vec!["--batch", "--no-tty", "--status-fd", "2", "--decrypt"];
    arguments.extend(keys.into_iter().flat_map(|keys| ["--homedir", keys]));
    let output = program::run("gpg".as_ref(), &arguments, message.as_bytes(), TIME_LIMIT);
    let output = output.map_err(|error| format!("cannot run gpg: {error}"))?;
    // A signature that cannot be checked fails gpg, but the message is decrypted all the same.
    let report = String::from_utf8_lossy(&output.stderr);
    if report.lines().any(|line| line == "[GNUPG:] DECRYPTION_OKAY") {
        return Ok(output.stdout);
    }
    let reason = report.lines().rfind(|line| line.starts_with("gpg: "));
    Err(format!(
        "cannot decrypt this with the keys in {} (gpg_keydir): {}",
        keys.unwrap_or("gpg's own folder"),
        reason.unwrap_or("gpg gave no reason")
    ))
}
