//! File templates as facts, so that they are rendered ahead, side by side, while the host is read.

use std::collections::HashMap;
use std::sync::Arc;

use bytes::Bytes;
use push_compiler::Renderer;
use push_value::{Map, Value};
use rayon::prelude::*;

use super::needs::LocalWork;
use super::{Facts, Need, PlanError};
use crate::fs::{Content, Digest};
use crate::host::Host;
use crate::host::rendering::compute;
use crate::result::Error;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Template {
    File { saltenv: String, path: String },
    Text(Arc<str>),
}

/// A template with its variables.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Rendering {
    /// What the result is for, as errors in a [`Template::Text`] name it.
    pub(crate) purpose: String,
    pub(crate) template: Template,
    pub(crate) variables: Map,
}

impl Rendering {
    /// What a saved plan knows it by.
    fn key(&self) -> String {
        let (saltenv, source) = match &self.template {
            Template::File { saltenv, path } => (saltenv.as_str(), path.as_str()),
            Template::Text(text) => ("", &**text),
        };
        let variables = Value::from(self.variables.clone()).to_string();
        Digest::of([&self.purpose, saltenv, source, &variables].join("\0").as_bytes()).to_hex()
    }

    fn render(
        &self,
        renderer: &Renderer,
        host: &Arc<dyn push_compiler::Host>,
    ) -> Result<String, push_compiler::Error> {
        let variables = &self.variables;
        match &self.template {
            Template::File { saltenv, path } => {
                renderer.render_file(host, saltenv, path, variables)
            }
            Template::Text(text) => renderer.render_text(host, &self.purpose, text, variables),
        }
    }
}

type Rendered = Result<Bytes, String>;

#[derive(Default)]
pub(super) struct Renderings {
    /// How often the grains had been read again when `offline` was begun.
    grain_reloads: u64,
    /// These depend on nothing that a state can change but grains. `None` marks one that asks the host.
    offline: HashMap<Rendering, Option<Rendered>>,
    online: HashMap<Rendering, Rendered>,
}

impl Renderings {
    pub(super) async fn prepare(&mut self, host: &Host, work: Vec<LocalWork>) -> Result<(), Error> {
        let (mut renderings, mut files) = (indexmap::IndexSet::new(), Vec::new());
        for item in work {
            match item {
                LocalWork::Render(rendering) if self.offline.contains_key(&rendering) => {}
                LocalWork::Render(rendering) => drop(renderings.insert(rendering)),
                LocalWork::Digest(file) => files.push(file),
            }
        }
        if renderings.is_empty() && files.is_empty() {
            return Ok(());
        }
        let mut renderings = Vec::from_iter(renderings);
        loop {
            let (own, files) = (host.clone(), std::mem::take(&mut files));
            let render = move |rendering: Rendering| {
                let result =
                    own.render_offline(|renderer, asker| rendering.render(renderer, asker));
                (rendering, result.map(into_rendered))
            };
            let rendered: Vec<_> = compute(move || {
                files.iter().for_each(|file| _ = file.compute_digest());
                renderings.into_par_iter().map(render).collect()
            })
            .await?;
            let waiting = rendered.iter().filter(|(_, result)| result.is_none());
            renderings = waiting.map(|(rendering, _)| rendering.clone()).collect();
            self.offline.extend(rendered);
            // Grains do not depend on a state's turn. If they cannot be read, the state says why.
            if renderings.is_empty() || !matches!(host.grains().fetch_wanted().await, Ok(true)) {
                return Ok(());
            }
        }
    }

    pub(super) async fn render_online(&mut self, host: &Host, key: Rendering) -> Result<(), Error> {
        let rendering = key.clone();
        match host.render_online(move |renderer, asker| rendering.render(renderer, asker)).await {
            Err(Error::Transport(error)) => return Err(error.into()),
            result => self.online.insert(key, into_rendered(result)),
        };
        Ok(())
    }

    pub(super) fn end_state(&mut self, host: &Host) {
        self.online.clear();
        let reloads = host.grains().reloads();
        if std::mem::replace(&mut self.grain_reloads, reloads) != reloads {
            self.offline.clear();
        }
    }
}

fn into_rendered(result: Result<String, Error>) -> Rendered {
    result.map(Bytes::from).map_err(|error| error.to_string())
}

impl Facts {
    pub(crate) fn rendered(&self, rendering: Rendering) -> Result<Bytes, PlanError> {
        match self.host.is_capturing() {
            true => self.host.rendered_once(rendering.key(), || self.rendered_here(rendering)),
            false => self.rendered_here(rendering),
        }
    }

    fn rendered_here(&self, rendering: Rendering) -> Result<Bytes, PlanError> {
        let Renderings { offline, online, .. } = &self.renderings;
        let rendered = match offline.get(&rendering) {
            None => return Err(Need::Local(LocalWork::Render(rendering)).into()),
            Some(rendered) => rendered.as_ref().or_else(|| online.get(&rendering)),
        };
        match rendered {
            Some(rendered) => rendered.clone().map_err(PlanError::Failed),
            None => Err(PlanError::AsksHost(Box::new(rendering))),
        }
    }

    pub(crate) fn bytes_of(&self, content: &Content) -> Result<Bytes, PlanError> {
        let bytes = match content {
            Content::OnHost { path, .. } => self.content(path)?,
            _ => content.bytes().cloned(),
        };
        bytes.ok_or_else(|| PlanError::failed("the source is too large to be used as text"))
    }

    pub(crate) fn digest_of(&self, content: &Content) -> Result<Digest, PlanError> {
        match content {
            Content::Bytes(bytes) => Ok(Digest::of(bytes)),
            Content::OnHost { path, .. } => self.digest(path),
            Content::Local(file) => match file.known_digest() {
                Some(digest) => digest.clone().map_err(PlanError::Failed),
                None => Err(Need::Local(LocalWork::Digest(file.clone())).into()),
            },
        }
    }
}
