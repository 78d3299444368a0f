//! The tree in `examples/hello`, used as the README uses it.

use crate::support::{Sandbox, repository};

#[test]
fn the_example_changes_things_once_and_again_when_its_pillar_does() {
    let sandbox = Sandbox::new();
    let example = repository("examples/hello");
    let copy = format!(
        "rm roster && cp -r '{}' . && grep -rl /tmp/push-example hello | xargs sed -i \"s|/tmp/push-example|$PWD/scratch|\"",
        example.display()
    );
    sandbox.sh(&copy).exits(0);

    sandbox.push("apply hello/site.sls --test").exits(0).prints("local: 3 would change\n");
    assert!(!sandbox.path("scratch/app").exists());
    sandbox.push("apply hello/site.sls").exits(0).prints("local: 3 changed\n");
    sandbox.push("apply hello/site.sls").exits(0).prints("local: 3 unchanged\n");
    sandbox
        .push("apply hello/site.sls --pillar '{app: {settings: {port: 9090}}}'")
        .exits(0)
        .prints("local: 2 changed, 1 unchanged\n  changed: file.managed config (site.sls:8)\n")
        .prints("    -port = 8080\n    +port = 9090\n     workers = 4\n")
        .prints("\n1 host: 1 changed (");
    assert_eq!(sandbox.read("scratch/app/app.log"), "reloaded\nreloaded\n");
}
