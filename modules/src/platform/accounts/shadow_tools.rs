//! `useradd` and its kin.

use std::os::unix::ffi::OsStrExt;

use push_transport::{Command, End, Input, Script};

use super::{Action, Creation, Fields};
use crate::host::Host;
use crate::host::tool::{NOT_FOUND, stdout_of};
use crate::result::Error;

/// `false` if the host lacks the tool.
pub(super) async fn perform(host: &Host, name: &str, action: &Action) -> Result<bool, Error> {
    let output = host.run(&Command::script(script(name, action))).await?;
    if output.end == End::Exited(NOT_FOUND) {
        return Ok(false);
    }
    stdout_of(output).map(|_| true)
}

pub(super) fn script(name: &str, action: &Action) -> Script {
    let tool = Script::program;
    let script = match action {
        Action::AddUser(fields, creation) => {
            with_creation(with_fields(tool("useradd"), fields), fields, *creation)
        }
        Action::ChangeUser(fields) => with_fields(tool("usermod"), fields)
            .args(fields.keeps_groups.then_some("-a"))
            .args(fields.moves_home.then_some("-m")),
        Action::SetHash(hash) => {
            let line = format!("{name}:{hash}\n");
            return tool("chpasswd").arg("-e").input(Input::Bytes(line.into()));
        }
        Action::Lock(locked) => tool("usermod").arg(if *locked { "-L" } else { "-U" }),
        Action::SetDays(days) => (["-d", "-m", "-M", "-W", "-I", "-E"].into_iter().zip(days))
            .fold(tool("chage"), |script, (flag, days)| {
                option(script, flag, days.map(|days| days.to_string()))
            }),
        Action::RemoveUser { purge, force } => {
            tool("userdel").args(purge.then_some("-r")).args(force.then_some("-f"))
        }
        Action::AddGroup { gid, system, shares_id } => {
            with_id(tool("groupadd"), "-g", *gid, *shares_id).args(system.then_some("-r"))
        }
        Action::Renumber { gid, shares_id } => {
            with_id(tool("groupmod"), "-g", Some(*gid), *shares_id)
        }
        Action::SetMembers(users) => tool("gpasswd").args(["-M", &users.join(",")]),
        Action::AddMember(user) => tool("gpasswd").args(["-a", user]),
        Action::RemoveMember(user) => tool("gpasswd").args(["-d", user]),
        Action::RemoveGroup => tool("groupdel"),
    };
    script.args(["--", name])
}

fn with_fields(script: Script, fields: &Fields) -> Script {
    let script = with_id(script, "-u", fields.uid, fields.shares_id);
    let script = option(script, "-g", fields.group.as_ref());
    let script = option(script, "-G", fields.groups.as_ref().map(|groups| groups.join(",")));
    let script = option(script, "-c", fields.gecos.as_ref());
    let script = option(script, "-d", fields.home.as_ref().map(|home| home.as_os_str().as_bytes()));
    option(script, "-s", fields.shell.as_ref())
}

fn with_creation(script: Script, fields: &Fields, creation: Creation) -> Script {
    let own_group = creation.own_group.filter(|_| fields.group.is_none());
    script
        .arg(if creation.makes_home { "-m" } else { "-M" })
        .args(own_group.map(|own| if own { "-U" } else { "-N" }))
        .args(creation.system.then_some("-r"))
        .args(creation.skips_login_logs.then_some("-l"))
}

fn with_id(script: Script, flag: &str, id: Option<u32>, is_shared: bool) -> Script {
    option(script, flag, id.map(|id| id.to_string())).args(id.filter(|_| is_shared).map(|_| "-o"))
}

fn option(script: Script, flag: &str, value: Option<impl AsRef<[u8]>>) -> Script {
    match value {
        Some(value) => script.arg(flag).arg(value),
        None => script,
    }
}
