//! What a user should be, and the op that makes it so.

mod password;
mod profile;

use std::path::{Path, PathBuf};

use push_value::Map;
use serde::{Deserialize, Serialize};

use super::{Action, Fields, perform, user_settings};
use crate::edit::{Draft, Permissions, edit_with};
use crate::facts::{Facts, Needs, NewUser, PlanError, Shadow, User};
use crate::fs::Edit;
use crate::host::Host;
use crate::host::record::{AccountEntry, Entry, Settings};
use crate::platform::crontab::CrontabListing;
use crate::result::{Error, StateReturn};

pub(crate) use password::Password;
pub(crate) use profile::Profile;

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct UserSpec {
    pub(crate) profile: Profile,
    pub(crate) password: Password,
}

/// A user's entries at one moment.
pub(crate) struct Account {
    pub(crate) user: User,
    pub(crate) shadow: Shadow,
}

/// What is wrong with an account, and what puts it right.
#[derive(Default)]
pub(crate) struct Repairs {
    pub(crate) subjects: Vec<&'static str>,
    pub(crate) actions: Vec<Action>,
    pub(crate) missing_home: Option<PathBuf>,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct UserUpdate {
    /// What the user is checked against afterwards.
    pub(crate) spec: UserSpec,
    pub(crate) actions: Vec<Action>,
    pub(crate) missing_home: Option<PathBuf>,
    /// What the actions change, for the comment.
    pub(crate) subjects: String,
    /// `None` for a new user.
    pub(crate) before: Option<UserSnapshot>,
    /// For the host's history, which gets it once `after` is known.
    pub(crate) entry: AccountEntry,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct UserSnapshot {
    /// As `user.info` gives it.
    #[serde(with = "push_value::exact")]
    pub(crate) info: Map,
    pub(crate) shadow: Shadow,
}

/// What has come of an update.
pub(crate) struct Review {
    pub(crate) outcome: StateReturn,
    entries: Vec<Entry>,
}

impl Review {
    pub(crate) fn record(self, host: &Host) -> StateReturn {
        host.record(self.entries);
        self.outcome
    }
}

impl UserSpec {
    pub(crate) fn needs(&self, facts: &Facts, needs: &mut Needs) {
        needs.note(user_named(facts, &self.profile.name));
        needs.note(self.password.read(facts, &self.profile.name));
        // Only a new user needs it, which is likely once something has changed.
        if facts.has_changed() {
            needs.note(facts.group(&self.profile.name));
        }
        self.profile.needs(facts, needs);
        if self.profile.creation.makes_home {
            needs.note(
                facts
                    .absolute(&self.likely_home().to_string_lossy())
                    .and_then(|home| facts.kind(&home)),
            );
        }
    }

    /// Where the home is to be, or where it most likely is.
    pub(crate) fn likely_home(&self) -> PathBuf {
        let usual = || Path::new("/home").join(&self.profile.name);
        self.profile.home.clone().unwrap_or_else(usual)
    }

    pub(crate) fn account(&self, facts: &Facts) -> Result<Option<Account>, PlanError> {
        let Some(user) = user_named(facts, &self.profile.name)?.cloned() else {
            return Ok(None);
        };
        let shadow = self.password.read(facts, &user.name)?;
        Ok(Some(Account { user, shadow }))
    }

    pub(crate) fn settings(&self, facts: &Facts, account: &Account) -> Result<Settings, PlanError> {
        user_settings(facts, &account.user, self.password.is_managed().then_some(&account.shadow))
    }

    pub(crate) fn repairs(
        &self,
        facts: &Facts,
        account: Option<&Account>,
    ) -> Result<Repairs, PlanError> {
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
}

impl UserUpdate {
    pub(super) async fn apply(&self, host: &Host) -> Result<StateReturn, Error> {
        let name = &self.spec.profile.name;
        let mut failure = perform(host, name, &self.actions).await?;
        if let (None, Some(home)) = (&failure, &self.missing_home) {
            let made = edit_with(host, |facts| Ok((making_home(facts, name, home)?, ())));
            failure = Error::reason(made.await)?;
        }
        self.review(host, &mut Facts::new(host), failure).await
    }

    pub(super) fn needs(&self, facts: &Facts, needs: &mut Needs) {
        self.spec.needs(facts, needs);
        needs.note(facts.group(&self.spec.profile.name));
        needs.note(facts.all_groups());
    }

    pub(super) async fn review(
        &self,
        host: &Host,
        facts: &mut Facts,
        failure: Option<String>,
    ) -> Result<StateReturn, Error> {
        Ok(facts.resolve(|facts| self.look(facts, failure.as_deref())).await?.record(host))
    }

    /// If all that it does is add a user.
    pub(crate) fn new_user(&self) -> Option<NewUser> {
        let [Action::AddUser(fields, creation)] = &self.actions[..] else { return None };
        let Fields { uid, group, groups, gecos, shell, .. } = fields.clone();
        Some(NewUser {
            name: self.spec.profile.name.clone(),
            uid,
            group,
            groups: groups.unwrap_or_default(),
            gecos: gecos.unwrap_or_default(),
            home: self.spec.likely_home(),
            shell,
            is_system: creation.system,
            makes_home: creation.makes_home,
        })
    }

    /// Its review, if the user can be predicted. The facts then hold that guess.
    pub(crate) fn predict(&self, facts: &mut Facts) -> Option<Review> {
        let new = self.new_user()?;
        facts.guess_new_user(&new)?;
        let (listing, reply) = CrontabListing::of_new_user(&new.name);
        facts.guess(listing, reply);
        facts.assume_command(false);
        self.look(facts, None).ok().filter(|review| review.outcome.result == Some(true))
    }

    fn look(&self, facts: &Facts, failure: Option<&str>) -> Result<Review, PlanError> {
        PlanError::unless_known(|needs| self.needs(facts, needs))?;
        let after =
            self.spec.account(facts)?.map(|it| self.spec.settings(facts, &it)).transpose()?;
        let moves_home =
            |it: &Action| matches!(it, Action::ChangeUser(fields) if fields.moves_home);
        let mut entries =
            Vec::from_iter(self.actions.iter().any(moves_home).then_some(Entry::NoInverse));
        if after != self.entry.before {
            entries.push(Entry::Account(AccountEntry { after, ..self.entry.clone() }));
        }
        Ok(Review { outcome: self.report(facts, failure)?, entries })
    }

    /// Judges by what the host says now.
    fn report(&self, facts: &Facts, failure: Option<&str>) -> Result<StateReturn, PlanError> {
        let name = &self.spec.profile.name;
        let Some(account) = self.spec.account(facts)? else {
            let reason = failure.unwrap_or("the host does not list it");
            return Ok(StateReturn::failed(format!("User {name} was not created: {reason}")));
        };
        let mut changes = account.user.info(facts.all_groups()?);
        let comment = if let Some(UserSnapshot { info, shadow }) = &self.before {
            changes.retain(|key, value| info.get(key) != Some(value));
            changes.extend(self.spec.password.changes(shadow, &account.shadow, false));
            format!("User {name} was updated: {}", self.subjects)
        } else {
            if !self.spec.profile.creation.makes_home {
                changes.set("home", "");
            }
            changes.extend(self.spec.password.changes(&Password::unset(), &account.shadow, true));
            format!("User {name} was created")
        };
        let left = self.spec.repairs(facts, Some(&account))?.subjects.join(", ");
        let outcome = match failure {
            None if left.is_empty() => StateReturn::unchanged(comment),
            None => StateReturn::failed(format!("User {name} still differs in: {left}")),
            Some(reason) => {
                StateReturn::failed(format!("User {name} is not as it should be: {reason}"))
            }
        };
        Ok(outcome.with_changes(changes))
    }
}

/// A state's name is never taken for an id.
pub(crate) fn user_named<'f>(facts: &'f Facts, name: &str) -> Result<Option<&'f User>, PlanError> {
    Ok(facts.user(name)?.filter(|user| user.name == name))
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
fn making_home(facts: &Facts, name: &str, home: &Path) -> Result<Vec<Edit>, PlanError> {
    let mut draft = Draft::new(facts);
    if let (Some(user), false) = PlanError::both(user_named(facts, name), facts.is_folder(home))? {
        let (entry, public) =
            (facts.real_path(home)?, Permissions::default().with_mode(Some(0o755)));
        draft.parent(&entry, Some(&public))?;
        draft.make_folder(
            &entry,
            &Permissions { uid: Some(user.uid), gid: Some(user.gid), ..public },
            false,
        )?;
    }
    draft.into_edits().map_err(PlanError::Failed)
}
