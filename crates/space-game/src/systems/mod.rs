//! The rules of the game. No system calls another: each works on components and reports in events.

mod collisions;
mod combat;
mod mining;
mod motion;
mod piloting;
mod sensors;
mod shipyards;
mod statistics;
mod trade;

pub use statistics::Statistics;

use crate::behaviour::Handlers;
use crate::grid::Grid;
use crate::{Ship, roles};
use ecs_runtime::prelude::*;

/// The result is that of running these from top to bottom, with spawns, despawns and observers at the end,
/// however many threads share the work.
///
/// Each event's readers come after its writer. So none is unread when a tick ends, and a save,
/// which holds no events, loses nothing.
pub fn add_to(runtime: &mut Runtime) {
    runtime
        .on_tick(provide_transients.named("Setup"))
        .on_tick((sensors::index_bodies.named("Grid"), each(sensors::scan).named("Sensors")))
        .on_tick((
            piloting::check_roles.named("Roles"),
            each(piloting::decide).named("Behaviour"),
            each(piloting::steer).named("Steering"),
            each(piloting::aim).named("Gunnery"),
            each(piloting::obey_player).named("Player"),
        ))
        .on_tick((
            each(motion::run_engine).named("Engines"),
            each(collisions::bump).filter::<With<Ship>>().named("Collisions"),
            // Observers do this work. A system that is ordered after one of these sets sees it done.
            (each(collisions::strike).named("Impacts"), ["Damage", "Wreckage", "Orders"].map(system_set).to_vec())
                .chain(),
        ))
        .on_tick((each(combat::fire).named("Weapons"), combat::spawn_projectiles.named("Projectiles")))
        .on_tick((
            each(mining::drill).named("Drills"),
            mining::extract.named("Mining"),
            mining::salvage.named("Salvage"),
            each(trade::dock).named("Docking"),
            trade::exchange_ore.named("Trade"),
        ))
        .on_tick((shipyards::repair.named("Repairs"), each(shipyards::build).named("Shipyards")))
        .on_tick((
            each(motion::apply_velocity).named("Velocity"),
            each(motion::keep_on_map).named("Boundary"),
            each(motion::expire).named("Lifetime"),
            statistics::tally.named("Statistics"),
        ))
        .observe((statistics::count_hit, combat::take_hit))
        .observe((statistics::count_kill, shipyards::order_replacement, combat::break_up));
}

/// A world that is new, forked or loaded has no transient resources.
pub fn provide_transients(world: &mut World) {
    if !world.contains_resource::<Grid>() {
        world.insert_resource(Grid::default());
        world.insert_resource(Handlers::new(roles::BUILT_IN));
    }
}
