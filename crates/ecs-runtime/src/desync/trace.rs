//! `Trace`: a world after each system of one tick, and the comparison of two of them.

use super::report::{CheckError, Desync, Moment, Output};
use crate::runtime::Runtime;
use ecs_core::__private::saving::reserved_ids;
use ecs_core::{Snapshot, World};
use ecs_save::__private::EventWatch;
use ecs_save::Registry;
use ecs_schedule::__private::set_probe_mut;
use ecs_schedule::{Probed, ScheduleError};
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::{Arc, Mutex};

pub(super) struct State {
    moment: Moment,
    fingerprint: u64,
    world: Snapshot,
    /// Of the registered events that were written since the previous state, by name.
    event_hashes: Vec<(String, u64)>,
    reserved_ids: u32,
}

pub(super) struct Trace {
    registry: Registry,
    events: EventWatch,
    states: Vec<State>,
}

impl Trace {
    /// Fails before anything has run if the world can't be hashed or cloned.
    pub fn start(runtime: &mut Runtime, registry: &Registry) -> Result<Self, CheckError> {
        runtime.initialize_schedules()?;
        let mut trace = Self { registry: registry.clone(), events: EventWatch::default(), states: Vec::new() };
        trace.push(Moment::Before, &mut runtime.world)?;
        // How many earlier events a world still keeps depends on its frames.
        trace.states[0].event_hashes.clear();
        Ok(trace)
    }

    /// Runs the tick. Returns its states from first to last, and its own result.
    pub fn tick(self, runtime: &mut Runtime) -> Result<(Vec<State>, Result<(), ScheduleError>), CheckError> {
        let shared = Arc::new(Mutex::new(self));
        let own = shared.clone();
        // A state that fails is left out: a system may add what can't be saved, if a later one takes it away again.
        let probe = move |probed: Probed<'_>, world: &mut World| {
            _ = own.lock().map(|mut trace| trace.push(probed.into(), world));
        };
        set_probe_mut(&mut runtime.tick, Box::new(probe));
        let outcome = catch_unwind(AssertUnwindSafe(|| runtime.run_tick()));
        runtime.tick.remove_probe();
        let outcome = outcome.unwrap_or_else(|payload| resume_unwind(payload));

        let trace = &mut *shared.lock().expect("a panic in the probe has been passed on");
        trace.push(Moment::After, &mut runtime.world)?;
        Ok((std::mem::take(&mut trace.states), outcome))
    }

    fn push(&mut self, moment: Moment, world: &mut World) -> Result<(), CheckError> {
        let fingerprint = self.registry.fingerprint(world)?;
        let unchanged = self.states.last().filter(|last| last.fingerprint == fingerprint);
        let snapshot = unchanged.map_or_else(|| world.snapshot(), |last| Ok(last.world.clone()))?;
        let (event_hashes, reserved_ids) = (self.events.hash_new(&self.registry, world)?, reserved_ids(world));
        self.states.push(State { moment, fingerprint, world: snapshot, event_hashes, reserved_ids });
        Ok(())
    }
}

/// Where two ticks first differ. `None` if they wrote the same events, and their worlds end equal.
pub(super) fn compare(registry: &Registry, [a, b]: [Vec<State>; 2]) -> Result<Option<Desync>, CheckError> {
    let pairs = side_by_side(&a, &b);
    let differ = |pair: &&Pair<'_>| pair.states[0].fingerprint != pair.states[1].fingerprint;
    let shown = pairs.last().filter(differ).and_then(|_| pairs.iter().position(|pair| differ(&pair)));
    if let Some((moment, [a, b])) = shown.filter(|&place| place > 0).and_then(|_| lone_change(&a, &b)) {
        return Ok(Some(Desync::of_worlds(None, moment.clone(), registry.diff(a, b)?, a)));
    }
    let earlier = &pairs[..shown.unwrap_or(pairs.len())];
    let origin = earlier.iter().find_map(|pair| Some((pair.moment.clone(), pair.other_output(shown.is_some())?)));
    let Some(Pair { moment, states: [a, b], .. }) = shown.map(|place| &pairs[place]) else {
        return Ok(origin.map(Desync::of_output));
    };
    Ok(Some(Desync::of_worlds(origin, (*moment).clone(), registry.diff(&a.world, &b.world)?, &a.world)))
}

/// The first change by a system that only one of the ticks has, with the world with it and without it, as `a` and `b`.
/// Such a system may also move the points at which commands apply, so that no pairing of states would single it out.
fn lone_change<'a>(a: &'a [State], b: &'a [State]) -> Option<(&'a Moment, [&'a World; 2])> {
    let first_in = |own: &'a [State], other: &[State]| {
        let mut changes = own.array_windows().filter(|[before, after]| before.fingerprint != after.fingerprint);
        changes.find(|[_, after]| other.iter().all(|state| state.moment != after.moment))
    };
    let in_a = first_in(a, b).map(|[before, after]| (&after.moment, [&*after.world, &*before.world]));
    in_a.or_else(|| first_in(b, a).map(|[before, after]| (&after.moment, [&*before.world, &*after.world])))
}

/// The states of two ticks at one moment.
struct Pair<'a> {
    moment: &'a Moment,
    states: [&'a State; 2],
    /// False for a tick that lacks the moment, and still has the state before it.
    has_moment: [bool; 2],
}

impl Pair<'_> {
    /// What the two have put out that differs, and doesn't show in their worlds yet. Ids always come to show.
    fn other_output(&self, do_worlds_differ: bool) -> Option<Output> {
        let [a, b] = [0, 1].map(|side| if self.has_moment[side] { &self.states[side].event_hashes[..] } else { &[] });
        let other_events = a.iter().chain(b).find(|hash| a.contains(hash) != b.contains(hash));
        let has_other_ids = do_worlds_differ && self.states[0].reserved_ids != self.states[1].reserved_ids;
        other_events.map(|(name, _)| Output::Events(name.clone())).or(has_other_ids.then_some(Output::Spawns))
    }
}

/// Pairs equal moments. Where only one tick has a moment, as with a system that the other lacks, the other waits.
fn side_by_side<'a>(mut a: &'a [State], mut b: &'a [State]) -> Vec<Pair<'a>> {
    let mut pairs = vec![Pair { moment: &a[0].moment, states: [&a[0], &b[0]], has_moment: [true; 2] }];
    // Both end with `Moment::After`, so they reach their ends together.
    while let ([_, next_a, ..], [_, next_b, later_b @ ..]) = (a, b) {
        let (moment, has_moment) = match next_a.moment == next_b.moment {
            true => (&next_a.moment, [true, true]),
            false if later_b.iter().any(|state| state.moment == next_a.moment) => (&next_b.moment, [false, true]),
            false => (&next_a.moment, [true, false]),
        };
        (a, b) = (&a[has_moment[0].into()..], &b[has_moment[1].into()..]);
        pairs.push(Pair { moment, states: [&a[0], &b[0]], has_moment });
    }
    pairs
}
