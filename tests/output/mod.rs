//! What people and pipelines see of a job.

mod confirm;
mod folding;
mod formats;
mod github;
mod report;
mod saving;
mod screen;
mod slow_reader;
mod streaming;

use crate::support::{Sandbox, Value, json};

/// Text that tries to act on a terminal, on GitHub's runner, on a browser and on an XML parser.
const HOSTILE: &str = "::error::planted\n \u{200b}::add-mask::x\nsee ##[error]planted\r::stop-commands::x\n\n\
    </pre></td></table><script>document.title='planted'</script><img src=x onerror=alert(1)>\n\
    ]]> &amp; \"'\u{0}\u{1b}[2J\u{9b}\u{202e}\u{2028}\u{fffe} %0A [link](http://127.0.0.1/)\n";

/// Hosts `web001` and so on, which are all this machine. Each has its folder in `grains.home`.
fn fleet(size: usize) -> Sandbox {
    named(&(1..=size).map(|number| format!("web{number:03}")).collect::<Vec<_>>())
}

fn named(ids: &[impl AsRef<str>]) -> Sandbox {
    let sandbox = Sandbox::new();
    let entries = ids.iter().zip(1..).map(|(id, number)| {
        let home = sandbox.path(&format!("hosts/{number}"));
        let grains = json!({ "home": home, "number": number, "sandbox": sandbox.path("") });
        (id.as_ref(), json!({ "transport": "local", "state_dir": home, "grains": grains }))
    });
    sandbox.write("roster", &entries.collect::<Value>().to_string());
    sandbox
}

/// Adds the entry `down`, at a port where nothing listens.
fn add_unreachable(sandbox: &Sandbox) {
    let mut roster: Value = sandbox.read("roster").parse().unwrap();
    roster["down"] = json!({ "host": "127.0.0.1", "port": 1 });
    sandbox.write("roster", &roster.to_string());
}

/// `hostile.sls`: a diff, and a command that fails, with [`HOSTILE`] in both.
fn write_hostile(sandbox: &Sandbox) {
    sandbox.write("hostile", HOSTILE).write("old", &HOSTILE.replace('\0', "")).write(
        "hostile.sls",
        "
        {{ grains.sandbox }}old: {file.managed: [contents: harmless]}
        '<b>id</b> ##[error]':
          cmd.run:
            - name: cat {{ grains.sandbox }}hostile; cat {{ grains.sandbox }}hostile >&2; exit 3
        ",
    );
}

/// The id in the hint that follows a failure.
#[track_caller]
fn id_to_retry(text: &str) -> &str {
    let hint = text.lines().find_map(|line| line.strip_prefix("To retry: push jobs retry "));
    hint.unwrap_or_else(|| panic!("no hint in {text}"))
}
