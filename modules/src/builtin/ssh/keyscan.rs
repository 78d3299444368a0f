//! Asking a server for its keys, with the host's ssh-keyscan.

use push_transport::Script;

/// What is left out is up to ssh-keyscan.
pub(crate) struct Keyscan<'a> {
    pub(crate) server: &'a str,
    pub(crate) port: Option<String>,
    pub(crate) kind: Option<&'a str>,
    pub(crate) seconds: Option<String>,
    pub(crate) hashes_name: bool,
}

impl Keyscan<'_> {
    pub(crate) fn script(&self) -> Script {
        let options =
            [("-p", self.port.as_deref()), ("-t", self.kind), ("-T", self.seconds.as_deref())];
        let options = options.into_iter().filter_map(|(option, value)| Some([option, value?]));
        Script::program("ssh-keyscan")
            .args(options.flatten())
            .args(self.hashes_name.then_some("-H"))
            .args(["--", self.server])
    }
}
