//! States for settings of the whole host.

mod kmod;
mod locale;
mod sysctl;
mod timezone;

pub(crate) use sysctl::FUNCTIONS;

use super::define;
use crate::facts::{Facts, PlanError};
use crate::plan::Definition;

pub(crate) const STATES: &[Definition] = &[
    define!("kmod.absent", "Unloads kernel modules.", kmod::Modules::absent),
    define!("kmod.present", "Keeps kernel modules loaded.", kmod::Modules::present),
    define!("locale.present", "Generates a locale.", locale::Present::parse),
    define!("locale.system", "Sets the host's default `LANG`.", locale::System::parse),
    define!("sysctl.present", "Sets a kernel parameter, now and at boot.", sysctl::Present::parse),
    define!("timezone.system", "Sets the host's time zone.", timezone::System::parse),
];

fn runs_systemd(facts: &Facts) -> Result<bool, PlanError> {
    facts.is_folder("/run/systemd/system".as_ref())
}

fn is_debian(facts: &Facts) -> bool {
    facts.host().grains().get("os_family") == Some("Debian".into())
}

/// `text` with `line` in place of those that `is_old` picks, or else at the end.
fn with_line(text: &str, line: &str, is_old: impl Fn(&str) -> bool) -> String {
    let lines = text.lines().map(|old| if is_old(old) { line } else { old });
    let added = (!text.lines().any(&is_old)).then_some(line);
    crate::fs::join_lines(&lines.chain(added).map(str::to_owned).collect::<Vec<_>>(), text)
}
