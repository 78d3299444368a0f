//! What the functions share in reaching the host.

use push_transport::Reply;
use push_value::Map;

use crate::facts::observe;
use crate::host::Host;
use crate::result::Error;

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
        && let Ok(expanded) = observe(host, |facts| facts.absolute(path)).await
    {
        return Ok(expanded.to_string_lossy().into_owned());
    }
    Ok(format!("{}/{path}", host.identity().home))
}
