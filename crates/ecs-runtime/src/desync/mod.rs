//! The desync finder: plays one tick twice, and names the first system after which the two worlds differ.

mod report;
mod trace;

pub use report::{CheckError, Desync};

use crate::runtime::Runtime;
use ecs_core::__private::saving::move_transient_resources;
use ecs_save::Registry;
use std::mem;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use trace::Trace;

impl Runtime {
    /// Runs one step, plays it again on a copy of the world as it was, and reports where the two came to differ.
    ///
    /// That finds what a rollback would get wrong: a `Local`, a clock, or the order of a `HashMap`. The world ends as
    /// after [`tick`](Self::tick). Every system and hook runs twice, though, and so does what they do outside the world
    /// or to transient resources. The copy has no transient components.
    ///
    /// ```
    /// # use ecs_runtime::prelude::*;
    /// #[derive(Component, Clone, serde::Serialize, serde::Deserialize)]
    /// struct Heat { now: u32 }
    ///
    /// fn warm(mut runs: Local<u32>, mut engines: Query<&mut Heat>) {
    ///     *runs += 1;
    ///     engines.iter_mut().for_each(|heat| heat.now += *runs);
    /// }
    ///
    /// let (mut runtime, mut registry) = (Runtime::new(), Registry::new());
    /// registry.component::<Heat>("heat");
    /// let engine = runtime.on_tick(warm).world_mut().spawn(Heat { now: 0 });
    ///
    /// let desync = runtime.tick_checked(&registry)?.unwrap();
    /// assert_eq!((desync.system(), desync.entity()), ("warm", Some(engine)));
    /// assert!(desync.to_string().contains("`heat` at `.now` is 1 in a, 2 in b"));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn tick_checked(&mut self, registry: &Registry) -> Result<Option<Desync>, CheckError> {
        self.as_one_tick(|runtime| runtime.play_twice(registry))
    }

    fn play_twice(&mut self, registry: &Registry) -> Result<Option<Desync>, CheckError> {
        self.initialize_schedules()?;
        let mut other = self.world.fork()?;
        let (first, outcome) = Trace::start(self, registry)?.tick(self)?;

        move_transient_resources(&mut self.world, &mut other);
        mem::swap(&mut self.world, &mut other);
        let second = catch_unwind(AssertUnwindSafe(|| Trace::start(self, registry)?.tick(self)));
        mem::swap(&mut self.world, &mut other);
        move_transient_resources(&mut other, &mut self.world);
        let (second, _) = second.unwrap_or_else(|payload| resume_unwind(payload))?;

        let desync = trace::compare(registry, [first, second])?;
        Ok(desync.map_or_else(|| outcome.map(|()| None), |desync| Ok(Some(desync)))?)
    }

    /// Runs one step on this runtime and one on `other`, and reports where the two came to differ.
    ///
    /// That finds what differs between two machines, or between a game that was loaded and one that was played through.
    /// Both worlds end as after [`tick`](Self::tick).
    pub fn tick_beside(&mut self, other: &mut Runtime, registry: &Registry) -> Result<Option<Desync>, CheckError> {
        self.as_one_tick(|runtime| other.as_one_tick(|other| runtime.play_beside(other, registry)))
    }

    /// An inspector pauses before `play`, and records the world after it.
    fn as_one_tick<T>(&mut self, play: impl FnOnce(&mut Self) -> T) -> T {
        #[cfg(feature = "inspect")]
        if self.is_inspected() {
            return self.wait_then_record(play);
        }
        play(self)
    }

    fn play_beside(&mut self, other: &mut Runtime, registry: &Registry) -> Result<Option<Desync>, CheckError> {
        let (first, second) = (Trace::start(self, registry)?, Trace::start(other, registry)?);
        let [first, second] = [first.tick(self), second.tick(other)];
        let ((first, outcome), (second, other_outcome)) = (first?, second?);
        let desync = trace::compare(registry, [first, second])?;
        Ok(desync.map_or_else(|| outcome.and(other_outcome).map(|()| None), |desync| Ok(Some(desync)))?)
    }
}
