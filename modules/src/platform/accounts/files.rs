//! Does in the account files what the shadow tools would. BusyBox has nothing to change an account
//! with, and is often built without `adduser` too.

use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::time::UNIX_EPOCH;

use push_transport::{Library, Script};

use super::naming::{check_id, check_name, free_id};
use super::table::Table;
use super::{Action, Creation, Fields};
use crate::edit::{Draft, edit_with};
use crate::facts::{Facts, Group, PlanError, User};
use crate::host::Host;
use crate::result::Error;

static HOME: Library = Library::new("home", include_str!("home.sh"));

const HASH: usize = 1;
const ID: usize = 2;
const PRIMARY_GROUP: usize = 3;
const GECOS: usize = 4;
const FOLDER: usize = 5;
const SHELL: usize = 6;
const MEMBERS: usize = 3;
const FIRST_DAY: usize = 2;

/// The primary group that `useradd` falls back on.
const USERS_GID: u32 = 100;

pub(super) async fn perform(host: &Host, name: &str, action: &Action) -> Result<(), Error> {
    let chores = edit_with(host, |facts| {
        let mut files = Files::read(facts)?;
        files.apply(name, action)?;
        let mut draft = Draft::new(facts);
        for table in [&files.group, &files.shadow, &files.passwd] {
            table.write(&mut draft)?;
        }
        Ok((draft.into_edits().map_err(PlanError::Failed)?, files.chores))
    })
    .await?;
    for chore in chores {
        host.run_tool(chore).await?;
    }
    Ok(())
}

struct Files {
    passwd: Table,
    group: Table,
    shadow: Table,
    /// What is to be done to the home once the files are written.
    chores: Vec<Script>,
}

impl Files {
    fn read(facts: &Facts) -> Result<Self, PlanError> {
        let read = |path| Table::read(facts, path);
        let (passwd, (group, shadow)) = PlanError::both(
            read("/etc/passwd"),
            PlanError::both(read("/etc/group"), read("/etc/shadow")),
        )?;
        Ok(Self { passwd, group, shadow, chores: Vec::new() })
    }

    fn apply(&mut self, name: &str, action: &Action) -> Result<(), PlanError> {
        match action {
            Action::AddUser(fields, creation) => self.add_user(name, fields, *creation),
            Action::ChangeUser(fields) => self.change_user(name, fields),
            Action::SetHash(hash) => {
                self.shadow_of(name)?.set(name, HASH, hash)?;
                self.shadow.set(name, FIRST_DAY, today())
            }
            Action::Lock(locked) => {
                let hash = self.shadow_of(name)?.get(name, HASH).unwrap_or_default();
                match (locked, hash.trim_start_matches('!')) {
                    (true, hash) => self.shadow.set(name, HASH, format!("!{hash}")),
                    (false, "") => Err(PlanError::failed(
                        "unlocking would leave the account without a password",
                    )),
                    (false, hash) => self.shadow.set(name, HASH, hash),
                }
            }
            Action::SetDays(days) => {
                (FIRST_DAY..).zip(days).try_for_each(|(column, days)| match days {
                    Some(..0) => self.shadow_of(name)?.set(name, column, ""),
                    Some(days) => self.shadow_of(name)?.set(name, column, days),
                    None => Ok(()),
                })
            }
            Action::RemoveUser { purge, .. } => self.remove_user(name, *purge),
            Action::AddGroup { gid, system, shares_id } => {
                let gid = gid.map_or_else(|| free_id(&self.gids(), *system), Ok)?;
                self.add_group(name, gid, *shares_id)
            }
            Action::Renumber { gid, shares_id } => self.renumber(name, *gid, *shares_id),
            Action::SetMembers(users) => {
                users.iter().try_for_each(|user| self.user(user).map(drop))?;
                self.group.set(name, MEMBERS, users.join(","))
            }
            Action::AddMember(user) => {
                self.user(user).and_then(|_| self.enrol(&self.group(name)?, user, true))
            }
            Action::RemoveMember(user) => self.enrol(&self.group(name)?, user, false),
            Action::RemoveGroup => self.remove_group(&self.group(name)?),
        }
    }

    fn add_user(
        &mut self,
        name: &str,
        fields: &Fields,
        creation: Creation,
    ) -> Result<(), PlanError> {
        check_name(name)?;
        let uid = fields.uid.map_or_else(|| free_id(&self.uids(), creation.system), Ok)?;
        check_id(uid, &self.uids(), fields.shares_id)?;
        let gid = match &fields.group {
            Some(group) => self.group(group)?.gid,
            None if creation.own_group == Some(false) => USERS_GID,
            None => {
                let gids = self.gids();
                let gid = if gids.contains(&uid) { free_id(&gids, creation.system)? } else { uid };
                self.add_group(name, gid, false).map(|()| gid)?
            }
        };
        let home = fields.home.clone().unwrap_or_else(|| Path::new("/home").join(name));
        let (gecos, shell) = (
            fields.gecos.as_deref().unwrap_or_default(),
            fields.shell.as_deref().unwrap_or("/bin/sh"),
        );
        self.passwd.add(format!("{name}:!:{uid}:{gid}:{gecos}:{}:{shell}", home.display()));
        if self.shadow.exists() {
            self.shadow.remove(name);
            self.shadow_of(name)?;
        }
        if creation.makes_home {
            self.chores.push(chore("make_home", &home).arg(format!("{uid}:{gid}")));
        }
        self.join(name, fields)
    }

    fn change_user(&mut self, name: &str, fields: &Fields) -> Result<(), PlanError> {
        let user = self.user(name)?;
        if let Some(uid) = fields.uid {
            check_id(uid, &self.uids(), fields.shares_id)?;
            self.passwd.set(name, ID, uid)?;
            self.chores.push(
                chore("renumber_home", &user.home).args([user.uid, uid].map(|id| id.to_string())),
            );
        }
        if let Some(group) = &fields.group {
            self.passwd.set(name, PRIMARY_GROUP, self.group(group)?.gid)?;
        }
        if let Some(home) = &fields.home {
            self.passwd.set(name, FOLDER, home.display())?;
            let moving = chore("move_home", &user.home).arg(home.as_os_str().as_bytes());
            self.chores.extend(fields.moves_home.then_some(moving));
        }
        for (column, text) in [(GECOS, &fields.gecos), (SHELL, &fields.shell)] {
            text.iter().try_for_each(|text| self.passwd.set(name, column, text))?;
        }
        self.join(name, fields)
    }

    fn join(&mut self, user: &str, fields: &Fields) -> Result<(), PlanError> {
        let Some(wanted) = &fields.groups else {
            return Ok(());
        };
        let wanted = wanted.iter().map(|group| Ok(self.group(group)?.name));
        let wanted: Vec<_> = wanted.collect::<Result<_, PlanError>>()?;
        for group in self.group.entries(Group::parse) {
            let is_wanted = wanted.contains(&group.name);
            if is_wanted || !fields.keeps_groups {
                self.enrol(&group, user, is_wanted)?;
            }
        }
        Ok(())
    }

    fn enrol(&mut self, group: &Group, user: &str, is_member: bool) -> Result<(), PlanError> {
        let mut members: Vec<&str> = group.members.iter().map(String::as_str).collect();
        if members.contains(&user) == is_member {
            return Ok(());
        }
        members.retain(|member| *member != user);
        members.extend(is_member.then_some(user));
        self.group.set(&group.name, MEMBERS, members.join(","))
    }

    fn remove_user(&mut self, name: &str, purge: bool) -> Result<(), PlanError> {
        let user = self.user(name)?;
        self.passwd.remove(name);
        self.shadow.remove(name);
        self.join(name, &Fields { groups: Some(Vec::new()), ..Fields::default() })?;
        if let Ok(own) = self.group(name)
            && own.gid == user.gid
            && own.members.is_empty()
            && self.primary_members(own.gid).is_empty()
        {
            self.group.remove(name);
        }
        self.chores
            .extend(purge.then(|| chore("remove_home", &user.home).arg(user.uid.to_string())));
        Ok(())
    }

    fn add_group(&mut self, name: &str, gid: u32, shares_id: bool) -> Result<(), PlanError> {
        check_name(name)?;
        if self.group(name).is_ok() {
            return Err(PlanError::failed(format!("there is a group `{name}` already")));
        }
        check_id(gid, &self.gids(), shares_id)?;
        self.group.add(format!("{name}:x:{gid}:"));
        Ok(())
    }

    fn renumber(&mut self, name: &str, gid: u32, shares_id: bool) -> Result<(), PlanError> {
        check_id(gid, &self.gids(), shares_id)?;
        for user in self.primary_members(self.group(name)?.gid) {
            self.passwd.set(&user, PRIMARY_GROUP, gid)?;
        }
        self.group.set(name, ID, gid)
    }

    fn remove_group(&mut self, group: &Group) -> Result<(), PlanError> {
        if let Some(user) = self.primary_members(group.gid).first() {
            return Err(PlanError::failed(format!("it is the primary group of `{user}`")));
        }
        self.group.remove(&group.name);
        Ok(())
    }

    /// The shadow file, with an entry for `name`.
    fn shadow_of(&mut self, name: &str) -> Result<&mut Table, PlanError> {
        if self.shadow.get(name, HASH).is_none() {
            let hash = Some(self.user(name)?.passwd).filter(|hash| hash != "x");
            self.shadow.add(format!("{name}:{}:{}::::::", hash.as_deref().unwrap_or("!"), today()));
            self.passwd.set(name, HASH, "x")?;
        }
        Ok(&mut self.shadow)
    }

    fn user(&self, name: &str) -> Result<User, PlanError> {
        let mut users = self.passwd.entries(User::parse).into_iter();
        users
            .find(|user| user.name == name)
            .ok_or_else(|| PlanError::failed(format!("there is no user `{name}` in /etc/passwd")))
    }

    fn group(&self, key: &str) -> Result<Group, PlanError> {
        let mut groups = self.group.entries(Group::parse).into_iter();
        groups
            .find(|group| group.name == key || key.parse() == Ok(group.gid))
            .ok_or_else(|| PlanError::failed(format!("there is no group `{key}` in /etc/group")))
    }

    fn primary_members(&self, gid: u32) -> Vec<String> {
        let users = self.passwd.entries(User::parse).into_iter();
        users.filter(|user| user.gid == gid).map(|user| user.name).collect()
    }

    fn uids(&self) -> Vec<u32> {
        self.passwd.entries(|row| row.get(ID)?.parse().ok())
    }

    fn gids(&self) -> Vec<u32> {
        self.group.entries(|row| row.get(ID)?.parse().ok())
    }
}

fn chore(function: &'static str, home: &Path) -> Script {
    Script::call(&HOME, function).arg(home.as_os_str().as_bytes())
}

fn today() -> u64 {
    UNIX_EPOCH.elapsed().unwrap_or_default().as_secs() / (24 * 60 * 60)
}
