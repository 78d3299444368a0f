//! `file.*`

use super::{Action, Function};

pub(super) const FUNCTIONS: &[Function] = &[
    Function::new(
        "file.directory_exists(path)",
        "Whether a path leads to a folder.",
        |arguments| {
            let path = arguments.required("path", "The path.");
            Action::observing(move |facts| facts.is_folder(&facts.absolute(&path)?))
        },
    ),
    Function::new(
        "file.file_exists(path)",
        "Whether a path leads to a regular file.",
        |arguments| {
            let path = arguments.required("path", "The path.");
            Action::observing(move |facts| facts.is_file(&facts.absolute(&path)?))
        },
    ),
];
