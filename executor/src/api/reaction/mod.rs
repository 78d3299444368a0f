//! What a reactor needs of the trees: its settings, and the jobs that a reaction file asks for.

mod call;

use std::sync::Arc;

use itertools::Itertools;
use push_compiler::{ReactionEntry, Renderer, render_reactions};
use push_inventory::RosterEntry;
use push_modules::{Host, Registry, Shared, render_without_host};
use push_value::{Map, Value, map};

use super::Fleet;
use crate::bus::PlainEvent;
use crate::model::{Error, Job, Task};

const CONTROLLER: &str = "controller";

/// One function under one ID of a rendered reaction file.
#[derive(Debug)]
#[non_exhaustive]
pub struct Reaction {
    /// The key that it stands under.
    pub id: String,
    /// As the file has it, such as `runner.state.orchestrate`.
    pub function: String,
    /// A fault in one reaction does not keep the file's others from running.
    pub job: Result<Job, Error>,
    /// Arguments that have no effect, in Salt or here.
    pub warnings: Vec<String>,
}

impl Fleet {
    /// Renders a reaction file, a path or a `salt://` URL, for an event. It starts no job.
    /// Errors and warnings may quote what was rendered, so they are redacted.
    #[doc(hidden)]
    pub async fn render_reactions(
        &self,
        file: &str,
        event: &PlainEvent,
    ) -> Result<Vec<Reaction>, Error> {
        let layout = &self.0.layout;
        let tree = layout.tree(layout.fetch_git(None)?);
        let registry = Arc::new(Registry::new(tree.clone()));
        let renderer = Renderer::new(tree, registry, CONTROLLER, layout.master.opts.clone());
        let data: Value = serde_json::from_str(&event.data).map_err(Error::argument)?;
        let variables = Arc::new(map! { "tag" => &event.tag, "data" => data });
        let given = Job {
            secrets: event.secrets.clone(),
            pillar: (*variables).clone(),
            ..Job::new(Task::List)
        };
        let secrets = self.0.secrets(&given, renderer.tree());
        let of_event = [event.secrets.clone(), secrets.list_in(&given.pillar.into())].concat();
        let redact = |text: String| secrets.text(&text).into_owned();

        let entries = self.render_entries(&renderer, file.into(), variables.clone()).await;
        let mut entries = entries
            .map_err(|error| match error {
                push_modules::Error::Refused(problems) => problems.iter().join("; "),
                other => format!("{file}: {other}"),
            })
            .map_err(|reason| Error::Argument(redact(reason)))?;
        entries.sort_by_key(call::order);
        let mut reactions = entries.into_iter().map(|entry| reaction(entry, &redact)).collect_vec();
        for job in reactions.iter_mut().flat_map(|reaction| &mut reaction.job) {
            job.secrets.clone_from(&of_event);
            job.secrets = secrets.list_in_job(job);
        }
        if let Some(first) = reactions.first_mut() {
            first.warnings.extend(renderer.take_warnings().into_iter().map(redact));
        }
        Ok(reactions)
    }

    async fn render_entries(
        &self,
        renderer: &Renderer,
        file: Arc<str>,
        variables: Arc<Map>,
    ) -> Result<Vec<ReactionEntry>, push_modules::Error> {
        let render = move |renderer: &Renderer, host: &Arc<dyn push_compiler::Host>| {
            render_reactions(renderer, host, &file, &variables)
        };
        // Few files ask anything of this machine, and the others should not pay for its grains.
        match render_without_host(renderer.clone(), render.clone()).await? {
            Some(entries) => Ok(entries),
            None => {
                let controller = self.open_controller(renderer.clone()).await?;
                let entries = controller.render(render).await;
                controller.clear_scratch().await;
                entries
            }
        }
    }

    async fn open_controller(&self, renderer: Renderer) -> Result<Host, push_modules::Error> {
        let endpoint = self.0.connections.endpoint(&RosterEntry::local(CONTROLLER), None);
        let session = self.0.connections.pool.overflow_session(&endpoint).await?;
        let shared = Arc::new(Shared::new(Job::DEFAULT_LOCK_WAIT));
        let registry = Arc::new(Registry::new(renderer.tree().clone()));
        Host::open(session, renderer, registry, map! {}, shared, None, Vec::new()).await
    }
}

fn reaction(entry: ReactionEntry, redact: &impl Fn(String) -> String) -> Reaction {
    let ReactionEntry { id, function, mut arguments, place } = entry;
    let job = call::job(&function, &mut arguments);
    let unused = arguments.keys().filter(|_| job.is_ok());
    let warnings = unused.map(|key| format!("{place}: '{key}' has no effect here")).collect();
    let job = job.map_err(|error| Error::Argument(redact(format!("{place}: {error}"))));
    Reaction { id: redact(id), function, job, warnings }
}
