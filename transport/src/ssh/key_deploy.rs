//! Authorizing a key after a login by password, as `ssh-copy-id` does.

use std::fs::{DirBuilder, OpenOptions};
use std::io::Write;
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::Path;
use std::time::Duration;

use parking_lot::Mutex;
use russh::ChannelMsg;
use russh::client::{Handle, Handler};
use russh::keys::ssh_key::LineEnding;
use russh::keys::{Algorithm, PrivateKey};
use tokio::time::timeout;

use super::keys::{Keys, beside};
use crate::error::Error;

/// One line in single quotes, which every login shell passes on as it is. The key comes on stdin.
const AUTHORIZE: &str = "exec sh -c 'cd && umask 077 && mkdir -p .ssh && read -r key || exit; \
    file=.ssh/authorized_keys; grep -qsxF \"$key\" $file && exit; \
    [ -z \"$(tail -c 1 $file 2>/dev/null)\" ] || echo >>$file; \
    printf \"%s\\n\" \"$key\" >>$file || exit; restorecon .ssh $file 2>/dev/null; exit 0'";

/// The line for `authorized_keys`. If there is no key at `path`, one is made.
pub(super) fn public_key(keys: &Keys, path: &Path) -> Result<String, Error> {
    static CREATING: Mutex<()> = Mutex::new(());
    let _alone = CREATING.lock();
    let line = || -> Result<String, Box<dyn std::error::Error>> {
        if !path.try_exists()? {
            create(path)?;
        }
        let public = keys.get(path, None).public.clone();
        Ok(public.ok_or("its public half cannot be read")?.to_openssh()?)
    };
    line().map_err(|cause| Error::Denied(format!("cannot deploy {}: {cause}", path.display())))
}

fn create(path: &Path) -> Result<(), Box<dyn std::error::Error>> {
    let mut key = PrivateKey::random(&mut rand::rng(), Algorithm::Ed25519)?;
    key.set_comment("push");
    if let Some(folder) = path.parent() {
        DirBuilder::new().recursive(true).mode(0o700).create(folder)?;
    }
    let mut file = OpenOptions::new().write(true).create_new(true).mode(0o600).open(path)?;
    file.write_all(key.to_openssh(LineEnding::LF)?.as_bytes())?;
    file.sync_all()?;
    Ok(std::fs::write(beside(path, ".pub"), key.public_key().to_openssh()? + "\n")?)
}

/// Runs as the user who has logged in, whoever the job will run as.
pub(super) async fn authorize(
    login: &Handle<impl Handler>,
    key: &str,
    limit: Duration,
) -> Result<(), Error> {
    let run = async {
        let mut channel = login.channel_open_session().await?;
        channel.exec(true, AUTHORIZE).await?;
        channel.data(format!("{key}\n").as_bytes()).await?;
        channel.eof().await?;
        let (mut status, mut stderr) = (None, Vec::new());
        while let Some(message) = channel.wait().await {
            match message {
                ChannelMsg::ExitStatus { exit_status } => status = Some(exit_status),
                ChannelMsg::ExtendedData { data, .. } => stderr = data.to_vec(),
                _ => {}
            }
        }
        // Under `MaxSessions 1`, sshd must have freed this session before the next is asked for.
        login.send_ping().await?;
        Ok::<_, russh::Error>((status, stderr))
    };
    let cause = match timeout(limit, run).await {
        Ok(Ok((Some(0), _))) => return Ok(()),
        Ok(Ok((_, stderr))) => String::from_utf8_lossy(&stderr).trim().to_owned(),
        Ok(Err(error)) => error.to_string(),
        Err(_) => format!("no answer within {limit:?}"),
    };
    Err(Error::Denied(format!("cannot add the key to ~/.ssh/authorized_keys: {cause}")))
}
