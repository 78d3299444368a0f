//! What `clean` spares.

use crate::support::Lab;

fn listing(lab: &Lab, folder: &str) -> String {
    lab.host("h1")
        .sh(&format!("cd {folder}; find . -mindepth 1 -printf '%P\\n' | LC_ALL=C sort | xargs"))
}

#[test]
#[ignore = "needs root and sshd: use tests/run"]
fn what_is_excluded_stays_at_any_depth() {
    Lab::hosts(1).run(|lab| {
        lab.host("h1").sh("cd /srv; mkdir -p a/x/y a/logs/old b/page; touch a/x/y/z.local a/x/y/z a/logs/old/1 b/page/z.local");
        lab.write("source/page", "new");
        lab.write("site.sls", "/srv/a: {file.directory: [clean: True, exclude_pat: ['*.local', logs]]}");
        lab.converge();
        assert_eq!(listing(lab, "/srv/a"), "logs logs/old logs/old/1 x x/y x/y/z.local\n");

        lab.write("site.sls", "/srv/b: {file.recurse: [source: 'salt://source', clean: True, exclude_pat: '*.local']}");
        lab.push("apply site.sls").exits(2).prints("/srv/b/page/z.local is in the way");
        assert_eq!(listing(lab, "/srv/b"), "page page/z.local\n");
    });
}

#[test]
#[ignore = "needs root and sshd: use tests/run"]
fn what_a_requisite_of_any_kind_or_module_makes_stays() {
    Lab::hosts(1).run(|lab| {
        lab.sh("mkdir app; touch app/run; tar -cf app.tar app").exits(0);
        lab.host("h1").sh("mkdir -p /srv/d/app /srv/origin; cd /srv; touch d/stray d/app/stray
            cd origin; git init -q; git -c user.name=a -c user.email=a@b commit -q --allow-empty -m one");
        lab.write("site.sls", "
            watched: {file.managed: [name: /srv/d/watched, contents: x]}
            heard: {ini.options_present: [name: /srv/d/heard, sections: {a: 1}, watch_in: [file: tidy]]}
            made: {cmd.run: [name: touch /srv/d/made, creates: /srv/d/made]}
            unpacked: {archive.extracted: [name: /srv/d, source: 'salt://app.tar']}
            cloned: {git.cloned: [name: /srv/origin, target: /srv/d/clone]}
            ada: {user.present: [home: /srv/d, createhome: False]}
            key: {ssh_auth.present: [name: AAAA, enc: ed25519, user: root, config: /srv/d/keys]}
            repo: {pkgrepo.managed: [name: 'deb file:/none ./', file: /srv/d/own.list, refresh: False]}
            tidy:
              file.directory:
                - name: /srv/d
                - clean: True
                - watch: [watched]
                - require_any: [made, unpacked]
                - require: [cloned, ada, key, repo]
        ");
        lab.push("apply site.sls").exits(0);
        assert_eq!(lab.host("h1").sh("cd /srv/d; echo * app/* clone/.git/HEAD*"), "app clone heard keys made own.list watched app/run clone/.git/HEAD\n");
        assert_eq!(lab.push("apply site.sls --out json").exits(0).changed("h1"), [""; 0]);
    });
}
