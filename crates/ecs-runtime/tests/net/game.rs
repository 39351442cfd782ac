//! A small game in which a ship leaves sparks, which burn out. The replay fixtures and a fuzz target use it, so its
//! types, names and rules must stay as they are.

use ecs_runtime::prelude::*;
use serde::{Deserialize, Serialize};

#[derive(Component, Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Position {
    pub x: f32,
    pub y: f32,
}

#[derive(Component, Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Ship {
    pub speed: i8,
}

#[derive(Component, Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Spark(pub u8);

#[derive(Resource, Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Score(pub u32);

/// It is read in the tick after it is written.
#[derive(Serialize, Deserialize)]
pub struct BurntOut(pub u32);

pub fn registry() -> Registry {
    let mut registry = Registry::new();
    registry.component::<Position>("position").component::<Ship>("ship").component::<Spark>("spark");
    registry.resource::<Score>("score").event::<BurntOut>("burnt_out");
    registry
}

pub fn runtime() -> Runtime {
    let mut runtime = Runtime::new();
    runtime.init_resource::<Score>().on_start(launch).on_tick((count, fly, each(burn)));
    runtime
}

pub fn steer(world: &mut World, speed: &i8) {
    world.query_mut::<&mut Ship>().into_iter().for_each(|ship| ship.speed = *speed);
}

pub fn input(tick: u64) -> i8 {
    (tick / 3 % 5) as i8 - 1
}

fn launch(mut commands: Commands) {
    commands.spawn((Ship { speed: 0 }, Position { x: 0.0, y: 0.5 }));
}

fn count(mut events: EventReader<BurntOut>, new: Query<(), Added<Spark>>, mut score: ResMut<Score>) {
    score.0 += events.read().map(|event| event.0).sum::<u32>() + new.count() as u32;
}

fn fly(mut ships: Query<(Entity, &Ship, &mut Position)>, mut commands: Commands) {
    for (id, ship, position) in &mut ships {
        position.x += f32::from(ship.speed);
        if ship.speed > 0 {
            commands.spawn((Spark(ship.speed as u8 * 2), *position, ChildOf(id)));
        }
    }
}

fn burn(id: Entity, spark: &mut Spark, mut events: EventWriter<BurntOut>, mut commands: Commands) {
    spark.0 = spark.0.saturating_sub(1);
    if spark.0 == 0 {
        events.write(BurntOut(100));
        commands.despawn(id);
    }
}
