//! Sharing round trips must change nothing but their number.

use fastrand::Rng;

use crate::support::{Lab, Running, Sandbox, Value, json};

const SEEDS: u64 = 15;
const STATES: usize = 30;

/// Makes states that tread on each other: there are few paths, and links join them further.
struct Author {
    rng: Rng,
    root: String,
}

impl Author {
    fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.rng.usize(..choices.len())].clone()
    }

    fn path(&mut self) -> String {
        let depth = self.pick(&[1, 1, 2, 2, 3]);
        let names: Vec<_> = (0..depth).map(|_| self.pick(&["a", "b", "c d"])).collect();
        format!("{}/{}", self.root, names.join("/"))
    }

    fn file_state(&mut self) -> (&'static str, Value) {
        let (path, other) = (self.path(), self.path());
        let (makedirs, force) = (self.rng.u8(..4) > 0, self.rng.bool());
        let (function, mut arguments) = match self.rng.u8(..12) {
            0..3 => (
                "file.managed",
                json!({ "contents": self.pick(&["one", "two"]), "mode": self.pick(&[None, Some(600), Some(755)]) }),
            ),
            3 => ("file.managed", json!({ "source": other, "follow_symlinks": force })),
            4 => ("file.managed", json!({ "mode": 640, "replace": false })),
            5 | 6 => (
                "file.directory",
                json!({ "mode": self.pick(&[None, Some(700), Some(755)]), "force": force }),
            ),
            7 => (
                "file.directory",
                json!({ "clean": force, "dir_mode": 750, "file_mode": 604, "recurse": ["mode"] }),
            ),
            8 | 9 => (
                "file.symlink",
                json!({ "target": self.pick(&[other.as_str(), "a", "b"]), "force": force, "backupname": self.pick(&[None, None, Some("b")]) }),
            ),
            10 => {
                return (
                    "file.recurse",
                    json!({ "name": path, "source": "salt://folder", "clean": force }),
                );
            }
            _ => return ("file.absent", json!({ "name": path })),
        };
        arguments["name"] = path.into();
        arguments["makedirs"] = makedirs.into();
        (function, arguments)
    }

    fn command_state(&mut self) -> (&'static str, Value) {
        let (path, other) = (self.path(), self.path());
        let command = match self.rng.u8(..5) {
            0 => format!("echo more >> '{path}'"),
            1 => format!("rm -rf '{path}'"),
            2 => format!("mkdir -p '{path}'"),
            3 => format!("ln -f '{other}' '{path}'"),
            _ => format!("chmod 711 '{path}'"),
        };
        (self.pick(&["cmd.run", "cmd.run", "cmd.wait"]), json!({ "name": command }))
    }

    fn add_conditions(&mut self, arguments: &mut Value, index: usize) {
        let test = format!("test -{} '{}'", self.pick(&["e", "d", "s"]), self.path());
        match self.rng.u8(..10) {
            0 | 1 => arguments["unless"] = test.into(),
            2 => arguments["onlyif"] = test.into(),
            3 => arguments["creates"] = self.path().into(),
            4 => {
                (arguments["onlyif"], arguments["unless"]) =
                    (json!(["true", test]), json!([format!("test -e '{}'", self.path())]))
            }
            _ => {}
        }
        if index > 0 && self.rng.u8(..3) == 0 {
            let requisite = self.pick(&["require", "watch", "watch", "onchanges", "onfail"]);
            arguments[requisite] = json!([format!("s{}", self.rng.usize(..index))]);
        }
    }

    fn tree(&mut self, with_commands: bool) -> String {
        let state = |index| {
            let is_command = with_commands && self.rng.u8(..5) == 0;
            let (function, mut arguments) =
                if is_command { self.command_state() } else { self.file_state() };
            if with_commands {
                self.add_conditions(&mut arguments, index);
            }
            let arguments: Vec<_> = arguments
                .as_object()
                .unwrap()
                .iter()
                .map(|(key, value)| json!({ key: value }))
                .collect();
            format!("s{index}: {}\n", json!({ function: arguments }))
        };
        (0..STATES).map(state).collect()
    }
}

fn sandbox_for(seed: u64, with_commands: bool) -> Sandbox {
    let sandbox = Sandbox::new();
    let mut author =
        Author { rng: Rng::with_seed(seed), root: sandbox.path("root").display().to_string() };
    sandbox.write("site.sls", &author.tree(with_commands));
    // Enough files to go as an archive.
    for name in ["a/a", "a/b", "b", "1", "2", "3", "4", "5", "6"] {
        sandbox.write(&format!("folder/{name}"), name);
    }
    sandbox
}

/// The results of two runs from an empty folder, each with what it left there.
fn history(sandbox: &Sandbox, options: &str, no_batching: &str) -> Vec<String> {
    sandbox.sh("rm -rf root; mkdir root").exits(0);
    let mut lines = Vec::new();
    for _ in 0..2 {
        let mut command = sandbox.command(&format!("apply site.sls --out json {options}"));
        let run = Running::spawn(command.env("PUSH_NO_BATCHING", no_batching)).finish();
        lines.extend(run.states("local").into_iter().map(|state| {
            let mut changes = state["changes"].clone();
            changes.as_object_mut().unwrap().remove("pid");
            format!("{} {} {changes}", state["__id__"], state["result"])
        }));
        let listing =
            sandbox.sh("find root -printf '%p %y %m %n %l\\n' | sort; grep -r '' root | sort");
        lines.extend(listing.stdout.lines().map(str::to_owned));
    }
    lines
}

#[track_caller]
fn assert_same(seed: u64, sandbox: &Sandbox, one: &[String], other: &[String]) {
    let first = (0..one.len().max(other.len())).find(|at| one.get(*at) != other.get(*at));
    if let Some(at) = first {
        panic!(
            "seed {seed}: {:?} against {:?}, with\n{}",
            one.get(at),
            other.get(at),
            sandbox.read("site.sls")
        );
    }
}

/// `PUSH_TEST_SEEDS=1000` tries more.
fn seeds() -> std::ops::Range<u64> {
    0..std::env::var("PUSH_TEST_SEEDS").map_or(SEEDS, |count| count.parse().unwrap())
}

#[test]
fn random_trees_end_the_same_with_batching_on_and_off() {
    for seed in seeds() {
        let sandbox = sandbox_for(seed, true);
        let batched = history(&sandbox, "", "0");
        assert!(
            batched.iter().any(|line| line.contains(" true {\"")),
            "seed {seed} changes nothing"
        );
        assert_same(seed, &sandbox, &batched, &history(&sandbox, "", "1"));
    }
}

#[test]
fn random_file_trees_end_the_same_in_parallel_and_in_order() {
    for seed in seeds().step_by(3) {
        let sandbox = sandbox_for(seed, false);
        assert_same(
            seed,
            &sandbox,
            &history(&sandbox, "--parallel", "0"),
            &history(&sandbox, "", "0"),
        );
    }
}

#[test]
#[ignore = "needs root and sshd: use tests/run"]
fn round_trips_do_not_grow_with_the_states() {
    Lab::hosts(1).run(|lab| {
        lab.write("app.j2", "{{ name }} on {{ grains.id }}\n").write(
            "site.sls",
            "
            {% for n in range(pillar.tens) %}
            {% set folder = '/var/run/%d-%d' % (pillar.tens, n) %}
            {{ folder }}: {file.directory: [user: deploy, mode: 750]}
            {% for name in 'abcd' %}
            {{ folder }}/{{ name }}: {file.managed: [source: salt://app.j2, template: jinja, group: adm]}
            {% endfor %}
            {{ folder }}/link: {file.symlink: [target: a]}
            {{ folder }}/gone: {file.absent: []}
            {{ folder }}/guarded: {file.managed: [contents: x, onlyif: test -d /etc]}
            touch {{ folder }}/never: {cmd.run: [unless: test -e {{ folder }}/a]}
            rm {{ folder }}/a: {cmd.run: [creates: {{ folder }}/b]}
            {% endfor %}
            ",
        );
        let [few, many] = [6, 60].map(|tens| {
            lab.host("h1").sh("rm -rf /var/lib/push/history");
            let apply = format!("apply site.sls --out json -v --pillar 'tens: {tens}'");
            assert_eq!(lab.push(&apply).exits(0).changed("h1").len(), tens * 7);
            let again = lab.push(&apply).exits(0);
            assert!(again.changed("h1").is_empty());
            again.round_trips()
        });
        assert_eq!(few, many);
        let with_orphans = lab.push("apply site.sls -v --pillar 'tens: 6'").exits(0);
        assert!(with_orphans.round_trips() <= 10, "{}", with_orphans.stderr);
    });
}

#[test]
fn a_failed_write_stops_what_was_planned_on_it() {
    let sandbox = Sandbox::new();
    // No look at the host can tell that a name is too long for it.
    sandbox.write(
        "site.sls",
        "
        {% set root = grains.sandbox %}
        before: {file.managed: [names: {{ range(5) | map('string') | map('regex_replace', '^', root ~ '/') | list }}, contents: x]}
        fails: {file.managed: [name: {{ root }}/{{ 'x' * 300 }}, contents: x]}
        after: {file.managed: [names: [{{ root }}/a, {{ root }}/b, {{ root }}/c], contents: x]}
        needs-it: {file.managed: [name: {{ root }}/needs-it, contents: x, require: [fails]]}
        rescue: {file.managed: [name: {{ root }}/rescue, contents: x, onfail: [fails]]}
        ",
    );
    let run = sandbox.push("apply site.sls --out json").exits(2);
    assert_eq!(
        run.changed("local"),
        [["before"; 5].as_slice(), &["after"; 3], &["rescue"]].concat()
    );
    assert_eq!(run.state("local", "fails")["result"], false);
    assert_eq!(sandbox.read("4") + &sandbox.read("c"), "x\nx\n");
    assert_eq!(run.state("local", "needs-it")["result"], false);
    assert!(!sandbox.path("needs-it").exists());
}

#[test]
#[ignore = "needs root and sshd: use tests/run"]
fn a_default_acl_does_not_widen_a_mode() {
    Lab::hosts(1).run(|lab| {
        let host = lab.host("h1");
        host.sh("mkdir /srv/open; setfacl -d -m o::rwx /srv/open");
        lab.write("site.sls", "{% for name in 'ab' %}\n/srv/open/{{ name }}: {file.managed: [contents: x, mode: 640]}\n{% endfor %}");
        lab.push("apply site.sls").exits(0);
        assert_eq!(host.sh("stat -c %a /srv/open/*"), "640\n640\n");
    });
}

/// Folders that each give a new file something else, and files that each have something to lose.
const FOLDERS: &str = "
    rm -rf /srv/root; mkdir /srv/root; cd /srv/root
    mkdir plain setgid shared private both; ln -s shared link
    chgrp adm setgid both; chmod 2775 setgid both
    setfacl -d -m u:nobody:rwx,o::rw shared; setfacl -d -m g::-,o::- private; setfacl -d -m g:users:rx both
    for folder in plain setgid shared private both; do
        for name in 0 1 2; do echo old >$folder/$name; done
        setfacl -b $folder/0; chmod 600 $folder/1; setfacl -m u:daemon:rw $folder/1
        chown daemon:adm $folder/2; ln -s ../plain/1 $folder/3
    done
";

impl Author {
    /// Mostly new files, in rows long enough to go as an archive.
    fn owned_file_state(&mut self, index: usize) -> String {
        let folder = self.pick(&["plain", "setgid", "shared", "private", "both", "link"]);
        let mut arguments = json!({
            "user": self.pick(&[None, None, Some("deploy")]),
            "group": self.pick(&[None, None, Some("users")]),
        });
        let mode =
            json!(self.pick(&[None, None, Some(600), Some(640), Some(666), Some(755), Some(2750)]));
        let kind = if index % 16 < 11 { 0 } else { self.rng.u8(..6) };
        let (function, name, more) = match kind {
            0 => ("managed", format!("new{index}"), json!({ "contents": "new", "mode": mode })),
            1 => (
                "managed",
                self.rng.u8(..4).to_string(),
                json!({ "contents": index, "mode": mode }),
            ),
            2 => (
                "managed",
                format!("sub/{index}"),
                json!({ "contents": "new", "mode": mode, "makedirs": true }),
            ),
            3 => (
                "directory",
                "sub".into(),
                json!({ "mode": self.pick(&[None, Some(750), Some(2770)]) }),
            ),
            4 => ("recurse", "sub".into(), json!({ "source": "salt://folder", "file_mode": mode })),
            _ => ("symlink", format!("new{index}"), json!({ "target": "1" })),
        };
        arguments["name"] = format!("{}/{folder}/{name}", self.root).into();
        let pairs = [&arguments, &more].into_iter().flat_map(|it| it.as_object().unwrap());
        let pairs: Vec<_> = pairs.map(|(key, value)| json!({ key: value })).collect();
        format!("s{index}: {}\n", json!({ format!("file.{function}"): pairs }))
    }
}

#[test]
#[ignore = "needs root and sshd: use tests/run"]
fn owners_modes_and_acls_end_the_same_with_batching_on_and_off() {
    Lab::hosts(1).run(|lab| {
        let host = lab.host("h1");
        for number in 0..9 {
            lab.write(&format!("folder/{number}"), "from the tree");
        }
        for seed in seeds().step_by(3) {
            let mut author = Author { rng: Rng::with_seed(seed), root: "/srv/root".into() };
            let tree: String = (0..48).map(|index| author.owned_file_state(index)).collect();
            lab.write("site.sls", &tree);
            let [batched, alone] = ["0", "1"].map(|no_batching| {
                host.sh(FOLDERS);
                let mut command = lab.command("apply site.sls --out json");
                let run = Running::spawn(command.env("PUSH_NO_BATCHING", no_batching)).finish().exits(0);
                let listing = host.sh("
                    cd /srv/root; find . -printf '%p %y %m %u %g %l\\n' | sort
                    find . ! -type l | sort | xargs getfacl | awk '/^# file/ { file = $3 } { print file, $0 }'
                ");
                let states = run.states("h1").into_iter();
                let results = states.map(|state| format!("{} {}", state["__id__"], state["changes"]));
                results.chain(listing.lines().map(str::to_owned)).collect::<Vec<_>>()
            });
            assert_same(seed, lab, &batched, &alone);
            // The folder of one file must not leave its mark on another's.
            let is_foreign = |line: &&String| line.contains("nobody") && !line.starts_with("shared");
            assert_eq!(batched.iter().find(is_foreign), None, "seed {seed}");
        }
    });
}

#[test]
#[ignore = "needs root and sshd: use tests/run"]
fn what_a_command_in_a_batch_changes_is_noticed() {
    for plan in [Lab::hosts(1), Lab::hosts(1).busybox()] {
        plan.run(|lab| {
            let host = lab.host("h1");
            // Only the stamp of a file this old is checked.
            host.sh("cd /srv; echo new >aged; touch -r aged then; sleep 2.2");
            host.sh("cd /srv; mkdir one two; echo new >one/file; ln -s one link; echo new >same; touch -r same time");
            lab.write("site.sls", "
                edit: {cmd.run: [name: echo old >/srv/same; touch -r /srv/time /srv/same]}
                /srv/same: {file.managed: [contents: new]}
                edit aged: {cmd.run: [name: echo old >/srv/aged; touch -r /srv/then /srv/aged]}
                /srv/aged: {file.managed: [contents: new]}
                relink: {cmd.run: [name: ln -sfn two /srv/link, unless: 'false']}
                /srv/link/file: {file.managed: [contents: new]}
                account: {cmd.run: [name: 'echo late:x:4321: >>/etc/group']}
                /srv/owned: {file.managed: [contents: x, group: late]}
                make: {cmd.run: [name: touch /srv/made]}
                again: {cmd.run: [name: 'false', creates: /srv/made]}
                slow: {cmd.run: [name: sleep 0.5; echo slow >>/srv/log]}
                fails: {cmd.run: [name: echo fails >>/srv/log; exit 3, failhard: True]}
                never: {cmd.run: [name: echo never >>/srv/log]}
            ");
            let run = lab.push("apply site.sls --out json").exits(2);
            assert_eq!(host.sh("cd /srv; cat aged same two/file log; stat -c %g owned"), "new\nnew\nnew\nslow\nfails\n4321\n");
            assert_eq!(run.state("h1", "again")["changes"], json!({}));
            assert_eq!(run.state("h1", "fails")["changes"]["retcode"], 3);
        });
    }
}

#[test]
#[ignore = "needs root and sshd: use tests/run"]
fn new_users_end_the_same_with_batching_on_and_off() {
    // Each of these makes the next user differ from the last.
    let surprises = [
        "echo $N >>/etc/skel/.profile",
        "mkdir -p /etc/skel/.ssh",
        "useradd -M other$N",
        "groupadd other$N",
        "mkdir /home/u$N",
        "useradd -D -s /bin/dash",
        "echo HOME_MODE 0711 >>/etc/login.defs",
    ];
    let kinds =
        ["[]", "[groups: [adm]]", "[system: True]", "[gid: users]", "[uid: 50$N, fullname: N]"];
    Lab::hosts(2).run(|lab| {
        for seed in seeds().step_by(3) {
            let mut author = Author { rng: Rng::with_seed(seed), root: String::new() };
            let usual = author.pick(&kinds);
            let user = |number: u64| {
                let mut states = String::new();
                if author.rng.u8(..5) == 0 {
                    states += &format!("c$N: {{cmd.run: [name: {}]}}\n", author.pick(&surprises));
                }
                let kind = if author.rng.u8(..5) == 0 { author.pick(&kinds) } else { usual };
                states += &format!("u$N: {{user.present: {kind}, ssh_auth.present: [name: AAAAC3NzaC1lZDI1NTE5, enc: ssh-ed25519, user: u$N]}}\n");
                states += "/home/u$N/.profile: {file.append: [text: more]}\n";
                states += "/srv/u$N: {file.managed: [contents: x, user: u$N, group: u$N]}\n";
                states.replace("$N", &(seed * 10 + number).to_string())
            };
            lab.write("site.sls", &(0..8).map(user).collect::<String>());
            let [batched, alone] = [("h1", "0"), ("h2", "1")].map(|(id, no_batching)| {
                let mut command = lab.command(&format!("apply site.sls -t {id} --out json"));
                let run = Running::spawn(command.env("PUSH_NO_BATCHING", no_batching)).finish();
                let listing = lab.host(id).sh("cat /etc/passwd /etc/group; find /home /srv -printf '%p %m %U %G %s\\n' | sort");
                let results = run.states(id).into_iter().filter(|state| state["changes"]["pid"].is_null());
                let results = results.map(|it| format!("{} {} {}", it["__id__"], it["result"], it["changes"]));
                results.chain(listing.lines().map(str::to_owned)).collect::<Vec<_>>()
            });
            assert!(batched.iter().any(|line| line.contains("\"uid\"")), "seed {seed} adds no user");
            assert_same(seed, lab, &batched, &alone);
        }
    });
}

#[test]
fn a_test_of_a_path_answers_as_in_the_users_shell() {
    let sandbox = Sandbox::new();
    sandbox.sh("mkdir folder; echo x >file; touch empty; ln -s none link").exits(0);
    let mut tests = Vec::new();
    for flag in ["-e", "! -f", "-d", "-s", "-L"] {
        for name in ["folder", "file", "empty", "link", "none", "fil?", "none;true"] {
            let words = format!("{flag} {}", sandbox.path(name).display());
            tests.extend([format!("test {words}"), format!("[ {words} ]")]);
        }
    }
    let state =
        |test: &String| format!("'{test}': {{test.succeed_with_changes: [onlyif: '{test}']}}\n");
    sandbox.write("site.sls", &tests.iter().map(state).collect::<String>());
    tests
        .retain(|test| sandbox.program("sh").args(["-c", test]).output().unwrap().status.success());
    assert_eq!(sandbox.push("apply site.sls --out json").exits(0).changed("local"), tests);
}
