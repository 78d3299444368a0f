//! Every function that the controller answers by itself.

use super::{config, files, lookup, matching, merging, state, utilities};
use crate::formats::base64_text::base64_lines;
use crate::jinja::filters::{digests, network, random};
use crate::python::{Python, deep_copy, list, paths};
use crate::render::resolver::ControllerFunction;

macro_rules! functions {
    ($(#[doc = $summary:literal] $name:literal => $run:expr,)*) => {
        &[$(ControllerFunction { name: $name, summary: $summary.trim_ascii(), run: $run }),*]
    };
}

/// Sorted by name.
pub(super) const ALL: &[ControllerFunction] = functions! {
    /// Looks a path up in opts, grains and pillar, in that order.
    "config.get" => config::get,
    /// All opts.
    "config.items" => |context, call| call.bind([]).map(|[]| context.opts.clone()),
    /// Combines a setting from opts and pillar.
    "config.merge" => config::combine,
    /// Looks a top-level key up in opts, grains and pillar.
    "config.option" => config::option,
    /// The files in the tree.
    "cp.list_master" => |context, call| files::list_paths(context, call, |it| !files::is_folder(it)),
    /// The folders in the tree.
    "cp.list_master_dirs" => |context, call| files::list_paths(context, call, files::is_folder),
    /// The names of the SLS files in the tree.
    "cp.list_states" => files::list_states,
    /// A copy that shares nothing with the original.
    "defaults.deepcopy" => |_, call| deep_copy(call.bind(["source"])?[0].value()?),
    /// Looks a path up in a formula's defaults.yaml or defaults.json.
    "defaults.get" => files::defaults_get,
    /// Merges one dict into another, in place unless told otherwise.
    "defaults.merge" => |_, call| merging::defaults_merge(call),
    /// Merges defaults under each value of a dict.
    "defaults.update" => |_, call| merging::defaults_update(call),
    /// The last part of a path.
    "file.basename" => |_, call| paths::convert(call, |it| paths::basename(it).to_owned()),
    /// A path without its last part.
    "file.dirname" => |_, call| paths::convert(call, |it| paths::dirname(it).to_owned()),
    /// Joins the parts of a path.
    "file.join" => |_, call| paths::join_all(call),
    /// A path without `.`, `..` and doubled slashes.
    "file.normpath" => |_, call| paths::convert(call, paths::normalize),
    /// Whether a grain has this value, compared as text.
    "grains.equals" => lookup::grains_equals,
    /// The same as grains.get.
    "grains.fetch" => lookup::grains_get,
    /// Picks the entry of a table that a grain names.
    "grains.filter_by" => |context, call| lookup::filter_by(&context.grains, "grain", call),
    /// Looks a path up in the grains.
    "grains.get" => lookup::grains_get,
    /// Whether there is a grain at a path.
    "grains.has_value" => lookup::grains_has_value,
    /// Some grains, by path.
    "grains.item" => lookup::grains_item,
    /// All grains.
    "grains.items" => |context, call| call.bind([]).and_then(|[]| deep_copy(&context.grains)),
    /// The names of all grains.
    "grains.ls" => lookup::grains_names,
    /// Decodes base64.
    "hashutil.base64_b64decode" => |_, call| digests::decode(call),
    /// Encodes as base64, on one line.
    "hashutil.base64_b64encode" => |_, call| digests::encode(call),
    /// Decodes base64.
    "hashutil.base64_decodestring" => |_, call| digests::decode(call),
    /// Encodes as base64, in lines of 76 characters.
    "hashutil.base64_encodestring" => |_, call| Ok(base64_lines(call.bind(["instr"])?[0].bytes()?).into()),
    /// The digest of a string, MD5 unless told otherwise.
    "hashutil.digest" => |_, call| digests::digest(call, ["instr", "checksum"], "md5"),
    /// The HMAC-SHA256 of a string.
    "hashutil.hmac_compute" => |_, call| digests::sign(call),
    /// Whether an HMAC-SHA256 in base64 is right.
    "hashutil.hmac_signature" => |_, call| digests::check_signature(call),
    /// The MD5 of a string.
    "hashutil.md5_digest" => |_, call| digests::digest_with("md5", call),
    /// The SHA-256 of a string.
    "hashutil.sha256_digest" => |_, call| digests::digest_with("sha256", call),
    /// The SHA-512 of a string.
    "hashutil.sha512_digest" => |_, call| digests::digest_with("sha512", call),
    /// Shows a warning.
    "log.critical" => utilities::log_warning,
    /// Shows nothing, as at Salt's default log level.
    "log.debug" => utilities::log_nothing,
    /// Shows a warning.
    "log.error" => utilities::log_warning,
    /// Shows a warning.
    "log.exception" => utilities::log_warning,
    /// Shows nothing, as at Salt's default log level.
    "log.info" => utilities::log_nothing,
    /// Shows a warning.
    "log.warning" => utilities::log_warning,
    /// Whether a compound expression matches the host.
    "match.compound" => matching::by_name,
    /// Picks the first entry of a table whose key matches the host.
    "match.filter_by" => matching::filter_by,
    /// Whether a glob matches the host's id.
    "match.glob" => matching::by_name,
    /// Whether a grain matches a glob.
    "match.grain" => matching::by_name,
    /// Whether a grain matches a regular expression.
    "match.grain_pcre" => matching::by_name,
    /// The value after the first target that matches the host, else the last.
    "match.ifelse" => matching::if_else,
    /// Whether the host has an address in a network.
    "match.ipcidr" => matching::by_name,
    /// Whether the host's id is in a list.
    "match.list" => matching::by_name,
    /// Whether a regular expression matches the host's id.
    "match.pcre" => matching::by_name,
    /// Whether a pillar value matches a glob.
    "match.pillar" => matching::by_name,
    /// Whether a pillar value matches a regular expression.
    "match.pillar_pcre" => matching::by_name,
    /// The keys of a table whose targets match the host.
    "match.search_by" => matching::search_by,
    /// The network that an address is in.
    "network.calc_net" => |_, call| network::network_of(call),
    /// The address, mask and broadcast address of a network.
    "network.convert_cidr" => |_, call| network::describe(call),
    /// Whether an address is in a network.
    "network.ip_in_subnet" => |_, call| network::is_in_subnet(call),
    /// Whether an address is a loopback address.
    "network.is_loopback" => |_, call| network::is_kind(call, "loopback"),
    /// Whether an address is private.
    "network.is_private" => |_, call| network::is_kind(call, "private"),
    /// The name of an address's PTR record.
    "network.reverse_ip" => |_, call| network::reverse_name(call),
    /// The same as pillar.items.
    "pillar.data" => lookup::pillar_items,
    /// The same as pillar.get.
    "pillar.fetch" => lookup::pillar_get,
    /// Picks the entry of a table that a pillar value names.
    "pillar.filter_by" => |context, call| lookup::filter_by(&context.pillar, "pillar", call),
    /// Looks a path up in the pillar, and can merge it over a default.
    "pillar.get" => lookup::pillar_get,
    /// Some pillar values, by path.
    "pillar.item" => lookup::pillar_item,
    /// The whole pillar.
    "pillar.items" => lookup::pillar_items,
    /// The keys of the dict at a path in the pillar.
    "pillar.keys" => lookup::pillar_keys,
    /// The top-level keys of the pillar.
    "pillar.ls" => |context, call| list(lookup::pillar_items(context, call)?.items()?),
    /// The pillar, with types in place of values.
    "pillar.obfuscate" => |context, call| lookup::obfuscate(&lookup::pillar_items(context, call)?),
    /// The whole pillar, or one top-level key.
    "pillar.raw" => lookup::pillar_raw,
    /// A random string, for a password.
    "random.get_str" => |_, call| random::password(call),
    /// The digest of a string, SHA-512 unless told otherwise.
    "random.hash" => |_, call| digests::digest(call, ["value", "algorithm"], "sha512"),
    /// A random integer, the same one for the same seed.
    "random.rand_int" => |_, call| random::integer(call),
    /// Some items of a list, drawn at random.
    "random.sample" => |_, call| random::sample(call),
    /// A number that is always the same for this host.
    "random.seed" => |context, call| random::seeded(&context.grains, call),
    /// A list in random order.
    "random.shuffle" => |_, call| random::shuffle(call),
    /// Encodes as base64.
    "random.str_encode" => |_, call| random::encode(call),
    /// A comment that says that a file is managed.
    "slsutil.banner" => |_, call| utilities::banner(call),
    /// One of two words, by the truth of a value.
    "slsutil.boolstr" => |_, call| utilities::bool_to_text(call),
    /// Reads JSON or YAML.
    "slsutil.deserialize" => |_, call| utilities::deserialize(call),
    /// Whether the tree has this folder.
    "slsutil.dir_exists" => |context, call| files::exists(context, call, files::is_folder),
    /// Whether the tree has this file.
    "slsutil.file_exists" => |context, call| files::exists(context, call, |it| !files::is_folder(it)),
    /// The nearest file of some name, in a folder of the tree or above it.
    "slsutil.findup" => files::find_up,
    /// A new dict from two, by a strategy.
    "slsutil.merge" => |_, call| merging::slsutil_merge(call),
    /// A new dict from a list of them.
    "slsutil.merge_all" => |_, call| merging::slsutil_merge_all(call),
    /// Whether the tree has this path.
    "slsutil.path_exists" => |context, call| files::exists(context, call, |_| true),
    /// Renders a file of the tree, or a string, as an SLS is rendered.
    "slsutil.renderer" => files::render,
    /// Writes JSON or YAML.
    "slsutil.serialize" => |_, call| utilities::serialize(call),
    /// Merges one dict into another, in place.
    "slsutil.update" => |_, call| merging::slsutil_update(call),
    /// The states that the top file gives the host, as they are declared.
    "state.show_highstate" => state::show_highstate,
    /// The states of some SLS files, as they are declared.
    "state.show_sls" => state::show_sls,
    /// The SLS names that the top file gives the host, by environment.
    "state.show_top" => state::show_top,
    /// Whether some SLS files exist and render.
    "state.sls_exists" => state::sls_exists,
};

#[cfg(test)]
mod tests {
    #[test]
    fn every_function_can_be_found() {
        assert!(super::ALL.is_sorted_by(|a, b| a.name < b.name));
    }
}
