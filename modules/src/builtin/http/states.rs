//! States that pass if a server answers as expected.

use std::time::{Duration, Instant};

use push_compiler::regex::{Flags, Regex, escape};
use push_value::Map;

use super::Request;
use crate::args::Arguments;
use crate::builtin::define;
use crate::facts::{Facts, PlanError};
use crate::host::Host;
use crate::plan::{Definition, Plan, State};
use crate::result::{Error, StateReturn};

pub(crate) const STATES: &[Definition] = &[
    define!(
        "http.query",
        "Requests the URL `name` from the host, and fails unless the answer is as expected.",
        |a| Query::parse(a, Duration::ZERO)
    ),
    define!(
        "http.wait_for_successful_query",
        "Like `http.query`, again and again until it passes.",
        |a| Query::parse(a, Duration::from_secs(300))
    ),
];

struct Query {
    url: String,
    request: Request,
    /// Each as it was given, and as a pattern.
    text: Option<(String, Regex)>,
    status: Option<(String, Regex)>,
    /// Whether the body of an answer from 300 up may match.
    reads_errors: bool,
    patience: Duration,
    interval: Duration,
}

impl Query {
    fn parse(arguments: &mut Arguments, patience: Duration) -> Self {
        let text = arguments.text("match", "A text that the body must hold.");
        let is_pattern = arguments
            .text("match_type", "`pcre`, if `match` is a regular expression.")
            .is_some_and(|it| it == "pcre");
        let text = text.and_then(|text| {
            let source = if is_pattern { text.clone() } else { escape(&text) };
            Some((text, pattern(arguments, "match", &source)?))
        });
        let statuses =
            arguments.list("status", "The status that the answer must have, or a list of them.");
        let is_pattern = arguments
            .text("status_type", "`pcre`, if `status` is a regular expression.")
            .is_some_and(|it| it == "pcre");
        let status = Some(statuses).filter(|all| !all.is_empty()).and_then(|all| {
            let exact = all.iter().map(|it| escape(it)).collect::<Vec<_>>().join("|");
            let source = if is_pattern { all.join("|") } else { format!("^(?:{exact})$") };
            Some((all.join(" or "), pattern(arguments, "status", &source)?))
        });
        if arguments.peek("match").or(arguments.peek("status")).is_none() {
            arguments.reject("status", "one of `match` and `status` is required");
        }
        arguments.ignored(&["decode", "decode_type", "headers", "text", "test_url"]);
        Self {
            url: arguments.name(),
            request: Request::parse(arguments.name(), arguments),
            text,
            status,
            reads_errors: arguments
                .flag("raise_error", "`False` lets `match` see the body of an answer from 300 up.")
                == Some(false),
            patience: arguments
                .seconds(
                    "wait_for",
                    "Seconds to go on trying. By default 300 for the state that waits.",
                )
                .unwrap_or(patience),
            interval: arguments
                .seconds("request_interval", "Seconds between tries. By default 0.2.")
                .unwrap_or(Duration::from_millis(200)),
        }
    }

    /// What is wrong with one answer, if anything.
    async fn complaint(&self, host: &Host) -> Result<Option<String>, Error> {
        let response = match self.request.clone().send(host).await? {
            Ok(response) => response,
            Err(reason) => return Ok(Some(reason)),
        };
        let misses = |pattern: &Regex, text: &str| {
            pattern.is_match(text).map(|is_found| !is_found).map_err(Error::failed)
        };
        Ok(match (&self.status, &self.text) {
            (Some((wanted, pattern)), _) if misses(pattern, &response.status.to_string())? => {
                Some(format!("the status is {}, not {wanted}", response.status))
            }
            (_, Some(_)) if !self.reads_errors && response.error().is_some() => response.error(),
            (_, Some((wanted, pattern))) if misses(pattern, &response.body)? => {
                Some(format!("the body does not match {wanted:?}"))
            }
            _ => None,
        })
    }

    async fn run(&self, host: Host) -> Result<StateReturn, Error> {
        let began = Instant::now();
        while let Some(complaint) = self.complaint(&host).await? {
            if began.elapsed() >= self.patience {
                return Ok(StateReturn::failed(complaint));
            }
            tokio::time::sleep(self.interval).await;
        }
        Ok(StateReturn::unchanged(format!("{} answered as expected", self.url)))
    }
}

fn pattern(arguments: &mut Arguments, name: &'static str, source: &str) -> Option<Regex> {
    Regex::new(source, Flags::default())
        .map_err(|error| arguments.reject(name, error.to_string()))
        .ok()
}

impl State for Query {
    fn plan(&self, _: &Facts) -> Result<Plan<'_>, PlanError> {
        let predicted =
            StateReturn::pending(format!("{} would be requested", self.url), Map::new());
        Ok(Plan::opaque(predicted, |host| self.run(host)))
    }
}
