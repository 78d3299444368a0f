//! `examples/guestbook`, on a host with systemd.

use crate::support::{Lab, repository, wait_until};

#[test]
#[ignore = "needs root and sshd: use tests/run"]
fn the_guestbook_answers_over_http_and_follows_its_pillar() {
    Lab::hosts(1).systemd().stocked().run(|lab| {
        let root = repository("examples/guestbook/states");
        let apply = |flags: &str| {
            let command = format!("apply --root '{}' --out json {flags}", root.display());
            lab.push(&command).exits(0)
        };
        let address = lab.entry("h1")["host"].as_str().unwrap().to_owned();
        let curl = |flags: &str| {
            lab.sh(&format!("curl --silent --noproxy '*' {flags} http://{address}/")).stdout
        };
        // A reload leaves nginx's old workers answering for a moment.
        let serves =
            |page: &str| wait_until(&format!("nginx serves {page:?}"), || curl("") == page);

        assert!(apply("--test").changed("h1").contains(&"guestbook"));
        assert!(!lab.host("h1").has("/opt/guestbook"));

        apply("");
        serves("Our guestbook\n");
        assert_eq!(curl("--data \"It's up\""), "Our guestbook\nIt's up\n");
        assert_eq!(lab.host("h1").sh("runuser -u operator1 -- sudo -n id -un"), "root\n");
        assert_eq!(lab.host("h1").sh("systemctl is-enabled guestbook nginx"), "enabled\nenabled\n");
        assert_eq!(apply("").changed("h1"), [""; 0]);

        let run = apply("--pillar '{guestbook: {title: Moved, port: 8001}}'");
        let site = "/etc/nginx/sites-available/guestbook";
        assert_eq!(
            run.changed("h1"),
            ["/etc/guestbook.json", "guestbook", site, "nginx-check", "nginx"]
        );
        serves("Moved\nIt's up\n");
    });
}
