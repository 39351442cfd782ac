//! `/api/systems` and `/api/plan`: how long ticks and systems take, and what waits for what.

use super::request::{Failure, Nothing, Result};
use crate::history::{SystemTimes, Timing};
use crate::shared::Shared;
use ecs_schedule::{PlanGraph, PlanNode, PlanNodeKind, Schedule};
use hyper::StatusCode;
use serde::{Deserialize, Serialize};
use std::sync::Arc;
use std::time::Duration;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Input {
    tick: Option<u64>,
}

#[derive(Serialize)]
pub struct Times {
    ticks: Vec<TickTime>,
    tick_systems: Vec<SystemTime>,
    frame_systems: Vec<SystemTime>,
}

#[derive(Serialize)]
struct TickTime {
    tick: u64,
    tick_ms: f64,
    frame_ms: f64,
}

#[derive(Serialize)]
struct SystemTime {
    name: String,
    /// In the tick that was asked for.
    ms: f64,
    mean_ms: f64,
    max_ms: f64,
}

fn ms(time: Duration) -> f64 {
    time.as_nanos() as f64 / 1e6
}

/// The systems are those of the newest timing up to `tick`.
pub fn times(shared: &Shared, Input { tick }: Input) -> Result<Times> {
    let timings = shared.state().timings.to_vec();
    let chosen = timings.iter().rfind(|(own, _)| tick.is_none_or(|tick| *own <= tick)).or(timings.first());
    let systems = |schedule: fn(&Timing) -> &SystemTimes| {
        let Some(chosen) = chosen.map(|(_, timing)| schedule(timing)) else { return Vec::new() };
        let runs = timings.iter().map(|(_, timing)| schedule(timing));
        let runs = Vec::from_iter(runs.filter(|run| Arc::ptr_eq(&run.plan, &chosen.plan)));
        let summary = |(index, (node, time)): (usize, (&PlanNode, Duration))| {
            let times = runs.iter().map(|run| ms(run.times[index]));
            let (mean_ms, max_ms) = (times.clone().sum::<f64>() / runs.len() as f64, times.fold(0.0, f64::max));
            SystemTime { name: node.name.clone(), ms: ms(time), mean_ms, max_ms }
        };
        chosen.iter().enumerate().map(summary).collect()
    };
    let total = |(tick, timing): &(u64, Arc<Timing>)| TickTime {
        tick: *tick,
        tick_ms: ms(timing.tick),
        frame_ms: ms(timing.frame_systems.times.iter().sum()),
    };
    Ok(Times {
        ticks: timings.iter().map(total).collect(),
        tick_systems: systems(|timing| &timing.tick_systems),
        frame_systems: systems(|timing| &timing.frame_systems),
    })
}

#[derive(Serialize)]
pub struct Plans {
    tick: Plan,
    frame: Plan,
}

#[derive(Serialize)]
struct Plan {
    nodes: Vec<Node>,
    edges: Vec<Edge>,
}

#[derive(Serialize)]
struct Node {
    name: String,
    kind: &'static str,
    fused: Option<usize>,
}

#[derive(Serialize)]
struct Edge {
    from: usize,
    to: usize,
    reason: String,
}

pub fn plan(shared: &Shared, _: Nothing) -> Result<Plans> {
    let (tick, frame) = shared.on_game(|_, game| (game.tick.plan(), game.frame.map(Schedule::plan).transpose()))?;
    let invalid = |error| Failure::new(StatusCode::CONFLICT, error);
    Ok(Plans { tick: tick.map_err(invalid)?.into(), frame: frame.map_err(invalid)?.unwrap_or_default().into() })
}

impl From<PlanGraph> for Plan {
    fn from(graph: PlanGraph) -> Self {
        let kind = |kind| match kind {
            PlanNodeKind::Exclusive => "exclusive",
            PlanNodeKind::Condition => "condition",
            PlanNodeKind::ApplyCommands => "apply_commands",
            _ => "system",
        };
        Self {
            nodes: graph
                .nodes
                .into_iter()
                .map(|it| Node { name: it.name, kind: kind(it.kind), fused: it.fused })
                .collect(),
            edges: graph.edges.into_iter().map(|it| Edge { from: it.from, to: it.to, reason: it.reason }).collect(),
        }
    }
}
