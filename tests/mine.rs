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
fn targets_may_need_grains_and_a_silent_host_is_named() {
    Lab::hosts(2).down(1).run(|lab| {
        lab.host("h2").write("/etc/salt/grains", "roles: [db]");
        lab.write("pillar/top.sls", "base: {'*': [mine]}");
        lab.write("pillar/mine.sls", "mine_functions: {addresses: [mine_function: network.ip_addrs, include_loopback: True]}");
        let call = "call h1 --connect-timeout 1 --out json mine.get";
        let run = lab.push(&format!("{call} roles:db addresses grain")).exits(0);
        let run = run.warns("mine.get leaves down1 out of addresses");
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
