use push_value::{Map, Value};

use super::password::Method;
use super::{Server, clause, dropping, identifier, literal, lookup};
use crate::args::Arguments;
use crate::builtin::sql::given;
use crate::builtin::sql::object::{Managed, Object, Repair, is_true, text};
use crate::facts::PlanError;
use crate::plan::State;

/// Each attribute's argument, keyword, column and description.
const ATTRIBUTES: [(&str, &str, &str, &str); 6] = [
    ("createdb", "CREATEDB", "rolcreatedb", "Whether it may create databases."),
    ("inherit", "INHERIT", "rolinherit", "Whether it has the privileges of its groups."),
    ("login", "LOGIN", "rolcanlogin", "Whether it may log in."),
    ("createroles", "CREATEROLE", "rolcreaterole", "Whether it may create roles."),
    ("replication", "REPLICATION", "rolreplication", "Whether it may start replication."),
    ("superuser", "SUPERUSER", "rolsuper", "Whether it is a superuser."),
];

pub(super) fn present(arguments: &mut Arguments, is_user: bool) -> impl State + use<> {
    let name = arguments.name();
    let object = Role {
        first_password: arguments
            .text("default_password", "A password to set only when the role is created."),
        refreshes_password: arguments.is_set(
            "refresh_password",
            "Set the password on every run, where its hash cannot be read.",
        ),
        ..Role::parse(name.clone(), is_user, "password", arguments)
    };
    Managed { noun: "Role", name, connection: Server::parse(arguments), object }
}

pub(super) fn absent(arguments: &mut Arguments) -> impl State + use<> {
    let name = arguments.name();
    let query = lookup("pg_roles", "rolname", &name);
    dropping("Role", name, Server::parse(arguments), query, "")
}

pub(super) struct Role {
    name: String,
    is_user: bool,
    attributes: [Option<bool>; 6],
    method: Method,
    password: Option<String>,
    first_password: Option<String>,
    refreshes_password: bool,
    valid_until: Option<String>,
    groups: Vec<String>,
}

impl Role {
    pub(super) fn parse(
        name: String,
        is_user: bool,
        password: &'static str,
        arguments: &mut Arguments,
    ) -> Self {
        let groups = arguments.list("groups", "Roles to be a member of. It leaves none.");
        let about = "How to hash the password: `md5` (the default) or `scram-sha-256`; `False` leaves it to the server.";
        let method =
            arguments.typed("encrypted", about, "md5, scram-sha-256 or False", Method::parse);
        let about = "The password, plain or hashed; `False` for none.";
        let password =
            arguments.value(password, about).filter(|password| password.as_str() != Some(""));
        Self {
            name,
            is_user,
            attributes: ATTRIBUTES.map(|(name, _, _, about)| arguments.flag(name, about)),
            method: method.unwrap_or_default(),
            password: password.map(|password| {
                if password.as_bool() == Some(false) { String::new() } else { password.to_string() }
            }),
            first_password: None,
            refreshes_password: false,
            valid_until: given(
                arguments,
                "valid_until",
                "When the password expires, or `infinity`.",
            ),
            groups: groups
                .iter()
                .flat_map(|group| group.split_terminator(','))
                .map(str::to_owned)
                .collect(),
        }
    }

    /// `more` are further options for `CREATE ROLE`.
    pub(super) fn creation(&self, more: &str) -> Result<Vec<String>, PlanError> {
        let mut options = more.to_owned();
        for ((name, keyword, ..), wanted) in ATTRIBUTES.into_iter().zip(self.attributes) {
            let wanted = wanted.or((name == "login").then_some(self.is_user));
            options.extend(wanted.map(|wanted| attribute(keyword, wanted)));
        }
        if let Some(password) = self.password.as_ref().or(self.first_password.as_ref()) {
            options += &self.password_clause(password)?;
        }
        options += &clause("VALID UNTIL", &self.valid_until, literal);
        Ok(self.transaction("CREATE", &options, &self.groups))
    }

    fn password_clause(&self, password: &str) -> Result<String, PlanError> {
        Ok(match password {
            "" => " PASSWORD NULL".to_owned(),
            password => {
                format!(" PASSWORD {}", literal(&self.method.verifier(&self.name, password)?))
            }
        })
    }

    fn transaction(&self, verb: &str, options: &str, groups: &[String]) -> Vec<String> {
        let role = identifier(&self.name);
        let own = (!options.is_empty()).then(|| format!("{verb} ROLE {role}{options}"));
        let grants = groups.iter().map(|group| format!("GRANT {} TO {role}", identifier(group)));
        ["BEGIN".to_owned()]
            .into_iter()
            .chain(own)
            .chain(grants)
            .chain(["COMMIT".to_owned()])
            .collect()
    }
}

impl Object for Role {
    fn query(&self) -> String {
        // Only a superuser may read the catalog that has the hashes.
        let catalog = if self.password.is_some() && !self.refreshes_password {
            "pg_authid"
        } else {
            "pg_roles"
        };
        let expiry = self.valid_until.as_deref().map_or("NULL".to_owned(), literal);
        format!(
            "SELECT r.*, rolvaliduntil = {expiry}::timestamptz AS expires_right, \
             ARRAY(SELECT pg_get_userbyid(roleid) FROM pg_auth_members WHERE member = r.oid) AS groups \
             FROM {catalog} r WHERE rolname = {}",
            literal(&self.name)
        )
    }

    fn repair(&self, rows: &[Map]) -> Result<Option<Repair>, PlanError> {
        let Some(role) = rows.first() else {
            return Ok(Some(Repair::create(self.creation("")?)));
        };
        let (mut options, mut changes) = (String::new(), Map::new());
        for ((name, keyword, column, _), wanted) in ATTRIBUTES.into_iter().zip(self.attributes) {
            if let Some(wanted) = wanted.filter(|wanted| *wanted != is_true(role, column)) {
                options += &attribute(keyword, wanted);
                changes.set(name, wanted);
            }
        }
        if let Some(password) = &self.password
            && (self.refreshes_password
                || !self.method.verifies(&self.name, password, text(role, "rolpassword")))
        {
            options += &self.password_clause(password)?;
            changes.set("password", true);
        }
        if self.valid_until.is_some() && !is_true(role, "expires_right") {
            options += &clause("VALID UNTIL", &self.valid_until, literal);
            changes.set("valid_until", self.valid_until.as_ref());
        }
        let current = role.get("groups").and_then(Value::as_list).unwrap_or_default();
        let mut groups = self.groups.clone();
        groups.retain(|group| !current.contains(&group.into()));
        if !groups.is_empty() {
            changes.set("groups", groups.clone());
        }
        Ok((!changes.is_empty()).then(|| Repair {
            is_foreseen: true,
            repeats: self.refreshes_password,
            ..Repair::new("updated", changes, self.transaction("ALTER", &options, &groups))
        }))
    }
}

fn attribute(keyword: &str, is_on: bool) -> String {
    format!(" {}{keyword}", if is_on { "" } else { "NO" })
}
