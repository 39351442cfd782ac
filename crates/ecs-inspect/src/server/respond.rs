//! Turns one HTTP request into a file of the page, or into a call of `api`.

use super::guard;
use crate::api::{self, Failure};
use crate::shared::{LEASE, Shared};
use http_body_util::{BodyExt, Full, LengthLimitError, Limited};
use hyper::body::{Bytes, Incoming};
use hyper::header::{CACHE_CONTROL, CONTENT_SECURITY_POLICY, CONTENT_TYPE, REFERRER_POLICY, X_CONTENT_TYPE_OPTIONS};
use hyper::{Method, Request, Response, StatusCode};
use std::sync::Arc;
use std::time::Duration;
use tokio::sync::OwnedSemaphorePermit;
use tokio::task::{JoinError, spawn_blocking};
use tokio::time::{sleep, timeout};

/// For the head of a request, and again for its body.
pub const READ_TIMEOUT: Duration = Duration::from_secs(5);
const MAX_BODY_BYTES: usize = 1 << 20;

/// The path, the media type and the text of each file. `npm run build` in `web` makes them.
const PAGE: [(&str, &str, &str); 3] = [
    ("/", "text/html; charset=utf-8", include_str!("../../dist/index.html")),
    ("/main.js", "text/javascript; charset=utf-8", include_str!("../../dist/main.js")),
    ("/main.css", "text/css; charset=utf-8", include_str!("../../dist/main.css")),
];
const POLICY: &str = "default-src 'self'; img-src data:; font-src data:; base-uri 'none'; frame-ancestors 'none'";
const JSON: &str = "application/json";

pub struct Connection {
    pub shared: Arc<Shared>,
    pub token: Arc<str>,
    /// A worker holds the `Connection`, so a client that hangs up can't queue more work than `MAX_CONNECTIONS` allows.
    pub _place: OwnedSemaphorePermit,
}

impl Connection {
    pub async fn respond(self: Arc<Self>, request: Request<Incoming>) -> Response<Full<Bytes>> {
        let (status, (media_type, body)) = match self.route(request).await {
            Ok(found) => (StatusCode::OK, found),
            Err(failure) => (failure.status, (JSON, serde_json::json!({ "error": failure.cause }).to_string().into())),
        };
        let response = Response::builder()
            .status(status)
            .header(CONTENT_TYPE, media_type)
            .header(CONTENT_SECURITY_POLICY, POLICY)
            .header(X_CONTENT_TYPE_OPTIONS, "nosniff")
            .header(REFERRER_POLICY, "same-origin")
            .header(CACHE_CONTROL, "no-store");
        response.body(Full::new(body)).expect("the headers are constants")
    }

    async fn route(self: Arc<Self>, request: Request<Incoming>) -> Result<(&'static str, Bytes), Failure> {
        let (head, body) = request.into_parts();
        guard::check_site(&head)?;
        if let Some(&(_, media_type, text)) =
            PAGE.iter().find(|it| it.0 == head.uri.path() && head.method == Method::GET)
        {
            return Ok((media_type, text.into()));
        }
        guard::check_token(&head, &self.token)?;
        let body = read(body).await?;

        self.shared.attach(LEASE);
        sleep(api::delay(&head.uri)?).await;
        let json = spawn_blocking(move || {
            let json = api::answer(&self.shared, &head.method, &head.uri, &body);
            self.shared.attach(LEASE);
            json
        });
        Ok((JSON, json.await.map_err(panicked)??.into()))
    }
}

async fn read(body: Incoming) -> Result<Bytes, Failure> {
    match timeout(READ_TIMEOUT, Limited::new(body, MAX_BODY_BYTES).collect()).await {
        Ok(Ok(body)) => Ok(body.to_bytes()),
        Ok(Err(error)) if error.is::<LengthLimitError>() => {
            Err(Failure::new(StatusCode::PAYLOAD_TOO_LARGE, format!("the body is longer than {MAX_BODY_BYTES} bytes")))
        }
        Ok(Err(error)) => Err(Failure::bad_request(error)),
        Err(_) => {
            Err(Failure::new(StatusCode::REQUEST_TIMEOUT, format!("the body took over {READ_TIMEOUT:?} to arrive")))
        }
    }
}

/// A hook, a `Serialize` or a `Debug` of the game may panic. The error's text has the message.
fn panicked(error: JoinError) -> Failure {
    Failure::new(StatusCode::INTERNAL_SERVER_ERROR, error)
}
