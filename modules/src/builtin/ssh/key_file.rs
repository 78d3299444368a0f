//! A file of keys, which as a rule lies in a user's home.

use std::path::{Path, PathBuf};

use crate::edit::{Draft, Permissions, WriteOptions};
use crate::facts::{Aspect, Expected, Facts, Needs, PlanError, User};
use crate::fs::{Kind, Text};
use crate::plan::{Claim, OutputPath};

pub(super) struct KeyFile {
    /// Who owns a new file. With one, `config` may be relative to the home.
    pub(super) user: Option<String>,
    /// With `%h` and `%u`, as in `sshd_config`.
    pub(super) config: String,
}

impl KeyFile {
    pub(super) fn needs(&self, facts: &Facts, needs: &mut Needs) {
        needs.note(self.owner(facts));
        if let Ok(path) = self.likely_path() {
            needs.file(Aspect::Content, path);
        }
    }

    pub(super) fn claims(&self) -> Vec<Claim> {
        // Reading `/etc/passwd` waits for the user, and with it for a home that lies elsewhere.
        let file = self.likely_path().unwrap_or_else(|_| "/".into());
        let folder = file.parent().unwrap_or(&file);
        vec![Claim::Reads("/etc/passwd".into()), Claim::Writes(folder.into())]
    }

    pub(super) fn outputs(&self, facts: &Facts) -> Result<Vec<OutputPath>, PlanError> {
        if self.lacks_user(facts)? {
            return Ok(Vec::new());
        }
        Ok(vec![OutputPath::Tree(self.path(facts)?)])
    }

    pub(super) fn lacks_user(&self, facts: &Facts) -> Result<bool, PlanError> {
        Ok(self.user.is_some() && self.owner(facts)?.is_none())
    }

    /// Empty if there is no such file or user.
    pub(super) fn read(&self, facts: &Facts) -> Result<Text, PlanError> {
        if self.lacks_user(facts)? {
            return Ok(Text::default());
        }
        Ok(facts.text(&self.path(facts)?)?.unwrap_or_default())
    }

    /// The edits that make the file hold `lines`, in place of `old`.
    pub(super) fn draft<'f>(
        &self,
        facts: &'f Facts,
        old: &Text,
        lines: &[String],
    ) -> Result<Draft<'f>, PlanError> {
        let mut draft = Draft::new(facts);
        if let (Some(name), true) = (&self.user, self.lacks_user(facts)?) {
            if !facts.is_expected(&Expected::User(name.clone())) {
                draft.block(format!("there is no user `{name}`"));
            }
            return Ok(draft);
        }
        let (path, owner) = (self.path(facts)?, self.owner(facts)?);
        if let Some(owner) = owner.filter(|owner| path.starts_with(&owner.home)) {
            check_home(&mut draft, owner, &path)?;
        }
        let entry = facts.real_path(&path)?;
        let mut options = WriteOptions { hide_diff: true, ..WriteOptions::default() };
        if facts.kind(&entry)?.is_none() {
            let can_give_away = owner.filter(|_| facts.host().identity().uid == 0);
            let (uid, gid) = can_give_away.map(|owner| (owner.uid, owner.gid)).unzip();
            let owned = Permissions { uid, gid, ..Permissions::default() };
            if let Some(folder) = entry.parent()
                && facts.kind(folder)?.is_none()
            {
                draft.parent(folder, Some(&Permissions::default()))?;
                draft.make_folder(folder, &owned.with_mode(owner.map(|_| 0o700)), false)?;
            }
            options.permissions =
                owned.with_mode(Some(if owner.is_some() { 0o600 } else { 0o644 }));
        }
        draft.rewrite(&path, old.encode_lines(lines), &options)?;
        Ok(draft)
    }

    fn owner<'f>(&self, facts: &'f Facts) -> Result<Option<&'f User>, PlanError> {
        self.user.as_ref().map_or(Ok(None), |user| facts.user(user))
    }

    fn path(&self, facts: &Facts) -> Result<PathBuf, PlanError> {
        match self.owner(facts)? {
            Some(user) => facts.absolute(&self.expand(&user.name, &user.home)?.to_string_lossy()),
            None => facts.absolute(&self.config),
        }
    }

    fn likely_path(&self) -> Result<PathBuf, PlanError> {
        match self.user.as_deref() {
            None => Ok(self.config.clone().into()),
            Some("root") => self.expand("root", "/root".as_ref()),
            Some(user) => self.expand(user, &Path::new("/home").join(user)),
        }
    }

    fn expand(&self, user: &str, home: &Path) -> Result<PathBuf, PlanError> {
        let (mut path, mut letters) = (String::new(), self.config.chars());
        while let Some(letter) = letters.next() {
            match (letter == '%').then(|| letters.next()) {
                None | Some(Some('%')) => path.push(letter),
                Some(Some('u')) => path.push_str(user),
                Some(Some('h')) => path.push_str(&home.to_string_lossy()),
                Some(_) => {
                    return Err(PlanError::failed(
                        "`config` may hold only the tokens %h, %u and %%",
                    ));
                }
            }
        }
        Ok(home.join(path))
    }
}

/// The home must be there, and no link that its user made may lead the write to someone else's file.
fn check_home(draft: &mut Draft, user: &User, path: &Path) -> Result<(), PlanError> {
    let facts = draft.facts;
    if !facts.is_folder(&user.home)?
        && !facts.is_expected(&Expected::Path(facts.real_path(&user.home)?))
    {
        draft.block(format!("there is no home folder {}", user.home.display()));
    }
    for link in path.ancestors().take_while(|step| *step != user.home && user.uid != 0) {
        if facts.entry_kind(link)? != Some(Kind::Link)
            || facts.entry(link)?.is_none_or(|link| link.uid != user.uid)
        {
            continue;
        }
        let target = facts.real_path(path)?;
        let nearest =
            target.ancestors().find_map(|step| facts.stat(step).transpose()).transpose()?;
        if nearest.is_none_or(|stat| stat.uid != user.uid) {
            let (link, target, name) = (link.display(), target.display(), &user.name);
            return Err(PlanError::failed(format!(
                "{name}'s link {link} leads to {target}, which is not {name}'s"
            )));
        }
    }
    Ok(())
}
