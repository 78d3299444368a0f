//! Predicting a new user from the last one that was added in the same way. The host chooses the ids
//! and fills the home, and it tends to do so alike each time.

use std::collections::HashSet;
use std::path::PathBuf;

use super::accounts::{AllGroups, GroupNamed};
use super::tree::Node;
use super::{Aspect, Facts, Group, Needs, User, UserNamed};

const PASSWD: &str = "/etc/passwd";

/// What the host is asked to add. What is `None` is left to it.
pub(crate) struct NewUser {
    pub(crate) name: String,
    pub(crate) uid: Option<u32>,
    pub(crate) group: Option<String>,
    pub(crate) groups: Vec<String>,
    pub(crate) gecos: String,
    pub(crate) home: PathBuf,
    pub(crate) shell: Option<String>,
    pub(crate) is_system: bool,
    pub(crate) makes_home: bool,
}

pub(super) struct Precedent {
    manner: [bool; 5],
    user: User,
    own_group: Option<Group>,
    taken_uids: HashSet<u32>,
    /// As far as it was read, before any edit.
    home: Option<Node>,
}

impl NewUser {
    fn manner(&self) -> [bool; 5] {
        let Self { uid, group, shell, is_system, makes_home, .. } = self;
        [uid.is_some(), group.is_some(), shell.is_some(), *is_system, *makes_home]
    }

    /// System accounts count down from the top of their range.
    fn ids_after(&self, id: u32) -> impl Iterator<Item = u32> {
        let step = if self.is_system { -1 } else { 1 };
        std::iter::successors(Some(id), move |id| id.checked_add_signed(step)).skip(1)
    }
}

impl Needs {
    pub(crate) fn for_precedent(&mut self) {
        self.file(Aspect::Content, PASSWD);
    }
}

impl Facts {
    /// The facts must be those from just after the user was added.
    pub(crate) fn set_precedent(&mut self, added: &NewUser) {
        self.precedent = self.precedent_of(added);
    }

    fn precedent_of(&self, added: &NewUser) -> Option<Precedent> {
        let user = self.user(&added.name).ok()??.clone();
        let own_group = self.group(&added.name).ok()?.filter(|_| added.group.is_none()).cloned();
        let home = match added.makes_home {
            true => Some(self.files.resolve(&user.home, false).ok()?.node?.clone()),
            false => None,
        };
        let passwd = self.text(PASSWD.as_ref()).ok()??;
        let taken_uids = passwd
            .as_str()
            .lines()
            .filter_map(|line| line.split(':').nth(2)?.parse().ok())
            .collect();
        (user.home == added.home).then(|| Precedent {
            manner: added.manner(),
            user,
            own_group,
            taken_uids,
            home,
        })
    }

    /// Guesses the accounts and the home as they will be. After `None`, they must be forgotten.
    pub(crate) fn guess_new_user(&mut self, new: &NewUser) -> Option<()> {
        let last = self.precedent.take().filter(|last| last.manner == new.manner())?;
        let mut groups = self.all_groups().ok()?.to_vec();
        let uid =
            new.uid.or(new.ids_after(last.user.uid).find(|id| !last.taken_uids.contains(id)))?;
        let gid = match (&new.group, &last.own_group) {
            (Some(name), _) => self.group(name).ok()??.gid,
            (None, Some(_)) => [uid]
                .into_iter()
                .chain(new.ids_after(last.user.gid))
                .find(|id| groups.iter().all(|group| group.gid != *id))?,
            (None, None) => last.user.gid,
        };
        let user = User {
            name: new.name.clone(),
            passwd: last.user.passwd,
            uid,
            gid,
            gecos: new.gecos.clone(),
            home: new.home.clone(),
            shell: new.shell.clone().unwrap_or(last.user.shell),
        };
        for group in groups.iter_mut().filter(|group| new.groups.contains(&group.name)) {
            group.members.push(new.name.clone());
            self.guess(GroupNamed(group.name.clone()), Some(group.clone()));
        }
        if let Some(group) = &last.own_group {
            let group = Group { name: new.name.clone(), gid, ..group.clone() };
            self.guess(GroupNamed(new.name.clone()), Some(group.clone()));
            groups.push(group);
        }
        self.guess(AllGroups, groups);
        self.guess(UserNamed(new.name.clone()), Some(user.clone()));
        if let Some(mut home) = last.home.clone() {
            give_to(&mut home, &user);
            self.files.learn(&self.entry_path(&new.home).ok()?, Some(home));
        }
        self.precedent = Some(Precedent { user, ..last });
        Some(())
    }
}

fn give_to(node: &mut Node, user: &User) {
    (node.stat.uid, node.stat.gid, node.stat.inode, node.stamp) = (user.uid, user.gid, None, None);
    node.children.values_mut().flatten().for_each(|child| give_to(child, user));
}
