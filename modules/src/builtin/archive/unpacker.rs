//! Unpacking an archive where it can do no harm, to see what it holds.

use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use push_transport::{Command, Input, Library, Script};

use super::manifest::Manifest;
use crate::args::Arguments;
use crate::builtin::file::{Sources, last_name};
use crate::edit::{Draft, WriteOptions, apply_edits};
use crate::facts::{PlanError, observe};
use crate::fs::Content;
use crate::host::Host;
use crate::host::tool::stdout_of;
use crate::result::Error;

pub(super) static ARCHIVE: Library = Library::new("archive", include_str!("archive.sh"));

const UNZIP: &str = include_str!("unzip.py");
const TAR_ENDINGS: [&str; 12] = [
    ".tar",
    ".tar.gz",
    ".tgz",
    ".tar.bz2",
    ".tbz2",
    ".tbz",
    ".tar.xz",
    ".txz",
    ".tar.lzma",
    ".tlz",
    ".tar.zst",
    ".tzst",
];
/// These are about what the target holds already, or lead elsewhere; the stage has no use for them.
const REFUSED_OPTIONS: [&str; 9] = [
    "-C",
    "-P",
    "-d",
    "-k",
    "-n",
    "--directory",
    "--absolute-names",
    "--keep-",
    "--skip-old-files",
];

pub(super) struct Unpacker {
    pub(super) sources: Sources,
    format: &'static str,
    pub(super) options: Vec<String>,
    password: Option<String>,
    keeps_modes: bool,
}

impl Unpacker {
    pub(super) fn parse(arguments: &mut Arguments) -> Self {
        arguments.ignored(&["list_options", "use_cmd_unzip"]);
        let sources = Sources::parse_verified(arguments).unwrap_or_else(|| {
            arguments.reject("source", "`source` is required");
            Sources::single(".tar", arguments.saltenv())
        });
        let format = format(arguments, &sources);
        let password = arguments.text("password", "The password of a zip file.");
        if password.is_some() && format != "zip" {
            arguments.reject("password", "only a zip file can have a `password`");
        }
        Self {
            sources,
            format,
            options: options(arguments, format),
            password,
            keeps_modes: arguments
                .flag("extract_perms", "Keep the modes that a zip file records. On by default.")
                != Some(false),
        }
    }

    /// Unpacks into `stage`, which must not exist yet, as [`tree`].
    pub(super) async fn unpack(
        &self,
        host: &Host,
        stage: &Path,
        fingerprint: String,
    ) -> Result<Manifest, Error> {
        let archive = self.bring(host).await?;
        let call = |function| {
            Script::call(&ARCHIVE, function)
                .args([bytes(stage), self.format.as_bytes(), bytes(&archive)])
                .args(&self.options)
                .input(Input::Bytes(UNZIP.into()))
        };
        host.run_tool(call("list_members")).await?;
        let names =
            observe(host, |facts| facts.text(&stage.join("names"))).await?.unwrap_or_default();
        let leads_outside =
            |name: &&str| name.starts_with('/') || name.split('/').any(|part| part == "..");
        if let Some(name) = names.as_str().lines().find(leads_outside) {
            return Err(Error::failed(format!(
                "the archive's member {name:?} would land outside the target"
            )));
        }

        let mut unpack = Command::script(call("unpack_members"));
        if let Some(password) = &self.password {
            unpack = unpack.env("PUSH_ZIP_PASSWORD", password).env(
                "UNZIP",
                format!("-P \"{}\"", password.replace('\\', r"\\").replace('"', "\\\"")),
            );
        }
        stdout_of(host.run(&unpack).await?)?;
        let tree = tree(stage);
        if self.format == "zip" && !self.keeps_modes {
            host.run_tool(Script::call(&ARCHIVE, "reset_modes").arg(bytes(&tree))).await?;
        }
        let members = observe(host, |facts| facts.descendants(&tree)).await?;
        if members.is_empty() {
            return Err(Error::failed("the archive gave no files"));
        }
        let is_renamed =
            |option: &String| option.starts_with("--strip") || option.starts_with("--transform");
        let are_as_named = self.format == "tar" && !self.options.iter().any(is_renamed);
        Ok(Manifest::new(fingerprint, members, names.as_str(), are_as_named))
    }

    /// The archive's path on the host.
    async fn bring(&self, host: &Host) -> Result<PathBuf, Error> {
        let content =
            observe(host, |facts| self.sources.first(facts)?.content(facts, "", None)).await?;
        if let Content::OnHost { path, .. } = content {
            return Ok(path);
        }
        let path = host.scratch_path().await?;
        let upload = observe(host, |facts| {
            let mut draft = Draft::new(facts);
            draft.write(&facts.entry_path(&path)?, content.clone(), &WriteOptions::default())?;
            draft.into_edits().map_err(PlanError::Failed)
        });
        apply_edits(host, &upload.await?).await?;
        observe(host, |facts| self.sources.check_copy(facts, &path)).await?;
        Ok(path)
    }
}

pub(super) fn tree(stage: &Path) -> PathBuf {
    stage.join("tree")
}

pub(super) fn bytes(path: &Path) -> &[u8] {
    path.as_os_str().as_bytes()
}

fn format(arguments: &mut Arguments, sources: &Sources) -> &'static str {
    let given = arguments.text(
        "archive_format",
        "`tar`, in any compression, or `zip`. By default as the source's name ends.",
    );
    let name = match given.filter(|format| !format.is_empty()) {
        Some(format) => format!(".{format}"),
        None => sources.urls().next().map(last_name).unwrap_or_default().to_owned(),
    };
    match name.to_lowercase() {
        name if name.ends_with(".zip") => return "zip",
        name if name.ends_with(".rar") => {
            arguments.refuse("archive_format", "push unpacks tar and zip, not rar")
        }
        name if TAR_ENDINGS.iter().any(|ending| name.ends_with(ending)) => {}
        _ => arguments
            .reject("archive_format", "`archive_format` must say whether this is `tar` or `zip`"),
    }
    "tar"
}

fn options(arguments: &mut Arguments, format: &str) -> Vec<String> {
    let about = "More options for `tar` or `unzip`, such as `--strip-components=1`.";
    let words = arguments.typed("options", about, "words with closed quotes", |options| {
        shlex::split(&options.to_string())
    });
    let mut words = words.unwrap_or_default();
    // As tar itself allows, the first word may be letters without a dash.
    if let Some(letters) =
        words.first_mut().filter(|word| format == "tar" && !word.starts_with('-'))
    {
        *letters = format!("-{}", letters.replace(['x', 'f', 'v'], ""));
    }
    words.retain(|word| !["-", "v", "-v", "--verbose"].contains(&word.as_str()));
    if let Some(word) =
        words.iter().find(|word| REFUSED_OPTIONS.iter().any(|option| word.starts_with(option)))
    {
        arguments.refuse("options", format!("push unpacks beside the target and then moves the files in, so it cannot take `{word}`"));
    }
    words
}
