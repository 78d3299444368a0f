//! `push event`: putting events in the stream, and following it.

use std::ffi::OsString;
use std::io::{self, Read};
use std::os::unix::ffi::OsStringExt;

use clap::{Args, Subcommand, ValueEnum};
use push_executor::{Exit, Jobs, Published, ReactorConfig, Tail, Value, map, outside_event};

use crate::options::{StoreAccess, wants_secrets_shown};
use crate::session;
use crate::ui::escape;
use crate::ui::terminal::{Failure, Terminal};

/// More than any event may have, so that endless input is refused as too large.
const MAX_INPUT_BYTES: u64 = 2 << 20;

#[derive(Subcommand)]
#[command(after_help = "Examples:\n  push event send host/up -c /etc/push\n  push event tail")]
pub(crate) enum Command {
    /// Send an event; it is on disk when this returns, whether or not a reactor runs
    #[command(after_help = r#"Examples:
  push event send host/up '{"id": "web1"}' -c /etc/push
  push event send app/released - --idempotency-key v1.4 <release.json"#)]
    Send(SendArgs),
    /// Print events as they come
    #[command(after_help = "Examples:
  push event tail 'salt/job/*'
  push event tail --after 0 --no-follow --out jsonl")]
    Tail(TailArgs),
}

#[derive(Args)]
pub(crate) struct SendArgs {
    /// Such as host/up
    tag: String,
    /// The event's data: an object, or - to read one from stdin [default: {}]
    #[arg(value_name = "JSON")]
    data: Option<OsString>,
    /// A repeat of this tag and key is merged into the first event
    #[arg(long, visible_alias = "key", value_name = "KEY")]
    idempotency_key: Option<String>,
    /// The form of the answer
    #[arg(long, value_name = "FORMAT", default_value = "text")]
    out: Format,
    #[command(flatten)]
    store: StoreAccess,
}

#[derive(Args)]
pub(crate) struct TailArgs {
    /// Only the tags that match
    #[arg(value_name = "GLOB", default_value = "*")]
    tags: String,
    /// Begin after this event; 0 for all that are kept [default: the newest]
    #[arg(long, value_name = "ID", value_parser = clap::value_parser!(i64).range(0..))]
    after: Option<i64>,
    /// Stop after this many
    #[arg(long, value_name = "N")]
    count: Option<u64>,
    /// Stop at the newest event; without --after, begin at the oldest
    #[arg(long)]
    no_follow: bool,
    /// The form of each event
    #[arg(long, value_name = "FORMAT", default_value = "text")]
    out: Format,
    /// Print secrets as they are [also: PUSH_SHOW_SECRETS=1]
    #[arg(long)]
    show_secrets: bool,
    #[command(flatten)]
    store: StoreAccess,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum Format {
    /// For people
    Text,
    /// An object on a line
    Json,
    /// The same
    Jsonl,
}

impl Command {
    pub(crate) fn run(self, terminal: &Terminal) -> Result<Exit, Failure> {
        session::block_on(async {
            match self {
                Self::Send(args) => args.send(terminal).await?,
                Self::Tail(args) => args.follow(terminal).await?,
            }
            Ok(Exit::Success)
        })
    }
}

impl SendArgs {
    async fn send(self, terminal: &Terminal) -> Result<(), Failure> {
        let mut data = self.data.unwrap_or_default().into_vec();
        if data == b"-" {
            data.clear();
            let read = io::stdin().take(MAX_INPUT_BYTES).read_to_end(&mut data);
            read.map_err(|error| format!("cannot read stdin: {error}"))?;
        }
        let settings = self.store.settings();
        let config = ReactorConfig::load(settings.config_dir.as_deref())?;
        let (jobs, key) = (Jobs::open(&settings).await?, self.idempotency_key.as_deref());
        let mut event = outside_event(&self.tag, &data, key, &config, jobs.cipher())?;
        event.depth = push_executor::inherited_depth();
        let receipt = jobs.store().publish(event).await?;
        let (id, merged, queued) = (receipt.id, receipt.merged, receipt.queued);
        let answer = match self.out {
            Format::Json | Format::Jsonl => {
                json_line(&map! { "id" => id, "merged" => merged, "queued" => queued }.into())
            }
            Format::Text if merged => format!("event {id} already has this tag and key\n"),
            Format::Text if queued => format!("event {id} is queued\n"),
            Format::Text => format!("event {id} is in the stream; no reaction matches its tag\n"),
        };
        terminal.result(&answer);
        Ok(())
    }
}

impl TailArgs {
    async fn follow(self, terminal: &Terminal) -> Result<(), Failure> {
        let mut settings = self.store.settings();
        settings.show_secrets = self.show_secrets || wants_secrets_shown();
        let after = self.after.or(self.no_follow.then_some(0));
        let mut tail = Tail::open(&settings, &self.tags, after).await?;
        match self.no_follow {
            true => tail.stop_following().await?,
            false => terminal
                .notice(format_args!("following the stream after event {}", tail.position())),
        }
        for _ in 0..self.count.unwrap_or(u64::MAX) {
            let Some(event) = tail.next().await? else { break };
            print(event, self.out, terminal);
            if terminal.is_broken() {
                break;
            }
        }
        Ok(())
    }
}

fn print(event: Published, format: Format, terminal: &Terminal) {
    let Published { id, time, tag, data, depth, .. } = event;
    if format == Format::Text {
        let line = format!("{tag}\t{}", json_line(&data).trim_end());
        return terminal.stdout().plain(0, line);
    }
    let time = jiff::Timestamp::try_from(time).ok().map(|time| format!("{time:.3}"));
    let event: Value =
        map! { "id" => id, "time" => time, "tag" => tag, "data" => data, "depth" => depth }.into();
    terminal.result(&json_line(&event));
}

fn json_line(value: &Value) -> String {
    escape::data(&serde_json::to_string(value).unwrap_or_default()) + "\n"
}
