//! `salt://` URLs.

/// The environment and the path that a `salt://` URL names. `saltenv` is for one that names none.
pub fn split_salt_url<'u>(url: &'u str, saltenv: &'u str) -> Option<(&'u str, &'u str)> {
    let rest = url.strip_prefix("salt://")?;
    // Salt still takes the old `?env=`, and does nothing with it.
    let (path, saltenv) = match rest.split_once("?env=") {
        Some((path, _)) => (path, saltenv),
        None => rest.split_once("?saltenv=").unwrap_or((rest, saltenv)),
    };
    // A bar marks a name with unusual letters, which need no escape here.
    Some((saltenv, path.strip_prefix('|').unwrap_or(path).trim_matches('/')))
}
