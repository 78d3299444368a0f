//! What the caller supplies: endpoints, limits, credentials and an operator.

pub(crate) mod credentials;
mod endpoint;
mod operator;
mod settings;

pub use credentials::EnvCredentials;
pub use endpoint::{Endpoint, Escalation, Method, Route, Secret, Ssh};
pub(crate) use operator::Prompter;
pub use operator::{Notice, Operator, Question};
pub use settings::Settings;
