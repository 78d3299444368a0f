use std::fmt;
use std::io::Write;
use std::process::{Child, Command};
use std::sync::OnceLock;

use tempfile::NamedTempFile;

use super::{Value, wait_until};

/// A process under way. It is killed if the test ends first.
pub struct Running {
    child: Child,
    stdout: NamedTempFile,
    stderr: NamedTempFile,
}

impl Running {
    pub fn spawn(command: &mut Command) -> Self {
        let [stdout, stderr] = [(); 2].map(|()| NamedTempFile::new().unwrap());
        command.stdout(stdout.reopen().unwrap());
        command.stderr(stderr.reopen().unwrap());
        let child = command.spawn().unwrap();
        Self { child, stdout, stderr }
    }

    pub fn id(&self) -> u32 {
        self.child.id()
    }

    /// What it has printed so far.
    pub fn stdout(&self) -> String {
        printed(&self.stdout)
    }

    pub fn stderr(&self) -> String {
        printed(&self.stderr)
    }

    #[track_caller]
    pub fn wait_for_notice(&self, text: &str) {
        wait_until(&format!("stderr has {text:?}"), || self.stderr().contains(text));
    }

    pub fn has_ended(&mut self) -> bool {
        self.child.try_wait().unwrap().is_some()
    }

    /// For a command from [`Sandbox::on_terminal`](super::Sandbox::on_terminal).
    pub fn type_keys(&mut self, keys: &str) {
        self.child.stdin.as_ref().unwrap().write_all(keys.as_bytes()).unwrap();
    }

    /// Sends a signal by name: `INT` is Ctrl-C.
    pub fn signal(&self, name: &str) {
        let mut kill = Command::new("sh");
        kill.args(["-c", &format!("kill -{name} {}", self.id())]);
        assert!(kill.status().unwrap().success());
    }

    #[track_caller]
    pub fn finish(mut self) -> Run {
        wait_until("the process ends", || self.has_ended());
        Run {
            status: self.child.wait().unwrap().code(),
            stdout: self.stdout(),
            stderr: self.stderr(),
            json: OnceLock::new(),
        }
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("-- stdout\n{}-- stderr\n{}", self.stdout(), self.stderr());
        }
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

fn printed(file: &NamedTempFile) -> String {
    String::from_utf8_lossy(&std::fs::read(file).unwrap()).into_owned()
}

/// A process that has ended. `Display` shows all of it, for the message of an assertion.
pub struct Run {
    /// `None` if a signal ended it.
    pub status: Option<i32>,
    pub stdout: String,
    pub stderr: String,
    json: OnceLock<Value>,
}

impl Run {
    #[track_caller]
    pub fn exits(self, status: i32) -> Self {
        assert_eq!(self.status, Some(status), "{self}");
        self
    }

    /// Asserts that stdout has this text.
    #[track_caller]
    pub fn prints(self, text: &str) -> Self {
        assert!(self.stdout.contains(text), "no {text:?} on stdout: {self}");
        self
    }

    /// Asserts that stderr has this text.
    #[track_caller]
    pub fn warns(self, text: &str) -> Self {
        assert!(self.stderr.contains(text), "no {text:?} on stderr: {self}");
        self
    }

    /// What `--out json` printed.
    pub fn json(&self) -> &Value {
        let parse = || serde_json::from_str(&self.stdout);
        self.json.get_or_init(|| parse().unwrap_or_else(|error| panic!("{error}: {self}")))
    }

    /// A host's state results in the order they ran, also when its run was cut short.
    #[track_caller]
    pub fn states(&self, host: &str) -> Vec<&Value> {
        let value = &self.json()[host];
        let Some(states) = value.get("states").unwrap_or(value).as_object() else {
            panic!("{host} has no states: {self}");
        };
        let mut states: Vec<_> = states.values().collect();
        states.sort_by_key(|state| state["__run_num__"].as_u64());
        states
    }

    /// The result of the state with this id.
    #[track_caller]
    pub fn state(&self, host: &str, id: &str) -> &Value {
        match self.states(host).into_iter().find(|state| state["__id__"] == id) {
            Some(state) => state,
            None => panic!("{host} has no state {id}: {self}"),
        }
    }

    /// The ids of the states that changed something, or would.
    #[track_caller]
    pub fn changed(&self, host: &str) -> Vec<&str> {
        let states = self.states(host).into_iter();
        states
            .filter(|state| state["result"].is_null() || state["changes"] != super::json!({}))
            .filter_map(|state| state["__id__"].as_str())
            .collect()
    }

    /// Those of the first host to finish, as `-v` tells them.
    #[track_caller]
    pub fn round_trips(&self) -> u32 {
        let (before, _) = self.stderr.split_once(" round trip").unwrap_or_else(|| panic!("{self}"));
        before.rsplit([' ', '(']).next().unwrap().parse().unwrap()
    }
}

impl fmt::Display for Run {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { status, stdout, stderr, .. } = self;
        write!(f, "exit {status:?}\n-- stdout\n{stdout:.20000}\n-- stderr\n{stderr:.20000}")
    }
}
