//! A loaded world goes on as the saved one does.

use crate::game::{self, *};
use crate::{FORMATS, Result, assert_error, reloaded, saved};
use ecs_core::raw::{self, Columns, WorldBuilder};
use ecs_core::*;
use ecs_save::{Format, Registry, SaveErrorKind};
use std::alloc::Layout;

#[derive(Component, Resource, Clone)]
struct Cache;

fn rows(world: &World) -> Vec<Entity> {
    world.query::<(Entity, Has<Disabled>)>().iter().map(|(entity, _)| entity).collect()
}

fn play(world: &mut World, seed: u64, steps: usize) {
    let mut rng = fastrand::Rng::with_seed(seed);
    for _ in 0..steps {
        let alive = rows(world);
        let [Some(one), Some(other)] = [(); 2].map(|()| rng.choice(&alive).copied()) else {
            world.spawn(());
            continue;
        };
        // Some are refused, as cycles are, and equally so in equal worlds.
        _ = match rng.u8(..11) {
            0..3 => {
                world.spawn(Position { x: rng.f32(), y: 0.0 });
                continue;
            }
            3 => world.despawn(one),
            4 => world.insert(one, Faction(rng.u8(..3).to_string())),
            5 => world.insert(one, ChildOf(other)),
            6 => world.insert(one, (Targets(other), Plan::Visit(vec![other]))),
            7 => world.remove::<(Position, Targets)>(one),
            8 => world.insert_by_key(one, &NAME, other.to_string()),
            9 => world.insert_bytes(one, &mana(), &rng.u16(..).to_le_bytes()),
            _ => world.disable(one),
        };
    }
}

#[test]
fn a_loaded_world_has_the_same_future() -> Result {
    let registry = game::registry();
    for (seed, format) in (0..40).zip(FORMATS.into_iter().cycle()) {
        let mut world = World::new();
        play(&mut world, seed, 150);
        let mut loaded = reloaded(&registry, &world, format)?;
        assert_eq!(saved(&registry, &loaded, format)?, saved(&registry, &world, format)?);

        [&mut world, &mut loaded].into_iter().for_each(|world| play(world, !seed, 150));
        assert_eq!(rows(&loaded), rows(&world));
        assert!(raw::upcoming_ids(&loaded).take(50).eq(raw::upcoming_ids(&world).take(50)));
        for faction in ["0", "1", "2"].map(|name| Faction(name.into())) {
            assert!(loaded.find(&faction).eq(world.find(&faction)));
        }
        for entity in rows(&world) {
            assert!(loaded.descendants(entity).eq(world.descendants(entity)));
            assert_eq!(loaded.get::<Position>(entity), world.get(entity));
            assert_eq!(loaded.get::<Plan>(entity), world.get(entity));
            assert_eq!(loaded.get_by_key(entity, &NAME), world.get_by_key(entity, &NAME));
            assert_eq!(loaded.get_bytes(entity, &mana()), world.get_bytes(entity, &mana()));
        }
        assert_eq!(registry.checksum(&loaded)?, registry.checksum(&world)?);
    }
    Ok(())
}

#[test]
fn tables_of_many_chunks_and_worlds_of_none_come_back() -> Result {
    let registry = game::registry();
    for (count, format) in [0, 4096, 9001].into_iter().flat_map(|count| FORMATS.map(|format| (count, format))) {
        let mut world = World::new();
        world.spawn_batch((0..count).map(|x| Position { x: x as f32, y: 1.0 }));
        let loaded = reloaded(&registry, &world, format)?;
        assert!(loaded.query::<(Entity, &Position)>().iter().eq(world.query::<(Entity, &Position)>().iter()));
        assert_eq!(loaded.len(), count);
    }
    Ok(())
}

#[test]
fn references_to_reused_slots_resolve_and_dead_ones_stay_dead() -> Result {
    let mut world = World::new();
    let dead = world.spawn(());
    world.despawn(dead)?;
    let heir = world.spawn(());
    assert_eq!(heir.index(), dead.index());
    let visitor = world.spawn(Plan::Visit(vec![heir, dead]));
    for format in FORMATS {
        let loaded = reloaded(&game::registry(), &world, format)?;
        assert_eq!(loaded.get(visitor), Some(&Plan::Visit(vec![heir, dead])));
        assert!(loaded.contains(heir) && !loaded.contains(dead));
    }
    Ok(())
}

#[test]
fn a_retired_slot_stays_retired() -> Result {
    let last_of_its_slot = Entity::from_bits(u64::from(u32::MAX) << 32).unwrap();
    let mut builder = WorldBuilder::new(1, &[])?;
    builder.next_table(&[])?;
    builder.add_rows(&[last_of_its_slot], &mut Columns::new())?;
    let mut world = builder.finish()?;
    world.despawn(last_of_its_slot)?;
    for format in FORMATS {
        assert_eq!(reloaded(&Registry::new(), &world, format)?.spawn(()).to_string(), "1v1");
    }
    Ok(())
}

#[test]
fn a_deep_chain_of_parents_comes_back() -> Result {
    let mut world = World::new();
    let root = world.spawn(());
    let depth = if cfg!(debug_assertions) { 50_000 } else { 1_000_000 };
    let leaf = (0..depth).fold(root, |parent, _| world.spawn(ChildOf(parent)));
    for format in FORMATS {
        assert_eq!(reloaded(&Registry::new(), &world, format)?.ancestors(leaf).count(), depth);
    }
    Ok(())
}

#[test]
fn loading_adds_no_required_component() -> Result {
    let mut world = World::new();
    let turret = world.spawn(Turret);
    world.remove::<Position>(turret)?;
    for format in FORMATS {
        let loaded = reloaded(&game::registry(), &world, format)?;
        assert!(loaded.has::<Turret>(turret) && !loaded.has::<Position>(turret));
    }
    Ok(())
}

#[test]
fn an_unregistered_type_is_an_error_while_something_holds_it() -> Result {
    let (registry, mut world) = (game::registry(), World::new());
    let holder = world.spawn(Cache);
    assert_error(saved(&registry, &world, Format::Json), SaveErrorKind::Unregistered, &["Cache", "0v1", "skip"]);
    world.remove::<Cache>(holder)?;
    assert_eq!(reloaded(&registry, &world, Format::Json)?.len(), 1);

    world.insert_resource(Cache);
    assert_error(registry.checksum(&world), SaveErrorKind::Unregistered, &["resource", "Cache"]);
    world.remove_resource::<Cache>();
    world.insert_by_key(holder, &ComponentKey::new("name"), 5_u8)?;
    assert_error(registry.checksum(&world), SaveErrorKind::Unregistered, &["`name`", "type"]);
    Ok(())
}

#[test]
fn skipped_and_transient_things_are_left_out() -> Result {
    #[derive(Resource)]
    #[resource(transient)]
    struct Window;

    let mut world = World::new();
    let ids = [0.0, 1.0, 2.0].map(|x| world.spawn(Position { x, y: 0.0 }));
    world.insert(ids[0], Cache)?;
    world.insert_by_key(ids[1], &NAME, "registered, but skipped".into())?;
    world.insert_resource(Cache);
    world.insert_resource(Window);
    let mut registry = game::registry();
    registry.skip::<Cache>().skip_key(&NAME);
    for format in FORMATS {
        let loaded = reloaded(&registry, &world, format)?;
        assert_eq!(ids.map(|id| loaded.get::<Position>(id).unwrap().x), [0.0, 1.0, 2.0]);
        assert!(!loaded.has::<Cache>(ids[0]) && loaded.get_by_key(ids[1], &NAME).is_none());
        assert!(!loaded.contains_resource::<Cache>() && !loaded.contains_resource::<Window>());
        assert_eq!(registry.checksum(&loaded)?, registry.checksum(&world)?);
    }
    Ok(())
}

#[test]
fn a_key_of_no_bytes_comes_back() -> Result {
    let (flag, mut world) = (BytesKey::new("flag", Layout::new::<()>()), World::new());
    let holder = world.spawn(());
    world.insert_bytes(holder, &flag, &[])?;
    for format in FORMATS {
        assert_eq!(reloaded(Registry::new().bytes_key(&flag), &world, format)?.get_bytes(holder, &flag), Some(&[][..]));
    }
    Ok(())
}

#[test]
fn a_snapshot_is_saved_on_another_thread_while_the_game_runs() -> Result {
    let (registry, mut world) = (game::registry(), game::world()?);
    let (snapshot, before, shared) = (world.snapshot()?, registry.checksum(&world)?, registry.clone());
    let saving = std::thread::spawn(move || saved(&shared, &snapshot, Format::Binary));
    play(&mut world, 1, 200);
    assert_eq!(registry.checksum(&registry.load(saving.join().unwrap()?.as_slice())?)?, before);
    assert_ne!(registry.checksum(&world)?, before);
    Ok(())
}
