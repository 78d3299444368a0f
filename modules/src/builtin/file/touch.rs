use push_value::map;

use super::{path_name, writes};
use crate::args::Arguments;
use crate::edit::{Draft, Permissions};
use crate::facts::{Aspect, Expected, Facts, Needs, PlanError};
use crate::plan::{Change, Claim, Op, Plan, ResourceId, State};
use crate::result::StateReturn;

pub(super) struct Touch {
    name: String,
    atime: Option<i64>,
    mtime: Option<i64>,
    makedirs: bool,
}

impl Touch {
    pub(super) fn parse(arguments: &mut Arguments) -> Self {
        Self {
            name: path_name(arguments),
            atime: arguments
                .number("atime", "The time of last access, in seconds since 1970. By default now."),
            mtime: arguments.number("mtime", "The time of last change, likewise."),
            makedirs: arguments.is_set("makedirs", "Make missing parent folders."),
        }
    }
}

impl State for Touch {
    fn needs(&self, _: &Facts, needs: &mut Needs) {
        needs.file(Aspect::Stat, &self.name);
    }

    fn plan(&self, facts: &Facts) -> Result<Plan<'_>, PlanError> {
        let name = &self.name;
        let path = facts.real_path(&facts.absolute(name)?)?;
        let exists = facts.kind(&path)?.is_some();
        let (verb, changes) = if exists {
            ("touched", map! { "touched" => name })
        } else {
            ("created", map! { "new" => name })
        };
        let mut predicted =
            StateReturn::pending(format!("{name} would be {verb}"), changes.clone());
        // Salt does not count the present time as something to wait for.
        if exists && self.atime.or(self.mtime).is_none() {
            predicted.result = Some(true);
        }
        let mut draft = Draft::new(facts);
        draft.parent(&path, self.makedirs.then(Permissions::default).as_ref())?;
        let folders = match draft.into_edits() {
            Ok(edits) => edits,
            Err(reason) => return Ok(Plan::blocked(predicted, reason)),
        };
        let change = Change::new(ResourceId::Paths(vec![path.clone()]), predicted)
            .with_ops(folders.into_iter().map(Op::File))
            .requiring(facts.kind_check(&path))
            .with_ops([Op::Touch { path: path.clone(), atime: self.atime, mtime: self.mtime }])
            .reporting(StateReturn::changed(format!("{name} was {verb}"), changes));
        Ok(Plan::from(change).creating([Expected::Path(path)]))
    }

    fn claims(&self) -> Vec<Claim> {
        vec![writes(&self.name)]
    }
}
