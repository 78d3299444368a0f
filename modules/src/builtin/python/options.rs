//! The arguments that become options of `pip install`.

use push_value::Value;

use super::pip::Pip;
use crate::args::{Arguments, items};
use crate::builtin::file::TempUpload;
use crate::host::Host;
use crate::platform::exec::comma_list;
use crate::result::Error;

/// An argument, pip's option for it, and its description.
pub(super) type Row = (&'static str, &'static str, &'static str);

const FLAGS: [Row; 3] = [
    ("no_deps", "--no-deps", "Leave dependencies out."),
    ("no_index", "--no-index", "Look only in `find_links`."),
    ("pre_releases", "--pre", "Take pre-releases too."),
];
const VALUES: [Row; 3] = [
    ("find_links", "--find-links", "Folders or pages with package files."),
    ("no_binary", "--no-binary", "Packages to build from source, or `:all:`."),
    ("trusted_host", "--trusted-host", "A server to trust without a valid certificate."),
];

pub(super) struct InstallOptions {
    pub(super) words: Vec<String>,
    pub(super) requirements: Vec<String>,
    saltenv: String,
}

impl InstallOptions {
    /// `flags` and `values` are those that the state has beside the usual ones.
    pub(super) fn parse(arguments: &mut Arguments, flags: &[Row], values: &[Row]) -> Self {
        // pip itself has dropped these.
        arguments.unsupported(&["use_wheel", "no_use_wheel", "process_dependency_links"]);
        let mut words = Vec::new();
        for (name, option, about) in FLAGS.iter().chain(flags) {
            words.extend(arguments.is_set(name, about).then(|| (*option).to_owned()));
        }
        for (name, option, about) in VALUES.iter().chain(values) {
            words.extend(
                comma_list(arguments, name, about).iter().map(|value| format!("{option}={value}")),
            );
        }
        for extra in arguments
            .value("extra_args", "More options for pip, as a list.")
            .into_iter()
            .flat_map(items)
        {
            match extra {
                Value::Map(pairs) => words.extend(
                    pairs
                        .iter()
                        .flat_map(|(option, value)| [option.to_string(), value.to_string()]),
                ),
                word => words.push(word.to_string()),
            }
        }
        Self {
            words,
            requirements: comma_list(
                arguments,
                "requirements",
                "Requirements files: paths on the host, or `salt://` URLs.",
            ),
            saltenv: arguments.saltenv(),
        }
    }

    pub(super) fn has(&self, option: &str) -> bool {
        self.words.iter().any(|word| word.split('=').next() == Some(option))
    }

    /// Gives what pip printed. `more` are further options, then `--` and the packages.
    pub(super) async fn install(
        &self,
        host: &Host,
        pip: &Pip,
        more: &[&str],
    ) -> Result<String, Error> {
        let upload =
            TempUpload::new(host, &self.requirements, &self.saltenv, pip.user.as_ref()).await?;
        let files: Vec<_> =
            upload.paths.iter().map(|path| format!("--requirement={}", path.display())).collect();
        let options = files.iter().chain(&self.words).map(String::as_str);
        let words: Vec<_> =
            ["install"].into_iter().chain(options).chain(more.iter().copied()).collect();
        let output = pip.run(host, &words).await;
        upload.end(host).await?;
        output
    }
}
