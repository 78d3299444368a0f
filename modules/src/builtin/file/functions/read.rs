//! The `file.*` functions that only look.

use bytes::Bytes;
use push_compiler::regex::{Flags, Regex};
use push_transport::{Reply, Script};
use push_value::{Map, Value, map};

use super::FILE_FUNCTIONS;
use crate::args::{Arguments, Function, items};
use crate::builtin::shell::{located, output};
use crate::facts::{observe, observing};
use crate::host::{Action, Host, Returned, ask};
use crate::result::Error;

pub(crate) const FUNCTIONS: &[Function] = &[
    Function::new(
        "file.group_to_gid(group)",
        "A group's number; empty text if there is no such group.",
        |arguments| {
            let name = arguments.required("group", "The group.");
            observing(move |facts| {
                Ok(facts.group(&name)?.map_or(Value::from(""), |group| group.gid.into()))
            })
        },
    ),
    Function::new(
        "file.user_to_uid(user)",
        "A user's number; empty text if there is no such user.",
        |arguments| {
            let name = arguments.required("user", "The user.");
            observing(move |facts| {
                Ok(facts.user(&name)?.map_or(Value::from(""), |user| user.uid.into()))
            })
        },
    ),
    Function::new(
        "file.access(path, mode)",
        "Whether the login may use a path in some way.",
        access,
    ),
    Function::new(
        "file.contains(path, text)",
        "Whether a file is there and holds a text.",
        contains,
    ),
    Function::new(
        "file.contains_regex(path, regex, lchar)",
        "Whether a file is there and has a line that matches.",
        contains_regex,
    ),
    Function::new("file.directory_exists(path)", "Whether a path leads to a folder.", |a| {
        passes(a, "-d")
    }),
    Function::new("file.file_exists(path)", "Whether a path leads to a regular file.", |a| {
        passes(a, "-f")
    }),
    Function::new("file.get_gid(path, follow_symlinks)", "The number of a path's group.", |a| {
        detail(a, "gid")
    }),
    Function::new("file.get_group(path, follow_symlinks)", "A path's group.", |a| {
        detail(a, "group")
    }),
    Function::new("file.get_mode(path, follow_symlinks)", "A path's mode, such as `0644`.", |a| {
        detail(a, "mode")
    }),
    Function::new("file.get_uid(path, follow_symlinks)", "The number of a path's owner.", |a| {
        detail(a, "uid")
    }),
    Function::new("file.get_user(path, follow_symlinks)", "A path's owner.", |a| detail(a, "user")),
    Function::new("file.is_link(path)", "Whether a path is a symbolic link.", |a| passes(a, "-L")),
    Function::new("file.read(path, binary)", "A file's content.", read),
    Function::new("file.readdir(path)", "The names in a folder, with `.` and `..`.", read_folder),
    Function::new("file.readlink(path, canonicalize)", "What a link points to.", read_link),
    Function::new(
        "file.search(path, pattern, flags, bufsize, ignore_if_missing)",
        "Whether a regular expression matches anywhere in a file.",
        search,
    ),
    Function::new(
        "file.stats(path, hash_type, follow_symlinks)",
        "A path's kind, owner, mode, size and times.",
        stats,
    ),
];

/// Runs `script` with the argument `path` as its last word.
fn about_path<T: Into<Returned>>(
    arguments: &mut Arguments,
    script: Script,
    read: impl FnOnce(Reply) -> Result<T, Error> + Send + 'static,
) -> Action {
    let path = arguments.required("path", "The path.");
    if path.starts_with('/') {
        return Action::asking(script.arg(path), read);
    }
    Action::new(
        |host| async move { read(ask(&host, script.arg(located(&host, &path).await?)).await?) },
    )
}

fn passes(arguments: &mut Arguments, test: &str) -> Action {
    about_path(arguments, Script::program("test").arg(test), |reply| Ok(reply.succeeded()))
}

fn access(arguments: &mut Arguments) -> Action {
    match arguments.required("mode", "`f` (it exists), `r`, `w` or `x`.").as_str() {
        mode @ ("r" | "w" | "x") => passes(arguments, &format!("-{mode}")),
        mode => {
            if mode != "f" {
                arguments.reject("mode", "`mode` must be f, r, w or x");
            }
            passes(arguments, "-e")
        }
    }
}

fn flag_word(is_set: bool) -> &'static str {
    if is_set { "yes" } else { "" }
}

fn read_folder(arguments: &mut Arguments) -> Action {
    about_path(arguments, Script::call(&FILE_FUNCTIONS, "file_list"), |reply| {
        let names = output(&reply)?;
        Ok(Value::from_iter([".", ".."].into_iter().chain(names.split_terminator('\0'))))
    })
}

fn read_link(arguments: &mut Arguments) -> Action {
    let follows = arguments.is_set("canonicalize", "Follow all links, to an absolute path.");
    let script = Script::call(&FILE_FUNCTIONS, "file_readlink").arg(flag_word(follows));
    about_path(arguments, script, |reply| output(&reply))
}

fn stats_script(arguments: &mut Arguments) -> Script {
    let follows =
        arguments.flag("follow_symlinks", "Look at what a link points to. On by default.");
    Script::call(&FILE_FUNCTIONS, "file_stats").arg(flag_word(follows != Some(false)))
}

fn detail(arguments: &mut Arguments, key: &'static str) -> Action {
    let script = stats_script(arguments);
    about_path(arguments, script, move |reply| Ok(parse_stats(&reply)?.swap_remove(key)))
}

fn stats(arguments: &mut Arguments) -> Action {
    let path = arguments.required("path", "The path.");
    let algorithm = super::hash::algorithm(
        arguments,
        "hash_type",
        "Add the file's hash of this kind, as `sum`.",
    );
    let script = stats_script(arguments);
    Action::new(move |host| async move {
        let mut stats = parse_stats(&ask(&host, script.arg(located(&host, &path).await?)).await?)?;
        if let Some(algorithm) = algorithm {
            stats.set("sum", super::hash::of_file(&host, algorithm, &path).await?);
        }
        Ok(stats)
    })
}

fn parse_stats(reply: &Reply) -> Result<Map, Error> {
    let text = output(reply)?;
    let parse = || {
        let mut lines = text.splitn(4, '\n');
        let (mode, numbers) = lines.next()?.split_once(' ')?;
        let mode = u32::from_str_radix(mode, 16).ok()?;
        let numbers: Option<Vec<i128>> = numbers.split(' ').map(|n| n.parse().ok()).collect();
        let [inode, uid, gid, size, atime, mtime, ctime] = numbers?.try_into().ok()?;
        let mut name = |id: i128| {
            lines.next().map(|name| if name == "UNKNOWN" { Value::from(id) } else { name.into() })
        };
        let (user, group) = (name(uid)?, name(gid)?);
        Some(map! {
            "inode" => inode, "uid" => uid, "gid" => gid, "group" => group, "user" => user,
            "atime" => atime as f64, "mtime" => mtime as f64, "ctime" => ctime as f64,
            "size" => size, "mode" => format!("{:04o}", mode & 0o7777), "type" => kind(mode),
            "target" => lines.next()?,
        })
    };
    parse().ok_or_else(|| Error::Failed(format!("stat gave an unexpected answer: {text}")))
}

fn kind(mode: u32) -> &'static str {
    match mode >> 12 {
        0o01 => "pipe",
        0o02 => "char",
        0o04 => "dir",
        0o06 => "block",
        0o12 => "link",
        0o14 => "socket",
        _ => "file",
    }
}

/// `None` if the path does not lead to a regular file.
pub(super) async fn content(host: &Host, path: &str) -> Result<Option<Bytes>, Error> {
    let path = located(host, path).await?;
    observe(host, |facts| facts.content(&facts.absolute(&path)?)).await
}

/// As Python reads text: every kind of line ending is a newline.
fn text_of(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).replace("\r\n", "\n").replace('\r', "\n")
}

pub(super) fn not_a_file(path: &str) -> Error {
    Error::Failed(format!("{path} is not a file"))
}

fn read(arguments: &mut Arguments) -> Action {
    let path = arguments.required("path", "The path.");
    let is_binary = arguments.is_set("binary", "Give bytes, not text.");
    Action::new(move |host| async move {
        let bytes = content(&host, &path).await?.ok_or_else(|| not_a_file(&path))?;
        Ok(if is_binary { Value::Bytes(bytes.into()) } else { text_of(&bytes).into() })
    })
}

/// False for a file that is missing, unless that `is_error`.
fn text_passes(
    arguments: &mut Arguments,
    is_error: bool,
    test: impl FnOnce(&str) -> Result<bool, push_compiler::regex::Error> + Send + 'static,
) -> Action {
    let path = arguments.required("path", "The path.");
    Action::new(move |host| async move {
        match content(&host, &path).await? {
            Some(bytes) => test(&text_of(&bytes)).map_err(Error::failed),
            None if is_error => Err(not_a_file(&path)),
            None => Ok(false),
        }
    })
}

fn contains(arguments: &mut Arguments) -> Action {
    let wanted = arguments.required("text", "The text, less any space around it.");
    text_passes(arguments, false, move |text| Ok(text.contains(wanted.trim())))
}

fn contains_regex(arguments: &mut Arguments) -> Action {
    let pattern = arguments.required("regex", "The regular expression.");
    let skipped = arguments
        .text("lchar", "Characters to strip from the start of each line.")
        .unwrap_or_default();
    text_passes(arguments, false, move |text| {
        let regex = Regex::new(&pattern, Flags::default())?;
        for line in text.split_inclusive('\n') {
            if regex.search(line.trim_start_matches(|c| skipped.contains(c)))?.is_some() {
                return Ok(true);
            }
        }
        Ok(false)
    })
}

fn search(arguments: &mut Arguments) -> Action {
    const MULTILINE: u32 = 8;
    let pattern = arguments.required("pattern", "The regular expression.");
    let bit = |flag: &Value| match flag {
        Value::Int(bits) => u32::try_from(*bits).ok(),
        name => Flags::bit(name.as_str()?),
    };
    let about = "Python's flags, by name or number. By default `MULTILINE`.";
    let bits = arguments.typed("flags", about, "flags of Python's `re`", |flags| {
        items(flags).iter().try_fold(0, |bits, flag| Some(bits | bit(flag)?))
    });
    let also =
        if arguments.is_set("multiline", "Add `MULTILINE` to the flags.") { MULTILINE } else { 0 };
    let flags = Flags::from_bits(bits.unwrap_or(MULTILINE) | also);
    arguments.ignored(&["bufsize"]);
    let is_needed = !arguments.is_set("ignore_if_missing", "Give false if there is no such file.");
    text_passes(arguments, is_needed, move |text| {
        Ok(Regex::new(&pattern, flags)?.search(text)?.is_some())
    })
}
