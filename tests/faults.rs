//! A run whose link is cut or stalled, or whose controller is killed, at seeded random points.

use std::collections::BTreeMap;
use std::thread::sleep;
use std::time::{Duration, Instant};

use fastrand::Rng;

use crate::support::{Fault, Host, Lab, Relay, Run, wait_until};

/// Every round asks for a new version of everything. Each state is named after its trace in `/srv`.
const SITE: &str = "
    {% set version = pillar.version %}
    {% macro command(name) -%}
    {{ name }}:
      cmd.run:
        - name: sleep 0.02; echo {{ version }} >>/srv/{{ name }}; sleep 0.02
        - unless: echo {{ version }} >>/tmp/guard-{{ name }}; sleep 0.02; grep -qx {{ version }} /srv/{{ name }}
    {%- endmacro %}
    {% macro file(name) -%}
    {{ name }}:
      file.managed:
        - name: /srv/{{ name }}
        - source: salt://{{ name }}
        - show_changes: {{ name != 'large' }}
    {%- endmacro %}

    {{ file('config') }}
    {{ file('small') }}
    {{ command('first') }}
    {{ file('large') }}
    {{ command('left') }}
        - parallel: True
    {{ command('right') }}
        - parallel: True
    link:
      file.symlink:
        - name: /srv/link
        - target: '{{ version }}'
        - require: [left, right]
    restart:
      cmd.wait:
        - name: cat /srv/config >>/srv/restart
        - watch: [config]
    {{ command('last') }}
";
const FILES: [(&str, usize); 3] = [("config", 1), ("small", 10), ("large", 50000)];
const COMMANDS: [&str; 4] = ["first", "left", "right", "last"];
const ALL: [&str; 9] =
    ["config", "first", "large", "last", "left", "link", "restart", "right", "small"];

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Mishap {
    Cut,
    BriefStall,
    BriefOutage,
    LastingStall,
    LastingOutage,
    Kill,
    /// As when the controller loses power: the host is not told.
    KillInSilence,
}

impl Mishap {
    const ALL: [Self; 7] = [
        Self::Cut,
        Self::BriefStall,
        Self::BriefOutage,
        Self::LastingStall,
        Self::LastingOutage,
        Self::Kill,
        Self::KillInSilence,
    ];

    fn fault(self) -> Fault {
        match self {
            Self::Cut => Fault::Cut,
            Self::BriefOutage | Self::LastingOutage => Fault::Outage,
            _ => Fault::Stall,
        }
    }

    fn passes(self) -> bool {
        matches!(self, Self::Cut | Self::BriefStall | Self::BriefOutage)
    }
}

/// Bytes find the middle of a transfer; time finds the middle of a command.
#[derive(Clone, Copy, Debug)]
enum Point {
    Bytes(usize),
    Time(Duration),
}

struct Round<'a> {
    lab: &'a Lab,
    host: &'a Host,
    relay: &'a Relay,
    version: usize,
}

impl<'a> Round<'a> {
    fn new(lab: &'a Lab, host: &'a Host, relay: &'a Relay, version: usize) -> Self {
        for (name, lines) in FILES {
            lab.write(name, &format!("{version}\n").repeat(lines));
        }
        Self { lab, host, relay, version }
    }

    fn apply(&self, options: &str) -> String {
        format!("apply site --pillar 'version: {}' --out json {options}", self.version)
    }

    fn disturbed_run(&self, mishap: Mishap, point: Point) -> Run {
        if let Point::Bytes(bytes) = point {
            self.relay.inflict_after(bytes, mishap.fault());
        }
        let impatient = "--idle-timeout 1 --connect-timeout 1";
        let mut push = self.lab.start(&self.apply(if mishap.passes() { "" } else { impatient }));
        match point {
            Point::Bytes(_) => {
                wait_until("the fault strikes", || !self.relay.is_armed() || push.has_ended())
            }
            Point::Time(delay) => {
                sleep(delay);
                self.relay.inflict(mishap.fault());
            }
        }
        if mishap.passes() {
            sleep(Duration::from_millis(200));
            self.relay.mend();
        } else if matches!(mishap, Mishap::Kill | Mishap::KillInSilence) && !push.has_ended() {
            push.signal("KILL");
        }
        let run = push.finish();
        if mishap == Mishap::KillInSilence {
            self.relay.strand();
        }
        self.relay.mend();
        run
    }

    fn times_run(&self, command: &str) -> usize {
        let log = self.host.read(&format!("/srv/{command}"));
        log.lines().filter(|line| line.parse() == Ok(self.version)).count()
    }

    fn file_has(&self, (name, lines): (&str, usize), version: usize) -> bool {
        self.host.read(&format!("/srv/{name}")) == format!("{version}\n").repeat(lines)
    }

    fn is_done(&self, id: &str) -> bool {
        match FILES.into_iter().find(|(name, _)| *name == id) {
            Some(file) => self.file_has(file, self.version),
            None if id == "link" => {
                self.host.path("/srv/link").read_link().unwrap() == *self.version.to_string()
            }
            None => self.times_run(id) > 0,
        }
    }

    fn assert_truthful(&self, run: &Run) {
        for file in FILES {
            let is_whole =
                self.file_has(file, self.version - 1) || self.file_has(file, self.version);
            assert!(is_whole, "{} is half written: {run}", file.0);
        }
        assert!(self.times_run("restart") <= 1, "restarted twice: {run}");
        for command in COMMANDS {
            let log = self.host.sh(&format!("grep -sx {} /tmp/guard-{command} || :", self.version));
            assert!(log.lines().count() <= 1, "the guard of {command} ran twice: {run}");
        }
        // Killed before it could say anything.
        let Some(status) = run.status else { return };
        assert!(matches!(status, 0 | 3), "{run}");
        if run.json()["h1"]["status"] == "unreachable" {
            assert!(ALL.iter().all(|id| !self.is_done(id)), "something ran: {run}");
        }
        let states = run.states("h1");
        assert!(status != 0 || states.len() == ALL.len(), "{run}");
        for state in states {
            let id = state["__id__"].as_str().unwrap();
            assert!(state["result"] == true && self.is_done(id), "{id} is not as reported: {run}");
        }
    }

    fn assert_next_run_converges(&self) {
        let run = self.lab.push(&self.apply("--lock-wait 30")).exits(0);
        for id in ALL {
            assert!(self.is_done(id), "{id} is not done: {run}");
        }
        for command in COMMANDS {
            assert_eq!(self.times_run(command), 1, "{command}: {run}");
        }
        assert_eq!(self.host.sh("LC_ALL=C ls -A /srv").lines().collect::<Vec<_>>(), ALL);
        let run = self.lab.push(&self.apply("--lock-wait 5")).exits(0);
        assert_eq!(run.changed("h1"), [""; 0]);
    }
}

fn setting(name: &str, default: usize) -> usize {
    std::env::var(name).map_or(default, |text| text.parse().unwrap())
}

#[test]
#[ignore = "needs root and sshd: use tests/run"]
fn no_fault_leads_to_a_lie_a_repeat_a_torn_file_or_a_stale_lock() {
    Lab::hosts(1).run(|lab| {
        lab.write("site.sls", SITE);
        let (host, relay) = (&lab.host("h1"), &lab.relay("h1"));
        let round = |version| Round::new(lab, host, relay, version);
        let started = Instant::now();
        lab.push(&round(1000).apply("")).exits(0);
        let (bytes, time) = (relay.bytes(), started.elapsed());

        let mut random = Rng::with_seed(setting("FAULT_SEED", 1) as u64);
        let mut tally = BTreeMap::new();
        let mishaps = Mishap::ALL.into_iter().cycle().take(setting("FAULT_POINTS", 21));
        for (mishap, round) in mishaps.zip((1001..).map(round)) {
            let point = if random.bool() {
                Point::Bytes(random.usize(..bytes))
            } else {
                Point::Time(time.mul_f64(random.f64()))
            };
            eprintln!("version {}: {mishap:?} at {point:?}", round.version);
            let run = round.disturbed_run(mishap, point);
            if mishap.passes() {
                assert_eq!(run.status, Some(0), "{run}");
            }
            round.assert_truthful(&run);
            round.assert_next_run_converges();
            *tally.entry((mishap, run.status)).or_insert(0) += 1;
        }
        eprintln!("runs by mishap and exit status: {tally:?}");
    });
}
