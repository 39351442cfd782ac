//! Corners in which safe code could leave a world inconsistent.

use ecs_runtime::Key;
use ecs_runtime::prelude::*;
use ecs_runtime::raw::{Columns, WorldBuilder};
use std::alloc::Layout;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

#[derive(Component, Clone, Debug, PartialEq)]
struct Health(u32);

#[derive(Component, Clone)]
struct Marked;

fn panics(work: impl FnOnce()) -> bool {
    catch_unwind(AssertUnwindSafe(work)).is_err()
}

fn first_use_of(slot: u32) -> Entity {
    Entity::from_bits(1 << 32 | u64::from(slot)).unwrap()
}

#[test]
fn a_batch_that_runs_out_of_ids_leaves_no_id_without_a_row() {
    let free = [first_use_of(0), first_use_of(1)];
    let mut world = WorldBuilder::new(i32::MAX as u32, &free).unwrap().finish().unwrap();
    assert!(panics(|| drop(world.spawn_batch((0..3).map(Health)))));

    let rows: Vec<Entity> = world.query::<Entity>().iter().collect();
    assert_eq!(rows.len(), world.len());
    assert!(free.iter().all(|entity| world.contains(*entity) == rows.contains(entity)));
}

#[test]
fn a_page_that_cannot_exist_leaves_no_id_without_a_row() {
    let mut builder = WorldBuilder::new(1, &[]).unwrap();
    let added = catch_unwind(AssertUnwindSafe(|| {
        let key = BytesKey::new("vast", Layout::from_size_align(0, 1 << (usize::BITS - 1)).unwrap());
        let mut columns = Columns::new();
        builder.next_table(&[key.component_type()])?;
        columns.push_bytes(&key, 1, &[])?;
        builder.add_rows(&[first_use_of(0)], &mut columns)
    }));
    assert!(!matches!(added, Ok(Ok(()))));
    assert!(builder.finish().unwrap().is_empty());
}

#[test]
fn fusion_does_not_hide_a_change_from_a_reader_that_it_overtakes() {
    #[derive(Component)]
    struct Fuel(u32);

    let seen = Arc::new(Mutex::new(Vec::new()));
    let log = seen.clone();
    let mut schedule = Schedule::new();
    schedule.add_systems((
        each(|fuel: &mut Fuel| fuel.0 += 1),
        each(move |ship: Entity| log.lock().unwrap().push(ship)).filter::<(Changed<Health>, With<Marked>)>(),
        // It fuses with the first system, and so runs ahead of the second.
        each(|health: &mut Health, fuel: &Fuel| health.0 += fuel.0).filter::<Without<Marked>>(),
    ));

    let mut world = World::new();
    let ship = world.spawn((Health(0), Fuel(0)));
    schedule.run(&mut world).unwrap();
    world.insert(ship, Marked).unwrap();
    schedule.run(&mut world).unwrap();
    assert_eq!(*seen.lock().unwrap(), [ship]);
}

/// The size of a component differs between platforms, so it must not decide row order.
#[test]
fn row_order_after_a_bulk_insert_does_not_depend_on_the_size_of_a_component() {
    #[derive(Component, Clone)]
    struct Cargo<const BYTES: usize>(#[allow(dead_code)] [u8; BYTES]);

    fn order<const BYTES: usize>() -> Vec<Entity> {
        let mut world = World::new();
        world.spawn_batch((0..3).map(Health));
        world.insert_all::<With<Health>>(Cargo([0; BYTES])).unwrap();
        world.query::<Entity>().iter().collect()
    }
    // Three `Vec`s, with pointers of 32 and of 64 bits.
    assert_eq!(order::<36>(), order::<72>());
}

#[test]
fn hooks_of_a_change_that_panicked_do_not_act_during_a_later_one() {
    static FAILS: AtomicBool = AtomicBool::new(true);
    #[derive(Component)]
    struct Brittle;
    impl Clone for Brittle {
        fn clone(&self) -> Self {
            assert!(!FAILS.swap(false, Relaxed));
            Self
        }
    }

    let mut world = World::new();
    let ship = world.spawn(Brittle);
    world.on_remove::<Brittle>(|_, _, commands| commands.spawn(Marked));
    let _shared = world.snapshot().unwrap();
    assert!(panics(|| drop(world.despawn(ship))));

    let before = world.len();
    world.spawn(Health(1));
    assert_eq!(world.len(), before + 1);
}

#[test]
fn a_hook_never_sees_an_entity_that_is_its_own_parent() {
    let mut world = World::new();
    let start = world.snapshot().unwrap();
    let abandoned = world.spawn(());
    world.restore(&start);

    world.on_add::<ChildOf>(|world, child, _| assert!(world.ancestors(child).take(10).count() < 10));
    world.spawn(ChildOf(abandoned));
    assert!(world.is_empty());
}

#[test]
fn a_panicking_command_leaves_no_reserved_entity_behind() {
    let mut world = World::new();
    let system = |mut spawner: Spawner| {
        spawner.queue(|_| panic!("before the spawn"));
        spawner.spawn(Health(1));
    };
    assert!(panics(|| drop(run_once(&mut world, system))));
    assert_eq!(world.len(), 0);
}
