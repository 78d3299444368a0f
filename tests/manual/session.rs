//! Runs each page's `console` blocks, beside throw-away hosts.

use std::io::Write;
use std::path::Path;
use std::process::Stdio;
use std::time::{Duration, Instant};

use super::page::Code;
use super::transcript::Exchange;
use crate::support::{Lab, PUSH, Running, Sandbox, json, repository, wait_until};

const HOSTS: [&str; 4] = ["web1", "web2", "web3", "db1"];
/// Where `examples/hello` writes, which the test moves into its scratch folder.
const EXAMPLE_FOLDER: &str = "/tmp/push-example";
const EVENTUALLY: Duration = Duration::from_secs(60);

/// `PAGE=events tests/run manual::` tries only the pages whose names have that word.
#[test]
#[ignore = "needs root and sshd: use tests/run"]
fn the_examples_do_what_the_pages_show() {
    let wanted = std::env::var("PAGE").unwrap_or_default();
    let mut pages = super::pages();
    pages.retain(|page| page.file_name().unwrap().to_string_lossy().contains(&wanted));
    let mut pages: Vec<_> = pages.iter().map(|page| Code::all_in(page)).collect();
    pages.retain(|page| page.iter().any(|code| code.is("console")));
    assert!(!pages.is_empty(), "no page has an example");
    for page in pages {
        Lab::hosts(HOSTS.len()).run(|lab| follow(&page, lab));
    }
}

fn follow(page: &[Code], lab: &Lab) {
    let mut shell = Shell::start(lab);
    for code in page {
        if let Some(name) = code.setting("file") {
            lab.write(&format!("work/{name}"), &code.text);
        } else if code.is("console") {
            let exchanges = Exchange::all_in(&shell.relocate(&code.text));
            let last_status = code.setting("exit").map_or(0, |status| status.parse().unwrap());
            for (index, exchange) in exchanges.iter().enumerate() {
                let status = if index + 1 == exchanges.len() { last_status } else { 0 };
                let deadline = Instant::now() + EVENTUALLY;
                while let Err(fault) = shell.check(exchange, status) {
                    let may_repeat = code.is("eventually") && Instant::now() < deadline;
                    assert!(may_repeat, "{}: `{}` {fault}", code.place, exchange.command);
                    std::thread::sleep(Duration::from_millis(100));
                }
            }
        }
    }
}

/// One bash for a whole page. What it leaves running ends with the lab.
struct Shell<'a> {
    sandbox: &'a Sandbox,
    bash: Running,
    commands: usize,
}

impl<'a> Shell<'a> {
    fn start(lab: &'a Lab) -> Self {
        name_hosts(lab);
        let mut bash = lab.program("bash");
        let folder = Path::new(PUSH).parent().unwrap().display();
        bash.env("PATH", format!("{folder}:{}", std::env::var("PATH").unwrap()));
        bash.env("HOME", lab.path("home")).current_dir(lab.path("work")).stdin(Stdio::piped());
        let shell = Self { sandbox: lab, bash: Running::spawn(&mut bash), commands: 0 };
        let script = format!(
            "mkdir home && ln -s ~/.ssh home/ && cp -r '{}' work/ &&
             grep -rl {EXAMPLE_FOLDER} work/examples | xargs sed -i 's|{EXAMPLE_FOLDER}|{}|'",
            repository("examples").display(),
            shell.relocate(EXAMPLE_FOLDER),
        );
        lab.sh(&script).exits(0);
        shell
    }

    fn relocate(&self, text: &str) -> String {
        text.replace(EXAMPLE_FOLDER, &self.sandbox.path("example").to_string_lossy())
    }

    fn check(&mut self, exchange: &Exchange, expected: i32) -> Result<(), String> {
        self.commands += 1;
        let output = self.sandbox.path(&format!("output.{}", self.commands));
        let status = output.with_added_extension("status");
        self.bash.type_keys(&format!(
            "set -o pipefail; {{ {}\n}} </dev/null >'{}' 2>&1; echo $? >'{}'\n",
            exchange.command,
            output.display(),
            status.display(),
        ));
        let read = |path| std::fs::read_to_string(path).unwrap_or_default();
        wait_until(&format!("`{}` ends", exchange.command), || {
            assert!(!self.bash.has_ended(), "`{}` ended the shell", exchange.command);
            read(&status).ends_with('\n')
        });
        let (status, printed) = (read(&status), read(&output));
        match exchange.missing_from(&printed) {
            _ if status.trim() != expected.to_string() => Err(format!("exits {status}{printed}")),
            Some(line) => Err(format!("does not print {line:?}, but:\n{printed}")),
            None => Ok(()),
        }
    }
}

/// Gives the lab's hosts the names that the pages use, in the roster and for SSH.
fn name_hosts(lab: &Lab) {
    let mut roster = json!({});
    let mut config = std::fs::File::options().append(true).open(lab.ssh_file("config")).unwrap();
    for (index, name) in HOSTS.into_iter().enumerate() {
        let mut entry = lab.entry(&format!("h{}", index + 1));
        writeln!(config, "Host {name}\n  HostName {}", entry["host"].as_str().unwrap()).unwrap();
        entry["grains"] = json!({ "role": name.trim_end_matches(char::is_numeric) });
        roster[name] = entry;
    }
    lab.write("work/roster", &format!("{roster:#}"));
}
