//! Answers to the questions that Debian's packages ask.

use std::path::Path;

use itertools::Itertools;
use push_transport::{Input, Script};
use push_value::{Map, Value};

use super::define;
use super::file::{Sources, Templating};
use crate::args::{Arguments, scalar};
use crate::facts::{Aspect, Facts, Needs, PlanError, observe};
use crate::host::Host;
use crate::plan::{Definition, Plan, State};
use crate::result::{Error, StateReturn};

pub(crate) const STATES: &[Definition] = &[
    define!("debconf.set", "Answers a Debian package's questions beforehand.", Answers::parse),
    define!("debconf.set_file", "Loads a file of answers, on every run.", AnswerFile::parse),
];

/// Read directly: debconf's own tools take a tenth of a second, and are not all installed.
const ANSWERS: &str = "/var/cache/debconf/config.dat";
const PASSWORDS: &str = "/var/cache/debconf/passwords.dat";

struct Answers {
    package: String,
    answers: Vec<Answer>,
}

struct Answer {
    question: String,
    kind: String,
    value: String,
}

impl Answer {
    fn parse((question, details): (&Value, &Value)) -> Option<Self> {
        let details = details.as_map()?;
        let (kind, value) = (scalar(details.get("type")?)?, details.get("value")?);
        let value = match kind.as_str() {
            "boolean" => {
                (value.is_truthy() && !value.to_string().eq_ignore_ascii_case("false")).to_string()
            }
            _ => scalar(value)?,
        };
        let answer = Self { question: scalar(question)?, kind, value };
        // The format has no quoting: anything else would run into the next field or answer.
        let fits = is_word(&answer.question)
            && is_word(&answer.kind)
            && !answer.value.contains(['\n', '\r'])
            && !answer.value.ends_with('\\');
        fits.then_some(answer)
    }

    fn is_secret(&self) -> bool {
        self.kind == "password"
    }

    fn database(&self) -> &'static Path {
        Path::new(if self.is_secret() { PASSWORDS } else { ANSWERS })
    }

    fn shown(&self) -> &str {
        if self.is_secret() { "(password hidden)" } else { &self.value }
    }

    fn is_given(&self, facts: &Facts, package: &str) -> Result<bool, PlanError> {
        let database = facts.content(self.database())?.unwrap_or_default();
        let database = String::from_utf8_lossy(&database);
        let heading = format!("Name: {}\n", self.question);
        let entry =
            database.split("\n\n").find(|entry| entry.starts_with(&heading)).unwrap_or_default();
        let field =
            |name: &str| entry.lines().find_map(|line| line.strip_prefix(name)).map(str::trim);
        let is_owned = field("Owners:").is_some_and(|owners| owners.split(", ").contains(&package));
        Ok(is_owned && field("Value:").unwrap_or_default() == self.value.trim())
    }
}

fn is_word(text: &str) -> bool {
    !text.is_empty() && !text.starts_with('#') && !text.contains(char::is_whitespace)
}

impl Answers {
    fn parse(arguments: &mut Arguments) -> Self {
        let package = arguments.name();
        if !is_word(&package) {
            arguments.reject("name", format!("{package:?} cannot be the name of a package"));
        }
        let about = "For each question, a mapping with its `type` and its `value`.";
        let expected = "a mapping of questions, each with a `type` and a one-line `value`";
        let answers = arguments.typed("data", about, expected, |data| {
            data.as_map()?.iter().map(Answer::parse).collect()
        });
        if arguments.peek("data").is_none() {
            arguments.reject("data", "`data` is required");
        }
        Self { package, answers: answers.unwrap_or_default() }
    }

    fn due(&self, facts: &Facts) -> Result<Vec<&Answer>, PlanError> {
        let mut due = Vec::new();
        PlanError::for_each(&self.answers, |answer| {
            due.extend((!answer.is_given(facts, &self.package)?).then_some(answer));
            Ok(())
        })?;
        Ok(due)
    }

    async fn apply(&self, host: Host, due: Vec<&Answer>) -> Result<StateReturn, Error> {
        let line = |answer: &&Answer| {
            format!("{} {} {} {}\n", self.package, answer.question, answer.kind, answer.value)
        };
        load(&host, due.iter().map(line).collect::<String>().into()).await?;
        if let Some(answer) = observe(&host, |facts| self.due(facts)).await?.first() {
            return Err(Error::Failed(format!(
                "debconf did not take the answer to {}; is its type right?",
                answer.question
            )));
        }
        let changes = due.iter().map(|answer| (&answer.question, answer.shown())).collect();
        Ok(StateReturn::changed(format!("The answers for {} were set", self.package), changes))
    }
}

impl State for Answers {
    fn needs(&self, _: &Facts, needs: &mut Needs) {
        self.answers.iter().for_each(|answer| needs.file(Aspect::Content, answer.database()));
    }

    fn plan(&self, facts: &Facts) -> Result<Plan<'_>, PlanError> {
        let due = self.due(facts)?;
        if due.is_empty() {
            return Ok(Plan::unchanged(format!("The answers for {} are set", self.package)));
        }
        let changes = due
            .iter()
            .map(|answer| (&answer.question, format!("New value: {}", answer.shown())))
            .collect();
        let predicted =
            StateReturn::pending(format!("The answers for {} would be set", self.package), changes);
        Ok(Plan::opaque(predicted, |host| self.apply(host, due)))
    }
}

struct AnswerFile {
    name: String,
    sources: Option<Sources>,
    templating: Option<Templating>,
}

impl AnswerFile {
    fn parse(arguments: &mut Arguments) -> Self {
        Self {
            name: arguments.name(),
            sources: Sources::parse(arguments),
            templating: Templating::parse(arguments, Map::new),
        }
    }
}

impl State for AnswerFile {
    fn plan(&self, _: &Facts) -> Result<Plan<'_>, PlanError> {
        let sources =
            self.sources.as_ref().ok_or_else(|| PlanError::failed("`source` is required"))?;
        let predicted = StateReturn::pending("The answers would be loaded", Map::new());
        Ok(Plan::opaque(predicted, move |host| async move {
            let read = |facts: &Facts| {
                facts.bytes_of(&sources.first(facts)?.content(
                    facts,
                    &self.name,
                    self.templating.as_ref(),
                )?)
            };
            load(&host, observe(&host, read).await?).await?;
            Ok(StateReturn::unchanged("The answers were loaded"))
        }))
    }
}

async fn load(host: &Host, selections: bytes::Bytes) -> Result<(), Error> {
    let script = Script::program("debconf-set-selections").input(Input::Bytes(selections));
    host.run_tool(script).await.map(drop)
}
