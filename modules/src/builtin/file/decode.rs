//! `file.decode`.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use md5::Md5;
use push_compiler::traverse;
use push_value::{Map, Value, map};
use sha2::{Digest, Sha256, Sha512};

use super::{path_name, writes};
use crate::args::Arguments;
use crate::edit::{Draft, WriteOptions};
use crate::facts::{Aspect, Facts, Needs, PlanError};
use crate::plan::{Claim, Plan, State};
use crate::result::StateReturn;

pub(super) struct Decode {
    name: String,
    encoded: Option<String>,
    pillar_key: Option<String>,
    checksum: fn(&[u8]) -> String,
}

fn checksum<D: Digest>(bytes: &[u8]) -> String {
    hex::encode(D::digest(bytes))
}

impl Decode {
    pub(super) fn parse(arguments: &mut Arguments) -> Self {
        let encoded =
            arguments.text("encoded_data", "The content, in base64.").filter(|it| !it.is_empty());
        let pillar_key = arguments.text("contents_pillar", "The pillar key to take that from.");
        if encoded.is_some() == pillar_key.is_some() {
            arguments.reject("encoded_data", "give one of `encoded_data` and `contents_pillar`");
        }
        arguments.typed("encoding_type", "Only `base64`.", "`base64`", |it| {
            it.as_str().filter(|it| *it == "base64")
        });
        let about = "The kind of hash that `changes` shows. By default `md5`.";
        let checksum =
            arguments.typed("checksum", about, "md5, sha256 or sha512", |kind| {
                match kind.as_str()? {
                    "md5" => Some(checksum::<Md5> as fn(&[u8]) -> String),
                    "sha256" => Some(checksum::<Sha256>),
                    "sha512" => Some(checksum::<Sha512>),
                    _ => None,
                }
            });
        Self {
            name: path_name(arguments),
            encoded,
            pillar_key,
            checksum: checksum.unwrap_or(self::checksum::<Md5>),
        }
    }

    fn content(&self, facts: &Facts) -> Result<Vec<u8>, PlanError> {
        let key = self.pillar_key.as_deref().unwrap_or_default();
        let in_pillar = || {
            let pillar = Value::from(facts.host().renderer().pillar().clone());
            Some(traverse(&pillar, key, ":")?.as_str()?.to_owned())
        };
        let encoded = self.encoded.clone().or_else(in_pillar);
        let encoded = encoded
            .ok_or_else(|| PlanError::failed(format!("the pillar has no text under `{key}`")))?;
        let decoded = BASE64_STANDARD.decode(encoded.split_whitespace().collect::<String>());
        decoded.map_err(|_| PlanError::failed("the content is not base64"))
    }
}

impl State for Decode {
    fn needs(&self, _: &Facts, needs: &mut Needs) {
        needs.file(Aspect::Content, &self.name);
    }

    fn plan(&self, facts: &Facts) -> Result<Plan<'_>, PlanError> {
        let (name, new, path) = (&self.name, self.content(facts)?, facts.absolute(&self.name)?);
        let old = facts.content(&path)?;
        if old.as_deref() == Some(&new) {
            return Ok(Plan::unchanged(format!("File {name} is as it should be")));
        }
        let changes =
            map! { "old" => old.as_deref().map(self.checksum), "new" => (self.checksum)(&new) };
        let mut draft = Draft::new(facts);
        draft.rewrite(&path, new, &WriteOptions { hide_diff: true, ..WriteOptions::default() })?;
        let predicted = StateReturn::pending(
            format!("File {name} would be updated"),
            old.map_or(Map::new(), |_| changes.clone()),
        );
        Ok(Plan::edit(
            draft,
            predicted,
            StateReturn::changed(format!("File {name} was updated"), changes),
        ))
    }

    fn claims(&self) -> Vec<Claim> {
        vec![writes(&self.name)]
    }
}
