use push_value::Map;

use super::{Server, clause, dropping, identifier, literal, lookup};
use crate::args::Arguments;
use crate::builtin::sql::given;
use crate::builtin::sql::object::{Managed, Object, Repair, is_true, text};
use crate::facts::PlanError;
use crate::plan::State;

pub(super) fn present(arguments: &mut Arguments) -> impl State + use<> {
    arguments.unsupported(&["owner_recurse"]);
    let object = Database {
        name: arguments.name(),
        owner: given(arguments, "owner", "The role that owns it."),
        tablespace: given(arguments, "tablespace", "Its default tablespace."),
        template: given(arguments, "template", "The database to copy when it is created."),
        encoding: given(arguments, "encoding", "Its encoding, which cannot change later."),
        collation: given(arguments, "lc_collate", "Its sort order, which cannot change later."),
        character_classes: given(
            arguments,
            "lc_ctype",
            "Its character classes, which cannot change later.",
        ),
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
    let query = lookup("pg_database", "datname", &name);
    let sessions =
        format!("pg_stat_activity WHERE datname = {} AND pid <> pg_backend_pid()", literal(&name));
    let mut state = dropping("Database", name, Server::parse(arguments), query, "");
    state.object.statements.insert(0, format!("SELECT pg_terminate_backend(pid) FROM {sessions}"));
    state
}

struct Database {
    name: String,
    owner: Option<String>,
    tablespace: Option<String>,
    template: Option<String>,
    encoding: Option<String>,
    collation: Option<String>,
    character_classes: Option<String>,
}

impl Object for Database {
    fn query(&self) -> String {
        format!(
            "SELECT pg_get_userbyid(datdba) AS owner, spcname AS tablespace, datcollate, datctype, \
             encoding = pg_char_to_encoding({}) AS has_encoding \
             FROM pg_database JOIN pg_tablespace t ON t.oid = dattablespace WHERE datname = {}",
            literal(self.encoding.as_deref().unwrap_or_default()),
            literal(&self.name)
        )
    }

    fn repair(&self, rows: &[Map]) -> Result<Option<Repair>, PlanError> {
        let name = identifier(&self.name);
        let Some(row) = rows.first() else {
            let options = [
                clause("OWNER", &self.owner, identifier),
                clause("TABLESPACE", &self.tablespace, identifier),
                clause("TEMPLATE", &self.template, identifier),
                clause("ENCODING", &self.encoding, literal),
                clause("LC_COLLATE", &self.collation, literal),
                clause("LC_CTYPE", &self.character_classes, literal),
            ];
            return Ok(Some(Repair::create(vec![format!(
                "CREATE DATABASE {name}{}",
                options.concat()
            )])));
        };
        let other = |wanted: &Option<String>, column| {
            wanted.clone().filter(|wanted| wanted != text(row, column))
        };
        if self.encoding.is_some() && !is_true(row, "has_encoding")
            || other(&self.collation, "datcollate")
                .or(other(&self.character_classes, "datctype"))
                .is_some()
        {
            return Err(PlanError::failed(format!(
                "Database {} has another encoding or locale, which cannot be changed",
                self.name
            )));
        }
        let actions = [
            clause("OWNER TO", &other(&self.owner, "owner"), identifier),
            clause("SET TABLESPACE", &other(&self.tablespace, "tablespace"), identifier),
        ];
        let actions = actions.iter().filter(|action| !action.is_empty());
        let statements: Vec<_> =
            actions.map(|action| format!("ALTER DATABASE {name}{action}")).collect();
        Ok((!statements.is_empty())
            .then(|| Repair::new("updated", "Parameters changed", statements)))
    }
}
