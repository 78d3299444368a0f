//! Text formats, read and written as Python does.

pub(crate) mod base64_text;
pub mod json;
pub mod regex;
pub mod serializers;
pub mod yaml;
