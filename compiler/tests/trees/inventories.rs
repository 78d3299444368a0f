//! Each form of host list, read to the same kind of entries.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;

use push_compiler::{Diagnostic, Error, MasterConfig, load_inventory};
use push_inventory::Inventory;

use crate::support::{Site, assert_mentions};

fn load(files: &[(&str, &str)]) -> Result<(Inventory, Vec<Diagnostic>), Error> {
    let site = Site::new(files);
    fs::set_permissions(site.path("hosts"), Permissions::from_mode(0o755)).unwrap();
    load_inventory(&site.path("hosts"), &MasterConfig::load(&site.path(""))?)
}

/// The hosts of a target, each as `id=user@host:port`.
fn logins(inventory: &Inventory, target: &str) -> String {
    let target = inventory.target(target).unwrap();
    let logins = inventory.select(&target).map(|(it, _)| {
        let (user, port) = (it.user.as_deref().unwrap_or("-"), it.port.unwrap_or(22));
        format!("{}={user}@{}:{port}", it.id, it.host)
    });
    Vec::from_iter(logins).join(" ")
}

#[test]
fn a_salt_roster_is_a_template_filled_in_from_the_master() {
    let roster = "{% for n in [1, 2] %}\nweb{{ n }}: 10.0.0.{{ n }}\n{% endfor %}
db: {user: dba, port: '2222', thin_dir: /x, minion_opts: {grains: {role: db}}}";
    let master = "roster_defaults: {user: ops}\nssh_user: other\nnodegroups: {data: 'db* or web2'}";
    for text in [roster.into(), format!("\u{feff}{}", roster.replace('\n', "\r\n"))] {
        let (inventory, warnings) = load(&[("hosts", &text), ("master", master)]).unwrap();
        assert_eq!(warnings, []);
        assert_eq!(logins(&inventory, "data"), "web2=ops@10.0.0.2:22 db=dba@db:2222");
        assert_eq!(inventory.get("db").unwrap().grains["role"], "db".into());
    }
}

#[test]
fn a_roster_key_is_never_dropped_in_silence() {
    let (_, warnings) = load(&[("hosts", "a:\n  host: x\n  prot: 22\nb:")]).unwrap();
    assert_mentions(&warnings[0], &["hosts:3", "'prot' of host 'a'", "'port'?"]);
    assert_mentions(&warnings[1], &["hosts:4", "left out"]);

    let error = load(&[("hosts", "a:\n  port: 70000\n  winrm: true\nb: -oProxyCommand=x")]);
    let wanted = ["hosts:2", "1 to 65535", "hosts:3", "not supported", "hosts:4", "an address"];
    assert_mentions(error.unwrap_err(), &wanted);
}

const INI: &str = "; the fleet
solo:2200
[web]
web[01:02] ansible_user=deploy # two of them
[db]
db1 ansible_host=10.0.0.9 ansible_ssh_common_args='-o ProxyJump=gate'
[prod:children]
web
db
[prod:vars]
ansible_port=2222
host=none
[db:vars]
ansible_port = 2223 # the odd one
";

const YAML: &str = "all:
  hosts: {'solo:2200': }
  children:
    prod:
      vars: {ansible_port: 2222, host: '{{ none }}'}
      children:
        web:
          hosts: {'web[01:02]': {ansible_user: deploy}}
        db:
          vars: {ansible_port: 2223}
          hosts:
            db1: {ansible_host: 10.0.0.9, ansible_ssh_common_args: -J gate}
";

const SCRIPT: &str = r#"#!/bin/sh
case $* in
  --list) echo '{"ungrouped": ["solo:2200"], "web": ["web01", "web02"],
    "db": {"hosts": ["db1"], "vars": {"ansible_port": 2223}},
    "prod": {"children": ["web", "db"], "vars": {"ansible_port": 2222}}}' ;;
  '--host web'*) echo '{"ansible_user": "deploy"}' ;;
  '--host db1') echo '{"ansible_host": "10.0.0.9", "ansible_ssh_extra_args": "-Jgate"}' ;;
esac
"#;

#[test]
fn ansibles_three_forms_give_the_same_hosts() {
    for text in [INI, &INI.replace('\n', "\r"), YAML, SCRIPT] {
        let all = ("group_vars/all/login.yml", "ansible_user: admin");
        let own = ("host_vars/web02.yaml", "ansible_port: 22\ntier: gold");
        let (inventory, warnings) = load(&[("hosts", text), all, own]).unwrap();
        assert_eq!(warnings, []);
        assert_eq!(
            logins(&inventory, "prod"),
            "web01=deploy@web01:2222 web02=deploy@web02:22 db1=admin@10.0.0.9:2223"
        );
        assert_eq!(logins(&inventory, "all not prod"), "solo=admin@solo:2200");
        assert_eq!(logins(&inventory, "G@vars:tier:gold"), "web02=deploy@web02:22");
        assert_eq!(inventory.get("db1").unwrap().ssh_options, ["ProxyJump=gate"]);
    }
}

#[test]
fn an_ansible_setting_that_push_cannot_follow_is_refused_at_its_line() {
    let text = "[win]\na\nb\n[win:vars]\nansible_connection=winrm\nansible_user={{ me }}\n";
    let Err(Error::Refused(problems)) = load(&[("hosts", text)]) else {
        panic!("expected a refusal");
    };
    assert_eq!(problems.len(), 2);
    assert_mentions(&problems[0], &["hosts:5", "'ansible_connection'"]);
    assert_mentions(&problems[1], &["hosts:6", "not a template"]);
}

#[test]
fn a_script_may_print_a_roster_but_not_fail_or_hang() {
    let script = "#!/bin/sh\necho '{\"a\": {\"host\": \"10.0.0.1\"}, \"b\": \"10.0.0.2\"}'";
    let (inventory, _) = load(&[("hosts", script)]).unwrap();
    assert_eq!(logins(&inventory, "*"), "a=-@10.0.0.1:22 b=-@10.0.0.2:22");

    let failing = load(&[("hosts", "#!/bin/sh\necho '{}'; echo no token >&2; exit 1")]);
    assert_mentions(failing.unwrap_err(), &["hosts --list", "failed: no token"]);
    let hanging =
        load(&[("hosts", "#!/bin/sh\nexec sleep 60"), ("master", "inventory_timeout: 1")]);
    assert_mentions(hanging.unwrap_err(), &["no answer within 1 s"]);
}

#[test]
fn an_ssh_configuration_lists_the_hosts_that_it_names() {
    let site = Site::new(&[("more/a.conf", "host=db1\n  Port 2222")]);
    let include = site.path("more/*.conf");
    let text = format!("User me\nInclude {}\nHost web1 web2 *.lan !x\nHost *", include.display());
    site.write("config", &text);
    let (inventory, _) = load_inventory(&site.path("config"), &MasterConfig::default()).unwrap();
    assert_eq!(logins(&inventory, "*"), "db1=-@db1:22 web1=-@web1:22 web2=-@web2:22");
    assert_eq!(inventory.ssh_config(), Some(&*site.path("config")));
}
