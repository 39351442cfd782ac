//! Trigonometry comes from `libm`, since that of `std` differs between platforms. Arithmetic and
//! `sqrt` are the same everywhere.

use crate::{Position, Velocity};
use std::f32::consts::{PI, TAU};

impl Position {
    /// At a point, facing along x.
    pub const fn at(x: f32, y: f32) -> Self {
        Self { x, y, rotation: 0.0 }
    }

    /// From centre to centre.
    pub fn distance(&self, other: &Self) -> f32 {
        let (dx, dy) = (other.x - self.x, other.y - self.y);
        (dx * dx + dy * dy).sqrt()
    }

    /// How far it must turn to face `other`, from -π to π.
    pub(crate) fn bearing(&self, other: &Self) -> f32 {
        wrap_angle(libm::atan2f(other.y - self.y, other.x - self.x) - self.rotation)
    }

    /// The point `distance` away in the direction `heading`, facing the same way.
    pub(crate) fn towards(&self, heading: f32, distance: f32) -> Self {
        let (sin, cos) = libm::sincosf(heading);
        Self { x: self.x + cos * distance, y: self.y + sin * distance, rotation: heading }
    }
}

impl Velocity {
    pub(crate) fn along(heading: f32, speed: f32) -> Self {
        let (sin, cos) = libm::sincosf(heading);
        Self { dx: cos * speed, dy: sin * speed, d_rotation: 0.0 }
    }
}

/// Brings an angle that is less than a turn outside -π to π back inside.
pub fn wrap_angle(angle: f32) -> f32 {
    if angle.abs() > PI { angle - TAU.copysign(angle) } else { angle }
}
