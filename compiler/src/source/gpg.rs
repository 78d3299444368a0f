//! The `gpg` renderer: replaces each armoured message with its plain text.

use std::io::{self, Write};
use std::process::{Command, Output, Stdio};
use std::thread;

use push_value::Value;

use super::Lines;
use crate::tree::Memo;
use crate::yaml::{Content, Node};
use crate::{Diagnostic, Renderer};

const BEGIN: &str = "-----BEGIN PGP MESSAGE-----";
const END: &str = "-----END PGP MESSAGE-----";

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
    String::from_utf8(decrypt(renderer, text)?).map_err(|_| "the decrypted file is not text".into())
}

fn decrypt(renderer: &Renderer, mut text: &str) -> Result<Vec<u8>, String> {
    let keys = renderer.opts().get("gpg_keydir").and_then(Value::as_str);
    let mut plain = Vec::new();
    while let Some(start) = text.find(BEGIN) {
        let length = text[start..].find(END).ok_or("a PGP message has no end")? + END.len();
        let message = text[start..][..length].replace("\\n", "\n");
        let key = (keys.map(String::from), message.clone());
        plain.extend(text[..start].bytes());
        plain.extend(
            renderer
                .tree()
                .plaintexts
                .get(key, || open(&message, keys))?,
        );
        text = &text[start + length..];
    }
    plain.extend(text.bytes());
    while plain.pop_if(|byte| *byte == b'\n').is_some() {}
    Ok(plain)
}

fn open(message: &str, keys: Option<&str>) -> Result<Vec<u8>, String> {
    let output = run_gpg(message, keys).map_err(|error| format!("cannot run gpg: {error}"))?;
    // A signature that cannot be checked fails gpg, but the message is decrypted all the same.
    let report = String::from_utf8_lossy(&output.stderr);
    if report
        .lines()
        .any(|line| line == "[GNUPG:] DECRYPTION_OKAY")
    {
        return Ok(output.stdout);
    }
    let reason = report.lines().rfind(|line| line.starts_with("gpg: "));
    Err(format!(
        "cannot decrypt this with the keys in {} (gpg_keydir): {}",
        keys.unwrap_or("gpg's own folder"),
        reason.unwrap_or("gpg gave no reason")
    ))
}

fn run_gpg(message: &str, keys: Option<&str>) -> io::Result<Output> {
    let mut child = Command::new("gpg")
        .args(keys.into_iter().flat_map(|keys| ["--homedir", keys]))
        .args(["--batch", "--no-tty", "--status-fd", "2", "--decrypt"])
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()?;
    let input = child.stdin.take();
    thread::scope(|scope| {
        // If gpg stops reading, its own report says why.
        scope.spawn(|| input.map(|mut input| input.write_all(message.as_bytes())));
        child.wait_with_output()
    })
}
