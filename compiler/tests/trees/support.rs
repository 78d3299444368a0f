use std::fs;
use std::path::PathBuf;
use std::sync::Arc;

use push_compiler::{
    ControllerFunctions, Error, Graph, Host, OfflineHost, Renderer, Roots, Selection, Tree, compile,
};
use push_value::{Map, map};
use tempfile::TempDir;

/// A scratch tree for the host `web1`. Its roots are `base/`, `dev/`, `pillar/` and `pillar-dev/`.
pub(crate) struct Site {
    folder: TempDir,
    pub opts: Map,
    pub host: Arc<dyn Host>,
}

impl Site {
    pub(crate) fn new(files: &[(&str, &str)]) -> Self {
        let grains = map! { "os" => "Debian", "ipv4" => vec!["10.1.2.3"] };
        let site = Self {
            folder: TempDir::new().unwrap(),
            opts: Map::new(),
            host: Arc::new(OfflineHost { grains }),
        };
        for (path, text) in files {
            site.write(path, text);
        }
        site
    }

    pub(crate) fn path(&self, path: &str) -> PathBuf {
        self.folder.path().join(path)
    }

    pub(crate) fn write(&self, path: &str, text: &str) {
        let path = self.path(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }

    pub(crate) fn renderer(&self) -> Renderer {
        let roots = |base, dev| {
            let environments = [("base", base), ("dev", dev)];
            Roots::from_iter(environments.map(|(name, root)| (name.into(), vec![self.path(root)])))
        };
        let tree = Tree::new(roots("base", "dev"), roots("pillar", "pillar-dev"));
        Renderer::new(Arc::new(tree), Arc::new(ControllerFunctions), "web1", self.opts.clone())
    }

    pub(crate) fn compile(&self, selection: &Selection) -> Result<Graph, Error> {
        compile(&self.renderer(), &self.host, selection)
    }
}

pub(crate) fn sls(name: &str) -> Selection {
    Selection::Sls(vec![name.into()])
}

pub(crate) fn ids(graph: &Graph) -> Vec<&str> {
    graph.chunks().iter().map(|it| it.id.as_str()).collect()
}

/// The mapping that some YAML spells.
pub(crate) fn mapping(yaml: &str) -> Map {
    let value = push_compiler::yaml::load(yaml).unwrap();
    value.as_map().unwrap().clone()
}

#[track_caller]
pub(crate) fn assert_mentions(text: impl ToString, wanted: &[&str]) {
    let text = text.to_string();
    for part in wanted {
        assert!(text.contains(part), "expected '{part}' in:\n{text}");
    }
}
