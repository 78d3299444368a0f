//! What a render says when it cannot finish.

use std::sync::{Arc, Mutex};

use push_compiler::{Call, Error, Host, HostError};
use push_value::{Map, Value};

use crate::Web1;

#[test]
fn errors_name_the_line_and_a_way_forward() {
    let web1 = Web1::new(Map::new());
    for (template, expected) in [
        (
            "{% set colour = 1 %}\n{{ color }}",
            "t.jinja:2: 'color' is undefined (did you mean 'colour'?)",
        ),
        (
            "\n\n{% if pilar.app %}{% endif %}",
            "t.jinja:3: 'pilar' is undefined (did you mean 'pillar'?)",
        ),
        ("{{ pillar.user.first }}", "t.jinja:1: pillar has no key 'user' (did you mean 'users'?)"),
        (
            "{{ grains['os_famly'] }}",
            "t.jinja:1: grains has no key 'os_famly' (did you mean 'os_family'?)",
        ),
        ("{{ [\n1,\n2 | jsno] }}", "t.jinja:3: there is no filter 'jsno' (did you mean 'json'?)"),
        ("{{ 'a'.splt() }}", "t.jinja:1: a string has no attribute 'splt' (did you mean 'split'?)"),
        (
            "{{ salt['pilar.get']('a') }}",
            "t.jinja:1: salt has no 'pilar.get' (did you mean 'pillar.get'?)",
        ),
        (
            "{{ salt.pillar.get('a', defualt=1) }}",
            "t.jinja:1: pillar.get has no argument 'defualt' (did you mean 'default'?)",
        ),
        (
            "{{ 'port' + 80 }}",
            "t.jinja:1: cannot use '+' on a string and an integer ('~' joins any two values as text)",
        ),
        (
            "\n{% import_yaml 'app/data.yml' as a %}",
            "t.jinja:2: there is no template 'app/data.yml' in the 'base' environment (did you mean 'app/data.yaml'?)",
        ),
        (
            "{% from 'lib/macros.jinja' import shad %}\n{{ shad() }}",
            "t.jinja:2: lib/macros.jinja has no 'shad' (did you mean 'shade'?)",
        ),
        (
            "{% from 'lib/macros.jinja' import note %}{{ note(raise) | nope }}",
            "t.jinja:1: there is no filter 'nope'",
        ),
        ("{% from 'lib/broken.jinja' import m %}{{ m() }}", "lib/broken.jinja:2: division by zero"),
        (
            "{% include 'lib/unclosed.jinja' %}",
            "lib/unclosed.jinja:2: unexpected end of variable block",
        ),
        ("{% include '/etc/passwd' %}", "t.jinja:1: '/etc/passwd' is outside the roots"),
        ("#jinja2: {\"trim_blocks\": true}\r\n\r\n{{ 1 / 0 }}\r\n", "t.jinja:3: division by zero"),
        (
            "{% load_yaml as a %}{% endload %}\n{% do 1 %}\n{% fi %}",
            "t.jinja:3: unknown statement fi",
        ),
        ("\n{% for a, b in [1] %}{% endfor %}", "t.jinja:2: cannot unpack: value is not iterable"),
    ] {
        assert_eq!(web1.render(template).unwrap_err().to_string(), expected);
    }
}

/// Has the grain `os`, and would have to wait for anything else.
#[derive(Default)]
struct Impatient(Mutex<Vec<String>>);

#[cfg(test)]
impl Host for Impatient {
    fn grain(&self, name: &str) -> Result<Option<Value>, HostError> {
        self.0.lock().unwrap().push(name.to_owned());
        (name == "os").then(|| Some("Debian".into())).ok_or(HostError::WouldWait)
    }

    fn grains(&self) -> Result<Map, HostError> {
        Err(HostError::WouldWait)
    }

    fn call(&self, _: &str, _: Call) -> Result<Value, HostError> {
        Err(HostError::WouldWait)
    }
}

#[test]
fn only_the_grains_in_use_are_asked_for() {
    let host = Arc::new(Impatient::default());
    let web1 = Web1 { host: host.clone(), ..Web1::new(Map::new()) };
    let template = "{{ grains.os }} {{ salt.grains.filter_by({'Deb*': 1}, 'os') }} {{ salt.config.get('os', merge='recurse') }}";
    assert_eq!(web1.render(template).unwrap(), "Debian 1 Debian");
    assert_eq!(*host.0.lock().unwrap(), ["os"]);
}

#[test]
fn no_template_can_hide_that_the_host_has_to_be_asked() {
    let web1 = Web1 { host: Arc::new(Impatient::default()), ..Web1::new(Map::new()) };
    for expression in [
        "grains.fqdn is defined",
        "grains.get('fqdn', 1)",
        "'fqdn' in grains",
        "1 if grains",
        "grains | default(1, true)",
        "dict(**grains)",
        "[grains] | json",
        "salt.cmd.run('true') | default(1)",
        "salt.match.grain('fqdn:*')",
        "salt.slsutil.renderer(string='{{ grains.fqdn }}')",
    ] {
        let result = web1.render(&format!("{{{{ {expression} }}}}"));
        assert!(
            matches!(result, Err(Error::Host(HostError::WouldWait))),
            "{expression}: {result:?}"
        );
    }
}

#[test]
fn warnings_are_kept_once() {
    let web1 = Web1::new(Map::new());
    let template = "{% for _ in 'ab' %}{% do salt.log.warning('old key') %}{% do salt.log.debug('x') %}{% endfor %}";
    web1.render(template).unwrap();
    assert_eq!(web1.renderer.take_warnings(), ["old key"]);
}
