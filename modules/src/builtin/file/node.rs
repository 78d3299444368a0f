//! `file.mknod`.

use push_transport::Script;
use push_value::{Map, map};

use super::{path_name, writes};
use crate::args::Arguments;
use crate::edit::{Draft, Ownership};
use crate::facts::{Aspect, Expected, Facts, Needs, PlanError};
use crate::fs::{Edit, Operation, bytes};
use crate::plan::{Change, Claim, Op, Plan, ResourceId, State};
use crate::result::StateReturn;

/// Each with what `stat` calls it.
const TYPES: [(&str, &str); 3] =
    [("b", "block special file"), ("c", "character special file"), ("p", "fifo")];

pub(super) struct Node {
    name: String,
    kind: (&'static str, &'static str),
    /// The major and the minor number.
    numbers: [u32; 2],
    ownership: Ownership,
    mode: u32,
}

impl Node {
    pub(super) fn parse(arguments: &mut Arguments) -> Self {
        let letter = arguments.required(
            "ntype",
            "`c` for a character device, `b` for a block device, `p` for a pipe.",
        );
        let kind = TYPES.into_iter().find(|(known, _)| *known == letter);
        if kind.is_none() {
            arguments.reject("ntype", "`ntype` must be `c`, `b` or `p`");
        }
        let numbers = [("major", "A device's major number."), ("minor", "Its minor number.")];
        let numbers = numbers.map(|(name, about)| {
            arguments.number(name, about).filter(|_| letter != "p").unwrap_or(0)
        });
        Self {
            name: path_name(arguments),
            kind: kind.unwrap_or_default(),
            numbers,
            ownership: Ownership::parse(arguments),
            mode: arguments.mode("mode", "The mode. By default 600.").unwrap_or(0o600),
        }
    }
}

impl State for Node {
    fn needs(&self, facts: &Facts, needs: &mut Needs) {
        needs.file(Aspect::Stat, &self.name);
        self.ownership.needs(facts, needs);
    }

    fn plan(&self, facts: &Facts) -> Result<Plan<'_>, PlanError> {
        let (Self { name, kind: (letter, kind), numbers: [major, minor], .. }, mut draft) =
            (self, Draft::new(facts));
        let path = facts.real_path(&facts.absolute(name)?)?;
        let permissions = draft.permissions(&self.ownership, Some(self.mode))?;
        if facts.kind(&path)?.is_some() {
            let found =
                facts.get(&Script::program("stat").args(["-c", "%F %t %T"]).arg(bytes(&path)))?;
            if found.text().trim() != format!("{kind} {major:x} {minor:x}") {
                return Err(PlanError::failed(format!(
                    "{name} exists, and is of another type or has other numbers"
                )));
            }
            let changes = draft.correct(&path, &permissions)?;
            return Ok(Plan::update(draft, name, changes));
        }
        let predicted = StateReturn::pending(format!("{name} would be created"), Map::new());
        draft.parent(&path, None)?;
        if let Err(reason) = draft.into_edits() {
            return Ok(Plan::blocked(predicted, reason));
        }
        // Nobody can open it before it has its owner.
        let numbers = self.numbers.iter().filter(|_| *letter != "p").map(u32::to_string);
        let make =
            Script::program("mknod").args(["-m", "0"]).arg(bytes(&path)).arg(letter).args(numbers);
        let owner = permissions
            .uid
            .or(permissions.gid)
            .map(|_| Operation::Own { uid: permissions.uid, gid: permissions.gid });
        let corrections = owner.into_iter().chain([Operation::Mode { mode: self.mode }]);
        let change = Change::new(ResourceId::Paths(vec![path.clone()]), predicted)
            .with_ops([Op::tool(make)])
            .with_ops(corrections.map(|it| Op::File(Edit::unchecked(path.clone(), it))))
            .reporting(StateReturn::changed(format!("{name} was created"), map! { "new" => name }));
        Ok(Plan::from(change).creating([Expected::Path(path)]))
    }

    fn claims(&self) -> Vec<Claim> {
        vec![writes(&self.name)]
    }
}
