//! Reads what stands under an ID.

use push_value::Value;

use super::{Argument, ArgumentValue, Declaration, State};
use crate::diagnostic::{Diagnostic, Place};
use crate::formats::yaml::{Content, Node};
use crate::render::pipeline::Lines;
use crate::sls::context::CompileContext;
use crate::states::graph::{Reference, Relation};

pub(super) struct Reader<'a, 'context> {
    pub context: &'a mut CompileContext<'context>,
    pub lines: &'a Lines,
    pub file: usize,
}

impl Reader<'_, '_> {
    /// A declaration with faults keeps its ID, so that references to it raise no further ones.
    pub(super) fn declaration(&mut self, key: Node, body: Node) -> (String, Declaration) {
        let place = self.lines.place(&key);
        let id = match key.into_value() {
            Value::Str(id) => id,
            other => {
                let message = format!("the ID '{other}' must be text, not {}", other.kind());
                let problem = Diagnostic::new(place.clone(), message).with_help("quote it");
                self.context.refuse(problem);
                other.to_string()
            }
        };
        let states = match body.content {
            Content::Map(pairs) => self.states(&id, pairs),
            Content::Scalar(Value::Str(ref name)) if name.contains('.') => {
                vec![new_state(name, self.lines.place(&body))]
            }
            _ => {
                let expected = "a state function such as 'pkg.installed'";
                let what = format!("what stands under '{id}'");
                let mut problem = self.lines.mismatch(&body, &what, expected);
                problem.place = place.clone();
                self.context.refuse_file(problem);
                Vec::new()
            }
        };
        let file = self.file;
        (id, Declaration { place, file, states })
    }

    fn states(&mut self, id: &str, mut pairs: Vec<(Node, Node)>) -> Vec<State> {
        // Salt moves `module.function` keys behind plain `module` keys, which shows in the order.
        pairs.sort_by_key(|(key, _)| key.as_str().is_some_and(|key| key.contains('.')));
        let mut states: Vec<State> = Vec::with_capacity(pairs.len());
        for (key, arguments) in pairs {
            let place = self.lines.place(&key);
            let name = self.context.accept(self.lines.text(key, "a state function"));
            let Some(name) = name.filter(|name| !name.starts_with("__")) else {
                continue;
            };
            let mut state = new_state(&name, place);
            self.arguments(&mut state, &name, arguments);
            if states.iter().any(|other| other.module == state.module) {
                let message = format!("'{id}' has two states of the module '{}'", state.module);
                let problem = Diagnostic::new(state.place, message);
                self.context.refuse(problem.with_help("give one its own ID"));
            } else {
                states.push(state);
            }
        }
        states
    }

    fn arguments(&mut self, state: &mut State, name: &str, list: Node) {
        let Content::List(items) = list.content else {
            let help = match list.as_scalar() {
                Some(Value::Null) => "with no arguments, leave out the colon",
                _ => "start each argument with '- '",
            };
            let message = format!("the arguments of '{name}' must be a list, not {}", list.kind());
            let problem = Diagnostic::new(state.place.clone(), message).with_word(name);
            return self.context.refuse(problem.with_help(help));
        };
        state.arguments.reserve(items.len() + 1);
        for item in items {
            let place = self.lines.place(&item);
            match item.content {
                Content::Map(pairs) => self.settings(pairs, &mut state.arguments),
                Content::Scalar(Value::Str(word)) => self.function(state, word, place),
                Content::Scalar(Value::Null) => {}
                _ => self.context.warn(|| {
                    let message = format!("{} is no argument, and is ignored", item.kind());
                    Diagnostic::new(place, message).with_help("write '- key: value'")
                }),
            }
        }
    }

    fn function(&mut self, state: &mut State, word: String, place: Place) {
        if state.function.is_none() && !word.trim().contains(' ') {
            state.function = Some(word);
            return;
        }
        let message = format!("'{word}' is neither the state's one function nor an argument");
        let problem = Diagnostic::new(place, message).with_word(&word);
        let help = "an argument needs a colon and a space: '- key: value'";
        self.context.refuse(problem.with_help(help));
    }

    /// One list item, which has several keys when a nested mapping is indented too little.
    fn settings(&mut self, pairs: Vec<(Node, Node)>, arguments: &mut Vec<Argument>) {
        let start = arguments.len();
        for (key, value) in pairs {
            let place = self.lines.place(&key);
            let setting = match key.as_str().map(|key| (key, Relation::from_keyword(key))) {
                Some((_, Some(relation))) => {
                    ArgumentValue::Relation(relation, self.references(relation, value))
                }
                Some(("names", _)) => ArgumentValue::Names(self.names(value)),
                _ => ArgumentValue::Plain { key: key.into_value(), value: value.into_value() },
            };
            arguments.push(Argument { place, setting });
        }
        if let [first, second, ..] = &arguments[start..]
            && let ArgumentValue::Relation(relation @ Relation::To(_), _) = first.setting
        {
            let message = format!("this key shares a list item with '{}'", relation.keyword());
            let problem = Diagnostic::new(second.place.clone(), message);
            self.context.refuse(problem.with_help("start it with '- '"));
        }
    }

    fn names(&mut self, list: Node) -> Vec<(Value, Vec<Argument>)> {
        let items = self.context.accept(self.lines.list(list, "'names'"));
        let items = items.unwrap_or_default().into_iter();
        items.filter_map(|item| self.name(item)).collect()
    }

    fn name(&mut self, item: Node) -> Option<(Value, Vec<Argument>)> {
        let (lines, mut arguments) = (self.lines, Vec::new());
        if !matches!(item.content, Content::Map(_)) {
            return Some((item.into_value(), arguments));
        }
        let (name, list) = self.context.accept(lines.pair(item, "an item of 'names'"))?;
        for item in self.context.accept(lines.list(list, "a name's arguments"))? {
            let pairs = self.context.accept(lines.map(item, "an argument"))?;
            self.settings(pairs, &mut arguments);
        }
        arguments.retain(|argument| match argument.setting {
            ArgumentValue::Plain { .. } | ArgumentValue::Relation(Relation::To(_), _) => true,
            ArgumentValue::Relation(Relation::From(crate::states::graph::Requisite::Listen), _) => {
                true
            }
            _ => {
                let key = argument.key().unwrap_or_default();
                let message = format!("'{key}' has no effect on one of several names");
                let warning = Diagnostic::new(argument.place.clone(), message);
                self.context.warn(|| warning);
                false
            }
        });
        Some((name.into_value(), arguments))
    }

    fn references(&mut self, relation: Relation, list: Node) -> Vec<Reference> {
        let what = relation.keyword();
        let items = match (relation, list.content) {
            (_, Content::List(items)) => items,
            (Relation::From(_), Content::Map(pairs)) => {
                let item = |pair: (Node, Node)| Node {
                    mark: pair.0.mark,
                    content: Content::Map(vec![pair]),
                };
                pairs.into_iter().map(item).collect()
            }
            (Relation::From(_) | Relation::Use | Relation::UseIn, Content::Scalar(Value::Null)) => {
                Vec::new()
            }
            (_, content) => {
                let problem = self.lines.mismatch(&Node { content, ..list }, what, "a list");
                let problem = problem.with_help("write '- module: ID' on the next line");
                match relation {
                    Relation::To(_) => self.context.refuse(problem),
                    _ => self.context.warn(|| problem),
                }
                Vec::new()
            }
        };
        let mut references = Vec::with_capacity(items.len());
        for item in items {
            references.extend(self.context.accept(read_reference(self.lines, item)).flatten());
        }
        references
    }
}

fn new_state(name: &str, place: Place) -> State {
    let mut parts = name.split('.').map(String::from);
    State {
        module: parts.next().unwrap_or_default(),
        function: parts.next(),
        place,
        arguments: Vec::new(),
    }
}

/// `None` for `- module:` with no target, which templates leave behind and Salt skips.
fn read_reference(lines: &Lines, item: Node) -> Result<Option<Reference>, Diagnostic> {
    let place = lines.place(&item);
    let (module, target) = match item.content {
        Content::Map(_) => {
            let (module, target) = lines.pair(item, "a requisite")?;
            (Some(lines.text(module, "a requisite's module")?), target)
        }
        _ => (None, item),
    };
    if let Some(name) = &module {
        if let Some((alone, _)) = name.split_once('.') {
            let problem = Diagnostic::new(place, "a requisite names a module, not a function");
            let help = format!("did you mean '{alone}'?");
            return Err(problem.with_word(name).with_help(help));
        }
        if target.as_scalar() == Some(&Value::Null) {
            return Ok(None);
        }
    }
    let target = lines.text(target, "a requisite's target")?;
    Ok(Some(Reference { module, target, place }))
}
