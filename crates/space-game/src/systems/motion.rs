//! How things move, and how they end.

use crate::geometry::wrap_angle;
use crate::{Controls, Engine, Lifetime, Map, Position, Velocity};
use ecs_runtime::prelude::*;

/// How briskly an engine closes the gap to the wanted velocity, in gaps per second.
const RESPONSE: f32 = 2.0;

/// Moves everything: ships, projectiles, asteroids, debris and ore.
pub fn apply_velocity(position: &mut Position, velocity: &Velocity, time: Res<Time>) {
    position.x += velocity.dx * time.delta_secs();
    position.y += velocity.dy * time.delta_secs();
    position.rotation = wrap_angle(position.rotation + velocity.d_rotation * time.delta_secs());
}

pub fn run_engine(velocity: &mut Velocity, position: &Position, engine: &Engine, controls: &Controls, time: Res<Time>) {
    let wanted = Velocity::along(position.rotation, engine.speed * controls.thrust);
    velocity.dx = approach(velocity.dx, wanted.dx, &time);
    velocity.dy = approach(velocity.dy, wanted.dy, &time);
    velocity.d_rotation = engine.turn_rate * controls.turn;
}

/// It arrives, where a speed that only decayed would sink into subnormal floats, which are slow.
fn approach(speed: f32, wanted: f32, time: &Time) -> f32 {
    let gap = wanted - speed;
    if gap.abs() < 0.01 { wanted } else { speed + gap * RESPONSE * time.delta_secs() }
}

/// Whatever leaves the map bounces back.
pub fn keep_on_map(position: &Position, velocity: &mut Velocity, map: Res<Map>) {
    let inwards = |place: f32, speed: f32| match place {
        ..0.0 => speed.abs(),
        _ if place > map.size => -speed.abs(),
        _ => speed,
    };
    velocity.dx = inwards(position.x, velocity.dx);
    velocity.dy = inwards(position.y, velocity.dy);
}

pub fn expire(entity: Entity, lifetime: &mut Lifetime, mut commands: Commands) {
    lifetime.ticks = lifetime.ticks.saturating_sub(1);
    if lifetime.ticks == 0 {
        commands.despawn(entity);
    }
}
