//! What has been read from a host, for states to plan from.
//!
//! Every reader is synchronous. One that meets a gap stops the plan with [`PlanError::Unknown`], which
//! says what to read; the runner reads that, along with what later states need, and plans again.

mod accounts;
mod attributes;
mod files;
mod mounts;
mod needs;
mod new_users;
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
use std::sync::Arc;

pub(crate) use accounts::{Group, Shadow, User, UserNamed};
pub(crate) use attributes::Preservation;
pub(crate) use needs::{Aspect, Need};
pub use needs::{Needs, PlanError};
pub(crate) use new_users::NewUser;
pub(crate) use stamps::is_kernel_file;
pub(crate) use table::{Fact, Recheck};
pub(crate) use template::{Rendering, Template};

use push_transport::{Reply, Script};

use self::needs::LocalWork;
use self::new_users::Precedent;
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
    /// Since the last command, behind which these facts are only guesses.
    rechecks: Option<Rechecks>,
    precedent: Option<Precedent>,
    was_invalidated: bool,
}

/// A question for facts, whose replies are for [`Facts::finish_read`].
pub struct Read {
    pub scripts: Vec<Script>,
    probe: FileProbe,
    probe_length: usize,
    local: Vec<LocalWork>,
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
            precedent: None,
            was_invalidated: false,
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
        let mut read = self.begin_read(needs);
        let local = std::mem::take(&mut read.local);
        let ask = async { Ok(self.host.session().ask(&read.scripts).await?) };
        let (replies, ()) = tokio::try_join!(ask, self.renderings.prepare(&self.host, local))?;
        self.finish_read(read, replies)
    }

    /// For a read that travels with another request. No other may begin until it is finished or dropped.
    pub fn begin_read(&mut self, needs: Needs) -> Read {
        let (mut probe, mut local) = (FileProbe::new(), Vec::new());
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
        Read { scripts, probe, probe_length, local }
    }

    pub fn finish_read(&mut self, read: Read, mut replies: Vec<Reply>) -> Result<(), Error> {
        self.tables.absorb(&replies.split_off(read.probe_length.min(replies.len())));
        read.probe.absorb(replies, &mut self.files)
    }

    /// Does what a plan cannot be made without. That too is only for the state whose turn it is.
    pub async fn prepare(&mut self, action: Action) -> Result<(), Error> {
        self.invalidate("the host is made ready for a plan");
        action.run(&self.host).await.map(drop)
    }

    /// What a function gives, if facts can tell.
    pub(crate) fn answer(&self, action: Action) -> Option<Result<Returned, PlanError>> {
        if let Some(view) = action.view.as_ref().and_then(|view| view.downcast_ref::<View>()) {
            return Some(view(self));
        }
        let (script, read) = action.into_question()?;
        Some(self.get(&script).and_then(|reply| read(reply.clone()).map_err(PlanError::failed)))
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
                PlanError::Prepares(action) => self.prepare(*action).await?,
                PlanError::Failed(reason) => return Err(Error::Failed(reason)),
            }
        }
    }

    /// Whether there are `edits`, and removing their paths would undo them.
    pub fn only_creates(&self, edits: &[Edit]) -> bool {
        let creates = |edit: &Edit| {
            matches!(edit.operation, Operation::Write { .. } | Operation::MakeFolder { .. })
                && matches!(self.entry_kind(&edit.path), Ok(None))
        };
        !edits.is_empty() && edits.iter().all(creates)
    }

    /// Takes the last plan as carried out, with these `edits`, so that later states can be planned
    /// before the host has answered.
    pub fn assume(&mut self, edits: &[Edit]) {
        if let Some(rechecks) = &mut self.rechecks {
            rechecks.add_plan(&self.files, &self.tables, edits);
        }
        for edit in edits {
            self.tables.apply(edit);
            self.files.apply(edit, self.host.identity());
        }
    }

    /// Drops all that was read from the host, because something may have changed it.
    pub fn invalidate(&mut self, reason: impl Display) {
        self.host.log(format_args!("facts will be read again: {reason}"));
        self.files = FileTree::default();
        self.tables = Tables::default();
        (self.rechecks, self.precedent, self.was_invalidated) = (None, None, true);
    }

    /// Whether the run may have changed the host by other means than edits.
    pub(crate) fn has_changed(&self) -> bool {
        self.was_invalidated || self.are_guesses()
    }

    /// Drops what a change to an account may alter, which takes in its home and its crontab.
    pub(crate) fn forget_accounts(&mut self) {
        (self.files, self.precedent) = (FileTree::default(), None);
        self.tables.invalidate_path(Path::new("/etc/passwd"));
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

    /// Only for a fact with a recheck of its own, just before a command.
    pub(crate) fn guess<F: Fact>(&mut self, fact: F, value: F::Value) {
        self.tables.guess(fact, value);
    }

    pub(crate) fn get<F: Fact>(&self, fact: &F) -> Result<&F::Value, PlanError> {
        self.log.note_uncheckable();
        let known = self.tables.get(fact);
        if let (Some(rechecks), Some(known)) = (&self.rechecks, known) {
            match known.as_ref().ok().and_then(|value| fact.recheck(value)) {
                Some(recheck) => rechecks.note_fact(recheck),
                None => rechecks.note_table(TypeId::of::<F>()),
            }
        }
        match known {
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

type View = Box<dyn Fn(&Facts) -> Result<Returned, PlanError> + Send + Sync>;

/// The action of a function that only looks at facts.
pub(crate) fn observing<T: Into<Returned> + Send>(
    view: impl Fn(&Facts) -> Result<T, PlanError> + Send + Sync + 'static,
) -> Action {
    let view: Arc<View> = Arc::new(Box::new(move |facts| view(facts).map(T::into)));
    let own = view.clone();
    let mut action = Action::new(|host| async move { observe(&host, &*own).await });
    action.view = Some(view);
    action
}
