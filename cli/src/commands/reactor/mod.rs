//! `push reactor`: running one, and looking after its queue.

mod log;
mod overview;
mod run;

use std::sync::Arc;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{Args, Subcommand, ValueEnum};
use itertools::Itertools;
use push_executor::{Exit, JobId, Jobs};
use push_reactor::{Queue, ReactionState};

use crate::options::StoreAccess;
use crate::ui::page::count;
use crate::ui::terminal::{Failure, Terminal};

#[derive(Subcommand)]
pub(crate) enum Command {
    /// Turn events into jobs, by the reactor map in master, until stopped
    #[command(
        after_help = "Examples:\n  push reactor run -c /etc/salt\n  push reactor run -c /etc/salt --accept-new --timeout 3600"
    )]
    Run(Box<run::Options>),
    /// Show the counts, what each reaction waits for, and why any has failed
    #[command(
        after_help = "Examples:\n  push reactor status -c /etc/salt\n  push reactor status -c /etc/salt --out json"
    )]
    Status(View),
    /// List reactions, each with its event and its job
    #[command(
        after_help = "Examples:\n  push reactor list -c /etc/salt\n  push reactor list -c /etc/salt --state failed"
    )]
    List {
        /// Only those in this state; may be repeated
        #[arg(long = "state", value_name = "STATE", value_parser = state())]
        states: Vec<ReactionState>,
        #[command(flatten)]
        view: View,
    },
    /// Queue failed reactions again, to be rendered afresh
    #[command(
        after_help = "Examples:\n  push reactor retry 17 -c /etc/salt\n  push reactor retry --all -c /etc/salt"
    )]
    Retry(FailedArgs),
    /// Give up on failed reactions
    #[command(
        after_help = "Examples:\n  push reactor dismiss 17 -c /etc/salt\n  push reactor dismiss --all -c /etc/salt"
    )]
    Dismiss(FailedArgs),
}

#[derive(Args)]
pub(crate) struct View {
    /// The form of the results
    #[arg(long, value_name = "FORMAT", default_value = "text")]
    out: Format,
    #[command(flatten)]
    store: StoreAccess,
}

#[derive(Clone, Copy, ValueEnum)]
enum Format {
    Text,
    Json,
}

#[derive(Args)]
pub(crate) struct FailedArgs {
    /// A failed reaction's number, or the id of its job
    #[arg(value_name = "ID", required_unless_present = "all")]
    ids: Vec<String>,
    /// Every failed reaction
    #[arg(long, conflicts_with = "ids")]
    all: bool,
    #[command(flatten)]
    store: StoreAccess,
}

fn state() -> impl TypedValueParser<Value = ReactionState> {
    let all = || ReactionState::ALL.iter().copied();
    PossibleValuesParser::new(all().map(ReactionState::keyword))
        .try_map(move |word| all().find(|state| state.keyword() == word).ok_or("no such state"))
}

impl Command {
    pub(crate) fn run(self, terminal: &Arc<Terminal>) -> Result<Exit, Failure> {
        let runtime = tokio::runtime::Runtime::new()?;
        let result = runtime.block_on(self.run_async(terminal));
        // Dropping a job that still runs would let go of what the next reactor has to collect.
        std::mem::forget(runtime);
        result.map(|()| Exit::Success)
    }

    async fn run_async(self, terminal: &Arc<Terminal>) -> Result<(), Failure> {
        match self {
            Self::Run(options) => options.serve(terminal).await?,
            Self::Status(View { out, store }) => {
                let status = Queue::open(&store.settings()).await?.status().await?;
                match out {
                    Format::Text => overview::status(&status, terminal),
                    Format::Json => overview::json(status.to_map(), terminal),
                }
            }
            Self::List { states, view: View { out, store } } => {
                let states = if states.is_empty() { ReactionState::ALL } else { &states[..] };
                let reactions = Queue::open(&store.settings()).await?.reactions(states).await?;
                match out {
                    Format::Text => overview::list(&reactions, terminal),
                    Format::Json => overview::json(
                        reactions.iter().map(|it| (it.id, it.to_map())).collect(),
                        terminal,
                    ),
                }
            }
            Self::Retry(failures) => {
                let (queue, ids) = failures.find().await?;
                let retried = queue.retry(ids).await?.len();
                terminal
                    .stdout()
                    .plain(0, format_args!("queued {} again", count(retried, "reaction")));
            }
            Self::Dismiss(failures) => {
                let (queue, ids) = failures.find().await?;
                let dismissed = queue.dismiss(ids).await?.len();
                terminal
                    .stdout()
                    .plain(0, format_args!("dismissed {}", count(dismissed, "reaction")));
            }
        }
        Ok(())
    }
}

impl FailedArgs {
    async fn find(&self) -> Result<(Queue, Vec<i64>), Failure> {
        let queue = Queue::open(&self.store.settings()).await?;
        let failed = queue.reactions(&[ReactionState::Failed]).await?;
        let named = self.ids.iter().map(|word| {
            let mut failed = failed.iter();
            let found =
                failed.find(|it| word.parse() == Ok(it.id) || it.job.as_ref() == Some(word));
            found.map(|it| it.id).ok_or_else(|| format!("no failed reaction has the id '{word}'"))
        });
        let ids =
            if self.all { failed.iter().map(|it| it.id).collect() } else { named.try_collect()? };
        Ok((queue, ids))
    }
}

/// Retries the failed reaction that has this job. Tells whether there is one.
pub(crate) async fn requeue(jobs: &Jobs, job: &JobId) -> Result<bool, Failure> {
    let queue = Queue::from(jobs);
    let failed = queue.reactions(&[ReactionState::Failed]).await?.into_iter();
    let ids = failed.filter(|it| it.job.as_deref() == Some(job.as_str())).map(|it| it.id);
    Ok(!queue.retry(ids.collect()).await?.is_empty())
}
