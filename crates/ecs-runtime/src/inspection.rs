//! Lets an `Inspector` watch and pause a `Runtime`.

use crate::runtime::Runtime;
use ecs_inspect::{Inspected, Inspector};
use ecs_save::Registry;
use ecs_schedule::ScheduleError;
use std::io;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::time::Duration;

impl Runtime {
    /// Serves a page on `127.0.0.1` that shows this game and its last ten seconds, and edits it. Port 0 picks a free
    /// port. The server ends with the runtime, or at the next call.
    ///
    /// While the page has paused the game, [`frame`](Self::frame) runs no steps, and [`tick`](Self::tick) waits.
    ///
    /// ```
    /// # use ecs_runtime::prelude::*;
    /// # let (mut runtime, registry) = (Runtime::new(), Registry::new());
    /// println!("{}", runtime.inspect(&registry, 0)?.address());
    /// # Ok::<(), std::io::Error>(())
    /// ```
    pub fn inspect(&mut self, registry: &Registry, port: u16) -> io::Result<&mut Inspector> {
        // The earlier server may have the same port.
        self.inspector = None;
        Ok(self.inspector.insert(Inspector::serve(registry, port)?))
    }

    #[inline]
    pub(crate) fn is_inspected(&self) -> bool {
        self.inspector.as_ref().is_some_and(Inspector::is_attached)
    }

    /// Returns what `Inspector::answer` does.
    #[inline]
    pub(crate) fn answer_inspector(&mut self) -> Option<u32> {
        self.with_inspector(Inspector::answer).flatten()
    }

    #[cold]
    pub(crate) fn inspected_frame(&mut self, elapsed: Duration) -> Result<u32, ScheduleError> {
        let steps = match self.answer_inspector() {
            Some(requested) => requested.min(self.max_steps),
            None => self.take_due_steps(elapsed),
        };
        self.run_frame(elapsed, steps, |runtime| runtime.record(Self::run_tick))
    }

    /// Runs `tick`, which plays one tick, once the inspector allows it.
    #[cold]
    pub(crate) fn wait_then_record<T>(&mut self, tick: impl FnOnce(&mut Self) -> T) -> T {
        // The inspector tells ticks by `Time`, which a replaced world may lack. `tick` returns the error of a plan.
        _ = self.initialize_schedules();
        self.with_inspector(Inspector::wait);
        self.record(tick)
    }

    fn record<T>(&mut self, tick: impl FnOnce(&mut Self) -> T) -> T {
        self.with_inspector(Inspector::begin_tick);
        let outcome = catch_unwind(AssertUnwindSafe(|| tick(self)));
        self.with_inspector(Inspector::end_tick);
        outcome.unwrap_or_else(|payload| resume_unwind(payload))
    }

    #[inline]
    fn with_inspector<T>(&mut self, call: impl FnOnce(&mut Inspector, &mut Inspected<'_>) -> T) -> Option<T> {
        let Self { inspector, world, tick, frame, .. } = self;
        Some(call(inspector.as_mut()?, &mut Inspected::new(world, tick).with_frame_schedule(frame)))
    }
}
