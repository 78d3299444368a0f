//! What a host asks about the other hosts. Reaching them is the executor's part.

use push_value::{Map, Value, map};

use crate::args::{Arguments, Function};
use crate::host::{Action, Controller, MineQuery};
use crate::result::Error;

pub(crate) const FUNCTIONS: &[Function] = &[
    Function::new(
        "mine.get(tgt, fun, tgt_type)",
        "What a function gives on other hosts of the roster, by host. One that is down gives its last answer.",
        get,
    ),
    Function::new(
        "mine.update()",
        "Has nothing to do, since every run asks the hosts afresh.",
        |arguments| {
            arguments.ignored(&["clear"]);
            Action::local(|_| Ok(true))
        },
    ),
    Function::new("minion.list()", "The roster's hosts, under `minions`.", |_| {
        Action::local(|host| {
            let mut ids = host.controller().map(Controller::hosts).unwrap_or_default();
            ids.sort_by_key(|id| id.to_lowercase());
            let mut lists = map! { "minions" => ids };
            for others in ["minions_pre", "minions_rejected", "minions_denied"] {
                lists.set(others, Value::List(Vec::new()));
            }
            Ok(lists)
        })
    }),
];

pub(super) fn get(arguments: &mut Arguments) -> Action {
    let target = match arguments.peek("tgt") {
        Some(Value::List(_)) => arguments.list("tgt", "The hosts.").join(","),
        _ => arguments.required("tgt", "The hosts."),
    };
    let function = arguments.required("fun", "A name from their `mine_functions`, or a function.");
    let matcher = arguments.text(
        "tgt_type",
        "How to read `tgt`: `glob` (the default), `grain`, `compound` and so on.",
    );
    let matcher = matcher.or(arguments.text("expr_form", "An older name for `tgt_type`."));
    let leaves_self_out = arguments.is_set("exclude_minion", "Leave the asking host out.");
    Action::new(move |host| async move {
        // A host has none while it works out its own answer, for which its pillar may be compiled.
        let Some(controller) = host.controller() else {
            return Ok(Map::new());
        };
        let matcher = matcher.unwrap_or("glob".into());
        let query = MineQuery { matcher, target, function, is_from_host: host.may_be_caller() };
        let mut answers = controller.mine(&query).await.map_err(Error::Failed)?;
        if leaves_self_out {
            answers.shift_remove(host.renderer().id());
        }
        Ok(answers)
    })
}
