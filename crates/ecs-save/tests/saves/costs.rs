//! Work that doesn't grow with a world's past, or with a file that is refused.

#[path = "../../../ecs-core/tests/support/allocator.rs"]
mod allocator;

use crate::game::{self, Position, Turret};
use crate::{FORMATS, Result, assert_error, reloaded};
use allocator::{allocations, peak_bytes_during};
use ecs_core::*;
use ecs_save::Registry;
use ecs_save::SaveErrorKind::{Malformed, TooLarge};
use std::fs::File;
use std::io;

const MARKERS: usize = 12;

/// A world in which one entity has had each of the first `sets` sets of markers, between two that stay.
fn after_toggling(sets: usize) -> Result<(Registry, World)> {
    let markers = Vec::from_iter((0..MARKERS).map(|number| ComponentKey::<()>::named(format!("marker_{number}"))));
    let (mut registry, mut world) = (game::registry(), World::new());
    markers.iter().for_each(|marker| _ = registry.key(marker));
    world.spawn(Position::default());
    let toggled = world.spawn(());
    for step in 1..sets {
        let marker = &markers[step.trailing_zeros() as usize];
        match world.get_by_key(toggled, marker) {
            Some(()) => world.remove_by_key(toggled, marker)?,
            None => world.insert_by_key(toggled, marker, ())?,
        }
    }
    world.despawn(toggled)?;
    world.spawn(Turret);
    Ok((registry, world))
}

fn allocations_during<T>(work: impl FnOnce() -> T) -> usize {
    let before = allocations();
    work();
    allocations() - before
}

#[test]
fn empty_tables_cost_a_checksum_and_a_diff_no_allocations_and_a_save_few() -> Result {
    let (mut registry, world) = after_toggling(1 << MARKERS)?;
    let tables = raw::tables(&world).len();
    assert!(tables > 1 << MARKERS);
    for registry in [registry.clone(), registry.skip::<Turret>().skip::<Uid>().clone()] {
        assert!(allocations_during(|| registry.checksum(&world).unwrap()) < 100);
        assert!(allocations_during(|| registry.diff(&world, &world).unwrap()) < 200);
        for format in FORMATS {
            assert!(allocations_during(|| registry.save(&world, format, io::sink()).unwrap()) < 3 * tables);
        }
    }
    Ok(())
}

#[test]
fn an_empty_table_still_gives_its_place_to_those_that_are_joined_with_it() -> Result {
    let (mut registry, mut world) = (game::registry(), World::new());
    registry.skip::<Turret>();
    let [first, second] = [world.spawn(Position::default()), world.spawn(())];
    world.insert(first, Turret)?;
    let mut plain = World::new();
    assert_eq!([plain.spawn(Position::default()), plain.spawn(())], [first, second]);

    assert_eq!(registry.diff(&world, &plain)?.to_string(), "");
    for format in FORMATS {
        assert_eq!(registry.checksum(&world)?, registry.checksum(&reloaded(&registry, &world, format)?)?);
    }
    Ok(())
}

#[test]
fn free_slots_take_no_memory_in_a_checksum_or_a_diff() -> Result {
    let (registry, mut world) = (Registry::new(), World::new());
    world.spawn_batch([(); 500_000]);
    world.clear();
    assert!(peak_bytes_during(|| _ = registry.checksum(&world).unwrap()) < 100_000);
    assert!(peak_bytes_during(|| _ = registry.diff(&world, &world).unwrap()) < 100_000);
    Ok(())
}

/// The number follows from `docs/save-formats.md`, for 2 slots, the free id 1v2 and no resources.
#[test]
fn a_retired_slot_is_not_counted_among_the_free_ones() -> Result {
    let [last, free] = [u64::from(u32::MAX) << 32, 2 << 32 | 1].map(|bits| Entity::from_bits(bits).unwrap());
    let mut world = raw::WorldBuilder::new(2, &[last, free])?.finish()?;
    let entity = world.spawn(());
    world.despawn(entity)?;
    assert_eq!(Registry::new().checksum(&world)?, 0x0876_3d57_d762_13a3);
    Ok(())
}

#[test]
fn a_file_is_refused_by_its_length_or_its_start_before_it_is_read() -> Result {
    let (mut registry, path) = (Registry::new(), crate::files::empty_folder("zeros")?.join("zeros"));
    File::create(&path)?.set_len(8 << 20)?;
    assert!(peak_bytes_during(|| assert_error(registry.load_file(&path), Malformed, &["not text"])) < 50_000);
    registry.set_max_bytes(4 << 20);
    assert!(peak_bytes_during(|| assert_error(registry.load_file(&path), TooLarge, &["set_max_bytes"])) < 4096);
    Ok(())
}
