//! Changes to packages, as data. Each reports how the list of installed packages differs afterwards.

mod install;
mod planned;
mod remove;
mod targets;

use push_transport::{Output, Script};
use push_value::{Map, map};
use serde::{Deserialize, Serialize};

use super::{Manager, Options};
use crate::host::Host;
use crate::result::{Error, StateReturn};

pub(crate) use install::Install;
pub(crate) use remove::Remove;

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum PackageOp {
    Install(Install),
    Remove(Remove),
    Hold { to_hold: Vec<String>, to_free: Vec<String> },
}

impl PackageOp {
    pub(crate) fn script(&self) -> Option<Script> {
        if let Self::Install(install) = self { install.script() } else { None }
    }

    pub(crate) async fn conclude(&self, host: &Host, output: Output) -> Result<StateReturn, Error> {
        match self {
            Self::Install(install) => install.conclude(host, output).await,
            _ => self.apply(host).await,
        }
    }

    pub(crate) async fn apply(&self, host: &Host) -> Result<StateReturn, Error> {
        match self {
            Self::Install(install) => install.apply(host).await,
            Self::Remove(remove) => remove.apply(host).await,
            Self::Hold { to_hold, to_free } => {
                change_holds(host, [(to_hold, true), (to_free, false)]).await
            }
        }
    }
}

async fn change_holds(host: &Host, orders: [(&[String], bool); 2]) -> Result<StateReturn, Error> {
    let options = Options::default();
    let manager = Manager::take(host, &options).await?;
    let (mut comments, mut changes) = (Vec::new(), Map::new());
    for (names, hold) in orders.iter().filter(|(names, _)| !names.is_empty()) {
        let names: Vec<&str> = names.iter().map(String::as_str).collect();
        let comment = set_holds(&manager, &names, *hold).await?;
        for name in names {
            changes.set(name, map! { "name" => name, "changes" => hold_changes(*hold), "result" => true, "comment" => &comment });
        }
        comments.push(comment);
    }
    Ok(StateReturn::changed(comments.join("\n"), changes))
}

/// Sets the holds, sees that they took, and says so.
async fn set_holds(manager: &Manager<'_>, names: &[&str], hold: bool) -> Result<String, Error> {
    manager.hold(names, hold).await?;
    let (after, _) = manager.review().await?;
    let done = if hold { "Held" } else { "No longer held" };
    match names.iter().find(|name| after.is_held(name) != hold) {
        Some(name) => {
            Err(Error::Failed(format!("the hold on {name} did not change; is it installed?")))
        }
        None => Ok(format!("{done}: {}", names.join(", "))),
    }
}

fn hold_changes(hold: bool) -> Map {
    let (old, new) = if hold { ("install", "hold") } else { ("hold", "install") };
    map! { "old" => old, "new" => new }
}

/// The outcome of work that may have changed packages even though it failed.
pub(crate) fn conclude(work: Result<String, Error>, changes: Map) -> Result<StateReturn, Error> {
    match work {
        Ok(comment) => Ok(StateReturn::changed(comment, changes)),
        Err(Error::Failed(reason)) => Ok(StateReturn::failed(reason).with_changes(changes)),
        Err(error) => Err(error),
    }
}
