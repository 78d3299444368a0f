//! Crontabs that people and other programs edit too.

use crate::support::Lab;

const DIVIDER: &str = "# Lines below here are managed by Salt, do not edit\n";

#[test]
#[ignore = "needs root and sshd: use tests/run"]
fn an_edit_leaves_other_lines_and_one_job_for_the_identifier() {
    const JOB: &str = "run: {cron.present: [identifier: a, hour: 2]}";
    // A state, and the lines below the divider before and after it. `ID:` is Salt's marker.
    let cases = [
        (JOB, "ID:a\n* 1 * * * theirs\n* 2 * * * run\n", "* 1 * * * theirs\nID:a\n* 2 * * * run\n"),
        (
            JOB,
            "ID:a\n* 1 * * * old\nID:a\n* 2 * * * run\nID:a\n@daily run\n",
            "ID:a\n* 2 * * * run\n",
        ),
        (JOB, "* 2 * * * run\nID:a\n* 1 * * * old\n", "ID:a\n* 2 * * * run\n"),
        (JOB, "ID:a\n* 1 * * * run\n* 9 * * * run\n", "* 9 * * * run\nID:a\n* 2 * * * run\n"),
        (
            JOB,
            "ID:a\n#* 1 * * * run\n* 1 * * * theirs\n",
            "ID:a\n#* 1 * * * run\n* 1 * * * theirs\nID:a\n* 2 * * * run\n",
        ),
        (
            JOB,
            "@daily  x\n\nID:a\n* 1 * * * run\nTZ = UTC\n##why\n 1\t2 * * *  y\n",
            "@daily  x\n\nID:a\n* 2 * * * run\nTZ = UTC\n##why\n 1\t2 * * *  y\n",
        ),
        (
            "run: {cron.absent: [identifier: a]}",
            "ID:a\n@daily theirs\n@daily run\n",
            "@daily theirs\n",
        ),
        ("run: cron.absent", "# mine\n\nID:run\n@reboot run\n", "# mine\n\n"),
        (
            "A: {cron.env_present: [value: 2]}",
            "@daily x\nA = 1\n@daily y\n",
            "@daily x\nA=2\n@daily y\n",
        ),
        ("A: cron.env_absent", "A = 1\n\nB=1\n", "\nB=1\n"),
    ];
    Lab::hosts(1).run(|lab| {
        let host = lab.host("h1");
        let table =
            |lines: &str| DIVIDER.to_owned() + &lines.replace("ID:", "# SALT_CRON_IDENTIFIER:");
        for (state, before, after) in cases {
            host.write("/srv/table", &table(before)).sh("crontab /srv/table");
            lab.write("site.sls", state);
            lab.converge();
            assert_eq!(host.sh("crontab -l"), table(after), "{before}");
        }
    });
}

#[test]
#[ignore = "needs root and sshd: use tests/run"]
fn a_job_added_between_the_read_and_the_write_stays() {
    Lab::hosts(1).run(|lab| {
        let host = lab.host("h1");
        // Each listing is followed by another program's edit, until /srv/edits has enough lines.
        let interfere = |edits: usize| {
            host.sh(": >/srv/edits; crontab /srv/edits");
            host.write_program(
                "/usr/local/bin/crontab",
                &format!(
                    r#"
                #!/bin/sh
                /usr/bin/crontab "$@" || exit
                [ "$1" = -l ] && [ "$(wc -l </srv/edits)" -lt {edits} ] || exit 0
                echo '@daily theirs' >>/srv/edits
                /usr/bin/crontab /srv/edits
            "#
                ),
            );
        };
        lab.write("site.sls", "mine: cron.present");
        interfere(1);
        assert_eq!(lab.push("apply site.sls --out json").exits(0).changed("h1"), ["mine"]);
        assert_eq!(host.sh("crontab -l | grep -v '^#'"), "@daily theirs\n* * * * * mine\n");

        interfere(100);
        lab.push("apply site.sls").exits(2).prints("the crontab of root changed");
        assert_eq!(host.sh("/usr/bin/crontab -l"), host.read("/srv/edits"));
    });
}
