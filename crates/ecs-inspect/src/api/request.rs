//! What the routes share: failures, paging, and finding the world that a request means.

use crate::history::Record;
use crate::shared::{GAME_TIMEOUT, NoAnswer, Shared};
use ecs_core::World;
use ecs_save::reflect::Reflector;
use hyper::StatusCode;
use serde::Deserialize;
use std::fmt::Display;
use std::ops::Range;
use std::sync::Arc;

const DEFAULT_LIMIT: usize = 100;
const MAX_LIMIT: usize = 1000;
/// A cause may quote any part of a request.
const LONGEST_CAUSE: usize = 1000;

pub type Result<T> = std::result::Result<T, Failure>;

#[derive(Debug)]
pub struct Failure {
    pub status: StatusCode,
    pub cause: String,
}

impl Failure {
    pub fn new(status: StatusCode, cause: impl Display) -> Self {
        Self { status, cause: shortened(&cause.to_string(), LONGEST_CAUSE) }
    }

    pub fn bad_request(cause: impl Display) -> Self {
        Self::new(StatusCode::BAD_REQUEST, cause)
    }

    pub fn not_found(cause: impl Display) -> Self {
        Self::new(StatusCode::NOT_FOUND, cause)
    }
}

impl From<NoAnswer> for Failure {
    fn from(NoAnswer: NoAnswer) -> Self {
        let cause = format!("the game has not called `tick`, `frame` or `present` for {GAME_TIMEOUT:?}");
        Self::new(StatusCode::SERVICE_UNAVAILABLE, cause)
    }
}

/// The input of a route that takes none.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Nothing {}

pub fn shortened(text: &str, max_bytes: usize) -> String {
    if text.len() <= max_bytes { text.into() } else { format!("{}…", &text[..text.floor_char_boundary(max_bytes)]) }
}

pub fn at_most<N: PartialOrd + Display>(name: &str, given: N, most: N) -> Result<N> {
    if given <= most { Ok(given) } else { Err(Failure::bad_request(format_args!("`{name}` is at most {most}"))) }
}

/// Which of `total` rows a request asks for.
pub fn page(offset: Option<usize>, limit: Option<usize>, total: usize) -> Result<Range<usize>> {
    let (start, limit) = (offset.unwrap_or(0).min(total), at_most("limit", limit.unwrap_or(DEFAULT_LIMIT), MAX_LIMIT)?);
    Ok(start..total.min(start + limit))
}

pub fn record_at(shared: &Shared, tick: u64) -> Result<Arc<Record>> {
    let state = shared.state();
    state.records.get(tick).ok_or_else(|| {
        Failure::not_found(match (&state.record_error, state.records.range()) {
            (Some(error), _) => format!("no history is kept: {error}"),
            (None, Some((first, last))) => format!("tick {tick} is not kept; the history goes from {first} to {last}"),
            (None, None) => format!("tick {tick} is not kept; the history begins when a client attaches"),
        })
    })
}

/// Calls `read` with the world after `tick`, or with the present one. Only if that can't be cloned does `read` run on
/// the game's thread.
pub fn look<T: Send + 'static>(
    shared: &Shared,
    tick: Option<u64>,
    read: impl FnOnce(&World, &Reflector) -> Result<T> + Send + 'static,
) -> Result<T> {
    if let Some(tick) = tick {
        return read(&record_at(shared, tick)?.world, &shared.reflector);
    }
    let rest = shared.on_game(|shared, game| -> Box<dyn FnOnce(&Reflector) -> Result<T> + Send> {
        match game.world.snapshot() {
            Ok(snapshot) => Box::new(move |reflector| read(&snapshot, reflector)),
            Err(_) => {
                let outcome = read(game.world, &shared.reflector);
                Box::new(|_| outcome)
            }
        }
    })?;
    rest(&shared.reflector)
}
