//! `--out jsonl`, `yaml` and `junit`.

use roxmltree::{Document, Node};

use super::{HOSTILE, add_unreachable, fleet, named, write_hostile};
use crate::support::{Run, Value, json, wait_until};

const SITE: &str =
    "quiet: test.nop\nnew: test.succeed_with_changes\nbad: test.fail_without_changes";

pub(super) fn events(text: &str) -> Vec<Value> {
    text.lines().map(|line| line.parse().unwrap_or_else(|_| panic!("{line}"))).collect()
}

fn xml(run: &Run) -> Document<'_> {
    Document::parse(&run.stdout).unwrap_or_else(|error| panic!("{error}: {run}"))
}

/// `suite/case` for each test case that has this element.
fn cases_with(xml: &Document, element: &str) -> Vec<String> {
    let marks = xml.descendants().filter(|node| node.has_tag_name(element));
    let names =
        |case: Node| ["classname", "name"].map(|key| case.attribute(key).unwrap()).join("/");
    marks.map(|mark| names(mark.parent().unwrap())).collect()
}

fn totals<'a>(xml: &'a Document) -> [&'a str; 4] {
    ["tests", "failures", "errors", "skipped"].map(|key| xml.root_element().attribute(key).unwrap())
}

#[test]
fn jsonl_streams_events_with_the_documented_keys() {
    let sandbox = fleet(1);
    sandbox.write("site.sls", &format!("{SITE}\nslow: {{cmd.run: [name: '{}']}}", sandbox.held()));
    let push = sandbox.start("apply site --out jsonl");
    wait_until("the slow state is announced", || push.stdout().contains(r#""id":"slow""#));
    assert!(push.stdout().contains(r#""status":"failed""#));
    sandbox.write("go", "");
    let events = events(&push.finish().exits(2).stdout);

    for event in &events {
        let expected = match event["event"].as_str().unwrap() {
            "start" => "version command job test hosts",
            "stage" => "host stage detail",
            "held" => "host by",
            "state_started" => "host key id function",
            "state" => "host key id function file line status value",
            "host" => "host status duration value",
            "end" => "exit duration hosts",
            other => panic!("{other}"),
        };
        let keys: Vec<_> = event.as_object().unwrap().keys().map(String::as_str).collect();
        assert_eq!(keys.join(" "), format!("event time {expected}"));
    }
    let [start, .., host, end] = &events[..] else { panic!() };
    assert_eq!(
        json!([start["version"], start["command"], start["hosts"]]),
        json!([1, "apply", ["web001"]])
    );
    assert_eq!(json!([end["exit"], end["hosts"]]), json!([2, { "failed": ["web001"] }]));
    let states: Vec<_> = events.iter().filter(|event| event["event"] == "state").collect();
    assert_eq!(
        states.iter().map(|it| &it["status"]).collect::<Vec<_>>(),
        ["succeeded", "changed", "failed", "changed"]
    );
    assert!(
        states.iter().all(|state| host["value"][state["key"].as_str().unwrap()] == state["value"])
    );
    let stored = sandbox.push(&format!("jobs show {} --out json", start["job"].as_str().unwrap()));
    assert_eq!(stored.json()["web001"], host["value"]);
}

#[test]
#[ignore = "needs Debian's python3-yaml: use tests/run"]
fn yaml_reads_back_as_the_data_of_json() {
    let sandbox = named(&["no", "010", "1e3", "::x"]);
    let mut texts = vec!["long ".repeat(60), "end\n\n".into(), String::new()];
    let retyped =
        "yes No on y n ~ null 0644 0o17 1e3 1_000 1:30 .5 .inf 2001-02-03 = << - ? # ! * é";
    texts.extend(retyped.split(' ').map(String::from));
    let by_text: Value = texts.iter().map(|text| (text, json!(text))).collect();
    let data = json!({ "texts": by_text, "others": [1, -0.5, 1.5e30, true, null, [], {}] });
    sandbox
        .write("data.json", &data.to_string())
        .write("hostile", HOSTILE)
        .write("plain.sls", "it: test.nop");
    sandbox.write(
        "site.sls",
        "{% import_json 'data.json' as data %}it: {test.nop: [data: {{ data | json }}]}",
    );
    let binary = format!("run '*' 'cat {}; printf \"\\377\"'", sandbox.path("hostile").display());
    for command in ["show site", &binary, "call '*' test.ping", "hosts", "check plain"] {
        let yaml = sandbox.push(&format!("{command} --out yaml")).exits(0).stdout;
        assert!(
            !yaml.contains(": y\n") && !yaml.contains(" 1e3") && !yaml.contains('\u{202e}'),
            "{yaml}"
        );
        let convert =
            "import json, yaml; print(json.dumps(yaml.safe_load(open('out.yaml', 'rb'))))";
        let read =
            sandbox.write("out.yaml", &yaml).sh(&format!("/usr/bin/python3 -c \"{convert}\""));
        assert_eq!(read.exits(0).json(), sandbox.push(&format!("{command} --out json")).json());
    }
}

#[test]
fn junit_tells_failures_from_hosts_without_a_result() {
    let sandbox = fleet(2);
    add_unreachable(&sandbox);
    sandbox.write(
        "site.sls",
        &format!("{SITE}\n{{% if grains.number == 2 %}}odd: no.such{{% endif %}}"),
    );
    let run = sandbox.push("apply site --out junit").exits(1);
    let report = xml(&run);
    assert_eq!(totals(&report), ["5", "1", "2", "0"]);
    assert_eq!(cases_with(&report, "failure"), ["web001/test.fail_without_changes bad"]);
    assert_eq!(cases_with(&report, "error"), ["web002/apply", "down/apply"]);
    let failure = report.descendants().find(|node| node.has_tag_name("failure")).unwrap();
    let place = ["file", "line"].map(|name| failure.parent().unwrap().attribute(name).unwrap());
    assert_eq!((place, failure.attribute("message")), (["site.sls", "3"], Some("Failure!")));

    let run = sandbox
        .push("apply site -t web001,down --fail-on-change --skip-unreachable --out junit")
        .exits(2);
    assert_eq!(totals(&xml(&run)), ["4", "2", "0", "1"]);
    let run = sandbox.push("check site -t 'web*' --out junit").exits(1);
    assert_eq!(cases_with(&xml(&run), "error"), ["web002/check"]);
    let run = sandbox.push("run 'web*' 'exit 4' --out junit").exits(2);
    assert_eq!(cases_with(&xml(&run), "failure"), ["web001/run", "web002/run"]);
}

#[test]
fn junit_and_jsonl_name_the_hosts_of_each_step() {
    let sandbox = fleet(1);
    sandbox
        .write("site.sls", SITE)
        .write("deploy.sls", "roll: {salt.state: [tgt: '*', sls: site]}");
    let run = sandbox.push("orchestrate deploy --out junit").exits(2);
    let failed = ["controller/salt.state roll", "roll: web001/test.fail_without_changes bad"];
    assert_eq!(cases_with(&xml(&run), "failure"), failed);

    let events = events(&sandbox.push("orchestrate deploy --out jsonl").exits(2).stdout);
    let hosts = events.iter().filter(|event| event["event"] == "host");
    let hosts: Value = hosts.map(|event| json!([event["step"], event["host"]])).collect();
    assert_eq!(hosts, json!([[["roll"], "web001"], [null, "controller"]]));
}

#[test]
fn junit_is_valid_whatever_hosts_print() {
    let sandbox = named(&["<a b=\"c\">&"]);
    write_hostile(&sandbox);
    let run = sandbox.push("apply hostile --out junit").exits(2);
    let report = xml(&run);
    let failure = report.descendants().find(|node| node.has_tag_name("failure")).unwrap();
    assert!(failure.text().unwrap().contains("<script>document.title='planted'</script>"), "{run}");
    assert_eq!(failure.parent().unwrap().attribute("classname"), Some("<a b=\"c\">&"));

    std::fs::write(sandbox.path("bytes"), (0..=255).collect::<Vec<u8>>()).unwrap();
    let run =
        sandbox.push(&format!("run '*' 'cat {}' --out junit", sandbox.path("bytes").display()));
    assert_eq!(totals(&xml(&run.exits(0))), ["1", "0", "0", "0"]);

    let run =
        sandbox.push(r#"run '*' 'printf "a\tb\n::error::c\357\277\277"' --out junit"#).exits(0);
    let report = xml(&run);
    let printed = report.descendants().find(|node| node.has_tag_name("system-out")).unwrap();
    assert_eq!(printed.text(), Some("a\tb\n::error::c\\u{ffff}\n"));
    assert!(!run.stdout.contains("\n::"), "{run}");
}

#[test]
fn each_format_still_parses_when_the_job_never_starts() {
    let sandbox = fleet(1);
    for (command, cause) in [
        ("apply site --frobnicate", "--frobnicate"),
        ("apply site -i nowhere", "nowhere"),
        ("check site -i nowhere", "nowhere"),
        ("run nobody true", "no host matches"),
        ("run G@kernel:Plan9 true", "no host matches"),
        ("jobs show 404", "404"),
    ] {
        let run = |format| sandbox.push(&format!("{command} --out {format}")).exits(1).warns(cause);
        assert_eq!([run("terse").stdout, run("yaml").stdout], ["", "{}\n"], "{command}");
        let junit = run("junit").prints(cause);
        assert_eq!(totals(&xml(&junit)), ["1", "0", "1", "0"], "{command}");
        let events = events(&run("jsonl").stdout);
        let [.., error, end] = &events[..] else { panic!("{command}") };
        assert!(error["message"].as_str().unwrap().contains(cause), "{command}");
        assert_eq!(json!([end["event"], end["exit"]]), json!(["end", 1]));
    }
}
