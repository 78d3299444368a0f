//! Whether a mount has an option, which the kernel may spell otherwise or not show at all.

use push_value::Map;

use super::active::kernel_table;
use super::option_list;
use crate::args::{Arguments, items};
use crate::facts::{Facts, PlanError};

/// Options that are for `mount` and its helpers, or that the kernel keeps to itself.
const UNSEEN: &str = "_netdev actimeo auto backup-volfile-servers bg bind comment credentials defaults delay_connect \
    direct-io-mode group intr iversion loop loud newinstance noauto nobootwait nofail nointr noiversion nonempty \
    norelatime nostrictatime nouser offset owner password port private rbind reconnect retry rprivate rshared rslave \
    runbindable secretfile shared silent sizelimit slave soft transform_symlinks unbindable user users";

/// Options that only turn another off.
const OPPOSITES: &[(&str, &str)] = &[
    ("acl", "noacl"),
    ("async", "sync"),
    ("atime", "noatime"),
    ("barrier", "nobarrier"),
    ("delalloc", "nodelalloc"),
    ("dev", "nodev"),
    ("diratime", "nodiratime"),
    ("exec", "noexec"),
    ("inode32", "inode64"),
    ("nodiscard", "discard"),
    ("nolazytime", "lazytime"),
    ("nomand", "mand"),
    ("rw", "ro"),
    ("strictatime", "noatime"),
    ("strictatime", "relatime"),
    ("suid", "nosuid"),
    ("symfollow", "nosymfollow"),
    ("user_xattr", "nouser_xattr"),
];

/// What the kernel leaves out because it is the default.
const IMPLIED: &str =
    "commit=5 data=ordered errors=continue gid=0 hidepid=off huge=never mpol=default uid=0";

/// Options that the kernel shows under another name.
const SYNONYMS: &[(&str, &str)] = &[
    ("barrier=0", "nobarrier"),
    ("barrier=1", "barrier"),
    ("hidepid=0", "hidepid=off"),
    ("hidepid=1", "hidepid=noaccess"),
    ("hidepid=2", "hidepid=invisible"),
    ("hidepid=4", "hidepid=ptraceable"),
    ("tcp", "proto=tcp"),
    ("udp", "proto=udp"),
];

/// The kernel rounds a size up to whole pages, and no page is larger than this.
const LARGEST_PAGE: u128 = 64 << 10;

pub(super) struct Spelling {
    unseen: Vec<String>,
    translations: Map,
}

impl Spelling {
    pub(super) fn parse(kind: &str, arguments: &mut Arguments) -> Self {
        let mut unseen = option_list(
            arguments,
            "hidden_opts",
            "Options that the kernel does not show, and that so cause no remount.",
        );
        unseen.extend(option_list(
            arguments,
            "extra_mount_invisible_options",
            "The same as `hidden_opts`.",
        ));
        unseen.extend(option_list(
            arguments,
            "extra_mount_invisible_keys",
            "Likewise, for options of any value.",
        ));
        let by_kind =
            arguments.map("extra_mount_ignore_fs_keys", "Likewise, by type of file system.");
        unseen.extend(by_kind.get(kind).into_iter().flat_map(items).map(ToString::to_string));
        unseen.extend((kind == "ramfs").then(|| "size".to_owned()));
        Self {
            unseen,
            translations: arguments
                .map("extra_mount_translate_options", "What the kernel shows for an option."),
        }
    }

    /// `None` for an option that the kernel never shows.
    pub(super) fn holds(
        &self,
        facts: &Facts,
        option: &str,
        active: &[String],
    ) -> Result<Option<bool>, PlanError> {
        let key = option.split('=').next().unwrap_or_default();
        let mut unseen = UNSEEN.split(' ').chain(self.unseen.iter().map(String::as_str));
        if unseen.any(|other| other == key || other == option)
            || key.to_lowercase().starts_with("x-")
        {
            return Ok(None);
        }
        let shown = match (self.translations.get(option), option.split_once('=')) {
            (Some(translation), _) => translation.to_string(),
            (_, Some(("nfsvers", version))) => format!("vers={version}"),
            (_, Some(("umask", mask))) => format!("fmask={mask}"),
            (_, Some(("size", share))) if share.ends_with('%') => {
                return holds_share(facts, share.trim_end_matches('%'), active);
            }
            (_, Some(("uid", name))) => {
                facts.user(name)?.map_or(option.to_owned(), |user| format!("uid={}", user.uid))
            }
            (_, Some(("gid", name))) => {
                facts.group(name)?.map_or(option.to_owned(), |group| format!("gid={}", group.gid))
            }
            _ => option.to_owned(),
        };
        Ok(Some(is_shown(&shown, active) || is_shown(option, active)))
    }
}

/// Whether `later`, which comes after `option` in one list, takes its effect away.
pub(super) fn overrides(later: &str, option: &str) -> bool {
    OPPOSITES.contains(&(later, option))
        || OPPOSITES.contains(&(option, later))
        || later.split_once('=').zip(option.split_once('=')).is_some_and(|(a, b)| a.0 == b.0)
}

fn is_shown(option: &str, active: &[String]) -> bool {
    let has = |name: &str| active.iter().any(|other| other == name);
    let synonym = SYNONYMS.iter().find(|(name, _)| *name == option);
    let option = synonym.filter(|_| !has(option)).map_or(option, |(_, shown)| shown);
    let mut opposites = OPPOSITES.iter().filter(|(name, _)| *name == option).peekable();
    if opposites.peek().is_some() {
        return !opposites.any(|(_, opposite)| has(opposite));
    }
    let Some((key, wanted)) = option.split_once('=') else {
        return has(option) || value_of(option, active).is_some();
    };
    let Some(shown) = value_of(key, active) else {
        return IMPLIED.split(' ').any(|implied| implied == option);
    };
    match (number(wanted), number(shown)) {
        (Some(wanted), Some(shown)) if key == "size" => {
            (wanted..wanted + LARGEST_PAGE).contains(&shown)
        }
        (Some(wanted), Some(shown)) => wanted == shown,
        // The kernel adds detail: `zstd` is shown as `zstd:3`, `4` as `4.2`, `@home` as `/@home`.
        _ => (shown.trim_matches(['"', '/']).strip_prefix(wanted.trim_matches(['"', '/'])))
            .is_some_and(|detail| detail.is_empty() || detail.starts_with([':', '.'])),
    }
}

/// A share of the memory is shown as the size that it came to, and a half is not shown.
fn holds_share(facts: &Facts, percent: &str, active: &[String]) -> Result<Option<bool>, PlanError> {
    let memory = kernel_table(facts, "/proc/meminfo")?;
    let total = memory.split_whitespace().nth(1).and_then(number).map(|kibibytes| kibibytes << 10);
    Ok(total.zip(number(percent)).map(|(total, percent)| {
        let shown = value_of("size", active).and_then(number).unwrap_or(total / 2);
        shown.abs_diff(total * percent / 100) < total / 200
    }))
}

fn value_of<'a>(key: &str, active: &'a [String]) -> Option<&'a str> {
    active.iter().find_map(|option| option.strip_prefix(key)?.strip_prefix('='))
}

/// Digits, with an optional binary unit.
fn number(value: &str) -> Option<u128> {
    let digits = value.trim_end_matches(char::is_alphabetic);
    let unit = &value[digits.len()..];
    let power =
        ["", "k", "m", "g", "t"].iter().position(|known| known.eq_ignore_ascii_case(unit))?;
    Some(u128::from(digits.parse::<u64>().ok()?) << (10 * power))
}
