use std::path::Path;

use push_transport::Script;
use push_value::{Map, map};

use super::{is_debian, runs_systemd, with_line};
use crate::args::Arguments;
use crate::edit::{Draft, WriteOptions, apply_edits};
use crate::facts::{Aspect, Facts, Needs, PlanError, observe};
use crate::fs::Edit;
use crate::host::Host;
use crate::plan::{Claim, Plan, State};
use crate::result::{Error, StateReturn};

const DEBIAN_DEFAULT: &str = "/etc/default/locale";
const USUAL_DEFAULT: &str = "/etc/locale.conf";
const CHOSEN: &str = "/etc/locale.gen";
const SUPPORTED: &str = "/usr/share/i18n/SUPPORTED";

pub(super) struct System {
    name: String,
}

impl System {
    pub(super) fn parse(arguments: &mut Arguments) -> Self {
        let name = arguments.name();
        check_name(&name, arguments);
        Self { name }
    }

    fn path(facts: &Facts) -> &'static Path {
        Path::new(if is_debian(facts) { DEBIAN_DEFAULT } else { USUAL_DEFAULT })
    }
}

impl State for System {
    fn needs(&self, facts: &Facts, needs: &mut Needs) {
        needs.file(Aspect::Content, Self::path(facts));
    }

    fn plan(&self, facts: &Facts) -> Result<Plan<'_>, PlanError> {
        let (name, path) = (&self.name, Self::path(facts));
        let old = facts.text(path)?.unwrap_or_default();
        let current = old.as_str().lines().rev().find_map(|line| line.strip_prefix("LANG="));
        if current.is_some_and(|current| current.trim().trim_matches(['"', '\'']) == name) {
            return Ok(Plan::unchanged(format!("The host's locale is {name}")));
        }
        // `localectl` writes no quotes, and Salt does.
        let line =
            if runs_systemd(facts)? { format!("LANG={name}") } else { format!("LANG=\"{name}\"") };
        let text = with_line(old.as_str(), &line, |line| line.starts_with("LANG="));
        let mut draft = Draft::new(facts);
        draft.rewrite(path, old.encode(&text), &WriteOptions::default())?;
        Ok(Plan::edit(
            draft,
            StateReturn::pending(format!("The host's locale would be set to {name}"), Map::new()),
            StateReturn::changed(
                format!("The host's locale was set to {name}"),
                map! { "locale" => name },
            ),
        ))
    }

    fn claims(&self) -> Vec<Claim> {
        [DEBIAN_DEFAULT, USUAL_DEFAULT].map(|path| Claim::Writes(path.into())).into()
    }
}

pub(super) struct Present {
    /// As `locale.gen` has it, perhaps with a character map after a space.
    name: String,
}

impl Present {
    pub(super) fn parse(arguments: &mut Arguments) -> Self {
        let name = arguments.name();
        name.splitn(2, ' ').for_each(|word| check_name(word, arguments));
        Self { name }
    }

    fn is_there(&self, facts: &Facts) -> Result<bool, PlanError> {
        let wanted = Locale::parse(&self.name);
        Ok(facts.get(&listing())?.text().lines().any(|line| Locale::parse(line).is(&wanted)))
    }

    /// The program that makes the locale, once the edits of `draft` are made.
    fn generator(&self, draft: &mut Draft) -> Result<Script, PlanError> {
        let (facts, wanted) = (draft.facts, Locale::parse(&self.name));
        let (Some(chosen), Some(supported)) =
            PlanError::both(facts.text(CHOSEN.as_ref()), facts.text(SUPPORTED.as_ref()))?
        else {
            return Ok(wanted.definition());
        };
        let is_wanted = |line: &&str| {
            let locale = Locale::parse(line);
            locale.is(&wanted)
                && wanted.charmap.is_none_or(|charmap| Some(charmap) == locale.charmap)
        };
        match supported.as_str().lines().find(is_wanted) {
            Some(line) => {
                let text = with_line(chosen.as_str(), line, |old| {
                    old.trim_start_matches(['#', ' ']).trim_end() == line
                });
                draft.rewrite(CHOSEN.as_ref(), chosen.encode(&text), &WriteOptions::default())?;
            }
            None => draft.block(format!("{} is not among the locales in {SUPPORTED}", self.name)),
        }
        Ok(Script::program("locale-gen"))
    }

    async fn generate(
        &self,
        host: Host,
        edits: Vec<Edit>,
        generator: Script,
    ) -> Result<StateReturn, Error> {
        let name = &self.name;
        apply_edits(&host, &edits).await?;
        let failure = Error::reason(host.run_tool(generator).await)?;
        Ok(match observe(&host, |facts| self.is_there(facts)).await? {
            true => StateReturn::changed(
                format!("Locale {name} was generated"),
                map! { "locale" => name },
            ),
            false => StateReturn::failed(format!(
                "Locale {name} was not generated: {}",
                failure.as_deref().unwrap_or("the host does not list it")
            )),
        })
    }
}

impl State for Present {
    fn needs(&self, _: &Facts, needs: &mut Needs) {
        needs.fact(listing());
    }

    fn plan(&self, facts: &Facts) -> Result<Plan<'_>, PlanError> {
        if self.is_there(facts)? {
            return Ok(Plan::unchanged(format!("Locale {} is there", self.name)));
        }
        let mut draft = Draft::new(facts);
        let generator = self.generator(&mut draft)?;
        let predicted =
            StateReturn::pending(format!("Locale {} would be generated", self.name), Map::new());
        Ok(match draft.into_edits() {
            Ok(edits) => Plan::opaque(predicted, |host| self.generate(host, edits, generator)),
            Err(reason) => Plan::blocked(predicted, reason),
        })
    }

    fn claims(&self) -> Vec<Claim> {
        [CHOSEN, "/usr/lib/locale"].map(|path| Claim::Writes(path.into())).into()
    }
}

/// The parts of `de_DE.UTF-8@euro UTF-8`.
struct Locale<'a> {
    name: &'a str,
    language: &'a str,
    codeset: &'a str,
    modifier: &'a str,
    charmap: Option<&'a str>,
}

impl<'a> Locale<'a> {
    fn parse(text: &'a str) -> Self {
        let (name, charmap) =
            text.split_once(' ').map_or((text, None), |(name, charmap)| (name, Some(charmap)));
        let (rest, modifier) = name.split_at(name.find('@').unwrap_or(name.len()));
        let (language, codeset) = rest.split_once('.').unwrap_or((rest, ""));
        Self { name, language, codeset, modifier, charmap }
    }

    /// `UTF-8` and `utf8` are one codeset.
    fn is(&self, other: &Self) -> bool {
        let key = |locale: &Self| {
            [locale.language, locale.codeset, locale.modifier]
                .map(|part| part.to_lowercase().replace('-', ""))
        };
        key(self) == key(other)
    }

    fn definition(&self) -> Script {
        let charmap = match self.charmap.unwrap_or(self.codeset) {
            "" | "utf8" => "UTF-8",
            charmap => charmap,
        };
        Script::program("localedef").args([
            "-i",
            &[self.language, self.modifier].concat(),
            "-f",
            charmap,
            self.name,
        ])
    }
}

fn listing() -> Script {
    Script::program("locale").arg("-a")
}

/// The files that it goes in are read by shells.
fn check_name(name: &str, arguments: &mut Arguments) {
    let is_plain = name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_.@-".contains(&byte));
    if !is_plain || !name.starts_with(char::is_alphabetic) {
        arguments.reject("name", format!("{name:?} is not the name of a locale"));
    }
}
