//! What `push check` found, in every format but the default. A host's value is its list of messages.

use std::time::Duration;

use itertools::Itertools;
use push_executor::{Exit, Findings, Map, Value, Verdict};

use super::json::object::Object;
use super::junit::Junit;
use super::labels::keyword;
use super::view::{Body, View};
use super::{Format, JobDescription, Kind, ReportContext, jsonl, yaml};
use crate::ui::host_ranges::folded;
use crate::ui::terminal::Terminal;

pub(crate) fn print(findings: &Findings, format: Format, terminal: &Terminal) {
    let mut lists = vec![Vec::new(); findings.hosts.len()];
    for (problem, hosts) in &findings.problems {
        for host in hosts.iter().filter_map(|host| findings.hosts.get_index_of(host)) {
            lists[host].push(problem.to_string());
        }
    }
    let hosts = findings.hosts.keys().map(|host| &**host).zip(lists);
    match format {
        Format::Highstate | Format::Terse => {
            let mut page = terminal.stdout();
            for (problem, hosts) in &findings.problems {
                page.plain(0, format_args!("{}: {problem}", folded(hosts)));
            }
        }
        Format::Markdown => {
            let lines = findings
                .problems
                .iter()
                .map(|(problem, hosts)| format!("{}: {problem}\n", folded(hosts)));
            super::text::markdown::code_block(&mut terminal.stdout(), &lines.collect::<String>());
        }
        Format::Json => {
            let mut object = Object::default();
            for (position, (host, list)) in hosts.enumerate() {
                object.add(position, host, &list.into(), terminal);
            }
            object.close(terminal);
        }
        Format::Yaml => {
            yaml::document(&mut terminal.stdout(), hosts.collect::<Map>().into(), terminal)
        }
        Format::Jsonl => as_events(hosts.collect(), terminal),
        Format::Junit => {
            let job = JobDescription { kind: Kind::Check, ..JobDescription::default() };
            let (mut junit, context) = (Junit::new(), ReportContext::new(job, terminal));
            for (host, list) in hosts {
                let (verdict, body) = (verdict(&list), Body::Refused(list));
                junit.add(
                    host,
                    &View { verdict, body, states: Vec::new() },
                    Duration::ZERO,
                    &context,
                );
            }
            junit.print(Duration::ZERO, &context);
        }
    }
}

fn as_events(hosts: Vec<(&str, Vec<String>)>, terminal: &Terminal) {
    let ids: Value = hosts.iter().map(|(host, _)| *host).collect();
    jsonl::start(Kind::Check.keyword(), None, false, ids, terminal);
    let groups = hosts.iter().map(|(host, list)| (verdict(list), *host)).into_group_map();
    for (host, list) in hosts {
        let fields = jsonl::host_fields(host, verdict(&list), Duration::ZERO, list.into());
        jsonl::print("host", fields, terminal);
    }
    let exit = if groups.contains_key(&Verdict::Refused) { Exit::Refused } else { Exit::Success };
    let groups = groups.into_iter().sorted().map(|(verdict, hosts)| (keyword(verdict), hosts));
    jsonl::end(exit, Duration::ZERO, groups.collect(), terminal);
}

fn verdict(problems: &[String]) -> Verdict {
    if problems.is_empty() { Verdict::Succeeded } else { Verdict::Refused }
}
