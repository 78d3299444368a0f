//! Copying a file or a folder from the controller to a host, outside any state tree.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use parking_lot::Mutex;
use push_compiler::{Roots, Tree};
use push_value::{Map, Value, map};

use super::copier::Copier;
use super::placement::Placement;
use super::selection::{Selected, Selection};
use super::source::{Source, TreePath};
use crate::edit::Draft;
use crate::facts::{Facts, Needs, PlanError};
use crate::host::Host;
use crate::host::rendering::compute;
use crate::plan::{Plan, replan};
use crate::result::{Error, StateReturn};

/// Makes `destination` a copy of `source`, sending only what differs. Both may use Jinja.
/// Gives the path on the host, and how many entries changed there.
pub async fn copy(host: &Host, source: &str, destination: &str) -> Result<Value, Error> {
    let (source, destination) = (expand(host, source).await?, expand(host, destination).await?);
    let transfer = Transfer::new(host, &source, destination).await?;
    let mut facts = Facts::new(host);
    let mut needs = Needs::default();
    transfer.needs(&facts, &mut needs);
    facts.read(needs).await?;
    let (path, plan) = facts.resolve(|facts| transfer.plan(facts)).await?;
    drop(facts);

    let result = plan.apply(host).await;
    let StateReturn { result, changes, comment, .. } =
        replan(host, result, |facts| Ok(transfer.plan(facts)?.1)).await?;
    let changed = if transfer.folder.is_some() { changes.len() } else { changes.len().min(1) };
    match result {
        Some(false) => Err(Error::Failed(comment)),
        _ => Ok(map! { "path" => path.display().to_string(), "changed" => changed }.into()),
    }
}

async fn expand(host: &Host, path: &str) -> Result<String, Error> {
    let path = path.to_owned();
    host.render(move |renderer, host| renderer.render_text(host, &path, &path, &Map::new())).await
}

struct Transfer {
    source: PathBuf,
    /// What the source holds, if it is a folder.
    folder: Option<Arc<Selected>>,
    destination: String,
    /// The source's own name, unless it was given with a slash at the end.
    name: Option<PathBuf>,
    copier: Copier,
}

impl Transfer {
    async fn new(host: &Host, source: &str, destination: String) -> Result<Self, Error> {
        let name =
            Path::new(source).file_name().filter(|_| !source.ends_with('/')).map(PathBuf::from);
        let (host, url) = (host.clone(), source.to_owned());
        let (source, folder) = compute(move || locate(&host, &url)).await??;
        let placement =
            Placement { keeps_mode: true, makedirs: true, hide_diff: true, ..Placement::default() };
        let copier = Copier { placement, force_symlinks: true, ..Copier::default() };
        Ok(Self { source, folder, destination, name, copier })
    }

    fn needs(&self, facts: &Facts, needs: &mut Needs) {
        match (self.path(facts), &self.folder) {
            (Ok(path), Some(folder)) => self.copier.needs(facts, needs, &path, folder),
            (path, _) => needs.note(path),
        }
    }

    /// A slash at the end puts the copy inside the destination. So does an existing folder, for a
    /// file; a folder is never nested that way, so that copying it twice is the same as once.
    fn path(&self, facts: &Facts) -> Result<PathBuf, PlanError> {
        let home = Path::new(&facts.host().identity().home);
        let path = if self.destination.starts_with(['/', '~']) {
            facts.absolute(&self.destination)?
        } else {
            home.join(&self.destination)
        };
        let goes_inside =
            self.destination.ends_with('/') || self.folder.is_none() && facts.is_folder(&path)?;
        Ok(self
            .name
            .as_ref()
            .filter(|_| goes_inside)
            .map_or_else(|| path.components().collect(), |name| path.join(name)))
    }

    fn plan(&self, facts: &Facts) -> Result<(PathBuf, Plan<'static>), PlanError> {
        let path = self.path(facts)?;
        let plan = match &self.folder {
            Some(folder) => self.copier.plan(facts, &path, folder)?,
            None => {
                let name =
                    TreePath { saltenv: String::new(), path: self.source.display().to_string() };
                let source = Source::in_tree(name, self.source.clone());
                let mut draft = Draft::new(facts);
                let changes = self.copier.file(&mut draft, &path, &path, &source)?;
                Plan::update(draft, "The copy", changes)
            }
        };
        Ok((path, plan))
    }
}

/// Each folder is listed once for all the hosts of a job.
#[derive(Default)]
struct ListedFolders(Mutex<HashMap<String, Arc<Selected>>>);

/// Finds a path or a `salt://` URL, and lists it if it is a folder.
fn locate(host: &Host, source: &str) -> Result<(PathBuf, Option<Arc<Selected>>), Error> {
    let list = |tree: &Tree, name: TreePath| {
        let listed = host.shared().extensions.get::<ListedFolders>();
        let mut listed = listed.0.lock();
        if let Some(selected) = listed.get(source) {
            return Ok(selected.clone());
        }
        let selected = Arc::new(Selection::everything(name).select(tree).map_err(Error::Failed)?);
        listed.insert(source.to_owned(), selected.clone());
        Ok::<_, Error>(selected)
    };
    let saltenv = host.renderer().opts().get("saltenv").and_then(Value::as_str).unwrap_or("base");
    if let Some(name) = TreePath::parse(source, saltenv) {
        let tree = host.renderer().tree();
        return Ok(match tree.find(&name.saltenv, &name.path) {
            Some(file) => (file, None),
            None => (source.into(), Some(list(tree, name)?)),
        });
    }
    let path = PathBuf::from(source);
    let metadata =
        path.metadata().map_err(|error| Error::failed(format!("cannot read {source}: {error}")))?;
    let root = TreePath { saltenv: "base".to_owned(), path: String::new() };
    let folder =
        metadata.is_dir().then(|| list(&Tree::new(Roots::base([&path]), Roots::default()), root));
    Ok((path, folder.transpose()?))
}
