//! `archive.tar`

use push_transport::{Command, Library, Script};
use push_value::Value;

use crate::args::{Arguments, Function};
use crate::builtin::file::wants_jinja;
use crate::builtin::shell::rendered;
use crate::host::{Action, Returned};
use crate::platform::exec::CommandSpec;

static TAR: Library = Library::new("tar", include_str!("tar.sh"));

pub(crate) const FUNCTIONS: &[Function] = &[Function::new(
    "archive.tar(options, tarfile, sources, dest, cwd, template, runas)",
    "Runs the host's tar, and gives the lines that it prints.",
    tar,
)];

fn tar(arguments: &mut Arguments) -> Action {
    let options = arguments
        .required("options", "The options, ending in the one that takes the archive: `czf`.");
    let mut words: Vec<_> = options.split_whitespace().map(String::from).collect();
    words.push(arguments.required("tarfile", "The archive."));
    let mut sources = arguments.list(
        "sources",
        "What to pack or unpack: a list, or a text with commas. Wildcards are expanded.",
    );
    if let Some(Value::Str(text)) = arguments.peek("sources") {
        sources = text.split(',').map(|source| source.trim().to_owned()).collect();
    }
    let folder = arguments.text("dest", "The folder to unpack into.");
    words.extend(folder.into_iter().flat_map(|folder| ["-C".to_owned(), folder]));
    let mut spec = CommandSpec::default();
    spec.options.cwd = arguments.text("cwd", "The folder to run in. By default the user's home.");
    spec.options.runas = arguments.text("runas", "The user to run as.");
    let is_template = wants_jinja(arguments);
    Action::new(move |host| async move {
        let texts = words.iter_mut().chain(&mut sources).chain(&mut spec.options.cwd);
        for text in texts.take(if is_template { usize::MAX } else { 0 }) {
            *text = rendered(&host, text).await?;
        }
        let script = Script::call(&TAR, "tar_with_globs").arg(words.len().to_string());
        let command = Command::script(script.args(words).args(sources)).merging_output();
        let done = spec.run(&host, spec.options.apply(command)).await?;
        Ok(Returned { value: done.stdout.lines().collect(), retcode: done.retcode.unwrap_or(0) })
    })
}
