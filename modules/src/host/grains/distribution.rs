//! Which Linux this is, in the words that Salt trees expect.

use std::collections::HashMap;

use push_value::{Map, Value, map};

/// The `os` grain, by the first ten letters of the name without spaces or "Linux".
const SHORT_NAMES: &[(&str, &[&str])] = &[
    ("ALT", &["alt"]),
    ("Alinux", &["alibabaclo"]),
    ("AlmaLinux", &["almalinux", "almalinuxk"]),
    ("Amazon", &["amazonami"]),
    ("Arch ARM", &["archarm"]),
    ("AstraLinuxCE", &["astra(orel"]),
    ("AstraLinuxSE", &["astra(smol"]),
    ("CloudLinux", &["cloudserve", "cloudlinux"]),
    ("Fedora", &["fedoraremi"]),
    ("Gentoo", &["gentoobase"]),
    ("KDE neon", &["neon"]),
    ("Manjaro", &["manjarolin"]),
    ("Mint", &["linuxmint"]),
    ("OEL", &["enterprise", "oracleserv"]),
    ("Pop", &["pop!_os"]),
    ("RES", &["slesexpand"]),
    ("RedHat", &["redhatente"]),
    ("SUSE", &["sles"]),
    ("ScientificLinux", &["scientific"]),
    ("Univention", &["univention"]),
    ("Void", &["void"]),
];

/// The members of each `os_family`. Any other `os` is a family of its own, as in Salt.
const FAMILIES: &[(&str, &str)] = &[
    ("Arch", "Arch ARM,EndeavourOS,Manjaro,Manjaro ARM"),
    (
        "Debian",
        "antiX,AstraLinuxCE,AstraLinuxSE,Cumulus,Deepin,Devuan,elementary,elementary OS,Kali,\
         KDE neon,Linaro,Mendel,Mint,OSMC,Parrot OS,Pop,Raspbian,Trisquel,TurnKey,Ubuntu,Univention",
    ),
    ("Gentoo", "Funtoo"),
    (
        "RedHat",
        "Alinux,AlmaLinux,ALT,AlterOS,Amazon,CentOS,CentOS Stream,CloudLinux,Fedora,OEL,openEuler,\
         RED OS,RES,Rocky,Sangoma,ScientificLinux,Virtuozzo,VMware Photon OS,XCP-ng,XenServer",
    ),
    ("Suse", "openSUSE,openSUSE Leap,openSUSE Tumbleweed,SLED,SLES_SAP,SUSE"),
];

/// The texts of a host's release files. One that is missing is empty.
pub(super) struct ReleaseFiles<'a> {
    pub(super) os_release: &'a str,
    pub(super) lsb_release: &'a str,
    /// `/etc/centos-release` or `/etc/debian_version`.
    pub(super) own_release: &'a str,
}

/// `KEY=value` lines.
struct Fields(HashMap<String, String>);

impl Fields {
    fn parse(text: &str) -> Self {
        let field = |line: &str| {
            let (key, value) = line.trim().split_once('=')?;
            let words = shlex::split(value).unwrap_or_else(|| vec![value.to_owned()]);
            Some((key.to_owned(), words.join(" ").trim().to_owned()))
        };
        Self(text.lines().filter_map(field).collect())
    }

    fn get(&self, key: &str) -> Option<&str> {
        self.0.get(key).map(String::as_str)
    }
}

/// What `lsb_release` would say.
struct Lsb<'a> {
    id: Option<&'a str>,
    release: Option<&'a str>,
    codename: Option<&'a str>,
}

impl ReleaseFiles<'_> {
    pub(super) fn grains(&self) -> Map {
        let (release, lsb_file) = (Fields::parse(self.os_release), Fields::parse(self.lsb_release));
        let name = (release.get("NAME").or(lsb_file.get("DISTRIB_ID"))).unwrap_or_default();
        let is_suse = lsb_file.get("DISTRIB_ID").is_none()
            && matches!(product_field(&release, 1), Some("suse" | "opensuse"));
        let os = if is_suse { "SUSE".to_owned() } else { short_name(name) };
        let full_name = match name {
            "openSUSE Leap" if is_suse => "Leap",
            name => name,
        };
        let lsb = Lsb::new(&lsb_file, &release, &os);
        let version = lsb.release.unwrap_or_else(|| self.own_version());
        let codename = (lsb.codename)
            .filter(|codename| !codename.is_empty() && !codename.contains("Red Hat"))
            .or(release.get("VERSION_CODENAME"))
            .or_else(|| in_brackets(release.get("VERSION")?));

        let mut grains = map! {
            "os" => &os,
            "os_family" => family(&os),
            "osfullname" => full_name,
            "oscodename" => codename.unwrap_or_default(),
            "osrelease" => version,
        };
        grains.extend(version_grains(&os, full_name, version));
        let lsb_grains = [
            ("lsb_distrib_id", lsb.id),
            ("lsb_distrib_release", lsb.release),
            ("lsb_distrib_codename", lsb.codename),
            ("lsb_distrib_description", lsb_file.get("DISTRIB_DESCRIPTION")),
        ];
        let given = |(name, value): (&str, Option<&str>)| Some((name.into(), value?.into()));
        grains.extend(lsb_grains.into_iter().filter_map(given));
        grains
    }

    /// From `CentOS Linux release 7.9.2009 (Core)`, or `trixie/sid`.
    fn own_version(&self) -> &str {
        let after_name = self.own_release.rsplit(" release ").next();
        (after_name.and_then(|text| text.split_whitespace().next())).unwrap_or_default()
    }
}

impl<'a> Lsb<'a> {
    fn new(file: &'a Fields, release: &'a Fields, os: &str) -> Self {
        if let Some(id) = file.get("DISTRIB_ID") {
            return Self {
                id: Some(id),
                release: file.get("DISTRIB_RELEASE"),
                codename: file.get("DISTRIB_CODENAME"),
            };
        }
        let codename = (release.get("VERSION_CODENAME")).or(release.get("PRETTY_NAME"));
        let is_opensuse = product_field(release, 1) == Some("opensuse");
        Self {
            id: release.get("NAME"),
            release: (product_field(release, 3).filter(|_| is_opensuse))
                .or(release.get("VERSION_ID"))
                // Its os-release has only the major number.
                .filter(|_| !codename.is_some_and(|name| name.starts_with("CentOS Linux"))),
            codename: match os {
                "Rocky" | "AlmaLinux" => codename.and_then(in_brackets).or(codename),
                _ => codename,
            },
        }
    }
}

/// A field of `cpe:/o:vendor:product:version` or `cpe:2.3:o:vendor:...`, where the vendor is 1.
fn product_field(release: &Fields, index: usize) -> Option<&str> {
    let name = release.get("CPE_NAME")?.strip_prefix("cpe:")?;
    name.trim_start_matches("2.3:").split(':').nth(index)
}

fn in_brackets(text: &str) -> Option<&str> {
    Some(text.split_once('(')?.1.split_once(')')?.0)
}

fn short_name(name: &str) -> String {
    let name = (name.replace(" GNU/Linux", "").replace(" Linux", "")).replace("/Linux", "");
    let letters = name.chars().filter(|letter| *letter != ' ').take(10);
    let key = letters.collect::<String>().to_lowercase();
    let known = SHORT_NAMES.iter().find(|(_, keys)| keys.contains(&&*key));
    known.map_or(name, |(short, _)| (*short).to_owned())
}

fn family(os: &str) -> &str {
    let has_it = |members: &str| members.split(',').any(|member| member == os);
    let found = FAMILIES.iter().find(|(_, members)| has_it(members));
    found.map_or(os, |(family, _)| family)
}

fn version_grains(os: &str, full_name: &str, version: &str) -> Map {
    if version.is_empty() {
        return Map::new();
    }
    let parts: Vec<_> = version.split('.').map(number_or_text).collect();
    let major = parts.first().cloned().unwrap_or_default();
    let finger = match os {
        "Ubuntu" | "Pop" | "NixOS" => format!("{full_name}-{version}"),
        "Debian" | "Raspbian" | "AlmaLinux" => format!("{os}-{major}"),
        _ => format!("{full_name}-{major}"),
    };
    let mut grains = map! { "osrelease_info" => parts, "osfinger" => finger };
    if major.as_int().is_some() {
        grains.set("osmajorrelease", major);
    }
    grains
}

pub(super) fn number_or_text(word: &str) -> Value {
    word.parse::<u64>().map_or_else(|_| word.into(), Value::from)
}

#[cfg(test)]
mod tests {
    use push_value::Value;
    use serde_json::Value as Json;

    use super::ReleaseFiles;

    /// The file has each distribution's release files, and the grains that Salt 3008 makes of them.
    #[test]
    fn distributions_have_the_grains_that_salt_gives_them() {
        let recorded: Json = serde_json::from_str(include_str!("distributions.json")).unwrap();
        for (name, record) in recorded.as_object().unwrap() {
            let file = |name| record["files"][name].as_str();
            let files = ReleaseFiles {
                os_release: file("os-release").unwrap_or_default(),
                lsb_release: file("lsb-release").unwrap_or_default(),
                own_release: file("centos-release").or(file("debian_version")).unwrap_or_default(),
            };
            let grains = serde_json::to_value(Value::from(files.grains())).unwrap();
            assert_eq!(grains, record["grains"], "{name}");
        }
    }
}
