//! Getting in to hosts of all kinds, and staying in.

mod credentials;
mod environment;
mod escalation;
mod host_keys;
mod links;
mod odd_hosts;
mod output;
mod routes;
mod ssh_config;

use std::fs::OpenOptions;
use std::io::Write;

use crate::support::{Lab, Run, Running, Value, json};

impl Lab {
    /// `push run` with JSON output. `target` may be followed by options.
    fn start_on(&self, target: &str, command: &str) -> Running {
        Running::spawn(self.command(&format!("run --out json {target}")).arg(command))
    }

    #[track_caller]
    fn run_on(&self, target: &str, command: &str) -> Run {
        self.start_on(target, command).finish()
    }

    /// What a command that has to succeed prints on one host.
    #[track_caller]
    fn said(&self, target: &str, command: &str) -> String {
        let run = self.run_on(target, command).exits(0);
        only_host(&run)["stdout"].as_str().unwrap().trim_end().to_owned()
    }

    /// Why push does not get in to one host.
    #[track_caller]
    fn refusal(&self, target: &str) -> String {
        let run = self.run_on(target, "true").exits(3);
        assert_eq!(only_host(&run)["status"], "unreachable", "{run}");
        only_host(&run)["error"].as_str().unwrap().to_owned()
    }

    fn append_ssh_file(&self, name: &str, text: &str) {
        let file = OpenOptions::new().append(true).create(true).open(self.ssh_file(name));
        writeln!(file.unwrap(), "{text}").unwrap();
    }

    /// Runs push on a terminal, and types `answer` once it shows `prompt`. Returns all it showed.
    #[track_caller]
    fn answer(&self, arguments: &str, prompt: &str, answer: &str) -> String {
        let typist = format!(
            "until grep -qs '{prompt}' screen; do sleep 0.1; done; sleep 0.2; echo '{answer}'"
        );
        let linger = "until grep -qs COMMAND_EXIT_CODE screen; do sleep 0.1; done";
        self.sh(&format!(
            "rm -f screen; ({typist}; {linger}) | script -qfec \"$PUSH {arguments}\" screen"
        ))
        .exits(0)
        .stdout
    }

    /// Copies a file with every byte value to the host `id`, which is `h1` or stands for it.
    #[track_caller]
    fn assert_copies_intact(&self, id: &str, size: usize) {
        let bytes: Vec<u8> = (0..=255).cycle().take(size).collect();
        std::fs::write(self.path("bytes"), &bytes).unwrap();
        let copy = self.host("h1").path("/tmp/bytes");
        let _ = std::fs::remove_file(&copy);
        self.push(&format!("cp {id} bytes /tmp/bytes")).exits(0);
        assert!(std::fs::read(copy).unwrap() == bytes, "{size} bytes were changed on the way");
    }

    /// Files of both sizes arrive intact, the two streams stay apart, and the status comes back.
    #[track_caller]
    fn assert_works(&self, id: &str) {
        self.assert_copies_intact(id, 256);
        self.assert_copies_intact(id, 1 << 20);
        let run = self
            .run_on(id, "printf '%s|' 'a!b\\c' \"it's\" 'two\nlines'; printf err >&2; exit 7")
            .exits(2);
        assert_eq!(
            run.json()[id],
            json!({ "retcode": 7, "stdout": "a!b\\c|it's|two\nlines|", "stderr": "err" })
        );
    }
}

#[track_caller]
fn only_host(run: &Run) -> &Value {
    let hosts: Vec<_> = run.json().as_object().unwrap().values().collect();
    assert_eq!(hosts.len(), 1, "{run}");
    hosts[0]
}

#[track_caller]
fn assert_has(text: &str, part: &str) {
    assert!(text.contains(part), "no {part:?} in {text:?}");
}
