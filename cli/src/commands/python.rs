//! `push python`: Salt on the controller, for the parts of a tree that are Python.

use std::fs::{self, DirBuilder, File};
use std::os::unix::fs::{DirBuilderExt, symlink};
use std::path::Path;
use std::process;

use clap::Subcommand;
use push_executor::{Exit, Settings};

use crate::ui::terminal::{Failure, Terminal};

/// The release that push is tested with, and the renderers that it leaves optional.
const PINNED: [&str; 3] = ["salt==3008.4", "mako", "toml"];

#[derive(Subcommand)]
pub(crate) enum Command {
    /// Install Salt in a virtual environment of push's own, or add packages to it
    #[command(
        after_help = "Examples:\n  push python install\n  push python install saltext.dockermod"
    )]
    Install {
        /// Extensions, and what a tree's own pillars or runners import, as pip takes them
        #[arg(value_name = "PACKAGE")]
        packages: Vec<String>,
    },
}

impl Command {
    pub(crate) fn run(&self, terminal: &Terminal) -> Result<Exit, Failure> {
        let Self::Install { packages } = self;
        let folder = Settings::default().python_folder();
        let folder =
            std::path::absolute(folder.ok_or("there is no home folder: set PUSH_STATE_DIR")?)?;
        install(&folder, packages)
            .map_err(|error| format!("cannot install Salt in {}: {error}", folder.display()))?;
        terminal.stdout().plain(0, format_args!("Salt is installed in {}", folder.display()));
        if std::env::var_os("PUSH_PYTHON").is_some_and(|named| !named.is_empty()) {
            terminal.warning("PUSH_PYTHON is set, and names the Python that push uses instead");
        }
        Ok(Exit::Success)
    }
}

/// Jobs find the environment through the link `venv`, which is made only once it is complete.
fn install(folder: &Path, packages: &[String]) -> Result<(), Failure> {
    DirBuilder::new().recursive(true).mode(0o700).create(folder)?;
    let lock = File::create(folder.join("lock"))?;
    lock.lock()?;
    let (environment, link) = (folder.join("environment"), folder.join("venv"));
    if !link.join("bin/python").exists() {
        run(process::Command::new("python3").args(["-m", "venv", "--clear"]).arg(&environment))
            .map_err(|error| {
                format!("{error}; Salt needs Python 3.10 or later, with its venv module")
            })?;
    }
    let mut pip = process::Command::new(environment.join("bin/python"));
    run(pip
        .args(["-m", "pip", "install", "--disable-pip-version-check", "--"])
        .args(PINNED)
        .args(packages))?;
    if fs::read_link(&link).is_err() {
        symlink("environment", link)?;
    }
    Ok(())
}

/// Its own output is the progress.
fn run(command: &mut process::Command) -> Result<(), String> {
    let module = command.get_args().nth(1).unwrap_or_default().to_string_lossy().into_owned();
    match command.stdout(std::io::stderr()).status() {
        Ok(status) if status.success() => Ok(()),
        Ok(status) => Err(format!("{module} failed ({status})")),
        Err(error) => Err(format!("{}: {error}", command.get_program().display())),
    }
}
