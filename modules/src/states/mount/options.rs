//! Whether a mount has an option, which the kernel may spell otherwise or not show at all.

use push_value::Map;

use super::option_list;
use crate::state::Arguments;
use crate::state::arguments::items;
use crate::{Facts, Stop};

/// Options that are for `mount` and its helpers, or that the kernel keeps to itself.
const UNSEEN: &str = "_netdev actimeo auto backup-volfile-servers bg bind comment credentials defaults delay_connect \
    direct-io-mode intr loop noauto nobootwait nofail nointr nonempty nouser owner password port rbind reconnect retry \
    secretfile soft transform_symlinks user users";

/// Options that only turn another off.
const OPPOSITES: [(&str, &str); 6] = [
    ("exec", "noexec"),
    ("suid", "nosuid"),
    ("dev", "nodev"),
    ("async", "sync"),
    ("atime", "noatime"),
    ("diratime", "nodiratime"),
];

/// What the kernel leaves out because it is the default.
const IMPLIED: [&str; 3] = ["mode=1777", "uid=0", "gid=0"];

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
    ) -> Result<Option<bool>, Stop> {
        let key = option.split('=').next().unwrap_or_default();
        let mut unseen = UNSEEN.split(' ').chain(self.unseen.iter().map(String::as_str));
        // A share of the memory is shown as the size that it came to.
        if unseen.any(|other| other == key || other == option)
            || key.to_lowercase().starts_with("x-")
            || option.ends_with('%')
        {
            return Ok(None);
        }
        if let Some((_, opposite)) = OPPOSITES.iter().find(|(name, _)| *name == option) {
            return Ok(Some(!active.iter().any(|other| other == opposite)));
        }
        let shown = match (self.translations.get(option), option.split_once('=')) {
            (Some(translation), _) => translation.to_string(),
            (_, None) if ["tcp", "udp"].contains(&option) => format!("proto={option}"),
            (_, Some(("nfsvers", version))) => format!("vers={version}"),
            (_, Some(("uid", name))) => {
                facts.user(name)?.map_or(option.to_owned(), |user| format!("uid={}", user.uid))
            }
            (_, Some(("gid", name))) => {
                facts.group(name)?.map_or(option.to_owned(), |group| format!("gid={}", group.gid))
            }
            _ => option.to_owned(),
        };
        let shown = canonical(&shown);
        let is_implied = IMPLIED.contains(&shown.as_str())
            && !active.iter().any(|other| other.split('=').next() == Some(key));
        Ok(Some(is_implied || active.iter().any(|other| canonical(other) == shown)))
    }
}

/// With a number in bytes, and without its leading zeros.
fn canonical(option: &str) -> String {
    let plain = || {
        let (key, value) = option.split_once('=')?;
        let (digits, unit) = value
            .split_at(value.find(|letter: char| !letter.is_ascii_digit()).unwrap_or(value.len()));
        let power =
            ["", "k", "m", "g", "t"].iter().position(|known| known.eq_ignore_ascii_case(unit))?;
        Some(format!("{key}={}", u128::from(digits.parse::<u64>().ok()?) << (10 * power)))
    };
    plain().unwrap_or_else(|| option.to_owned())
}
