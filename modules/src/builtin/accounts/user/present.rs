use std::path::{Path, PathBuf};

use itertools::Itertools;
use push_value::Map;

use super::named;
use super::password::Password;
use super::profile::Profile;
use crate::args::Arguments;
use crate::builtin::accounts::account_claims;
use crate::edit::{Draft, Permissions};
use crate::error::Error;
use crate::facts::{Expected, Facts, Needs, Shadow, Stop, User, observe};
use crate::fs::Edit;
use crate::host::Host;
use crate::plan::{Claim, Outcome, OutputPath, Plan, State};
use crate::platform::accounts;
use crate::platform::accounts::{Action, Fields};

pub(crate) struct Present {
    profile: Profile,
    password: Password,
}

/// A user's entries at one moment.
struct Account {
    user: User,
    shadow: Shadow,
}

/// What is wrong with an account, and what puts it right.
#[derive(Default)]
struct Repairs {
    subjects: Vec<&'static str>,
    actions: Vec<Action>,
    missing_home: Option<PathBuf>,
}

impl Present {
    pub(crate) fn parse(arguments: &mut Arguments) -> Self {
        arguments.moot(&[
            "loginclass",
            "win_homedrive",
            "win_profile",
            "win_logonscript",
            "win_description",
        ]);
        arguments.missing(&["local"]);
        Self { profile: Profile::parse(arguments), password: Password::parse(arguments) }
    }

    /// Where the home is to be, or where it most likely is.
    fn likely_home(&self) -> PathBuf {
        let usual = || Path::new("/home").join(&self.profile.name);
        self.profile.home.clone().unwrap_or_else(usual)
    }

    fn account(&self, facts: &Facts) -> Result<Option<Account>, Stop> {
        let Some(user) = named(facts, &self.profile.name)?.cloned() else {
            return Ok(None);
        };
        let shadow = self.password.read(facts, &user.name)?;
        Ok(Some(Account { user, shadow }))
    }

    fn repairs(&self, facts: &Facts, account: Option<&Account>) -> Result<Repairs, Stop> {
        let mut repairs = Repairs::default();
        let password = match account {
            Some(Account { user, shadow }) => {
                let fields = self.profile.differences(facts, user)?;
                repairs.subjects = subjects(&fields);
                repairs
                    .actions
                    .extend((fields != Fields::default()).then_some(Action::ChangeUser(fields)));
                let home = self.profile.home.as_ref().unwrap_or(&user.home);
                if self.profile.creation.makes_home
                    && home.is_absolute()
                    && !facts.is_folder(home)?
                {
                    repairs.subjects.push("home folder");
                    repairs.missing_home = Some(home.clone());
                }
                self.password.actions(shadow, false)?
            }
            None => {
                repairs
                    .actions
                    .push(Action::AddUser(self.profile.of_new_user(facts)?, self.profile.creation));
                self.password.actions(&Password::unset(), true)?
            }
        };
        for (subject, action) in password {
            repairs.subjects.push(subject);
            repairs.actions.push(action);
        }
        Ok(repairs)
    }

    fn expected(&self, facts: &Facts, repairs: &Repairs) -> Result<Vec<Expected>, Stop> {
        let name = &self.profile.name;
        let mut expected = vec![Expected::User(name.clone())];
        let mut home = repairs.missing_home.clone();
        if let Some(Action::AddUser(fields, creation)) = repairs.actions.first() {
            let has_own_group = fields.group.is_none() && creation.own_group != Some(false);
            expected.extend(has_own_group.then(|| Expected::Group(name.clone())));
            home =
                Some(self.likely_home()).filter(|home| creation.makes_home && home.is_absolute());
        }
        if let Some(home) = home {
            expected.extend(
                facts.real_path(&home)?.ancestors().map(|path| Expected::Path(path.to_owned())),
            );
        }
        Ok(expected)
    }

    async fn converge(
        &self,
        host: Host,
        repairs: Repairs,
        before: Option<(Map, Shadow)>,
    ) -> Result<Outcome, Error> {
        let name = &self.profile.name;
        let mut failure = accounts::perform(&host, name, &repairs.actions).await?;
        if let (None, Some(home)) = (&failure, &repairs.missing_home) {
            let edits = observe(&host, |facts| making_home(facts, name, home)).await?;
            failure = Error::reason(host.edit(&edits).await)?;
        }
        observe(&host, |facts| {
            Stop::both(Stop::unless_known(|needs| self.needs(facts, needs)), facts.all_groups())?;
            self.outcome(facts, before.as_ref(), failure.as_deref(), &repairs.subjects)
        })
        .await
    }

    /// Judges by what the host says now.
    fn outcome(
        &self,
        facts: &Facts,
        before: Option<&(Map, Shadow)>,
        failure: Option<&str>,
        subjects: &[&str],
    ) -> Result<Outcome, Stop> {
        let name = &self.profile.name;
        let Some(account) = self.account(facts)? else {
            let reason = failure.unwrap_or("the host does not list it");
            return Ok(Outcome::failed(format!("User {name} was not created: {reason}")));
        };
        let mut changes = account.user.info(facts.all_groups()?);
        let comment = if let Some((info, shadow)) = before {
            changes.retain(|key, value| info.get(key) != Some(value));
            changes.extend(self.password.changes(shadow, &account.shadow, false));
            format!("User {name} was updated: {}", subjects.join(", "))
        } else {
            if !self.profile.creation.makes_home {
                changes.set("home", "");
            }
            changes.extend(self.password.changes(&Password::unset(), &account.shadow, true));
            format!("User {name} was created")
        };
        let left = self.repairs(facts, Some(&account))?.subjects.join(", ");
        let outcome = match failure {
            None if left.is_empty() => Outcome::unchanged(comment),
            None => Outcome::failed(format!("User {name} still differs in: {left}")),
            Some(reason) => {
                Outcome::failed(format!("User {name} is not as it should be: {reason}"))
            }
        };
        Ok(outcome.with_changes(changes))
    }
}

impl State for Present {
    fn needs(&self, facts: &Facts, needs: &mut Needs) {
        needs.note(named(facts, &self.profile.name));
        needs.note(self.password.read(facts, &self.profile.name));
        self.profile.needs(facts, needs);
        if self.profile.creation.makes_home {
            needs.note(
                facts
                    .absolute(&self.likely_home().to_string_lossy())
                    .and_then(|home| facts.kind(&home)),
            );
        }
    }

    fn plan(&self, facts: &Facts) -> Result<Plan<'_>, Stop> {
        let name = &self.profile.name;
        let account = self.account(facts)?;
        let repairs = self.repairs(facts, account.as_ref())?;
        let (comment, before) = match account {
            Some(_) if repairs.subjects.is_empty() => {
                return Ok(Plan::unchanged(format!("User {name} is as it should be")));
            }
            Some(Account { user, shadow }) => (
                format!("User {name} would be updated: {}", repairs.subjects.join(", ")),
                Some((user.info(facts.all_groups()?), shadow)),
            ),
            None => (format!("User {name} would be created"), None),
        };
        let forecast = Outcome::pending(comment, Map::new());
        let (lacking, expected) =
            (self.profile.lacking_groups(facts)?, self.expected(facts, &repairs)?);
        if !lacking.is_empty() {
            let reason = format!("there is no group `{}`", lacking.iter().join("` or `"));
            return Ok(Plan::blocked(forecast, reason));
        }
        Ok(Plan::task(forecast, |host| self.converge(host, repairs, before)).creating(expected))
    }

    fn claims(&self) -> Vec<Claim> {
        let mut claims = account_claims();
        claims.push(Claim::Writes(self.likely_home()));
        claims
    }

    fn outputs(&self, facts: &Facts, folder: &Path) -> Result<Vec<OutputPath>, Stop> {
        let user = named(facts, &self.profile.name)?;
        let home = user.map_or_else(|| self.likely_home(), |user| user.home.clone());
        if !home.is_absolute() {
            return Ok(Vec::new());
        }
        if !facts.real_path(folder)?.starts_with(facts.real_path(&home)?) {
            return Ok(vec![OutputPath::Tree(home)]);
        }
        let skeleton = facts.descendants("/etc/skel".as_ref())?.into_iter();
        Ok(skeleton.map(|(path, _)| OutputPath::Entry(home.join(path))).collect())
    }
}

fn subjects(fields: &Fields) -> Vec<&'static str> {
    let subjects = [
        fields.uid.map(|_| "uid"),
        fields.group.as_ref().map(|_| "primary group"),
        fields.groups.as_ref().map(|_| "groups"),
        fields.gecos.as_ref().map(|_| "name and contact details"),
        fields.home.as_ref().map(|_| "home"),
        fields.shell.as_ref().map(|_| "shell"),
    ];
    subjects.into_iter().flatten().collect()
}

/// An empty home for a user who exists already, unless moving the old one has brought it.
fn making_home(facts: &Facts, name: &str, home: &Path) -> Result<Vec<Edit>, Stop> {
    let mut draft = Draft::new(facts);
    if let (Some(user), false) = Stop::both(named(facts, name), facts.is_folder(home))? {
        let (entry, public) =
            (facts.real_path(home)?, Permissions::default().with_mode(Some(0o755)));
        draft.parent(&entry, Some(&public))?;
        draft.make_folder(
            &entry,
            &Permissions { uid: Some(user.uid), gid: Some(user.gid), ..public },
            false,
        )?;
    }
    draft.into_edits().map_err(Stop::Failed)
}
