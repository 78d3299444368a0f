//! `push init`: a small tree to start from.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use clap::Args;
use itertools::Itertools;
use push_executor::Exit;

use crate::ui::terminal::{Failure, Terminal};

macro_rules! starter {
    ($($name:literal),*) => { [$(($name, include_str!(concat!("../../starter/", $name)))),*] };
}

const STARTER: &[(&str, &str)] = &starter![
    "roster",
    "top.sls",
    "site.sls",
    "files/greeting.txt.jinja",
    "pillar/top.sls",
    "pillar/site.sls"
];

#[derive(Args)]
#[command(after_help = "Examples:\n  push init\n  push init infra")]
pub(crate) struct Init {
    /// Where to write it; a missing folder is made
    #[arg(value_name = "DIR", default_value = ".")]
    folder: PathBuf,
}

impl Init {
    pub(crate) fn run(&self, terminal: &Terminal) -> Result<Exit, Failure> {
        let folder = self.folder.display();
        let names = STARTER.iter().map(|(name, _)| name);
        let taken = names.filter(|name| self.folder.join(name).symlink_metadata().is_ok());
        let taken = taken.format(", ").to_string();
        if !taken.is_empty() {
            return Err(format!("nothing was written, as '{folder}' already has {taken}").into());
        }
        let mut page = terminal.stdout();
        for (name, text) in STARTER {
            let path = self.folder.join(name);
            write_new(&path, text)
                .map_err(|error| format!("cannot write {}: {error}", path.display()))?;
            page.plain(0, format_args!("wrote {}", path.display()));
        }
        page.gap();
        let place =
            if self.folder == Path::new(".") { "here".into() } else { format!("in {folder}") };
        page.plain(
            0,
            format_args!("The tree manages ~/push-starter on this machine. Try it {place}:"),
        );
        page.plain(1, "push apply --test");
        page.plain(1, "push apply");
        Ok(Exit::Success)
    }
}

fn write_new(path: &Path, text: &str) -> io::Result<()> {
    path.parent().map(fs::create_dir_all).transpose()?;
    File::create_new(path)?.write_all(text.as_bytes())
}
