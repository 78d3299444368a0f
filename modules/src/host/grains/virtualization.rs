//! Whether the host is a virtual machine or a container, and of what kind.

use push_value::{Map, map};

use super::basics::first_of;
use super::groups::{Source, attempt, probe};
use super::hardware::DMI;

pub(super) static VIRTUAL: Source = Source {
    names: &["virtual", "virtual_subtype"],
    scripts: |_| {
        vec![
            attempt(&["systemd-detect-virt"]),
            first_of(&[&format!("{DMI}sys_vendor")]),
            first_of(&[&format!("{DMI}product_name")]),
            probe("grains_virtual_signs"),
            first_of(&["/proc/1/cgroup"]),
        ]
    },
    read: |answers| {
        let evidence = Evidence {
            detected: answers.text(),
            vendor: answers.text(),
            product: answers.text(),
            signs: answers.text(),
            cgroups: answers.text(),
        };
        evidence.grains()
    },
};

struct Evidence {
    detected: String,
    vendor: String,
    product: String,
    signs: String,
    cgroups: String,
}

/// A word to look for, and the `virtual` and `virtual_subtype` it implies. Empty implies nothing.
type Clue = (&'static str, &'static str, &'static str);

const VENDORS: &[Clue] = &[
    ("QEMU", "kvm", ""),
    ("Bochs", "kvm", ""),
    ("Google", "kvm", ""),
    ("VMware", "VMware", ""),
    ("Parallels", "Parallels", ""),
    ("Nutanix", "kvm", "Nutanix AHV"),
];
const DETECTED: &[Clue] = &[
    ("qemu", "qemu", ""),
    ("kvm", "kvm", ""),
    ("oracle", "oracle", ""),
    ("xen", "xen", ""),
    ("bochs", "bochs", ""),
    ("uml", "uml", ""),
    ("systemd-nspawn", "systemd-nspawn", ""),
    ("vmware", "VMware", ""),
    ("microsoft", "VirtualPC", ""),
    ("amazon", "Nitro", "Amazon EC2"),
    ("lxc", "container", "LXC"),
    ("podman", "container", "Podman"),
    ("docker", "container", "Docker"),
];
const SIGNS: &[Clue] = &[
    ("chroot", "", "chroot"),
    ("openvz-host", "openvzhn", ""),
    ("openvz-guest", "openvzve", ""),
    ("xen-host", "xen", "Xen Dom0"),
    ("xen-guest", "xen", "Xen PV DomU"),
    ("qemu-cpu", "kvm", ""),
    ("lxc", "container", "LXC"),
];
const PRODUCTS: &[Clue] = &[
    ("HVM domU", "xen", "Xen HVM DomU"),
    ("VirtualBox", "VirtualBox", ""),
    ("RHEV Hypervisor", "kvm", "rhev"),
    ("oVirt Node", "kvm", "ovirt"),
    ("Google", "gce", ""),
    ("BHYVE", "bhyve", ""),
];
const CGROUPS: &[Clue] = &[
    (":/system.slice/docker", "container", "Docker"),
    (":/docker/", "container", "Docker"),
    (":/docker-ce/", "container", "Docker"),
    (":/libpod_parent/", "", "libpod"),
    (":/kubepods/", "", "kubernetes"),
    (":/lxc/", "container", "LXC"),
];

impl Evidence {
    /// Later clues overrule earlier ones.
    fn grains(&self) -> Map {
        let (mut kind, mut subtype) = ("physical", None);
        for (text, clues) in [
            (&self.vendor, VENDORS),
            (&self.detected, DETECTED),
            (&self.signs, SIGNS),
            (&self.product, PRODUCTS),
            (&self.cgroups, CGROUPS),
        ] {
            for &(_, implied, detail) in clues.iter().filter(|(word, ..)| text.contains(word)) {
                kind = if implied.is_empty() { kind } else { implied };
                subtype = Some(detail).filter(|detail| !detail.is_empty()).or(subtype);
            }
        }
        match subtype {
            None => map! { "virtual" => kind },
            Some(subtype) => {
                map! { "virtual" => kind.replace("physical", "virtual"), "virtual_subtype" => subtype }
            }
        }
    }
}
