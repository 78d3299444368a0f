//! Where a file's content comes from.

use crate::support::Sandbox;

#[test]
fn every_spelling_of_a_salt_url_names_its_file() {
    let sandbox = Sandbox::new();
    sandbox.write("a?b @c", "text");
    for url in ["|a?b @c", "/a?b @c", "a?b @c?env=old", "|a?b @c?saltenv=base"] {
        sandbox.sh("rm -f out").exits(0);
        let state =
            format!("{{{{ grains.sandbox }}}}/out: {{file.managed: [source: 'salt://{url}']}}");
        sandbox.write("site.sls", &state).push("check site.sls").exits(0);
        sandbox.push("apply site.sls").exits(0);
        assert_eq!(sandbox.read("out"), "text");
    }
}

#[test]
fn a_template_is_never_rendered_over_itself() {
    let sandbox = Sandbox::new();
    sandbox.write("own", "{{ 1 + 1 }}").sh("ln -s own link").exits(0);
    sandbox.write("site.sls", "
        {% for name, source in [('own', 'own'), ('link', 'own'), ('./own', 'link')] %}
        {{ grains.sandbox }}/{{ name }}: {file.managed: [source: {{ grains.sandbox }}/{{ source }}, template: jinja]}
        {% endfor %}
    ");
    sandbox.push("apply site.sls").exits(2).prints("is its own template").prints("3 failed");
    assert_eq!(sandbox.read("own"), "{{ 1 + 1 }}");
}

#[test]
fn a_folder_of_an_earlier_merged_source_hides_a_file_of_a_later_one() {
    let sandbox = Sandbox::new();
    sandbox.write("first/a/b/c", "deep").write("second/a", "file").write("second/ab", "kept");
    let state = "{{ grains.sandbox }}/out: {file.recurse: [source: [salt://first, salt://second], merge: True]}";
    sandbox.write("site.sls", state).push("apply site.sls").exits(0);
    assert_eq!(sandbox.read("out/a/b/c") + &sandbox.read("out/ab"), "deepkept");
}
