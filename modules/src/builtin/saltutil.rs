//! `saltutil.*`, which trees call to bring a minion up to date.

use push_value::Map;

use crate::args::Function;
use crate::host::Action;

pub(crate) const FUNCTIONS: &[Function] = &[
    Function::new("saltutil.refresh_grains()", "Reads the grains again.", |arguments| {
        arguments.ignored(&["refresh_pillar"]);
        Action::new(|host| async move { host.reload_grains().await.map(|()| true) })
    }),
    Function::new(
        "saltutil.refresh_pillar()",
        "Has nothing to do, since every run compiles the pillar afresh.",
        |arguments| {
            arguments.ignored(&["wait", "timeout", "clean_cache"]);
            Action::local(|_| Ok(true))
        },
    ),
    Function::new(
        "saltutil.runner(name)",
        "Calls `mine.get`, the one runner that push has, as pillar files do.",
        |arguments| {
            if arguments.required("name", "`mine.get`.") != "mine.get" {
                arguments.refuse("name", "push has no runner but mine.get");
            }
            super::mine::get(arguments)
        },
    ),
    Function::new(
        "saltutil.sync_all()",
        "Has nothing to do, since hosts keep no modules.",
        |arguments| {
            arguments.ignored(&["refresh"]);
            Action::local(|_| Ok(Map::new()))
        },
    ),
];
