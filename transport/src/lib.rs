//! Reaching a host: over SSH or on this machine, through one long-lived `sh`.
//!
//! A [`Pool`] logs in to an [`Endpoint`] once and lends out a [`Session`]. A session runs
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

#![cfg_attr(not(test), warn(unused_crate_dependencies))]

mod command;
mod endpoint;
mod scope;
mod error;
mod given;
mod hold;
mod input;
mod job;
mod local;
mod lock;
mod login;
pub mod notes;
mod operator;
mod owner;
mod perform;
mod pool;
mod quote;
mod reboot;
mod script;
mod session;
mod settings;
mod shell;
mod ssh;
mod turn;
mod wire;

pub use command::{Command, End, Output};
pub use endpoint::{Endpoint, Escalation, Method, Route, Secret, Ssh};
pub use scope::ResumeScope;
pub use error::{Error, Failure};
pub use given::EnvCredentials;
pub use hold::WaitGuard;
pub use input::Input;
pub use job::{Listener, Stream};
pub use local::local_shell;
pub use lock::Lock;
pub use operator::{Notice, Operator, Question};
pub use owner::{Leftovers, Owner};
pub use pool::{Admitted, Pool};
pub use quote::quote;
pub use script::{Library, Reply, Script};
pub use session::Session;
pub use settings::Settings;
pub use shell::Identity;
pub use ssh::hashed_host_name;

/// Locks a mutex whose contents stay valid even if a holder panicked.
fn locked<T>(mutex: &std::sync::Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
}

/// Hexadecimal digits that nobody can guess.
fn token() -> String {
    hex::encode(rand::random::<[u8; 12]>())
}
