//! `ext_pillar` and `decrypt_pillar`. Whatever fails here refuses the host.

use push_value::{Map, Value, map};

use super::{Compiler, compile_files};
use crate::diagnostic::HostError;
use crate::render::tree::SecretObserver;

impl Compiler<'_> {
    /// As in Salt, each sees what came before it, with the `overrides` over that.
    pub(super) fn add_external(
        &mut self,
        pillar: &mut Map,
        overrides: &Map,
    ) -> Result<(), HostError> {
        let (renderer, host) = (self.context.renderer, self.context.host);
        let entries =
            self.context.option("ext_pillar").and_then(Value::as_list).unwrap_or_default();
        let mut git_pillars = renderer.tree().git_pillars.iter();
        for (name, settings) in entries.iter().filter_map(Value::as_map).flatten() {
            self.merge(pillar, overrides.clone());
            if name.as_str() == Some("git") {
                for tree in git_pillars.next().into_iter().flatten() {
                    let renderer = renderer.with_tree(tree.clone()).with_pillar(pillar.clone());
                    let data = self.context.take(compile_files(&renderer, host))?;
                    self.merge(pillar, data.unwrap_or_default());
                }
                continue;
            }
            let request = map! { "name" => name.clone(), "settings" => settings.clone(), "pillar" => pillar.clone() };
            if let Some(data) =
                self.context.ask_salt(&format!("ext_pillar {name}"), "external_pillar", request)?
            {
                self.merge(pillar, data);
            }
        }
        Ok(())
    }

    pub(super) fn decrypt(&mut self, pillar: &mut Map) -> Result<(), HostError> {
        if self.context.flag("decrypt_pillar")
            && let Some(plain) = self.context.ask_salt(
                "decrypt_pillar",
                "decrypt",
                map! { "pillar" => pillar.clone() },
            )?
        {
            if let Some(observer) = self.context.renderer.tree().secret_observer() {
                report_decrypted(&pillar.clone().into(), &plain.clone().into(), &*observer);
            }
            *pillar = plain;
        }
        Ok(())
    }
}

fn report_decrypted(old: &Value, new: &Value, observer: &dyn SecretObserver) {
    let report = |(old, new)| report_decrypted(old, new, observer);
    match (old, new) {
        (Value::Map(old), Value::Map(new)) => old.values().zip(new.values()).for_each(report),
        (Value::List(old), Value::List(new)) => old.iter().zip(new).for_each(report),
        _ if old == new => {}
        (_, Value::Bytes(plain)) => observer.decrypted(plain),
        (_, plain) => observer.decrypted(plain.to_string().as_bytes()),
    }
}
