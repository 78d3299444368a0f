//! The `file.*` functions that hash a file on the host.

use push_transport::Script;

use super::FILE_FUNCTIONS;
use crate::args::{Arguments, Function};
use crate::builtin::shell::located;
use crate::host::{Action, Host};
use crate::result::Error;

pub(crate) const FUNCTIONS: &[Function] = &[
    Function::new("file.check_hash(path, file_hash)", "Whether a file has this hash.", check),
    Function::new("file.get_hash(path, form)", "A file's hash.", get),
    Function::new("file.get_sum(path, form)", "Another name for `file.get_hash`.", get),
];

/// Each with the length of its hash in hexadecimal.
const ALGORITHMS: [(&str, usize); 6] =
    [("md5", 32), ("sha1", 40), ("sha224", 56), ("sha256", 64), ("sha384", 96), ("sha512", 128)];

fn named(name: &str) -> Option<&'static str> {
    ALGORITHMS.map(|(known, _)| known).into_iter().find(|known| known.eq_ignore_ascii_case(name))
}

pub(super) fn algorithm(
    arguments: &mut Arguments,
    name: &'static str,
    about: &'static str,
) -> Option<&'static str> {
    let expected = "md5, sha1, sha224, sha256, sha384 or sha512";
    arguments.typed(name, about, expected, |value| named(value.as_str()?))
}

/// Detached, since a large file takes long.
pub(super) async fn of_file(host: &Host, algorithm: &str, path: &str) -> Result<String, Error> {
    let script =
        Script::call(&FILE_FUNCTIONS, "file_hash").args([algorithm, &located(host, path).await?]);
    let line = host.run_tool(script).await?;
    Ok(line.split(' ').next().unwrap_or_default().to_owned())
}

fn get(arguments: &mut Arguments) -> Action {
    let path = arguments.required("path", "The path.");
    let algorithm = algorithm(arguments, "form", "The kind of hash. By default `sha256`.");
    arguments.ignored(&["chunk_size"]);
    Action::new(
        move |host| async move { of_file(&host, algorithm.unwrap_or("sha256"), &path).await },
    )
}

fn check(arguments: &mut Arguments) -> Action {
    let path = arguments.required("path", "The path.");
    let given =
        arguments.required("file_hash", "The hash in hexadecimal, alone or as `sha256=...`.");
    Action::new(|host| async move {
        let by_length = || ALGORITHMS.into_iter().find(|(_, length)| *length == given.len());
        let (algorithm, wanted) = match given.split_once([':', '=']) {
            Some((name, wanted)) => (named(name), wanted),
            None => (by_length().map(|(name, _)| name), given.as_str()),
        };
        let algorithm =
            algorithm.ok_or_else(|| Error::failed("`file_hash` is no known kind of hash"))?;
        Ok(of_file(&host, algorithm, &path).await?.eq_ignore_ascii_case(wanted))
    })
}
