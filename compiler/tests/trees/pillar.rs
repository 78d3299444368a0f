use push_compiler::{Error, MasterConfig, compile_pillar};
use push_value::Map;

use crate::support::{Site, assert_mentions, mapping};

fn pillar(site: &Site, overrides: &str) -> Result<Map, Error> {
    compile_pillar(&site.renderer(), &site.host, &mapping(overrides))
}

#[test]
fn the_masters_settings_steer_the_merge() {
    let mut site = Site::new(&[
        ("pillar/top.sls", "base: {'*': [a]}"),
        ("pillar/a.sls", "include: [b]\nk: {list: [1, 2], from: a}"),
        ("pillar/b.sls", "k: {list: [2, 3], from: b, b: 1}"),
        ("pillar-dev/top.sls", "dev: {'*': [c]}"),
        ("pillar-dev/c.sls", "k: {c: 1}"),
    ]);
    let cases = [
        ("{}", "k: {list: [1, 2], from: a, b: 1, c: 1}"),
        ("pillar_merge_lists: true", "k: {list: [2, 3, 1], from: a, b: 1, c: 1}"),
        ("pillar_includes_override_sls: true", "k: {list: [2, 3], from: b, b: 1, c: 1}"),
        ("pillar_source_merging_strategy: overwrite", "k: {c: 1}"),
        ("pillar_source_merging_strategy: none", "k: {list: [1, 2], from: a, b: 1}"),
        ("pillarenv: dev", "k: {c: 1}"),
    ];
    for (opts, expected) in cases {
        site.opts = mapping(opts);
        assert_eq!(pillar(&site, "{}").unwrap(), mapping(expected), "{opts}");
    }
    assert_eq!(pillar(&site, "k: {d: 2}").unwrap(), mapping("k: {c: 1, d: 2}"));
}

#[test]
fn problems_are_placed_in_the_pillar_tree() {
    let site = Site::new(&[
        ("pillar/top.sls", "base:\n  '*':\n    - usres\n    - users"),
        ("pillar/users.sls", "a: 1\nb: c: d"),
    ]);
    let error = pillar(&site, "{}").unwrap_err();
    assert_mentions(error, &["pillar/top.sls:3", "'users'?", "pillar/users.sls:2"]);
}

#[test]
fn a_master_setting_that_push_cannot_follow_is_refused() {
    let site = Site::new(&[
        ("etc/master", "interface: 0.0.0.0\nfile_roots: {base: [states]}"),
        ("etc/master.d/vault.conf", "\next_pillar: vault"),
    ]);
    let error = MasterConfig::load(&site.path("etc")).unwrap_err();
    assert_mentions(error, &["vault.conf:2", "'ext_pillar' must be a list"]);
}
