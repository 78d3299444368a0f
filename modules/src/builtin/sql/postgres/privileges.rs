use itertools::Itertools;
use push_value::{Map, Value};

use super::{Server, identifier, literal};
use crate::args::Arguments;
use crate::builtin::sql::given;
use crate::builtin::sql::object::{Managed, Object, Repair, text};
use crate::facts::PlanError;
use crate::plan::State;

/// A kind of object that has privileges.
struct Kind {
    name: &'static str,
    keyword: &'static str,
    /// The letter by which `acldefault` knows it.
    letter: char,
    privileges: &'static [&'static str],
    /// Selects each object's name as SQL, its name, schema, owner and privileges.
    source: &'static str,
}

#[rustfmt::skip]
const KINDS: [Kind; 7] = [
    Kind { name: "table", keyword: "TABLE", letter: 'r',
        privileges: &["SELECT", "INSERT", "UPDATE", "DELETE", "TRUNCATE", "REFERENCES", "TRIGGER", "MAINTAIN"],
        source: "oid::regclass::text, relname, relnamespace, relowner, relacl FROM pg_class WHERE relkind IN ('r', 'v', 'm', 'p', 'f')" },
    Kind { name: "sequence", keyword: "SEQUENCE", letter: 's', privileges: &["USAGE", "SELECT", "UPDATE"],
        source: "oid::regclass::text, relname, relnamespace, relowner, relacl FROM pg_class WHERE relkind = 'S'" },
    Kind { name: "function", keyword: "ROUTINE", letter: 'f', privileges: &["EXECUTE"],
        source: "oid::regprocedure::text, proname, pronamespace, proowner, proacl FROM pg_proc" },
    Kind { name: "schema", keyword: "SCHEMA", letter: 'n', privileges: &["USAGE", "CREATE"],
        source: "quote_ident(nspname), nspname, NULL::oid, nspowner, nspacl FROM pg_namespace" },
    Kind { name: "database", keyword: "DATABASE", letter: 'd', privileges: &["CREATE", "CONNECT", "TEMPORARY"],
        source: "quote_ident(datname), datname, NULL::oid, datdba, datacl FROM pg_database" },
    Kind { name: "tablespace", keyword: "TABLESPACE", letter: 't', privileges: &["CREATE"],
        source: "quote_ident(spcname), spcname, NULL::oid, spcowner, spcacl FROM pg_tablespace" },
    Kind { name: "language", keyword: "LANGUAGE", letter: 'l', privileges: &["USAGE"],
        source: "quote_ident(lanname), lanname, NULL::oid, lanowner, lanacl FROM pg_language" },
];

const ALL: &str = "ALL";

pub(super) fn present(arguments: &mut Arguments) -> impl State + use<> {
    let may_pass_on = arguments.is_set("grant_option", "Let the role grant the same to others.");
    parse(arguments, true, may_pass_on)
}

pub(super) fn absent(arguments: &mut Arguments) -> impl State + use<> {
    parse(arguments, false, false)
}

fn parse(arguments: &mut Arguments, is_wanted: bool, may_pass_on: bool) -> Managed<Server, Grant> {
    let about = "`table`, `sequence`, `function`, `schema`, `database`, `tablespace`, `language` or `group`.";
    let kind_name = arguments.required("object_type", about).to_lowercase();
    let kind = KINDS.iter().find(|kind| kind.name == kind_name);
    let listed = arguments.list("privileges", "Such as `SELECT`, or `ALL`. A group takes none.");
    let privileges = listed
        .iter()
        .flat_map(|text| text.split(','))
        .map(|word| word.trim().to_uppercase())
        .collect_vec();
    let is_unknown = |privilege: &&String| {
        kind.is_none_or(|kind| *privilege != ALL && !kind.privileges.contains(&privilege.as_str()))
    };
    if kind.is_none() && kind_name != "group" {
        arguments.reject(
            "object_type",
            format!("`object_type` must be {}", about.trim_end_matches('.')),
        );
    } else if let Some(privilege) = privileges.iter().find(is_unknown) {
        arguments.reject("privileges", format!("a {kind_name} has no privilege {privilege:?}"));
    } else if kind.is_some() && privileges.is_empty() {
        arguments.reject("privileges", "`privileges` is required");
    }
    let object = Grant {
        role: arguments.name(),
        object: arguments.required(
            "object_name",
            "The object; `ALL` for all tables, sequences or functions of the schema.",
        ),
        schema: given(arguments, "prepend", "The object's schema. By default `public`.")
            .unwrap_or_else(|| "public".to_owned()),
        kind,
        privileges,
        is_wanted,
        may_pass_on,
    };
    Managed {
        noun: "The grant to",
        name: arguments.name(),
        connection: Server::parse(arguments),
        object,
    }
}

struct Grant {
    role: String,
    /// `None` for a membership.
    kind: Option<&'static Kind>,
    object: String,
    schema: String,
    privileges: Vec<String>,
    is_wanted: bool,
    may_pass_on: bool,
}

impl Grant {
    fn is_of_all(&self) -> bool {
        let is_in_schema = |kind: &Kind| ["table", "sequence", "function"].contains(&kind.name);
        self.kind.is_some_and(is_in_schema) && self.object.eq_ignore_ascii_case(ALL)
    }

    fn is_right(&self, row: &Map) -> bool {
        let list = |column| row.get(column).and_then(Value::as_list).unwrap_or_default();
        let named = self.privileges.iter().map(Value::from).collect_vec();
        let meant =
            if named.is_empty() || named.contains(&ALL.into()) { list("possible") } else { &named };
        meant.iter().all(|privilege| list("held").contains(privilege) == self.is_wanted)
    }

    fn statement(&self, targets: &str) -> String {
        let (what, option) = match self.kind {
            Some(kind) if self.privileges.iter().any(|privilege| privilege == ALL) => {
                (format!("ALL ON {} {targets}", kind.keyword), "GRANT")
            }
            Some(kind) => {
                (format!("{} ON {} {targets}", self.privileges.join(", "), kind.keyword), "GRANT")
            }
            None => (targets.to_owned(), "ADMIN"),
        };
        let role = identifier(&self.role);
        match (self.is_wanted, self.may_pass_on) {
            (false, _) => format!("REVOKE {what} FROM {role}"),
            (true, false) => format!("GRANT {what} TO {role}"),
            (true, true) => format!("GRANT {what} TO {role} WITH {option} OPTION"),
        }
    }
}

impl Object for Grant {
    /// A row for each object meant: its `target` in SQL, and the privileges `held` and `possible`.
    fn query(&self) -> String {
        let [role, object, schema] =
            [&self.role, &self.object, &self.schema].map(|name| literal(name));
        let grantee = format!(
            "(SELECT oid FROM pg_roles WHERE rolname = {role} UNION SELECT 0::oid WHERE {role} = 'public')"
        );
        let is_plain = !self.may_pass_on;
        let Some(Kind { letter, source, .. }) = self.kind else {
            return format!(
                "SELECT quote_ident(rolname) AS target, ARRAY['member'] AS possible, ARRAY(SELECT 'member' FROM pg_auth_members \
                 WHERE roleid = r.oid AND member = {grantee} AND (admin_option OR {is_plain})) AS held \
                 FROM pg_roles r WHERE rolname = {object}"
            );
        };
        format!(
            "SELECT target, ARRAY(SELECT privilege_type FROM aclexplode(acldefault('{letter}', owner))) AS possible, \
             ARRAY(SELECT privilege_type FROM aclexplode(coalesce(acl, acldefault('{letter}', owner))) \
             WHERE grantee = {grantee} AND (is_grantable OR grantee = owner OR {is_plain})) AS held \
             FROM (SELECT {source}) o (target, name, space, owner, acl) \
             WHERE (space IS NULL OR space = (SELECT oid FROM pg_namespace WHERE nspname = {schema})) \
             AND ({} OR name = {object} OR replace(name || substring(target FROM '[(][^\"]*[)]$'), ' ', '') = replace({object}, ' ', ''))",
            self.is_of_all()
        )
    }

    fn repair(&self, rows: &[Map]) -> Result<Option<Repair>, PlanError> {
        let targets =
            rows.iter().filter(|row| !self.is_right(row)).map(|row| text(row, "target")).join(", ");
        let (verb, change) =
            if self.is_wanted { ("made", "Present") } else { ("revoked", "Absent") };
        let repair = Repair::new(verb, change, vec![self.statement(&targets)]);
        if rows.is_empty() && self.is_wanted && !self.is_of_all() {
            let kind = self.kind.map_or("role", |kind| kind.name);
            return Ok(Some(Repair {
                obstacle: Some(format!("there is no {kind} `{}`", self.object)),
                ..repair
            }));
        }
        Ok((!targets.is_empty()).then_some(repair))
    }
}
