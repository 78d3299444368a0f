use push_value::Map;

use super::{Server, clause, dropping, identifier, lookup};
use crate::args::Arguments;
use crate::builtin::sql::given;
use crate::builtin::sql::object::{Managed, Object, Repair};
use crate::facts::PlanError;
use crate::plan::State;

pub(super) fn present(arguments: &mut Arguments) -> impl State + use<> {
    let object = Schema {
        name: arguments.name(),
        owner: given(arguments, "owner", "The role that owns it when it is created."),
    };
    Managed { noun: "Schema", name: arguments.name(), connection: server(arguments), object }
}

pub(super) fn absent(arguments: &mut Arguments) -> impl State + use<> {
    let name = arguments.name();
    let query = query(&name);
    dropping("Schema", name, server(arguments), query, "")
}

fn server(arguments: &mut Arguments) -> Server {
    if arguments.peek("dbname").is_none() {
        arguments.reject("dbname", "`dbname` is required");
    }
    Server::named(arguments, ["user", "dbname", "db_host", "db_port", "db_user", "db_password"])
}

fn query(name: &str) -> String {
    lookup("pg_namespace", "nspname", name)
}

struct Schema {
    name: String,
    owner: Option<String>,
}

impl Object for Schema {
    fn query(&self) -> String {
        query(&self.name)
    }

    fn repair(&self, rows: &[Map]) -> Result<Option<Repair>, PlanError> {
        let owner = clause("AUTHORIZATION", &self.owner, identifier);
        let statement = format!("CREATE SCHEMA {}{owner}", identifier(&self.name));
        Ok(rows.is_empty().then(|| Repair::create(vec![statement])))
    }
}
