//! Settings of the whole host. The hosts share a kernel, so programs that would change its modules,
//! swap or clock are stand-ins.

use crate::support::{Lab, json};

#[test]
#[ignore = "needs root and sshd: use tests/run"]
fn the_time_zone_is_linked_and_named_and_the_clock_put_in_utc() {
    Lab::hosts(1).run(|lab| {
        let host = lab.host("h1");
        host.write_program("/usr/local/sbin/hwclock", "#!/bin/sh\necho \"$*\" >/etc/adjtime\n");
        host.sh("rm -f /etc/localtime; cp /usr/share/zoneinfo/UTC /etc/localtime; echo LOCAL >/etc/adjtime");
        lab.write("site.sls", "Asia/Tokyo: timezone.system");
        assert_eq!(lab.converge().state("h1", "Asia/Tokyo")["changes"], json!({ "timezone": "Asia/Tokyo", "utc": true }));
        assert_eq!(host.sh("date +%Z; cat /etc/timezone /etc/adjtime"), "JST\nAsia/Tokyo\n--systohc --utc\n");

        lab.write("site.sls", "{Mars/Olympus: timezone.system, ../../../etc/passwd: timezone.system}");
        lab.push("apply site.sls").exits(2).prints("there is no time zone").prints("not the name of a time zone");
        assert_eq!(host.sh("date +%Z"), "JST\n");
    });
}

#[test]
#[ignore = "needs root and sshd: use tests/run"]
fn kernel_modules_are_loaded_listed_and_removed() {
    Lab::hosts(1).run(|lab| {
        let host = lab.host("h1");
        host.write("/srv/loaded", "Module Size Used\nfloppy\n").write("/etc/modules", "floppy\n# nf-nat\n");
        host.write_program("/usr/local/sbin/lsmod", "#!/bin/sh\ncat /srv/loaded\n");
        host.write_program("/usr/local/sbin/rmmod", "#!/bin/sh\nsed -i \"/^$1$/d\" /srv/loaded\n");
        host.write_program("/usr/local/sbin/modprobe", r#"
            #!/bin/sh
            [ "$1" = nf-nat ] || { echo "Module $1 not found" >&2; exit 1; }
            printf 'nf_conntrack\nnf_nat\n' >>/srv/loaded
        "#);
        host.sh("folder=/lib/modules/$(uname -r); mkdir -p $folder; echo kernel/fs/ext4.ko >$folder/modules.builtin");
        lab.write("site.sls", "
            nf-nat: {kmod.present: [persist: True]}
            floppy: {kmod.absent: [persist: True]}
            ext4: kmod.present
        ");
        let run = lab.converge();
        assert_eq!(run.changed("h1"), ["nf-nat", "floppy"]);
        assert_eq!(run.state("h1", "nf-nat")["changes"], json!({ "nf_conntrack": "loaded", "nf_nat": "loaded" }));
        lab.write("site.sls", "ghost: {kmod.present: [persist: True]}");
        lab.push("apply site.sls").exits(2).prints("Module ghost not found");
        assert_eq!(host.read("/etc/modules"), "#floppy\nnf-nat\n");
    });
}

#[test]
#[ignore = "needs root and sshd: use tests/run"]
fn swap_is_switched_on_and_kept() {
    Lab::hosts(1).run(|lab| {
        let host = lab.host("h1");
        host.write("/etc/fstab", "").write("/srv/swaps", "Filename Type Size Used Priority\n");
        host.sh("mount --bind /srv/swaps /proc/swaps; touch /srv/real; ln -s real /srv/swap");
        host.write_program(
            "/usr/local/sbin/swapon",
            "#!/bin/sh\necho '/srv/real file 8 0 -2' >>/srv/swaps\n",
        );
        lab.write("site.sls", "/srv/swap: mount.swap");
        assert_eq!(
            lab.converge().state("h1", "/srv/swap")["changes"],
            json!({ "type": "file", "size": "8", "used": "0", "priority": "-2", "persist": "new" })
        );
        assert_eq!(host.read("/etc/fstab"), "/srv/swap\t\tnone\tswap\tdefaults\t0 0\n");
    });
}

#[test]
#[ignore = "needs root and sshd: use tests/run"]
fn mounts_converge_with_odd_names_binds_and_dropped_options() {
    for plan in [Lab::hosts(1), Lab::hosts(1).busybox()] {
        plan.run(|lab| {
            let host = lab.host("h1");
            host.write("/etc/fstab", "").write("/srv/data/file", "here");
            let site = |options| format!("
                odd: {{mount.mounted: [name: /srv/it's $(a) b, device: tmpfs, fstype: tmpfs, mkmnt: True, opts: '{options}']}}
                /srv/view: {{mount.mounted: [device: /srv/data, fstype: none, opts: bind, mkmnt: True]}}
            ");
            lab.write("site.sls", &site("size=1M,mode=0750,noexec"));
            assert_eq!(lab.converge().changed("h1"), ["odd", "/srv/view"]);
            assert_eq!(host.sh("cat /srv/view/file"), "here");
            lab.write("site.sls", &site("size=2m,mode=0750"));
            assert_eq!(lab.converge().changed("h1"), ["odd"]);
            let active = host.sh("grep /srv/it /proc/mounts");
            assert!(active.contains("size=2048k") && !active.contains("noexec"), "{active}");
            assert!(host.read("/etc/fstab").starts_with("tmpfs\t\t/srv/it's\\040$(a)\\040b\ttmpfs\tsize=2m,mode=0750\t"));

            lab.write("site.sls", "/srv/view: {mount.unmounted: [device: /srv/data, persist: True]}");
            assert_eq!(lab.converge().state("h1", "/srv/view")["changes"], json!({ "umount": true, "persist": "purged" }));
        });
    }
}

#[test]
#[ignore = "needs root and sshd: use tests/run"]
fn mounts_converge_with_options_that_the_kernel_rewrites() {
    Lab::hosts(1).run(|lab| {
        let host = lab.host("h1");
        host.write("/etc/fstab", "");
        let site = |kind, options| {
            format!("/srv/{kind}: {{mount.mounted: [device: {kind}, fstype: {kind}, mkmnt: True, opts: '{options}']}}")
        };
        for (options, root) in [
            ("size=1000000,mode=0700,strictatime,huge=never,noexec,exec", "700 root"),
            ("size=10%,mode=2775,uid=deploy", "2775 deploy"),
            ("size=50%,mode=1777,uid=0,nr_inodes=4k", "1777 root"),
        ] {
            lab.write("site.sls", &site("tmpfs", options));
            assert_eq!(lab.converge().changed("h1"), ["/srv/tmpfs"]);
            assert_eq!(host.sh("stat -c '%a %U' /srv/tmpfs").trim(), root);
        }
        for (kind, options) in [("ramfs", "mode=755"), ("proc", "hidepid=2"), ("devpts", "newinstance,mode=0620")] {
            lab.write("site.sls", &site(kind, options));
            assert_eq!(lab.converge().changed("h1").len(), 1);
        }
    });
}

#[test]
#[ignore = "needs root and sshd: use tests/run"]
fn a_value_that_the_kernel_refuses_is_not_kept_for_the_next_boot() {
    Lab::hosts(1).busybox().run(|lab| {
        lab.write("site.sls", "net.ipv4.tcp_fin_timeout: {sysctl.present: [value: soon]}");
        lab.push("apply site.sls").exits(2);
        assert!(!lab.host("h1").has("/etc/sysctl.conf"));
        lab.write("site.sls", "net.ipv4.tcp_fin_timeout: {sysctl.present: [value: 33]}");
        lab.converge();
        lab.push("call h1 sysctl.get net.ipv4.tcp_fin_timeout").exits(0).prints("33");
    });
}
