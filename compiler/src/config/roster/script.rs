//! A program that prints its hosts as JSON, in the shape of a roster or of Ansible's scripts.

use std::fs::File;
use std::io::{self, Read};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::time::Duration;

use push_inventory::Scope;
use push_value::Value;

use super::{Hosts, ansible, salt};
use crate::config::master::MasterConfig;
use crate::diagnostic::{Diagnostic, Error, Place};
use crate::files::program;
use crate::formats::yaml::Content;
use crate::render::pipeline;
use crate::render::pipeline::{Document, Lines};

const DEFAULT_TIMEOUT_SECONDS: u32 = 120;

/// The mode alone would not do: on some file systems every file is executable.
pub(super) fn is_program(path: &Path) -> bool {
    let is_executable =
        |it: std::fs::Metadata| it.is_file() && it.permissions().mode() & 0o111 != 0;
    let start = || {
        let mut start = [0; 4];
        File::open(path)?.read_exact(&mut start)?;
        io::Result::Ok(start)
    };
    path.metadata().is_ok_and(is_executable)
        && matches!(
            start(),
            Ok([b'#', b'!', b'/', _] | [b'#', b'!', b' ', b'/'] | [0x7f, b'E', ..])
        )
}

pub(super) fn read(path: &Path, config: &MasterConfig) -> Result<Hosts, Error> {
    let listing = ask(path, &["--list"], config)?;
    if !ansible::has_groups(&listing.root) {
        return salt::read(listing, config);
    }
    let is_complete = matches!(&listing.root.content, Content::Map(parts)
        if parts.iter().any(|(key, _)| key.as_str() == Some("_meta")));
    let mut inventory = ansible::gather(listing)?;
    for scope in inventory.scopes() {
        if let (Scope::Host(host), false) = (&scope, is_complete) {
            let Document { root, lines } = ask(path, &["--host", host], config)?;
            for (name, value) in lines.root(root)? {
                let (place, name) = (lines.place(&name), name.into_value().to_string());
                inventory.set(&scope, &name, value.into_value(), &place);
            }
        }
    }
    ansible::finish(inventory, path, config)
}

fn ask(path: &Path, arguments: &[&str], config: &MasterConfig) -> Result<Document, Diagnostic> {
    let name = format!("{} {}", path.display(), arguments.join(" "));
    let fail = |message| Diagnostic::new(Place::new(&*name, 0), message);
    let seconds = config.opts.get("inventory_timeout").and_then(Value::as_int);
    let seconds = seconds.and_then(|it| u32::try_from(it).ok());
    let limit = Duration::from_secs(seconds.unwrap_or(DEFAULT_TIMEOUT_SECONDS).into());

    // A bare name would be looked up on the PATH.
    let output = program::run(&Path::new(".").join(path), arguments, b"", limit);
    let output = output.map_err(|error| match error.kind() {
        io::ErrorKind::TimedOut => fail(error.to_string()).with_help("see inventory_timeout"),
        _ => fail(error.to_string()),
    })?;
    if !output.succeeded {
        let report = String::from_utf8_lossy(&output.stderr);
        return Err(fail(format!("the program failed: {}", report.trim())));
    }
    let text = String::from_utf8(output.stdout).map_err(|error| fail(error.to_string()))?;
    let lines = Lines::of_file(&name);
    let root = pipeline::parse_json(&text, &lines)?;
    Ok(Document { root, lines })
}
