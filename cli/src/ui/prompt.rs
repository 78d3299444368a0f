//! The transport's notices and questions, on the terminal.

use std::fs::File;
use std::io::{self, BufRead, BufReader, IsTerminal, Write};

use itertools::Itertools;
use push_executor::{Notice, Operator, Question, Secret};

use super::page::printable;
use super::terminal::Terminal;

impl Operator for Terminal {
    fn notice(&self, notice: Notice) {
        Terminal::notice(self, notice);
    }

    fn ask(&self, question: &Question) -> Option<Secret> {
        if !io::stdin().is_terminal() && !io::stderr().is_terminal() {
            return None;
        }
        let prompt = question.prompt.lines().map(printable).join("\n");
        let read = || {
            if question.echo { prompt_openly(&prompt) } else { rpassword::prompt_password(&prompt) }
        };
        self.suspend(read).ok().map(Secret::from)
    }
}

fn prompt_openly(prompt: &str) -> io::Result<String> {
    let mut terminal = File::options().read(true).write(true).open("/dev/tty")?;
    terminal.write_all(prompt.as_bytes())?;
    BufReader::new(terminal).lines().next().unwrap_or(Err(io::ErrorKind::UnexpectedEof.into()))
}
