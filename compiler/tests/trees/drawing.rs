use crate::support::{Site, sls};

const SITE: &str = r#"
drain: {cmd.run: [name: 'echo "<b>"', prereq: [conf]]}
conf: file.managed
web: {service.running: [watch: [file: conf], listen: [drain]]}
"#;

#[test]
fn dot_labels_edges_by_requisite_and_escapes_names() {
    let graph = Site::new(&[("base/site.sls", SITE)]).compile(&sls("site"));
    let expected = r#"digraph {
  rankdir=LR;
  node [shape=box];
  s0 [label="drain\ncmd.run\necho \"<b>\""];
  s1 [label="conf\nfile.managed"];
  s2 [label="web\nservice.running"];
  s0 -> s1 [label="prereq"];
  s1 -> s2 [label="watch"];
  s0 -> s2 [label="listen", style=dashed];
}
"#;
    assert_eq!(graph.unwrap().to_dot(), expected);
}

#[test]
fn mermaid_labels_edges_by_requisite_and_escapes_names() {
    let graph = Site::new(&[("base/site.sls", SITE)]).compile(&sls("site"));
    let expected = r#"flowchart LR
  s0["drain<br>cmd.run<br>echo #34;#60;b#62;#34;"]
  s1["conf<br>file.managed"]
  s2["web<br>service.running"]
  s0 -->|prereq| s1
  s1 -->|watch| s2
  s0 -.->|listen| s2
"#;
    assert_eq!(graph.unwrap().to_mermaid(), expected);
}
