use std::time::Duration;

use similar::TextDiff;

/// A larger file is reported as changed without its lines.
pub(super) const LARGEST_DIFFED: u64 = 1 << 20;
/// After this long the diff is finished coarsely: still right, but not the shortest.
const PATIENCE: Duration = Duration::from_secs(1);

/// The `diff` of a state's changes.
pub(crate) fn unified_diff(old: &[u8], new: &[u8]) -> String {
    let text = |bytes| str::from_utf8(bytes).ok().filter(|text: &&str| !text.contains('\0'));
    let (Some(old), Some(new)) = (text(old), text(new)) else {
        return "Replace binary file".to_owned();
    };
    TextDiff::configure()
        .timeout(PATIENCE)
        .diff_lines(old, new)
        .unified_diff()
        .header("", "")
        .to_string()
}
