//! No template panics, overflows the stack or runs for ever.

use push_value::map;

use crate::{Web1, probes};

const TOO_DEEP: &str = "nested more than";
const TOO_LONG: &str = "too many steps";
const TOO_LARGE: &str = "limited to 64 MiB";
const RECURSIVE: &str = "go too deep";

fn web1() -> Web1 {
    Web1::new(map! { "jinja_max_steps" => 1_500_000 })
}

#[cfg(test)]
fn assert_refused(web1: &Web1, template: &str, reason: &str) {
    let message = web1.render(template).map(|text| text.len()).unwrap_err().to_string();
    assert!(message.contains(reason), "{template:.200}: {message:.200}");
}

#[test]
fn a_value_that_contains_itself_is_refused_wherever_it_is_walked() {
    let web1 = web1();
    let knots = "{% set l, m, d = [], [], {} %}{% do l.append(l), m.append(m), d.update(d=d) %}";
    for expression in [
        "l",
        "d | json",
        "d | yaml",
        "l == m",
        "l < m",
        "l | flatten",
        "l | pprint",
        "salt.slsutil.update(d, d)",
        "salt.defaults.deepcopy(l)",
        "'%s' % d",
    ] {
        assert_refused(&web1, &format!("{knots}{{{{ {expression} }}}}"), TOO_DEEP);
    }
}

#[test]
fn deep_values_can_be_dropped() {
    let template = "{% set ns = namespace(x=0) %}{% for _ in range(20000) %}\
        {% set ns.x = [({'k': namespace(x=ns.x)},)] %}{% endfor %}done";
    assert_eq!(web1().render(template).unwrap(), "done");
}

#[test]
fn runaway_templates_are_refused() {
    let web1 = web1();
    let doubled = |step: &str| {
        format!(
            "{{% set ns = namespace(x='ab') %}}{{% for _ in range(99) %}}{{% set ns.x = {step} %}}{{% endfor %}}{{{{ ns.x }}}}"
        )
    };
    for (template, reason) in [
        ("{% macro m() %}{{ m() }}{% endmacro %}{{ m() }}", RECURSIVE),
        ("{% for x in [1] recursive %}{{ loop([1]) }}{% endfor %}", RECURSIVE),
        ("{% include 'lib/endless.jinja' %}", RECURSIVE),
        ("{% import 'lib/circular.jinja' as a %}", RECURSIVE),
        ("{% include 'lib/nested.jinja' %}", TOO_DEEP),
        ("{% set l = [1] %}{% for x in l %}{% do l.append(x) %}{% endfor %}", TOO_LONG),
        (
            "{% for a in range(99999) %}{% for b in range(99999) %}{% endfor %}{% endfor %}",
            TOO_LONG,
        ),
        ("{{ range(10 ** 15) }}", "limited to 100000"),
        ("{{ [0] * 10 ** 12 }}", TOO_LONG),
        ("{{ 'a' * 10 ** 12 }}", TOO_LARGE),
        ("{{ 'a'.center(10 ** 12) }}", TOO_LARGE),
        ("{{ '%999999999999s' % 1 }}", "too wide"),
        ("{{ 9 ** 9 ** 99 }}", "128 bits"),
        ("{{ range(30) | permutations | list }}", TOO_LONG),
        ("{{ '::/8' | network_hosts }}", TOO_LONG),
        (&doubled("ns.x ~ ns.x"), TOO_LONG),
        (&doubled("[ns.x, ns.x]"), TOO_LONG),
        (&format!("{{{{ {}1 }}}}", "(".repeat(5000)), "recursion"),
        (&format!("{{{{ {}1 }}}}", "-".repeat(50_000)), "limited to 10000"),
    ] {
        assert_refused(&web1, template, reason);
    }
}

#[test]
fn long_chains_need_no_large_stack() {
    let web1 = web1();
    for (template, expected) in [
        (format!("{{{{ 0{} }}}}", " + 1".repeat(3000)), "3000"),
        (format!("{{{{ {} 1 }}}}", "not ".repeat(3000)), "True"),
        ("{% macro m(n) %}{{ m(n - 1) if n else 0 }}{% endmacro %}{{ m(240) }}".to_owned(), "0"),
        (format!("{{{{ {} 1 }}}}", "0 or ".repeat(3000)), "1"),
        (format!("{{{{ {} 1 }}}}", "0 if 0 else ".repeat(3000)), "1"),
        (format!("{{% if 0 %}}{}{{% else %}}1{{% endif %}}", "{% elif 0 %}".repeat(3000)), "1"),
        (format!("{{{{ [{}] | length }}}}", "{'a': [none]},".repeat(12_000)), "12000"),
    ] {
        assert_eq!(web1.render(&template).unwrap(), expected);
    }
}

/// Splices the probes into each other. Whatever comes of it, the rewrite must not be to blame.
#[test]
fn mangled_templates_never_panic_or_show_the_rewrite() {
    let web1 = Web1::new(map! { "jinja_max_steps" => 50_000 });
    let names = ["syntax", "imports", "values", "filters", "functions"];
    let templates: Vec<_> =
        names.into_iter().flat_map(probes::read).map(|(template, _)| template).collect();
    let words = |index: usize| -> Vec<_> {
        templates[index].split_inclusive([' ', ',', '(', ')', '|']).collect()
    };
    let mut random = fastrand::Rng::with_seed(1);
    let rounds = std::env::var("PUSH_FUZZ_ROUNDS").map_or(3000, |it| it.parse().unwrap());
    for _ in 0..rounds {
        let mut mangled = words(random.usize(..templates.len()));
        let donor = words(random.usize(..templates.len()));
        let extremes = ["-1", "0", "10**30", "none", "nope", "''", "'é'", "[]", "{}", "1e999"];
        let (index, extreme) = (random.usize(..mangled.len()), random.choice(extremes).unwrap());
        let ending = mangled[index].trim_start_matches(|c| !" ,()|".contains(c));
        let replacement = if random.bool() {
            format!("{extreme}{ending}")
        } else {
            random.choice(donor).unwrap().to_owned()
        };
        mangled[index] = &replacement;
        let template = mangled.concat();
        let outcome =
            std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| web1.render(&template)));
        if let Err(error) = outcome.unwrap_or_else(|_| panic!("{template}")) {
            let message = error.to_string();
            assert!(
                !message.contains("__") && !message.starts_with("t.jinja: "),
                "{template}: {message}"
            );
        }
    }
}
