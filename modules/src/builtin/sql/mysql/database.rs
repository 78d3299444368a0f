use push_value::{Map, map};

use super::{Server, identifier, literal};
use crate::args::Arguments;
use crate::builtin::sql::given;
use crate::builtin::sql::object::{Managed, Object, Repair, Unwanted, text};
use crate::facts::PlanError;
use crate::plan::State;

pub(super) fn present(arguments: &mut Arguments) -> impl State + use<> {
    let object = Database {
        name: arguments.name(),
        character_set: given(arguments, "character_set", "Its default character set."),
        collation: given(arguments, "collate", "Its default collation."),
    };
    Managed {
        noun: "Database",
        name: arguments.name(),
        connection: Server::parse(arguments),
        object,
    }
}

pub(super) fn absent(arguments: &mut Arguments) -> impl State + use<> {
    let name = arguments.name();
    if ["mysql", "information_schema"].contains(&name.as_str()) {
        arguments.reject("name", format!("push will not drop the server's own database {name}"));
    }
    let object = Unwanted {
        home: None,
        query: query(&name),
        statements: vec![format!("DROP DATABASE {}", identifier(&name))],
    };
    Managed { noun: "Database", name, connection: Server::parse(arguments), object }
}

fn query(name: &str) -> String {
    format!(
        "SELECT default_character_set_name AS character_set, default_collation_name AS `collate` \
         FROM information_schema.schemata WHERE schema_name = {}",
        literal(name)
    )
}

struct Database {
    name: String,
    character_set: Option<String>,
    collation: Option<String>,
}

impl Object for Database {
    fn query(&self) -> String {
        query(&self.name)
    }

    fn repair(&self, rows: &[Map]) -> Result<Option<Repair>, PlanError> {
        let settings = [
            ("character_set", "CHARACTER SET", &self.character_set),
            ("collate", "COLLATE", &self.collation),
        ];
        let (mut definition, mut changes) =
            (format!("DATABASE {}", identifier(&self.name)), Map::new());
        for (column, keyword, wanted) in settings {
            let Some(wanted) = wanted else { continue };
            definition += &format!(" {keyword} {}", literal(wanted));
            if let Some(before) = rows
                .first()
                .map(|row| text(row, column))
                .filter(|before| spelling(before) != spelling(wanted))
            {
                changes.set(column, map! { "before" => before, "now" => wanted });
            }
        }
        if rows.is_empty() {
            return Ok(Some(Repair::create(vec![format!("CREATE {definition}")])));
        }
        Ok((!changes.is_empty()).then(|| Repair {
            is_bare: true,
            ..Repair::new("updated", changes, vec![format!("ALTER {definition}")])
        }))
    }
}

/// Newer servers answer `utf8mb3` for `utf8`.
fn spelling(name: &str) -> String {
    name.to_lowercase().replace("utf8mb3", "utf8")
}
