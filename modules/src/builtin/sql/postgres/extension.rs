use push_value::Map;

use super::{Server, clause, dropping, identifier, literal, lookup};
use crate::args::Arguments;
use crate::builtin::sql::given;
use crate::builtin::sql::object::{Managed, Object, Repair, is_true, text};
use crate::facts::PlanError;
use crate::plan::State;

pub(super) fn present(arguments: &mut Arguments) -> impl State + use<> {
    arguments.ignored(&["if_not_exists"]);
    arguments.unsupported(&["from_version"]);
    let object = Extension {
        name: arguments.name(),
        schema: given(arguments, "schema", "The schema for its objects."),
        version: given(
            arguments,
            "ext_version",
            "The version to install, or to update an older one to.",
        ),
    };
    Managed {
        noun: "Extension",
        name: arguments.name(),
        connection: Server::parse(arguments),
        object,
    }
}

pub(super) fn absent(arguments: &mut Arguments) -> impl State + use<> {
    arguments.ignored(&["if_exists"]);
    let cascades =
        arguments.flag("cascade", "Drop what depends on it too. On by default.") != Some(false);
    let restricts = arguments.is_set("restrict", "Fail if anything depends on it.");
    let name = arguments.name();
    let query = lookup("pg_extension", "extname", &name);
    let ending = if cascades && !restricts { " CASCADE" } else { "" };
    dropping("Extension", name, Server::parse(arguments), query, ending)
}

struct Extension {
    name: String,
    schema: Option<String>,
    version: Option<String>,
}

impl Object for Extension {
    fn query(&self) -> String {
        format!(
            "SELECT extversion, extrelocatable, nspname FROM pg_extension \
             JOIN pg_namespace n ON n.oid = extnamespace WHERE extname = {}",
            literal(&self.name)
        )
    }

    fn repair(&self, rows: &[Map]) -> Result<Option<Repair>, PlanError> {
        let name = identifier(&self.name);
        let Some(row) = rows.first() else {
            let options = clause("SCHEMA", &self.schema, identifier)
                + &clause("VERSION", &self.version, literal);
            return Ok(Some(Repair::new(
                "installed",
                "Installed",
                vec![format!("CREATE EXTENSION {name}{options}")],
            )));
        };
        let schema = self
            .schema
            .iter()
            .filter(|schema| is_true(row, "extrelocatable") && *schema != text(row, "nspname"));
        let version = self
            .version
            .iter()
            .filter(|version| numbers(text(row, "extversion")) < numbers(version));
        let statements: Vec<_> = (schema
            .map(|schema| format!("ALTER EXTENSION {name} SET SCHEMA {}", identifier(schema))))
        .chain(
            version.map(|version| format!("ALTER EXTENSION {name} UPDATE TO {}", literal(version))),
        )
        .collect();
        Ok((!statements.is_empty()).then(|| Repair::new("updated", "Upgraded", statements)))
    }
}

fn numbers(version: &str) -> Vec<u64> {
    let parts = version.split(|letter: char| !letter.is_ascii_digit());
    parts.filter_map(|digits| digits.parse().ok()).collect()
}
