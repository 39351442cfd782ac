//! Components of awkward sizes and alignments.

use crate::allocator::{live_bytes, peak_bytes_during};
use crate::fixtures::*;
use ecs_core::raw::SpawnBatch;
use ecs_core::*;
use std::alloc::Layout;
use std::cell::Cell;
use std::fmt::Debug;

/// Takes copies of `value` in and out by every route, and calls `check` on the world at each stage.
fn by_every_route<T: Component + Clone>(value: T, check: impl Fn(&World, usize)) {
    let mut world = World::new();
    let first = world.spawn((A(0), value.clone()));
    world.spawn_batch((0..70).map(|_| (value.clone(), A(0))));
    let (bare, _) = (world.spawn(B(0)), world.spawn_batch([C(0); 3]));
    world.insert(bare, value.clone()).unwrap();
    world.insert(bare, value.clone()).unwrap();
    world.insert_all::<With<C>>(value.clone()).unwrap();
    apply(&mut world, |commands| {
        commands.spawn(Bytes([0]));
        commands.spawn((Bytes([0; 3]), value.clone(), Team(0)));
        commands.insert(first, value.clone());
    });
    let mut batch = SpawnBatch::new();
    batch.next_entity().add(Bytes([0])).add(value.clone());
    batch.spawn(&mut world).unwrap();
    world.clone_entity(first).unwrap();
    check(&world, 78);

    let snapshot = world.snapshot().unwrap();
    world.query_mut::<&mut T>().iter_mut().for_each(|stored| *stored = value.clone());
    world.insert(first, Marker).unwrap();
    drop(world.take::<T>(bare).unwrap());
    world.despawn(first).unwrap();
    world.remove_all::<With<C>, T>();
    world.shrink_to_fit();
    check(&snapshot, 78);
    check(&world, 73);
}

fn assert_aligned<T: Component + Clone + PartialEq + Debug>(value: T) {
    by_every_route(value.clone(), |world, count| {
        assert_eq!(world.query::<&T>().count(), count);
        for stored in world.query::<&T>() {
            // The compiler takes a reference's alignment for granted.
            assert_eq!(std::hint::black_box(std::ptr::from_ref(stored).addr()) % align_of::<T>(), 0);
            assert_eq!(stored, &value);
        }
    });
}

#[test]
fn pitfall_alignment_holds_by_every_route() {
    #[derive(Component, Clone, Debug, PartialEq)]
    #[repr(align(64))]
    struct Line(String);
    #[derive(Component, Clone, Debug, PartialEq)]
    #[repr(align(4096))]
    struct Page(u8);
    #[derive(Component, Clone, Debug, PartialEq)]
    #[repr(align(4096))]
    struct Empty;
    assert_aligned(Line("line".into()));
    assert_aligned(Page(7));
    assert_aligned(Empty);
}

#[test]
fn pitfall_alignment_holds_for_bytes() {
    for (size, align) in [(0, 64), (2, 2), (16, 16), (64, 64), (4_096, 4_096)] {
        let (mut world, key) = (World::new(), BytesKey::new("key", Layout::from_size_align(size, align).unwrap()));
        let (entities, bytes) = (world.spawn_batch([(); 70]), vec![7; size + 1]);
        apply(&mut world, |commands| {
            entities.iter().for_each(|&entity| commands.insert_bytes(entity, &key, &bytes[1..]))
        });
        for entity in entities {
            let stored = world.get_bytes(entity, &key).unwrap();
            assert_eq!((stored.as_ptr().addr() % align, stored), (0, &bytes[1..]));
        }
    }
}

#[test]
fn zero_sized_values_are_dropped_once_each() {
    thread_local!(static ALIVE: Cell<isize> = const { Cell::new(0) });
    #[derive(Component)]
    struct Token;
    impl Clone for Token {
        fn clone(&self) -> Self {
            ALIVE.set(ALIVE.get() + 1);
            Self
        }
    }
    impl Drop for Token {
        fn drop(&mut self) {
            ALIVE.set(ALIVE.get() - 1);
        }
    }
    ALIVE.set(1);
    by_every_route(Token, |world, count| {
        assert_eq!(world.query::<&Token>().chunks().map(<[_]>::len).sum::<usize>(), count);
        assert!(ALIVE.get() > count as isize);
    });
    assert_eq!(ALIVE.get(), 0);
}

#[derive(Component, Clone)]
#[component(clone)]
struct Bytes<const N: usize>([u8; N]);

/// Differs in every byte between neighbouring rows, places and sizes.
fn pattern(entity: Entity, size: usize) -> Vec<u8> {
    (0..size).map(|place| (entity.index() as usize * 71 + place * 3 + size) as u8).collect()
}

/// Moves rows within a table, between tables, and out of shared pages.
fn shuffle(world: &mut World, entities: &[Entity]) {
    world.despawn(entities[0]).unwrap();
    world.insert(entities[1], A(0)).unwrap();
    let _snapshot = world.snapshot().unwrap();
    world.insert(entities[2], (A(0), Team(0))).unwrap();
    world.insert_all::<()>(A(1)).unwrap();
    world.remove::<A>(entities[3]).unwrap();
    world.clone_entity(entities[4]).and_then(|copy| world.despawn(entities[5]).and(world.despawn(copy))).unwrap();
}

#[test]
fn values_of_every_small_size_survive_moves() {
    fn insert<const N: usize>(world: &mut World, entity: Entity) {
        world.insert(entity, Bytes::<N>(pattern(entity, N).try_into().unwrap())).unwrap();
    }
    fn read<const N: usize>(world: &World, entity: Entity) -> &[u8] {
        &world.get::<Bytes<N>>(entity).unwrap().0
    }
    type Sized = (usize, fn(&mut World, Entity), fn(&World, Entity) -> &[u8]);
    macro_rules! sizes {
        ($($size:literal)*) => { [$(($size, insert::<$size>, read::<$size>)),*] };
    }
    let sizes: [Sized; 72] = sizes!(0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20 21 22 23 24 25 26 27 28 29 30
        31 32 33 34 35 36 37 38 39 40 41 42 43 44 45 46 47 48 49 50 51 52 53 54 55 56 57 58 59 60 61 62 63 64 65 66 67
        68 69 70 129);

    for (size, insert, read) in sizes {
        let (mut world, key) = (World::new(), BytesKey::new("key", Layout::array::<u8>(size).unwrap()));
        let entities = world.spawn_batch([(); 20]);
        for &entity in &entities {
            insert(&mut world, entity);
            world.insert_bytes(entity, &key, &vec![0; size]).unwrap();
        }
        entities.iter().for_each(|&entity| world.insert_bytes(entity, &key, &pattern(entity, size)).unwrap());
        shuffle(&mut world, &entities);
        assert_eq!(world.len(), 18);
        for entity in rows(&world) {
            let expected = &pattern(entity, size)[..];
            assert_eq!(
                (read(&world, entity), world.get_bytes(entity, &key)),
                (expected, Some(expected)),
                "{size} bytes"
            );
        }
    }
}

fn on_a_small_stack(work: impl FnOnce() + Send + 'static) {
    std::thread::Builder::new().stack_size(1 << 20).spawn(work).unwrap().join().unwrap();
}

#[test]
fn a_huge_and_over_aligned_sparse_component_fits_a_1_mib_stack() {
    #[derive(Component, Clone)]
    #[component(sparse)]
    #[repr(align(256))]
    struct Huge([u8; 1 << 16]);
    const HUGE: Huge = Huge([7; 1 << 16]);
    let routes: [fn(&mut World, Entity); 7] = [
        |world, entity| world.insert(entity, HUGE).unwrap(),
        |world, entity| world.insert(entity, HUGE).unwrap(),
        |world, entity| world.remove::<Huge>(entity).unwrap(),
        |world, entity| _ = apply(world, |commands| commands.insert(entity, HUGE)),
        |world, entity| assert_eq!(world.take::<Huge>(entity).unwrap().0[65_535], 7),
        |world, entity| _ = apply(world, |commands| _ = commands.entity(entity).insert(HUGE).remove::<A>()),
        |world, _| _ = world.spawn(HUGE),
    ];
    on_a_small_stack(move || {
        let mut world = World::new();
        let entity = world.spawn(A(0));
        routes.iter().for_each(|route| route(&mut world, entity));
        let is_whole = |huge: &&Huge| huge.0 == [7; 1 << 16] && std::ptr::from_ref(*huge).is_aligned();
        assert_eq!(world.query::<&Huge>().iter().filter(is_whole).count(), 2);
    });
}

#[test]
fn pitfall_huge_component_of_64_kib_fits_a_1_mib_stack() {
    type Huge = Bytes<{ 1 << 16 }>;
    const HUGE: Huge = Bytes([7; 1 << 16]);
    let routes: [fn(&mut World, Entity); 12] = [
        |world, _| _ = world.spawn(HUGE),
        |world, _| _ = world.spawn((A(0), (HUGE, Team(0)))),
        |world, _| _ = world.spawn_batch((0..9).map(|_| HUGE)),
        |world, entity| world.insert(entity, HUGE).unwrap(),
        |world, entity| world.exchange::<A>(entity, HUGE).unwrap(),
        |world, entity| assert_eq!(world.take::<Huge>(entity).unwrap().0[65_535], 7),
        |world, _| _ = world.insert_all::<()>(HUGE).unwrap(),
        |world, _| _ = apply(world, |commands| commands.spawn(HUGE)),
        |world, entity| _ = apply(world, |commands| commands.insert(entity, HUGE)),
        |world, entity| world.insert_by_key(entity, &ComponentKey::new("huge"), HUGE).unwrap(),
        |world, entity| _ = world.clone_entity(entity).unwrap(),
        |world, entity| world.fork().unwrap().get_mut::<Huge>(entity).unwrap().0.fill(0),
    ];
    on_a_small_stack(move || {
        let mut world = World::new();
        let entity = world.spawn(A(0));
        routes.iter().for_each(|route| route(&mut world, entity));
        assert_eq!(world.query::<&Huge>().iter().filter(|huge| huge.0 == [7; 1 << 16]).count(), 14);
    });
}

#[test]
fn pitfall_huge_component_of_2_mib_goes_through_a_box_or_as_bytes() {
    #[derive(Component, Clone)]
    struct Boxed(Box<[u8; 2 << 20]>);
    on_a_small_stack(|| {
        let (mut world, bytes) = (World::new(), vec![7; 2 << 20]);
        let key = BytesKey::new("huge", Layout::for_value(&bytes[..]));
        let entities = world.spawn_batch((0..3).map(|_| Boxed(bytes.clone().try_into().unwrap())));
        entities.iter().for_each(|&entity| world.insert_bytes(entity, &key, &bytes).unwrap());
        world.despawn(entities[0]).unwrap();
        world.insert(entities[2], A(0)).unwrap();
        for &entity in &entities[1..] {
            assert!(
                world.get::<Boxed>(entity).unwrap().0[..] == bytes && world.get_bytes(entity, &key) == Some(&bytes)
            );
        }
    });
}

#[test]
fn pitfall_huge_components_take_about_what_they_weigh() {
    for count in [1, 1_000] {
        let (mut world, before, weight) = (World::new(), live_bytes(), count * size_of::<Wide>());
        let peak = peak_bytes_during(|| (0..count).for_each(|_| _ = world.spawn((WIDE, A(0)))));
        assert!((live_bytes() - before) as usize >= weight);
        assert!(peak < weight + weight / 20 + (300 << 10), "{peak} bytes for {count}");
    }
}
