//! Live progress, as tmux shows it.

use super::fleet;
use crate::support::{Sandbox, wait_until};

/// A tmux server of the test's own, with push in its one window.
struct Screen<'a>(&'a Sandbox);

impl<'a> Screen<'a> {
    fn open(sandbox: &'a Sandbox, columns: u16, rows: u16, arguments: &str) -> Self {
        Self::running(sandbox, columns, rows, &format!("\"$PUSH\" {arguments}"))
    }

    fn running(sandbox: &'a Sandbox, columns: u16, rows: u16, command: &str) -> Self {
        let screen = Self(sandbox);
        sandbox
            .write("session", &format!("seq 40; echo before; {command}; echo exit $?; read -r _"));
        screen.tmux(&format!("new-session -d -x {columns} -y {rows} sh session"));
        screen
    }

    fn tmux(&self, command: &str) -> String {
        self.0.sh(&format!("tmux -u -f /dev/null -S socket {command}")).exits(0).stdout
    }

    /// All lines, also those that have scrolled off, once `holds` is true of them. Less the job's id.
    #[track_caller]
    fn lines_when(&self, what: &str, holds: impl Fn(&str) -> bool) -> Vec<String> {
        let mut text = String::new();
        wait_until(what, || {
            text = self.tmux("capture-pane -p -S -");
            text.drain(..text.find("before").unwrap_or_default());
            holds(&text)
        });
        text.trim_end().lines().filter(|line| !line.starts_with("job ")).map(String::from).collect()
    }
}

impl Drop for Screen<'_> {
    fn drop(&mut self) {
        self.0.write("go", "").sh("tmux -S socket kill-server");
    }
}

#[test]
#[ignore = "needs tmux: use tests/run"]
fn progress_fits_the_screen_as_it_shrinks_and_leaves_nothing_behind() {
    let sandbox = fleet(12);
    let site = "
        {% if grains.number == 1 %}
        broken: test.fail_without_changes
        {% else %}
        {{ 'migrate' if grains.number < 7 else '長い' * 30 ~ grains.number }}: {cmd.run: [name: 'HELD']}
        {% endif %}
    ";
    sandbox.write("site.sls", &site.replace("HELD", &sandbox.held()));
    let screen = Screen::open(&sandbox, 100, 30, "apply site");
    let lines = screen.lines_when("every host is shown", |text| {
        text.contains("web[002-006]  cmd.run migrate")
            && text.matches("cmd.run 長い").count() == 6
            && text.contains("Failure!")
    });
    assert!(lines[1].contains("] 1/12 hosts, ") && lines[1].contains(", 1 failed"), "{lines:#?}");
    assert_eq!(
        lines[2],
        "  failed: web001: test.fail_without_changes broken (site.sls:2): Failure!"
    );
    assert_eq!(lines.len(), 10, "{lines:#?}");

    screen.tmux("resize-window -x 40 -y 24");
    let lines = screen.lines_when("the panel is narrow", |text| {
        text.contains("\n1/12 hosts, ") && text.matches("cmd.run").count() == 7
    });
    assert_eq!((&*lines[0], lines.len()), ("before", 10), "{lines:#?}");

    screen.tmux("resize-window -x 40 -y 8");
    let lines = screen.lines_when("the panel is short", |text| text.contains(" other hosts"));
    assert_eq!((&*lines[0], lines.len()), ("before", 5), "{lines:#?}");

    screen.tmux("resize-window -x 40 -y 1");
    let first = screen.lines_when("the panel is one line", |text| !text.contains(" s  "));
    let lines = screen.lines_when("it is drawn anew", |text| {
        !text.contains(&first[1]) || text.matches("/12").count() > 1
    });
    assert_eq!(lines.len(), 2, "{lines:#?}");

    screen.tmux("resize-window -x 100 -y 30");
    sandbox.write("go", "");
    let lines = screen.lines_when("push has ended", |text| text.contains("exit 2"));
    assert!(
        !lines.iter().any(|line| line.contains("/12 hosts") || line.contains(" s  ")),
        "{lines:#?}"
    );
}

#[test]
#[ignore = "needs tmux: use tests/run"]
fn results_do_not_wait_for_a_straggler_and_stay_above_the_panel() {
    let sandbox = fleet(5);
    let site = format!(
        "it: {{cmd.run: [name: '{{{{ \"{}\" if grains.number == 5 else \"true\" }}}}']}}",
        sandbox.held()
    );
    sandbox.write("site.sls", &site);
    let screen = Screen::open(&sandbox, 100, 30, "apply site");
    let lines = screen.lines_when("the first results are out", |text| {
        [": 1 changed\n", "] 4/5 hosts, ", "web005  cmd.run it"].iter().all(|it| text.contains(it))
    });
    assert!(lines[lines.len() - 2].contains("] 4/5 hosts, "), "{lines:#?}");
    assert_eq!(lines.iter().filter(|line| line.contains("/5 hosts")).count(), 1, "{lines:#?}");
}

/// This is why push draws its own panel. If a release of indicatif passes, use that instead.
#[test]
#[ignore = "needs tmux: use tests/run"]
fn indicatif_leaves_rows_behind_when_the_screen_shrinks() {
    if std::env::var_os("DRAW_BARS").is_some() {
        let panel = indicatif::MultiProgress::new();
        let bars = [(); 3].map(|()| panel.add(indicatif::ProgressBar::new(10)));
        while !std::path::Path::new("go").exists() {
            bars.iter().for_each(indicatif::ProgressBar::tick);
            std::thread::sleep(std::time::Duration::from_millis(20));
        }
        return bars.iter().for_each(indicatif::ProgressBar::finish_and_clear);
    }
    let (sandbox, tests) = (Sandbox::new(), std::env::current_exe().unwrap());
    let command =
        format!("DRAW_BARS=1 '{}' --ignored indicatif_leaves >/dev/null", tests.display());
    let screen = Screen::running(&sandbox, 100, 30, &command);
    screen.lines_when("the bars are drawn", |text| text.matches("0/10").count() == 3);
    screen.tmux("resize-window -x 40 -y 30");
    sandbox.write("go", "");
    let lines = screen.lines_when("the bars are cleared", |text| text.contains("exit 0"));
    assert!(lines.iter().any(|line| line.contains('░')), "{lines:#?}");
}
