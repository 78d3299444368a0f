//! The execution functions that need a host.

use push_compiler::Call;
use push_value::Value;

use crate::{Error, Host};

const NAMES: [&str; 3] = ["file.directory_exists", "file.file_exists", "test.ping"];

pub(crate) fn exists(name: &str) -> bool {
    NAMES.contains(&name)
}

/// Whether the function's answer needs no round trip.
pub(crate) fn is_local(name: &str) -> bool {
    !exists(name) || name == "test.ping"
}

pub(crate) async fn call(host: &Host, name: &str, call: Call) -> Result<Value, Error> {
    let path = || {
        let path = call.args.first().or(call.kwargs.get("path"));
        path.map(Value::to_string)
            .ok_or_else(|| Error::failed(format!("{name} needs a path")))
    };
    let answer = match name {
        "file.directory_exists" => {
            let path = path()?;
            host.observe(|facts| facts.is_folder(&facts.absolute(&path)?))
                .await?
        }
        "file.file_exists" => {
            let path = path()?;
            host.observe(|facts| facts.is_file(&facts.absolute(&path)?))
                .await?
        }
        "test.ping" => true,
        _ => return Err(Error::failed(format!("there is no function `{name}`"))),
    };
    Ok(answer.into())
}
