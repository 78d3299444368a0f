//! Ending a job from outside its process.

use std::sync::Arc;
use std::time::Duration;

use push_store::Durability;
use tokio::time::{Instant, sleep};

use super::jobs::CONTROLLER_DIED;
use super::stored::LogRecord;
use super::tally::Tally;
use super::{JobInfo, JobStatus, Jobs};
use crate::model::{Brake, Error, JobId, Status, Summary};

const POLL: Duration = Duration::from_millis(50);

impl Jobs {
    /// Has a job's controller [abort](Brake::abort) it, wherever that runs, and waits for that.
    ///
    /// Gives [`JobStatus::Running`] if the controller has not obeyed within the store's timeout;
    /// the request stands. Gives [`JobStatus::Dead`] if it had died: then nothing could end the
    /// job's commands, and the job is only closed as interrupted, so that nobody resumes it.
    pub async fn kill(&self, id: &JobId) -> Result<JobStatus, Error> {
        self.ask(self.store().request_kill(id.as_str())).await?;
        let deadline = Instant::now() + self.store().config().timeout;
        let mut info = self.get(id).await?;
        loop {
            match info.status {
                JobStatus::Running if Instant::now() < deadline => {}
                JobStatus::Dead => match self.close(&info).await {
                    // Somebody resumed it first, and will find the request.
                    Err(Error::JobRunning(_)) => {}
                    closed => return closed.map(|()| JobStatus::Dead),
                },
                status => return Ok(status),
            }
            sleep(POLL).await;
            info = self.get_again(&info).await?;
        }
    }

    async fn close(&self, dead: &JobInfo) -> Result<(), Error> {
        let mut claim = self.take_over(dead, &Brake::new()).await?;
        let mut tally = Tally::default();
        let mut position = self.read_log(&dead.id, |entry| tally.note(&entry)).await?;
        let reports = tally.give_up(Status::Unknown, CONTROLLER_DIED).into_iter();
        let summary = Summary { interrupted: true, ..tally.summary(&dead.job) };
        let end = claim.update(&mut position, reports.map(LogRecord::Finished), Some(&summary))?;
        self.ask(self.store().append_to_job(Arc::new(end), Durability::PowerCut)).await?;
        claim.is_open = false;
        Ok(())
    }
}
