use std::path::Path;

use push_value::{Map, Value};

use super::contents::Contents;
use super::placement::Placement;
use super::source::{Location, Source};
use super::{Sources, Templating, path_name, writes};
use crate::args::Arguments;
use crate::edit::{Draft, WriteOptions, write_needs};
use crate::facts::{Aspect, Facts, Needs, PlanError};
use crate::fs::Content;
use crate::host::download::is_remote;
use crate::plan::{Claim, Plan, State};
use crate::result::StateReturn;

pub(super) struct Managed {
    name: String,
    origin: Option<Origin>,
    templating: Option<Templating>,
    placement: Placement,
    create: bool,
}

enum Origin {
    Sources(Sources),
    Contents(Contents),
}

impl Managed {
    pub(super) fn parse(arguments: &mut Arguments) -> Self {
        let (sources, contents) = (Sources::parse_verified(arguments), Contents::parse(arguments));
        if arguments.peek("source_hash").is_some_and(Value::is_truthy)
            && sources.iter().flat_map(Sources::urls).all(|url| url.starts_with("salt://"))
        {
            arguments.warn(
                "source_hash",
                "`source_hash` is not checked for content that comes from the tree",
            );
        }
        let placement = Placement::parse(arguments, "mode");
        if placement.keeps_mode && contents.is_some() {
            arguments.reject("mode", "`mode: keep` needs a `source`");
        }
        Self {
            name: path_name(arguments),
            origin: sources.map(Origin::Sources).or(contents.map(Origin::Contents)),
            create: arguments
                .flag("create", "Create the file if it is missing. On by default.")
                .unwrap_or(true),
            templating: Templating::parse(arguments, || placement.variables()),
            placement,
        }
    }

    /// A file that has the hash of a download already saves fetching it.
    fn source(&self, facts: &Facts, sources: &Sources) -> Result<Source, PlanError> {
        let is_plain_copy = self.templating.is_none() && !self.placement.replaces_link;
        sources.find(
            facts,
            Some(Path::new(&self.name)).filter(|path| is_plain_copy && path.is_absolute()),
        )
    }

    /// The content, or the flaw of its source.
    fn content(
        &self,
        facts: &Facts,
        origin: &Origin,
    ) -> Result<Result<Content, String>, PlanError> {
        let templating = self.templating.as_ref();
        match origin {
            Origin::Sources(sources) => {
                let source = self.source(facts, sources)?;
                if let (Some(_), Location::Host(path)) = (templating, &source.location) {
                    let own = facts.absolute(&self.name).and_then(|own| facts.real_path(&own));
                    let (own, path) = PlanError::both(own, facts.real_path(path))?;
                    if own == path {
                        return Err(PlanError::failed(format!(
                            "{} is its own template, which rendering would destroy",
                            self.name
                        )));
                    }
                }
                match source.error(facts)? {
                    Some(error) => Ok(Err(error)),
                    None => source.content(facts, &self.name, templating).map(Ok),
                }
            }
            Origin::Contents(contents) => contents.content(facts, &self.name, templating).map(Ok),
        }
    }
}

impl State for Managed {
    fn needs(&self, facts: &Facts, needs: &mut Needs) {
        self.placement.needs(facts, needs);
        let Some(origin) = self.origin.as_ref().filter(|_| !self.placement.keeps_content) else {
            return needs.file(Aspect::Stat, &self.name);
        };
        if let Origin::Sources(sources) = origin {
            sources.needs(needs);
        }
        let content = self.content(facts, origin);
        write_needs(needs, &self.name, content.iter().flatten().next());
        needs.note(content);
    }

    fn plan(&self, facts: &Facts) -> Result<Plan<'_>, PlanError> {
        // Salt finds fault with given contents before it looks at the host.
        let given = match &self.origin {
            Some(origin @ Origin::Contents(_)) => Some(self.content(facts, origin)?),
            _ => None,
        };
        let path = facts.absolute(&self.name)?;
        if !self.create && !facts.is_file(&path)? {
            return Ok(Plan::unchanged(format!(
                "File {} is missing, and `create` is off",
                self.name
            )));
        }
        let mode = match &self.origin {
            Some(Origin::Sources(sources)) if self.placement.keeps_mode => {
                let source = self.source(facts, sources)?;
                (!is_remote(source.url())).then(|| source.mode(facts)).transpose()?
            }
            _ => self.placement.mode,
        };
        let mut draft = Draft::new(facts);
        let reports_mode = matches!(self.origin, Some(Origin::Sources(_)));
        let options = WriteOptions { reports_mode, ..self.placement.options(&mut draft, mode)? };
        let is_kept = self.placement.keeps_content && facts.kind(&path)?.is_some();
        let content = match (given, &self.origin) {
            (None, Some(origin)) if !is_kept => Some(self.content(facts, origin)?),
            (given, _) => given,
        };
        let content = match content.transpose() {
            Ok(content) => content.map(|content| || Ok(content)),
            // Salt's dry run does not check the hash.
            Err(error) => {
                return Ok(Plan::blocked(
                    StateReturn::pending(
                        format!("File {} would be updated", self.name),
                        Map::new(),
                    ),
                    error,
                ));
            }
        };
        let changes = self.placement.draft(&mut draft, &path, &options, content)?;
        self.placement.conclude(draft, &self.name, changes)
    }

    fn claims(&self) -> Vec<Claim> {
        let mut claims = vec![writes(&self.name)];
        if let Some(Origin::Sources(sources)) = &self.origin {
            claims.extend(sources.claims());
        }
        claims
    }
}
