//! Telling which limit a host is waiting on, so that none holds work up unseen.

use std::convert::Infallible;
use std::pin::pin;
use std::time::Duration;

use push_transport::Session;
use tokio::time::timeout;

use super::host_run::HostRun;
use crate::model::Event;

/// A host that is let in sooner than this was not held.
const NOTICEABLE: Duration = Duration::from_millis(250);

impl HostRun<'_> {
    pub(crate) async fn reporting_queue<T>(&self, admission: impl Future<Output = T>) -> T {
        let mut admission = pin!(admission);
        if let Ok(admitted) = timeout(NOTICEABLE, &mut admission).await {
            return admitted;
        }
        self.held_by(Some(self.context.fleet.connections.pool.shortage()));
        let admitted = admission.await;
        self.held_by(None);
        admitted
    }

    pub(crate) async fn report_waits(&self, session: &Session) -> Infallible {
        let (mut waits, mut told) = (session.waits(), None);
        while waits.changed().await.is_ok() {
            let cause = waits.borrow_and_update().first().cloned();
            if std::mem::replace(&mut told, cause.clone()) != cause {
                self.held_by(cause);
            }
        }
        std::future::pending().await
    }

    fn held_by(&self, by: Option<String>) {
        self.context.sink.emit(Event::Held { host: self.host.id.clone(), by });
    }
}
