/// The effective user on a host.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Identity {
    pub uid: u32,
    pub gid: u32,
    pub user: String,
    pub home: String,
    /// The login shell.
    pub shell: String,
    pub umask: u32,
    /// The serving shell, as `PID:START:BOOT`.
    pub(crate) stamp: String,
}

impl Identity {
    pub(super) fn parse(hello: &[u8]) -> Option<Self> {
        let hello = String::from_utf8_lossy(hello);
        let [stamp, uid, gid, user, home, shell, umask] = hello.split('\0').collect::<Vec<_>>()[..]
        else {
            return None;
        };
        Some(Self {
            uid: uid.parse().ok()?,
            gid: gid.parse().ok()?,
            user: user.to_owned(),
            home: home.to_owned(),
            shell: shell.to_owned(),
            umask: u32::from_str_radix(umask.trim(), 8).ok()?,
            stamp: stamp.to_owned(),
        })
    }

    pub(crate) fn boot(&self) -> &str {
        self.stamp.rsplit(':').next().unwrap_or_default()
    }
}
