use push_value::Map;
use sha1::{Digest, Sha1};

use super::{Account, Server, identifier, literal};
use crate::args::Arguments;
use crate::builtin::sql::given;
use crate::builtin::sql::object::{Managed, Object, Repair, Unwanted, text};
use crate::facts::PlanError;
use crate::plan::State;

const NATIVE: &str = "mysql_native_password";

pub(super) fn present(arguments: &mut Arguments) -> impl State + use<> {
    arguments.ignored(&["password_column"]);
    let name = arguments.name();
    let password = given(arguments, "password", "The password, which is hashed before it is sent.");
    let hash = given(arguments, "password_hash", "The password's hash.");
    let plugin = given(
        arguments,
        "auth_plugin",
        "The plugin that `password_hash` is for. By default `mysql_native_password`.",
    );
    let plugin = plugin.unwrap_or_else(|| NATIVE.to_owned());
    let may_lack_password =
        arguments.is_set("allow_passwordless", "Let the user have no password.");
    let uses_socket = arguments
        .is_set("unix_socket", "Let in the host's user of the same name, over the socket.");
    if password.is_some() && plugin != NATIVE {
        arguments.refuse(
            "auth_plugin",
            format!("push cannot check a `password` for {plugin}; give `password_hash`"),
        );
    }
    let hash = password.as_deref().map(native_hash).or(hash);
    if hash.is_none() && !may_lack_password && !uses_socket {
        arguments.reject(
            "password",
            "give `password`, `password_hash`, `unix_socket` or `allow_passwordless`",
        );
    }
    let object = User {
        account: Account::parse(name.clone(), arguments),
        login: (!uses_socket).then(|| (plugin, hash.unwrap_or_default())),
    };
    let connection = Server {
        new_login: password.map(|password| (name.clone(), password)),
        ..Server::parse(arguments)
    };
    Managed { noun: "User", name, connection, object }
}

pub(super) fn absent(arguments: &mut Arguments) -> impl State + use<> {
    let account = Account::parse(arguments.name(), arguments);
    let object = Unwanted {
        home: None,
        query: format!("SELECT 1 FROM mysql.user WHERE {}", account.condition()),
        statements: vec![format!("DROP USER {}", account.sql())],
    };
    Managed { noun: "User", name: account.user, connection: Server::parse(arguments), object }
}

struct User {
    account: Account,
    /// The plugin and its hash; `None` for the socket.
    login: Option<(String, String)>,
}

impl Object for User {
    /// One row, whether or not there is such a user.
    fn query(&self) -> String {
        format!(
            "SELECT VERSION() AS version, u.User IS NOT NULL AS is_there, plugin, authentication_string AS hash \
             FROM (SELECT 1) one LEFT JOIN mysql.user u ON {}",
            self.account.condition()
        )
    }

    fn repair(&self, rows: &[Map]) -> Result<Option<Repair>, PlanError> {
        let row = rows.first().ok_or_else(|| PlanError::failed("the server's answer is empty"))?;
        let (plugin, hash) = match &self.login {
            Some((plugin, hash)) => (plugin.as_str(), hash.as_str()),
            None if text(row, "version").contains("MariaDB") => ("unix_socket", ""),
            None => ("auth_socket", ""),
        };
        let secret = if hash.is_empty() { String::new() } else { format!(" AS {}", literal(hash)) };
        let definition =
            format!("USER {} IDENTIFIED WITH {}{secret}", self.account.sql(), identifier(plugin));
        Ok(if text(row, "is_there") != "1" {
            Some(Repair::create(vec![format!("CREATE {definition}")]))
        } else {
            let differs = (text(row, "plugin"), text(row, "hash")) != (plugin, hash);
            differs.then(|| Repair::new("updated", "Updated", vec![format!("ALTER {definition}")]))
        })
    }
}

fn native_hash(password: &str) -> String {
    format!("*{}", hex::encode_upper(Sha1::digest(Sha1::digest(password))))
}
