//! From SLS names to files: `web.config` is `web/config.sls` or `web/config/init.sls`.

use std::collections::BTreeSet;

use itertools::Itertools;
use push_value::{fnmatch, is_glob};

use super::context::CompileContext;
use crate::diagnostic::{Diagnostic, Place};
use crate::files::{Files, PathKind, sls_paths};

/// An SLS that a top file, an include or the command line asks for.
#[derive(Clone, Debug)]
pub(crate) struct SlsRequest {
    pub saltenv: String,
    /// May be a glob.
    pub name: String,
    pub place: Place,
}

impl SlsRequest {
    pub(crate) fn named(&self, name: String) -> Self {
        Self { saltenv: self.saltenv.clone(), name, place: self.place.clone() }
    }
}

impl CompileContext<'_> {
    pub(crate) fn files(&self) -> &Files {
        self.renderer.tree().files(self.kind)
    }

    /// The file's path under the roots.
    pub(crate) fn locate(&self, wanted: &SlsRequest) -> Option<String> {
        let paths = sls_paths(&wanted.name);
        paths.into_iter().find(|path| self.files().find(&wanted.saltenv, path).is_some())
    }

    /// What a glob matches, in sorted order. Anything else stands for itself.
    pub(crate) fn expand(&mut self, wanted: SlsRequest) -> Vec<SlsRequest> {
        if !is_glob(&wanted.name) {
            return vec![wanted];
        }
        let fixed = wanted.name.split(['*', '?', '[']).next().unwrap_or_default();
        let folder = fixed.rsplit_once('.').map_or("", |(folder, _)| folder);
        let names = match self.files().list(&wanted.saltenv, &folder.replace('.', "/")) {
            Ok(listing) => {
                let files = listing.iter().filter(|it| it.kind != PathKind::Folder);
                files.filter_map(|it| name_of(folder, &it.path)).collect()
            }
            Err(crate::files::FileError::NotFound { .. }) => BTreeSet::new(),
            Err(error) => {
                self.refuse_file(Diagnostic::new(wanted.place, error.to_string()));
                return Vec::new();
            }
        };
        let matched = names.into_iter().filter(|it| fnmatch(&wanted.name, it));
        let matched = matched.map(|name| wanted.named(name)).collect_vec();
        if matched.is_empty() { vec![wanted] } else { matched }
    }

    pub(crate) fn refuse_unknown_sls(&mut self, wanted: &SlsRequest) {
        let SlsRequest { saltenv, name, .. } = wanted;
        let roots = self.files().folders(saltenv);
        let help = match roots.iter().map(|root| root.display()).join(", ") {
            none if none.is_empty() => "that environment has no roots".to_owned(),
            roots => format!("looked in {roots}"),
        };
        let message = format!("no SLS matches '{name}' in the '{saltenv}' environment");
        let (folder, last) = name.rsplit_once('.').unwrap_or(("", name));
        let siblings = self.files().children(saltenv, &folder.replace('.', "/"));
        let siblings = siblings.iter().map(|it| it.trim_end_matches(".sls"));
        let problem = Diagnostic::new(wanted.place.clone(), message).with_help(help);
        self.refuse_file(problem.with_suggestion(last, siblings));
    }
}

fn name_of(package: &str, path: &str) -> Option<String> {
    let path = match package {
        "" => path.to_owned(),
        _ => format!("{package}/{path}"),
    };
    let stem = path.strip_suffix("/init.sls").or(path.strip_suffix(".sls"));
    Some(stem?.replace('/', "."))
}
