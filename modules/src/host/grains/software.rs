//! The init system and other things installed.

use push_value::{Map, Value, map};

use super::distribution::number_or_text;
use super::groups::{Source, probe};

/// A booted systemd is among the basic grains, so this is for the others.
pub(super) static INIT: Source = Source {
    names: &["init"],
    scripts: |_| vec![probe("grains_init")],
    read: |answers| map! { "init" => init_system(&answers.text()) },
};

pub(super) static LOGIN: Source = Source {
    names: &["groupname", "locale_info"],
    scripts: |_| vec![probe("grains_group"), probe("grains_locale")],
    read: |answers| map! { "groupname" => answers.optional(), "locale_info" => locale(&answers.text()) },
};

pub(super) static PYTHON: Source = Source {
    names: &["pythonexecutable", "pythonversion"],
    scripts: |_| vec![probe("grains_python")],
    read: |answers| match answers.text().split_once('\n') {
        Some((program, version)) => map! {
            "pythonexecutable" => program,
            "pythonversion" => Value::from_iter(version.lines().map(number_or_text)),
        },
        None => Map::new(),
    },
};

pub(super) static SELINUX: Source = Source {
    names: &["selinux"],
    scripts: |_| vec![probe("grains_selinux")],
    read: |answers| Map::from_iter(answers.optional().map(|text| ("selinux", selinux(&text)))),
};

pub(super) static SYSTEMD: Source = Source {
    names: &["systemd"],
    scripts: |_| vec![probe("grains_systemd")],
    read: |answers| Map::from_iter(systemd(&answers.text()).map(|grain| ("systemd", grain))),
};

fn init_system(text: &str) -> &'static str {
    let (command, mentions) = text.split_once('\n').unwrap_or((text, ""));
    let mentions = mentions.to_lowercase();
    let runs = |program: &str| {
        let mut paths = command.split_whitespace();
        paths.any(|path| path.rsplit_once('/').is_some_and(|(_, name)| name == program))
    };
    (["upstart", "sysvinit", "systemd"].into_iter())
        .find(|name| mentions.contains(name))
        .or_else(|| ["supervisord", "dumb-init", "tini"].into_iter().find(|name| runs(name)))
        .or_else(|| (command.trim() == "runit" || runs("my_init")).then_some("runit"))
        .unwrap_or("unknown")
}

fn locale(text: &str) -> Map {
    let (zone, locale) = text.split_once('\n').unwrap_or((text, "C"));
    let (language, encoding) = locale.split_once('.').unwrap_or((locale, "UTF-8"));
    // Python, and so Salt, reports the plain locale as American English.
    let is_plain = matches!(language, "C" | "POSIX");
    map! {
        "defaultlanguage" => if is_plain { "en_US" } else { language },
        "defaultencoding" => encoding.replace("utf8", "UTF-8"),
        "detectedencoding" => encoding.to_lowercase().replace("utf8", "utf-8"),
        "timezone" => zone,
    }
}

fn selinux(text: &str) -> Map {
    let mut lines = text.lines();
    let mut grain = map! { "enabled" => lines.next() == Some("enabled") };
    grain.extend(lines.next().map(|mode| ("enforced".into(), mode.into())));
    grain
}

fn systemd(text: &str) -> Option<Map> {
    let mut lines = text.lines();
    let version = lines.next()?.split_whitespace().nth(1)?;
    Some(map! { "version" => version, "features" => lines.next().unwrap_or_default() })
}
