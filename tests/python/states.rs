//! What a tree can take from Python on a host.

use super::{apply, comment, own_states};
use crate::support::{Lab, Sandbox, json};

#[test]
#[ignore = "needs root and sshd: use tests/run"]
fn a_trees_modules_are_reached_from_everywhere() {
    Lab::hosts(1).run(|lab| {
        lab.install_salt();
        lab.write("_grains/place.py", "def place():\n    return {'place': 'north', 'id': 'other', 'rack': 'own'}\n")
            .write("_utils/words.py", "def shout(text):\n    return text.upper()\n")
            .write("_renderers/upper.py", "def render(data, *args, **kwargs):\n    return {'/srv/upper': {'file.managed': [{'contents': data.read().upper()}]}}\n")
            .write("_serializers/pairs.py", "def serialize(data, **options):\n    return ' '.join(f'{k}={v}' for k, v in data.items())\n")
            .write("_modules/node.py", "
                def role():
                    __context__['calls'] = __context__.get('calls', 0) + 1
                    return __utils__['words.shout'](__pillar__['role']) + ' ' + __grains__['place']
                def is_db():
                    return __salt__['pillar.get']('role') == 'db'
            ")
            .write("_modules/absent.py", "def __virtual__():\n    return False, 'not here'\ndef any():\n    pass\n")
            .write("pillar/top.sls", "base: {'place:north': [{match: grain}, role]}")
            .write("pillar/role.sls", "role: web")
            .write("role.jinja", "{{ salt.node.role() }} {{ grains.id }} {{ grains.rack }} {{ 'absent.any' in salt }}\n")
            .write("upper.sls", "#!upper\nquiet");
        lab.set_entry("h1", json!({ "grains": { "rack": "7" } }));
        own_states(lab, "
            def present(name):
                return __states__['file.managed'](name, source='salt://role.jinja', template='jinja')
            def mod_watch(name, sfun, **kwargs):
                return done(name, reacted=sfun) | {'result': None if __opts__['test'] else True}
            def idle(name):
                return done(name)
        ");
        lab.write("site.sls", "
            include: [upper]
            /srv/built-in: {file.managed: [source: salt://role.jinja, template: jinja]}
            /srv/python: own.present
            /srv/db: {file.managed: [contents: db, onlyif: [fun: node.is_db]]}
            /srv/pairs: {file.serialize: [dataset: {a: 1}, serializer: pairs]}
            watcher: {own.idle: [watch: [/srv/python]]}
        ");
        let run = lab.converge();
        assert_eq!(run.state("h1", "watcher")["changes"], json!({ "reacted": "idle" }));
        let files = "built-in:WEB north h1 7 False\npairs:a=1\npython:WEB north h1 7 False\nupper:#!UPPER\nupper:QUIET\n";
        assert_eq!(lab.host("h1").sh("cd /srv; grep . *"), files);
        lab.push("call 'G@place:north' node.role").exits(0).prints("WEB north");
        let listed = lab.push("check site.sls --providers").exits(0);
        listed.prints("state own.present").prints("_modules/node.py").prints("_grains/place.py").prints("renderer upper");
    });
}

#[test]
#[ignore = "needs root and sshd: use tests/run"]
fn salts_renderers_give_states() {
    Lab::hosts(1).run(|lab| {
        lab.install_salt();
        let files = [
            ("py", "#!py\ndef run():\n    return {'/srv/py': {'file.managed': [{'contents': __grains__['id']}]}}\n"),
            ("pyobjects", "#!pyobjects\nFile.managed('/srv/pyobjects', contents=grains('id'))\n"),
            ("mako", "#!mako|yaml\n/srv/mako: {file.managed: [contents: ${grains['id']}]}\n"),
            ("yamlex", "#!yamlex\n/srv/yamlex: {file.managed: [{contents: h1}]}\n"),
            ("toml", "#!toml\n['/srv/toml']\n'file.managed' = [{contents = 'h1'}]\n"),
            ("stateconf", "#!stateconf yaml . jinja\n.own:\n  file.managed:\n    - name: /srv/stateconf\n    - contents: {{ grains.id }}\n"),
        ];
        for (name, text) in files {
            lab.write(&format!("by_{name}.sls"), text);
        }
        lab.write("id.mako", "${grains['id']}\n").write("id.py", "def run():\n    return grains['id']\n");
        let included = files.map(|(name, _)| format!("by_{name}")).join(", ");
        lab.write("site.sls", &format!("
            include: [{included}]
            /srv/mako-template: {{file.managed: [source: salt://id.mako, template: mako]}}
            /srv/py-template: {{file.managed: [source: salt://id.py, template: py]}}
        "));
        lab.converge();
        assert_eq!(lab.host("h1").sh("grep -lx h1 /srv/* | wc -l"), "8\n");
        lab.push("check site.sls").exits(0);
    });
}

#[test]
#[ignore = "needs root and sshd: use tests/run"]
fn what_is_not_built_in_goes_to_salt_and_its_extensions() {
    Lab::hosts(1).run(|lab| {
        lab.install_salt();
        let host = lab.host("h1");
        host.write("/srv/tree/kept", "").write("/srv/tree/stray", "");
        lab.write("tree/file", "text");
        let run = apply(lab, "
            make: {cmd.run: [name: echo made >/srv/first]}
            /srv/slot: {file.managed: [contents: '__slot__:salt:file.read(/srv/first)']}
            merged: {cmd.run: [name: echo out >&2, redirect_stderr: True]}
            /srv/tree/kept: {file.managed: [replace: False]}
            /srv/tree: {file.recurse: [source: salt://tree, template: mako, clean: True, require: [file: /srv/tree/kept]]}
            /srv/rot: {file.managed: [contents: \"{{ salt['hashutil.github_signature']('a', 'b', 'sha1=0') }}\"]}
            container: docker_container.absent
        ").exits(2);
        assert_eq!(host.sh("cd /srv; cat slot rot; ls tree"), "made\nFalse\nfile\nkept\n");
        assert_eq!(run.state("h1", "merged")["changes"]["stdout"], "out");
        assert!(comment(&run, "container").contains("docker"), "{run}");
        assert_eq!(run.states("h1").iter().filter(|state| state["result"] == false).count(), 1, "{run}");

        lab.push("doc docker_container").exits(0).prints("docker_container.running(name");
        apply(lab, "x: docker_container.runing").exits(1).prints("docker_container.running");
    });
}

#[test]
#[ignore = "needs root and sshd: use tests/run"]
fn data_that_looks_like_a_slot_is_never_run() {
    Lab::hosts(1).run(|lab| {
        lab.install_salt();
        own_states(lab, "def echo(name, data): return done(name, data=data)");
        let slot = "__slot__:salt:cmd.run(touch /srv/harm)";
        lab.write("pillar/top.sls", "base: {'*': [data]}")
            .write("pillar/data.sls", &format!("text: '{slot}'"));
        apply(lab, "x: {own.echo: [data: '{{ pillar.text }}']}").exits(1).prints("comes from data");
        let run = apply(lab, "x: {own.echo: [data: {a: '{{ pillar.text }}'}]}").exits(0);
        assert_eq!(run.state("h1", "x")["changes"]["data"]["a"], slot);
        assert!(!lab.host("h1").has("/srv/harm"));
    });
}

#[test]
fn without_salt_a_tree_that_needs_it_is_refused_with_the_place_and_the_command() {
    let sandbox = Sandbox::new();
    sandbox.write("_states/own.py", "").write("_modules/own.py", "");
    for (state, name) in [
        ("x: own.present", "own.present"),
        ("x: {test.nop: [name: \"{{ salt['own.thing']() }}\"]}", "own.thing"),
        ("x: {module.run: [own.thing: []]}", "own.thing"),
        ("x: {test.nop: [onlyif: [fun: own.thing]]}", "own.thing"),
        ("x: {test.nop: [name: \"{{ salt['rabbitmq.list_vhosts']() }}\"]}", "rabbitmq.list_vhosts"),
        ("x: npm.installed", "npm.installed"),
        ("x: {cmd.run: [clean_env: True]}", "clean_env"),
        ("x: {test.nop: [name: '__slot__:salt:test.echo(a)']}", "slot"),
    ] {
        sandbox.write(
            "site.sls",
            &format!("first: {{file.touch: [name: '{{{{ grains.sandbox }}}}/ran']}}\n{state}"),
        );
        sandbox
            .push("apply site.sls")
            .exits(1)
            .prints("site.sls:2")
            .prints(name)
            .prints("push python install");
        assert!(!sandbox.path("ran").exists(), "{state}");
    }
}
