//! A job's log. Only the job's controller can add to it.

use std::sync::Arc;

use sqlx::any::AnyRow;
use sqlx::{AnyConnection, AssertSqlSafe, Row};

use crate::{Durability, Error, Store, now};

/// To a statement, and to a page that is read.
const ENTRIES_AT_ONCE: usize = 32;

pub struct LogEntry {
    /// Counts up from 1, so that writing an entry twice does no harm.
    pub position: i64,
    pub kind: LogKind,
    pub body: String,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum LogKind {
    Result,
    /// Stands in for a result that is still to come.
    Progress,
    /// For resuming.
    Checkpoint,
}

impl LogKind {
    const ALL: [Self; 3] = [Self::Result, Self::Progress, Self::Checkpoint];

    fn keyword(self) -> &'static str {
        match self {
            Self::Result => "result",
            Self::Progress => "progress",
            Self::Checkpoint => "checkpoint",
        }
    }
}

/// What one write adds to a job.
pub struct Appendix {
    pub job: String,
    pub controller: String,
    pub entries: Vec<LogEntry>,
    pub end: Option<End>,
}

#[derive(Clone, Copy)]
pub struct End {
    pub exit_status: i64,
    /// Otherwise its request is deleted.
    pub may_be_retried: bool,
}

impl Store {
    /// False, with nothing written, if the job is no longer this controller's.
    pub async fn append_to_job(
        &self,
        appendix: Arc<Appendix>,
        durability: Durability,
    ) -> Result<bool, Error> {
        self.write(durability, appendix, |appendix, database| Box::pin(append(appendix, database)))
            .await
    }

    /// The next few entries. None means that there are no more.
    pub async fn job_log(
        &self,
        job: &str,
        after: i64,
        with_checkpoints: bool,
    ) -> Result<Vec<LogEntry>, Error> {
        let page = sqlx::query(
            "SELECT position, kind, body FROM job_log
             WHERE job = $1 AND position > $2 AND kind <> $3 ORDER BY position LIMIT $4",
        );
        let unwanted = if with_checkpoints { "" } else { LogKind::Checkpoint.keyword() };
        let page = page.bind(job).bind(after).bind(unwanted).bind(ENTRIES_AT_ONCE as i64);
        self.read(page.try_map(entry).fetch_all(self.pool())).await
    }
}

fn entry(row: AnyRow) -> Result<LogEntry, sqlx::Error> {
    let keyword: &str = row.try_get("kind")?;
    let kind = LogKind::ALL.into_iter().find(|kind| kind.keyword() == keyword);
    Ok(LogEntry {
        position: row.try_get("position")?,
        kind: kind.ok_or_else(|| sqlx::Error::Decode(format!("no kind '{keyword}'").into()))?,
        body: row.try_get("body")?,
    })
}

async fn append(appendix: &Appendix, database: &mut AnyConnection) -> Result<bool, Error> {
    let Appendix { job, controller, entries, end } = appendix;
    // This also locks the row, so nobody takes the job over before the commit.
    let fence = match end {
        None => sqlx::query("UPDATE jobs SET ended = ended WHERE id = $1 AND controller = $2"),
        Some(_) => sqlx::query(
            "UPDATE jobs SET ended = $3, expires = $3 + keep, exit_status = $4
             WHERE id = $1 AND controller = $2",
        ),
    };
    let mut fence = fence.bind(job).bind(controller);
    if let Some(end) = end {
        fence = fence.bind(now()).bind(end.exit_status);
    }
    if fence.execute(&mut *database).await?.rows_affected() == 0 {
        return Ok(false);
    }
    insert(database, job, entries).await?;
    if let Some(end) = end {
        let scaffolding = sqlx::query("DELETE FROM job_log WHERE job = $1 AND kind <> 'result'");
        scaffolding.bind(job).execute(&mut *database).await?;
        if !end.may_be_retried {
            let request = sqlx::query("DELETE FROM job_requests WHERE job = $1");
            request.bind(job).execute(database).await?;
        }
    }
    Ok(true)
}

pub(super) async fn insert(
    database: &mut AnyConnection,
    job: &str,
    entries: &[LogEntry],
) -> Result<(), Error> {
    for entries in entries.chunks(ENTRIES_AT_ONCE) {
        let row =
            |index| format!("($1, ${}, ${}, ${})", 3 * index + 2, 3 * index + 3, 3 * index + 4);
        let rows = (0..entries.len()).map(row).collect::<Vec<_>>().join(", ");
        let sql = format!(
            "INSERT INTO job_log (job, position, kind, body) VALUES {rows} ON CONFLICT DO NOTHING"
        );
        let mut insert = sqlx::query(AssertSqlSafe(sql)).bind(job);
        for entry in entries {
            insert = insert.bind(entry.position).bind(entry.kind.keyword()).bind(&entry.body);
        }
        insert.execute(&mut *database).await?;
    }
    Ok(())
}
