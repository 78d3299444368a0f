//! Keywords that change a state on behalf of another: the `_in` requisites, `use` and `use_in`.

use std::cell::OnceCell;
use std::collections::HashMap;

use itertools::Itertools;

use super::extend::{Finder, describe_miss};
use super::{Argument, ArgumentValue, High, State};
use crate::sls::context::CompileContext;
use crate::states::graph::Requisite::{Listen, OnChanges, OnFail, Prereq, Require, Watch};
use crate::states::graph::{Reference, Relation};

/// The index of a declaration, and of a state in it.
type Address = (usize, usize);

pub(super) fn apply_inverses(high: &mut High, context: &mut CompileContext) {
    let mut search = Search { high, finder: Finder::default(), by_sls: OnceCell::new() };
    // All are worked out before any is applied, so that `use` passes nothing on at second hand.
    let mut additions = Vec::new();
    for (index, declaration) in high.declarations.values().enumerate() {
        for (position, state) in declaration.states.iter().enumerate() {
            for (relation, reference) in inverse_references(state) {
                if relation.is_disabled(context.renderer.opts()) {
                    continue;
                }
                for other in search.find(context, relation, reference) {
                    let own = (index, position);
                    add(high, relation, reference, own, other, &mut additions);
                }
            }
        }
    }
    for ((index, position), argument) in additions {
        high.declarations[index].states[position].absorb(argument);
    }
}

fn inverse_references(state: &State) -> impl Iterator<Item = (Relation, &Reference)> {
    let lists = state.arguments.iter().filter_map(|it| match &it.setting {
        // `listen_in` is resolved among the chunks, where it can name one of several `names`.
        ArgumentValue::Relation(Relation::To(_) | Relation::From(Listen), _) => None,
        ArgumentValue::Relation(relation, references) => Some((*relation, references)),
        _ => None,
    });
    lists.flat_map(|(relation, references)| references.iter().map(move |it| (relation, it)))
}

fn add(
    high: &High,
    relation: Relation,
    reference: &Reference,
    own: Address,
    other: Address,
    additions: &mut Vec<(Address, Argument)>,
) {
    let state = |(index, position): Address| &high.declarations[index].states[position];
    let (giver, taker) = match relation {
        Relation::Use => (other, own),
        _ => (own, other),
    };
    let Relation::From(kind) = relation else {
        let lacked = |it: &&Argument| !it.key().is_some_and(|key| state(taker).has(key));
        let arguments = state(giver).arguments.iter().filter(is_inherited);
        return additions.extend(arguments.filter(lacked).map(|it| (taker, it.clone())));
    };
    if let Some((id, declaration)) = high.declarations.get_index(own.0)
        && !high.is_silenced(declaration.file)
    {
        let place = reference.place.clone();
        let back = Reference {
            module: Some(state(own).module.clone()),
            target: id.clone(),
            place: place.clone(),
        };
        let setting = ArgumentValue::Relation(Relation::To(kind), vec![back]);
        additions.push((taker, Argument { place, setting }));
    }
}

/// What `use` copies. That includes the rarer requisites, as in Salt.
fn is_inherited(argument: &&Argument) -> bool {
    match argument.setting {
        ArgumentValue::Plain { .. } => argument.key() != Some("name"),
        ArgumentValue::Relation(Relation::To(kind) | Relation::From(kind), _) => {
            !matches!(kind, Require | Watch | OnChanges | OnFail | Prereq)
        }
        ArgumentValue::Relation(..) | ArgumentValue::Names(_) => false,
    }
}

struct Search<'a> {
    high: &'a High,
    finder: Finder,
    by_sls: OnceCell<HashMap<&'a str, Vec<Address>>>,
}

impl Search<'_> {
    fn find(
        &mut self,
        context: &mut CompileContext,
        relation: Relation,
        reference: &Reference,
    ) -> Vec<Address> {
        let (high, target) = (self.high, reference.target.as_str());
        let found = match reference.module.as_deref() {
            None => self.by_bare_name(target).into_iter().collect(),
            Some("sls") => self.by_sls(target),
            Some(module) => self.by_module(module, target),
        };
        let describe = |fault: &str| {
            let problem = reference.problem(relation.keyword(), fault);
            problem.with_suggestion(target, high.declarations.keys())
        };
        let must_be_one = matches!(relation, Relation::From(_))
            && reference.module.as_ref().is_some_and(|it| it != "sls");
        if must_be_one && found.len() != 1 {
            let found = found.iter().map(|(index, _)| *index).collect_vec();
            context.refuse_missing(|| describe(&describe_miss(high, &found)));
            return Vec::new();
        }
        let is_empty_file = || high.files.iter().any(|file| file.sls == target);
        if found.is_empty() && !is_empty_file() {
            context.warn(|| describe("which is not part of this run, so it has no effect"));
        }
        found
    }

    fn by_module(&mut self, module: &str, target: &str) -> Vec<Address> {
        let high = self.high;
        let address = |index: usize| {
            let mut states = high.declarations[index].states.iter();
            Some((index, states.position(|state| state.module == module)?))
        };
        if let Some(found) = high.declarations.get_index_of(target).and_then(address) {
            return vec![found];
        }
        let found = self.finder.by_argument(high, module, target);
        found.into_iter().filter_map(address).collect()
    }

    /// The first state under that ID, or else the first with that `name`.
    fn by_bare_name(&mut self, target: &str) -> Option<Address> {
        let high = self.high;
        if let Some((index, _, declaration)) = high.declarations.get_full(target) {
            return declaration.states.first().map(|_| (index, 0));
        }
        let is_name = |it: &Argument| it.key() == Some("name") && it.as_str() == Some(target);
        let candidates = self.finder.candidates(high, target);
        candidates.iter().find_map(|&index| {
            let mut states = high.declarations[index].states.iter();
            Some((index, states.position(|it| it.arguments.iter().any(is_name))?))
        })
    }

    /// A file's own states, without those that it includes.
    fn by_sls(&self, sls: &str) -> Vec<Address> {
        let high = self.high;
        let by_sls = self.by_sls.get_or_init(|| {
            let declarations = high.declarations.values().enumerate();
            let addresses = declarations.flat_map(|(index, declaration)| {
                let sls = high.files[declaration.file].sls.as_str();
                (0..declaration.states.len()).map(move |position| (sls, (index, position)))
            });
            addresses.into_group_map()
        });
        by_sls.get(sls).cloned().unwrap_or_default()
    }
}
