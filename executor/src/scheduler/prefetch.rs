//! How far to work ahead of the state whose turn it is.

use push_compiler::Chunk;
use push_modules::{Declaration, Facts, Needs, Plan};
use push_transport::{Error, Failure};

use super::queue::ReadyQueue;
use super::{Options, ParsedGraph};

/// How many states are read for, and batched, just after an invalidation.
const LEAST: usize = 64;

/// Unlimited at first. After an invalidation it grows with each state that goes as predicted, so
/// that the work that invalidations waste stays in proportion to the number of states.
#[derive(Default)]
pub(super) struct PrefetchWindow {
    streak: Option<usize>,
}

impl PrefetchWindow {
    pub(super) fn states(&self) -> usize {
        self.streak.map_or(usize::MAX, |streak| LEAST.max(4 * streak))
    }

    pub(super) fn note_state(&mut self) {
        self.streak = self.streak.map(|streak| streak + 1);
    }

    /// Facts have gone stale, or a batch has been stopped.
    pub(super) fn note_invalidation(&mut self) {
        self.streak = Some(0);
    }

    /// What the coming states are known to need, up to the first that `is_last`.
    pub(super) fn needs(
        &self,
        parsed: &ParsedGraph,
        queue: &ReadyQueue,
        facts: &Facts,
        options: &Options,
        is_last: impl Fn(&Chunk) -> bool,
    ) -> Needs {
        let mut needs = Needs::default();
        for step in queue.upcoming().take(self.states()) {
            let Declaration { state, controls, .. } = &parsed.declarations[step.chunk];
            controls.guards.needs(facts, &mut needs);
            state.needs(facts, &mut needs);
            let plan = state.plan(facts);
            let is_batched = |plan: &Plan| {
                options.batches_commands
                    && controls.are_plain()
                    && plan.can_join_batch(facts.host())
            };
            let invalidates =
                plan.as_ref().is_ok_and(|plan| plan.invalidates_facts() && !is_batched(plan));
            if invalidates && !options.test && controls.guards.is_empty() && step.is_unconditional()
            {
                // Whatever was read for the states after it would be stale.
                break;
            }
            needs.note(plan);
            if is_last(parsed.chunk(step.chunk)) {
                break;
            }
        }
        needs
    }
}

/// Tells whether the read worked. If not, each state reads for itself and reports why it cannot.
pub(super) async fn read(facts: &mut Facts, needs: Needs) -> Result<bool, Error> {
    match facts.read(needs).await {
        Err(push_modules::Error::Transport(error)) if error.failure() != Failure::Request => {
            Err(error)
        }
        read => Ok(read.is_ok()),
    }
}
