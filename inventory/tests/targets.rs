//! Host lists and target expressions.
#![cfg(test)]

use push_inventory::{HostData, Inventory, Nodegroups, Target, parse_host_list, parse_roster};
use push_value::{Map, map};

fn fleet() -> Inventory {
    let roster = map! {
        "web1" => map! { "grains" => map! { "role" => "front" } },
        "web2" => map! { "grains" => map! { "role" => "back" } },
        "db1" => "10.0.0.3",
    };
    let groups =
        map! { "pair" => vec!["web1", "db1"], "wide" => "N@pair or web*", "loop" => "N@loop" };
    let (inventory, _) = parse_roster(&roster, &Map::new());
    inventory.with_nodegroups(Nodegroups::from_map(&groups).unwrap())
}

#[test]
fn a_host_is_left_open_only_if_its_own_data_must_decide() {
    let cases = [
        ("*", "web1 web2 db1"),
        ("web[2-9],db1", "web2 db1"),
        ("L@db1,web1", "web1 db1"),
        (r"E@web(?!1)\d", "web2"),
        ("db1 or web1 and web2", "db1"),
        ("( db1 or web1 ) and web*", "web1"),
        ("wide not pair", "web2"),
        ("G@role:FRONT", "web1 db1?"),
        ("web* and G@os:Debian", "web1? web2?"),
        ("db1 or I@a:b and web2", "web2? db1"),
    ];
    let inventory = fleet();
    for (expression, expected) in cases {
        let target = inventory.target(expression).unwrap();
        let mark = |surely| if surely { "" } else { "?" };
        let found = inventory.select(&target).map(|(it, surely)| it.id.clone() + mark(surely));
        assert_eq!(Vec::from_iter(found).join(" "), expected, "{expression}");
    }
}

#[test]
fn grains_match_by_path_and_pattern() {
    let grains = map! {
        "roles" => vec!["web", "cache"],
        "mac" => "aa:bb:cc",
        "net" => map! { "eth0" => map! { "mtu" => 9000 }, 80 => true },
        "ipv4" => vec!["127.0.0.1", "10.1.2.3"],
    };
    let facts = HostData { id: "h", grains: &grains, grains_are_complete: true, pillar: None };
    let matching = "G@roles:ca* G@mac:aa:bb:* G@net:eth0 G@net:eth0:mtu:9000 G@net:*:mtu:9000 \
        G@net:80:true G|@mac|aa:* P@roles:(db|WEB) S@10.1.0.0/16 S@10.0.0.0/255.0.0.0 S@10.1.2.3";
    let others = "G@roles:db G@nothing:* G@net:eth1 P@roles:eb S@10.2.0.0/16 S@::1";
    for (words, expected) in [(matching, true), (others, false)] {
        for word in words.split(' ') {
            let target = Target::new("compound", word, &Nodegroups::default()).unwrap();
            assert_eq!(target.decide(&facts), Some(expected), "{word}");
        }
    }
}

#[test]
fn a_malformed_target_is_explained() {
    let deep = "( ".repeat(100_000);
    let cases = [
        ("web1 web2", "expected 'and' or 'or' before 'web2'"),
        ("web1 and", "at the end"),
        ("(web1 or db1)", "a space on each side"),
        ("G@os", "KEY:VALUE"),
        ("E@(", "not a regular expression"),
        ("S@10.0.0.0/99", "not an address"),
        ("N@none", "no nodegroup 'none'"),
        ("N@loop", "includes itself"),
        ("R@%cluster", "not supported"),
        (&deep, "100 levels"),
    ];
    for (expression, expected) in cases {
        let error = fleet().target(expression).unwrap_err().to_string();
        assert!(error.contains(expected), "{error}");
    }
}

#[test]
fn host_lists_expand_their_ranges() {
    let cases = [
        ("deploy@web[1-3]:2222", "web1 web2 web3"),
        ("n[08-10,15].lan, r[a-b][1-2]", "n08.lan n09.lan n10.lan n15.lan ra1 ra2 rb1 rb2"),
        ("[::1]:2222,fe80::2", "::1 fe80::2"),
        ("a:1,me@a:2,b,b", "a:1 me@a:2 b"),
    ];
    for (list, expected) in cases {
        let inventory = parse_host_list(list).unwrap();
        let ids = Vec::from_iter(inventory.entries().map(|it| it.id.as_str()));
        assert_eq!(ids.join(" "), expected);
    }
    let inventory = parse_host_list("deploy@web[1-3]:2222").unwrap();
    let entry = inventory.get("web2").unwrap();
    assert_eq!((entry.user.as_deref(), entry.port), (Some("deploy"), Some(2222)));

    for wrong in ["a[1-", "a[3-1]", "a:0", "a:ssh", "@a", "-oX=y", "a[1-4000000000]"] {
        assert!(parse_host_list(wrong).is_err(), "{wrong}");
    }
}
