//! Talking to a database server through the host's own client. Questions to one server share one
//! process.

use itertools::Itertools;
use push_transport::{Input, Library, Reply, Script};
use push_value::Map;

use super::{mysql, postgres};
use crate::facts::{Fact, Facts, PlanError};
use crate::host::Host;
use crate::result::Error;

static CLIENTS: Library = Library::new("sql-clients", include_str!("clients.sh"));

/// Seconds to wait for a server to let the client in.
pub(super) const CONNECT_TIMEOUT: &str = "10";

/// The rows, or why there are none.
pub(super) type Answer = Result<Vec<Map>, String>;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Dialect {
    Postgres,
    Mysql,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Client {
    dialect: Dialect,
    script: Script,
}

impl Client {
    /// `command` runs as `user`, with those of the `variables` that have a value.
    pub(super) fn new<'a>(
        dialect: Dialect,
        user: Option<&str>,
        variables: impl IntoIterator<Item = (&'a str, Option<String>)>,
        command: impl IntoIterator<Item = impl AsRef<[u8]>>,
    ) -> Self {
        let settings =
            variables.into_iter().filter_map(|(name, value)| Some(format!("{name}={}", value?)));
        let script = Script::call(&CLIENTS, "client").arg(user.unwrap_or_default());
        Self { dialect, script: script.args(settings).arg("--").args(command) }
    }

    pub(super) fn ask<'f>(&self, facts: &'f Facts, sql: String) -> Result<&'f Answer, PlanError> {
        facts.get(&Query { client: self.clone(), sql })
    }

    /// Runs `statements` in order, stopping at the first that fails.
    pub(super) async fn execute(&self, host: &Host, statements: &[String]) -> Result<(), Error> {
        let preamble = match self.dialect {
            Dialect::Postgres => postgres::STRICT,
            Dialect::Mysql => mysql::STRICT,
        };
        let text: String =
            [preamble].into_iter().chain(statements.iter().flat_map(|sql| [sql, ";\n"])).collect();
        let result = host.run_tool(self.script.clone().input(Input::Bytes(text.into()))).await;
        Error::reason(result)?.map_or(Ok(()), |reason| Err(Error::Failed(message(&reason))))
    }

    fn asking(&self, queries: &[&Query]) -> Script {
        let queries = queries.iter().map(|query| query.sql.as_str());
        let (script, text) = match self.dialect {
            Dialect::Postgres => (self.script.clone(), postgres::questions(queries)),
            Dialect::Mysql => (self.script.clone().arg("--force"), mysql::questions(queries)),
        };
        script.input(Input::Bytes(text.into()))
    }
}

#[derive(Clone, PartialEq, Eq, Hash)]
struct Query {
    client: Client,
    sql: String,
}

impl Fact for Query {
    type Value = Answer;

    fn scripts(batch: &[Self]) -> Vec<Script> {
        let of =
            |client: &Client| batch.iter().filter(|query| query.client == *client).collect_vec();
        clients(batch).map(|client| client.asking(&of(client))).collect()
    }

    fn read(batch: &[Self], replies: &[Reply]) -> Result<Vec<Answer>, String> {
        let mut answers = vec![Err("the client gave no answer".to_owned()); batch.len()];
        for (client, reply) in clients(batch).zip(replies) {
            let text = reply.text();
            let given = match client.dialect {
                Dialect::Postgres => postgres::answers(&text),
                Dialect::Mysql => mysql::answers(&text),
            };
            let cut_short = std::iter::repeat_with(|| Err(message(&text)));
            let own = batch.iter().positions(|query| query.client == *client);
            own.zip(given.into_iter().chain(cut_short))
                .for_each(|(index, answer)| answers[index] = answer);
        }
        Ok(answers)
    }
}

fn clients(batch: &[Query]) -> impl Iterator<Item = &Client> {
    batch.iter().map(|query| &query.client).unique()
}

/// The client's own words, without the statements and rows around them: those may hold a secret.
pub(super) fn message(output: &str) -> String {
    // A message of psql's may take several lines, and is the last thing that it prints.
    if let Some((_, message)) = format!("\n{output}").rsplit_once("\npsql:") {
        let numbered = message.strip_prefix("<stdin>:").and_then(|rest| rest.split_once(' '));
        return numbered.map_or(message, |(_, rest)| rest).trim().to_owned();
    }
    let error = output.lines().rfind(|line| line.starts_with("ERROR "));
    let line = error.or(output.lines().last());
    line.unwrap_or("the client ended without a word").to_owned()
}
