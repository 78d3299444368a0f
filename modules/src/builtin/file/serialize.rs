use push_compiler::serializers::{self, Document};
use push_compiler::{json, merge, traverse};
use push_value::{Map, Value, map};

use super::contents::reject_printed_null;
use super::placement::Placement;
use super::{Encoding, path_name, writes};
use crate::args::Arguments;
use crate::builtin::ini::configparser;
use crate::edit::Draft;
use crate::facts::{Aspect, Facts, Needs, PlanError};
use crate::fs::{Content, Text};
use crate::plan::{Claim, Plan, State};

const INI: &str = "configparser";

pub(super) struct Serialize {
    name: String,
    dataset: Option<Value>,
    pillar_key: Option<String>,
    serializer: String,
    options: Map,
    encoding: Option<Encoding>,
    create: bool,
    merges: bool,
    placement: Placement,
}

impl Serialize {
    pub(super) fn parse(arguments: &mut Arguments) -> Self {
        arguments.unsupported(&["deserializer_opts"]);
        let dataset = arguments.value("dataset", "The data to write.").cloned();
        reject_printed_null(arguments, "dataset");
        let pillar_key = arguments.text("dataset_pillar", "The pillar key to take the data from.");
        if dataset
            .as_ref()
            .map_or(pillar_key.is_none(), |dataset| dataset.is_truthy() && pillar_key.is_some())
        {
            arguments.reject("dataset", "give either `dataset` or `dataset_pillar`");
        }
        let serializer =
            arguments.text("serializer", "`yaml` (the default), `json` or `configparser`.");
        let formatter = arguments.text("formatter", "Another spelling of `serializer`.");
        if serializer.is_some() && formatter.is_some() {
            arguments.reject("formatter", "give only one of `serializer` and `formatter`");
        }
        let encoding = Encoding::parse(arguments);
        let serializer =
            serializer.or(formatter).map_or("yaml".to_owned(), |name| name.to_lowercase());
        let mut options = match serializer.as_str() {
            "json" => map! { "indent" => 2, "sort_keys" => true },
            "yaml" => map! { "default_flow_style" => false, "allow_unicode" => encoding.is_some() },
            _ => Map::new(),
        };
        options.extend(
            arguments.map("serializer_opts", "Options of Python's `yaml.dump` or `json.dumps`."),
        );
        let state = Self {
            name: path_name(arguments),
            dataset,
            pillar_key,
            serializer,
            options,
            encoding,
            create: arguments
                .flag("create", "Create the file if it is missing. On by default.")
                .unwrap_or(true),
            merges: arguments.is_set("merge_if_exists", "Merge the data into what the file holds."),
            placement: Placement::parse(arguments, "mode"),
        };
        if let Err(reason) = state.write(&Map::new().into()) {
            arguments.refuse("serializer", reason);
        }
        state
    }

    fn write(&self, data: &Value) -> Result<String, String> {
        match self.serializer.as_str() {
            INI if self.options.is_empty() => configparser::write(data),
            INI => Err(format!("push takes no `serializer_opts` for {INI}")),
            name @ ("json" | "yaml") => {
                serializers::serialize(name, data, &self.options).map_err(|error| error.to_string())
            }
            name => Err(format!("push writes yaml, json and {INI}, not {name}")),
        }
    }

    fn dataset(&self, facts: &Facts) -> Result<Value, PlanError> {
        let Some(key) = &self.pillar_key else {
            return Ok(self.dataset.clone().unwrap_or_default());
        };
        let pillar = Value::from(facts.host().renderer().pillar().clone());
        let found = traverse(&pillar, key, ":").filter(|value| !value.is_null());
        found.cloned().ok_or_else(|| PlanError::failed(format!("there is no pillar key `{key}`")))
    }

    fn content(&self, facts: &Facts) -> Result<Content, PlanError> {
        let (name, data) = (&self.name, self.dataset(facts)?);
        let old = if self.merges { facts.content(&facts.absolute(name)?)? } else { None };
        let bytes = match old.filter(|old| !old.trim_ascii().is_empty()) {
            None => (self.write(&data).map_err(PlanError::Failed)? + "\n").into_bytes(),
            Some(bytes) => {
                let old = match self.encoding {
                    Some(encoding) => Text::decode(encoding.decode(&bytes, name)?.as_bytes()),
                    None => Text::decode(&bytes),
                };
                let merged = self.merged(old.as_str(), data).map_err(|reason| {
                    PlanError::failed(format!("cannot merge into {name}: {reason}"))
                })?;
                if merged == old.as_str() {
                    return Ok(Content::Bytes(bytes));
                }
                old.encode(&merged)
            }
        };
        Ok(match self.encoding {
            Some(encoding) => encoding.encode(&bytes)?.into(),
            None => bytes.into(),
        })
    }

    fn merged(&self, text: &str, data: Value) -> Result<String, String> {
        let data = match self.serializer.as_str() {
            INI => return configparser::merge(text, &data),
            // The key 80 is the file's "80".
            "json" => json::load(&self.write(&data)?).map_err(|error| error.to_string())?,
            _ => data,
        };
        let document =
            Document::parse(&self.serializer, text).map_err(|error| error.to_string())?;
        let data = match (document.value().clone(), data) {
            (Value::Null, data) => data,
            (Value::Map(mut merged), Value::Map(new)) => {
                merge(&mut merged, new, false);
                merged.into()
            }
            _ => return Err("that takes a mapping, in the file and as the data".to_owned()),
        };
        document.updated(&data, &self.options).map_err(|error| error.to_string())
    }
}

impl State for Serialize {
    fn needs(&self, facts: &Facts, needs: &mut Needs) {
        self.placement.needs(facts, needs);
        needs.file(if self.merges { Aspect::Content } else { Aspect::Digest }, &self.name);
    }

    fn plan(&self, facts: &Facts) -> Result<Plan<'_>, PlanError> {
        let (name, path) = (&self.name, facts.absolute(&self.name)?);
        if !self.create && !facts.is_file(&path)? {
            return Ok(Plan::unchanged(format!("File {name} is missing, and `create` is off")));
        }
        let content = self.content(facts)?;
        let mut draft = Draft::new(facts);
        let options = self.placement.options(&mut draft, self.placement.mode)?;
        let changes = self.placement.draft(&mut draft, &path, &options, Some(|| Ok(content)))?;
        self.placement.conclude(draft, name, changes)
    }

    fn claims(&self) -> Vec<Claim> {
        vec![writes(&self.name)]
    }
}
