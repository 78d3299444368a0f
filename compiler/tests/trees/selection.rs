//! Which states a host gets: top files, environments and the other selections.

use push_compiler::Selection;
use push_value::map;

use crate::support::{Site, assert_mentions, ids, mapping, sls};

fn two_environments(opts: &str) -> Vec<String> {
    let mut site = Site::new(&[
        ("base/top.sls", "base: {'*': [a]}\ndev: {'web*': [b]}"),
        ("dev/top.sls", "dev: {'web*': [c]}\nbase: {'*': [d]}"),
        ("base/a.sls", "a: test.nop"),
        ("dev/b.sls", "b: test.nop"),
        ("dev/c.sls", "c: test.nop"),
        ("base/d.sls", "d: test.nop"),
    ]);
    site.opts = mapping(opts);
    let graph = site.compile(&Selection::Top).unwrap();
    ids(&graph).into_iter().map(String::from).collect()
}

#[test]
fn top_files_merge_by_the_masters_strategy() {
    let cases = [
        ("{}", "a b"),
        ("top_file_merging_strategy: same", "a c"),
        ("top_file_merging_strategy: merge_all", "a d b c"),
        ("saltenv: dev", "c"),
        ("state_top_saltenv: dev", "c"),
    ];
    for (opts, expected) in cases {
        assert_eq!(two_environments(opts).join(" "), expected, "{opts}");
    }
}

#[test]
fn the_top_file_matches_on_nodegroups_grains_and_pillar() {
    let top = "base:
  front: [match: nodegroup, a]
  'S@10.1.0.0/16 and I@role:w*': [b]
  'N@front and not G@os:debian': [missing]";
    let mut site = Site::new(&[
        ("base/top.sls", top),
        ("base/a.sls", "a: test.nop"),
        ("base/b.sls", "b: test.nop"),
    ]);
    site.opts = mapping("nodegroups: {front: [web1, web2]}");
    let renderer = site.renderer().with_pillar(mapping("role: web"));
    let graph = push_compiler::compile(&renderer, &site.host, &Selection::Top);
    assert_eq!(ids(&graph.unwrap()), ["a", "b"]);
}

#[test]
fn a_host_that_the_top_file_leaves_out_is_refused() {
    let site = Site::new(&[("base/top.sls", "base: {'db*': [a]}")]);
    let error = site.compile(&Selection::Top).unwrap_err();
    assert_mentions(error, &["top.sls", "no target matches the host 'web1'"]);
}

#[test]
fn an_include_can_come_from_another_environment() {
    let site = Site::new(&[
        ("base/site.sls", "include: [dev: app]"),
        ("dev/app/init.sls", "include: [.conf]"),
        ("dev/app/conf.sls", "conf: test.nop"),
    ]);
    let graph = site.compile(&sls("site")).unwrap();
    let chunk = &graph.chunks()[0];
    assert_eq!((&*chunk.saltenv, &*chunk.sls), ("dev", "app.conf"));
}

#[test]
fn one_id_brings_only_what_it_requires() {
    let text = "a: test.nop
b: {test.nop: [require_in: [c]]}
c: test.nop
d: {test.nop: [require: [c], prereq: [a]]}";
    let site = Site::new(&[("base/site.sls", text)]);
    let only = |id: &str| {
        let (id, sls) = (id.into(), vec!["site".into()]);
        site.compile(&Selection::Id { id, sls })
    };
    let graph = only("c").unwrap();
    assert_eq!(ids(&graph), ["b", "c"]);
    assert_eq!(graph.requisites(1)[0].target, 0);
    assert_eq!(ids(&only("a").unwrap()), ["b", "c", "d", "a"]);
    assert_mentions(only("d").unwrap_err(), &["site.sls:4", "apply 'a' instead"]);
    assert_mentions(only("e").unwrap_err(), &["no state has the ID 'e'"]);
}

#[test]
fn a_single_state_needs_no_file() {
    let graph = Site::new(&[]).compile(&Selection::Single {
        function: "file.managed".into(),
        name: "include".into(),
        arguments: map! { "mode" => 644 },
    });
    let graph = graph.unwrap();
    assert_eq!(graph.chunks()[0].tag(), "file_|-include_|-include_|-managed");
    assert_eq!(graph.chunks()[0].arguments, map! { "mode" => 644 });
}

#[test]
fn a_selection_can_exclude_files_and_ids() {
    let site = Site::new(&[
        ("base/site.sls", "include: [extra]\na: test.nop\nb: test.nop"),
        ("base/extra.sls", "c: test.nop"),
    ]);
    let graph = site.compile(&Selection::Excluding {
        selection: sls("site").into(),
        sls: vec!["ex*".into()],
        ids: vec!["a".into()],
    });
    assert_eq!(ids(&graph.unwrap()), ["b"]);
}
