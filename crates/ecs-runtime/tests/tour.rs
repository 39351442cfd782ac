//! The public API in use, from spawning to saving. Each test stands alone.

use ecs_runtime::prelude::*;
use serde::{Deserialize, Serialize};
use std::time::Duration;

type Result = std::result::Result<(), Box<dyn std::error::Error>>;

#[derive(Component, Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
struct Position {
    x: f32,
    y: f32,
}
#[derive(Component, Clone, Copy, Serialize, Deserialize)]
struct Velocity {
    dx: f32,
    dy: f32,
}
#[derive(Component, Clone, Copy)]
struct Health(i32);
#[derive(Component, Clone)]
struct Autonomous;
#[derive(Component, Clone)]
struct PlayerControlled;
#[derive(Resource, Clone, Default)]
struct Score(u32);

/// Written for one entity. The scheduler vectorises it, spreads it over threads and fuses it with its neighbours.
fn movement(position: &mut Position, velocity: &Velocity, time: Res<Time>) {
    position.x += velocity.dx * time.delta_secs();
    position.y += velocity.dy * time.delta_secs();
}

/// Written for the whole query.
fn bury(ships: Query<(Entity, &Health)>, mut commands: Commands) {
    for (ship, health) in &ships {
        if health.0 <= 0 {
            commands.despawn(ship);
        }
    }
}

#[test]
fn entities_and_systems() -> Result {
    let mut runtime = Runtime::new();
    runtime.on_tick((each(movement).named("Velocity"), bury));

    let world = runtime.world_mut();
    let ship = world.spawn((Position::default(), Velocity { dx: 60.0, dy: 0.0 }, Health(100), Autonomous));
    let wreck = world.spawn((Position::default(), Health(0)));
    world.exchange::<Autonomous>(ship, PlayerControlled)?;

    assert_eq!(runtime.frame(Duration::from_millis(51))?, 3);

    let world = runtime.world_mut();
    assert!(!world.contains(wreck));
    let players = world.query::<&Position>().filter::<With<PlayerControlled>>();
    assert!((players.single()?.x - 3.0).abs() < 1e-4);

    world.query_mut::<&mut Health>().iter_mut().for_each(|health| health.0 -= 1);
    for (positions, velocities) in world.query_mut::<(&mut Position, &Velocity)>().chunks_mut() {
        assert_eq!(positions.len(), velocities.len());
    }
    Ok(())
}

#[derive(Clone)]
struct Hit {
    target: Entity,
    damage: i32,
}

fn take_hits(mut hits: EventReader<Hit>, mut ships: Query<&mut Health>) {
    for hit in hits.read() {
        if let Ok(health) = ships.get_mut(hit.target) {
            health.0 -= hit.damage;
        }
    }
}

fn count_changes(changed: Query<Entity, Changed<Health>>, mut score: ResMut<Score>) {
    score.0 = changed.count() as u32;
}

#[test]
fn events_changes_and_rollback() -> Result {
    let mut runtime = Runtime::new();
    runtime.on_tick((take_hits, count_changes).chain());
    runtime.world_mut().insert_resource(Score(0));
    let ships = runtime.world_mut().spawn_batch((0..10_000).map(|_| Health(100)));
    runtime.tick()?;

    let before = runtime.world_mut().snapshot()?;
    runtime.world_mut().write_event(Hit { target: ships[7], damage: 30 });
    runtime.tick()?;
    assert_eq!(runtime.world().resource::<Score>().0, 1);
    assert_eq!(before.get::<Health>(ships[7]).map(|health| health.0), Some(100));

    runtime.world_mut().restore(&before);
    runtime.tick()?;
    assert_eq!(runtime.world().resource::<Score>().0, 0);
    Ok(())
}

#[derive(Component, Clone, PartialEq, Eq, Hash)]
#[component(indexed)]
struct Faction(&'static str);

#[derive(Component, Clone)]
#[require(Position)]
struct Turret;

#[test]
fn composition() -> Result {
    let mut world = World::new();
    let station = world.spawn(Faction("nexus-compact"));
    let turret = world.spawn((Turret, ChildOf(station)));
    assert!(world.has::<Position>(turret));
    assert!(world.find(&Faction("nexus-compact")).eq([station]));
    assert!(world.find(&ChildOf(station)).eq([turret]));

    world.despawn(station)?;
    assert!(!world.contains(turret));
    Ok(())
}

#[test]
fn world_as_a_value() -> Result {
    const POSITION: ComponentKey<[i32; 2]> = ComponentKey::new("position");
    let name = ComponentKey::<String>::named(String::from("name"));

    let mut world = World::new();
    let ball = world.spawn(());
    let game = world.snapshot()?;
    let next = game
        .with(|world| world.insert_by_key(ball, &POSITION, [3, 4]))?
        .with(|world| world.insert_by_key(ball, &name, "ball".into()))?;
    assert_eq!(game.get_by_key(ball, &name), None);
    assert_eq!(next.get_by_key(ball, &POSITION), Some(&[3, 4]));
    Ok(())
}

#[test]
fn save_and_load() -> Result {
    let mut registry = Registry::new();
    registry.component::<Position>("position").component::<Velocity>("velocity");

    let mut world = World::new();
    let ball = world.spawn(Position { x: 3.0, y: 4.0 });
    let mut file = Vec::new();
    registry.save(&world, Format::Binary, &mut file)?;

    let loaded = registry.load(file.as_slice())?;
    assert_eq!(loaded.get::<Position>(ball), Some(&Position { x: 3.0, y: 4.0 }));
    assert_eq!(registry.checksum(&loaded)?, registry.checksum(&world)?);

    let level = r#"{"entities": [{"id": "sun", "components": {"position": {"x": 0, "y": 0}}},
                                 {"components": {"child_of": "sun"}}]}"#;
    let spawned = registry.spawn_scene(&mut world, level.as_bytes())?;
    assert_eq!(world.get::<ChildOf>(spawned[1]), Some(&ChildOf(spawned[0])));
    Ok(())
}
