//! The `push` commands of the recipes in docs/ci.md, on a runner that has no `~/.ssh`.

use super::command_lines::command_lines;
use super::file_in;
use crate::support::{Lab, Running, json};

#[test]
#[ignore = "needs root and sshd: use tests/run"]
fn the_ci_recipes_deploy_and_then_find_drift() {
    Lab::hosts(2).run(|lab| {
        lab.sh(r#""$PUSH" init new && rm new/roster && cp -r new/* . && mkdir runner"#).exits(0);
        lab.sh("mv ~/.ssh/id_ed25519 ~/.ssh/known_hosts runner").exits(0);
        ["h1", "h2"].into_iter().for_each(|id| lab.set_entry(id, json!({ "priv": null })));
        let files = ["runner/id_ed25519", "runner/known_hosts"];
        for (recipe, [key, known_hosts]) in [
            (".github/workflows/push.yml", files.map(|file| lab.read(file))),
            (".gitlab-ci.yml", files.map(|file| lab.path(file).display().to_string())),
        ] {
            let run = |words: &Vec<String>| {
                let mut command = lab.command("");
                command.env("PUSH_SSH_KEY", &key).env("PUSH_SSH_KNOWN_HOSTS", &known_hosts);
                Running::spawn(command.args(words)).finish()
            };
            let commands = command_lines(&file_in("docs/ci.md", recipe), false);
            commands.iter().for_each(|words| drop(run(words).exits(0)));
            lab.host("h2").sh("rm /root/push-starter/greeting.txt");
            run(commands.last().unwrap()).exits(4);
            assert!(lab.read("report.html").contains("greeting.txt"));
        }
    });
}
