//! `push cp`, and folders that travel as one stream.

use crate::support::{Lab, Sandbox};

const MAKE_FOLDER: &str = r#"
    mkdir -p site/sub/deep site/empty
    for n in $(seq 30); do echo "$n" > "site/file $n"; done
    for name in -rf .hidden '..dots' '$(id)' "it's" $'two\nlines' 'back\slash' "$(printf 'long%.0s' $(seq 40))"; do
        echo "$name" > "site/sub/$name"
    done
    printf 'a\0b\377' > site/sub/deep/binary
    head -c 3000000 /dev/urandom > site/large
    chmod 750 'site/file 1'
    ln -s sub/deep site/link
"#;

/// Names, kinds, modes, link targets and contents below a folder.
fn describe(sandbox: &Sandbox, folder: &std::path::Path) -> String {
    let list = "find . -mindepth 1 -printf '%p %y %m %l\\n' | sort; find . -type f -exec sha256sum {} + | sort";
    sandbox.sh(&format!("cd '{}'; {list}", folder.display())).exits(0).stdout
}

#[test]
#[ignore = "needs root and sshd: use tests/run"]
fn a_folder_arrives_whole_and_then_only_what_differs_is_sent() {
    for plan in [Lab::hosts(2), Lab::hosts(2).busybox()] {
        plan.run(|lab| {
            lab.sh(MAKE_FOLDER).exits(0);
            let changed = |host: &str| {
                let run = lab.push("cp '*' site '/srv/{{ grains.id }}/site' --out json").exits(0);
                let copy = lab.host(host).path(&format!("/srv/{host}/site"));
                assert_eq!(describe(lab, &copy), describe(lab, &lab.path("site")));
                run.json()[host]["return"]["changed"].clone()
            };
            assert_eq!(changed("h1"), 45);
            assert_eq!(changed("h2"), 0);

            let host = lab.host("h2");
            let inode = || host.sh("stat -c %i '/srv/h2/site/file 3'");
            let untouched = inode();
            host.sh("cd /srv/h2/site; echo 9 > 'file 2'; rm sub/.hidden; chmod 600 large");
            assert_eq!(changed("h2"), 3);
            assert_eq!(inode(), untouched);
        });
    }
}

#[test]
fn the_destination_says_where_the_copy_goes() {
    let sandbox = Sandbox::new();
    sandbox.write("site/page", "text").write("existing/other", "");
    for (source, destination, copy) in [
        ("site/page", "new/name", "new/name"),
        ("site/page", "existing", "existing/page"),
        ("site/page", "slash/", "slash/page"),
        ("site", "folder", "folder/page"),
        ("site", "inside/", "inside/site/page"),
        ("site/", "contents/", "contents/page"),
        ("salt://site/page", "from-tree", "from-tree"),
        ("salt://site", "tree-folder", "tree-folder/page"),
    ] {
        sandbox
            .push(&format!("cp local {source} '{{{{ grains.sandbox }}}}/{destination}'"))
            .exits(0);
        assert_eq!(sandbox.read(copy), "text", "{source} to {destination}");
    }
}

#[test]
fn a_missing_source_fails_and_is_named() {
    let run =
        Sandbox::new().push("cp local absent '{{ grains.sandbox }}/copy' --out json").exits(2);
    assert_eq!(run.json()["local"]["retcode"], 1);
    run.prints("cannot read absent");
}

#[test]
#[ignore = "needs root and sshd: use tests/run"]
fn fetch_brings_files_whole_and_writes_through_no_link() {
    for plan in [Lab::hosts(1), Lab::hosts(1).busybox()] {
        plan.run(|lab| {
            let (host, outside) = (lab.host("h1"), lab.path("outside"));
            std::fs::create_dir(&outside).unwrap();
            host.sh(&format!(
                "mkdir -p /srv/d/empty; cd /srv/d; head -c 9000000 /dev/urandom >large; : >none
                 echo odd >'a b\nc'; mkfifo pipe; ln -s {} link",
                outside.display()
            ));
            lab.push("fetch h1 /srv/d got").exits(0).prints("/srv/d/pipe");
            let compare = format!(
                "diff -r --no-dereference -x pipe got/h1/srv/d {}",
                host.path("/srv/d").display()
            );
            lab.sh(&compare).exits(0);

            host.sh("cd /srv/d; rm link; mkdir link; echo harm >link/file");
            lab.push("fetch h1 /srv/d got").exits(2).prints("link is not a folder");
            assert!(!outside.join("file").exists());
            lab.push("fetch h1 /srv/missing got").exits(2).prints("there is no /srv/missing");
        });
    }
}
