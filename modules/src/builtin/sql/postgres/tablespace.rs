use std::path::Path;

use itertools::Itertools;
use push_value::{Map, Value};

use super::{Server, clause, dropping, identifier, literal, lookup};
use crate::args::Arguments;
use crate::builtin::sql::given;
use crate::builtin::sql::object::{Managed, Object, Repair, text};
use crate::facts::PlanError;
use crate::plan::State;

pub(super) fn present(arguments: &mut Arguments) -> impl State + use<> {
    let object = Tablespace {
        name: arguments.name(),
        folder: arguments
            .required("directory", "Its folder, which must be there and cannot change later."),
        owner: given(arguments, "owner", "The role that owns it."),
        options: arguments.map("options", "Options such as `random_page_cost`."),
    };
    Managed {
        noun: "Tablespace",
        name: arguments.name(),
        connection: Server::parse(arguments),
        object,
    }
}

pub(super) fn absent(arguments: &mut Arguments) -> impl State + use<> {
    let name = arguments.name();
    let query = lookup("pg_tablespace", "spcname", &name);
    dropping("Tablespace", name, Server::parse(arguments), query, "")
}

struct Tablespace {
    name: String,
    folder: String,
    owner: Option<String>,
    options: Map,
}

impl Object for Tablespace {
    fn query(&self) -> String {
        format!(
            "SELECT pg_get_userbyid(spcowner) AS owner, pg_tablespace_location(oid) AS folder, spcoptions \
             FROM pg_tablespace WHERE spcname = {}",
            literal(&self.name)
        )
    }

    fn repair(&self, rows: &[Map]) -> Result<Option<Repair>, PlanError> {
        let name = identifier(&self.name);
        let Some(row) = rows.first() else {
            let (owner, options) =
                (clause("OWNER", &self.owner, identifier), setting("WITH", &self.options));
            let statement = format!(
                "CREATE TABLESPACE {name}{owner} LOCATION {}{}",
                literal(&self.folder),
                options.unwrap_or_default()
            );
            return Ok(Some(Repair::create(vec![statement])));
        };
        let folder = text(row, "folder");
        if Path::new(folder) != Path::new(&self.folder) {
            return Err(PlanError::failed(format!(
                "Tablespace {} is in {folder}, and cannot be moved",
                self.name
            )));
        }
        let (mut statements, mut changes) = (Vec::new(), Map::new());
        if let Some(owner) = self.owner.as_ref().filter(|owner| *owner != text(row, "owner")) {
            statements.push(format!("ALTER TABLESPACE {name} OWNER TO {}", identifier(owner)));
            changes.set("owner", owner);
        }
        let current = row.get("spcoptions").and_then(Value::as_list).unwrap_or_default();
        let mut options = self.options.clone();
        options.retain(|key, value| !current.contains(&format!("{key}={value}").into()));
        if let Some(setting) = setting("SET", &options) {
            statements.push(format!("ALTER TABLESPACE {name}{setting}"));
            changes.set("options", options);
        }
        Ok((!changes.is_empty()).then(|| Repair::new("updated", changes, statements)))
    }
}

fn setting(keyword: &str, options: &Map) -> Option<String> {
    let pair = |(key, value): (&Value, &Value)| {
        format!("{} = {}", identifier(&key.to_string()), literal(&value.to_string()))
    };
    (!options.is_empty()).then(|| format!(" {keyword} ({})", options.iter().map(pair).join(", ")))
}
