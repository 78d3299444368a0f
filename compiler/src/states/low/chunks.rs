//! Makes one chunk of each state, or of each of its `names`.

use indexmap::IndexMap;
use push_value::{Map, Value};

use crate::states::graph::Chunk;
use crate::states::high::{Argument, ArgumentValue, High};

/// The chunks in the order of their declaration, and the file that each comes from.
pub(super) fn expand(high: &mut High) -> (Vec<Chunk>, Vec<usize>) {
    let mut chunks = Vec::with_capacity(high.declarations.len());
    let mut origins = Vec::with_capacity(high.declarations.len());
    for (id, declaration) in std::mem::take(&mut high.declarations) {
        let file = &high.files[declaration.file];
        for state in declaration.states {
            let mut chunk = Chunk {
                id: id.clone(),
                sls: file.sls.clone(),
                saltenv: file.saltenv.clone(),
                state: state.module,
                function: state.function.unwrap_or_default(),
                name: Value::Null,
                arguments: Map::new(),
                place: declaration.place.clone(),
                function_place: state.place,
                argument_places: Vec::with_capacity(state.arguments.len()),
                relations: Vec::new(),
                order: Value::Null,
                name_order: 0,
            };
            let names = take_arguments(&mut chunk, state.arguments);
            if chunk.name.as_str().is_none() {
                chunk.name = (&id).into();
            }
            if names.is_empty() {
                chunks.push(chunk);
            } else {
                chunks.extend(for_each_name(&chunk, names));
            }
        }
        origins.resize(chunks.len(), declaration.file);
    }
    (chunks, origins)
}

fn for_each_name(model: &Chunk, names: Vec<(Value, Vec<Argument>)>) -> impl Iterator<Item = Chunk> {
    let mut chunks = IndexMap::<Value, Chunk>::with_capacity(names.len());
    let mut name_order = 0;
    for (name, arguments) in names {
        if arguments.is_empty() && chunks.contains_key(&name) {
            continue;
        }
        name_order += 1;
        let mut chunk = Chunk { name, name_order, ..model.clone() };
        take_arguments(&mut chunk, arguments);
        chunks.insert(chunk.name.clone(), chunk);
    }
    chunks.into_values()
}

/// Later arguments replace earlier ones. Returns the `names`.
fn take_arguments(chunk: &mut Chunk, arguments: Vec<Argument>) -> Vec<(Value, Vec<Argument>)> {
    let mut names = Vec::new();
    for Argument { place, setting } in arguments {
        match setting {
            ArgumentValue::Names(more) => names.extend(more),
            ArgumentValue::Relation(relation, references) => {
                chunk.relations.retain(|(other, _)| *other != relation);
                chunk.relations.push((relation, references));
                chunk.argument_places.push((relation.keyword().into(), place));
            }
            ArgumentValue::Plain { key, value } => match key.as_str() {
                Some("order") => chunk.order = value,
                // Salt overwrites these with the state's own module and function.
                Some("state" | "fun") => {}
                Some("name") => {
                    chunk.name = value;
                    chunk.argument_places.push(("name".into(), place));
                }
                _ => {
                    chunk.argument_places.push((key.to_string().into(), place));
                    chunk.arguments.insert(key, value);
                }
            },
        }
    }
    names
}
