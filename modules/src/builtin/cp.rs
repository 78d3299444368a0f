//! `cp.*`: from the tree, or a URL, to the host.

use std::collections::HashSet;
use std::path::Path;

use itertools::Itertools;
use push_value::{Map, Value, map};

use super::file::functions::change::apply_state;
use super::file::{TreePath, wants_jinja};
use super::shell::{located, rendered};
use crate::args::{Arguments, Function};
use crate::facts::observe;
use crate::host::{Action, Host};
use crate::result::Error;

pub(crate) const FUNCTIONS: &[Function] = &[
    Function::new(
        "cp.get_dir(path, dest, saltenv, template, gzip)",
        "Copies a folder of the tree into a folder on the host, and gives the files' paths.",
        get_folder,
    ),
    Function::new(
        "cp.get_file(path, dest, saltenv, makedirs, template, gzip)",
        "Copies a file of the tree to the host, and gives its path there.",
        get_file,
    ),
    Function::new(
        "cp.get_file_str(path, saltenv)",
        "The text of a file of the tree, or false if there is none.",
        get_text,
    ),
    Function::new(
        "cp.get_template(path, dest, template, saltenv, makedirs)",
        "Renders a template of the tree to a private file on the host. Other keywords are its variables.",
        get_template,
    ),
    Function::new(
        "cp.get_url(path, dest, saltenv, makedirs, source_hash)",
        "Fetches a URL to a file on the host; with no `dest`, gives its text.",
        get_url,
    ),
];

struct Transfer {
    source: String,
    destination: String,
    saltenv: String,
    renders_names: bool,
    gzip: Option<u32>,
}

impl Transfer {
    fn parse(arguments: &mut Arguments) -> Self {
        Self {
            source: arguments.required("path", "The source's URL."),
            destination: arguments.required("dest", "The path on the host."),
            saltenv: saltenv(arguments),
            renders_names: false,
            gzip: None,
        }
    }

    fn parse_with_templates(arguments: &mut Arguments) -> Self {
        let transfer = Self::parse(arguments);
        arguments.value("template", "`jinja`, to render `path` and `dest`.");
        Self { renders_names: wants_jinja(arguments), gzip: gzip_level(arguments), ..transfer }
    }

    async fn resolve(&mut self, host: &Host) -> Result<(), Error> {
        if self.renders_names {
            self.source = rendered(host, &self.source).await?;
            self.destination = rendered(host, &self.destination).await?;
        }
        self.destination = located(host, &self.destination).await?;
        Ok(())
    }

    /// Makes the destination the place, inside it, that has the source's own name.
    fn enter_destination(&mut self) {
        let path = self.source.split('?').next().unwrap_or_default();
        let name = path.split_once("://").map_or(path, |(_, path)| path);
        let name = Path::new(name).file_name().unwrap_or_default();
        self.destination = Path::new(&self.destination).join(name).to_string_lossy().into_owned();
    }

    async fn apply(&self, host: &Host, state: &str, mut values: Map) -> Result<(), Error> {
        values.extend(
            map! { "source" => &self.source, "saltenv" => &self.saltenv, "show_changes" => false },
        );
        let mut host = host.clone();
        host.gzip = self.gzip;
        apply_state(&host, state, &self.destination, values).await.map(drop)
    }

    fn of_file(mut self, values: Map) -> Action {
        Action::new(|host| async move {
            self.resolve(&host).await?;
            let is_folder =
                observe(&host, |facts| facts.is_folder(&facts.absolute(&self.destination)?));
            if is_folder.await? || self.destination.ends_with('/') {
                self.enter_destination();
            }
            self.apply(&host, "file.managed", values).await?;
            Ok(self.destination)
        })
    }
}

fn saltenv(arguments: &mut Arguments) -> String {
    arguments.text("saltenv", "The environment that `salt://` means.");
    arguments.saltenv()
}

fn gzip_level(arguments: &mut Arguments) -> Option<u32> {
    let about = "Compress the content on its way, at a level from 1 to 9. The host needs gzip.";
    let level = match arguments.value("gzip", about).filter(|level| level.is_truthy())? {
        Value::Bool(_) => Some(1),
        level => level.to_string().parse().ok().filter(|level| (1..=9).contains(level)),
    };
    if level.is_none() {
        arguments.reject("gzip", "`gzip` must be a level from 1 to 9");
    }
    level
}

fn makedirs(arguments: &mut Arguments) -> bool {
    arguments.is_set("makedirs", "Make missing parent folders.")
}

fn in_tree(url: &str, saltenv: &str) -> Result<TreePath, Error> {
    TreePath::parse(url, saltenv)
        .ok_or_else(|| Error::Failed(format!("{url} is not a salt:// URL")))
}

fn get_file(arguments: &mut Arguments) -> Action {
    Transfer::parse_with_templates(arguments).of_file(map! { "makedirs" => makedirs(arguments) })
}

fn get_template(arguments: &mut Arguments) -> Action {
    let (transfer, makedirs) = (Transfer::parse(arguments), makedirs(arguments));
    wants_jinja(arguments);
    transfer.of_file(
        map! { "makedirs" => makedirs, "mode" => 600, "template" => "jinja", "context" => arguments.rest() },
    )
}

fn get_folder(arguments: &mut Arguments) -> Action {
    let mut transfer = Transfer::parse_with_templates(arguments);
    arguments.ignored(&["makedirs"]);
    Action::new(|host| async move {
        transfer.resolve(&host).await?;
        transfer.enter_destination();
        let TreePath { saltenv, path } = in_tree(&transfer.source, &transfer.saltenv)?;
        let listing = host.renderer().tree().list(&saltenv, &path).map_err(Error::failed)?;
        transfer.apply(&host, "file.recurse", map! { "include_empty" => true }).await?;
        let parents: HashSet<_> =
            listing.iter().filter_map(|entry| Some(entry.path.rsplit_once('/')?.0)).collect();
        let leaves = listing.iter().filter(|entry| !parents.contains(&*entry.path));
        Ok(leaves
            .map(|entry| format!("{}/{}", transfer.destination, entry.path))
            .sorted()
            .collect_vec())
    })
}

fn text_in_tree(host: &Host, TreePath { saltenv, path }: TreePath) -> Result<Value, Error> {
    let tree = host.renderer().tree();
    match tree.find(&saltenv, &path) {
        Some(_) => Ok((*tree.read(&saltenv, &path).map_err(Error::failed)?).into()),
        None => Ok(false.into()),
    }
}

fn get_text(arguments: &mut Arguments) -> Action {
    let (url, saltenv) = (arguments.required("path", "A `salt://` URL."), saltenv(arguments));
    Action::local(move |host| text_in_tree(host, in_tree(&url, &saltenv)?))
}

fn get_url(arguments: &mut Arguments) -> Action {
    let hash = arguments.text("source_hash", "The hash that a download must have.");
    let values = map! { "makedirs" => makedirs(arguments), "use_etag" => hash.is_none(), "source_hash" => hash };
    if arguments.value("dest", "The path on the host.").is_some() {
        return Transfer::parse(arguments).of_file(values);
    }
    if arguments.peek("source_hash").is_some() {
        arguments.refuse("source_hash", "push checks `source_hash` only with a `dest`");
    }
    let url = arguments.required("path", "The source's URL.");
    match TreePath::parse(&url, &saltenv(arguments)) {
        Some(name) => Action::local(|host| text_in_tree(host, name)),
        None => Action::new(|host| async move { super::http::body_of(&host, &url).await }),
    }
}
