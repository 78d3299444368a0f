//! Running git as a user, with what it takes to reach a remote.

use std::path::PathBuf;

use push_transport::{Command, Library, Script};
use push_value::Map;

use crate::args::Arguments;
use crate::builtin::file::TempUpload;
use crate::facts::{Expected, Facts, Needs, PlanError};
use crate::host::Host;
use crate::host::download::without_secret;
use crate::host::tool::stdout_of;
use crate::plan::{Claim, Plan};
use crate::result::{Error, StateReturn};

pub(super) static GIT: Library = Library::new("git", include_str!("git.sh"));

/// The secrets stay in the environment, out of the process list and the repository.
const CREDENTIAL_HELPER: &str = r#"credential.helper=!f() { printf 'username=%s\npassword=%s\n' "$PUSH_GIT_USER" "$PUSH_GIT_PASSWORD"; }; f"#;
/// Nobody is there to answer a question, so a new server's key is taken and a changed one is not.
const SSH: &str = "ssh -oBatchMode=yes -oStrictHostKeyChecking=accept-new";

/// Who runs git.
pub(super) struct Account(Option<String>);

impl Account {
    pub(super) fn parse(arguments: &mut Arguments) -> Self {
        arguments.ignored(&["password", "output_encoding"]);
        let user = arguments.text("user", "The user to run git as.");
        let runas = arguments.text("runas", "Another spelling of `user`.");
        Self(user.or(runas).filter(|user| !user.is_empty()))
    }

    /// A home may be missing, and the login's own is closed to others.
    pub(super) fn command(&self, script: Script) -> Command {
        let command = Command::script(script).cwd("/").env("GIT_TERMINAL_PROMPT", "0");
        self.0.iter().fold(command, Command::run_as)
    }

    pub(super) async fn run(&self, host: &Host, script: Script) -> Result<String, Error> {
        stdout_of(host.run(&self.command(script)).await?)
    }

    pub(super) fn needs(&self, facts: &Facts, needs: &mut Needs) {
        needs.note(self.obstacle(facts));
    }

    /// The plan if git cannot be run yet, which an earlier state may see to.
    pub(super) fn obstacle<'s>(&self, facts: &Facts) -> Result<Option<Plan<'s>>, PlanError> {
        let has_git = facts.get(&Script::call(&GIT, "has_git"));
        let user = self.0.as_ref().map(|user| facts.user(user)).transpose();
        let (has_git, user) = PlanError::both(has_git, user)?;
        let reason = match (&self.0, user) {
            (Some(name), Some(None)) if facts.is_expected(&Expected::User(name.clone())) => {
                format!("there is no user `{name}`")
            }
            (Some(name), Some(None)) => {
                return Err(PlanError::failed(format!("there is no user `{name}`")));
            }
            _ if !has_git.succeeded() => "git is not installed".to_owned(),
            _ => return Ok(None),
        };
        Ok(Some(Plan::blocked(StateReturn::pending("git would be run", Map::new()), reason)))
    }
}

/// A remote repository, and the folder that it is cloned to.
pub(super) struct Remote {
    pub(super) url: String,
    pub(super) target: String,
    pub(super) account: Account,
    identities: Vec<String>,
    login: Option<(String, String)>,
    saltenv: String,
}

impl Remote {
    pub(super) fn parse(arguments: &mut Arguments) -> Self {
        let target = arguments.required("target", "The folder of the clone.");
        if !target.is_empty() && (!target.starts_with('/') || target.trim_matches('/').is_empty()) {
            arguments.reject("target", "`target` must be an absolute path below /");
        }
        let user = arguments.text("https_user", "The user for an `https://` remote.");
        let password =
            arguments.text("https_pass", "That user's password. It is not stored in the clone.");
        let login = (user.is_some() || password.is_some())
            .then(|| (user.unwrap_or_default(), password.unwrap_or_default()));
        let url = arguments.name();
        if login.is_some() && !url.starts_with("https://") {
            arguments.reject(
                "https_user",
                "`https_user` and `https_pass` are only for an `https://` remote",
            );
        }
        Self {
            url,
            target,
            account: Account::parse(arguments),
            identities: arguments.list(
                "identity",
                "Private keys for an SSH remote: paths on the host, or `salt://` URLs.",
            ),
            login,
            saltenv: arguments.saltenv(),
        }
    }

    pub(super) fn claims(&self) -> Vec<Claim> {
        // git itself, keys and a remote on the same host may be anywhere.
        vec![Claim::Reads("/".into()), Claim::Writes(self.target.clone().into())]
    }

    /// Does `work` with the keys in place.
    pub(super) async fn with_git<'g, F>(
        &'g self,
        host: Host,
        work: impl FnOnce(Git<'g>) -> F,
    ) -> Result<StateReturn, Error>
    where
        F: Future<Output = Result<StateReturn, Error>>,
    {
        let upload =
            TempUpload::new(&host, &self.identities, &self.saltenv, self.account.0.as_ref())
                .await?;
        let outcome =
            work(Git { host: host.clone(), remote: self, keys: upload.paths.clone() }).await;
        upload.end(&host).await?;
        outcome
    }
}

pub(super) struct Git<'g> {
    host: Host,
    remote: &'g Remote,
    keys: Vec<PathBuf>,
}

impl Git<'_> {
    /// Runs git in the clone.
    pub(super) async fn run(&self, words: &[&str]) -> Result<String, Error> {
        self.run_outside(&[&["-C", &self.remote.target], words].concat()).await
    }

    pub(super) async fn run_outside(&self, words: &[&str]) -> Result<String, Error> {
        let mut script = Script::program("git");
        if self.remote.login.is_some() {
            script = script.args(["-c", "credential.helper=", "-c", CREDENTIAL_HELPER]);
        }
        let mut command = self.remote.account.command(script.args(words));
        if let Some((user, password)) = &self.remote.login {
            command = command.env("PUSH_GIT_USER", user).env("PUSH_GIT_PASSWORD", password);
        }
        if !self.keys.is_empty() {
            let keys: Vec<_> = self.keys.iter().map(|key| key.to_string_lossy()).collect();
            let options =
                shlex::try_join(keys.iter().flat_map(|key| ["-i", key])).map_err(Error::failed)?;
            command = command.env("GIT_SSH_COMMAND", format!("{SSH} {options}"));
        }
        stdout_of(self.host.run(&command).await?)
            .map_err(|error| without_secret(error, &self.remote.url))
    }

    /// As the login, since the files may be anyone's.
    pub(super) async fn empty_target(&self) -> Result<String, Error> {
        self.host.run_tool(Script::call(&GIT, "empty_folder").arg(&self.remote.target)).await
    }

    /// Calls a function of `git.sh` on the clone.
    pub(super) async fn call(
        &self,
        function: &'static str,
        words: &[&str],
    ) -> Result<String, Error> {
        let script = Script::call(&GIT, function).arg(&self.remote.target).args(words);
        self.remote.account.run(&self.host, script).await
    }
}
