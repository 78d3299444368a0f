//! Generated configurations send push where they send OpenSSH 10.

use fastrand::Rng;

use super::assert_has;
use crate::support::{Lab, json};

const ALIASES: [&str; 5] = ["web1", "web2", "db1", "db.test", "other"];

fn pick<'c>(rng: &mut Rng, choices: &[&'c str]) -> &'c str {
    choices[rng.usize(..choices.len())]
}

fn header(rng: &mut Rng) -> String {
    let names = ["web*", "web1", "db?", "*.test", "!web2", "*", "127.3.0.*"];
    let mut patterns = |separator| [pick(rng, &names), pick(rng, &names)].join(separator);
    let (spaced, listed) = (patterns(" "), patterns(","));
    let by_name = [format!("host {listed}"), format!("originalhost={listed}")];
    let criteria = [
        &by_name[0],
        &by_name[1],
        "user deploy",
        "localuser root",
        "tagged blue",
        "final",
        "canonical",
        "localnetwork 127.0.0.0/8",
        "localnetwork 192.0.2.0/24,2001:db8::/32",
        "sessiontype exec",
        "sessiontype shell,subsystem",
        "version OpenSSH_1.*",
        "exec \"test %n = web1\"",
        "exec \"test %p = 22\"",
    ];
    if rng.u8(..3) == 0 {
        return format!("Host {spaced}");
    }
    let criterion = |_| format!(" {}{}", pick(rng, &["", "", "!"]), pick(rng, &criteria));
    format!("Match{}", (0..2).map(criterion).collect::<String>())
}

fn blocks(rng: &mut Rng, includes: &[&str]) -> String {
    let block = |_| {
        let lines =
            [format!("HostName 127.3.0.{}", rng.u8(1..)), format!("port={}", rng.u16(2000..3000))];
        let lines =
            [&[&*lines[0], &*lines[1], &*lines[1], "User deploy", "Tag blue"], includes].concat();
        format!("{}\n  {}\n  {}\n", header(rng), pick(rng, &lines), pick(rng, &lines))
    };
    (0..6).map(block).collect()
}

#[test]
#[ignore = "needs root and sshd: use tests/run"]
fn generated_configurations_give_the_address_that_ssh_gives() {
    Lab::hosts(1).sid().run(|lab| {
        for alias in ALIASES {
            lab.set_entry(alias, json!({ "host": alias }));
        }
        let (host, folder) = (lab.host("h1"), lab.path("ssh").display().to_string());
        let includes = [format!("Include {folder}/in*"), format!("Include {folder}/%n %d/none")];
        for seed in 0..40 {
            let rng = &mut Rng::with_seed(seed);
            // Nothing listens at these addresses, so push says where it went.
            let main =
                blocks(rng, &[&includes[0], &includes[1]]) + "Host *\n  HostName 127.3.1.1\n";
            let files = [
                ("config", main),
                ("included", blocks(rng, &[])),
                ("web1", blocks(rng, &[]).replace("final", "canonical")),
            ];
            for (name, text) in &files {
                lab.write(&format!("ssh/{name}"), text);
                host.write(&format!("{folder}/{name}"), text);
            }

            let run = lab.run_on(&format!("{} -F ssh/config", ALIASES.join(",")), "true").exits(3);
            for alias in ALIASES {
                let address =
                    r#"$1 == "hostname" { printf $2 } $1 == "port" { printf " port " $2 }"#;
                let expected =
                    host.sh(&format!("ssh -G -F {folder}/config {alias} true | awk '{address}'"));
                assert_has(&expected, " port ");
                let error = run.json()[alias]["error"].as_str().unwrap();
                assert!(
                    error.contains(&expected),
                    "{alias}: {expected} against {error}, with\n{}",
                    files.each_ref().map(|it| &*it.1).join("--\n")
                );
            }
        }
    });
}
