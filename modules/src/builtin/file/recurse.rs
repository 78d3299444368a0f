use std::path::Path;

use super::clean::Clean;
use super::copier::Copier;
use super::placement::Placement;
use super::selection::Selection;
use super::{Templating, path_name, writes};
use crate::args::Arguments;
use crate::facts::{Facts, Needs, PlanError};
use crate::plan::{Claim, Declaration, OutputPath, Plan, State};

pub(super) struct Recurse {
    name: String,
    selection: Selection,
    copier: Copier,
}

impl Recurse {
    pub(super) fn parse(arguments: &mut Arguments) -> Self {
        arguments.ignored(&["keep_source"]);
        if arguments.peek("mode").is_some() {
            arguments.reject("mode", "file.recurse takes `file_mode` and `dir_mode`, not `mode`");
        }
        let name = path_name(arguments);
        let selection = Selection::parse(arguments);
        let placement = Placement { makedirs: true, ..Placement::parse(arguments, "file_mode") };
        if placement.check.is_some() {
            arguments.refuse("check_cmd", "push does not support `check_cmd` in file.recurse");
        }
        let copier = Copier {
            clean: Clean::parse(arguments, selection.excluded.clone()),
            force_symlinks: arguments
                .is_set("force_symlinks", "Replace a file that is in a link's way."),
            sym_mode: arguments.mode("sym_mode", "The mode of folders that are made for a link."),
            templating: Templating::parse(arguments, || placement.variables()),
            placement,
        };
        Self { name, selection, copier }
    }
}

impl State for Recurse {
    fn needs(&self, facts: &Facts, needs: &mut Needs) {
        let selected = self.selection.select(facts.host().renderer().tree());
        if let (Ok(root), Ok(selected)) = (facts.absolute(&self.name), selected) {
            self.copier.needs(facts, needs, &root, &selected);
        }
    }

    fn plan(&self, facts: &Facts) -> Result<Plan<'_>, PlanError> {
        let root = facts.absolute(&self.name)?;
        let selected = self.selection.select(facts.host().renderer().tree());
        self.copier.plan(facts, &root, &selected.map_err(PlanError::Failed)?)
    }

    fn claims(&self) -> Vec<Claim> {
        vec![writes(&self.name)]
    }

    fn requisites_to_spare(&mut self) -> Option<&mut Vec<Declaration>> {
        self.copier.clean.as_mut().map(|clean| &mut clean.requisites)
    }

    fn outputs(&self, facts: &Facts, _: &Path) -> Result<Vec<OutputPath>, PlanError> {
        let root = facts.absolute(&self.name)?;
        let Ok(selected) = self.selection.select(facts.host().renderer().tree()) else {
            return Ok(vec![OutputPath::Tree(root)]);
        };
        let paths = selected.paths().map(|path| root.join(path));
        Ok(paths.chain([root.clone()]).map(OutputPath::Entry).collect())
    }
}
