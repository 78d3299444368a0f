use std::time::Duration;

use futures::future::join_all;
use push_transport::{Command, End, Error, Output, Script, Settings};

use crate::{FUNCTIONS, Host, eventually, every_byte, is_running, kill_serving_shell};

impl Host {
    pub(crate) fn command(&self, text: &str) -> Command {
        Command::shell(text).with_shell("/bin/sh").cwd(self.scratch.path().to_str().unwrap())
    }

    async fn run(&self, command: &Command) -> Output {
        self.session().await.run(command).await.unwrap()
    }
}

#[tokio::test]
async fn streams_and_status_come_back_exactly() {
    for host in Host::with_and_without_room(Settings::default()) {
        for size in [0, 256, 8192, 200_000] {
            let output = host
                .run(
                    &host.command("cat; printf 'no newline' >&2; exit 255").stdin(every_byte(size)),
                )
                .await;
            assert_eq!(
                (output.end, output.stderr, output.truncated),
                (End::Exited(255), b"no newline".into(), false)
            );
            assert!(output.stdout == every_byte(size), "{size} bytes");
        }
    }
}

#[tokio::test]
async fn short_text_comes_back_exactly() {
    let host = Host::new();
    let long_line = format!("a\n{}\nb", "x".repeat(900));
    for text in
        [b"\0".as_slice(), b"\n", b"  a\\\r\n\n\t%s ", &every_byte(256)[1..], long_line.as_bytes()]
    {
        let output = host.run(&host.command("tee /dev/stderr").stdin(text.to_vec())).await;
        assert_eq!([output.stdout, output.stderr], [text, text]);
    }
}

#[tokio::test]
async fn a_short_command_takes_one_round_trip_and_leaves_nothing() {
    let host = Host::new();
    let session = host.session().await;
    assert_eq!(session.run(&Command::shell("echo hello")).await.unwrap().stdout, b"hello\n");
    assert_eq!(session.round_trips(), 1);
    drop(session);
    host.pool.close().await;
    assert_eq!(host.path("state").read_dir().unwrap().count(), 0);
}

#[tokio::test]
async fn output_past_the_limit_is_cut_and_flagged() {
    for host in Host::with_and_without_room(Settings { max_output: 10_000, ..Settings::default() })
    {
        for (size, truncated) in [(10_000, false), (10_001, true), (50_000_000, true)] {
            let output = host
                .run(&host.command(&format!("head -c {size} /dev/zero; echo end >&2; exit 3")))
                .await;
            assert_eq!((output.stdout.len(), output.truncated), (10_000, truncated));
            assert_eq!((output.end, output.stderr), (End::Exited(3), b"end\n".into()));
        }
    }
}

#[tokio::test]
async fn a_daemon_neither_blocks_nor_dies() {
    for host in Host::with_and_without_room(Settings::default()) {
        let daemon = "until [ -e go ]; do sleep 0.05; done; head -c 50000000 /dev/zero && echo >&2 && echo $$ >survived";
        let output = host.run(&host.command(&format!("({daemon}) & echo started"))).await;
        assert_eq!(
            (output.end, output.stdout, output.truncated),
            (End::Exited(0), b"started\n".into(), false)
        );
        host.pool.close().await;
        std::fs::write(host.path("go"), "").unwrap();
        host.pid_in("survived").await;
    }
}

#[tokio::test]
async fn a_command_starts_as_if_from_a_terminal() {
    let host = Host::new();
    let output = host
        .run(
            &host.command(
                "grep SigIgn /proc/$$/status; ls /proc/$$/fd; cut -d' ' -f6 /proc/$$/stat",
            ),
        )
        .await;
    let ours = std::fs::read_to_string("/proc/self/status").unwrap();
    let ignored = ours.lines().find_map(|line| line.strip_prefix("SigIgn:\t")).unwrap();
    // Rust ignores SIGPIPE for itself, but not for its children.
    let ignored = u64::from_str_radix(ignored, 16).unwrap() & !(1 << 12);
    let text = String::from_utf8(output.stdout).unwrap();
    let lines: Vec<_> = text.lines().collect();
    assert_eq!(
        u64::from_str_radix(&lines[0][8..], 16).unwrap() & 0x7fff_ffff,
        ignored & 0x7fff_ffff
    );
    assert!(!lines.iter().any(|line| ["4", "5", "6", "7", "8"].contains(line)), "{text}");
    assert_eq!(lines.last().unwrap().parse().ok(), output.pid, "it leads a session");
}

#[tokio::test]
async fn environment_umask_and_folder_are_the_command_s_own() {
    let host = Host::new();
    let command = host
        .command("echo \"$WORD\" \"$PATH\"; umask; pwd")
        .env("WORD", "it's $x")
        .env("PATH", "/b");
    let output = host.run(&command.prepend_path("/a").umask(0o27).cwd("/")).await;
    assert_eq!(String::from_utf8_lossy(&output.stdout), "it's $x /a:/b\n0027\n/\n");
}

#[tokio::test]
async fn what_cannot_start_says_why() {
    let host = Host::new();
    let command = host.command("true");
    for (command, why) in [
        (command.clone().cwd("/no/such"), "cannot enter the folder /no/such"),
        (command.clone().with_shell("/no/sh"), "/no/sh is not an executable file"),
        (command.clone().run_as("no-such-user"), "there is no user no-such-user"),
        (command.env("a-b", ""), "sh cannot set a variable named \"a-b\""),
    ] {
        assert_eq!(host.run(&command).await.end, End::NotStarted(why.into()));
        let check = host.session().await.ask(&[command.check()]).await.unwrap().remove(0);
        assert_eq!((check.status, check.text().trim()), (125, why));
    }
}

#[tokio::test]
async fn a_check_yields_only_a_status() {
    let host = Host::new();
    let checks = [
        host.command("echo noise; exit 4"),
        host.command("sleep 60").timeout(Duration::from_millis(50)),
    ];
    let replies = host.session().await.ask(&checks.map(|command| command.check())).await.unwrap();
    assert_eq!(
        replies.iter().map(|reply| (reply.status, reply.output.len())).collect::<Vec<_>>(),
        [(4, 0), (137, 0)]
    );
}

#[tokio::test]
async fn a_library_function_runs_detached() {
    let host = Host::new();
    let output =
        host.run(&Command::script(Script::call(&FUNCTIONS, "say").args(["it's", "9"]))).await;
    assert_eq!((output.end, output.stdout), (End::Exited(9), b"it's".into()));
}

#[tokio::test]
async fn a_timeout_kills_the_whole_group() {
    let host = Host::new();
    let command = host
        .command("echo so far; sleep 600 & echo $! >child; wait")
        .timeout(Duration::from_millis(1200));
    let output = host.run(&command).await;
    assert_eq!((output.end, output.stdout), (End::TimedOut, b"so far\n".into()));
    let child = host.pid_in("child").await;
    eventually(|| !is_running(child)).await;
}

#[tokio::test]
async fn a_background_command_is_only_started() {
    let host = Host::new();
    let output = host
        .run(
            &host.command("until [ -e go ]; do sleep 0.05; done; echo; echo $$ >done").background(),
        )
        .await;
    assert_eq!(output.end, End::Backgrounded);
    std::fs::write(host.path("go"), "").unwrap();
    assert_eq!(Some(host.pid_in("done").await), output.pid);
}

#[tokio::test]
async fn commands_overlap_up_to_the_limit_and_keep_their_output_apart() {
    let host = Host::with(Settings { per_host: 4, ..Settings::default() });
    let session = host.session().await;
    let text = "echo + >>log; until [ $(grep -c + log) -ge 4 ]; do sleep 0.01; done; yes $N | head -n 1000; echo - >>log";
    let commands: Vec<_> =
        (0..40).map(|number| host.command(text).env("N", number.to_string())).collect();
    for (number, output) in
        join_all(commands.iter().map(|command| session.run(command))).await.into_iter().enumerate()
    {
        assert_eq!(output.unwrap().stdout, format!("{number}\n").repeat(1000).as_bytes());
    }
    let log = std::fs::read_to_string(host.path("log")).unwrap();
    let running = log.lines().scan(0, |count, line| {
        *count += if line == "+" { 1 } else { -1 };
        Some(*count)
    });
    assert_eq!(running.max(), Some(4));
}

#[tokio::test]
async fn the_result_outlives_the_shell_only_if_there_was_room_for_it() {
    let mut results = Vec::new();
    for host in Host::with_and_without_room(Settings::default()) {
        let session = host.session().await;
        let command =
            host.command("echo $$ >>runs; until [ -s go ]; do sleep 0.05; done; echo late; exit 6");
        let cut = async {
            host.pid_in("runs").await;
            kill_serving_shell(&session).await;
            // Answered by the next shell, so the first is known to be gone.
            session.ask(&[Script::program("true")]).await.unwrap();
            std::fs::write(host.path("go"), "\n").unwrap();
        };
        results.push(
            tokio::join!(session.run(&command), cut).0.map(|output| (output.end, output.stdout)),
        );
        let only_run = host.pid_in("runs").await;
        eventually(|| !is_running(only_run)).await;
    }
    assert!(matches!(results[0], Err(Error::Lost(_))), "{:?}", results[0]);
    assert_eq!(results[1], Ok((End::Exited(6), b"late\n".into())));
}

#[tokio::test]
async fn abort_ends_commands_and_a_check_that_blocks_the_shell() {
    let host = Host::new();
    let session = host.session().await;
    let stubborn = |name| host.command(&format!("trap '' TERM; sleep 600 & echo $! >{name}; wait"));
    let (command, check) = (stubborn("command"), [stubborn("check").check()]);
    let children = tokio::select! {
        _ = session.run(&command) => panic!("the command ended"),
        _ = async { host.pid_in("command").await; session.ask(&check).await } => panic!("the check ended"),
        children = async { [host.pid_in("command").await, host.pid_in("check").await] } => children,
    };
    session.abort().await.unwrap();
    eventually(|| !children.into_iter().any(is_running)).await;
}
