//! `--report`, as a browser shows it.

use std::os::unix::fs::MetadataExt;

use super::{add_unreachable, fleet, id_to_retry, named, write_hostile};
use crate::support::{Sandbox, Value, json};

const CHROMIUM: &str = "chromium --headless --disable-gpu --disable-quic --no-first-run \
    --disable-background-networking --disable-component-update --disable-sync \
    --user-data-dir=profile --window-size=1200,900";

/// What a script finds in `report.html`. The page's policy is taken out, to let the script run and
/// to show that the page is safe without it.
fn inspect(sandbox: &Sandbox, expression: &str) -> Value {
    let page = sandbox.read("report.html");
    assert!(page.contains("Content-Security-Policy content=\"default-src 'none';"));
    let probe = format!(
        "<script id=probe>
           const all = selector => [...document.querySelectorAll(selector)];
           const texts = selector => all(selector).map(it => it.textContent.trim());
           document.body.textContent = '@@' + encodeURIComponent(JSON.stringify({expression})) + '@@';
         </script>"
    );
    sandbox.write("probed.html", &(page.replace("Content-Security-Policy", "Nothing") + &probe));
    let is_root = sandbox.path("").metadata().unwrap().uid() == 0;
    let sandboxing = if is_root { "--no-sandbox" } else { "" };
    let run = sandbox
        .sh(&format!("HOME=$PWD {CHROMIUM} {sandboxing} --dump-dom \"file://$PWD/probed.html\""));
    let found = run.stdout.split("@@").nth(1).unwrap_or_else(|| panic!("{run}"));
    percent_encoding::percent_decode_str(found).decode_utf8_lossy().parse().unwrap()
}

#[test]
#[ignore = "needs chromium: use tests/run"]
fn a_large_fleet_fits_the_window_with_its_failures_first() {
    let sandbox = fleet(100);
    add_unreachable(&sandbox);
    sandbox.write("motd", "old\n").write(
        "site.sls",
        "
        quiet: test.nop
        motd: {file.managed: [name: '{{ grains.sandbox }}motd', contents: new]}
        check: test.{{ 'fail_without_changes' if grains.number == 70 else 'nop' }}
        ",
    );
    let run = sandbox.push("apply site --test --report report.html --out json").exits(2);
    assert_eq!(run.json().as_object().unwrap().len(), 101);
    let page = inspect(
        &sandbox,
        "{
          columns: texts('#matrix thead th'),
          motd: all('#matrix tbody tr')
            .filter(row => row.textContent.includes('motd')).map(row => [...row.cells].map(it => it.textContent.trim())),
          diff: [texts('#details .red'), texts('#details .green')],
          lanes: all('.lanes i.run').filter(bar => bar.offsetWidth > 0).length,
          broken: all('a').filter(link => !document.getElementById(link.getAttribute('href').slice(1))).length,
          fetched: performance.getEntriesByType('resource').length,
          overflows: [document.documentElement, ...all('.scroll')].some(it => it.scrollWidth > it.clientWidth),
          hidden: (all('#quiet')[0].click(), all('#matrix tbody tr').filter(row => !row.offsetHeight).length),
        }",
    );
    let expected = json!({
        "columns": ["State", "web070 1 host", "down 1 host", "web[001-069,071-100] 99 hosts"],
        "motd": [["file.managed motd site.sls:2", "would change", "", "would change"]],
        "diff": [["-old"], ["+new"]],
        "lanes": 101,
        "broken": 0,
        "fetched": 0,
        "overflows": false,
        "hidden": 2,
    });
    assert_eq!(page, expected);
}

#[test]
#[ignore = "needs chromium: use tests/run"]
fn hosts_text_stays_text() {
    let sandbox = named(&["\"><img src=x id=planted>'"]);
    write_hostile(&sandbox);
    sandbox.push("apply hostile --report report.html").exits(2);
    let page = inspect(
        &sandbox,
        "[document.title, all('script, img, h3 b b, [onerror]').map(it => it.id), document.body.innerText]",
    );
    assert_eq!(json!([page[0], page[1]]), json!(["push apply hostile", ["probe"]]));
    for text in [
        "</table><script>document.title='planted'</script>",
        "<img src=x id=planted>",
        "<b>id</b>",
        "]]> &amp;",
    ] {
        assert!(page[2].as_str().unwrap().contains(text), "{text} in {page}");
    }
}

#[test]
fn a_stored_orchestration_has_a_report_with_the_hosts_of_its_steps() {
    let sandbox = fleet(4);
    sandbox.write("site.sls", "bad: test.fail_without_changes");
    sandbox.write("deploy.sls", "roll: {salt.state: [tgt: '*', sls: site]}");
    let run = sandbox.push("orchestrate deploy").exits(2);
    sandbox.push(&format!("jobs show {} --report report.html", id_to_retry(&run.stdout))).exits(2);
    let page = sandbox.read("report.html");
    for text in
        ["roll › test.fail_without_changes bad", "web[001-004]", "<b>web003</b>", "deploy.sls:1"]
    {
        assert!(page.contains(text), "{text} in {page}");
    }
}

#[test]
fn a_report_is_never_stale_and_one_that_cannot_be_written_is_an_error() {
    let sandbox = fleet(1);
    sandbox.write("site.sls", "touch {{ grains.sandbox }}ran: cmd.run");
    sandbox.push("apply site --report nowhere/report.html").exits(1).warns("nowhere/report.html");
    sandbox.push("apply --report site.sls").exits(1).warns("ends in .html");
    assert!(!sandbox.path("ran").exists() && sandbox.read("site.sls").contains("cmd.run"));

    for (mistake, cause) in [("-t nobody", "no host matches"), ("test=Ture", "True or False")] {
        sandbox
            .write("report.html", "all is well")
            .push(&format!("apply site {mistake} --report report.html"))
            .exits(1);
        assert!(sandbox.read("report.html").contains(cause));
    }
    sandbox.sh("ln -s /dev/full full.html").exits(0);
    sandbox.push("apply site --report full.html").exits(1).warns("could not write full.html");
}
