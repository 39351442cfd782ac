//! A small game with one of each thing that the inspector can show.

use ecs_runtime::Name;
use ecs_runtime::prelude::*;
use serde::{Deserialize, Serialize};

#[derive(Component, Clone, Serialize, Deserialize)]
pub struct Position {
    pub x: f32,
    pub y: f32,
}

#[derive(Component, Clone, Serialize, Deserialize)]
pub struct Pace(pub f32);

#[derive(Component, Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Health {
    pub now: u8,
    pub max: u8,
}

#[derive(Component, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[component(indexed)]
pub enum Trade {
    Smith,
    Farmer,
}

#[derive(Component, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[component(relation)]
pub struct Admires(pub Entity);

/// The value of a link.
#[derive(Component, Clone, Serialize, Deserialize)]
pub struct Debt(pub u64);

#[derive(Component, Clone, Debug, Serialize, Deserialize)]
#[component(sparse)]
pub struct Soaked;

/// It is not registered, so the page shows its `Debug` text.
#[derive(Component, Clone, Debug)]
#[expect(dead_code, reason = "only `Debug` reads it")]
pub struct Diary(pub &'static str);

#[derive(Component, Debug)]
#[component(transient)]
#[expect(dead_code, reason = "only `Debug` reads it")]
pub struct Sprite(pub u32);

#[derive(Resource, Clone, Default, Serialize, Deserialize)]
pub struct Granary {
    pub sacks: u64,
    pub is_open: bool,
    pub keeper: Option<String>,
}

#[derive(Resource, Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Season {
    Summer,
    Winter,
}

fn walk(position: &mut Position, pace: &Pace, time: Res<Time>) {
    position.x += pace.0 * time.delta_secs();
}

fn follow_the_hills(position: &mut Position, _: &Pace) {
    position.y = (position.x % 4.0 - 2.0).abs();
}

fn rain(people: Query<(Entity, Has<Soaked>), With<Health>>, mut commands: Commands) {
    for (person, is_soaked) in &people {
        match is_soaked {
            true => commands.remove::<Soaked>(person),
            false => commands.insert(person, Soaked),
        }
    }
}

fn shiver(health: &mut Health, _: &Soaked) {
    health.now = health.now.saturating_sub(1);
}

fn rest(health: &mut Health) {
    health.now = health.max.min(health.now.saturating_add(1));
}

fn harvest(mut granary: ResMut<Granary>, farmers: Lookup<Trade>) {
    granary.sacks = granary.sacks.wrapping_add(farmers.find(&Trade::Farmer).count() as u64);
}

pub fn registry() -> Registry {
    let mut registry = Registry::new();
    registry.component::<Position>("position").component::<Pace>("pace").component::<Health>("health");
    registry.component::<Trade>("trade").component::<Admires>("admires").component::<Debt>("debt");
    registry.component::<Soaked>("soaked").resource::<Granary>("granary").state::<Season>("season");
    registry
}

/// Ada and Brom live in Millbrook. The `sheep` have no names.
pub fn village(sheep: u32) -> Result<Runtime, WorldError> {
    let mut runtime = Runtime::new();
    runtime.add_state(Season::Summer).init_resource::<Granary>();
    runtime.on_tick((each(walk), each(follow_the_hills), rain.run_if(every(30))));
    runtime.on_tick((each(shiver), each(rest).filter::<Without<Soaked>>(), harvest.run_if(in_state(Season::Summer))));

    let world = runtime.world_mut();
    let home = world.spawn(Name::new("Millbrook"));
    let person = |name| (Name::new(name), ChildOf(home), Position { x: 0.0, y: 2.0 }, Health { now: 90, max: 100 });
    let ada = world.spawn((person("Ada"), Trade::Smith, Pace(1.5), Diary("Shod two horses"), Sprite(7)));
    let brom = world.spawn((person("Brom"), Trade::Farmer, Admires(ada), child(Name::new("Scythe"))));
    world.link(brom, ada, Debt(12))?;
    world.spawn_batch((0..sheep).map(|number| (Position { x: number as f32, y: 0.0 }, Pace(0.5))));

    // It leaves an empty table.
    let cart = world.spawn(Pace(4.0));
    world.despawn(cart)?;
    Ok(runtime)
}
