//! The `file.*` functions that change something. Where a state does the same, they go through it.

use push_transport::Script;
use push_value::{Map, Value, map};

use super::FILE_FUNCTIONS;
use super::read::not_a_file;
use crate::args::{Arguments, Function};
use crate::builtin;
use crate::builtin::shell::located;
use crate::edit::{Draft, WriteOptions, edit_with};
use crate::facts::{Facts, PlanError, observe};
use crate::fs::Kind;
use crate::host::{Action, Host};
use crate::plan::State;
use crate::plan::converge;
use crate::result::{Error, StateReturn};

pub(crate) const FUNCTIONS: &[Function] = &[
    Function::new("file.append(path, *args)", "Adds lines to the end of a file.", |a| {
        write(a, true)
    }),
    Function::new("file.chown(path, user, group)", "Sets a path's owner and group.", set_owner),
    Function::new(
        "file.mkdir(dir_path, user, group, mode)",
        "Makes a folder, with its parents, unless it is there.",
        make_folder,
    ),
    Function::new(
        "file.remove(path)",
        "Removes a file or a whole folder, and tells whether it was there.",
        remove,
    ),
    Function::new("file.rename(src, dst)", "Renames a file or a folder.", rename),
    Function::new("file.set_mode(path, mode)", "Sets a path's mode.", set_mode),
    Function::new("file.symlink(src, path)", "Makes a symbolic link.", symlink),
    Function::new(
        "file.touch(name, atime, mtime)",
        "Sets a file's times, and makes it if it is missing.",
        touch,
    ),
    Function::new("file.write(path, *args)", "Makes a file hold these lines.", |a| write(a, false)),
];

/// Applies one state, whose failure is the function's.
pub(crate) async fn apply_state(
    host: &Host,
    function: &str,
    name: &str,
    values: Map,
) -> Result<StateReturn, Error> {
    let definition = builtin::find_state(function)
        .ok_or_else(|| Error::Failed(format!("push has no state {function}")))?;
    let name = Value::from(name);
    let mut arguments = Arguments::new(&name, &values, "base");
    let state = (definition.parse)(&mut arguments);
    if let Some((_, reason)) =
        arguments.mistakes().iter().cloned().chain(arguments.refusals()).next()
    {
        return Err(Error::Failed(reason));
    }
    carry_out(host, state.as_ref()).await
}

/// Plans and applies a state, whose failure is an error.
pub(crate) async fn carry_out(host: &Host, state: &dyn State) -> Result<StateReturn, Error> {
    converge(host, |facts| state.plan(facts)).await
}

/// Runs `script` with the argument `key` as its last word, and then gives `value`.
fn on_path(arguments: &mut Arguments, key: &'static str, script: Script, value: Value) -> Action {
    let path = arguments.required(key, "The path.");
    Action::new(|host| async move {
        let script = script.arg(located(&host, &path).await?);
        host.run_tool(script).await.map(|_| value)
    })
}

fn write(arguments: &mut Arguments, keeps_old: bool) -> Action {
    let path = arguments.required("path", "The path.");
    let lines = arguments.list("args", "The lines.");
    crate::builtin::file::reject_null_items(arguments, "args");
    Action::new(move |host| async move {
        let name = located(&host, &path).await?;
        let edits = |facts: &Facts| {
            let (file, mut bytes) = (facts.absolute(&name)?, Vec::new());
            if keeps_old {
                bytes = facts
                    .content(&file)?
                    .ok_or_else(|| PlanError::failed(not_a_file(&path)))?
                    .into();
                bytes.extend(bytes.last().filter(|last| **last != b'\n').map(|_| b'\n'));
            }
            bytes.extend(lines.iter().flat_map(|line| line.bytes().chain([b'\n'])));
            let options =
                WriteOptions { hide_diff: true, tolerates_growth: true, ..WriteOptions::default() };
            let mut draft = Draft::new(facts);
            match keeps_old {
                true => draft.rewrite(&file, bytes, &options)?,
                false => draft.write(&facts.real_path(&file)?, bytes.into(), &options)?,
            };
            Ok((draft.into_edits().map_err(PlanError::Failed)?, ()))
        };
        edit_with(&host, edits).await?;
        Ok(format!("Wrote {} lines to \"{path}\"", lines.len()))
    })
}

fn make_folder(arguments: &mut Arguments) -> Action {
    let path = arguments.required("dir_path", "The path.");
    let values = map! {
        "user" => arguments.text("user", "The owner of what is made."),
        "group" => arguments.text("group", "The group of what is made."),
        "mode" => arguments.text("mode", "The mode of what is made."),
        "makedirs" => true,
    };
    Action::new(|host| async move {
        let path = located(&host, &path).await?;
        if !observe(&host, |facts| facts.is_folder(&facts.absolute(&path)?)).await? {
            apply_state(&host, "file.directory", &path, values).await?;
        }
        Ok(true)
    })
}

fn remove(arguments: &mut Arguments) -> Action {
    let path = arguments.required("path", "The path, which must be absolute.");
    Action::new(|host| async move {
        let outcome = apply_state(&host, "file.absent", &path, Map::new()).await?;
        Ok(!outcome.changes.is_empty())
    })
}

fn symlink(arguments: &mut Arguments) -> Action {
    let source = arguments.required("src", "What is there already.");
    on_path(arguments, "path", Script::program("ln").args(["-sT", "--", &source]), true.into())
}

/// As the system call, it replaces a file with a file, or an empty folder with a folder.
fn rename(arguments: &mut Arguments) -> Action {
    let source = arguments.required("src", "What is there already.");
    let path = arguments.required("dst", "The path.");
    Action::new(|host| async move {
        let (source, path) = (located(&host, &source).await?, located(&host, &path).await?);
        let values = map! { "source" => &source, "force" => true };
        let objection = observe(&host, |facts| {
            let (from, to) = (facts.absolute(&source)?, facts.absolute(&path)?);
            let is_folder = |kind| kind == Kind::Folder;
            let (moved, replaced) =
                PlanError::both(facts.entry_kind(&from), facts.entry_kind(&to))?;
            Ok(match (moved.map(is_folder), replaced.map(is_folder)) {
                (None, _) => Some(format!("there is nothing at {source}")),
                (Some(true), Some(false)) => Some(format!("{path} is not a folder")),
                (Some(false), Some(true)) => Some(format!("{path} is a folder")),
                (_, Some(true)) if !facts.descendants(&to)?.is_empty() => {
                    Some(format!("{path} is not empty"))
                }
                _ => None,
            })
        });
        match objection.await? {
            Some(reason) => Err(Error::Failed(reason)),
            None => apply_state(&host, "file.rename", &path, values).await.map(|_| true),
        }
    })
}

fn set_owner(arguments: &mut Arguments) -> Action {
    let user = arguments.text("user", "The owner.").unwrap_or_default();
    let group = arguments.text("group", "The group.").filter(|group| !group.is_empty());
    let owner = group.map_or(user.clone(), |group| format!("{user}:{group}"));
    on_path(arguments, "path", Script::program("chown").args(["--", &owner]), Value::Null)
}

fn set_mode(arguments: &mut Arguments) -> Action {
    arguments.required("mode", "The mode.");
    let mode = format!("{:04o}", arguments.mode("mode", "The mode.").unwrap_or_default());
    // With one more digit, GNU's chmod also clears a folder's set-id bits.
    on_path(arguments, "path", Script::program("chmod").arg(format!("0{mode}")), mode.into())
}

fn touch(arguments: &mut Arguments) -> Action {
    let mut time = |name, about| {
        arguments.number::<i64>(name, about).map(|time| time.to_string()).unwrap_or_default()
    };
    let times = [
        time("atime", "The time of last access, in seconds since 1970. By default now."),
        time("mtime", "The time of last change, likewise."),
    ];
    on_path(arguments, "name", Script::call(&FILE_FUNCTIONS, "file_touch").args(times), true.into())
}
