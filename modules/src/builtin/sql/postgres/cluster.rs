//! Debian's clusters: several servers of several versions on one host.

use itertools::Itertools;
use push_transport::Script;
use push_value::{Map, map};

use crate::args::Arguments;
use crate::builtin::sql::given;
use crate::facts::{Facts, Needs, PlanError};
use crate::plan::{Change, Op, Plan, ResourceId, State};
use crate::result::StateReturn;

pub(super) struct Cluster {
    version: String,
    name: String,
    /// `None` for a cluster that must not be there.
    wanted: Option<Wanted>,
}

struct Wanted {
    port: Option<String>,
    folder: Option<String>,
    /// For `pg_createcluster`, and for the `initdb` that it runs.
    options: Vec<String>,
    initdb_options: Vec<String>,
}

impl Cluster {
    pub(super) fn absent(arguments: &mut Arguments) -> Self {
        let (version, name) =
            (arguments.required("version", "PostgreSQL's major version."), arguments.name());
        if version.starts_with('-') || name.starts_with('-') {
            arguments.reject("name", "a cluster's version and name cannot start with a dash");
        }
        Self { version, name, wanted: None }
    }

    pub(super) fn present(arguments: &mut Arguments) -> Self {
        let option =
            |name, value: &Option<String>| value.as_ref().map(|value| format!("--{name}={value}"));
        let port = given(arguments, "port", "Its port. By default the next free one.");
        let folder = given(arguments, "datadir", "The folder for its data.");
        let options = [
            option("port", &port),
            option("datadir", &folder),
            option("encoding", &given(arguments, "encoding", "Its default encoding.")),
            option("locale", &given(arguments, "locale", "Its default locale.")),
        ];
        let initdb_options = [
            arguments
                .is_set("allow_group_access", "Let the owner's group read the data.")
                .then(|| "--allow-group-access".to_owned()),
            arguments
                .is_set("data_checksums", "Keep checksums of data pages.")
                .then(|| "--data-checksums".to_owned()),
            option(
                "wal-segsize",
                &given(arguments, "wal_segsize", "The size of a WAL segment, in megabytes."),
            ),
        ];
        let (options, initdb_options) = (
            options.into_iter().flatten().collect(),
            initdb_options.into_iter().flatten().collect(),
        );
        Self {
            wanted: Some(Wanted { port, folder, options, initdb_options }),
            ..Self::absent(arguments)
        }
    }

    /// The port and the data folder.
    fn find(&self, listing: &str) -> Option<(String, String)> {
        listing.lines().find_map(|line| match line.split_whitespace().collect_vec()[..] {
            [version, name, port, _status, _owner, ref folder @ .., _log]
                if version == self.version && name == self.name =>
            {
                Some((port.to_owned(), folder.join(" ")))
            }
            _ => None,
        })
    }
}

impl State for Cluster {
    fn needs(&self, _: &Facts, needs: &mut Needs) {
        needs.fact(listing());
    }

    fn plan(&self, facts: &Facts) -> Result<Plan<'_>, PlanError> {
        let Self { version, name, wanted } = self;
        let (label, reply) = (format!("{version}/{name}"), facts.get(&listing())?);
        let differs = |wanted: &Option<String>, actual: &str| {
            wanted
                .as_ref()
                .is_some_and(|wanted| wanted.trim_end_matches('/') != actual.trim_end_matches('/'))
        };
        let (verb, changes, script) = match (wanted, self.find(&reply.text())) {
            (Some(wanted), Some((port, folder)))
                if differs(&wanted.port, &port) || differs(&wanted.folder, &folder) =>
            {
                return Err(PlanError::failed(format!(
                    "Cluster {label} has port {port} and its data in {folder}; push does not move a cluster"
                )));
            }
            (Some(wanted), None) => {
                let script = Script::program("pg_createcluster")
                    .args(&wanted.options)
                    .args([version, name, "--"]);
                ("created", map! { &label => "Present" }, script.args(&wanted.initdb_options))
            }
            (None, Some(_)) => (
                "removed",
                map! { name => "Absent" },
                Script::program("pg_dropcluster").args(["--stop", version, name]),
            ),
            (None, None) if !reply.succeeded() => {
                return Err(PlanError::failed(format!(
                    "cannot list the clusters: {}",
                    reply.text().trim()
                )));
            }
            _ => {
                return Ok(Plan::unchanged(format!("Cluster {label} is as it should be")));
            }
        };
        let predicted =
            StateReturn::pending(format!("Cluster {label} would be {verb}"), Map::new());
        if !reply.succeeded() {
            return Ok(Plan::blocked(
                predicted,
                format!("the clusters cannot be listed: {}", reply.text().trim()),
            ));
        }
        let done = StateReturn::changed(format!("Cluster {label} was {verb}"), changes);
        let change = Change::new(ResourceId::PostgresCluster(label.to_string()), predicted);
        Ok(change.with_ops([Op::tool(script)]).reporting(done).into())
    }
}

fn listing() -> Script {
    Script::program("pg_lsclusters").arg("--no-header")
}
