//! The functions of `pkg.*` that do what a state does, and give its changes.

use super::held::Held;
use super::installed::Installed;
use super::removed::Removed;
use crate::args::{Arguments, Function};
use crate::builtin::file::functions::change::carry_out;
use crate::host::Action;
use crate::plan::State;

#[rustfmt::skip]
pub(crate) const FUNCTIONS: &[Function] = &[
    Function::new("pkg.hold(name, pkgs)", "Holds packages.", |a| act(a, |a| Held::parse(a, true))),
    Function::new("pkg.install(name, refresh, fromrepo)", "Installs or upgrades packages. It refreshes the lists only if asked to.", |a| act(a, Installed::parse_call)),
    Function::new("pkg.purge(name, pkgs)", "Removes packages with their configuration.", |a| act(a, |a| Removed::parse(a, true))),
    Function::new("pkg.remove(name, pkgs)", "Removes packages.", |a| act(a, |a| Removed::parse(a, false))),
    Function::new("pkg.unhold(name, pkgs)", "Takes the holds off packages.", |a| act(a, |a| Held::parse(a, false))),
];

fn act<S: State + 'static>(arguments: &mut Arguments, parse: fn(&mut Arguments) -> S) -> Action {
    arguments.text("name", "The package, or several with commas between them.");
    if ["name", "pkgs", "sources"].iter().all(|name| arguments.peek(name).is_none()) {
        arguments.reject("name", "no package is named");
    }
    let state = parse(arguments);
    Action::new(|host| async move { Ok(carry_out(&host, &state).await?.changes) })
}
