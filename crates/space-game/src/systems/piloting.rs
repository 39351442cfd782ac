//! Who works the [`Controls`]: a role's handler through the autopilot, or a player. Nothing here
//! knows any role, and nothing after it knows who is flying.

use crate::behaviour::Handlers;
use crate::dice::Dice;
use crate::geometry::wrap_angle;
use crate::{
    Autonomous, Cargo, Collider, Contacts, Context, Controls, Decision, GameError, Health, PlayerControlled, Position,
    State, Velocity, Weapon,
};
use ecs_runtime::prelude::*;
use std::f32::consts::PI;

const PATROL_RADIUS: f32 = 700.0;
const TICKS_PER_WAYPOINT: u64 = 480;
/// A ship starts to slow down this far from where it means to stop.
const BRAKING_DISTANCE: f32 = 80.0;

/// Reports a role that has no handler, once. Such a ship sits idle.
pub fn check_roles(
    ships: Query<(Entity, &Autonomous), Added<Autonomous>>,
    handlers: Res<Handlers>,
) -> Result<(), GameError> {
    match ships.iter().find(|(_, autopilot)| handlers.get(&autopilot.role).is_none()) {
        Some((ship, autopilot)) => Err(GameError::UnknownRole(ship, autopilot.role.clone())),
        None => Ok(()),
    }
}

pub fn decide(
    autopilot: &mut Autonomous,
    position: &Position,
    contacts: &Contacts,
    health: Option<&Health>,
    cargo: Option<&Cargo>,
    handlers: Res<Handlers>,
) {
    let context = Context {
        position: *position,
        health_fraction: health.map_or(1.0, |health| health.current / health.max),
        cargo_fraction: cargo.map_or(0.0, |cargo| cargo.ore as f32 / cargo.capacity.max(1) as f32),
        state: autopilot.state,
        config: autopilot.config,
        nearest_hostile: contacts.hostile.filter(|hostile| hostile.distance <= autopilot.config.detection_range),
        nearest_freighter: contacts.freighter,
        nearest_asteroid: contacts.asteroid,
        home: contacts.home,
        market: contacts.market,
    };
    let decision = handlers.get(&autopilot.role).map_or_else(Decision::default, |handler| handler(&context));
    autopilot.state = decision.state;
    autopilot.target = decision.target;
    autopilot.should_fire = decision.fire;
}

pub fn steer(
    entity: Entity,
    controls: &mut Controls,
    autopilot: &Autonomous,
    position: &Position,
    targets: Query<(&Position, &Collider)>,
    time: Res<Time>,
) {
    let target = autopilot.target.and_then(|target| targets.get(target).ok());
    (controls.turn, controls.thrust) = target.map_or((0.0, 0.0), |(target, collider)| {
        let approach = |goal: &Position, gap: f32| {
            helm(position.bearing(goal), (position.distance(goal) - collider.radius - gap) / BRAKING_DISTANCE)
        };
        match autopilot.state {
            State::Idle => (0.0, 0.0),
            State::Patrol => approach(&waypoint(entity, target, &time), 0.0),
            State::Attack => approach(target, autopilot.config.weapon_range / 2.0),
            State::Flee => helm(wrap_angle(position.bearing(target) + PI), 1.0),
            State::Follow => approach(target, 50.0),
            State::Mine | State::Dock => approach(target, 20.0),
        }
    });
}

/// The turn and thrust that bring the nose round by `bearing`. It eases off in a turn, so as not to orbit the goal.
fn helm(bearing: f32, thrust: f32) -> (f32, f32) {
    ((bearing * 3.0).clamp(-1.0, 1.0), thrust.clamp(0.0, 1.0) * (1.0 - bearing.abs() / 2.0).clamp(0.0, 1.0))
}

/// A point near `centre` that changes every few seconds, at a different moment for each ship.
fn waypoint(ship: Entity, centre: &Position, time: &Time) -> Position {
    let mut dice = Dice::of(ship, time.tick().wrapping_add(ship.index().into()) / TICKS_PER_WAYPOINT);
    centre.towards(dice.angle(), dice.between(0.2, 1.0) * PATROL_RADIUS)
}

/// Points the turret at where the nearest hostile will be when the shot arrives.
pub fn aim(
    controls: &mut Controls,
    (autopilot, weapon, contacts, position): (&Autonomous, &Weapon, &Contacts, &Position),
    targets: Query<(&Position, Option<&Velocity>)>,
) {
    let hostile = contacts.hostile.filter(|_| autopilot.should_fire);
    let target = hostile.and_then(|hostile| targets.get(hostile.entity).ok());
    controls.fire = target.is_some();
    if let Some((target, velocity)) = target {
        let (velocity, seconds) = (velocity.copied().unwrap_or_default(), position.distance(target) / weapon.speed);
        controls.aim =
            position.bearing(&Position::at(target.x + velocity.dx * seconds, target.y + velocity.dy * seconds));
    }
}

pub fn obey_player(controls: &mut Controls, pilot: &PlayerControlled) {
    let keys = pilot.input;
    let turn = f32::from(keys.right) - f32::from(keys.left);
    *controls = Controls { thrust: keys.thrust.into(), turn, aim: 0.0, fire: keys.fire };
}
