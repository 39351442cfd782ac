//! `Inspector`: the public type, and all that runs on the game's thread.

use crate::history::{Record, SystemTimes, Timing, span_at};
use crate::inspected::Inspected;
use crate::keeper::Keeper;
use crate::server::Server;
use crate::shared::{Present, Shared};
use crate::trace::{Moments, Writer};
use ecs_core::{Time, World, raw};
use ecs_save::Registry;
use ecs_save::reflect::Reflector;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, LazyLock};
use std::time::{Duration, Instant};
use std::{fmt, io, mem};

/// The ticks a second of a world without `Time`.
const ASSUMED_RATE: f64 = 60.0;
/// A trace that waits for the keeper holds a snapshot for each system. With so many tasks waiting, ticks go untraced.
const MAX_TRACES_WAITING: usize = 8;

/// The server of the page, and the recorder of the last ten seconds. Dropping it ends the server.
///
/// `Runtime::inspect` makes one and drives it. An engine with its own loop does this:
///
/// ```
/// # use {ecs_core::*, ecs_inspect::*, ecs_save::*, ecs_schedule::*};
/// # let (mut world, mut schedule, registry) = (World::new(), Schedule::new(), Registry::new());
/// let mut inspector = Inspector::serve(&registry, 0)?;
/// println!("{}", inspector.address());
/// for _ in 0..3 {
///     inspector.wait(&mut Inspected::new(&mut world, &mut schedule));
///     inspector.begin_tick(&mut Inspected::new(&mut world, &mut schedule));
///     schedule.run(&mut world)?;
///     inspector.end_tick(&mut Inspected::new(&mut world, &mut schedule));
/// }
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
///
/// Ticks are numbered by [`Time`], so advance it before `end_tick`. Without that resource they are counted.
pub struct Inspector {
    shared: Arc<Shared>,
    parts: Box<Parts>,
}

/// What a tick doesn't touch while no client is attached.
struct Parts {
    server: Server,
    keeper: Keeper,
    /// Set from `begin_tick` to `end_tick`, if a client is attached.
    running: Option<RunningTick>,
    /// Whether the history has begun for the clients that are attached.
    is_recording: bool,
    tick_systems: SystemTimes,
    frame_systems: SystemTimes,
}

struct RunningTick {
    start: Instant,
    /// The number of the tick before it, and the world's `raw::epoch` then.
    began_at: (u64, u64),
    is_stepped: bool,
    /// If the tick is traced, the record of the one before it.
    traced_from: Option<Arc<Record>>,
}

impl Inspector {
    /// Starts to serve on `127.0.0.1`. Port 0 picks a free port.
    ///
    /// It fails if the port is taken, or the registry was set up wrongly.
    pub fn serve(registry: &Registry, port: u16) -> io::Result<Self> {
        let reflector = Reflector::new(registry).map_err(|error| io::Error::new(io::ErrorKind::InvalidInput, error))?;
        let shared = Arc::new(Shared::new(reflector, getrandom::u64()?));
        let (server, keeper) = (Server::start(shared.clone(), port)?, Keeper::start(shared.clone())?);
        let (running, is_recording, tick_systems, frame_systems) = Default::default();
        let parts = Parts { server, keeper, running, is_recording, tick_systems, frame_systems };
        Ok(Self { shared, parts: Box::new(parts) })
    }

    /// The address to open, with the token in it.
    pub fn address(&self) -> &str {
        &self.parts.server.address
    }

    /// Stops the history from growing while the whole process holds more than `bytes`. The default is a quarter of the
    /// machine's memory.
    pub fn set_memory_limit(&mut self, bytes: u64) -> &mut Self {
        self.shared.state().memory_limit = bytes;
        self
    }

    /// Whether a page or a script has made a request lately. While none has, the other calls return at once.
    #[inline]
    pub fn is_attached(&self) -> bool {
        self.shared.is_attached.load(Relaxed)
    }

    /// Serves the requests that need the world, edits among them. Call it between ticks, at least once a second.
    ///
    /// While the game is paused, it returns how many ticks the game has been asked to step.
    #[inline]
    pub fn answer(&mut self, game: &mut Inspected<'_>) -> Option<u32> {
        if self.is_attached() { self.answer_attached(game) } else { None }
    }

    /// Calls [`answer`](Self::answer) until a tick may run: once, unless the game is paused.
    pub fn wait(&mut self, game: &mut Inspected<'_>) {
        while self.answer(game) == Some(0) {
            // The timeout is for the end of the lease.
            let (state, timeout) = (self.shared.state(), Duration::from_millis(100));
            drop(
                self.shared
                    .wake_game
                    .wait_timeout_while(state, timeout, |it| it.jobs.is_empty() && it.steps == Some(0)),
            );
        }
    }

    /// Call it just before a tick. It may give the schedule a [probe](ecs_schedule::Schedule::set_probe).
    pub fn begin_tick(&mut self, game: &mut Inspected<'_>) {
        if !self.parts.is_recording {
            return;
        }
        let present = self.see(game.world);
        let mut state = self.shared.state();
        state.steps = state.steps.map(|steps| steps.saturating_sub(1));
        let (is_stepped, room) = (state.steps.is_some(), state.allowed_span.map_or(MAX_TRACES_WAITING, |_| 1));
        let is_traced = state.is_tracing() && (is_stepped || self.parts.keeper.backlog() < room);
        let traced_from = state.records.get(present.tick).filter(|_| is_traced);
        drop(state);
        if traced_from.is_some() {
            self.shared.note_between_ticks(Writer::Outside, game.world);
            let shared = self.shared.clone();
            game.tick.set_probe(move |probed, world| shared.moments().note_probed(probed, world));
        }
        let began_at = (present.tick, raw::epoch(game.world));
        self.parts.running = Some(RunningTick { start: Instant::now(), began_at, is_stepped, traced_from });
    }

    /// Call it just after a tick, even one that has failed.
    pub fn end_tick(&mut self, game: &mut Inspected<'_>) {
        let Some(RunningTick { start, began_at, is_stepped, traced_from }) = self.parts.running.take() else { return };
        let moments = mem::take(&mut *self.shared.moments());
        let tick = start.elapsed().saturating_sub(moments.time_in_probe);
        if traced_from.is_some() {
            game.tick.remove_probe();
        }
        // For a world without `Time`.
        self.shared.state().present.tick = began_at.0.saturating_add(1);
        let present = self.see(game.world);
        if (present.tick, raw::epoch(game.world)) == began_at {
            // The tick has panicked, and its world must not replace the record of the one before.
            *self.shared.moments() = Moments::with_gap(present.tick);
            return;
        }
        let parts = &mut *self.parts;
        parts.tick_systems.update(game.tick);
        game.frame.iter().for_each(|frame| parts.frame_systems.update(frame));
        let timing =
            Timing { tick, tick_systems: parts.tick_systems.clone(), frame_systems: parts.frame_systems.clone() };
        self.shared.state().timings.push(present.tick, Arc::new(timing), span_at(present.rate));
        self.record(game.world, traced_from.map(|before| (before, moments)));

        // A stepped game can wait for its traces, so that none is left out.
        let record = self.shared.state().records.get(present.tick).filter(|_| is_stepped);
        record.iter().flat_map(|record| &record.trace).for_each(|trace| _ = LazyLock::force(trace));
    }

    #[cold]
    fn answer_attached(&mut self, game: &mut Inspected<'_>) -> Option<u32> {
        if self.detach_if_expired() {
            return None;
        }
        if !mem::replace(&mut self.parts.is_recording, true) {
            self.record(game.world, None);
        }
        // Only those that wait now, so that a stream of requests can't hold the game up.
        let jobs = mem::take(&mut self.shared.state().jobs);
        for (_, job) in jobs {
            self.see(game.world);
            job(&self.shared, game);
        }
        self.see(game.world);
        self.shared.state().steps
    }

    /// Once the lease has ended, resumes the game and frees the history.
    fn detach_if_expired(&mut self) -> bool {
        let mut state = self.shared.state();
        if Instant::now() < state.attached_until {
            return false;
        }
        self.shared.is_attached.store(false, Relaxed);
        (state.steps, state.tracing, state.timings, state.allowed_span) = Default::default();
        let records = state.records.take_from(0);
        drop(state);
        self.parts.is_recording = false;
        self.parts.keeper.take(None, records);
        *self.shared.moments() = Moments::default();
        true
    }

    /// Adds `world` to the history. `traced` has the record before it, and the moments since.
    fn record(&mut self, world: &World, traced: Option<(Arc<Record>, Moments)>) {
        let (present, reflector) = (self.see(world), &self.shared.reflector);
        let record = world.snapshot().map(|world| {
            let trace =
                traced.and_then(|(before, it)| it.into_trace(before.world.clone(), world.clone(), reflector.clone()));
            Arc::new(Record { world, trace, plan: self.parts.tick_systems.plan.clone() })
        });
        let mut state = self.shared.state();
        state.record_error = record.as_ref().err().map(ToString::to_string);
        let span = span_at(present.rate).min(state.allowed_span.unwrap_or(u64::MAX));
        let old = match &record {
            Ok(record) => state.records.push(present.tick, record.clone(), span),
            Err(_) => state.records.take_from(0),
        };
        drop(state);
        self.parts.keeper.take(record.ok(), old);
    }

    /// Brings `State::present` up to date. Without `Time` it keeps its tick, which `end_tick` counts up.
    fn see(&self, world: &World) -> Present {
        let (time, mut state) = (world.get_resource::<Time>(), self.shared.state());
        let (tick, rate) = time.map_or((state.present.tick, ASSUMED_RATE), |time| (time.tick(), time.rate()));
        state.present = Present { tick, rate, entities: world.len() };
        state.present
    }
}

/// It leaves out the address, which has the token.
impl fmt::Debug for Inspector {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Inspector").field("is_attached", &self.is_attached()).finish_non_exhaustive()
    }
}
