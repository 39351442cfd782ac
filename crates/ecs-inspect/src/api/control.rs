//! `/api/status`, and the routes that pause, step and restore the game. Each of those answers with the status.

use super::request::{Failure, Nothing, Result, at_most, record_at};
use crate::shared::Shared;
use crate::trace::Moments;
use serde::{Deserialize, Serialize};
use std::time::{Duration, Instant};

const MAX_STEPS: u32 = 600;
const MAX_PAUSE_SECONDS: u64 = 24 * 60 * 60;
/// After this long `step` answers, though the game goes on stepping.
const STEP_TIMEOUT: Duration = Duration::from_secs(20);

#[derive(Serialize)]
pub struct Status {
    run: String,
    /// The name of the executable.
    program: Option<String>,
    responding: bool,
    tick: u64,
    rate: f64,
    entities: usize,
    paused: bool,
    tracing: bool,
    history: Option<History>,
    history_error: Option<String>,
}

#[derive(Serialize)]
struct History {
    first: u64,
    last: u64,
    at_memory_limit: bool,
}

pub fn status(shared: &Shared, _: Nothing) -> Result<Status> {
    // Once the job has run, no tick that began before this request is still running.
    let responding = shared.on_game(|_, _| ()).is_ok();
    let program = std::env::current_exe().ok().and_then(|path| Some(path.file_stem()?.to_string_lossy().into()));
    let state = shared.state();
    let at_memory_limit = state.allowed_span.is_some();
    Ok(Status {
        run: format!("{:016x}", shared.run),
        program,
        responding,
        tick: state.present.tick,
        rate: state.present.rate,
        entities: state.present.entities,
        paused: state.steps.is_some(),
        tracing: state.is_tracing(),
        history: state.records.range().map(|(first, last)| History { first, last, at_memory_limit }),
        history_error: state.record_error.clone(),
    })
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Pause {
    /// How long to stay attached without a further request.
    #[serde(default)]
    seconds: u64,
}

pub fn pause(shared: &Shared, Pause { seconds }: Pause) -> Result<Status> {
    shared.attach(Duration::from_secs(at_most("seconds", seconds, MAX_PAUSE_SECONDS)?));
    shared.state().steps = Some(0);
    status(shared, Nothing {})
}

pub fn resume(shared: &Shared, _: Nothing) -> Result<Status> {
    shared.state().steps = None;
    status(shared, Nothing {})
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Step {
    ticks: Option<u32>,
}

pub fn step(shared: &Shared, Step { ticks }: Step) -> Result<Status> {
    let (ticks, start) = (at_most("ticks", ticks.unwrap_or(1), MAX_STEPS)?, Instant::now());
    // In a job, so that no tick which is already due takes one of the steps.
    shared.on_game(move |shared, _| {
        let steps = &mut shared.state().steps;
        *steps = Some(steps.unwrap_or(0).saturating_add(ticks));
    })?;
    while start.elapsed() < STEP_TIMEOUT && shared.on_game(|shared, _| shared.state().steps.is_some_and(|it| it > 0))? {
    }
    status(shared, Nothing {})
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Restore {
    tick: u64,
}

pub fn restore(shared: &Shared, Restore { tick }: Restore) -> Result<Status> {
    let undone = shared.on_game(move |shared, game| {
        game.world.restore(&record_at(shared, tick)?.world);
        *shared.moments() = Moments::default();
        let mut state = shared.state();
        state.present.tick = tick;
        state.timings.take_from(tick.saturating_add(1));
        Ok::<_, Failure>(state.records.take_from(tick.saturating_add(1)))
    })??;
    // Here, and not on the game's thread.
    drop(undone);
    status(shared, Nothing {})
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Trace {
    on: Option<bool>,
}

pub fn trace(shared: &Shared, Trace { on }: Trace) -> Result<Status> {
    shared.state().tracing = on;
    status(shared, Nothing {})
}
