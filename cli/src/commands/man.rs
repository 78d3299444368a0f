//! `push completions` and `push man`: the command line's description, for shells and for `man`.

use std::io;
use std::path::{Path, PathBuf};

use clap::{Args, Command};
use clap_complete::Shell;
use push_executor::Exit;

use crate::ui::terminal::{Failure, Terminal};

#[derive(Args)]
#[command(after_help = "Examples:
  push completions bash >~/.local/share/bash-completion/completions/push
  push completions fish >~/.config/fish/completions/push.fish")]
pub(crate) struct Completions {
    /// The shell that will read the script
    shell: Shell,
}

#[derive(Args)]
#[command(
    after_help = "Examples:\n  push man | man -l -\n  push man --dir ~/.local/share/man/man1"
)]
pub(crate) struct Man {
    /// Write push.1, and a page for each command, into this folder
    #[arg(long, value_name = "DIR")]
    dir: Option<PathBuf>,
}

impl Completions {
    pub(crate) fn run(&self, mut push: Command, terminal: &Terminal) -> Result<Exit, Failure> {
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut push, "push", &mut script);
        terminal.result(&String::from_utf8_lossy(&script));
        Ok(Exit::Success)
    }
}

impl Man {
    pub(crate) fn run(&self, push: Command, terminal: &Terminal) -> Result<Exit, Failure> {
        let mut push = push.disable_help_subcommand(true);
        push.build();
        match &self.dir {
            Some(folder) => write_pages(&push, folder)
                .map_err(|error| format!("cannot write in {}: {error}", folder.display()))?,
            None => terminal.result(&page(&push)?),
        }
        Ok(Exit::Success)
    }
}

fn write_pages(command: &Command, folder: &Path) -> io::Result<()> {
    let name = command.get_display_name().unwrap_or(command.get_name());
    std::fs::create_dir_all(folder)?;
    std::fs::write(folder.join(format!("{name}.1")), page(command)?)?;
    let mut shown = command.get_subcommands().filter(|command| !command.is_hide_set());
    shown.try_for_each(|command| write_pages(command, folder))
}

fn page(command: &Command) -> io::Result<String> {
    // clap_mangen would put all that follows the options under one heading, "EXTRA".
    let rest = command.get_after_help().map(ToString::to_string).unwrap_or_default();
    let mut page = Vec::new();
    clap_mangen::Man::new(command.clone().after_help(None::<&str>))
        .source(concat!("push ", env!("CARGO_PKG_VERSION")))
        .render(&mut page)?;
    let mut sections = clap_mangen::roff::Roff::new();
    for line in rest.lines().filter(|line| !line.is_empty()) {
        match line.strip_suffix(':').filter(|_| !line.starts_with(' ')) {
            Some(title) => sections.control("SH", [&*title.to_uppercase()]).control("nf", []),
            None => sections.text([clap_mangen::roff::roman(line.trim_start())]),
        };
    }
    Ok(String::from_utf8_lossy(&page).into_owned() + &sections.to_roff())
}
