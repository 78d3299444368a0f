//! `salt-call` inside commands, on hosts that have no Salt.

use crate::support::Lab;

#[test]
#[ignore = "needs root and sshd: use tests/run"]
fn commands_and_their_scripts_reach_the_pillar_the_grains_and_the_stream_without_python() {
    for plan in [Lab::hosts(1).sshd("MaxSessions 1"), Lab::hosts(1).busybox()] {
        plan.run(|lab| {
            lab.write("pillar/top.sls", "base: {'*': [app]}").write("pillar/app.sls", "app: {ports: [80, 443]}");
            lab.write("deploy", "#!/bin/sh\nsalt-call event.send app/deployed \"{id: $(salt-call --out=newline_values_only grains.get id)}\"\n");
            lab.write("site.sls", "
                /srv/deploy: {file.managed: [source: salt://deploy, mode: 755]}
                script: {cmd.run: [name: /srv/deploy]}
                nested: {cmd.run: [name: salt-call --local -l quiet pillar.get app]}
                skipped: {cmd.run: [name: 'false', unless: salt-call --out json pillar.get app:ports | grep 443]}
                refused: {cmd.run: [name: salt-call --master=x test.ping]}
                other: {cmd.run: [name: salt-call test.ping, runas: root]}
            ");
            let run = lab.push("apply site.sls --out json").exits(2);
            let changes = |id| &run.state("h1", id)["changes"];
            assert_eq!(changes("script")["stdout"], "local:\n    True");
            assert_eq!(changes("nested")["stdout"], "local:\n    ----------\n    ports:\n        - 80\n        - 443");
            assert_eq!(run.state("h1", "skipped")["result"], true);
            assert_eq!(changes("refused")["stderr"], "salt-call: push does not support --master");
            assert_eq!(changes("other")["retcode"], 127);
            lab.push("event tail --no-follow --out json").exits(0).prints("app/deployed");
            lab.push("run h1 'salt-call --out txt pillar.get app:ports'").exits(0).prints("local: [80, 443]");
            lab.push("run h1 'salt-call data.has_key a'").exits(2).prints("push python install");
        });
    }
}

#[test]
#[ignore = "needs root and sshd: use tests/run"]
fn any_other_function_runs_in_python() {
    Lab::hosts(1).run(|lab| {
        lab.install_salt().write("_modules/own.py", "def double(number):\n    return 2 * number\n");
        lab.push("run h1 'salt-call --out txt own.double 21'").exits(0).prints("local: 42");
        lab.push("run h1 'salt-call cmd.run_all \"exit 7\" python_shell=True --retcode-passthrough >/dev/null; echo status $?'").prints("status 7");
    });
}
