//! A job's log. Only the job's controller can add to it.

use std::sync::Arc;

use futures::TryStreamExt;
use sqlx::any::AnyRow;
use sqlx::{AnyConnection, AssertSqlSafe, Row};

use crate::database::now;
use crate::database::writer::Durability;
use crate::error::Error;
use crate::store::Store;

/// To a statement, and to a page that is read.
const ROWS_AT_ONCE: usize = 32;
/// The drivers copy what they are given several times over.
const PIECE_BYTES: usize = 128 << 10;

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
pub struct JobUpdate {
    pub job: String,
    pub controller: String,
    pub entries: Vec<LogEntry>,
    /// In place of the one that it has.
    pub description: Option<JobDescription>,
    pub end: Option<JobEnd>,
}

pub struct JobDescription {
    pub header: String,
    pub request: String,
}

#[derive(Clone, Copy)]
pub struct JobEnd {
    pub exit_status: i64,
    /// Otherwise its request is deleted.
    pub may_be_retried: bool,
}

impl Store {
    /// False, with nothing written, if the job is no longer this controller's.
    pub async fn append_to_job(
        &self,
        update: Arc<JobUpdate>,
        durability: Durability,
    ) -> Result<bool, Error> {
        self.write(durability, update, |update, database| Box::pin(append(update, database))).await
    }

    /// The next few entries. None means that there are no more.
    pub async fn job_log(
        &self,
        job: &str,
        after: i64,
        with_checkpoints: bool,
    ) -> Result<Vec<LogEntry>, Error> {
        // Each entry's last piece, so that an entry is in a page whole or not at all.
        let page = sqlx::query(
            "SELECT position, kind, body, (SELECT max(piece) FROM job_log AS pieces
                 WHERE pieces.job = job_log.job AND pieces.position = job_log.position) AS earlier
             FROM job_log WHERE job = $1 AND position > $2 AND kind <> $3 AND piece = 0
             ORDER BY position LIMIT $4",
        );
        let unwanted = if with_checkpoints { "" } else { LogKind::Checkpoint.keyword() };
        let page = page.bind(job).bind(after).bind(unwanted).bind(ROWS_AT_ONCE as i64);
        let mut entries = Vec::new();
        for (mut entry, earlier) in self.read(page.try_map(entry).fetch_all(self.pool())).await? {
            if earlier == 0 {
                entries.push(entry);
                continue;
            }
            let pieces = sqlx::query_scalar::<_, String>(
                "SELECT body FROM job_log WHERE job = $1 AND position = $2 ORDER BY piece DESC",
            );
            let pieces = pieces.bind(job).bind(entry.position).fetch(self.pool());
            entry.body = self.read(pieces.try_collect()).await?;
            // It is empty if it was deleted meanwhile. If not, it is enough for one page.
            if !entry.body.is_empty() {
                entries.push(entry);
                break;
            }
        }
        Ok(entries)
    }
}

/// With the number of its pieces that this row lacks.
fn entry(row: AnyRow) -> Result<(LogEntry, i64), sqlx::Error> {
    let keyword: &str = row.try_get("kind")?;
    let kind = LogKind::ALL.into_iter().find(|kind| kind.keyword() == keyword);
    let entry = LogEntry {
        position: row.try_get("position")?,
        kind: kind.ok_or_else(|| sqlx::Error::Decode(format!("no kind '{keyword}'").into()))?,
        body: row.try_get("body")?,
    };
    Ok((entry, row.try_get("earlier")?))
}

async fn append(update: &JobUpdate, database: &mut AnyConnection) -> Result<bool, Error> {
    let JobUpdate { job, controller, entries, description, end } = update;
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
    if let Some(JobDescription { header, request }) = description {
        let update = sqlx::query("UPDATE jobs SET header = $2 WHERE id = $1");
        update.bind(job).bind(header).execute(&mut *database).await?;
        let update = sqlx::query("UPDATE job_requests SET request = $2 WHERE job = $1");
        update.bind(job).bind(request).execute(&mut *database).await?;
    }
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
    let mut rows = Vec::new();
    for entry in entries {
        rows.extend(pieces(&entry.body).into_iter().rev().zip(0_i64..).map(|it| (entry, it)));
    }
    for rows in rows.chunks(ROWS_AT_ONCE) {
        let values = |n| format!("($1, ${}, ${}, ${}, ${})", n + 2, n + 3, n + 4, n + 5);
        let values = (0..rows.len()).map(|row| values(4 * row)).collect::<Vec<_>>().join(", ");
        let sql = format!(
            "INSERT INTO job_log (job, position, piece, kind, body) VALUES {values}
             ON CONFLICT DO NOTHING"
        );
        let mut insert = sqlx::query(AssertSqlSafe(sql)).bind(job);
        for &(entry, (body, piece)) in rows {
            insert = insert.bind(entry.position).bind(piece).bind(entry.kind.keyword()).bind(body);
        }
        insert.execute(&mut *database).await?;
    }
    Ok(())
}

fn pieces(mut body: &str) -> Vec<&str> {
    let mut pieces = Vec::new();
    while !body.is_empty() {
        let piece;
        (piece, body) = body.split_at(body.floor_char_boundary(PIECE_BYTES));
        pieces.push(piece);
    }
    pieces
}
