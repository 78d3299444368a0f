//! The reactor's stats in Prometheus's text format.

use push_store::QueueStats;

use super::tally::Tally;

pub(super) const CONTENT_TYPE: &str = "text/plain; version=0.0.4; charset=utf-8";

pub(super) fn render(stats: &QueueStats, tally: &Tally) -> String {
    let QueueStats { queued, running, done, failed, ignored, dismissed, .. } = *stats;
    let QueueStats { accepted, merged, refused, oldest_wait, reactors, .. } = *stats;
    let reactions = [
        ("queued", queued),
        ("running", running),
        ("done", done),
        ("failed", failed),
        ("ignored", ignored),
        ("dismissed", dismissed),
    ];
    let events = [("accepted", accepted), ("merged", merged), ("refused", refused)];
    let wait = vec![format!(" {}", oldest_wait.as_secs_f64())];
    [
        family("push_reactions", "Reactions in each state.", by("state", &reactions)),
        family("push_reaction_oldest_wait_seconds", "Of the oldest queued reaction.", wait),
        family("push_events_total", "Events offered to the queue.", by("outcome", &events)),
        family("push_reactors", "Reactors that are alive.", vec![format!(" {reactors}")]),
        family(
            "push_http_requests_total",
            "Events and refusals here.",
            by("outcome", &tally.totals()),
        ),
    ]
    .concat()
}

fn by(label: &str, counts: &[(&str, u64)]) -> Vec<String> {
    counts.iter().map(|(value, count)| format!("{{{label}=\"{value}\"}} {count}")).collect()
}

fn family(name: &str, help: &str, samples: Vec<String>) -> String {
    let kind = if name.ends_with("_total") { "counter" } else { "gauge" };
    let samples: String = samples.iter().map(|sample| format!("{name}{sample}\n")).collect();
    format!("# HELP {name} {help}\n# TYPE {name} {kind}\n{samples}")
}
