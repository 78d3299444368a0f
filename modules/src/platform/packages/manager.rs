//! Running a host's package manager: one command at a time, and patient with its lock.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use indexmap::IndexMap;
use push_transport::{Command, End, Output, Script};
use push_value::Map;
use serde::{Deserialize, Serialize};
use tokio::sync::{Mutex, OwnedMutexGuard};
use tokio::time::{Instant, sleep};

use super::backend::Words;
use super::installed::record_changes;
use super::{AllPackages, InstalledPackages, Offer, Options, PACKAGES, Presence, Target};
use crate::facts::{Facts, PlanError, observe};
use crate::host::record::Entry;
use crate::host::{Action, Host, ask};
use crate::result::Error;

const FIRST_PAUSE: Duration = Duration::from_millis(250);
const LONGEST_PAUSE: Duration = Duration::from_secs(4);
/// A manager's last lines say what went wrong; what it did before that can run to thousands.
const LINES_QUOTED: usize = 20;

/// What the package states of one host's run share.
#[derive(Default)]
pub(crate) struct PackageLock {
    /// How the repositories were set up when the lists were last refreshed. Its holder has the turn.
    refreshed_for: Arc<Mutex<Option<Vec<u8>>>>,
    is_index_stale: AtomicBool,
}

impl PackageLock {
    /// Notes that a repository may have new packages, which `refresh: True` then looks for.
    pub(crate) fn mark_index_stale(&self) {
        self.is_index_stale.store(true, Ordering::Relaxed);
    }

    pub(super) fn has_refreshed(&self) -> bool {
        self.refreshed_for.try_lock().is_ok_and(|stamp| stamp.is_some())
    }

    /// Whether lists that were refreshed for the repositories of `last` must be so again.
    fn is_refresh_due(&self, last: Option<&[u8]>, now: &[u8], when: Refresh) -> bool {
        match when {
            Refresh::Never => false,
            _ if last != Some(now) => true,
            Refresh::IfStale => self.is_index_stale.load(Ordering::Relaxed),
            _ => when == Refresh::Always,
        }
    }
}

/// When to refresh the lists.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Refresh {
    Never,
    /// Once a run, and again after the repositories' settings have changed.
    Once,
    /// Also again after a user's command, or a refresh that failed.
    IfStale,
    Always,
}

/// The lists that a query reads.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Lists {
    /// The host's own, refreshed first.
    Own(Refresh),
    /// A refreshed copy where the manager can make one, so that nothing on the host changes.
    Borrowed(Refresh),
}

/// A turn at the package manager.
pub(crate) struct Manager<'h> {
    host: &'h Host,
    options: &'h Options,
    refreshed_for: OwnedMutexGuard<Option<Vec<u8>>>,
    /// All the packages, as the turn began.
    pub(crate) before: InstalledPackages,
}

pub(crate) fn repositories_stamp() -> Script {
    Script::call(&PACKAGES, "package_repositories_stamp")
}

/// Stops a plan for a refresh, if one is due. Gives `false` while another state has the manager.
pub(super) fn await_refresh(
    facts: &Facts,
    before: &InstalledPackages,
    options: &Options,
    when: Refresh,
) -> Result<bool, PlanError> {
    let (lock, stamp) = (facts.host().per_run::<PackageLock>(), facts.get(&repositories_stamp())?);
    let Ok(last) = lock.refreshed_for.try_lock() else { return Ok(false) };
    if !lock.is_refresh_due(last.as_deref(), &stamp.output, when) {
        return Ok(true);
    }
    let (before, options, stamp) = (before.clone(), options.clone(), stamp.output.clone());
    Err(PlanError::Prepares(Box::new(Action::new(move |host| async move {
        let refreshed_for = host.per_run::<PackageLock>().refreshed_for.clone().lock_owned().await;
        let mut manager = Manager { host: &host, options: &options, refreshed_for, before };
        manager.refresh_for(stamp, when).await
    }))))
}

impl<'h> Manager<'h> {
    pub(crate) async fn take(host: &'h Host, options: &'h Options) -> Result<Self, Error> {
        let refreshed_for = host.per_run::<PackageLock>().refreshed_for.clone().lock_owned().await;
        let before = observe(host, |facts| facts.get(&AllPackages).cloned()).await?;
        Ok(Self { host, options, refreshed_for, before })
    }

    /// All the packages now, and how the installed ones have changed in this turn.
    pub(crate) async fn review(&self) -> Result<(InstalledPackages, Map), Error> {
        let after = observe(self.host, |facts| facts.get(&AllPackages).cloned()).await?;
        let changes = self.before.changes(&after, Presence::Installed);
        record_changes(self.host, &changes);
        Ok((after, changes))
    }

    /// Gives what the manager said, if it was run.
    pub(crate) async fn refresh(&mut self, when: Refresh) -> Result<Option<String>, Error> {
        if when == Refresh::Never {
            return Ok(None);
        }
        let stamp = ask(self.host, repositories_stamp()).await?.output;
        self.refresh_for(stamp, when).await
    }

    async fn refresh_for(
        &mut self,
        stamp: Vec<u8>,
        when: Refresh,
    ) -> Result<Option<String>, Error> {
        let lock = self.host.per_run::<PackageLock>();
        let is_due = match self.refreshed_for.as_deref() {
            None => !self.are_lists_young().await?,
            last => lock.is_refresh_due(last, &stamp, when),
        };
        *self.refreshed_for = Some(stamp);
        if !is_due {
            return Ok(None);
        }
        let words = self.before.backend.refresh(self.options);
        let said = self.run("refresh the package lists", &words).await;
        lock.is_index_stale.store(said.is_err(), Ordering::Relaxed);
        said.map(Some)
    }

    async fn are_lists_young(&self) -> Result<bool, Error> {
        if self.options.lists_last.is_zero() || self.before.manager() != "apt" {
            return Ok(false);
        }
        let check = Script::call(&PACKAGES, "package_lists_are_younger")
            .arg(self.options.lists_last.as_secs().to_string());
        observe(self.host, |facts| Ok(facts.get(&check)?.succeeded())).await
    }

    /// Has an entry for each of `names`.
    pub(crate) async fn offers(
        &mut self,
        names: &[&str],
        lists: Lists,
    ) -> Result<HashMap<String, Offer>, Error> {
        if names.is_empty() {
            return Ok(HashMap::new());
        }
        let backend = self.before.backend;
        let text =
            self.query("look up packages", &backend.offers(names, self.options), lists).await?;
        let offers = Offer::of_each(backend, names, &text);
        Ok(names.iter().map(|name| (*name).to_owned()).zip(offers).collect())
    }

    /// The new version of each package that an upgrade would bring.
    pub(crate) async fn upgrades(
        &mut self,
        lists: Lists,
    ) -> Result<IndexMap<String, String>, Error> {
        let backend = self.before.backend;
        let text = self.query("list upgrades", &backend.upgrades(self.options), lists).await?;
        Ok(backend.read_upgrades(&text))
    }

    pub(crate) async fn version_of_file(&self, path: &str) -> Result<Option<String>, Error> {
        let words = self.before.backend.version_of_file(path);
        let text = self.run("read the package file", &words).await?;
        Ok(text.split_whitespace().last().map(str::to_owned))
    }

    /// Lifts the targets' holds meanwhile: under apt always, as Salt does, and elsewhere if asked to.
    pub(crate) async fn install(&self, targets: &[Target]) -> Result<(), Error> {
        let names = targets.iter().map(|target| target.name.as_str());
        let held: Vec<&str> = names.filter(|name| self.before.is_held(name)).collect();
        if !held.is_empty() && !self.options.update_holds && self.before.manager() != "apt" {
            let held = held.join(", ");
            return Err(Error::Failed(format!(
                "cannot change what is held without `update_holds`: {held}"
            )));
        }
        self.hold(&held, false).await?;
        let installed = async {
            for words in self.before.backend.install(targets, self.options) {
                self.run("install packages", &words).await?;
            }
            Ok(())
        };
        installed.await.and(self.hold(&held, true).await)
    }

    pub(crate) async fn remove(&self, names: &[&str], purge: bool) -> Result<(), Error> {
        let words = self.before.backend.remove(names, purge, self.options);
        self.host.record(purge.then_some(Entry::NoInverse));
        self.run("remove packages", &words).await.map(drop)
    }

    /// Fails rather than remove what depends on them.
    pub(crate) async fn remove_alone(&self, names: &[&str]) -> Result<(), Error> {
        let tool = match self.before.manager() {
            "apt" => ["dpkg", "--remove", "--"],
            "dnf" | "yum" | "zypper" => ["rpm", "--erase", "--"],
            _ => return self.remove(names, false).await,
        };
        let words: Words = tool.iter().chain(names).map(|word| (*word).to_owned()).collect();
        self.run("remove packages", &words).await.map(drop)
    }

    /// Without names, everything.
    pub(crate) async fn upgrade(&self, names: &[&str]) -> Result<(), Error> {
        let words = self.before.backend.upgrade(names, self.options);
        self.run("upgrade packages", &words).await.map(drop)
    }

    pub(crate) async fn hold(&self, names: &[&str], hold: bool) -> Result<(), Error> {
        match self.before.backend.hold(names, hold) {
            _ if names.is_empty() => Ok(()),
            Some(words) => {
                self.host.record([Entry::NoInverse]);
                self.run("change which packages are held", &words).await.map(drop)
            }
            None => Err(Error::Failed(format!(
                "push cannot hold packages with {}",
                self.before.manager()
            ))),
        }
    }

    async fn query(&mut self, purpose: &str, words: &Words, lists: Lists) -> Result<String, Error> {
        let borrowing = match lists {
            Lists::Own(refresh) => self.refresh(refresh).await.map(|_| None)?,
            Lists::Borrowed(Refresh::Never) => None,
            Lists::Borrowed(_) => self.before.backend.with_borrowed_lists(words),
        };
        match borrowing {
            Some(command) => self.persist(purpose, command).await,
            None => self.run(purpose, words).await,
        }
    }

    async fn run(&self, purpose: &str, words: &[String]) -> Result<String, Error> {
        let program = words.first().map_or("", String::as_str);
        self.persist(purpose, Command::program(program).args(words.iter().skip(1))).await
    }

    /// Tries again for as long as another process has the manager's lock, and `--lock-wait` allows.
    async fn persist(&self, purpose: &str, command: Command) -> Result<String, Error> {
        let backend = self.before.backend;
        let environment = self.options.variables(backend);
        let command = environment.fold(command, |command, (name, value)| command.env(name, value));

        let (started, limit, mut pause) =
            (Instant::now(), self.host.shared().lock_wait(), FIRST_PAUSE);
        let mut hold = None;
        loop {
            let output = self.host.run(&command).await?;
            let said = [&output.stderr, &output.stdout].map(|bytes| String::from_utf8_lossy(bytes));
            if matches!(output.end, End::Exited(status) if status == 0 || backend.forgives(status, &said[0]))
            {
                return Ok(String::from_utf8_lossy(&output.stdout).into_owned());
            }
            let mut lines = said.iter().flat_map(|text| text.lines());
            let Some(lock) = lines.find(|line| backend.tells_of_lock(line)) else {
                return Err(message(purpose, &output));
            };
            let (lock, seconds) = (lock.trim_start_matches("E: "), limit.as_secs());
            let Some(left) = limit.checked_sub(started.elapsed()) else {
                return Err(Error::Failed(format!(
                    "cannot {purpose}: gave up after {seconds} s (--lock-wait): {lock}"
                )));
            };
            if pause == FIRST_PAUSE {
                let manager = backend.name();
                self.host.session().waiting(format!(
                    "up to {seconds} s (--lock-wait) for {manager}'s lock: {lock}"
                ));
            }
            hold.get_or_insert_with(|| {
                self.host.session().begin_wait(format!("{}'s lock", backend.name()))
            });
            sleep(pause.min(left)).await;
            pause = LONGEST_PAUSE.min(pause * 2);
        }
    }
}

/// Quotes both streams, since dpkg tells of a failed script on the one and apt on the other.
pub(super) fn message(purpose: &str, output: &Output) -> Error {
    let ending = match &output.end {
        End::Exited(status) => format!("exit status {status}"),
        End::TimedOut => "timed out".to_owned(),
        End::Backgrounded => "left running".to_owned(),
        End::NotStarted(reason) => reason.clone(),
    };
    let mut message = format!("cannot {purpose} ({ending})");
    for stream in [&output.stdout, &output.stderr] {
        let text = String::from_utf8_lossy(stream);
        let lines: Vec<&str> = text.lines().filter(|line| !line.trim().is_empty()).collect();
        for line in lines.iter().skip(lines.len().saturating_sub(LINES_QUOTED)) {
            message.extend(["\n", line]);
        }
    }
    Error::Failed(message)
}
