//! The scheduler on a fake session: this machine's `sh`, with no SSH, confined to a scratch folder.

use std::fs;
use std::sync::Arc;

use fastrand::Rng;
use parking_lot::Mutex;
use push_compiler::{Renderer, Roots, Selection, Tree, compile};
use push_modules::{Change, Error, Facts, Host, Plan, Registry};
use push_transport::{Endpoint, Pool, Settings};
use push_value::map;
use tempfile::TempDir;
use tokio_util::sync::CancellationToken;

use super::{Ending, Options, ParsedGraph, Progress};

struct FakeHost {
    folder: TempDir,
    stop: CancellationToken,
}

#[derive(Debug, PartialEq)]
struct Report {
    /// `ID RESULT`, with a `+` for changes, in the order in which they were reported.
    states: Vec<String>,
    /// What the commands and guards have appended to `$ROOT/log`.
    log: String,
    ending: Ending,
}

impl FakeHost {
    /// `$ROOT` in `sls` is the folder that the states may change.
    fn new(sls: &str) -> Self {
        let folder = TempDir::new().unwrap();
        let root = folder.path().join("root");
        fs::create_dir(&root).unwrap();
        fs::write(folder.path().join("site.sls"), sls.replace("$ROOT", root.to_str().unwrap()))
            .unwrap();
        Self { folder, stop: CancellationToken::new() }
    }

    async fn open(&self, pool: &Pool, test: bool) -> (Host, ParsedGraph) {
        let mut endpoint = Endpoint::local("fake");
        endpoint.state_folder = Some(self.folder.path().join("state").display().to_string());
        let session = pool.session(&endpoint).await.unwrap();
        let roots = Roots::base([self.folder.path()]);
        let tree = Arc::new(Tree::new(roots, Roots::default()));
        let registry = Arc::new(Registry::new(tree.clone()));
        let renderer = Renderer::new(tree, registry.clone(), "fake", map! { "test" => test });
        let host = Host::open(
            session,
            renderer,
            registry.clone(),
            map! {},
            Arc::default(),
            None,
            Vec::new(),
        );
        let host = host.await.unwrap();
        let site = Selection::Sls(vec!["site".into()]);
        let graph =
            host.render(move |renderer, host| compile(renderer, host, &site)).await.unwrap();
        (host, ParsedGraph::new(graph, &registry).unwrap())
    }

    /// Gives the round trips too.
    async fn run(&self, batching: bool, test: bool) -> (Report, u64) {
        let pool = Pool::new(Settings::default());
        let (host, parsed) = self.open(&pool, test).await;
        let session = host.session();
        let (trigger_scope, stop) = (String::new(), self.stop.clone());
        let options = Options {
            failhard: false,
            test,
            parallel: false,
            batching,
            batches_commands: true,
            at_once: 4,
            trigger_scope,
            follows: None,
            journal: None,
            stop,
        };
        let (states, before) = (Mutex::new(Vec::new()), session.round_trips());
        let report = |progress: Progress| {
            if let Progress::Finished(state) = progress {
                let result = state.result.map_or("pending", |ok| if ok { "ok" } else { "failed" });
                let mark = if state.changes.is_empty() { "" } else { "+" };
                states.lock().push(format!("{} {result}{mark}", state.id));
                if state.id == "stop" {
                    self.stop.cancel();
                }
            }
        };
        let ending = super::run(&host, &parsed, &options, &report).await.unwrap();
        let round_trips = session.round_trips() - before;
        let log = fs::read_to_string(self.folder.path().join("root/log")).unwrap_or_default();
        (Report { states: states.into_inner(), log, ending }, round_trips)
    }

    fn has(&self, name: &str) -> bool {
        self.folder.path().join("root").join(name).exists()
    }
}

#[tokio::test]
async fn files_share_one_read_and_one_write() {
    let file = |n| format!("f{n}: {{file.managed: [name: $ROOT/{n}, contents: x]}}\n");
    let round_trips = async |count| {
        let (report, round_trips) =
            FakeHost::new(&(0..count).map(file).collect::<String>()).run(true, false).await;
        assert_eq!(report.states, Vec::from_iter((0..count).map(|n| format!("f{n} ok+"))));
        round_trips
    };
    assert_eq!(round_trips(40).await, round_trips(2).await);
}

#[tokio::test]
async fn a_guard_that_stops_a_batch_runs_once_and_before_the_plan() {
    let host = FakeHost::new(
        "
a: {file.managed: [name: $ROOT/a, contents: x]}
b: {file.managed: [name: $ROOT/b, replace: False, unless: 'echo guard >>$ROOT/log; echo kept >$ROOT/b; false']}
c: {file.managed: [name: $ROOT/c, contents: x]}",
    );
    let (report, _) = host.run(true, false).await;
    assert_eq!(report.states, ["a ok+", "b ok", "c ok+"]);
    assert_eq!(report.log, "guard\n");
}

#[tokio::test]
async fn a_failed_edit_takes_back_what_was_assumed_after_it() {
    let host = FakeHost::new(
        "
bad: {file.managed: [name: /proc/no-such-file, contents: x]}
needs: {file.managed: [name: $ROOT/needs, contents: x, require: [bad]]}
rescue: {file.managed: [name: $ROOT/rescue, contents: x, onfail: [bad]]}",
    );
    assert_eq!(host.run(true, false).await.0.states, ["bad failed", "needs failed", "rescue ok+"]);
    assert!(!host.has("needs") && host.has("rescue"));
}

#[tokio::test]
async fn failhard_and_the_brake_let_no_later_state_start() {
    let later = "\nlater: {file.managed: [name: $ROOT/later, contents: x]}";
    for (first, ending) in [
        ("hard: {cmd.run: [name: 'false', failhard: True]}", Ending::Complete),
        // With a timeout it runs alone, so its result comes before the next state is sent.
        ("stop: {cmd.run: [name: 'true', timeout: 60]}", Ending::Stopped),
    ] {
        let host = FakeHost::new(&format!("{first}{later}"));
        let (report, _) = host.run(true, false).await;
        assert_eq!((report.states.len(), report.ending, host.has("later")), (1, ending, false));
    }
}

#[tokio::test]
async fn a_dry_run_reports_the_plan_and_its_reactions_and_changes_nothing() {
    let host = FakeHost::new(
        "
folder: {file.directory: [name: $ROOT/folder]}
file: {file.managed: [name: $ROOT/folder/file, contents: x]}
react: {cmd.wait: [name: 'echo ran >>$ROOT/log', watch: [file]]}",
    );
    let (report, _) = host.run(true, true).await;
    assert_eq!(report.states, ["folder pending+", "file pending+", "react pending+"]);
    assert!(report.log.is_empty() && !host.has("folder"));
}

/// The plan of each state, as JSON.
async fn saved_changes(host: &Host, parsed: &ParsedGraph) -> Vec<String> {
    let mut changes = Vec::new();
    for (declaration, chunk) in parsed.declarations.iter().zip(parsed.graph.chunks()) {
        let plan = Facts::new(host).resolve(|facts| declaration.state.plan(facts)).await.unwrap();
        let Plan::Change(change) = plan else { panic!("'{}' has no change", chunk.id) };
        changes.push(serde_json::to_string(&change).unwrap());
    }
    changes
}

#[tokio::test]
async fn a_saved_change_is_applied_without_its_state_and_keeps_its_preconditions() {
    let fake = FakeHost::new(
        "
new: {file.managed: [name: $ROOT/new, source: salt://site.sls]}
command: {cmd.run: [name: 'echo $WORD >>$ROOT/log', env: {WORD: ran}]}
raced: {file.managed: [name: $ROOT/log, contents: x]}",
    );
    let pool = Pool::new(Settings::default());
    let (host, parsed) = fake.open(&pool, false).await;
    let mut results = Vec::new();
    for json in saved_changes(&host, &parsed).await {
        let change: Change = serde_json::from_str(&json).unwrap();
        results.push(change.apply(&host).await.map(|it| it.result));
    }
    assert!(
        matches!(results[..], [Ok(Some(true)), Ok(Some(true)), Err(Error::Stale(_))]),
        "{results:?}"
    );
    assert!(fake.has("new"));
    assert_eq!(fs::read_to_string(fake.folder.path().join("root/log")).unwrap(), "ran\n");
}

/// These are only planned, which changes nothing on this machine.
#[tokio::test]
#[ignore = "needs root, apt and cron: use tests/run"]
async fn the_plans_of_the_common_states_are_data() {
    let fake = FakeHost::new(
        "
no-such-package: pkg.installed
dpkg: pkg.removed
apt: pkg.held
no-such-service: service.dead
no-such-unit: service.masked
no-such-user: {user.present: [password: hash]}
daemon: user.absent
no-such-group: group.present
bin: group.absent
no-such-job: cron.present
AAAAC3NzaC1lZDI1NTE5: {ssh_auth.present: [user: root, config: $ROOT/keys]}
salt://site.sls: cmd.script",
    );
    let pool = Pool::new(Settings::default());
    let (host, parsed) = fake.open(&pool, true).await;
    for json in saved_changes(&host, &parsed).await {
        let change: Change = serde_json::from_str(&json).unwrap();
        assert_eq!(serde_json::to_string(&change).unwrap(), json);
    }
}

/// States that fail in planning, on the host or not at all, with guards and requisites on earlier ones.
fn random_graph(rng: &mut Rng) -> String {
    let state = |index: usize| {
        let path = format!("$ROOT/{}", rng.choice(["a", "b", "a/c", "d"]).unwrap());
        let (function, mut arguments) = match rng.u8(..12) {
            0..3 => {
                ("file.managed", format!("name: {path}, mode: 644, contents: v{}", rng.u8(..2)))
            }
            3 => ("file.managed", "name: /proc/no-such-file, contents: x".into()),
            4 => ("file.directory", format!("name: {path}")),
            5 => ("file.absent", format!("name: {path}")),
            6 | 8 | 9 => {
                let edit = "touch -r $P $ROOT/time && sed s/v./v2/ $P >$ROOT/new && cat $ROOT/new >$P && touch -r $ROOT/time $P";
                let acts =
                    ["rm $P", "true", "true", "mkdir $P", "chmod 700 $P", "ln -sfn d $P", edit];
                let act = rng.choice(acts).unwrap().replace("$P", &path);
                ("cmd.run", format!("name: 'echo run {index} >>$ROOT/log; {act}'"))
            }
            7 => ("cmd.wait", format!("name: 'echo wait {index} >>$ROOT/log; test -d {path}'")),
            _ => (
                "test.configurable_test_state",
                format!("result: {}, changes: {}", rng.bool(), rng.bool()),
            ),
        };
        if rng.u8(..4) == 0 {
            let guard = rng.choice(["onlyif", "unless"]).unwrap();
            arguments += &format!(", {guard}: 'echo guard {index} >>$ROOT/log; test -e {path}'");
        }
        for kind in ["require", "require_any", "watch", "onchanges", "onfail", "listen"] {
            if index > 0 && rng.u8(..8) == 0 {
                arguments += &format!(", {kind}: [s{}]", rng.usize(..index));
            }
        }
        let failhard = if rng.u8(..40) == 0 { ", failhard: True" } else { "" };
        format!("s{index}: {{{function}: [{arguments}{failhard}]}}\n")
    };
    (0..20).map(state).collect()
}

#[tokio::test]
async fn random_graphs_give_the_same_results_batched_and_one_by_one() {
    for seed in 0..std::env::var("PUSH_TEST_SEEDS").map_or(40, |count| count.parse().unwrap()) {
        let sls = random_graph(&mut Rng::with_seed(seed));
        let (batched, one_by_one) = (FakeHost::new(&sls), FakeHost::new(&sls));
        // The last run meets the triggers that the one before it left pending.
        for test in [true, false, false] {
            let (one, other) = tokio::join!(batched.run(true, test), one_by_one.run(false, test));
            assert_eq!(one.0, other.0, "seed {seed}:\n{sls}");
        }
    }
}
