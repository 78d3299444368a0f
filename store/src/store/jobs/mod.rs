//! Jobs: a row each, what it takes to run them again, and a log. The executor gives all that meaning.

mod log;
mod pruning;

use sqlx::Row;
use sqlx::any::AnyRow;

use super::Store;
use crate::database::writer::Durability;
use crate::error::Error;

pub use log::{JobDescription, JobEnd, JobUpdate, LogEntry, LogKind};

pub struct NewJob {
    pub id: String,
    pub header: String,
    pub request: String,
    pub controller: String,
    pub started: i64,
    /// Milliseconds. `None` is for ever.
    pub keep: Option<i64>,
    pub log: Vec<LogEntry>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct JobRow {
    pub id: String,
    pub header: String,
    pub controller: Option<String>,
    pub started: i64,
    pub ended: Option<i64>,
    pub exit_status: Option<i64>,
}

impl JobRow {
    fn read(row: AnyRow) -> Result<Self, sqlx::Error> {
        Ok(Self {
            id: row.try_get("id")?,
            header: row.try_get("header")?,
            controller: row.try_get("controller")?,
            started: row.try_get("started")?,
            ended: row.try_get("ended")?,
            exit_status: row.try_get("exit_status")?,
        })
    }
}

impl Store {
    /// False if the id is taken.
    pub fn begin_job(
        &self,
        job: NewJob,
        durability: Durability,
    ) -> impl Future<Output = Result<bool, Error>> + use<> {
        self.write(durability, job, |job, database| {
            Box::pin(async move {
                let insert = sqlx::query(
                    "INSERT INTO jobs (id, header, controller, started, keep, expires)
                     VALUES ($1, $2, $3, $4, $5, $4 + $5) ON CONFLICT DO NOTHING",
                );
                let insert = insert.bind(&job.id).bind(&job.header).bind(&job.controller);
                let insert = insert.bind(job.started).bind(job.keep);
                if insert.execute(&mut *database).await?.rows_affected() == 0 {
                    return Ok(false);
                }
                let request =
                    sqlx::query("INSERT INTO job_requests (job, request) VALUES ($1, $2)");
                request.bind(&job.id).bind(&job.request).execute(&mut *database).await?;
                log::insert(database, &job.id, &job.log).await?;
                Ok(true)
            })
        })
    }

    /// Passes an unfinished job on, if `from` still has it. Of several who try, one succeeds.
    pub async fn hand_over_job(
        &self,
        id: &str,
        from: Option<&str>,
        to: Option<&str>,
    ) -> Result<bool, Error> {
        let data = (id.to_owned(), from.map(String::from), to.map(String::from));
        self.write(Durability::PowerCut, data, |(id, from, to), database| {
            Box::pin(async move {
                let update = sqlx::query(
                    "UPDATE jobs SET controller = $3
                     WHERE id = $1 AND controller IS NOT DISTINCT FROM $2 AND ended IS NULL",
                );
                let update = update.bind(id).bind(from.as_deref()).bind(to.as_deref());
                Ok(update.execute(database).await?.rows_affected() == 1)
            })
        })
        .await
    }

    /// Leaves word for whichever controller has the job, now or later.
    pub async fn request_kill(&self, id: &str) -> Result<(), Error> {
        self.write(Durability::PowerCut, id.to_owned(), |id, database| {
            Box::pin(async move {
                let update = sqlx::query(
                    "UPDATE jobs SET kill_requested = 1 WHERE id = $1 AND ended IS NULL",
                );
                update.bind(id).execute(database).await?;
                Ok(())
            })
        })
        .await
    }

    pub async fn jobs_to_kill(&self, controller: &str) -> Result<Vec<String>, Error> {
        let ids = sqlx::query_scalar(
            "SELECT id FROM jobs WHERE controller = $1 AND kill_requested = 1 AND ended IS NULL",
        );
        self.read(ids.bind(controller).fetch_all(self.pool())).await
    }

    pub async fn job(&self, id: &str) -> Result<Option<JobRow>, Error> {
        let row = sqlx::query(
            "SELECT id, header, controller, started, ended, exit_status FROM jobs WHERE id = $1",
        );
        self.read(row.bind(id).try_map(JobRow::read).fetch_optional(self.pool())).await
    }

    /// The newest first.
    pub async fn jobs(&self, limit: i64) -> Result<Vec<JobRow>, Error> {
        let rows = sqlx::query(
            "SELECT id, header, controller, started, ended, exit_status FROM jobs
             ORDER BY started DESC, id DESC LIMIT $1",
        );
        self.read(rows.bind(limit).try_map(JobRow::read).fetch_all(self.pool())).await
    }

    /// The ids of the jobs whose header has this text, and maybe of others: it is a `LIKE` pattern.
    pub async fn jobs_with_header_text(&self, text: &str) -> Result<Vec<String>, Error> {
        let ids = sqlx::query_scalar("SELECT id FROM jobs WHERE header LIKE $1 ORDER BY started");
        self.read(ids.bind(format!("%{text}%")).fetch_all(self.pool())).await
    }

    pub async fn job_request(&self, id: &str) -> Result<Option<String>, Error> {
        let request = sqlx::query_scalar("SELECT request FROM job_requests WHERE job = $1");
        self.read(request.bind(id).fetch_optional(self.pool())).await
    }
}
