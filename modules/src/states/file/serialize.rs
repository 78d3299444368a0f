use push_compiler::{merge, serializers, traverse};
use push_value::{Map, Value, map};

use super::placement::Placement;
use super::{Encoding, path_name, writes};
use crate::content::Content;
use crate::edit::{Draft, Text};
use crate::facts::Aspect;
use crate::state::{Arguments, Claim, Plan, State};
use crate::states::ini::configparser;
use crate::{Facts, Needs, Stop};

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
        arguments.missing(&["deserializer_opts"]);
        let dataset = arguments.value("dataset", "The data to write.").cloned();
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

    fn dataset(&self, facts: &Facts) -> Result<Value, Stop> {
        let Some(key) = &self.pillar_key else {
            return Ok(self.dataset.clone().unwrap_or_default());
        };
        let pillar = Value::from(facts.host().renderer().pillar().clone());
        let found = traverse(&pillar, key, ":").filter(|value| !value.is_null());
        found.cloned().ok_or_else(|| Stop::failed(format!("there is no pillar key `{key}`")))
    }

    /// What the file holds now, as data.
    fn existing(&self, facts: &Facts) -> Result<Value, Stop> {
        let name = &self.name;
        let bytes = facts.content(&facts.absolute(name)?)?.unwrap_or_default();
        let text = match self.encoding {
            Some(encoding) => Text::decode(encoding.decode(&bytes, name)?.as_bytes()),
            None => Text::decode(&bytes),
        };
        match self.serializer.as_str() {
            _ if text.as_str().trim().is_empty() => Ok(Value::Null),
            INI => Ok(configparser::read(text.as_str()).into()),
            serializer => serializers::deserialize(serializer, text.as_str())
                .map_err(|error| Stop::failed(format!("cannot merge into {name}: {error}"))),
        }
    }

    /// `None` if merging would add nothing to the file.
    fn content(&self, facts: &Facts) -> Result<Option<Content>, Stop> {
        let existing = if self.merges { self.existing(facts)? } else { Value::Null };
        let data = match (&existing, self.dataset(facts)?) {
            (Value::Null, data) => data,
            (Value::Map(old), Value::Map(new)) => {
                let mut merged = old.clone();
                merge(&mut merged, new, false);
                merged.into()
            }
            _ => {
                return Err(Stop::failed(
                    "`merge_if_exists` takes a mapping, in the file and as the data",
                ));
            }
        };
        if data == existing {
            return Ok(None);
        }
        let text = self.write(&data).map_err(Stop::Failed)? + "\n";
        Ok(Some(match self.encoding {
            Some(encoding) => encoding.encode(text.as_bytes())?.into(),
            None => text.into(),
        }))
    }
}

impl State for Serialize {
    fn needs(&self, facts: &Facts, needs: &mut Needs) {
        self.placement.needs(facts, needs);
        needs.file(if self.merges { Aspect::Content } else { Aspect::Digest }, &self.name);
    }

    fn plan(&self, facts: &Facts) -> Result<Plan<'_>, Stop> {
        let (name, path) = (&self.name, facts.absolute(&self.name)?);
        if !self.create && !facts.is_file(&path)? {
            return Ok(Plan::unchanged(format!("File {name} is missing, and `create` is off")));
        }
        let content = self.content(facts)?.map(|content| || Ok(content));
        let mut draft = Draft::new(facts);
        let options = self.placement.options(&mut draft, self.placement.mode)?;
        let changes = self.placement.draft(&mut draft, &path, &options, content)?;
        self.placement.conclude(draft, name, changes)
    }

    fn claims(&self) -> Vec<Claim> {
        vec![writes(&self.name)]
    }
}
