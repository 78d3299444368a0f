//! Moving, copying and linking over something that is there.

use crate::support::{Lab, Sandbox};

#[test]
#[ignore = "needs root and sshd: use tests/run"]
fn a_move_to_a_full_disk_leaves_both_sides_whole() {
    for plan in [Lab::hosts(1), Lab::hosts(1).busybox()] {
        plan.run(|lab| {
            let host = lab.host("h1");
            host.sh("
                mkdir -p /srv/small /srv/folder; mount -t tmpfs -o size=64k tmpfs /srv/small; cd /srv
                mkdir small/folder; echo old >small/file; echo old >small/folder/inner; echo new >little
                head -c 200000 /dev/zero >file; cp file folder/big
            ");
            lab.write("site.sls", "
                /srv/small/file: {file.rename: [source: /srv/file, force: True]}
                /srv/small/folder: {file.rename: [source: /srv/folder, force: True]}
                copy: {file.copy: [name: /srv/small/folder, source: /srv/folder, force: True]}
                link: {file.symlink: [name: /srv/file, target: little, backupname: /srv/small/file, force: True]}
            ");
            let run = lab.push("apply site.sls --out json").exits(2);
            assert!(run.states("h1").iter().all(|state| state["result"] == false), "{run}");
            lab.push("call h1 file.rename /srv/file /srv/small/file").exits(2);
            assert_eq!(
                host.sh("cd /srv; find . -type f -exec stat -c '%n %s' {} + | sort"),
                "./file 200000\n./folder/big 200000\n./little 4\n./small/file 4\n./small/folder/inner 4\n"
            );

            lab.push("call h1 file.rename /srv/little /srv/small/file").exits(0);
            assert_eq!(host.sh("cd /srv; cat small/file; ls -A . small | xargs"), "new\n.: file folder small small: file folder\n");
        });
    }
}

#[test]
fn force_never_destroys_the_only_copy() {
    for state in [
        "file.symlink: [name: @real/data, target: @alias/data, force: True]",
        "file.symlink: [name: @alias/data, target: @real/data, force: True]",
        "file.symlink: [name: @real, target: @alias/data, force: True]",
        "file.rename: [name: @real/data, source: @pointer, force: True]",
        "file.rename: [name: @real, source: @links, force: True]",
        "file.copy: [name: @real, source: @links, force: True]",
        "file.copy: [name: @real, source: @pointer, force: True]",
    ] {
        let sandbox = Sandbox::new();
        sandbox.write("real/data", "only\n");
        sandbox.sh("ln -s real alias; ln -s alias/data pointer; mkdir links; ln -s ../real/data links/data").exits(0);
        let state = state.replace('@', &sandbox.path("").display().to_string());
        sandbox.write("site.sls", &format!("it: {{{state}}}")).push("apply site.sls").exits(2);
        assert_eq!(sandbox.read("real/data"), "only\n", "{state}");
    }
}

#[test]
fn a_forced_link_replaces_a_folder() {
    let sandbox = Sandbox::new();
    sandbox.write("temp/old", "").write("scratch/new", "new\n");
    sandbox.write(
        "site.sls",
        "{{ grains.sandbox }}/temp: {file.symlink: [target: scratch, force: True]}",
    );
    assert_eq!(sandbox.push("apply site.sls --out json").exits(0).changed("local").len(), 1);
    assert_eq!(sandbox.sh("readlink temp; ls temp/").stdout, "scratch\nnew\n");
}

#[test]
#[ignore = "needs root and sshd: use tests/run"]
fn gzip_compresses_what_cp_sends() {
    for plan in [Lab::hosts(1), Lab::hosts(1).busybox()] {
        plan.run(|lab| {
            let (text, relay) = ("a line\n".repeat(40_000), lab.relay("h1"));
            lab.write("large", &text.repeat(5)).write("small", &text);
            for number in 0..9 {
                lab.write(&format!("folder/{number}"), &text);
            }
            lab.host("h1").sh("mkdir -p /srv");
            for (call, copy, original) in [
                ("get_file salt://large", "/srv/large", "large"),
                ("get_file salt://small", "/srv/small", "small"),
                ("get_dir salt://folder", "/srv/folder/8", "folder/8"),
            ] {
                let before = relay.bytes();
                lab.push(&format!("call h1 cp.{call} /srv gzip=6")).exits(0);
                assert!(relay.bytes() - before < text.len() / 2, "{call}");
                assert!(lab.host("h1").read(copy) == lab.read(original), "{call}");
            }
            lab.push("call h1 cp.get_file salt://small /srv gzip=10").prints("from 1 to 9");
        });
    }
}
