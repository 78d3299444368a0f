//! Base64 as Python writes it.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;

/// Base64 in lines of 76 characters, as MIME has it.
pub(crate) fn base64_lines(bytes: &[u8]) -> String {
    bytes.chunks(57).map(|line| STANDARD.encode(line) + "\n").collect()
}
