//! Grains on real hosts. The recorded cases hold their values to Salt's.

use crate::support::{Lab, json};

#[test]
#[ignore = "needs root and sshd: use tests/run"]
fn costly_grains_are_read_only_when_used() {
    Lab::hosts(1).run(|lab| {
        let host = lab.host("h1");
        for program in ["dpkg", "getent", "ip", "uname"] {
            let spy = format!("#!/bin/sh\necho {program} >>/tmp/started\nPATH=/usr/bin:/usr/sbin exec {program} \"$@\"\n");
            host.write_program(&format!("/usr/local/sbin/{program}"), &spy);
        }
        lab.write("cheap.sls", "{{ grains.os_family }}{{ grains.get('roles', '') }}: test.nop");
        lab.push("show cheap.sls").exits(0).prints("Debian");
        assert!(!host.has("/tmp/started"));

        lab.write("costly.sls", "a{{ grains.osarch }}{{ grains.cpuarch }}{{ grains.osarch }}: test.nop");
        lab.push("show costly.sls").exits(0).prints(host.sh("dpkg --print-architecture").trim());
        assert_eq!(host.read("/tmp/started"), "uname\ndpkg\n");
    });
}

#[test]
#[ignore = "needs root and sshd: use tests/run"]
fn the_roster_hides_the_file_which_hides_the_host() {
    Lab::hosts(1).run(|lab| {
        let host = lab.host("h1");
        host.write("/etc/salt/grains", "\u{feff}tier: file\r\nfqdn: file.test\r\n");
        lab.set_entry("h1", json!({ "grains": { "tier": "roster" } }));
        let run = lab.push("call h1 grains.item tier fqdn host --out json").exits(0);
        assert_eq!(
            run.json()["h1"]["return"],
            json!({ "tier": "roster", "fqdn": "file.test", "host": "h1" })
        );
        lab.push("call h1 grains.setval tier other")
            .exits(2)
            .prints("the roster sets the grain `tier`");

        host.write("/etc/salt/grains", "a: 1\nb: [\n");
        lab.push("call h1 test.ping").exits(1).prints("/etc/salt/grains:");
    });
}

#[test]
#[ignore = "needs root and sshd: use tests/run"]
fn later_states_see_grains_that_were_read_again() {
    Lab::hosts(1).run(|lab| {
        lab.write("tier.txt", "{{ grains.get('tier') }} {{ grains.host }}\n");
        lab.write(
            "site.sls",
            "
            /srv/before:
              file.managed: [source: salt://tier.txt, template: jinja]
            change:
              cmd.run:
                - name: mkdir -p /etc/salt; echo 'tier:' web >/etc/salt/grains; hostname renamed
                - reload_grains: True
            /srv/after:
              file.managed: [source: salt://tier.txt, template: jinja]
        ",
        );
        lab.push("apply site.sls").exits(0);
        assert_eq!(lab.host("h1").read("/srv/before"), "None h1\n");
        assert_eq!(lab.host("h1").read("/srv/after"), "web renamed\n");
    });
}

#[test]
#[ignore = "needs root and sshd: use tests/run"]
fn a_busybox_host_has_grains() {
    Lab::hosts(1).busybox().run(|lab| {
        let release = "NAME=\"Alpine Linux\"\nID=alpine\nVERSION_ID=3.19.1";
        let machine = lab.host("h1").write("/etc/os-release", release).sh("uname -m");
        let run = lab.push("call h1 grains.items --out json").exits(0);
        let grains = &run.json()["h1"]["return"];
        for (name, value) in [
            ("os_family", json!("Alpine")),
            ("osrelease_info", json!([3, 19, 1])),
            ("osarch", json!(machine.trim())),
            ("kernel", json!("Linux")),
            ("fqdn", json!("h1")),
            ("fqdn_ip4", json!(["127.1.0.2"])),
            ("ipv4", json!(["127.0.0.1"])),
            ("groupname", json!("root")),
            ("init", json!("unknown")),
        ] {
            assert_eq!(grains[name], value, "{name}");
        }
        assert!(grains["mem_total"].as_u64() > Some(0) && grains["num_cpus"].as_u64() > Some(0));
    });
}

#[test]
#[ignore = "needs root and sshd: use tests/run"]
fn a_host_cannot_pass_for_another() {
    Lab::hosts(2).run(|lab| {
        let claims = "id: h2\nserver_id: 7\nrole: db\n";
        let host = lab.host("h1");
        host.write("/etc/salt/grains", claims);
        let address = lab.entry("h1")["host"].as_str().unwrap().to_owned();
        let entry = format!("{{host: {address}, port: {}, grains: {{role: web}}}}", lab.entry("h1")["port"]);
        lab.write("roster", &format!("h1: {entry}\nh2: {}", lab.entry("h2")));
        lab.write("pillar/top.sls", "base: {'*': ['{{ grains.id }}'], 'G@role:db or G@id:h2': [db]}");
        lab.write("pillar/h1.sls", "owner: h1").write("pillar/h2.sls", "owner: h2");
        lab.write("pillar/db.sls", "database: main");

        let run = lab.push("call h1 pillar.items --out json").exits(0);
        let run = run.warns("h1: `id` in /etc/salt/grains is ignored").warns("`server_id`");
        assert_eq!(run.json()["h1"]["return"], json!({ "owner": "h1" }));
        assert_eq!(lab.push("hosts 'G@id:h2 or G@role:db'").exits(0).stdout, "h2\n");
        let run = lab.push("call h2 mine.get h1 grains.items --out json").exits(0);
        let seen = &run.json()["h2"]["return"]["h1"];
        assert_eq!([&seen["id"], &seen["role"]], ["h1", "web"]);

        for call in ["grains.setval id h3", "grains.set id h3", "grains.setvals '{id: h3}'"] {
            lab.push(&format!("call h1 {call}")).exits(2).prints("the roster sets the grain `id`");
        }
        assert_eq!(host.read("/etc/salt/grains"), claims);

        lab.sh(r#"sed -i 's/"id":"h1"/"id":"h2"/; s/"id"/"role":"db",&/' .state/controller/grains/h1@*"#).exits(0);
        lab.write("site.sls", "{{ grains.id }}-{{ grains.role }}-{{ pillar.owner }}: test.nop");
        lab.push("graph site.sls -t h1").exits(0).prints("h1-web-h1");
    });
}
