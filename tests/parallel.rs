//! `--parallel`: a host's whole graph at once.

use crate::support::Lab;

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
