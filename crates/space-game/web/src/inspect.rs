//! Finding an entity, and what the panels say of it.

use crate::wording;
use ecs_runtime::prelude::*;
use serde_json::{Value, json};
use space_game::*;

/// The entity at a point, give or take `slack`. Ships come first, being small and quick.
pub fn pick(world: &World, x: f32, y: f32, slack: f32) -> Option<Entity> {
    let bodies = world.query::<(Entity, &Position, &Collider, Has<Ship>)>().filter::<Without<Projectile>>();
    let hits = bodies.iter().filter_map(|(entity, position, collider, is_ship)| {
        let distance = (position.x - x).hypot(position.y - y);
        (distance <= collider.radius + slack).then_some((entity, (!is_ship, distance.to_bits())))
    });
    hits.min_by_key(|&(_, rank)| rank).map(|(entity, _)| entity)
}

/// The armed ship that follows `after`, going round: one in a fight, if there are any.
pub fn next_ship(world: &World, after: Option<Entity>) -> Option<Entity> {
    let ships = world.query::<(Entity, &Autonomous)>().filter::<(With<Ship>, With<Weapon>)>();
    let rank = |&(ship, pilot): &(Entity, &Autonomous)| (!pilot.should_fire, Some(ship) <= after, ship);
    ships.iter().min_by_key(rank).map(|(ship, _)| ship)
}

/// `Details` in `page/tracker.ts`, or nothing if the entity is gone.
pub fn details(world: &World, entity: Entity) -> Option<Value> {
    let (kind, faction) = (wording::kind(world, entity), world.get::<Faction>(entity));
    let pilot = world.get::<Autonomous>(entity);
    let usable = usable_keys(world, entity);
    let point = |entity| world.get::<Position>(entity).map(|at| json!({ "x": at.x, "y": at.y }));
    Some(json!({
        "id": entity.to_string(),
        "name": faction.map_or_else(|| kind.clone(), |&faction| format!("{} {kind}", wording::faction(faction))),
        "kind": kind,
        "faction": faction.map(|faction| faction.0),
        "position": point(entity)?,
        "velocity": world.get::<Velocity>(entity).map_or([0.0; 2], |velocity| [velocity.dx, velocity.dy]),
        "radius": world.get::<Collider>(entity)?.radius,
        "health": world.get::<Health>(entity).map(|health| health.current / health.max),
        "weaponRange": world.get::<Weapon>(entity).map(|weapon| weapon.range),
        "target": pilot.and_then(|pilot| point(pilot.target?)),
        "orders": pilot.map(wording::orders),
        "isFlown": world.has::<PlayerControlled>(entity),
        "controls": { "thrust": usable.thrust, "left": usable.left, "right": usable.right, "fire": usable.fire },
    }))
}

/// The keys that have an effect on `entity`: a station has no thrust, and a freighter has no weapon.
pub fn usable_keys(world: &World, entity: Entity) -> Input {
    let engine = world.get::<Engine>(entity);
    let turns = engine.is_some_and(|engine| engine.turn_rate > 0.0);
    let thrust = engine.is_some_and(|engine| engine.speed > 0.0);
    Input { thrust, left: turns, right: turns, fire: world.has::<Weapon>(entity) }
}

/// `Status` in `page/session.ts`.
pub fn status(game: &Game) -> Value {
    let (world, totals) = (game.world(), game.statistics());
    let ships = world.query::<&Faction>().filter::<With<Ship>>();
    let timings = game.runtime().tick_schedule().timings();
    json!({
        "entities": world.len(),
        "fleets": ([0, 1].map(|side| ships.iter().filter(|faction| faction.0 == side).count())),
        "shots": totals.shots,
        "kills": totals.kills,
        "ore": totals.ore_mined,
        "trades": totals.trades,
        "systems": timings.iter().map(|(name, time)| (name, time.as_secs_f64() * 1000.0)).collect::<Vec<_>>(),
    })
}
