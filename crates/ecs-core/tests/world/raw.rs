//! What a serializer builds on: walking a world, and putting one together.

use crate::allocator::peak_bytes_during;
use crate::fixtures::*;
use crate::ledger::{Tracked, alive};
use ecs_core::raw::{self, Columns, ComponentType, SpawnBatch, TableView, WorldBuilder};
use ecs_core::*;
use std::alloc::Layout;

fn columns<T: Send + Sync + 'static>(mut values: Vec<T>) -> Columns {
    let mut columns = Columns::new();
    columns.push(&mut values);
    columns
}

fn builder_of<T: Component>(slots: u32, free: &[Entity]) -> WorldBuilder {
    let mut builder = WorldBuilder::new(slots, free).unwrap();
    builder.next_table(&[ComponentType::of::<T>()]).unwrap();
    builder
}

fn bytes_key() -> BytesKey {
    BytesKey::new("bytes", Layout::new::<u16>())
}

/// A copy made as a serializer would.
fn rebuild(world: &World) -> World {
    fn copy<T: Clone + Send + Sync + 'static>(table: TableView<'_>, component: &ComponentType, into: &mut Columns) {
        if let Some(chunks) = table.column::<T>(component) {
            into.push(&mut Vec::from_iter(chunks.flatten().cloned()));
        }
    }
    let mut builder = WorldBuilder::new(raw::slot_count(world), &Vec::from_iter(raw::free_ids(world))).unwrap();
    for table in raw::tables(world) {
        let (components, mut columns) = (Vec::from_iter(table.components().cloned()), Columns::new());
        for component in &components {
            copy::<A>(table, component, &mut columns);
            copy::<Team>(table, component, &mut columns);
            copy::<ChildOf>(table, component, &mut columns);
            copy::<Disabled>(table, component, &mut columns);
            if let Some(chunks) = table.bytes(component) {
                columns.push_bytes(&bytes_key(), table.len(), &Vec::from_iter(chunks.flatten().copied())).unwrap();
            }
        }
        builder.next_table(&components).unwrap();
        builder.add_rows(&Vec::from_iter(table.entities().flatten().copied()), &mut columns).unwrap();
    }
    for component in [ComponentType::of::<Team>(), ComponentType::of::<ChildOf>()] {
        builder.order_index(&component, &raw::index_order(world, &component)).unwrap();
    }
    builder.finish().unwrap()
}

#[test]
fn a_rebuilt_world_goes_on_as_the_original_does() {
    let mut world = World::new();
    let emptied = world.spawn(Team(0));
    let entities = world.spawn_batch((0..5_000).map(|value| (A(value), Team(value % 3))));
    world.insert(entities[0], Team(1)).unwrap();
    [9, 4, 6].into_iter().for_each(|child| world.insert(entities[child], ChildOf(entities[20])).unwrap());
    world.insert_bytes(entities[1], &bytes_key(), &[1, 2]).unwrap();
    world.disable(entities[4]).unwrap();
    [emptied, entities[50], entities[30]].into_iter().for_each(|entity| world.despawn(entity).unwrap());

    let mut copy = rebuild(&world);
    assert_consistent(&copy);
    for world in [&mut world, &mut copy] {
        world.spawn(Team(1));
        world.despawn(entities[20]).unwrap();
        world.spawn_batch((0..5_000).map(|value| (A(value), Team(1))));
    }
    assert!(contents(&copy) == contents(&world) && copy.find(&Team(1)).eq(world.find(&Team(1))));
}

#[test]
fn upcoming_ids_are_the_ones_that_spawns_get() {
    let mut world = World::new();
    let entities = world.spawn_batch([(); 5]);
    [3, 0, 4].into_iter().for_each(|at| world.despawn(entities[at]).unwrap());
    let (free, upcoming) = (Vec::from_iter(raw::free_ids(&world)), Vec::from_iter(raw::upcoming_ids(&world).take(6)));
    assert_eq!((&free[..], raw::slot_count(&world)), (&upcoming[..3], 5));
    assert_eq!(world.spawn_batch([(); 6]), upcoming);
}

#[test]
fn the_list_of_resources_leaves_out_transient_ones() {
    #[derive(Resource)]
    #[resource(transient)]
    struct Window;
    let mut world = World::new();
    world.insert_resource(Window);
    world.insert_resource(Score(0));
    assert_eq!(raw::resources(&world), [(std::any::TypeId::of::<Score>(), std::any::type_name::<Score>())]);
}

#[test]
fn a_builder_refuses_ids_that_are_repeated_or_out_of_range() {
    for free in [[id(0, 1), id(0, 2)], [id(0, 1), id(2, 1)], [id(0, 1), id(u32::MAX, 1)]] {
        assert!(WorldBuilder::new(2, &free).is_err(), "{free:?}");
    }
    let mut builder = builder_of::<Tracked>(4, &[id(3, 1)]);
    let mut add = |ids: [Entity; 2]| builder.add_rows(&ids, &mut columns(vec![Tracked::new(0), Tracked::new(1)]));
    for bad in [id(0, 1), id(0, 2), id(3, 1), id(4, 1), id(u32::MAX, 1)] {
        assert_names(add([id(0, 1), bad]).unwrap_err(), &[&bad.to_string()]);
    }
    add([id(0, 1), id(2, 5)]).unwrap();
    assert!(add([id(1, 1), id(2, 6)]).is_err());

    let mut world = builder.finish().unwrap();
    assert_eq!((rows(&world), world.len(), alive()), (vec![id(0, 1), id(2, 5)], 2, 2));
    assert_eq!(world.spawn_batch([(); 2]), [id(3, 1), id(4, 1)], "slot 1 is retired");
}

#[test]
fn a_builder_allocates_nothing_for_slots_that_are_only_claimed() {
    let peak =
        peak_bytes_during(|| assert!(WorldBuilder::new(2_147_483_647, &[]).unwrap().finish().unwrap().is_empty()));
    assert!(peak < 1 << 20, "{peak} bytes");
    assert_names(WorldBuilder::new(2_147_483_648, &[]).unwrap_err(), &["at most 2147483647", "2147483648"]);
}

#[test]
fn a_builder_refuses_columns_that_do_not_fit() {
    let (mut builder, one) = (WorldBuilder::new(1, &[]).unwrap(), [id(0, 1)]);
    assert!(builder.add_rows(&one, &mut Columns::new()).is_err(), "there is no table yet");
    assert_names(builder.next_table(&[ComponentType::of::<A>(), ComponentType::of::<A>()]).unwrap_err(), &["::A"]);
    builder.next_table(&[ComponentKey::<u8>::new("key").component_type()]).unwrap();
    assert_names(builder.next_table(&[ComponentKey::<i8>::new("key").component_type()]).unwrap_err(), &["key"]);

    builder.next_table(&[ComponentType::of::<A>()]).unwrap();
    for mut wrong in [Columns::new(), columns(vec![B(0)]), columns(vec![A(0); 2]), columns(vec![Tracked::new(0)])] {
        assert!(builder.add_rows(&one, &mut wrong).is_err());
    }
    assert!(Columns::new().push_bytes(&bytes_key(), 2, &[0; 3]).is_err());
    assert!(Columns::new().push_bytes(&bytes_key(), usize::MAX / 2 + 2, &[0; 2]).is_err());
    assert_eq!((builder.finish().unwrap().len(), alive()), (0, 0));
}

#[test]
fn a_builder_refuses_dead_targets_and_cycles() {
    let build = |parents: [Entity; 2]| {
        let mut builder = builder_of::<ChildOf>(2, &[]);
        builder.add_rows(&[id(0, 1), id(1, 1)], &mut columns(parents.map(ChildOf).to_vec())).unwrap();
        builder.finish().unwrap_err()
    };
    assert!(matches!(build([id(1, 1), id(0, 2)]), WorldError::DeadTarget { .. }));
    assert!(matches!(build([id(1, 1), id(0, 1)]), WorldError::HierarchyCycle { .. }));
    assert!(matches!(build([id(1, 1), id(1, 1)]), WorldError::HierarchyCycle { .. }));
}

#[test]
fn a_builder_orders_an_index_as_told_and_the_rest_by_row() {
    let (mut builder, team) = (builder_of::<Team>(3, &[]), ComponentType::of::<Team>());
    let ids = [0, 1, 2].map(|index| id(index, 1));
    builder.add_rows(&ids, &mut columns(vec![Team(1); 3])).unwrap();
    builder.order_index(&team, &ids[2..]).unwrap();
    assert!(builder.order_index(&team, &ids[2..]).is_err() && builder.order_index(&team, &[id(7, 1)]).is_err());
    assert!(builder.order_index(&ComponentType::of::<A>(), &ids[..1]).is_err());
    assert!(builder.finish().unwrap().find(&Team(1)).eq([ids[2], ids[0], ids[1]]));
}

#[test]
fn a_builder_adds_no_required_components() {
    #[derive(Component)]
    #[require(A)]
    struct Needy;
    let mut builder = builder_of::<Needy>(1, &[]);
    builder.add_rows(&[id(0, 1)], &mut columns(vec![Needy])).unwrap();
    let mut world = builder.finish().unwrap();
    let spawned = world.spawn(Needy);
    assert!(!world.has::<A>(id(0, 1)) && world.has::<A>(spawned));
}

#[test]
fn the_entities_of_a_batch_point_at_one_another_in_any_order() {
    let (mut world, mut batch, key) = (World::new(), SpawnBatch::new(), ComponentKey::new("key"));
    dead_entity(&mut world);
    let ids = Vec::from_iter(raw::upcoming_ids(&world).take(3));
    batch.next_entity().add(ChildOf(ids[2])).add_by_key(&key, 5);
    batch.next_entity().add(ChildOf(ids[0])).add_bytes(&bytes_key(), &[1, 2]).unwrap();
    assert!(batch.next_entity().add(Likes(ids[1])).add_bytes(&bytes_key(), &[1]).is_err());
    assert_eq!(batch.spawn(&mut world).unwrap(), ids);
    assert!(world.descendants(ids[2]).eq([ids[0], ids[1]]));
    assert_eq!((world.get_by_key(ids[0], &key), world.get_bytes(ids[1], &bytes_key())), (Some(&5), Some(&[1, 2][..])));
    assert_consistent(&world);
}

#[test]
fn a_batch_is_all_or_nothing() {
    let faults: [fn(&mut SpawnBatch); 4] = [
        |batch| _ = batch.add(A(0)).add(A(1)),
        |batch| _ = batch.add(ChildOf(id(1, 1))),
        |batch| _ = batch.add_by_key(&ComponentKey::new("old"), 0.0),
        |batch| _ = batch.add_by_key(&ComponentKey::new("new"), 0.0),
    ];
    for fault in faults {
        let (mut world, mut batch) = (World::new(), SpawnBatch::new());
        let entity = world.spawn(());
        world.insert_by_key(entity, &ComponentKey::new("old"), 0).unwrap();
        let before = (contents(&world), world.stats().tables);
        batch.next_entity().add(Tracked::new(0)).add(ChildOf(id(2, 1))).add_by_key(&ComponentKey::new("new"), 0);
        fault(batch.next_entity());
        assert!(batch.spawn(&mut world).is_err());
        assert_eq!(((contents(&world), world.stats().tables), alive()), (before, 0));
    }
}

#[test]
fn pitfall_dangling_link_is_not_left_by_a_batch_with_a_dead_target() {
    let (mut world, mut batch) = (World::new(), SpawnBatch::new());
    let ids = Vec::from_iter(raw::upcoming_ids(&world).take(5));
    batch.next_entity().add(ChildOf(ids[2])).add(Tracked::new(0));
    batch.next_entity().add(Likes(ids[2]));
    batch.next_entity().add(ChildOf(id(99, 1)));
    batch.next_entity().add(ChildOf(ids[2])).add(Tracked::new(0));
    batch.next_entity().add(Likes(ids[0]));
    batch.spawn(&mut world).unwrap();
    assert_eq!((sorted(rows(&world)), alive()), (vec![ids[1], ids[4]], 0));
    assert_consistent(&world);
}

#[test]
fn a_builder_has_no_table_after_refusing_one() {
    let mut builder = WorldBuilder::new(1, &[]).unwrap();
    let too_many = vec![ComponentType::of::<A>(); 65_536];
    for (refused, reason) in [(&too_many[..2], "twice"), (&too_many[..], "at most 65,535")] {
        builder.next_table(&[]).unwrap();
        assert_names(builder.next_table(refused).unwrap_err(), &[reason]);
        assert!(builder.add_rows(&[id(0, 1)], &mut Columns::new()).is_err());
    }
}

#[test]
fn a_cut_refuses_a_table_twice() {
    let mut world = World::new();
    world.spawn(A(0));
    let cell = raw::WorldCell::new(&mut world, 1);
    assert_names(panic_message(|| cell.cut(&[0, 0], 2, &mut Vec::new())), &["each once"]);
}
