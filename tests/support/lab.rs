use std::cell::{Cell, RefCell};
use std::fs::OpenOptions;
use std::io::Write;
use std::ops::Deref;
use std::path::PathBuf;
use std::process::{Command, Stdio};

use super::{Host, Relay, Sandbox, Value, json, read_file, repository};

/// Set inside a lab, to say which of the test's labs it is.
const INSIDE: &str = "PUSH_TEST_LAB";

/// The options of `tests/tools/lab`.
#[must_use]
pub struct LabPlan(Vec<String>);

impl LabPlan {
    /// Dropbear and BusyBox, in place of OpenSSH and Debian.
    pub fn busybox(self) -> Self {
        self.option("--kind", "busybox")
    }

    /// Debian with a booted systemd.
    pub fn systemd(self) -> Self {
        self.option("--kind", "systemd")
    }

    /// Debian sid, with OpenSSH 10 and the other packages of `tests/sid.txt`.
    pub fn sid(self) -> Self {
        self.option("--root", repository("target/sid").display())
    }

    /// Has apt offer the packages of `tests/stock.txt`, which `tests/install` has downloaded.
    pub fn stocked(self) -> Self {
        self.option("--packages", repository("target/stock").display())
    }

    /// Lists this many roster entries, spread over the hosts.
    pub fn names(self, count: usize) -> Self {
        self.option("--names", count)
    }

    /// Adds the entries `down1` and so on, whose packets are dropped.
    pub fn down(self, count: usize) -> Self {
        self.option("--down", count)
    }

    pub fn rtt(self, milliseconds: u32) -> Self {
        self.option("--rtt", milliseconds)
    }

    /// A line of sshd_config for every host.
    pub fn sshd(self, setting: &str) -> Self {
        self.option("--sshd", setting)
    }

    fn option(mut self, name: &str, value: impl ToString) -> Self {
        self.0.extend([name.to_owned(), value.to_string()]);
        self
    }

    /// Runs `test` beside the hosts, in their private network.
    ///
    /// To get there the whole test function starts again in a new process, so it should do nothing
    /// outside of this call.
    pub fn run(self, test: impl FnOnce(&Lab)) {
        thread_local!(static LABS_SO_FAR: Cell<u32> = const { Cell::new(0) });
        let number = LABS_SO_FAR.replace(LABS_SO_FAR.get() + 1).to_string();
        match std::env::var(INSIDE) {
            Ok(inside) if inside == number => test(&Lab::found()),
            Ok(_) => {}
            Err(_) => self.start_test_inside(&number),
        }
    }

    fn start_test_inside(&self, number: &str) {
        let test = std::thread::current();
        let output = Command::new(repository("tests/tools/lab"))
            .args(&self.0)
            .arg("--")
            .arg(std::env::current_exe().unwrap())
            .args(["--exact", test.name().unwrap(), "--include-ignored", "--nocapture"])
            .env(INSIDE, number)
            .stdin(Stdio::null())
            .output()
            .unwrap();
        eprint!("{}", String::from_utf8_lossy(&output.stderr));
        let stdout = String::from_utf8_lossy(&output.stdout);
        let passed = output.status.success() && stdout.contains(" 1 passed;");
        assert!(passed, "failed in lab {}", self.0.join(" "));
    }
}

/// Throw-away hosts `h1`, `h2` and so on, and a [`Sandbox`] whose roster lists them.
///
/// `~/.ssh` is the lab's own, and so is the list of processes.
pub struct Lab {
    sandbox: Sandbox,
    folder: PathBuf,
    roster: RefCell<Value>,
}

impl Lab {
    pub fn hosts(count: usize) -> LabPlan {
        LabPlan(Vec::new()).option("--hosts", count)
    }

    fn found() -> Self {
        let folder = PathBuf::from(std::env::var_os("LAB").unwrap());
        let text = read_file(&folder.join("roster"));
        let (mut roster, mut id) = (json!({}), "");
        for line in text.lines() {
            match line.trim().split_once(": ") {
                Some((key, value)) => roster[id][key] = value.parse().unwrap_or(json!(value)),
                None => id = line.trim_end_matches(':'),
            }
        }
        let sandbox = Sandbox::new();
        sandbox.write("roster", &text);
        Self { sandbox, folder, roster: roster.into() }
    }

    pub fn host(&self, name: &str) -> Host {
        Host::new(self.folder.join(name))
    }

    /// A file of `~/.ssh`: `config`, `known_hosts`, `id_ed25519`.
    pub fn ssh_file(&self, name: &str) -> PathBuf {
        self.folder.join("ssh").join(name)
    }

    /// A roster entry as it stands.
    pub fn entry(&self, id: &str) -> Value {
        self.roster.borrow()[id].clone()
    }

    /// Sets keys of a roster entry, which may be new. A null removes its key.
    pub fn set_entry(&self, id: &str, keys: Value) {
        let mut roster = self.roster.borrow_mut();
        for (key, value) in keys.as_object().unwrap() {
            roster[id][key] = value.clone();
        }
        roster[id].as_object_mut().unwrap().retain(|_, value| !value.is_null());
        self.write("roster", &format!("{roster:#}"));
    }

    /// From now on push reaches this roster entry through a relay, which the test can disturb.
    pub fn relay(&self, id: &str) -> Relay {
        let entry = self.entry(id);
        let address = entry["host"].as_str().unwrap();
        let relay = Relay::start(format!("{address}:{}", entry["port"]).parse().unwrap());
        let port = relay.port();
        let key = read_file(&self.folder.join("host_key.pub"));
        let known_hosts = OpenOptions::new().append(true).open(self.ssh_file("known_hosts"));
        write!(known_hosts.unwrap(), "[{address}]:{port} {key}").unwrap();
        self.set_entry(id, json!({ "port": port }));
        relay
    }
}

impl Deref for Lab {
    type Target = Sandbox;

    fn deref(&self) -> &Sandbox {
        &self.sandbox
    }
}
