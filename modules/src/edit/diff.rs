use std::time::Duration;

use push_compiler::FileChange;
use similar::TextDiff;

use crate::host::Host;

/// A larger file is reported as changed without its lines.
pub(super) const LARGEST_DIFFED: u64 = 1 << 20;
/// After this long the diff is finished coarsely: still right, but not the shortest.
const TIMEOUT: Duration = Duration::from_secs(1);

/// Whether a file of this mode is closed to all but its owner.
pub(crate) fn is_private(mode: u32) -> bool {
    mode & 0o044 == 0
}

/// The `diff` of a state's changes. Whoever redacts it is shown the whole files.
pub(crate) fn unified_diff(host: &Host, old: &[u8], new: &[u8], is_private: bool) -> String {
    let text = |bytes| str::from_utf8(bytes).ok().filter(|text: &&str| !text.contains('\0'));
    let (Some(old), Some(new)) = (text(old), text(new)) else {
        return "Replace binary file".to_owned();
    };
    let lines = TextDiff::configure().timeout(TIMEOUT).diff_lines(old, new);
    let diff = lines.unified_diff().header("", "").to_string();
    if let Some(observer) = host.renderer().tree().secret_observer() {
        observer.file_change(&FileChange { diff: &diff, old, new, is_private });
    }
    diff
}
