//! Why a request is not served, and how the client is told.

use hyper::StatusCode;
use hyper::header::{ALLOW, CONNECTION, HeaderValue, RETRY_AFTER, WWW_AUTHENTICATE};
use push_store::PublishError;

use super::routes::{Response, json_response};

#[derive(Debug, thiserror::Error)]
pub(super) enum Refusal {
    #[error("{0}")]
    Malformed(String),
    #[error("the header 'Authorization: Bearer TOKEN' is missing or wrong")]
    Unauthorized,
    #[error("tags that begin with {0} are push's own")]
    Reserved(&'static str),
    #[error("the routes are POST /events/TAG and GET /metrics")]
    NoSuchRoute,
    #[error("this route takes only {0}")]
    Method(&'static str),
    #[error("the body did not arrive in time (push_http timeout: {0})")]
    Slow(u64),
    #[error("the body is too large (push_http max_body: {0})")]
    Large(usize),
    #[error("too many events a second (push_http max_rate: {0})")]
    Frequent(u32),
    #[error("too many connections (push_http max_connections: {0})")]
    Crowded(usize),
    #[error(transparent)]
    Publishing(#[from] PublishError),
    #[error("the store cannot be read: {0}")]
    Reading(#[from] push_store::Error),
}

impl Refusal {
    /// Its name in the answer and in the metrics, and its status.
    pub(super) fn kind(&self) -> (&'static str, StatusCode) {
        match self {
            Self::Malformed(_) | Self::Publishing(PublishError::Invalid(_)) => {
                ("malformed", StatusCode::BAD_REQUEST)
            }
            Self::Unauthorized => ("unauthorized", StatusCode::UNAUTHORIZED),
            Self::Reserved(_) => ("reserved_tag", StatusCode::FORBIDDEN),
            Self::NoSuchRoute => ("no_such_route", StatusCode::NOT_FOUND),
            Self::Method(_) => ("wrong_method", StatusCode::METHOD_NOT_ALLOWED),
            Self::Slow(_) => ("timeout", StatusCode::REQUEST_TIMEOUT),
            Self::Large(_) => ("max_body", StatusCode::PAYLOAD_TOO_LARGE),
            Self::Frequent(_) => ("max_rate", StatusCode::TOO_MANY_REQUESTS),
            Self::Crowded(_) => ("max_connections", StatusCode::SERVICE_UNAVAILABLE),
            Self::Publishing(PublishError::Full { .. }) => {
                ("queue_full", StatusCode::SERVICE_UNAVAILABLE)
            }
            Self::Publishing(_) | Self::Reading(_) => ("store", StatusCode::SERVICE_UNAVAILABLE),
        }
    }

    pub(super) fn to_response(&self) -> Response {
        let (reason, status) = self.kind();
        let error = match reason {
            "store" => "the store failed; the reactor's log has the cause".to_owned(),
            _ => self.to_string(),
        };
        let mut response =
            json_response(status, serde_json::json!({ "error": error, "reason": reason }));
        let mut add =
            |name, value| response.headers_mut().insert(name, HeaderValue::from_static(value));
        match self {
            Self::Unauthorized => add(WWW_AUTHENTICATE, "Bearer"),
            Self::Method(allowed) => add(ALLOW, allowed),
            _ => None,
        };
        if matches!(status, StatusCode::TOO_MANY_REQUESTS | StatusCode::SERVICE_UNAVAILABLE) {
            add(RETRY_AFTER, "1");
        }
        // A stranger does not keep a place, and the rest of an unread body is no request.
        if matches!(self, Self::Unauthorized | Self::Crowded(_) | Self::Slow(_) | Self::Large(_)) {
            add(CONNECTION, "close");
        }
        response
    }
}
