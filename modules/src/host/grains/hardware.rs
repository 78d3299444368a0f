//! Processors, memory, firmware and disks.

use push_value::{Map, Value, map};

use super::basics::first_of;
use super::groups::{Source, attempt, probe};

pub(super) static ARCHITECTURE: Source = Source {
    names: &["cpuarch", "osarch"],
    scripts: |family| {
        vec![attempt(&["uname", "-m"]), probe("grains_package_architecture").arg(family)]
    },
    read: |answers| {
        let cpu = answers.text();
        map! { "cpuarch" => &cpu, "osarch" => answers.optional().unwrap_or(cpu) }
    },
};

pub(super) static CAPACITY: Source = Source {
    names: &["num_cpus", "cpu_model", "cpu_flags", "mem_total", "swap_total"],
    scripts: |_| vec![attempt(&["cat", "/proc/cpuinfo", "/proc/meminfo"])],
    read: |answers| capacity(&answers.text()),
};

pub(super) static MACHINE: Source = Source {
    names: &[
        "biosversion",
        "biosvendor",
        "boardname",
        "productname",
        "manufacturer",
        "biosreleasedate",
        "uuid",
        "serialnumber",
        "disks",
        "ssds",
        "machine_id",
        "kernelparams",
        "efi",
    ],
    scripts: |_| {
        let files = FIRMWARE.map(|(_, file)| format!("{DMI}{file}"));
        vec![
            probe("grains_labelled").args(files),
            probe("grains_disks"),
            first_of(&["/etc/machine-id", "/var/lib/dbus/machine-id"]),
            first_of(&["/proc/cmdline"]),
            attempt(&["test", "-d", "/sys/firmware/efi"]),
        ]
    },
    read: |answers| {
        let mut grains = firmware(&answers.text());
        grains.extend(disks(&answers.text()));
        grains.extend((answers.optional()).map(|id| ("machine_id".into(), id.into())));
        grains.set("kernelparams", kernel_parameters(&answers.text()));
        grains.set("efi", answers.optional().is_some());
        grains
    },
};

pub(super) const DMI: &str = "/sys/class/dmi/id/";

const FIRMWARE: [(&str, &str); 8] = [
    ("biosversion", "bios_version"),
    ("biosvendor", "bios_vendor"),
    ("boardname", "board_name"),
    ("productname", "product_name"),
    ("manufacturer", "sys_vendor"),
    ("biosreleasedate", "bios_date"),
    ("uuid", "product_uuid"),
    ("serialnumber", "product_serial"),
];

fn capacity(text: &str) -> Map {
    let (mut count, mut model, mut flags) = (0, "Unknown", "");
    let (mut memory, mut swap) = (0, 0);
    let mebibytes = |value: &str| value.trim_end_matches(" kB").parse().unwrap_or(0u64) / 1024;
    for line in text.lines() {
        let mut fields = line.split(':').map(str::trim);
        match (fields.next().unwrap_or_default(), fields.next()) {
            ("processor", Some(_)) => count += 1,
            ("# processors", Some(value)) => count = value.parse().unwrap_or(0),
            ("vendor_id" | "model name" | "cpu", Some(value)) => model = value,
            ("flags" | "Features", Some(value)) => flags = value,
            ("MemTotal", Some(value)) => memory = mebibytes(value),
            ("SwapTotal", Some(value)) => swap = mebibytes(value),
            _ => {}
        }
    }
    map! {
        "num_cpus" => count,
        "cpu_model" => model,
        "cpu_flags" => Value::from_iter(flags.split_whitespace()),
        "mem_total" => memory,
        "swap_total" => swap,
    }
}

fn firmware(text: &str) -> Map {
    let grain = |line: &str| {
        let (file, value) = line.strip_prefix(DMI)?.split_once('\t').unwrap_or_default();
        let (name, _) = FIRMWARE.into_iter().find(|(_, other)| *other == file)?;
        Some(match name {
            "uuid" => (name, value.to_lowercase()),
            _ => (name, value.to_owned()),
        })
    };
    text.lines().filter_map(grain).collect()
}

fn disks(text: &str) -> Map {
    let with_flag = |flag| -> Value {
        let lines = text.lines().filter(|line| line.ends_with(flag));
        lines.filter_map(|line| line.split('/').nth(3)).collect()
    };
    map! { "disks" => with_flag("\t1"), "ssds" => with_flag("\t0") }
}

fn kernel_parameters(line: &str) -> Value {
    let pair = |word: String| {
        let parts: Vec<_> = word.split('=').collect();
        let value = parts.get(1).copied().filter(|_| parts.len() == 2);
        vec![parts.first().copied().into(), Value::from(value)]
    };
    shlex::Shlex::new(line).map(pair).collect()
}
