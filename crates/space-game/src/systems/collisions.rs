//! What touches what. Each function changes at most its own entity, so all of them can run at once.

use crate::events::{Hit, Scooped};
use crate::grid::{Grid, Kind};
use crate::{Collider, Faction, Position, Projectile, Velocity};
use ecs_runtime::prelude::*;

/// A ship's acceleration away from what it overlaps, for each unit of overlap.
const STIFFNESS: f32 = 60.0;

/// Pushes a ship out of anything solid, and reports any ore that it touches.
pub fn bump(
    ship: Entity,
    velocity: &mut Velocity,
    position: &Position,
    collider: &Collider,
    grid: Res<Grid>,
    time: Res<Time>,
    mut scooped: EventWriter<Scooped>,
) {
    grid.within(position, collider.radius).filter(|body| body.entity != ship).for_each(|body| {
        if body.kind == Kind::Ore {
            scooped.write(Scooped { ship, pod: body.entity });
        } else {
            let apart = position.distance(&Position::at(body.x, body.y));
            let overlap = collider.radius + body.radius - apart;
            let push = overlap * STIFFNESS * time.delta_secs() / apart.max(1.0);
            velocity.dx += (position.x - body.x) * push;
            velocity.dy += (position.y - body.y) * push;
        }
    });
}

/// Hits the first solid thing that a projectile touches, unless it is of the same faction.
pub fn strike(
    entity: Entity,
    projectile: &Projectile,
    position: &Position,
    collider: &Collider,
    faction: &Faction,
    grid: Res<Grid>,
    mut commands: Commands,
) {
    let mut touched = grid.within(position, collider.radius);
    if let Some(body) = touched.find(|body| body.kind != Kind::Ore && body.faction != Some(*faction)) {
        commands.despawn(entity);
        commands.trigger(body.entity, Hit { damage: projectile.damage });
    }
}
