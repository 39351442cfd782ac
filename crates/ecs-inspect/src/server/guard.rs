//! The checks that a request must pass.

use crate::api::Failure;
use constant_time_eq::constant_time_eq;
use hyper::StatusCode;
use hyper::header::{AUTHORIZATION, HOST, ORIGIN};
use hyper::http::request::Parts;
use hyper::http::uri::Authority;
use serde::Deserialize;

/// Refuses a name that a DNS server could point at loopback, and a request that another site's page makes. Any port
/// passes, since a tunnel may change it.
pub fn check_site(request: &Parts) -> Result<(), Failure> {
    let host = request.headers.get(HOST).and_then(|host| host.to_str().ok()).unwrap_or_default();
    let is_loopback = |name: &str| ["127.0.0.1", "localhost", "[::1]"].iter().any(|it| it.eq_ignore_ascii_case(name));
    if !host.parse::<Authority>().is_ok_and(|authority| is_loopback(authority.host())) {
        return Err(Failure::new(StatusCode::FORBIDDEN, "the Host must be 127.0.0.1 or localhost"));
    }
    if request.headers.get_all(ORIGIN).iter().any(|origin| *origin != *format!("http://{host}")) {
        return Err(Failure::new(StatusCode::FORBIDDEN, "the Origin must be the inspector's own"));
    }
    Ok(())
}

pub fn check_token(request: &Parts, token: &str) -> Result<(), Failure> {
    #[derive(Deserialize)]
    struct InQuery {
        token: String,
    }
    let in_query = serde_urlencoded::from_str::<InQuery>(request.uri.query().unwrap_or_default()).ok();
    let in_header = request.headers.get(AUTHORIZATION).and_then(|value| value.as_bytes().strip_prefix(b"Bearer "));
    match in_header.or(in_query.as_ref().map(|query| query.token.as_bytes())) {
        Some(given) if constant_time_eq(given, token.as_bytes()) => Ok(()),
        Some(_) => Err(Failure::new(StatusCode::UNAUTHORIZED, "wrong token; use the address that the game printed")),
        None => Err(Failure::new(StatusCode::UNAUTHORIZED, "no token; use the address that the game printed")),
    }
}
