//! `mine.get`

use crate::support::{Lab, json};

const PEERS: &str = "
    /srv/peers:
      file.managed:
        - contents: {{ salt['mine.get']('h*', 'name') | dictsort | map('join', '=') | join(' ') }}
    /srv/first:
      file.managed:
        - contents: {{ salt['mine.get']('h1', 'name').h1 }}
";

fn publish_names(lab: &Lab, count: usize) {
    let name = json!({ "mine_function": "cmd.shell", "cmd": "echo asked >>/tmp/asked; hostname" });
    for number in 1..=count {
        lab.set_entry(&format!("h{number}"), json!({ "mine_functions": { "name": name } }));
    }
    lab.write("site.sls", PEERS);
}

#[test]
#[ignore = "needs root and sshd: use tests/run"]
fn each_host_is_asked_once_over_its_one_login() {
    Lab::hosts(3).run(|lab| {
        publish_names(lab, 3);
        lab.push("apply site.sls").exits(0);
        for host in ["h1", "h2", "h3"].map(|name| lab.host(name)) {
            assert_eq!(host.read("/srv/peers"), "h1=h1 h2=h2 h3=h3\n");
            assert_eq!(host.read("/tmp/asked"), "asked\n");
            assert_eq!(host.logins(), 1);
        }
    });
}

#[test]
#[ignore = "needs root and sshd: use tests/run"]
fn hosts_that_fill_the_pool_can_still_ask_the_others() {
    Lab::hosts(2).names(40).run(|lab| {
        publish_names(lab, 40);
        lab.write("site.sls", "n{{ salt['mine.get']('*', 'name') | length }}: test.nop");
        let by_descriptors = lab.sh("ulimit -n 64; $PUSH show site.sls --timeout 60 --out json");
        for run in [lab.push("show site.sls --max-hosts 1 --timeout 60 --out json"), by_descriptors]
        {
            let run = run.exits(0);
            assert_eq!(run.stdout.matches("\"n40\"").count(), 2 * 40, "{run}");
        }
    });
}

#[test]
#[ignore = "needs root and sshd: use tests/run"]
fn targets_may_need_grains_and_a_host_that_never_answered_fails_the_call() {
    Lab::hosts(2).down(1).run(|lab| {
        lab.host("h2").write("/etc/salt/grains", "roles: [db]");
        lab.write("pillar/top.sls", "base: {'*': [mine]}");
        lab.write("pillar/mine.sls", "mine_functions: {addresses: [mine_function: network.ip_addrs, include_loopback: True]}");
        let call = "call h1 --connect-timeout 1 --out json mine.get";
        let run = lab.push(&format!("{call} roles:db addresses grain")).exits(2);
        run.prints("no answer for addresses, and no earlier one, from down1 (");
        let run = lab.push(&format!("{call} 'h* and G@roles:db' addresses compound")).exits(0);
        assert_eq!(run.json()["h1"]["return"], json!({ "h2": ["127.0.0.1"] }));

        let pillar = "
            mine_functions: {up: {mine_function: test.ping}}
            peers: {{ salt.saltutil.runner('mine.get', tgt='h*', fun='up') | json }}
            roster: {{ salt['minion.list']().minions | json }}
        ";
        lab.write("pillar/mine.sls", pillar);
        let run = lab.push("call h1 pillar.item peers roster --out json").exits(0);
        assert_eq!(run.json()["h1"]["return"], json!({ "peers": { "h1": true, "h2": true }, "roster": ["down1", "h1", "h2"] }));
    });
}

/// Makes the host refuse logins, at the address that it had.
fn lock_out(lab: &Lab, id: &str) {
    lab.set_entry(id, json!({ "user": "nosuchuser" }));
}

#[test]
#[ignore = "needs root and sshd: use tests/run"]
fn a_host_that_is_down_keeps_its_last_value() {
    Lab::hosts(3).run(|lab| {
        publish_names(lab, 3);
        lab.host("h2").write("/etc/salt/grains", "role: db");
        let by_grain = "call h1 mine.get role:db name grain --out json";
        lab.push("apply site.sls -t h1").exits(0);
        lab.push(by_grain).exits(0);
        lock_out(lab, "h2");
        lock_out(lab, "h3");

        lab.host("h1").sh("rm /srv/peers");
        let run = lab.push("apply site.sls -t h1").exits(0);
        run.warns("the last known answer of h2 for name, which is ").warns(" s old: ");
        assert_eq!(lab.host("h1").read("/srv/peers"), "h1=h1 h2=h2 h3=h3\n");
        let run = lab.push(by_grain).exits(0).warns("of h3 for the target 'role:db'");
        assert_eq!(run.json()["h1"]["return"], json!({ "h2": "h2" }));
        let modes = lab.sh("stat -c %a .state/controller/mine{,/*} | sort -u").stdout;
        assert_eq!(modes, "600\n700\n");

        // The kept value answers another question than this one.
        let name = json!({ "mine_function": "grains.get", "key": "fqdn" });
        lab.set_entry("h2", json!({ "mine_functions": { "name": name } }));
        lab.push("apply site.sls -t h1").exits(1).prints("no earlier one, from h2 (");
        assert_eq!(lab.host("h1").read("/srv/peers"), "h1=h1 h2=h2 h3=h3\n");
    });
}

#[test]
#[ignore = "needs root and sshd: use tests/run"]
fn a_function_that_fails_never_leaves_its_host_out() {
    Lab::hosts(2).run(|lab| {
        let key = json!({ "mine_function": "file.read", "path": "/srv/key" });
        lab.set_entry("h2", json!({ "mine_functions": { "key": key } }));
        let get = "call h1 mine.get h2 key --out json";
        lab.push(get).exits(2).prints("no earlier one, from h2 (");

        lab.host("h2").write("/srv/key", "public");
        lab.push(get).exits(0);
        lab.host("h2").sh("rm /srv/key");
        let run = lab.push(get).exits(0).warns("the last known answer of h2 for key");
        assert_eq!(run.json()["h1"]["return"], json!({ "h2": "public" }));
    });
}

#[test]
#[ignore = "needs root and sshd: use tests/run"]
fn a_secret_answer_is_not_kept_and_neither_is_the_one_before_it() {
    Lab::hosts(2).run(|lab| {
        let key = json!({ "mine_function": "file.read", "path": "/srv/key" });
        lab.set_entry("h2", json!({ "mine_functions": { "key": key } }));
        let get = "call h1 mine.get h2 key --pillar '{password: hunter2hunter2}'";
        for content in ["public", "hunter2hunter2"] {
            lab.host("h2").write("/srv/key", content);
            lab.push(get).exits(0);
        }
        lab.sh("grep -r hunter2 .state/controller/mine").exits(1);
        lock_out(lab, "h2");
        lab.push(get).exits(2).prints("no earlier one, from h2 (");
    });
}
