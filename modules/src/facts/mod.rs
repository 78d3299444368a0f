//! What has been read from a host, for states to plan from.
//!
//! Every reader is synchronous. One that meets a gap stops the plan with [`PlanError::Unknown`], which
//! says what to read; the runner reads that, along with what later states need, and plans again.

mod accounts;
mod attributes;
mod files;
mod mounts;
mod needs;
mod probe;
mod rechecks;
mod session;
mod stamps;
mod table;
mod template;
mod tree;

use std::any::TypeId;
use std::collections::{HashMap, HashSet};
use std::fmt::Display;
use std::path::{Path, PathBuf};

pub(crate) use accounts::{Group, Shadow, User, UserNamed};
pub(crate) use attributes::Preservation;
pub(crate) use needs::{Aspect, Need};
pub use needs::{Needs, PlanError};
pub(crate) use stamps::is_kernel_file;
pub(crate) use table::Fact;
pub(crate) use template::{Rendering, Template};

use self::probe::FileProbe;
use self::rechecks::Rechecks;
use self::stamps::ReadLog;
use self::table::Tables;
use self::template::Renderings;
use self::tree::FileTree;
use crate::fs::{Edit, Operation};
use crate::host::download::Download;
use crate::host::{Action, Host, Returned};
use crate::result::Error;
use serde::{Deserialize, Serialize};

/// Something that a change would have brought into being, had it been carried out.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) enum Expected {
    /// A file, folder or link, by its resolved path.
    Path(PathBuf),
    User(String),
    Group(String),
    /// Any repository of packages.
    Repository,
}

pub struct Facts {
    host: Host,
    files: FileTree,
    tables: Tables,
    renderings: Renderings,
    /// By URL: where this turn's downloads are on the host, or why they failed.
    downloads: HashMap<String, Result<PathBuf, String>>,
    expected: HashSet<Expected>,
    log: ReadLog,
    /// Since the last command that is only assumed to have run.
    rechecks: Option<Rechecks>,
}

impl Facts {
    pub fn new(host: &Host) -> Self {
        Self {
            host: host.clone(),
            files: FileTree::default(),
            tables: Tables::default(),
            renderings: Renderings::default(),
            downloads: HashMap::new(),
            expected: HashSet::new(),
            log: ReadLog::default(),
            rechecks: None,
        }
    }

    /// Facts with nothing read yet, but the same expectations.
    #[must_use]
    pub fn fresh(&self) -> Self {
        Self { expected: self.expected.clone(), ..Self::new(&self.host) }
    }

    pub fn host(&self) -> &Host {
        &self.host
    }

    /// Reads those of `needs` that are not known, in one round trip. Nothing on the host changes.
    pub async fn read(&mut self, needs: Needs) -> Result<(), Error> {
        let mut probe = FileProbe::new();
        let mut local = Vec::new();
        for need in needs.into_iter() {
            match need {
                Need::File(aspect, path) => probe.include(&self.files, aspect, &path),
                Need::Fact(fact) => fact.add_to_read(&mut self.tables),
                Need::Local(work) => local.push(work),
            }
        }
        let mut scripts = probe.scripts();
        let probe_length = scripts.len();
        scripts.extend(self.tables.scripts());

        let ask = async {
            match scripts.as_slice() {
                [] => Ok(Vec::new()),
                scripts => Ok(self.host.session().ask(scripts).await?),
            }
        };
        let (mut replies, ()) = tokio::try_join!(ask, self.renderings.prepare(&self.host, local))?;
        self.tables.absorb(&replies.split_off(probe_length.min(replies.len())));
        probe.absorb(replies, &mut self.files)
    }

    /// Renders a template that asks the host things. That may run commands, so it is only for the
    /// state whose turn it is, and what was read before is stale after it.
    pub async fn render_now(&mut self, rendering: Rendering) -> Result<(), Error> {
        self.invalidate("a template asks the host");
        self.renderings.render_online(&self.host, rendering).await
    }

    async fn download(&mut self, download: Download) -> Result<(), Error> {
        self.invalidate("a file is downloaded");
        let result = match self.host.download(&download).await {
            Err(Error::Failed(reason)) => Err(reason),
            result => Ok(result?),
        };
        self.downloads.insert(download.url, result);
        Ok(())
    }

    /// `None` if `url` has not been tried in this turn.
    pub(crate) fn downloaded(&self, url: &str) -> Option<Result<&Path, PlanError>> {
        Some(self.downloads.get(url)?.as_deref().map_err(PlanError::failed))
    }

    /// Reads whatever it takes for `view` to have an answer.
    pub async fn resolve<T>(
        &mut self,
        view: impl Fn(&Self) -> Result<T, PlanError>,
    ) -> Result<T, Error> {
        loop {
            let stop = match view(self) {
                Ok(answer) => return Ok(answer),
                Err(stop) => stop,
            };
            match stop {
                PlanError::Unknown(needs) => self.read(needs).await?,
                PlanError::AsksHost(rendering) => self.render_now(*rendering).await?,
                PlanError::Downloads(download) => self.download(*download).await?,
                PlanError::Failed(reason) => return Err(Error::Failed(reason)),
            }
        }
    }

    /// Whether there are `edits`, and removing their paths would undo them.
    pub fn only_adds_files(&self, edits: &[Edit]) -> bool {
        let adds_file = |edit: &Edit| {
            matches!(edit.operation, Operation::Write { .. })
                && matches!(self.entry_kind(&edit.path), Ok(None))
        };
        !edits.is_empty() && edits.iter().all(adds_file)
    }

    /// Takes the last plan as carried out, with these `edits`, so that later states can be planned
    /// before the host has answered.
    pub fn assume(&mut self, edits: &[Edit]) {
        if let Some(rechecks) = &mut self.rechecks {
            rechecks.add_plan(&self.files, &self.tables, edits);
        }
        for edit in edits {
            edit.paths().for_each(|path| self.tables.invalidate_path(path));
            self.files.apply(edit, self.host.identity());
        }
    }

    /// Drops all that was read from the host, because something may have changed it.
    pub fn invalidate(&mut self, reason: impl Display) {
        self.host.log(format_args!("facts will be read again: {reason}"));
        self.files = FileTree::default();
        self.tables = Tables::default();
    }

    /// Drops what templates and downloads have learnt, which holds for one state's turn only.
    pub fn end_state(&mut self) {
        self.renderings.end_state(&self.host);
        self.downloads.clear();
    }

    pub(crate) fn expect(&mut self, things: impl IntoIterator<Item = Expected>) {
        self.expected.extend(things);
    }

    /// Whether an earlier state, whose change was only reported, would have created this.
    pub(crate) fn is_expected(&self, thing: &Expected) -> bool {
        self.expected.contains(thing)
    }

    pub(crate) fn get<F: Fact>(&self, fact: &F) -> Result<&F::Value, PlanError> {
        self.log.note_uncheckable();
        self.rechecks.iter().for_each(|rechecks| rechecks.note_table(TypeId::of::<F>()));
        match self.tables.get(fact) {
            Some(Ok(value)) => Ok(value),
            Some(Err(reason)) => Err(PlanError::failed(reason)),
            None => Err(Need::Fact(Box::new(fact.clone())).into()),
        }
    }
}

/// Works something out from facts read afresh.
pub(crate) async fn observe<T>(
    host: &Host,
    view: impl Fn(&Facts) -> Result<T, PlanError>,
) -> Result<T, Error> {
    Facts::new(host).resolve(view).await
}

/// The action of a function that only looks at facts.
pub(crate) fn observing<T: Into<Returned> + Send>(
    view: impl Fn(&Facts) -> Result<T, PlanError> + Send + Sync + 'static,
) -> Action {
    Action::new(|host| async move { observe(&host, view).await })
}
