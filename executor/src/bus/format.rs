//! Fitting tags and data to what the stream takes.

use push_store::NewEvent;
use push_value::Map;

/// Salt's `_stamp`.
pub(crate) fn stamped(mut data: Map) -> Map {
    data.set("_stamp", jiff::Timestamp::now().strftime("%Y-%m-%dT%H:%M:%S%.6f").to_string());
    data
}

/// A state's name may be a whole script.
pub(crate) fn fit_for_tag(text: &str) -> String {
    let text = text.replace(char::is_control, " ");
    text[..text.floor_char_boundary(NewEvent::MAX_TAG_BYTES)].to_owned()
}

/// Leaves out the member `bulk`, if the event would be too large with it.
pub(crate) fn to_json(data: &mut Map, bulk: &str) -> String {
    let json = serde_json::to_string(data).unwrap_or_default();
    if json.len() <= NewEvent::MAX_DATA_BYTES {
        return json;
    }
    data.shift_remove(bulk);
    data.set("truncated", true);
    serde_json::to_string(data).unwrap_or_default()
}
