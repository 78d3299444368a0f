//! `%h` and its kin, in paths and commands.

use std::path::PathBuf;

use super::{Directive, Lookup};
use crate::error::Error;

pub(super) fn expand(
    directive: &Directive,
    text: &str,
    meaning: impl Fn(char) -> Option<String>,
) -> Result<String, Error> {
    let mut expanded = String::new();
    let mut characters = text.chars();
    while let Some(character) = characters.next() {
        if character != '%' {
            expanded.push(character);
            continue;
        }
        let token = characters.next().unwrap_or(' ');
        let value = if token == '%' { Some("%".to_owned()) } else { meaning(token) };
        expanded += &value.ok_or_else(|| directive.error(&format!("cannot use %{token}")))?;
    }
    Ok(expanded)
}

impl Lookup<'_> {
    /// Expands `~`, `${VARIABLE}` and tokens.
    pub(crate) fn path(&self, directive: &Directive, text: &str) -> Result<PathBuf, Error> {
        let mut path = String::new();
        let mut rest = text;
        while let Some((before, after)) = rest.split_once("${") {
            let (name, after) = after.split_once('}').ok_or_else(|| directive.bad_value())?;
            path += &self.expand(directive, before)?;
            path += &std::env::var(name)
                .map_err(|_| directive.error(&format!("uses ${name}, which is not set")))?;
            rest = after;
        }
        path += &self.expand(directive, rest)?;
        Ok(self.local.expand_home(&path))
    }

    /// Expands tokens in text for a shell. They cannot be quoted, since the text may quote them
    /// itself, so names that a shell would read as more than a word are refused.
    pub(crate) fn command(&self, directive: &Directive, text: &str) -> Result<String, Error> {
        let plain =
            |character: char| character.is_alphanumeric() || "._-:%@/+=,".contains(character);
        let host = self.host()?;
        let names =
            [self.alias, &host, self.user(), self.get("hostkeyalias").map_or("", Directive::value)];
        match names.into_iter().find(|name| name.starts_with('-') || !name.chars().all(plain)) {
            Some(name) => {
                Err(directive.error(&format!("cannot safely be given the name {name:?}")))
            }
            None => self.expand(directive, text),
        }
    }

    pub(crate) fn expand(&self, directive: &Directive, text: &str) -> Result<String, Error> {
        let (host, port) = (self.host()?, self.port()?);
        let machine =
            || nix::unistd::gethostname().unwrap_or_default().to_string_lossy().into_owned();
        expand(directive, text, |token| {
            Some(match token {
                'd' => self.local.home.display().to_string(),
                'h' => host.clone(),
                'i' => nix::unistd::getuid().to_string(),
                'k' => self.get("hostkeyalias").map_or(self.alias, Directive::value).to_owned(),
                'L' => machine().split('.').next()?.to_owned(),
                'l' => machine(),
                'n' => self.alias.to_owned(),
                'p' => port.to_string(),
                'r' => self.user().to_owned(),
                'u' => self.local.user.clone(),
                _ => return None,
            })
        })
    }
}
