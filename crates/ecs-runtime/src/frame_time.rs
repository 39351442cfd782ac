//! `FrameTime`: the wall clock, as a resource.

use ecs_core::Resource;
use std::time::Duration;

/// The wall clock, for frame systems. It is transient, so no snapshot or save holds it.
#[derive(Resource, Clone, Copy, Debug, Default, PartialEq)]
#[resource(transient)]
pub struct FrameTime {
    pub(crate) delta: Duration,
    pub(crate) alpha: f32,
    pub(crate) restored: bool,
}

impl FrameTime {
    /// The time since the last frame.
    pub fn delta(&self) -> Duration {
        self.delta
    }

    /// [`delta`](Self::delta) in seconds.
    pub fn delta_secs(&self) -> f32 {
        self.delta.as_secs_f32()
    }

    /// How far this frame is from the last step towards the next, from 0 up to but not including 1.
    pub fn alpha(&self) -> f32 {
        self.alpha
    }

    /// Whether the world was restored or replaced since the last frame, so that whatever mirrors it
    /// must be reconciled.
    pub fn restored(&self) -> bool {
        self.restored
    }
}
