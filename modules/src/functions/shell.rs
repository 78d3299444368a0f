//! What the functions share in reaching the host.

use push_transport::{Library, Reply, Script};
use push_value::Map;

use super::{Action, Returned};
use crate::{Error, Host};

pub(super) static LIBRARY: Library = Library::new("functions", include_str!("functions.sh"));

impl Action {
    /// For a function that one quick, harmless script answers.
    pub(crate) fn asking<T: Into<Returned>>(
        script: Script,
        read: impl FnOnce(Reply) -> Result<T, Error> + Send + 'static,
    ) -> Self {
        Self::new(|host| async move { read(ask(&host, script).await?) })
    }
}

pub(super) async fn ask(host: &Host, script: Script) -> Result<Reply, Error> {
    let reply = host.session().ask(&[script]).await?.pop();
    reply.ok_or_else(|| Error::failed("the host's answer is incomplete"))
}

/// What a script printed, less the last line break; or its complaint.
pub(super) fn output(reply: &Reply) -> Result<String, Error> {
    let text = reply.text();
    let text = text.strip_suffix('\n').unwrap_or(&text).to_owned();
    if reply.succeeded() { Ok(text) } else { Err(Error::Failed(text)) }
}

/// An argument that `template=jinja` applies to.
pub(super) async fn rendered(host: &Host, text: &str) -> Result<String, Error> {
    let text = text.to_owned();
    host.render(move |renderer, host| {
        renderer.render_text(host, "the argument", &text, &Map::new())
    })
    .await
}

/// A path as Python would take it in the home folder: `~` is expanded, and empty stays empty.
pub(super) async fn located(host: &Host, path: &str) -> Result<String, Error> {
    if path.is_empty() || path.starts_with('/') {
        return Ok(path.to_owned());
    }
    if path.starts_with('~')
        && let Ok(expanded) = host.observe(|facts| facts.absolute(path)).await
    {
        return Ok(expanded.to_string_lossy().into_owned());
    }
    Ok(format!("{}/{path}", host.identity().home))
}
