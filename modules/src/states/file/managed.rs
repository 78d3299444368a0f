use super::contents::Contents;
use super::placement::Placement;
use super::{Sources, Templating, path_name, writes};
use crate::content::Content;
use crate::edit::Draft;
use crate::facts::Aspect;
use crate::state::{Arguments, Claim, Plan, State};
use crate::{Facts, Needs, Stop};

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
        arguments.moot(&[
            "source_hash",
            "source_hash_name",
            "skip_verify",
            "keep_source",
            "verify_ssl",
            "use_etag",
            "sig_backend",
        ]);
        arguments.missing(&[
            "signature",
            "source_hash_sig",
            "signed_by_any",
            "signed_by_all",
            "keyring",
            "gnupghome",
        ]);
        let (sources, contents) = (Sources::parse(arguments), Contents::parse(arguments));
        let placement = Placement::parse(arguments, "mode");
        if placement.keeps_mode && contents.is_some() {
            arguments.reject("mode", "`mode: keep` needs a `source`");
        }
        Self {
            name: path_name(arguments),
            origin: sources
                .map(Origin::Sources)
                .or(contents.map(Origin::Contents)),
            create: arguments
                .flag("create", "Create the file if it is missing. On by default.")
                .unwrap_or(true),
            templating: Templating::parse(arguments, || placement.variables()),
            placement,
        }
    }

    fn content(&self, facts: &Facts, origin: &Origin) -> Result<Content, Stop> {
        let templating = self.templating.as_ref();
        match origin {
            Origin::Sources(sources) => {
                sources.first(facts)?.content(facts, &self.name, templating)
            }
            Origin::Contents(contents) => contents.content(facts, &self.name, templating),
        }
    }
}

impl State for Managed {
    fn needs(&self, facts: &Facts, needs: &mut Needs) {
        self.placement.needs(facts, needs);
        let Some(origin) = self
            .origin
            .as_ref()
            .filter(|_| !self.placement.keeps_content)
        else {
            return needs.file(Aspect::Stat, &self.name);
        };
        if let Origin::Sources(sources) = origin {
            sources.needs(needs);
        }
        let content = self.content(facts, origin);
        needs.write(&self.name, content.as_ref().ok());
        needs.note(content);
    }

    fn plan(&self, facts: &Facts) -> Result<Plan<'_>, Stop> {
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
                Some(sources.first(facts)?.mode(facts)?)
            }
            _ => self.placement.mode,
        };
        let mut draft = Draft::new(facts);
        let options = self.placement.options(&mut draft, mode)?;
        let content = self
            .origin
            .as_ref()
            .map(|origin| || given.map_or_else(|| self.content(facts, origin), Ok));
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
