//! `alternatives.*`

use push_value::Value;

use super::facts::{Group, GroupName, parse_choice, parse_path};
use crate::args::{Arguments, Function};
use crate::facts::observing;
use crate::host::Action;

#[rustfmt::skip]
pub(crate) const FUNCTIONS: &[Function] = &[
    Function::new("alternatives.auto(name)", "Lets the highest priority choose.", |a| order(a, "--auto", None)),
    Function::new("alternatives.check_exists(name, path)", "Whether the path is one of the choices.", |a| {
        let path = parse_path(a);
        look(a, move |group| group.choice(&path).is_some().into())
    }),
    Function::new("alternatives.check_installed(name, path)", "Whether the path is the one chosen.", |a| {
        let path = Some(parse_path(a));
        look(a, move |group| (group.current == path).into())
    }),
    Function::new("alternatives.display(name)", "What `update-alternatives --display` says.", |a| order(a, "--display", None)),
    Function::new("alternatives.install(name, link, path, priority)", "Adds a choice.", install),
    Function::new("alternatives.remove(name, path)", "Takes a choice away.", |a| order_for_path(a, "--remove")),
    Function::new("alternatives.set(name, path)", "Chooses a path.", |a| order_for_path(a, "--set")),
    Function::new("alternatives.show_current(name)", "The chosen path, or `False`.", |a| look(a, |group| or_false(group.current))),
    Function::new("alternatives.show_link(name)", "The group's link, or `False`.", |a| {
        look(a, |group| or_false(group.exists().then_some(group.link)))
    }),
];

fn name(arguments: &mut Arguments) -> GroupName {
    let name = arguments.required("name", "The group of alternatives, such as `editor`.");
    GroupName::checked(arguments, name)
}

fn or_false(text: Option<String>) -> Value {
    text.map_or(false.into(), Value::from)
}

fn look(
    arguments: &mut Arguments,
    view: impl Fn(Group) -> Value + Send + Sync + 'static,
) -> Action {
    let name = name(arguments);
    observing(move |facts| name.read(facts).map(&view))
}

fn order(arguments: &mut Arguments, verb: &'static str, path: Option<String>) -> Action {
    let name = name(arguments);
    Action::new(move |host| async move { name.order(&host, verb, path.as_deref()).await })
}

fn order_for_path(arguments: &mut Arguments, verb: &'static str) -> Action {
    let path = parse_path(arguments);
    order(arguments, verb, Some(path))
}

fn install(arguments: &mut Arguments) -> Action {
    let (name, (link, path, priority)) = (name(arguments), parse_choice(arguments));
    Action::new(move |host| async move { name.install(&host, &link, &path, priority).await })
}
