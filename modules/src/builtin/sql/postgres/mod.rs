//! PostgreSQL, through `psql`.

mod calls;
mod cluster;
mod database;
mod extension;
mod password;
mod privileges;
mod role;
mod schema;
mod tablespace;

pub(crate) use calls::FUNCTIONS;

use push_value::Value;

use super::client::{Answer, CONNECT_TIMEOUT, Client, Dialect, message};
use super::object::{Connection, Managed, Unwanted};
use super::{given, or_setting};
use crate::args::Arguments;
use crate::builtin::define;
use crate::host::Host;
use crate::plan::Definition;

pub(crate) const STATES: &[Definition] = &[
    define!(
        "postgres_cluster.absent",
        "Stops and removes one of Debian's PostgreSQL clusters, with its data.",
        cluster::Cluster::absent
    ),
    define!(
        "postgres_cluster.present",
        "Creates one of Debian's PostgreSQL clusters.",
        cluster::Cluster::present
    ),
    define!(
        "postgres_database.absent",
        "Drops a PostgreSQL database, ending its sessions.",
        database::absent
    ),
    define!(
        "postgres_database.present",
        "Keeps a PostgreSQL database there, with its owner.",
        database::present
    ),
    define!(
        "postgres_extension.absent",
        "Drops an extension from a PostgreSQL database.",
        extension::absent
    ),
    define!(
        "postgres_extension.present",
        "Keeps an extension in a PostgreSQL database.",
        extension::present
    ),
    define!("postgres_group.absent", "Drops a PostgreSQL role.", role::absent),
    define!(
        "postgres_group.present",
        "Keeps a PostgreSQL role that by default cannot log in.",
        |arguments| role::present(arguments, false)
    ),
    define!(
        "postgres_privileges.absent",
        "Revokes a PostgreSQL role's privileges or membership.",
        privileges::absent
    ),
    define!(
        "postgres_privileges.present",
        "Grants a PostgreSQL role privileges or a membership.",
        privileges::present
    ),
    define!("postgres_schema.absent", "Drops an empty PostgreSQL schema.", schema::absent),
    define!(
        "postgres_schema.present",
        "Creates a schema in a PostgreSQL database.",
        schema::present
    ),
    define!("postgres_tablespace.absent", "Drops a PostgreSQL tablespace.", tablespace::absent),
    define!(
        "postgres_tablespace.present",
        "Keeps a PostgreSQL tablespace, with its owner and options.",
        tablespace::present
    ),
    define!("postgres_user.absent", "Drops a PostgreSQL role.", role::absent),
    define!(
        "postgres_user.present",
        "Keeps a PostgreSQL role that by default can log in.",
        |arguments| role::present(arguments, true)
    ),
];

pub(super) const STRICT: &str = "\\set ON_ERROR_STOP on\n";
const ROWS: &str = "rows ";
const END: &str = "end-of-answer";

struct Server {
    runas: Option<String>,
    database: Option<String>,
    host: Option<String>,
    port: Option<String>,
    user: Option<String>,
    password: Option<String>,
}

impl Server {
    fn parse(arguments: &mut Arguments) -> Self {
        Self::named(
            arguments,
            ["user", "maintenance_db", "db_host", "db_port", "db_user", "db_password"],
        )
    }

    /// States and functions have different names for the same things.
    fn named(
        arguments: &mut Arguments,
        [runas, database, host, port, user, password]: [&'static str; 6],
    ) -> Self {
        Self {
            runas: given(
                arguments,
                runas,
                "The host's user who runs `psql`. By default `postgres`, for a local server.",
            ),
            database: given(arguments, database, "The database to connect to."),
            host: given(arguments, host, "The server's address, or the folder of its socket."),
            port: given(arguments, port, "The server's port."),
            user: given(arguments, user, "The role to connect as."),
            password: given(arguments, password, "That role's password."),
        }
    }
}

impl Connection for Server {
    fn client(&self, host: &Host) -> Client {
        let address = or_setting(&self.host, host, "postgres.host");
        let is_local = address.as_ref().is_none_or(|address| address.starts_with('/'));
        let runas = self.runas.as_deref().or(is_local.then_some("postgres"));
        let database = or_setting(&self.database, host, "postgres.maintenance_db");
        // As a variable the database's name is never taken for a connection string.
        let variables = [
            ("PGDATABASE", database.or(Some("postgres".to_owned()))),
            ("PGHOST", address),
            ("PGPORT", or_setting(&self.port, host, "postgres.port")),
            ("PGUSER", or_setting(&self.user, host, "postgres.user")),
            ("PGPASSWORD", or_setting(&self.password, host, "postgres.pass")),
            ("PGCLIENTENCODING", Some("UTF8".to_owned())),
            ("PGCONNECT_TIMEOUT", Some(CONNECT_TIMEOUT.to_owned())),
        ];
        let program = or_setting(&None, host, "postgres.bins_dir")
            .map_or("psql".to_owned(), |folder| format!("{folder}/psql"));
        let options = [
            "--no-psqlrc",
            "--no-password",
            "--quiet",
            "--no-align",
            "--tuples-only",
            "--set=VERBOSITY=terse",
            "--file=-",
        ];
        let other_user = runas.filter(|user| *user != host.identity().user);
        Client::new(
            Dialect::Postgres,
            other_user,
            variables,
            [program.as_str()].into_iter().chain(options),
        )
    }
}

/// Each answer is one line of JSON, or a complaint; a mistake in one does not spoil the next.
pub(super) fn questions<'a>(queries: impl Iterator<Item = &'a str>) -> String {
    let question = |sql| {
        format!(
            "SELECT '{ROWS}' || coalesce(jsonb_agg(found), '[]')::text FROM ({sql}) found;\n\\echo {END}\n"
        )
    };
    queries.map(question).collect()
}

pub(super) fn answers(output: &str) -> Vec<Answer> {
    let answer = |text: &str| {
        let json = text.lines().find_map(|line| line.strip_prefix(ROWS));
        let rows: Vec<Value> = serde_json::from_str(json.ok_or_else(|| message(text))?)
            .map_err(|error| format!("psql's answer is not JSON: {error}"))?;
        Ok(rows.iter().filter_map(Value::as_map).cloned().collect())
    };
    let end = format!("\n{END}\n");
    let whole = output.split_inclusive(&end).filter_map(|text| text.strip_suffix(&end));
    whole.map(answer).collect()
}

fn identifier(name: &str) -> String {
    format!("\"{}\"", name.replace('"', "\"\""))
}

/// In the form that means the same whatever `standard_conforming_strings` is.
fn literal(text: &str) -> String {
    format!("E'{}'", text.replace('\\', "\\\\").replace('\'', "''"))
}

/// ` KEYWORD value`, if there is a value.
fn clause(keyword: &str, value: &Option<String>, quote: fn(&str) -> String) -> String {
    value.as_deref().map_or_else(String::new, |value| format!(" {keyword} {}", quote(value)))
}

/// The query for whether a catalog has `name` in a column.
fn lookup(catalog: &str, column: &str, name: &str) -> String {
    format!("SELECT 1 FROM pg_catalog.{catalog} WHERE {column} = {}", literal(name))
}

fn dropping(
    noun: &'static str,
    name: String,
    connection: Server,
    query: String,
    ending: &str,
) -> Managed<Server, Unwanted> {
    let statements = vec![format!("DROP {noun} {}{ending}", identifier(&name))];
    let home = connection.database.clone().filter(|_| ["Schema", "Extension"].contains(&noun));
    Managed { noun, name, connection, object: Unwanted { query, home, statements } }
}
