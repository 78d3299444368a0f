//! Runs a program on the controller, within limits.

use std::ffi::{OsStr, OsString};
use std::path::Path;
use std::time::Duration;
use std::{env, io};

use subprocess::{Popen, PopenConfig, Redirection};

const MAX_OUTPUT_BYTES: usize = 64 << 20;

pub(crate) struct Output {
    pub succeeded: bool,
    pub stdout: Vec<u8>,
    pub stderr: Vec<u8>,
}

pub(crate) fn run(
    program: &Path,
    arguments: &[&str],
    input: &[u8],
    limit: Duration,
) -> io::Result<Output> {
    let words = [program.as_os_str()].into_iter();
    let words = Vec::from_iter(words.chain(arguments.iter().map(AsRef::as_ref)));
    let pipes = PopenConfig {
        stdin: Redirection::Pipe,
        stdout: Redirection::Pipe,
        stderr: Redirection::Pipe,
        env: Some(environment().collect()),
        ..PopenConfig::default()
    };
    let mut child = Popen::create(&words, pipes).map_err(io::Error::other)?;
    let output = collect(&mut child, input, limit);
    if output.is_err() {
        child.kill()?;
    }
    output.map_err(|error| match error.kind() {
        kind @ io::ErrorKind::TimedOut => {
            io::Error::new(kind, format!("no answer within {} s", limit.as_secs()))
        }
        _ => error,
    })
}

/// That of push, for a program that it starts.
pub(crate) fn environment() -> impl Iterator<Item = (OsString, OsString)> {
    env::vars_os().filter(|(name, _)| !is_credential(name))
}

/// The variables that push logs in with.
fn is_credential(name: &OsStr) -> bool {
    ["PUSH_SSH_", "PUSH_SUDO_"].iter().any(|it| name.as_encoded_bytes().starts_with(it.as_bytes()))
}

fn collect(child: &mut Popen, input: &[u8], limit: Duration) -> io::Result<Output> {
    let pipes = child.communicate_start(Some(input.to_vec()));
    let mut pipes = pipes.limit_time(limit).limit_size(MAX_OUTPUT_BYTES);
    let (stdout, stderr) = pipes.read().map_err(|it| it.error)?;
    let (stdout, stderr) = (stdout.unwrap_or_default(), stderr.unwrap_or_default());
    if stdout.len() + stderr.len() >= MAX_OUTPUT_BYTES {
        let limit = MAX_OUTPUT_BYTES >> 20;
        return Err(io::Error::other(format!("output is limited to {limit} MiB")));
    }
    let status = child.wait_timeout(limit).map_err(io::Error::other)?;
    Ok(Output { succeeded: status.ok_or(io::ErrorKind::TimedOut)?.success(), stdout, stderr })
}
