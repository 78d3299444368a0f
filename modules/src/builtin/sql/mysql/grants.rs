use std::collections::BTreeSet;

use itertools::Itertools;
use push_value::{Map, Value};

use super::{Account, Server, identifier, literal};
use crate::args::Arguments;
use crate::builtin::sql::object::{Managed, Object, Repair};
use crate::facts::PlanError;
use crate::plan::State;

const ALL: &str = "ALL PRIVILEGES";
const GRANT_OPTION: &str = "GRANT OPTION";
/// What every user has: no privilege.
const USAGE: &str = "USAGE";
const NO_SUCH_USER: &str = "ERROR 1141";
/// MySQL 8 never says `ALL` of the whole server: it lists this many, `CREATE ROLE` among them.
const ALL_OF_MYSQL: usize = 30;

/// Privileges with two names, of which MariaDB prints the second.
const SYNONYMS: [(&str, &str); 3] = [
    ("REPLICATION CLIENT", "BINLOG MONITOR"),
    ("REPLICATION REPLICA", "REPLICATION SLAVE"),
    ("REPLICA MONITOR", "SLAVE MONITOR"),
];

pub(super) fn present(arguments: &mut Arguments) -> impl State + use<> {
    let revokes_first =
        arguments.is_set("revoke_first", "Before granting, revoke what the user has there.");
    let requirement = requirement(arguments);
    let mut state = parse(arguments, true);
    state.object = Grant { revokes_first, requirement, ..state.object };
    state
}

pub(super) fn absent(arguments: &mut Arguments) -> impl State + use<> {
    parse(arguments, false)
}

fn parse(arguments: &mut Arguments, is_wanted: bool) -> Managed<Server, Grant> {
    let listed = arguments
        .list("grant", "The privileges, such as `select, insert (a, b)` or `all privileges`.");
    let mut privileges = Privilege::parse_all(&listed.join(",")).unwrap_or_default();
    if privileges.is_empty() {
        arguments.reject("grant", "`grant` must list privileges, such as `select, insert`");
    }
    if arguments.is_set("grant_option", "The privilege to grant the same to others, too.") {
        privileges.insert(Privilege::whole(GRANT_OPTION));
    }
    let escapes = arguments.flag(
        "escape",
        "Take `_` in the database's name as itself, not as a wildcard. On by default.",
    );
    let target = target(
        &arguments.required("database", "Such as `shop.*`, `shop.orders` or `*.*`."),
        escapes != Some(false),
    );
    if target.is_none() {
        arguments.reject("database", "`database` must be a database and a table, such as `shop.*`");
    }
    let object = Grant {
        account: Account::parse(
            arguments.required("user", "Whose privileges they are."),
            arguments,
        ),
        target: target.unwrap_or_default(),
        privileges,
        is_wanted,
        revokes_first: false,
        requirement: None,
    };
    Managed { noun: "Grant", name: arguments.name(), connection: Server::parse(arguments), object }
}

/// As `SHOW GRANTS` spells it.
fn target(text: &str, escapes: bool) -> Option<String> {
    let (database, table) = text.rsplit_once('.')?;
    let quote = |name: &str, is_pattern: bool| match (name, escapes) {
        ("*", _) => name.to_owned(),
        (_, true) if is_pattern => identifier(&name.replace('\\', "\\\\").replace('_', "\\_")),
        (_, true) => identifier(name),
        (_, false) => identifier(name.trim_matches('`')),
    };
    Some(format!("{}.{}", quote(database, table == "*"), quote(table, false)))
}

fn requirement(arguments: &mut Arguments) -> Option<String> {
    if arguments.peek("ssl_option").is_some_and(|options| !options.is_truthy()) {
        arguments.ignored(&["ssl_option"]);
        return None;
    }
    let about = "What to require of the user's connections when granting: `SSL`, `X509`, `CIPHER`, `ISSUER`, `SUBJECT`.";
    let mut parts = Vec::new();
    for (key, value) in arguments.map("ssl_option", about) {
        match key.to_string().to_uppercase().as_str() {
            key @ ("SSL" | "X509") => parts.extend(value.is_truthy().then(|| key.to_owned())),
            key @ ("CIPHER" | "ISSUER" | "SUBJECT") => {
                parts.push(format!("{key} {}", literal(&value.to_string())))
            }
            key => arguments.reject("ssl_option", format!("there is no `ssl_option` {key:?}")),
        }
    }
    (!parts.is_empty()).then(|| parts.join(" AND "))
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
struct Privilege {
    name: String,
    column: Option<String>,
}

impl Privilege {
    fn whole(name: &str) -> Self {
        Self { name: name.to_owned(), column: None }
    }

    /// `None` unless every name is made of plain words.
    fn parse_all(mut text: &str) -> Option<BTreeSet<Self>> {
        let mut privileges = BTreeSet::new();
        while !text.trim().is_empty() {
            let (words, rest) = text.split_at(text.find([',', '(']).unwrap_or(text.len()));
            let name = words.split_whitespace().join(" ").to_uppercase();
            let is_plain =
                name.bytes().all(|letter| letter.is_ascii_uppercase() || b" _".contains(&letter));
            if !is_plain || name.is_empty() || name.split(' ').any(|word| word == "ON") {
                return None;
            }
            let name = if name == "ALL" { ALL.to_owned() } else { name };
            text = rest;
            if let Some(inside) = rest.strip_prefix('(') {
                let (columns, after) = inside.split_once(')')?;
                let columns =
                    columns.split(',').map(|column| column.trim().trim_matches('`').to_lowercase());
                privileges.extend(
                    columns.map(|column| Self { name: name.clone(), column: Some(column) }),
                );
                text = after;
            } else {
                privileges.insert(Self { name, column: None });
            }
            text = text.trim_start_matches([',', ' ']);
        }
        Some(privileges)
    }

    fn is_among(&self, held: &BTreeSet<Self>) -> bool {
        let has = |name: &str| held.contains(&Self::whole(name));
        let has_all = has(ALL) || has("CREATE ROLE") && held.len() >= ALL_OF_MYSQL;
        held.contains(self)
            || has(&self.name)
            || has_all && self.name != GRANT_OPTION
            || SYNONYMS.iter().any(|(name, other)| *name == self.name && has(other))
    }

    fn sql(&self) -> String {
        let column = self.column.as_deref().map(|column| format!(" ({})", identifier(column)));
        format!("{}{}", self.name, column.unwrap_or_default())
    }
}

struct Grant {
    account: Account,
    target: String,
    privileges: BTreeSet<Privilege>,
    is_wanted: bool,
    revokes_first: bool,
    requirement: Option<String>,
}

impl Grant {
    fn held(&self, rows: &[Map]) -> BTreeSet<Privilege> {
        let on_target = format!(" ON {} TO ", self.target);
        let mut held = BTreeSet::new();
        for line in rows.iter().flat_map(|row| row.values()).filter_map(Value::as_str) {
            if let Some((listed, rest)) =
                line.strip_prefix("GRANT ").and_then(|line| line.split_once(&on_target))
            {
                held.extend(Privilege::parse_all(listed).unwrap_or_default());
                held.extend(
                    rest.contains(" WITH GRANT OPTION").then(|| Privilege::whole(GRANT_OPTION)),
                );
            }
        }
        held.remove(&Privilege::whole(USAGE));
        held
    }

    /// `ALL` must stand alone, so each privilege has its own statement.
    fn statements<'p>(
        &self,
        verb: &str,
        privileges: impl IntoIterator<Item = &'p Privilege>,
    ) -> Vec<String> {
        let (target, account) = (&self.target, self.account.sql());
        let preposition = if verb == "GRANT" { "TO" } else { "FROM" };
        let statement = |privilege: &Privilege| {
            format!("{verb} {} ON {target} {preposition} {account}", privilege.sql())
        };
        privileges.into_iter().map(statement).collect()
    }
}

impl Object for Grant {
    fn query(&self) -> String {
        format!("SHOW GRANTS FOR {}", self.account.sql())
    }

    fn is_lacking(&self, message: &str) -> bool {
        message.starts_with(NO_SUCH_USER)
    }

    fn repair(&self, rows: &[Map]) -> Result<Option<Repair>, PlanError> {
        let held = self.held(rows);
        if !self.is_wanted {
            let is_held =
                |privilege: &&Privilege| match (privilege.name.as_str(), &privilege.column) {
                    (ALL, _) => held.iter().any(|other| other.name != GRANT_OPTION),
                    (_, Some(_)) => held.contains(privilege),
                    (name, None) => name != USAGE && privilege.is_among(&held),
                };
            let statements = self.statements("REVOKE", self.privileges.iter().filter(is_held));
            return Ok(
                (!statements.is_empty()).then(|| Repair::new("revoked", "Absent", statements))
            );
        }
        if !rows.is_empty()
            && self
                .privileges
                .iter()
                .all(|privilege| privilege.name == USAGE || privilege.is_among(&held))
        {
            return Ok(None);
        }
        let requirement = self
            .requirement
            .iter()
            .map(|requirement| format!("ALTER USER {} REQUIRE {requirement}", self.account.sql()));
        let statements = requirement
            .chain(self.statements(
                "REVOKE",
                held.iter().filter(|old| self.revokes_first && !self.privileges.contains(old)),
            ))
            .chain(self.statements("GRANT", &self.privileges));
        let obstacle = rows.is_empty().then(|| format!("there is no user {}", self.account.sql()));
        Ok(Some(Repair { obstacle, ..Repair::new("made", "Present", statements.collect()) }))
    }
}
