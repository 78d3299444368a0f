//! `push doc`: the reference, from the registries of states and functions.

use std::path::{Path, PathBuf};

use clap::Args;
use console::Style;
use itertools::Itertools;
use push_executor::{
    Diagnostic, Exit, ModuleKind, Parameter, Place, Reference, Salt, Settings, Support,
};

use crate::ui::page::Page;
use crate::ui::terminal::{Failure, Terminal};

/// The topic of the arguments that any state takes.
const COMMON: &str = "common";
const GENERATED: &str =
    "<!-- Written by `push doc --markdown`. Change the descriptions in the source. -->";

#[derive(Args)]
#[command(after_help = "Examples:\n  push doc file.managed\n  push doc pkg")]
pub(crate) struct Doc {
    /// A state or function, a module such as `file`, or `common` for what any state takes [default: list all]
    #[arg(value_name = "FUNCTION")]
    topic: Option<String>,
    /// Write the whole reference into a folder, one page for each module
    #[arg(long, value_name = "DIR", conflicts_with = "topic")]
    markdown: Option<PathBuf>,
}

impl Doc {
    pub(crate) fn run(&self, terminal: &Terminal) -> Result<Exit, Failure> {
        let (Self { topic, markdown }, all) = (self, Reference::all());
        match markdown {
            Some(folder) => write_pages(folder, &all)
                .map_err(|error| format!("cannot write in {}: {error}", folder.display()))?,
            None => {
                let mut page = terminal.stdout();
                let built_in = explain(&mut page, topic.as_deref(), &all);
                let is_name =
                    |topic: &&str| topic != &COMMON && all.iter().all(|it| it.name != *topic);
                let salts = topic
                    .as_deref()
                    .filter(is_name)
                    .map(|topic| explain_salts(&mut page, topic, &all));
                if salts.transpose()? != Some(true) {
                    built_in?;
                }
            }
        }
        Ok(Exit::Success)
    }
}

fn module(reference: &Reference) -> &'static str {
    reference.name.split('.').next().unwrap_or_default()
}

fn explain(page: &mut Page, topic: Option<&str>, all: &[Reference]) -> Result<(), String> {
    let named = all.iter().filter(|it| Some(it.name) == topic).collect_vec();
    let listed =
        all.iter().filter(|it| topic.is_none_or(|topic| module(it) == topic)).collect_vec();
    match topic {
        Some(COMMON) => add_parameters(page, &Reference::common_parameters()),
        Some(topic) if named.is_empty() && listed.is_empty() => return Err(unknown(topic, all)),
        _ => {
            named.into_iter().for_each(|reference| describe(page, reference));
            list(page, &listed);
        }
    }
    Ok(())
}

/// Lists what only Salt has under a name or a module, if it is installed. False if that is nothing.
fn explain_salts(page: &mut Page, topic: &str, all: &[Reference]) -> Result<bool, Failure> {
    let salt = Salt::find(Settings::default().python_folder());
    let Some(catalog) = salt.is_installed().then(|| salt.catalog()).transpose()? else {
        return Ok(false);
    };
    let kinds = [
        (ModuleKind::State, "States"),
        (ModuleKind::Function, "Execution functions"),
        (ModuleKind::Runner, "Runners"),
    ];
    let mut has_any = false;
    for (kind, title) in kinds {
        let is_built_in = |name: &str| {
            kind != ModuleKind::Runner
                && all.iter().any(|it| {
                    it.name == name && it.signature.is_none() == (kind == ModuleKind::State)
                })
        };
        let is_meant = |name: &&str| {
            (*name == topic || name.split('.').next() == Some(topic)) && !is_built_in(name)
        };
        let names = catalog.names(kind).filter(is_meant).sorted().collect_vec();
        if !names.is_empty() {
            page.add(0, &Style::new().bold(), format_args!("{title} of Salt, which need Python"));
            for (name, (parameters, summary)) in
                names.iter().filter_map(|it| Some((it, catalog.describe(kind, it)?)))
            {
                page.plain(1, format_args!("{name}{parameters}"));
                page.plain(2, summary);
            }
            page.gap();
            has_any = true;
        }
    }
    Ok(has_any)
}

fn unknown(topic: &str, all: &[Reference]) -> String {
    let names = all.iter().flat_map(|it| [it.name, module(it)]);
    let help = Diagnostic::new(Place::new("", 0), "").with_suggestion(topic, names).help;
    let help = help.unwrap_or("`push doc` lists them all".into());
    format!("push has no state, function or module '{topic}'; {help}")
}

/// States and execution functions, each under its title, if there are any.
fn sections<'r>(
    references: &[&'r Reference],
) -> impl Iterator<Item = (&'static str, Vec<&'r Reference>)> + use<'r> {
    let (states, functions): (Vec<_>, Vec<_>) =
        references.iter().partition(|it| it.signature.is_none());
    let sections = [("States", states), ("Execution functions", functions)];
    sections.into_iter().filter(|(_, members)| !members.is_empty())
}

fn list(page: &mut Page, references: &[&Reference]) {
    let width = references.iter().map(|it| it.name.len()).max().unwrap_or(0);
    for (title, members) in sections(references) {
        page.add(0, &Style::new().bold(), title);
        for Reference { name, summary, .. } in members {
            page.plain(1, format_args!("{name:width$}  {summary}"));
        }
        page.gap();
    }
}

fn describe(page: &mut Page, reference: &Reference) {
    let title = match reference.signature {
        Some(signature) => format!("{signature}, an execution function"),
        None => format!("{}, a state", reference.name),
    };
    page.add(0, &Style::new().bold(), title);
    page.plain(1, reference.summary);
    page.gap();
    add_parameters(page, &reference.parameters);
    if reference.signature.is_none() {
        page.plain(1, format_args!("For the arguments that any state takes: push doc {COMMON}"));
        page.gap();
    }
}

fn add_parameters(page: &mut Page, parameters: &[Parameter]) {
    let width = honoured(parameters).map(|(name, _)| name.len()).max();
    for (name, about) in honoured(parameters) {
        page.plain(1, format_args!("{name:0$}  {about}", width.unwrap_or(0)));
    }
    if width.is_some() {
        page.gap();
    }
    for note in notes(parameters) {
        page.plain(1, note);
        page.gap();
    }
}

fn honoured(parameters: &[Parameter]) -> impl Iterator<Item = (&'static str, &'static str)> {
    parameters.iter().filter_map(|parameter| match parameter.support {
        Support::Honoured(about) => Some((parameter.name, about)),
        _ => None,
    })
}

fn notes(parameters: &[Parameter]) -> impl Iterator<Item = String> {
    let kinds = [
        (Support::Moot, "Accepted, with no effect under push"),
        (Support::Missing, "Only through Salt, which needs Python"),
    ];
    kinds.into_iter().filter_map(|(support, title)| {
        let mut names = parameters.iter().filter(|it| it.support == support).peekable();
        names.peek()?;
        Some(format!("{title}: {}.", names.map(|it| format!("`{}`", it.name)).join(", ")))
    })
}

fn write_pages(folder: &Path, all: &[Reference]) -> std::io::Result<()> {
    let write = |name: &str, blocks: Vec<String>| {
        std::fs::write(
            folder.join(format!("{name}.md")),
            format!("{GENERATED}\n\n{}\n", blocks.join("\n\n")),
        )
    };
    std::fs::create_dir_all(folder)?;
    let title = "# The arguments that any state takes".to_owned();
    write(COMMON, [title].into_iter().chain(markdown(&Reference::common_parameters())).collect())?;
    for (name, references) in all.iter().into_group_map_by(|it| module(it)) {
        let mut blocks = vec![format!("# {name}")];
        for (title, members) in sections(&references) {
            blocks.push(format!("## {title}"));
            for member in members {
                blocks.push(format!("### `{}`", member.signature.unwrap_or(member.name)));
                blocks.push(member.summary.to_owned());
                blocks.extend(markdown(&member.parameters));
            }
        }
        write(name, blocks)?;
    }
    Ok(())
}

fn markdown(parameters: &[Parameter]) -> impl Iterator<Item = String> {
    let row =
        |(name, about): (&str, &str)| format!("\n| `{name}` | {} |", about.replace('|', "\\|"));
    let rows: String = honoured(parameters).map(row).collect();
    let table = (!rows.is_empty()).then(|| format!("| Argument | Meaning |\n|---|---|{rows}"));
    table.into_iter().chain(notes(parameters))
}
