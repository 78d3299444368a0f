//! MariaDB and MySQL, through their command-line client.

mod database;
mod grants;
mod user;

use push_value::Map;

use super::client::{Answer, CONNECT_TIMEOUT, Client, Dialect, message};
use super::object::Connection;
use super::{given, or_setting};
use crate::args::Arguments;
use crate::builtin::define;
use crate::host::Host;
use crate::plan::Definition;

pub(crate) const STATES: &[Definition] = &[
    define!("mysql_database.absent", "Drops a MariaDB or MySQL database.", database::absent),
    define!(
        "mysql_database.present",
        "Keeps a MariaDB or MySQL database there, with its character set.",
        database::present
    ),
    define!(
        "mysql_grants.absent",
        "Revokes privileges of a MariaDB or MySQL user.",
        grants::absent
    ),
    define!(
        "mysql_grants.present",
        "Grants privileges to a MariaDB or MySQL user.",
        grants::present
    ),
    define!("mysql_user.absent", "Drops a MariaDB or MySQL user.", user::absent),
    define!(
        "mysql_user.present",
        "Keeps a MariaDB or MySQL user there, with its password.",
        user::present
    ),
];

/// [`literal`] relies on backslashes.
pub(super) const STRICT: &str =
    "SET SESSION sql_mode = REPLACE(@@sql_mode, 'NO_BACKSLASH_ESCAPES', '');\n";
const DIVIDE: &str = "SELECT 'answer' AS next;\n";
const DIVIDER: &str = "next\nanswer\n";

struct Server {
    host: Option<String>,
    port: Option<String>,
    socket: Option<String>,
    user: Option<String>,
    password: Option<String>,
    database: Option<String>,
    option_file: Option<String>,
    /// A user and the password that the state gives it, which may be the very login.
    new_login: Option<(String, String)>,
}

impl Server {
    fn parse(arguments: &mut Arguments) -> Self {
        arguments.ignored(&["connection_charset", "connection_use_unicode", "connection_conv"]);
        arguments.unsupported(&["connection_ssl", "connection_default_group", "client_flags"]);
        Self {
            host: given(arguments, "connection_host", "The server's address."),
            port: given(arguments, "connection_port", "The server's port."),
            socket: given(arguments, "connection_unix_socket", "The server's socket."),
            user: given(arguments, "connection_user", "The user to connect as."),
            password: given(arguments, "connection_pass", "That user's password."),
            database: given(arguments, "connection_db", "The database to connect to."),
            option_file: given(
                arguments,
                "connection_default_file",
                "An option file that says how to connect.",
            ),
            new_login: None,
        }
    }

    /// With an option file of its own, a state takes nothing from the `mysql.*` settings.
    fn setting(&self, own: &Option<String>, host: &Host, name: &str) -> Option<String> {
        match self.option_file {
            Some(_) => own.clone(),
            None => or_setting(own, host, name),
        }
    }

    fn client_with(&self, host: &Host, password: Option<String>) -> Client {
        let option = |flag, own, name| Some(format!("--{flag}={}", self.setting(own, host, name)?));
        let chosen = [
            // A password in `~/.my.cnf` would win over the variable.
            option("defaults-file", &self.option_file, "mysql.default_file")
                .or(password.as_ref().map(|_| "--no-defaults".to_owned())),
            option("host", &self.host, "mysql.host"),
            option("port", &self.port, "mysql.port"),
            option("socket", &self.socket, "mysql.unix_socket"),
            option("user", &self.user, "mysql.user"),
            option("database", &self.database, "mysql.db"),
            Some(format!("--connect-timeout={CONNECT_TIMEOUT}")),
        ];
        // In binary mode the client has no commands of its own, such as the one that starts a shell.
        let fixed = [
            "--batch",
            "--column-names",
            "--unbuffered",
            "--binary-mode",
            "--default-character-set=utf8mb4",
        ];
        let command =
            ["mysql"].into_iter().chain(chosen.iter().flatten().map(String::as_str)).chain(fixed);
        Client::new(Dialect::Mysql, None, [("MYSQL_PWD", password)], command)
    }
}

impl Connection for Server {
    fn client(&self, host: &Host) -> Client {
        self.client_with(host, self.setting(&self.password, host, "mysql.pass"))
    }

    fn fallback(&self, host: &Host) -> Option<Client> {
        let (user, password) = self.new_login.as_ref()?;
        let login = self.setting(&self.user, host, "mysql.user");
        (login.as_ref().unwrap_or(&host.identity().user) == user)
            .then(|| self.client_with(host, Some(password.clone())))
    }
}

pub(super) fn questions<'a>(queries: impl Iterator<Item = &'a str>) -> String {
    [STRICT, DIVIDE].into_iter().chain(queries.flat_map(|sql| [sql, ";\n", DIVIDE])).collect()
}

/// Each answer is a line of column names and a line for each row, or else a complaint.
pub(super) fn answers(output: &str) -> Vec<Answer> {
    let answer = |text: &str| {
        if text.lines().any(|line| line.starts_with("ERROR ") && !line.contains('\t')) {
            return Err(message(text));
        }
        let mut lines = text.split_terminator('\n').map(|line| line.split('\t'));
        let columns = lines.next().into_iter().flatten();
        Ok(lines.map(|row| Map::from_iter(columns.clone().zip(row.map(unescape)))).collect())
    };
    let whole = output.split_inclusive(DIVIDER).filter_map(|text| text.strip_suffix(DIVIDER));
    whole.skip(1).map(answer).collect()
}

fn unescape(field: &str) -> String {
    let parts = field.split("\\\\").map(|part| part.replace("\\n", "\n").replace("\\t", "\t"));
    parts.collect::<Vec<_>>().join("\\")
}

fn identifier(name: &str) -> String {
    format!("`{}`", name.replace('`', "``"))
}

fn literal(text: &str) -> String {
    format!("'{}'", text.replace('\\', "\\\\").replace('\'', "''"))
}

/// A user, as it connects from somewhere.
struct Account {
    user: String,
    host: String,
}

impl Account {
    fn parse(user: String, arguments: &mut Arguments) -> Self {
        let host = arguments.text("host", "Where the user connects from. By default `localhost`.");
        // The server keeps a host's name in lower case.
        Self { user, host: host.as_deref().unwrap_or("localhost").to_lowercase() }
    }

    fn sql(&self) -> String {
        format!("{}@{}", literal(&self.user), literal(&self.host))
    }

    /// Picks its row of `mysql.user`.
    fn condition(&self) -> String {
        format!("User = {} AND Host = {}", literal(&self.user), literal(&self.host))
    }
}
