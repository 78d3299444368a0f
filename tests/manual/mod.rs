//! The examples in the README, in docs/ and in `--help`. docs/testing.md has the convention.

mod command_lines;
mod page;
mod recipes;
mod session;
mod transcript;

use std::path::PathBuf;

use crate::support::repository;

/// The block that a page says to write to the file `name`.
pub(crate) fn file_in(page: &str, name: &str) -> String {
    let blocks = page::Code::all_in(&repository(page));
    blocks.into_iter().find(|code| code.setting("file") == Some(name)).unwrap().text
}

/// The pages that are written rather than generated.
fn pages() -> Vec<PathBuf> {
    let listed =
        |folder| std::fs::read_dir(repository(folder)).unwrap().map(|it| it.unwrap().path());
    let docs = listed("docs").filter(|path| path.extension().is_some_and(|it| it == "md"));
    let examples = listed("examples").map(|folder| folder.join("README.md"));
    let mut pages: Vec<_> = docs.chain(examples).filter(|path| path.is_file()).collect();
    pages.sort();
    pages.insert(0, repository("README.md"));
    pages
}
