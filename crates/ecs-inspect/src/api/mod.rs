//! The JSON routes, which `docs/inspector-api.md` describes. They run on the server's workers.

mod changes;
mod control;
mod course;
mod edit;
mod entities;
mod entity;
mod json;
mod memory;
mod request;
mod resources;
mod systems;
mod values;
mod writers;

pub use request::Failure;

use crate::shared::Shared;
use hyper::{Method, StatusCode, Uri};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use std::time::Duration;

const MAX_DELAY_MS: u64 = 2000;

/// How long the request asks to wait before it is answered. The page paces itself by this, since a browser slows the
/// timers of a hidden tab so much that its lease would end.
pub fn delay(uri: &Uri) -> Result<Duration, Failure> {
    #[derive(Deserialize)]
    struct Delay {
        delay: Option<u64>,
    }
    let Delay { delay } = serde_urlencoded::from_str(uri.query().unwrap_or_default()).map_err(Failure::bad_request)?;
    request::at_most("delay", delay.unwrap_or(0), MAX_DELAY_MS).map(Duration::from_millis)
}

pub fn answer(shared: &Shared, method: &Method, uri: &Uri, body: &[u8]) -> Result<String, Failure> {
    let call = Call { shared, method, uri, body };
    match uri.path() {
        "/api/status" => call.get(control::status),
        "/api/entities" => call.get(entities::list),
        "/api/entity" => call.get(entity::show),
        "/api/resources" => call.get(resources::list),
        "/api/changes" => call.get(changes::list),
        "/api/course" => call.get(course::show),
        "/api/systems" => call.get(systems::times),
        "/api/plan" => call.get(systems::plan),
        "/api/memory" => call.get(memory::show),
        "/api/edit" => call.post(edit::apply),
        "/api/pause" => call.post(control::pause),
        "/api/resume" => call.post(control::resume),
        "/api/step" => call.post(control::step),
        "/api/restore" => call.post(control::restore),
        "/api/trace" => call.post(control::trace),
        _ => Err(Failure::not_found("there is no such route")),
    }
}

struct Call<'a> {
    shared: &'a Shared,
    method: &'a Method,
    uri: &'a Uri,
    body: &'a [u8],
}

type Route<I, O> = fn(&Shared, I) -> Result<O, Failure>;

impl Call<'_> {
    fn get<I: DeserializeOwned, O: Serialize>(self, route: Route<I, O>) -> Result<String, Failure> {
        let is_for_route = |pair: &&str| !pair.starts_with("token=") && !pair.starts_with("delay=");
        let query = Vec::from_iter(self.uri.query().unwrap_or_default().split('&').filter(is_for_route)).join("&");
        let input = serde_urlencoded::from_str(&query);
        self.run(Method::GET, route, input.map_err(Failure::bad_request))
    }

    fn post<I: DeserializeOwned, O: Serialize>(self, route: Route<I, O>) -> Result<String, Failure> {
        let input = serde_json::from_slice(if self.body.is_empty() { b"{}" } else { self.body });
        self.run(Method::POST, route, input.map_err(Failure::bad_request))
    }

    fn run<I, O: Serialize>(
        self,
        method: Method,
        route: Route<I, O>,
        input: Result<I, Failure>,
    ) -> Result<String, Failure> {
        if *self.method != method {
            return Err(Failure::new(StatusCode::METHOD_NOT_ALLOWED, format!("this route takes {method}")));
        }
        Ok(serde_json::to_string(&route(self.shared, input?)?).expect("every answer has text for keys"))
    }
}
