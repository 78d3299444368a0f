//! Entries of access control lists. `setfacl --test` says whether anything is to be done.

use std::path::Path;

use push_transport::Script;
use push_value::{Map, map};

use super::define;
use super::file::writes;
use super::shell::output;
use crate::args::Arguments;
use crate::facts::{Aspect, Expected, Facts, Needs, PlanError};
use crate::fs::bytes;
use crate::plan::{Change, Claim, Definition, Op, Plan, ResourceId, State};
use crate::result::StateReturn;

pub(crate) const STATES: &[Definition] = &[
    define!("acl.absent", "Removes an entry from a path's ACL.", |a| AclEntry::parse(a, false)),
    define!("acl.present", "Keeps an entry in a path's ACL.", |a| AclEntry::parse(a, true)),
];

/// What `setfacl --test` prints after a path that it would leave as it is.
const UNCHANGED: &str = ": *,*";

struct AclEntry {
    name: String,
    /// As given, such as `d:user`.
    kind: String,
    subject: String,
    /// `None` to remove it.
    rights: Option<String>,
    recurse: bool,
    wipes_others: bool,
}

impl AclEntry {
    fn parse(arguments: &mut Arguments, is_wanted: bool) -> Self {
        let kind = arguments.required("acl_type", "`user`, `group`, `mask` or `other`, with `default:` before it for what new files inherit.");
        let subject = arguments
            .text("acl_name", "The user or the group. By default the path's own.")
            .unwrap_or_default();
        let rights = arguments.text("perms", "Such as `rwx` or `rX`.").unwrap_or_default();
        let plain = kind.trim_start_matches("default:").trim_start_matches("d:");
        if !["user", "group", "mask", "other"].contains(&plain) {
            arguments.reject("acl_type", format!("`{kind}` is no type of ACL entry"));
        } else if [&subject, &rights].iter().any(|it| it.contains([',', ':', '\n'])) {
            arguments.reject("acl_name", "`acl_name` and `perms` cannot hold a comma or a colon");
        }
        Self {
            name: arguments.name(),
            kind,
            subject,
            rights: is_wanted.then(|| if rights.is_empty() { "---".into() } else { rights }),
            recurse: arguments.is_set("recurse", "Also for all that lies below a folder."),
            wipes_others: is_wanted
                && arguments.is_set("force", "When it changes, remove the other entries."),
        }
    }

    fn setfacl(&self, options: &[&str], path: &Path) -> Script {
        let Self { kind, subject, .. } = self;
        let order = match &self.rights {
            Some(rights) => ["-m".to_owned(), format!("{kind}:{subject}:{rights}")],
            None => ["-x".to_owned(), format!("{kind}:{subject}")],
        };
        Script::program("setfacl")
            .args(self.recurse.then_some("-R"))
            .args(options)
            .args(order)
            .arg(bytes(path))
    }

    /// What the entry grants on the path itself.
    fn old_rights(&self, facts: &Facts, path: &Path) -> Result<Option<String>, PlanError> {
        let is_number = self.subject.parse::<u32>().is_ok();
        let listing =
            Script::program("getfacl").arg(if is_number { "-pEn" } else { "-pE" }).arg(bytes(path));
        let kind =
            self.kind.strip_prefix("d:").map_or(self.kind.clone(), |it| format!("default:{it}"));
        let start = format!("{kind}:{}:", self.subject);
        Ok(facts
            .get(&listing)?
            .text()
            .lines()
            .find_map(|line| line.strip_prefix(&start))
            .map(Into::into))
    }

    fn described(&self, rights: &str) -> Map {
        map! { "acl_name" => &self.subject, "acl_type" => &self.kind, "perms" => rights }
    }
}

impl State for AclEntry {
    fn needs(&self, _: &Facts, needs: &mut Needs) {
        needs.file(Aspect::Stat, &self.name);
    }

    fn plan(&self, facts: &Facts) -> Result<Plan<'_>, PlanError> {
        let (name, path) = (&self.name, facts.real_path(&facts.absolute(&self.name)?)?);
        let mut changes =
            Map::from_iter(self.rights.as_ref().map(|it| ("new", self.described(it))));
        let predicted =
            |changes| StateReturn::pending(format!("The ACL of {name} would be updated"), changes);
        if facts.kind(&path)?.is_none() {
            let reason = format!("{name} does not exist");
            return match facts.is_expected(&Expected::Path(path)) {
                true => Ok(Plan::blocked(predicted(changes), reason)),
                false => Err(PlanError::Failed(reason)),
            };
        }
        // `-n` leaves the mask out of it, which a mode may have narrowed on purpose.
        let test = self.setfacl(&["--test", "-n"], &path);
        let (test, old) = PlanError::both(facts.get(&test), self.old_rights(facts, &path))?;
        changes.extend(Map::from_iter(old.as_ref().map(|it| ("old", self.described(it)))));
        match output(test) {
            Ok(test) if test.lines().all(|line| line.ends_with(UNCHANGED)) => {
                return Ok(Plan::unchanged(format!("The ACL of {name} is as it should be")));
            }
            // There is no such user or group.
            Err(_)
                if test.status == 2
                    && self.rights.is_none()
                    && old.is_none()
                    && !self.subject.is_empty() =>
            {
                return Ok(Plan::unchanged(format!("The ACL of {name} is as it should be")));
            }
            Err(error) => return Ok(Plan::blocked(predicted(changes), error.to_string())),
            Ok(_) if changes.is_empty() => changes.set("old", self.described("")),
            Ok(_) => {}
        }
        let set = self.setfacl(if self.wipes_others { &["-b"] } else { &[] }, &path);
        let change = Change::new(ResourceId::Paths(vec![path.clone()]), predicted(changes.clone()));
        let done = StateReturn::changed(format!("The ACL of {name} was updated"), changes);
        Ok(change
            .requiring(facts.kind_check(&path))
            .with_ops([Op::tool(set)])
            .reporting(done)
            .into())
    }

    fn claims(&self) -> Vec<Claim> {
        vec![
            writes(&self.name),
            Claim::Reads("/etc/passwd".into()),
            Claim::Reads("/etc/group".into()),
        ]
    }
}
