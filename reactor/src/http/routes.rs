//! What each request means.

use http_body_util::{BodyExt, Full, LengthLimitError, Limited};
use hyper::body::{Body, Bytes, Incoming};
use hyper::header::{CONTENT_TYPE, HeaderValue};
use hyper::{Method, Request, StatusCode};
use percent_encoding::percent_decode_str;
use push_executor::outside_event;

use super::refusal::Refusal;
use super::{Shared, metrics};

pub(super) type Response = hyper::Response<Full<Bytes>>;

/// Reactions to these trust that a job did what the event says.
const RESERVED: [&str; 4] = ["salt/job/", "salt/run/", "salt/state_result/", "push/reactor/"];

impl Shared {
    pub(super) async fn route(&self, request: Request<Incoming>) -> Result<Response, Refusal> {
        if !self.settings.token.is_in(request.headers()) {
            return Err(Refusal::Unauthorized);
        }
        let path = request.uri().path();
        match (request.method(), path.strip_prefix("/events/")) {
            (&Method::POST, Some(tag)) => {
                let tag = percent_decode_str(tag).decode_utf8();
                let tag = tag.map_err(|_| Refusal::Malformed("the tag must be UTF-8".into()))?;
                self.accept(tag.into_owned(), request).await
            }
            (_, Some(_)) => Err(Refusal::Method("POST")),
            (&Method::GET | &Method::HEAD, None) if path == "/metrics" => {
                let text = metrics::render(&self.reactor.store().queue_stats().await?, &self.tally);
                Ok(response(StatusCode::OK, metrics::CONTENT_TYPE, text))
            }
            _ if path == "/metrics" => Err(Refusal::Method("GET, HEAD")),
            _ => Err(Refusal::NoSuchRoute),
        }
    }

    async fn accept(&self, tag: String, request: Request<Incoming>) -> Result<Response, Refusal> {
        let (head, body) = request.into_parts();
        if head.uri.query().is_some() {
            return Err(Refusal::Malformed("data goes in the body, not after a '?'".into()));
        }
        if let Some(prefix) = RESERVED.into_iter().find(|prefix| tag.starts_with(prefix)) {
            return Err(Refusal::Reserved(prefix));
        }
        let key = head.headers.get("idempotency-key").map(|key| str::from_utf8(key.as_bytes()));
        let key =
            key.transpose().map_err(|_| Refusal::Malformed("the key must be UTF-8".into()))?;
        let depth = head.headers.get("push-reaction-depth").filter(|depth| !depth.is_empty());
        let depth = depth.map_or(Some(0), |depth| depth.to_str().ok()?.parse().ok());
        let depth = depth.ok_or_else(|| {
            Refusal::Malformed("Push-Reaction-Depth must be a whole number".into())
        })?;
        let data = self.read(body).await?;
        if let Some((limiter, rate)) = &self.limiter {
            limiter.check().map_err(|_| Refusal::Frequent(rate.get()))?;
        }
        let (config, cipher) = (self.reactor.config(), self.reactor.jobs.cipher());
        let mut event = outside_event(&tag, &data, key, &config, cipher)?;
        event.depth = depth;
        let receipt = self.reactor.store().publish(event).await?;
        self.tally.count(if receipt.merged { "merged" } else { "accepted" });
        let status = if receipt.merged { StatusCode::OK } else { StatusCode::ACCEPTED };
        let answer = serde_json::json!({
            "id": receipt.id,
            "merged": receipt.merged,
            "queued": receipt.queued,
        });
        Ok(json_response(status, answer))
    }

    async fn read(&self, body: Incoming) -> Result<Bytes, Refusal> {
        let (limit, patience) = (self.settings.max_body, self.settings.timeout);
        if body.size_hint().lower() > limit as u64 {
            return Err(Refusal::Large(limit));
        }
        match tokio::time::timeout(patience, Limited::new(body, limit).collect()).await {
            Ok(Ok(body)) => Ok(body.to_bytes()),
            Ok(Err(error)) if error.is::<LengthLimitError>() => Err(Refusal::Large(limit)),
            Ok(Err(error)) => Err(Refusal::Malformed(error.to_string())),
            Err(_) => Err(Refusal::Slow(patience.as_secs())),
        }
    }
}

pub(super) fn json_response(status: StatusCode, body: serde_json::Value) -> Response {
    response(status, "application/json", format!("{body}\n"))
}

fn response(status: StatusCode, content_type: &'static str, body: String) -> Response {
    let mut response = Response::new(body.into());
    *response.status_mut() = status;
    response.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static(content_type));
    response
}
