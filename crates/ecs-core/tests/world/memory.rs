//! What a world keeps, by the allocator's own count.

use crate::allocator::{allocations, live_bytes};
use crate::fixtures::*;
use ecs_core::*;

const MILLION: u32 = 1_000_000;

#[derive(Component, Clone)]
#[component(clone)]
struct Word<const N: usize>(u64);

#[test]
fn pitfall_memory_kept_is_given_back_after_a_million_despawns() {
    let routes: [(u32, fn(&mut World)); 4] = [
        (MILLION, |world| world.clear()),
        (MILLION, |world| _ = world.despawn_all::<()>()),
        (MILLION, |world| rows(world).into_iter().for_each(|entity| world.despawn(entity).unwrap())),
        (MILLION / 10, |world| {
            _ = apply(world, |commands| (0..MILLION / 10).for_each(|at| commands.despawn(id(at, 1))))
        }),
    ];
    for (count, despawn) in routes {
        let (before, mut world) = (live_bytes(), World::new());
        world.spawn_batch((0..count).map(|value| (A(value), B(value))));
        assert!(world.stats().bytes_held >= 16 * count as usize);
        despawn(&mut world);
        world.shrink_to_fit();

        let stats = world.stats();
        assert_eq!((stats.entities, stats.chunks, stats.bytes_used), (0, 0, 0));
        assert!(stats.bytes_held < 1_024 && stats.tables <= 1, "{stats:?}");
        // The slots stay, to keep old ids dead.
        assert!(stats.lookup_bytes < 17 * count as usize, "{stats:?}");
        let unexplained = (live_bytes() - before) as usize - stats.lookup_bytes;
        assert!(unexplained < 32 << 10, "{unexplained} bytes");
    }
}

#[test]
fn pitfall_memory_kept_by_indexes_and_change_marks_is_given_back() {
    let kept_after = |fill: fn(&mut World)| {
        let (before, mut world) = (live_bytes(), World::new());
        fill(&mut world);
        world.clear();
        world.shrink_to_fit();
        live_bytes() - before
    };
    let plain = kept_after(|world| _ = world.spawn_batch((0..30_000).map(A)));
    let indexed = kept_after(|world| {
        QueryState::<Entity, Changed<A>>::new().query(world);
        world.on_remove::<A>(|_, entity, commands| commands.remove::<B>(entity));
        world.spawn_batch((0..30_000).map(|value| (A(value), Team(value))));
    });
    assert!(indexed < plain + (32 << 10), "{indexed} bytes against {plain}");
}

#[test]
fn dropping_a_world_with_its_snapshots_frees_every_byte() {
    let live_a_life = || {
        let mut world = World::new();
        world.on_add::<B>(|_, entity, commands| commands.spawn(ChildOf(entity)));
        QueryState::<Entity, Changed<A>>::new().query(&mut world);
        let entities = world.spawn_batch((0..MANY).map(|value| (A(value), Team(value % 100))));
        world.write_event(String::from("event"));
        world.insert_resource(Score(0));
        let snapshot = world.snapshot().unwrap();
        world.insert(entities[0], (B(0), WIDE)).unwrap();
        world.insert_by_key(entities[1], &ComponentKey::named("name"), String::from("text")).unwrap();
        world.insert_all::<()>(C(0)).unwrap();
        world.fork().unwrap().clear();
        world.restore(&snapshot);
    };
    // The hasher's seed is allocated once for the process.
    live_a_life();
    let before = live_bytes();
    live_a_life();
    assert_eq!(live_bytes(), before);
}

#[test]
fn stats_count_rows_chunks_and_bytes() {
    let (before, mut world) = (live_bytes(), World::new());
    world.spawn_batch((0..MANY).map(|value| (A(value), B(value), Marker)));
    let (stats, allocated) = (world.stats(), (live_bytes() - before) as usize);
    assert_eq!((stats.entities, stats.bytes_used), (MANY as usize, 16 * MANY as usize));
    assert_eq!(stats.chunks, world.query::<&A>().chunks().count());
    let reported = stats.bytes_held + stats.lookup_bytes;
    assert!(stats.bytes_held >= stats.bytes_used && reported.abs_diff(allocated) < allocated / 20, "{stats:?}");
}

#[test]
fn a_thousand_small_tables_stay_small() {
    let mut world = World::new();
    let keys: Vec<_> = (0..10).map(|bit| ComponentKey::<u32>::named(bit.to_string())).collect();
    for mix in 0..1_024 {
        let entity = world.spawn(());
        (0..10).filter(|bit| mix >> bit & 1 == 1).for_each(|bit| world.insert_by_key(entity, &keys[bit], 0).unwrap());
    }
    let stats = world.stats();
    assert!(stats.tables >= 1_024 && stats.bytes_held < 1 << 20, "{stats:?}");
}

#[test]
fn a_count_that_hovers_at_a_chunk_boundary_does_not_allocate() {
    let mut world = World::new();
    world.spawn_batch((0..8).map(|_| WIDE));
    let mut hover = || {
        let entity = world.spawn(WIDE);
        world.despawn(entity).unwrap();
    };
    hover();
    let before = allocations();
    (0..10).for_each(|_| hover());
    assert_eq!(allocations(), before);
}

#[test]
fn a_command_buffer_does_not_keep_the_memory_of_a_spike() {
    let (mut world, mut commands, before) = (World::new(), CommandBuffer::new(), live_bytes());
    (0..100).for_each(|_| commands.insert(id(0, 1), WIDE));
    commands.apply(&mut world);
    commands.despawn(id(0, 1));
    commands.apply(&mut world);
    assert!(live_bytes() - before < 64 << 10);
}

#[test]
fn sixty_snapshots_one_local_write_apart_take_under_half_a_world() {
    let (empty, mut world) = (live_bytes(), World::new());
    let entities = world.spawn_batch((0..MILLION).map(|_| (Word::<0>(0), Word::<1>(0), Word::<2>(0), Word::<3>(0))));
    let one_world = live_bytes() - empty - size_of_val(&entities[..]) as isize;
    let before = live_bytes();
    let snapshots = Vec::from_iter(entities.chunks(10_000).take(60).map(|neighbours| {
        let snapshot = world.snapshot().unwrap();
        neighbours.iter().step_by(100).for_each(|&entity| world.get_mut::<Word<0>>(entity).unwrap().0 += 1);
        snapshot
    }));
    assert!(live_bytes() - before < one_world / 2, "{} bytes beside {one_world}", live_bytes() - before);
    assert_eq!(snapshots[59].query::<&Word<0>>().iter().map(|word| word.0).sum::<u64>(), 5_900);
}

#[test]
fn an_indexed_insert_after_a_snapshot_does_not_copy_the_whole_index() {
    let (empty, mut world) = (live_bytes(), World::new());
    let entity = world.spawn_batch((0..100_000).map(Team))[0];
    let (one_world, _snapshot) = (live_bytes() - empty, world.snapshot().unwrap());
    world.insert(entity, Team(7)).unwrap();
    let copied = live_bytes() - empty - one_world;
    assert!(copied < one_world / 10, "{copied} bytes of {one_world}");
}

#[test]
fn a_table_keeps_one_spare_chunk_until_the_world_is_shrunk() {
    const CHUNK_BYTES: usize = 4_096 * (8 + 4);
    let mut world = World::new();
    let entities = world.spawn_batch((0..4 * 4_096).map(A));
    let full = live_bytes();
    entities[4_096..].iter().for_each(|&entity| world.despawn(entity).unwrap());
    assert_eq!(world.stats().bytes_held, 2 * CHUNK_BYTES);
    assert_eq!((full - live_bytes()) as usize / CHUNK_BYTES, 2, "chunks given back");
    world.shrink_to_fit();
    assert_eq!(world.stats().bytes_held, CHUNK_BYTES);
    assert_consistent(&world);
}

#[test]
fn a_large_table_allocates_ahead_by_at_most_a_quarter_and_gives_that_back() {
    const CHUNK_BYTES: usize = 4_096 * (8 + 4 + 4);
    let (mut world, mut entities, mut most_ahead) = (World::new(), Vec::with_capacity(90 * 4_096), 0);
    let empty = live_bytes();
    for chunks in 1..=90 {
        entities.extend(world.spawn_batch((0..4_096).map(|value| (A(value), B(value)))));
        let stats = world.stats();
        let ahead = stats.bytes_held - stats.bytes_used;
        assert!(ahead <= (chunks / 4).min(15) * CHUNK_BYTES, "{ahead} bytes beside {chunks} chunks");
        let uncounted = (live_bytes() - empty) as usize - stats.bytes_held - stats.lookup_bytes;
        assert!(uncounted < CHUNK_BYTES, "{uncounted} bytes beside {chunks} chunks");
        most_ahead = most_ahead.max(ahead);
    }
    assert!(most_ahead > 8 * CHUNK_BYTES);

    let mut cleared = World::new();
    cleared.spawn_batch((0..66 * 4_096).map(A));
    cleared.despawn_all::<()>();
    assert_eq!(cleared.stats().bytes_held, 0);
    entities[4_096..].iter().rev().for_each(|&entity| world.despawn(entity).unwrap());
    assert_eq!(world.stats().bytes_held, 2 * CHUNK_BYTES);
    assert_consistent(&world);
}

#[test]
fn pages_allocated_ahead_serve_a_later_reader_and_stay_out_of_snapshots() {
    const ROWS: u32 = 34 * 4_096;
    let (mut world, mut reader) = (World::new(), QueryState::<&A, Changed<A>>::new());
    world.spawn_batch((0..ROWS).map(A));
    assert!(world.stats().bytes_held > world.stats().bytes_used);
    assert_eq!(reader.query(&mut world).iter().count(), ROWS as usize);
    let mut fork = world.fork().unwrap();
    assert_eq!(fork.stats().bytes_held, fork.stats().bytes_used);

    let later = world.spawn_batch((ROWS..2 * ROWS).map(A));
    fork.spawn_batch((0..ROWS).map(|_| A(0)));
    assert!(reader.query(&mut world).iter().map(|a| a.0).eq(ROWS..2 * ROWS));
    world.get_mut::<A>(later[5_000]).unwrap().0 = 7;
    assert!(reader.query(&mut world).iter().map(|a| a.0).eq([7]));
    assert!(fork.query::<&A>().iter().map(|a| a.0).eq((0..ROWS).chain((0..ROWS).map(|_| 0))));
}

#[test]
fn a_spawn_allocates_ahead_for_one_column_at_most_even_after_a_restore() {
    const PAGE_BYTES: usize = 4_096 * 8;
    let row = || (Word::<0>(0), Word::<1>(0), Word::<2>(0), Word::<3>(0));
    let mut world = World::new();
    world.spawn_batch((0..63 * 4_096).map(|_| row()));
    for _ in 0..17 {
        world.spawn_batch((0..4_096).map(|_| row()));
        let mut restored = World::new();
        restored.restore(&world.snapshot().unwrap());
        let before = restored.stats().bytes_held;
        restored.spawn(row());
        let pages = (restored.stats().bytes_held - before) / PAGE_BYTES;
        assert!([5, 4 + 16].contains(&pages), "{pages} pages");
    }
}

#[test]
fn a_later_chunk_that_a_bulk_change_left_short_grows_once() {
    let mut world = World::new();
    world.spawn_batch((0..4_097).map(A));
    world.insert_all::<()>(B(0)).unwrap();
    world.spawn((A(0), B(0)));
    assert_eq!(world.stats().bytes_held, 2 * 4_096 * (8 + 4 + 4));
}

#[test]
fn change_marks_take_little_until_a_row_is_written_alone_and_then_eight_bytes_a_row() {
    let (mut world, mut reader) = (World::new(), QueryState::<Entity, Changed<A>>::new());
    let entities = world.spawn_batch((0..4_096).map(A));
    let unmarked = world.stats().bytes_held;
    reader.query(&mut world);
    world.query_mut::<&mut A>().iter_mut().for_each(|a| a.0 += 1);
    let whole = world.stats().bytes_held;
    assert!((unmarked + 32..unmarked + 256).contains(&whole), "{unmarked} and then {whole}");
    world.get_mut::<A>(entities[0]).unwrap().0 = 0;
    assert_eq!(world.stats().bytes_held - whole, (4_096 + 64) * 8);
}

#[test]
#[cfg_attr(debug_assertions, ignore = "half a million tables are slow to make in a debug build")]
fn the_limit_on_chunks_is_an_error_when_building_and_a_panic_that_loses_nothing_afterwards() {
    use raw::{Columns, WorldBuilder};
    const LIMIT: u32 = 524_288;
    let keys = Vec::from_iter((0..20).map(|bit| ComponentKey::<u8>::named(bit.to_string()).component_type()));
    let table = |bits: u32| Vec::from_iter((0..20).filter(|bit| bits >> bit & 1 == 1).map(|bit| keys[bit].clone()));
    let entities = Vec::from_iter((0..4_097).map(|index| id(index, 1)));

    let mut builder = WorldBuilder::new(4_097, &[]).unwrap();
    (0..LIMIT - 1).chain([0]).for_each(|bits| builder.next_table(&table(bits)).unwrap());
    assert_names(builder.add_rows(&entities, &mut Columns::new()).unwrap_err(), &["524,288"]);
    builder.add_rows(&entities[..4_096], &mut Columns::new()).unwrap();
    builder.next_table(&table(LIMIT - 1)).unwrap();
    assert_names(builder.next_table(&table(LIMIT)).unwrap_err(), &["524,288"]);
    builder.next_table(&table(5)).unwrap();

    let mut world = builder.finish().unwrap();
    assert_names(panic_message(|| world.spawn(())), &["524,288", "shrink_to_fit"]);
    assert_names(panic_message(|| world.insert(entities[0], A(0))), &["524,288"]);
    assert_eq!(rows(&world), entities[..4_096]);
    world.shrink_to_fit();
    assert_eq!(world.insert_all::<()>(A(0)), Ok(4_096));
}
