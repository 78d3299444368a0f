use std::path::Path;

use itertools::Itertools;
use push_value::Map;

use super::account_claims;
use crate::args::Arguments;
use crate::facts::{Expected, Facts, Needs, PlanError};
use crate::host::record::{AccountEntry, AccountKind};
use crate::plan::{Claim, Op, OutputPath, Plan, ResourceId, State};
use crate::platform::accounts::{
    Account, AccountOp, Action, Password, Profile, Repairs, UserSnapshot, UserSpec, UserUpdate,
    group_named, user_named,
};
use crate::result::StateReturn;

pub(super) struct Present(UserSpec);

impl Present {
    pub(super) fn parse(arguments: &mut Arguments) -> Self {
        arguments.ignored(&[
            "loginclass",
            "win_homedrive",
            "win_profile",
            "win_logonscript",
            "win_description",
        ]);
        arguments.unsupported(&["local"]);
        Self(UserSpec { profile: Profile::parse(arguments), password: Password::parse(arguments) })
    }

    fn expected(&self, facts: &Facts, repairs: &Repairs) -> Result<Vec<Expected>, PlanError> {
        let name = &self.0.profile.name;
        let mut expected = vec![Expected::User(name.clone())];
        let mut home = repairs.missing_home.clone();
        if let Some(Action::AddUser(fields, creation)) = repairs.actions.first() {
            let has_own_group = fields.group.is_none() && creation.own_group != Some(false);
            expected.extend(has_own_group.then(|| Expected::Group(name.clone())));
            home =
                Some(self.0.likely_home()).filter(|home| creation.makes_home && home.is_absolute());
        }
        if let Some(home) = home {
            expected.extend(
                facts.real_path(&home)?.ancestors().map(|path| Expected::Path(path.to_owned())),
            );
        }
        Ok(expected)
    }
}

impl State for Present {
    fn needs(&self, facts: &Facts, needs: &mut Needs) {
        self.0.needs(facts, needs);
    }

    fn plan(&self, facts: &Facts) -> Result<Plan<'_>, PlanError> {
        let name = &self.0.profile.name;
        let account = self.0.account(facts)?;
        let repairs = self.0.repairs(facts, account.as_ref())?;
        let is_due = account.is_none() || !repairs.subjects.is_empty();
        let settings = account.as_ref().filter(|_| is_due).map(|it| self.0.settings(facts, it));
        let mut entry = AccountEntry::new(AccountKind::User, name, settings.transpose()?, None);
        if account.is_none() {
            entry.namesake = group_named(facts, name)?.map(|group| group.gid);
        }
        let (comment, before) = match account {
            Some(_) if !is_due => {
                return Ok(Plan::unchanged(format!("User {name} is as it should be")));
            }
            Some(Account { user, shadow }) => (
                format!("User {name} would be updated: {}", repairs.subjects.join(", ")),
                Some(UserSnapshot { info: user.info(facts.all_groups()?), shadow }),
            ),
            None => (format!("User {name} would be created"), None),
        };
        let predicted = StateReturn::pending(comment, Map::new());
        let (lacking, expected) =
            (self.0.profile.lacking_groups(facts)?, self.expected(facts, &repairs)?);
        if !lacking.is_empty() {
            let reason = format!("there is no group `{}`", lacking.iter().join("` or `"));
            return Ok(Plan::blocked(predicted, reason));
        }
        let Repairs { subjects, actions, missing_home } = repairs;
        let (spec, subjects) = (self.0.clone(), subjects.join(", "));
        let op = AccountOp::User(
            UserUpdate { spec, actions, missing_home, subjects, before, entry }.into(),
        );
        Ok(Plan::op(ResourceId::User(name.clone()), predicted, Op::Account(op)).creating(expected))
    }

    fn claims(&self) -> Vec<Claim> {
        let mut claims = account_claims();
        claims.push(Claim::Writes(self.0.likely_home()));
        claims
    }

    fn outputs(&self, facts: &Facts, folder: &Path) -> Result<Vec<OutputPath>, PlanError> {
        let user = user_named(facts, &self.0.profile.name)?;
        let home = user.map_or_else(|| self.0.likely_home(), |user| user.home.clone());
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
