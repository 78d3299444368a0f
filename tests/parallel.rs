//! `--parallel`: a host's whole graph at once.

use crate::support::{Lab, Sandbox};

#[test]
#[ignore = "needs root and sshd: use tests/run"]
fn commands_overlap_while_inferred_edges_hold() {
    Lab::hosts(1).run(|lab| {
        // Each of the first two ends only once the other has begun.
        lab.write(
            "site.sls",
            "
            {% for own, other in [('a', 'b'), ('b', 'a')] %}
            meet-{{ own }}:
              cmd.run:
                - name: touch /srv/{{ own }}; until [ -e /srv/{{ other }} ]; do sleep 0.05; done
                - unless: test -e /srv/{{ own }}
                - timeout: 60
            {% endfor %}
            crew: group.present
            worker: {user.present: [gid: crew, require: [cmd: meet-a]]}
            /srv/app: {file.directory: [user: worker, group: crew, mode: 770]}
            /srv/app/conf: {file.managed: [contents: first, check_cmd: test -s]}
            rewritten: {file.managed: [name: /srv/app/conf, contents: second]}
            cat conf > copy: {cmd.run: [cwd: /srv/app, runas: worker]}
            ",
        );
        lab.push("apply site.sls --parallel").exits(0);
        let host = lab.host("h1");
        assert_eq!(host.sh("stat -c %U:%G /srv/app /srv/app/copy"), "worker:crew\nworker:crew\n");
        assert_eq!(host.read("/srv/app/copy"), "second\n");
    });
}

#[test]
fn the_master_file_can_limit_parallel_states_and_make_failures_hard() {
    let sandbox = Sandbox::new();
    sandbox.write("master", "{state_max_parallel: 1, failhard: True}").write("site.sls", "
        {% for n in range(3) %}
        alone{{ n }}: {cmd.run: [name: mkdir busy && sleep 0.2 && rmdir busy, cwd: {{ grains.sandbox }}, parallel: True]}
        {% endfor %}
        soft: {test.fail_without_changes: [failhard: False, require: [alone0, alone1, alone2]]}
        hard: {test.fail_without_changes: [onfail: [soft]]}
        never: {test.succeed_with_changes: [onfail: [hard]]}
    ");
    let run = sandbox.push("apply site.sls -c . --out json").exits(2);
    let results: Vec<_> = run.states("local").iter().map(|state| state["result"] == true).collect();
    assert_eq!(results, [true, true, true, false, false]);
}
