//! The values that Salt has for settings that nobody set.

use std::sync::LazyLock;

use push_value::{Map, Value, map};

/// The minion's options that trees look at. Formulas choose their ways by `__cli`: push answers
/// functions as `salt-call --local` does.
pub(super) static OPTS: LazyLock<Map> = LazyLock::new(|| {
    map! {
        "__cli" => "salt-call",
        "__role" => "minion",
        "file_client" => "local",
        "master" => "salt",
        "test" => false,
        "saltenv" => Value::Null,
        "pillarenv" => Value::Null,
        "renderer" => "jinja|yaml",
        "state_top" => "top.sls",
        "hash_type" => "sha256",
        "backup_mode" => "",
        "user" => "root",
        "root_dir" => "/",
        "config_dir" => "/etc/salt",
        "conf_file" => "/etc/salt/minion",
        "cachedir" => "/var/cache/salt/minion",
        "pki_dir" => "/etc/salt/pki/minion",
    }
});

/// Where `config.get` and `config.option` look last.
pub(crate) static MODULE_DEFAULTS: LazyLock<Map> = LazyLock::new(|| {
    map! {
        "hosts.file" => "/etc/hosts",
        "aliases.file" => "/etc/aliases",
        "ca.cert_base_path" => "/etc/pki",
    }
});
