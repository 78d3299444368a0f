//! `ssh_auth.*`

use std::path::Path;

use itertools::Itertools;
use push_value::Map;

use super::authorized_key::{AuthorizedKey, key_type};
use super::key_file::KeyFile;
use crate::args::Arguments;
use crate::builtin::file::Sources;
use crate::edit::{Draft, edit_with};
use crate::facts::{Facts, Needs, PlanError};
use crate::fs::Item;
use crate::host::Action;
use crate::plan::{Claim, OutputPath, Plan, ResourceId, State};
use crate::result::StateReturn;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Goal {
    Present,
    Absent,
    /// These and no others.
    Only,
}

pub(super) struct Keys {
    goal: Goal,
    /// Whole lines or bare keys; with a `source`, only a label.
    names: Vec<String>,
    usual: AuthorizedKey,
    source: Option<Sources>,
    file: KeyFile,
}

impl Keys {
    pub(super) fn present(arguments: &mut Arguments) -> Self {
        Self::parse(vec![arguments.name()], Goal::Present, arguments)
    }

    pub(super) fn absent(arguments: &mut Arguments) -> Self {
        Self::parse(vec![arguments.name()], Goal::Absent, arguments)
    }

    pub(super) fn managed(arguments: &mut Arguments) -> Self {
        if arguments.peek("ssh_keys").is_none() {
            arguments.reject("ssh_keys", "`ssh_keys` is required");
        }
        let names = arguments.list("ssh_keys", "The keys, each bare or as a whole line.");
        Self::parse(names, Goal::Only, arguments)
    }

    fn parse(names: Vec<String>, goal: Goal, arguments: &mut Arguments) -> Self {
        arguments.ignored(&["fingerprint_hash_type", "saltenv"]);
        let about = "The type of a bare key. By default `ssh-rsa`.";
        let kind =
            arguments.typed("enc", about, "a type of SSH key", |name| key_type(name.as_str()?));
        let usual = AuthorizedKey {
            options: arguments.list("options", "Options for the key, such as `no-pty`.").join(","),
            kind: kind.unwrap_or("ssh-rsa").to_owned(),
            key: String::new(),
            comment: arguments
                .text("comment", "The key's comment.")
                .unwrap_or_default()
                .trim()
                .to_owned(),
        };
        let config = arguments.text(
            "config",
            "The file, with `%h` and `%u`. By default `.ssh/authorized_keys` in the home.",
        );
        let file = KeyFile {
            user: Some(arguments.required("user", "Who may log in with the key.")),
            config: config.unwrap_or_else(|| ".ssh/authorized_keys".to_owned()),
        };
        Self { goal, names, usual, source: Sources::parse(arguments), file }
    }

    /// Each key, with its name in `changes`.
    fn keys(&self, facts: &Facts) -> Result<Vec<(String, AuthorizedKey)>, PlanError> {
        let Some(source) = &self.source else {
            let keys = self.names.iter().map(|name| self.usual.completing(name));
            return Ok(keys.map(|key| (key.key.clone(), key)).collect());
        };
        let source = source.first(facts)?;
        let text = source.text(facts, "", None)?;
        let labelled = |mut key: AuthorizedKey| {
            if !self.usual.options.is_empty() {
                key.options.clone_from(&self.usual.options);
            }
            let label = self.names.first().filter(|_| self.goal != Goal::Only);
            (label.unwrap_or(&key.key).clone(), key)
        };
        let keys: Vec<_> =
            text.as_str().lines().filter_map(AuthorizedKey::parse).map(labelled).collect();
        if keys.is_empty() {
            return Err(PlanError::failed(format!("there is no public key in {}", source.url())));
        }
        Ok(keys)
    }

    /// The edits and their changes, unless all is as it should be.
    fn draft<'f>(
        &self,
        facts: &'f Facts,
    ) -> Result<Option<(Draft<'f>, Map, Vec<Item>)>, PlanError> {
        let (keys, old) = PlanError::both(self.keys(facts), self.file.read(facts))?;
        let mut lines: Vec<String> = old.as_str().lines().map(str::to_owned).collect();
        let (mut changes, mut items) = (Map::new(), Vec::new());
        let user = self.file.user.clone().unwrap_or_default();
        let item = |name: &str, is_new, text| Item {
            user: user.clone(),
            name: name.to_owned(),
            is_new,
            text,
        };
        lines.retain(|line| {
            let Some(found) = AuthorizedKey::parse(line) else {
                return true;
            };
            match (self.goal, keys.iter().find(|(_, key)| key.key == found.key)) {
                (Goal::Absent, Some((label, _))) => changes.set(label, "Removed"),
                (Goal::Only, None) => changes.set(&found.key, "Key removed"),
                _ => return true,
            }
            items.push(item(&found.key, false, None));
            false
        });
        let wanted = if self.goal == Goal::Absent { &[] } else { &keys[..] };
        for (index, (label, key)) in wanted.iter().enumerate() {
            let is_overruled = wanted[index + 1..].iter().any(|(_, later)| later.key == key.key);
            if !is_overruled && let Some(change) = authorize(&mut lines, key) {
                changes.set(label, change);
                items.push(item(&key.key, change == "New", Some(key.to_string())));
            }
        }
        if changes.is_empty() {
            return Ok(None);
        }
        let mut draft = self.file.draft(facts, &old, &lines)?;
        draft.set_items(items.clone());
        if !wanted.iter().all(|(_, key)| key.is_sound()) {
            draft.block("the key, its options or its comment are malformed".to_owned());
        }
        Ok(Some((draft, changes, items)))
    }
}

impl State for Keys {
    fn needs(&self, facts: &Facts, needs: &mut Needs) {
        needs.note(self.keys(facts));
        self.file.needs(facts, needs);
    }

    fn plan(&self, facts: &Facts) -> Result<Plan<'_>, PlanError> {
        let user = self.file.user.as_deref().unwrap_or_default();
        let subject = format!("The authorized keys of {user}");
        let Some((draft, changes, items)) = self.draft(facts)? else {
            return Ok(Plan::unchanged(format!("{subject} are as they should be")));
        };
        Ok(Plan::edit(
            draft,
            StateReturn::pending(
                format!("{subject} would be updated: {}", items.iter().map(describe).join(", ")),
                Map::new(),
            ),
            StateReturn::changed(format!("{subject} were updated"), changes),
        )
        .on(ResourceId::AuthorizedKeys(user.to_owned())))
    }

    fn claims(&self) -> Vec<Claim> {
        let sources = self.source.iter().flat_map(Sources::claims);
        self.file.claims().into_iter().chain(sources).collect()
    }

    fn outputs(&self, facts: &Facts, _: &Path) -> Result<Vec<OutputPath>, PlanError> {
        self.file.outputs(facts)
    }
}

/// A key by its last characters and its comment.
fn describe(Item { name, is_new, text, .. }: &Item) -> String {
    let end: String = name.chars().skip(name.chars().count().saturating_sub(12)).collect();
    match text.as_deref().and_then(AuthorizedKey::parse) {
        Some(key) => {
            let verb = if *is_new { "add" } else { "change" };
            format!("{verb} {} ...{end} {}", key.kind, key.comment).trim_end().to_owned()
        }
        None => format!("remove ...{end}"),
    }
}

/// Says what it did, if anything.
fn authorize(lines: &mut Vec<String>, key: &AuthorizedKey) -> Option<&'static str> {
    let mut change = Some("New");
    let mut is_updated = false;
    for line in lines.iter_mut() {
        if let Some(found) = AuthorizedKey::parse(line).filter(|found| found.key == key.key) {
            change = None;
            if !found.means(key) {
                (*line, is_updated) = (key.to_string(), true);
            }
        }
    }
    lines.extend(change.map(|_| key.to_string()));
    change.or(is_updated.then_some("Updated"))
}

pub(super) fn set_auth_key(arguments: &mut Arguments) -> Action {
    let keys =
        Keys::parse(vec![arguments.required("key", "The public key.")], Goal::Present, arguments);
    Action::new(|host| async move {
        let view = |facts: &Facts| match keys.draft(facts)? {
            None => Ok((Vec::new(), "no change")),
            Some((draft, changes, _)) => {
                let is_new = changes.values().all(|change| change.as_str() == Some("New"));
                Ok((
                    draft.into_edits().map_err(PlanError::Failed)?,
                    if is_new { "new" } else { "replace" },
                ))
            }
        };
        edit_with(&host, view).await
    })
}
