//! The execution functions `postgres.*`. Unlike Salt's they fail when the server cannot be asked.

use super::role::Role;
use super::{Server, lookup};
use crate::args::{Arguments, Function};
use crate::builtin::sql::object::Connection;
use crate::facts::{Facts, PlanError, observe, observing};
use crate::host::Action;

pub(crate) const FUNCTIONS: &[Function] = &[
    Function::new(
        "postgres.db_exists(name, user, host, port, maintenance_db, password, runas)",
        "Whether a PostgreSQL database exists.",
        |arguments| exists(arguments, "pg_database", "datname"),
    ),
    Function::new(
        "postgres.user_create(username, user, host, port, maintenance_db, password, createdb, createroles, inherit, login, \
         connlimit, encrypted, superuser, replication, rolepassword, valid_until, groups, runas)",
        "Creates a PostgreSQL role; false if there is one of that name.",
        user_create,
    ),
    Function::new(
        "postgres.user_exists(name, user, host, port, maintenance_db, password, runas)",
        "Whether a PostgreSQL role exists.",
        |arguments| exists(arguments, "pg_roles", "rolname"),
    ),
];

fn server(arguments: &mut Arguments) -> Server {
    Server::named(arguments, ["runas", "maintenance_db", "host", "port", "user", "password"])
}

fn finds(facts: &Facts, server: &Server, query: &str) -> Result<bool, PlanError> {
    let answer = server.client(facts.host()).ask(facts, query.to_owned())?;
    Ok(!answer.as_ref().map_err(PlanError::failed)?.is_empty())
}

fn exists(arguments: &mut Arguments, catalog: &str, column: &str) -> Action {
    let (query, server) =
        (lookup(catalog, column, &arguments.required("name", "Its name.")), server(arguments));
    observing(move |facts| finds(facts, &server, &query))
}

fn user_create(arguments: &mut Arguments) -> Action {
    let name = arguments.required("username", "The role's name.");
    let limit: Option<i32> =
        arguments.number("connlimit", "How many sessions it may have at once.");
    let limit = limit.map(|limit| format!(" CONNECTION LIMIT {limit}")).unwrap_or_default();
    let (query, server) = (lookup("pg_roles", "rolname", &name), server(arguments));
    let role = Role::parse(name, true, "rolepassword", arguments);
    Action::new(|host| async move {
        let view = |facts: &Facts| {
            (!finds(facts, &server, &query)?).then(|| role.creation(&limit)).transpose()
        };
        let Some(statements) = observe(&host, view).await? else {
            return Ok(false);
        };
        server.client(&host).execute(&host, &statements).await.map(|()| true)
    })
}
