//! Reaching a host: over SSH or on this machine, through one long-lived `sh`.
//!
//! A [`Pool`] logs in to an [`Endpoint`] once and gives out a [`Session`]. A session runs
//! [`Script`]s in the serving shell, many to a round trip, and [`Command`]s detached from it,
//! so that they outlive a dropped link and run at most once.
//!
//! ```
//! use push_transport::{Command, End, Endpoint, Pool, Settings};
//!
//! # #[tokio::main]
//! # async fn main() -> Result<(), Box<dyn std::error::Error>> {
//! # let scratch = tempfile::tempdir()?;
//! let mut endpoint = Endpoint::local("here");
//! endpoint.state_folder = Some(scratch.path().display().to_string());
//!
//! let pool = Pool::new(Settings::default());
//! let session = pool.session(&endpoint).await?;
//! let output = session.run(&Command::shell("echo hello")).await?;
//! assert_eq!(output.end, End::Exited(0));
//! assert_eq!(output.stdout, b"hello\n");
//! # Ok(())
//! # }
//! ```
//!
//! Each module uses only those before it:
//!
//! 1. `error`: why a host gave no result.
//! 2. `config`: what the caller supplies: endpoints, limits, credentials and an operator.
//! 3. `script`: scripts and commands, as data and as shell text.
//! 4. `link`: the pipes to a process, and the pacing of logins.
//! 5. `ssh`: the SSH client.
//! 6. `shell`: one serving shell, and the protocol that it speaks.
//! 7. `login`: a host's serving shell, replaced whenever its link drops.
//! 8. `process`: detached processes, and their records on the host.
//! 9. `session`: what callers do with a login.
//! 10. `pool`: the limits on logins, and their reuse.

#![cfg_attr(not(test), warn(unused_crate_dependencies))]

mod config;
mod error;
mod link;
mod login;
mod pool;
mod process;
mod script;
mod session;
mod shell;
mod ssh;

pub use config::{
    Endpoint, EnvCredentials, Escalation, Method, Notice, Operator, Question, Route, Secret,
    Settings, Ssh,
};
pub use error::{Error, Failure};
pub use link::local_shell;
pub use pool::{Admitted, Pool};
pub use process::{Listener, Stream};
pub use script::{Command, End, Input, Library, Output, Reply, Script, notes, quote};
pub use session::{Leftovers, Lock, Owner, ResumeScope, Session, StagedCommand, WaitGuard};
pub use shell::Identity;
pub use ssh::hashed_host_name;
