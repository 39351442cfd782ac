//! `Shared`: all that passes between the game's thread and the server's.

use crate::history::{Record, Timing, Window};
use crate::inspected::Inspected;
use crate::memory_limit::MemoryLimit;
use crate::trace::{Moments, Writer};
use ecs_core::World;
use ecs_save::reflect::Reflector;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError, mpsc};
use std::time::{Duration, Instant};

/// A client counts as attached for this long after a request.
pub const LEASE: Duration = Duration::from_secs(5);
/// How long a request waits for the game to take its job.
pub const GAME_TIMEOUT: Duration = Duration::from_secs(3);
/// Worlds of up to this many entities are traced unless a client says otherwise.
const TRACED_ENTITIES: usize = 10_000;

/// For each of the inspector's threads. They clone, format and drop values that the game made on a stack of 8 MiB or
/// more.
pub const STACK_BYTES: usize = 64 << 20;

pub type Job = Box<dyn FnOnce(&Shared, &mut Inspected<'_>) + Send>;

pub struct Shared {
    pub reflector: Arc<Reflector>,
    /// Differs each time a game starts.
    pub run: u64,
    /// The one thing that a tick reads while no client is attached. It changes only under the lock of `state`.
    pub is_attached: AtomicBool,
    /// Wakes a paused game for a job.
    pub wake_game: Condvar,
    state: Mutex<State>,
    /// Only the game's thread locks it.
    moments: Mutex<Moments>,
}

/// No thread holds its lock for long, or runs the game's code under it.
pub struct State {
    pub jobs: Vec<(u64, Job)>,
    next_job: u64,
    pub attached_until: Instant,
    /// While the game is paused, how many ticks it has been asked to step.
    pub steps: Option<u32>,
    /// `None` leaves it to the size of the world.
    pub tracing: Option<bool>,
    pub present: Present,
    pub records: Window<Record>,
    pub timings: Window<Timing>,
    /// Why the last tick has no record.
    pub record_error: Option<String>,
    pub memory_limit: u64,
    /// From `MemoryLimit::allowed_span`.
    pub allowed_span: Option<u64>,
}

/// The game as it was last seen.
#[derive(Clone, Copy, Default)]
pub struct Present {
    pub tick: u64,
    pub rate: f64,
    pub entities: usize,
}

/// The game didn't take a job within `GAME_TIMEOUT`, and now never will.
pub struct NoAnswer;

impl Shared {
    pub fn new(reflector: Reflector, run: u64) -> Self {
        let (jobs, next_job, steps, tracing, present, records, timings, record_error, allowed_span) =
            Default::default();
        let (attached_until, memory_limit) = (Instant::now(), MemoryLimit::default_bytes());
        let state = Mutex::new(State {
            jobs,
            next_job,
            attached_until,
            steps,
            tracing,
            present,
            records,
            timings,
            record_error,
            memory_limit,
            allowed_span,
        });
        let (is_attached, wake_game, moments) = Default::default();
        Self { reflector: Arc::new(reflector), run, is_attached, wake_game, state, moments }
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn moments(&self) -> MutexGuard<'_, Moments> {
        self.moments.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// See `Moments::note_between_ticks`.
    pub fn note_between_ticks(&self, writer: Writer, world: &World) {
        let tick = self.state().present.tick;
        self.moments().note_between_ticks(tick, writer, world);
    }

    /// Keeps a client attached for at least `lease` from now.
    pub fn attach(&self, lease: Duration) {
        let mut state = self.state();
        state.attached_until = state.attached_until.max(Instant::now() + lease);
        self.is_attached.store(true, Relaxed);
    }

    /// Runs `job` on the game's thread between two ticks. If it panics, this thread does and the game goes on.
    pub fn on_game<T: Send + 'static>(
        &self,
        job: impl FnOnce(&Shared, &mut Inspected<'_>) -> T + Send + 'static,
    ) -> Result<T, NoAnswer> {
        self.attach(LEASE);
        let (sender, receiver) = mpsc::channel();
        let mut state = self.state();
        state.next_job += 1;
        let id = state.next_job;
        let job: Job =
            Box::new(move |shared, game| _ = sender.send(catch_unwind(AssertUnwindSafe(|| job(shared, game)))));
        state.jobs.push((id, job));
        drop(state);
        self.wake_game.notify_all();

        let outcome = receiver.recv_timeout(GAME_TIMEOUT).or_else(|_| {
            // Dropping the job ends the wait below. If the game has taken it, its result is on the way.
            self.state().jobs.retain(|(other, _)| *other != id);
            receiver.recv().map_err(|_| NoAnswer)
        })?;
        Ok(outcome.unwrap_or_else(|payload| resume_unwind(payload)))
    }
}

impl State {
    pub fn is_tracing(&self) -> bool {
        self.tracing.unwrap_or(self.present.entities <= TRACED_ENTITIES)
    }
}
