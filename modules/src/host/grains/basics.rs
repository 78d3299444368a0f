//! The grains that every run reads.

use push_compiler::{Diagnostic, Place, yaml};
use push_transport::{Identity, Library, Reply, Script, Session};
use push_value::{Map, Value, map};
use sha2::{Digest, Sha256};

use super::distribution::ReleaseFiles;
use crate::result::Error;

pub(super) static BASICS: Library = Library::new("grains", include_str!("basics.sh"));

pub(crate) const STATIC_GRAINS: &str = "/etc/salt/grains";

/// The release of Salt that push behaves like, for trees that choose their syntax by it.
const SALT_VERSION: [u32; 2] = [3008, 4];

pub(super) struct Basics {
    pub(super) grains: Map,
    /// What its file of static grains says.
    pub(super) from_file: Map,
    pub(super) has_tar: bool,
}

pub(super) async fn read(session: &Session, id: &str) -> Result<Basics, Error> {
    let scripts = [
        Script::call(&BASICS, "grains_system"),
        first_of(&["/etc/os-release", "/usr/lib/os-release"]),
        first_of(&["/etc/lsb-release"]),
        first_of(&["/etc/centos-release", "/etc/debian_version"]),
        first_of(&[STATIC_GRAINS]),
        Script::program("-v").arg("tar"),
    ];
    let replies = session.ask(&scripts).await?;
    let texts: Vec<_> = replies.iter().map(Reply::text).collect();
    let [system, os_release, lsb_release, own_release, fixed, tar] = texts.as_slice() else {
        return Err(Error::failed("the host's grains are incomplete"));
    };
    let release = ReleaseFiles { os_release, lsb_release, own_release };
    let mut grains = of_login(id, session.identity().await?);
    grains.extend(of_system(system).into_iter().chain(release.grains()));
    Ok(Basics { grains, from_file: parse_static(fixed)?, has_tar: !tar.is_empty() })
}

/// The first of these short files that can be read.
pub(super) fn first_of(files: &[&str]) -> Script {
    Script::call(&BASICS, "grains_first").args(files)
}

fn of_login(id: &str, identity: &Identity) -> Map {
    let hash = Sha256::digest(id);
    let low_bits = hash.last_chunk().copied().map(u32::from_be_bytes);
    map! {
        "id" => id,
        "server_id" => low_bits.map(|bits| bits & 0x7fff_ffff),
        "username" => &identity.user,
        "uid" => identity.uid,
        "gid" => identity.gid,
        "shell" => &identity.shell,
        "saltversion" => itertools::join(SALT_VERSION, "."),
        "saltversioninfo" => SALT_VERSION.to_vec(),
        "ps" => "ps -efHww",
    }
}

fn of_system(text: &str) -> Map {
    let names = ["kernel", "nodename", "kernelrelease", "kernelversion", "path", "init"];
    let mut grains: Map = names.into_iter().zip(text.lines()).collect();
    let text_of = |name: &str| grains.get(name).map(Value::to_string).unwrap_or_default();
    let (node, path) = (text_of("nodename"), text_of("path"));
    grains.set("localhost", node);
    grains.set("systempath", Value::from_iter(path.split(':')));
    grains
}

pub(crate) fn parse_static(text: &str) -> Result<Map, Error> {
    let refusal = |line, message: String| {
        let place = Place::new(STATIC_GRAINS, line);
        Error::Refused(vec![Diagnostic::new(place, message)])
    };
    match yaml::load(text) {
        Ok(Value::Map(grains)) => Ok(grains),
        Ok(Value::Null) => Ok(Map::new()),
        Ok(other) => {
            Err(refusal(1, format!("the host's grains must be a mapping, not {}", other.kind())))
        }
        Err(error) => Err(refusal(
            error.line,
            format!("the host's grains are not valid YAML: {}", error.message),
        )),
    }
}
