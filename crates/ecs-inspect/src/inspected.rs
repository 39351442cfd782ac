//! `Inspected`: what a game lends to the inspector.

use ecs_core::World;
use ecs_schedule::Schedule;

/// A world and its schedules, borrowed for one call of an [`Inspector`](crate::Inspector).
#[derive(Debug)]
pub struct Inspected<'a> {
    pub(crate) world: &'a mut World,
    pub(crate) tick: &'a mut Schedule,
    pub(crate) frame: Option<&'a Schedule>,
}

impl<'a> Inspected<'a> {
    /// A world, and the schedule that simulates it.
    #[inline]
    pub fn new(world: &'a mut World, tick: &'a mut Schedule) -> Self {
        Self { world, tick, frame: None }
    }

    /// Adds the schedule that presents the world, for its times and its plan.
    #[inline]
    #[must_use]
    pub fn with_frame_schedule(self, frame: &'a Schedule) -> Self {
        Self { frame: Some(frame), ..self }
    }
}
