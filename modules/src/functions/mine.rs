//! `mine.get`: what other hosts say of themselves. Reaching them is the executor's part.

use futures::future::BoxFuture;
use push_value::{Map, Value};

use super::{Action, Function};
use crate::Error;
use crate::state::Arguments;

pub(super) const FUNCTIONS: &[Function] = &[Function::new(
    "mine.get(tgt, fun, tgt_type)",
    "What a function gives on other hosts of the roster, by host. Each is asked once a run.",
    get,
)];

/// Asks the fleet on behalf of one of its hosts.
pub trait Mine: Send + Sync {
    /// What `function` gives on each host that `target` means, read by Salt's `matcher`.
    fn get(
        &self,
        matcher: String,
        target: String,
        function: String,
    ) -> BoxFuture<'_, Result<Map, String>>;
}

fn get(arguments: &mut Arguments) -> Action {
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
        let circular =
            || Error::failed("the mine cannot be used while its own answers are being found");
        let mine = host.shared().mine.get().ok_or_else(circular)?;
        let answers = mine.get(matcher.unwrap_or("glob".into()), target, function);
        let mut answers = answers.await.map_err(Error::Failed)?;
        if leaves_self_out {
            answers.shift_remove(host.renderer().id());
        }
        Ok(answers)
    })
}
