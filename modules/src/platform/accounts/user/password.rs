//! What `user.present` keeps in the shadow file.

use push_value::{Map, Value};
use serde::{Deserialize, Serialize};
use sha_crypt::{PasswordHasher, PasswordVerifier, ShaCrypt};

use crate::args::Arguments;
use crate::facts::{Facts, PlanError, Shadow};
use crate::platform::accounts::{Action, fits_field};

const REDACTED: &str = "XXX-REDACTED-XXX";

/// The hash of a user who has never had a password.
const UNSET: &str = "!";

/// Each of [`Shadow::days`]: its argument, its name in `changes`, and its description.
const DAYS: [(&str, &str, &str); 6] = [
    ("date", "lstchg", "The day of the last password change, counted from 1970."),
    ("mindays", "min", "The days that must pass between password changes."),
    ("maxdays", "max", "The days after which the password must change."),
    ("warndays", "warn", "The days of warning before the password must change."),
    ("inactdays", "inact", "The days from the password's expiry until the account is locked."),
    ("expire", "expire", "The day on which the account expires, counted from 1970; -1 for never."),
];

#[derive(Clone, Serialize, Deserialize)]
enum Secret {
    /// Empty for no password at all.
    Hash(String),
    Plain(String),
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Password {
    secret: Option<Secret>,
    is_enforced: bool,
    lock: Option<bool>,
    days: [Option<i64>; 6],
}

impl Password {
    pub(crate) fn parse(arguments: &mut Arguments) -> Self {
        let text = arguments.text("password", "The password's hash, as in `/etc/shadow`.");
        let is_plain = arguments
            .is_set("hash_password", "`password` is plain text, to be hashed with SHA-512.");
        let is_empty =
            arguments.is_set("empty_password", "Let the user log in without a password.");
        let is_enforced = arguments.flag(
            "enforce_password",
            "Replace a password that the user has changed. On by default.",
        );
        let secret = match text.filter(|text| !text.is_empty()) {
            _ if is_empty => Some(Secret::Hash(String::new())),
            text => text.map(if is_plain { Secret::Plain } else { Secret::Hash }),
        };
        if matches!(&secret, Some(Secret::Hash(hash)) if !fits_field(hash)) {
            arguments.reject("password", "a password's hash cannot hold a colon or a newline");
        }
        let mut days = DAYS.map(|(name, _, about)| arguments.number(name, about));
        let [.., expire] = &mut days;
        expire.take_if(|day| *day == 0);
        Self {
            secret,
            is_enforced: is_empty || is_enforced != Some(false),
            lock: arguments.flag("password_lock", "Lock the password, or unlock it."),
            days,
        }
    }

    pub(crate) fn is_managed(&self) -> bool {
        self.secret.is_some() || self.lock.is_some() || self.days.iter().any(Option::is_some)
    }

    /// Those that give a user this entry.
    pub(crate) fn arguments(shadow: &Shadow) -> impl Iterator<Item = (&'static str, Value)> {
        let days = DAYS.iter().zip(shadow.days).map(|((name, ..), day)| (*name, day.into()));
        let hash = [
            ("password", (&shadow.hash).into()),
            ("empty_password", shadow.hash.is_empty().into()),
        ];
        hash.into_iter().chain(days)
    }

    /// The user's entry, which is read only if some argument is about it.
    pub(crate) fn read(&self, facts: &Facts, user: &str) -> Result<Shadow, PlanError> {
        if !self.is_managed() {
            return Ok(Self::unset());
        }
        match facts.shadow(user)? {
            None if facts.host().identity().uid != 0 => {
                Err(PlanError::failed("only root can see a user's password"))
            }
            shadow => Ok(shadow.cloned().unwrap_or_else(Self::unset)),
        }
    }

    pub(crate) fn unset() -> Shadow {
        Shadow { hash: UNSET.to_owned(), days: [-1; 6] }
    }

    /// What it takes to put `shadow` right, each with a word for what it changes.
    pub(crate) fn actions(
        &self,
        shadow: &Shadow,
        is_new: bool,
    ) -> Result<Vec<(&'static str, Action)>, PlanError> {
        let mut actions = Vec::new();
        let new_hash = self.new_hash(&shadow.hash)?;
        let hash = new_hash.as_ref().unwrap_or(&shadow.hash);
        let lock = self.lock.filter(|lock| *lock != hash.starts_with('!'));
        // The host's defaults for a new user are not known, and a new hash resets the date.
        let is_unsure = |index| is_new || index == 0 && new_hash.is_some();
        let days = std::array::from_fn(|index| {
            self.days[index].filter(|days| is_unsure(index) || *days != shadow.days[index])
        });
        actions.extend(new_hash.map(|hash| ("password", Action::SetHash(hash))));
        actions.extend(lock.map(|lock| ("password lock", Action::Lock(lock))));
        actions.extend((days != [None; 6]).then_some(("password ageing", Action::SetDays(days))));
        Ok(actions)
    }

    fn new_hash(&self, current: &str) -> Result<Option<String>, PlanError> {
        if !self.is_enforced && current != UNSET {
            return Ok(None);
        }
        let unlocked = current
            .strip_prefix('!')
            .filter(|_| self.lock.is_some() && current != UNSET || self.lock == Some(true));
        let unlocked = unlocked.unwrap_or(current);
        match &self.secret {
            Some(Secret::Hash(hash)) if hash != current && hash != unlocked => {
                Ok(Some(hash.clone()))
            }
            Some(Secret::Plain(text))
                if ShaCrypt::default().verify_password(text.as_bytes(), unlocked).is_err() =>
            {
                hashed(text).map(Some)
            }
            _ => Ok(None),
        }
    }

    pub(crate) fn changes(&self, before: &Shadow, after: &Shadow, is_new: bool) -> Map {
        let mut changes = Map::new();
        if before.hash != after.hash {
            changes.set(if is_new { "password" } else { "passwd" }, REDACTED);
        }
        for (index, (argument, field, _)) in DAYS.into_iter().enumerate() {
            if is_new && self.days[index].is_some() {
                changes.set(argument, after.days[index]);
            } else if !is_new && before.days[index] != after.days[index] {
                changes.set(field, after.days[index]);
            }
        }
        changes
    }
}

fn hashed(password: &str) -> Result<String, PlanError> {
    // Twelve bytes are the sixteen letters that a salt may have.
    let salt: [u8; 12] = rand::random();
    let hash = ShaCrypt::default().hash_password_with_salt(password.as_bytes(), &salt);
    Ok(hash.map_err(PlanError::failed)?.to_string())
}
