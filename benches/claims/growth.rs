//! The cost of one unit stays the same when there are ten times as many.

use crate::measure::{interleave, once, repeated};
use crate::table::{Claims, Figure, Target, short};
use ecs_benches::{Health, Marker, archetypes, bodies, keys, move_all, movement, schedule};
use ecs_runtime::prelude::*;
use std::hint::black_box;

/// Linear work gives 1 and quadratic work 10. The rest of the room is for data that outgrows a cache.
const TARGET: Target = Target::AtMost(2.0);
const ROUNDS: usize = 7;

/// Compares the time of one unit at ten times `usual` with that at `usual`. For a size, `prepare`
/// gives the function that takes a sample.
pub fn tenfold<S: FnMut() -> f64>(claims: &mut Claims, name: &str, usual: usize, prepare: impl Fn(usize) -> S) {
    claims.check(name, TARGET, || {
        let mut samplers = [usual * 10, usual].map(prepare);
        let [large, small] = interleave(ROUNDS, |case| samplers[case]());
        Figure::ratio((&format!("at {}", short(usual * 10)), &large), (&format!("at {}", short(usual)), &small))
    });
}

/// Measures the claims.
pub fn check(claims: &mut Claims) {
    check_entities(claims);
    check_archetypes(claims);
    check_component_types(claims);
    check_systems(claims);
}

/// The unit is an entity.
fn check_entities(claims: &mut Claims) {
    const USUAL: usize = 1_000_000;
    tenfold(claims, "growth/entities_spawn", USUAL, |count| move || once(|| bodies(count)) / count as f64);
    tenfold(claims, "growth/entities_despawn", USUAL, |count| {
        move || {
            let (mut world, entities) = bodies(count);
            once(|| entities.iter().for_each(|&entity| world.despawn(entity).unwrap())) / count as f64
        }
    });
    let mut check = |name, work: fn(&mut World, &[Entity])| {
        tenfold(claims, &format!("growth/entities_{name}"), USUAL, |count| {
            let (mut world, entities) = bodies(count);
            move || repeated(|| work(&mut world, &entities)) / count as f64
        });
    };
    check("iterate", |world, _| move_all(world));
    check("get", |world, entities| assert!(entities.iter().all(|&entity| world.get::<Health>(entity).is_some())));
    check("snapshot_restore", |world, _| snapshot_and_restore(world));
}

/// The unit is an archetype, which has ten rows.
fn check_archetypes(claims: &mut Claims) {
    const USUAL: usize = 1000;
    const ROWS: usize = 10;
    tenfold(claims, "growth/archetypes_create", USUAL, |count| move || once(|| archetypes(count, 1)) / count as f64);
    tenfold(claims, "growth/archetypes_add_remove", USUAL, |count| {
        let (mut world, entities) = archetypes(count, ROWS);
        move || repeated(|| entities.iter().step_by(ROWS).for_each(|&entity| mark(&mut world, entity))) / count as f64
    });
    for (name, one_filled_in) in [("archetypes", 1), ("mostly_empty_archetypes", 100)] {
        let mut check = |action, work: fn(&mut World, &mut Schedule)| {
            tenfold(claims, &format!("growth/{name}_{action}"), USUAL, |count| {
                let (mut world, entities) = archetypes(count, ROWS);
                let emptied = entities.chunks(ROWS).enumerate().filter(|(table, _)| table % one_filled_in != 0);
                emptied.flat_map(|(_, rows)| rows).for_each(|&entity| world.despawn(entity).unwrap());
                let mut schedule = schedule(Executor::Serial, each(movement));
                move || repeated(|| work(&mut world, &mut schedule)) / count as f64
            });
        };
        check("query", |world, _| move_all(world));
        check("system", |world, schedule| schedule.run(world).unwrap());
        check("snapshot_restore", |world, _| snapshot_and_restore(world));
    }
}

/// The unit is a type, which one entity holds.
fn check_component_types(claims: &mut Claims) {
    const USUAL: usize = 100;
    tenfold(claims, "growth/types_first_insert", USUAL, |count| {
        let keys = keys(count);
        move || repeated(|| holders(&keys)) / count as f64
    });
    let mut check = |name, work: fn(&mut World, Entity, &ComponentKey<u32>)| {
        tenfold(claims, &format!("growth/types_{name}"), USUAL, |count| {
            let keys = keys(count);
            let (mut world, entities) = holders(&keys);
            move || {
                let all = || entities.iter().zip(&keys).for_each(|(&entity, key)| work(&mut world, entity, key));
                repeated(all) / count as f64
            }
        });
    };
    check("get", |world, entity, key| assert!(world.get_by_key(entity, key).is_some()));
    check("remove_and_add", |world, entity, key| {
        world.remove_by_key(entity, key).unwrap();
        world.insert_by_key(entity, key, 1).unwrap();
    });
    tenfold(claims, "growth/types_on_one_entity_move", USUAL, |count| {
        let (mut world, entities) = bodies(1);
        keys(count).iter().for_each(|key| world.insert_by_key(entities[0], key, 1).unwrap());
        move || repeated(|| mark(&mut world, entities[0])) / count as f64
    });
}

/// The unit is a system.
fn check_systems(claims: &mut Claims) {
    const USUAL: usize = 100;
    let shapes: [(_, fn(usize) -> Systems); 5] = [
        ("independent", independent_system),
        ("conflicting", conflicting_system),
        ("chained", chained_system),
        ("reading_a_resource", |_| (|time: Option<Res<Time>>| _ = black_box(time)).into_systems()),
        ("reading_events", |_| (|mut events: EventReader<u32>| events.clear()).into_systems()),
    ];
    for (shape, system) in shapes {
        let plan = move |count, world: &mut World| {
            let mut schedule = Schedule::new();
            (0..count).fold(&mut schedule, |schedule, number| schedule.add_systems(system(number)));
            schedule.initialize(world).unwrap();
            schedule
        };
        // The world is the same at both sizes.
        let world = || holders(&keys(USUAL * 10)).0;
        tenfold(claims, &format!("growth/systems_{shape}_plan"), USUAL, |count| {
            let mut world = world();
            move || repeated(|| plan(count, &mut world)) / count as f64
        });
        tenfold(claims, &format!("growth/systems_{shape}_run"), USUAL, |count| {
            let mut world = world();
            let mut schedule = plan(count, &mut world);
            move || repeated(|| schedule.run(&mut world).unwrap()) / count as f64
        });
    }
}

/// Writes the component of [`keys`] with its own number.
fn independent_system(number: usize) -> Systems {
    dynamic(DynamicQuery::new().write(format!("key {number}")), |chunks: DynamicChunks| {
        chunks.for_each(|mut chunk| chunk.write::<u32>(0).unwrap().fill(2));
    })
}

fn conflicting_system(_number: usize) -> Systems {
    (|mut marked: Query<&mut Marker>| _ = black_box(marked.iter_mut().count())).into_systems()
}

fn chained_system(number: usize) -> Systems {
    let system = (|| black_box(())).named(number.to_string());
    if number == 0 { system } else { system.after((number - 1).to_string()) }
}

/// A world with one body for each key, which holds it.
fn holders(keys: &[ComponentKey<u32>]) -> (World, Vec<Entity>) {
    let (mut world, entities) = bodies(keys.len());
    entities.iter().zip(keys).for_each(|(&entity, key)| world.insert_by_key(entity, key, 1).unwrap());
    (world, entities)
}

/// Adds a marker, and removes it again.
fn mark(world: &mut World, entity: Entity) {
    world.insert(entity, Marker).unwrap();
    world.remove::<Marker>(entity).unwrap();
}

fn snapshot_and_restore(world: &mut World) {
    let snapshot = world.snapshot().unwrap();
    world.restore(&snapshot);
}
