//! Sparse and transient components.

use crate::fixtures::*;
use crate::ledger::{Tracked, alive, clones_during};
use ecs_core::raw::{self, Access, ComponentType};
use ecs_core::*;
use std::sync::{Arc, Mutex};

#[derive(Component, Clone, Copy, Debug, Default, PartialEq)]
#[component(sparse)]
struct Burning(u32);

#[derive(Component, Clone, Copy, Debug, Default, PartialEq)]
#[component(sparse)]
struct Flag<const N: usize>;

#[derive(Component, Clone, Debug)]
#[component(sparse)]
struct Owned(Tracked);

#[derive(Component, Debug)]
#[component(transient)]
struct Selected(Tracked);

#[derive(Component, Clone, Debug, PartialEq)]
#[component(transient)]
struct Sprite(u32);

/// Stretches of holders, of others, and of both at random, which cross blocks and chunks.
fn burns(number: u32) -> bool {
    match number {
        0..200 | 4_000..4_200 => true,
        1_000..1_500 | 8_900.. => fastrand::Rng::with_seed(number.into()).bool(),
        _ => number == 6_000,
    }
}

/// `A(n)` for each `n` below `MANY`, with `Burning(n)` where that burns. Then a few with `B` too, in a second table.
fn field() -> (World, Vec<Entity>) {
    let mut world = World::new();
    let mut entities = world.spawn_batch((0..MANY).map(A));
    entities.extend(world.spawn_batch((MANY..MANY + 70).map(|number| (A(number), B(0)))));
    (0..).zip(&entities).filter(|&(n, _)| burns(n)).for_each(|(n, &entity)| world.insert(entity, Burning(n)).unwrap());
    (world, entities)
}

fn numbers(keep: impl Fn(u32) -> bool) -> Vec<u32> {
    (0..MANY + 70).filter(|&number| keep(number)).collect()
}

#[test]
fn inserting_and_removing_makes_no_table_and_moves_no_row() {
    let (mut world, entities) = field();
    assert_eq!((world.stats().tables, rows(&world)), (2, entities.clone()));
    assert_eq!((world.get(entities[5]), world.get::<Burning>(entities[300])), (Some(&Burning(5)), None));

    world.get_mut::<Burning>(entities[5]).unwrap().0 += 1;
    assert_eq!(world.take(entities[5]), Ok(Burning(6)));
    assert!(world.take::<Burning>(entities[5]).is_err() && world.get_mut::<Burning>(entities[5]).is_none());
    world.exchange::<Burning>(entities[6], Flag::<0>).unwrap();
    assert_eq!(world.describe(entities[6]).unwrap().components().len(), 2);
    assert_eq!(world.insert_all::<With<B>>(Flag::<1>), Ok(70));
    assert_eq!(world.remove_all::<(), Burning>(), entities.len());
    assert!(world.query::<&Burning>().is_empty());
    assert_eq!((world.stats().tables, rows(&world)), (2, entities));
}

#[test]
fn a_value_follows_its_row_and_no_later_entity_inherits_it() {
    let (mut world, entities) = field();
    entities.iter().step_by(3).for_each(|&entity| world.insert(entity, C(0)).unwrap());
    entities.iter().step_by(7).for_each(|&entity| world.despawn(entity).unwrap());
    world.insert_all::<Without<C>>(Marker).unwrap();
    world.shrink_to_fit();
    world.spawn_batch((0..2_000).map(|_| (A(300), Marker)));
    for (a, burning) in world.query::<(&A, Option<&Burning>)>() {
        assert_eq!(burning, burns(a.0).then_some(&Burning(a.0)));
    }
}

fn assert_filter<F: ArchetypeFilter>(keep: impl Fn(u32) -> bool) {
    let ((mut world, entities), expected) = (field(), numbers(&keep));
    let query = world.query::<&A>().filter::<F>();
    let (mut rows, view) = (query.iter(), query.view());
    for (index, &number) in expected.iter().enumerate() {
        assert_eq!(rows.size_hint(), (expected.len() - index, Some(expected.len() - index)));
        if index == 150 {
            assert!(rows.clone().fold(Vec::new(), |all, a| [all, vec![a.0]].concat()).eq(&expected[150..]));
        }
        assert_eq!(rows.next(), Some(&A(number)));
    }
    assert_eq!((rows.next(), query.count()), (None, expected.len()));
    assert_eq!(Vec::from_iter(query.chunks().flatten().map(|a| a.0)), expected);
    assert_eq!(Vec::from_iter(query.split(37).into_iter().flatten().map(|a| a.0)), expected);
    for (number, &entity) in (0..).zip(&entities) {
        let expected = keep(number).then_some(&A(number)).copied();
        assert_eq!((query.get(entity).ok().copied(), view.get(entity).copied()), (expected, expected));
    }
    assert_eq!(world.despawn_all::<F>(), expected.len());
    assert_eq!(sorted(world.query::<&A>().iter().map(|a| a.0)), numbers(|number| !keep(number)));
}

#[test]
fn filters_hold_by_every_way_to_read() {
    assert_filter::<With<Burning>>(burns);
    assert_filter::<Without<Burning>>(|number| !burns(number));
    assert_filter::<Or<(With<Burning>, With<B>)>>(|number| burns(number) || number >= MANY);
    assert_filter::<(Without<Burning>, Without<B>, Without<Flag<0>>)>(|number| !burns(number) && number < MANY);
    assert_filter::<With<Flag<0>>>(|_| false);
}

#[derive(QueryData)]
struct Fire<'w> {
    a: &'w A,
    burning: Option<&'w mut Burning>,
}

#[test]
fn it_is_query_data_like_any_other() {
    let (mut world, entities) = field();
    assert_eq!(Vec::from_iter(world.query::<&Burning>().iter().map(|burning| burning.0)), numbers(burns));
    let query = world.query::<(&A, Has<Burning>, Option<(&Burning, &B)>)>();
    let check = |(a, has, both): (&A, bool, Option<(&Burning, &B)>)| {
        assert_eq!((has, both.map(|both| both.0.0)), (burns(a.0), (has && a.0 >= MANY).then_some(a.0)));
    };
    let view = query.view();
    query.iter().for_each(check);
    entities.iter().flat_map(|&entity| [query.get(entity).unwrap(), view.get(entity).unwrap()]).for_each(check);
    for (a, has, both) in query.chunks() {
        (0..a.len()).for_each(|row| check((&a[row], has, both.map(|(burning, b)| (&burning[row], &b[row])))));
    }
    assert_eq!(query.chunks().map(|(a, ..)| a.len()).sum::<usize>(), entities.len());

    for Fire { a, burning } in world.query_mut::<Fire>() {
        burning.into_iter().for_each(|burning| burning.0 += a.0);
    }
    world.query_mut::<&mut Burning>().chunks_mut().flatten().for_each(|burning| burning.0 += 1);
    assert!(world.query::<(&A, &Burning)>().iter().all(|(a, burning)| burning.0 == 2 * a.0 + 1));
}

#[test]
fn dynamic_queries_read_write_and_filter_it() {
    let (mut world, _) = field();
    let (a, burning) = (DynamicTerm::of::<A>, DynamicTerm::of::<Burning>);
    let mut changed =
        DynamicQueryState::new(DynamicQuery::new().read(burning()).filter(DynamicFilter::changed(burning())));
    let mut changes = |world: &World| -> Vec<u32> {
        changed.query_ref(world).unwrap().flat_map(|chunk| chunk.read::<Burning>(0).unwrap()).map(|it| it.0).collect()
    };
    assert_eq!(changes(&world), numbers(burns));

    let before = world.snapshot().unwrap();
    let query = DynamicQuery::new().read(a()).write_optional(burning()).with(DynamicTerm::of::<B>());
    for mut chunk in world.query_dynamic_mut(&query).unwrap() {
        assert!(chunk.read::<A>(0).unwrap().iter().all(|a| burns(a.0) == chunk.has(1)));
        chunk.write::<Burning>(1).into_iter().flatten().for_each(|burning| burning.0 -= MANY);
    }
    assert!(changes(&world).into_iter().map(|low| low + MANY).eq(numbers(|n| burns(n) && n >= MANY)));
    assert_eq!(before.query::<&Burning>().iter().last().unwrap().0, *numbers(burns).last().unwrap());
    let calm = world.query_dynamic(&DynamicQuery::new().without(burning())).unwrap();
    assert_eq!(calm.flat_map(|chunk| chunk.entities()).count(), numbers(|number| !burns(number)).len());
}

#[test]
fn a_loop_marks_only_the_rows_that_it_yields() {
    let (mut world, entities) = field();
    let (mut a_changed, mut burning_changed) =
        (QueryState::<&A, Changed<A>>::new(), QueryState::<&A, Changed<Burning>>::new());
    let mut changes = |world: &World| {
        let a = Vec::from_iter(a_changed.query_ref(world).iter().map(|a| a.0));
        (a, Vec::from_iter(burning_changed.query_ref(world).iter().map(|a| a.0)))
    };
    changes(&world);
    world.query_mut::<&mut A>().filter::<Without<Burning>>().iter_mut().for_each(drop);
    assert_eq!(changes(&world), (numbers(|number| !burns(number)), vec![]));
    world.query_mut::<Option<(&mut A, &mut Burning)>>().iter_mut().for_each(drop);
    assert_eq!(changes(&world), (numbers(burns), numbers(burns)));

    world.query_mut::<Mut<Burning>>().iter_mut().filter(|it| it.0 == 6_000).for_each(|mut it| it.set_changed());
    world.query_mut::<&mut Burning>().get_mut(entities[7]).unwrap();
    world.insert(entities[7], C(0)).unwrap();
    assert_eq!(changes(&world), (vec![], vec![6_000, 7]), "a mark follows its row");
}

#[test]
fn it_keeps_no_two_queries_apart_but_other_components_still_do() {
    let conflicts = |first: Access, second: Access| first.conflicts_with(&second);
    assert!(conflicts(Access::query::<&mut A, With<Burning>>(), Access::query::<&A, Without<Burning>>()));
    assert!(conflicts(Access::query::<(&mut A, &Burning), ()>(), Access::query::<&A, Without<Burning>>()));
    let calm = DynamicQuery::new().write(DynamicTerm::of::<A>()).without(DynamicTerm::of::<Burning>());
    assert!(conflicts(calm.access(), Access::query::<&A, With<Burning>>()));
    assert!(!conflicts(Access::query::<&mut Burning, With<A>>(), Access::query::<&mut Burning, Without<A>>()));
    assert!(!conflicts(Access::query::<&mut Burning, ()>(), Access::query::<Has<Burning>, With<Burning>>()));
}

#[test]
fn hooks_and_requirements_go_by_what_the_entity_holds() {
    #[derive(Component, Clone)]
    #[require(Burning = Burning(9))]
    struct Torch;

    let (mut world, log) = (World::new(), Arc::new(Mutex::new(Vec::new())));
    let note = |moment: &'static str| {
        let log = log.clone();
        move |world: &World, entity, _: &mut CommandBuffer| {
            log.lock().unwrap().push((moment, world.get::<Burning>(entity).map_or(0, |burning| burning.0)));
        }
    };
    world.on_add::<Burning>(note("add"));
    world.on_remove::<A>(note("before"));
    world.on_replace::<Burning>(note("replace"));
    world.on_remove::<Torch>(note("after"));
    let [lit, unlit] = [(); 2].map(|()| world.spawn(A(0)));
    world.remove::<Burning>(lit).unwrap();
    world.insert(lit, Burning(1)).unwrap();
    world.insert(lit, Burning(2)).unwrap();
    world.insert_all::<()>(Torch).unwrap();
    assert_eq!([lit, unlit].map(|entity| world.get::<Burning>(entity).unwrap().0), [2, 9]);
    world.despawn(lit).unwrap();
    let expected = [("add", 1), ("replace", 1), ("add", 9), ("before", 2), ("replace", 2), ("after", 2)];
    assert_eq!(*log.lock().unwrap(), expected);
}

#[test]
fn hooks_see_a_bulk_change_to_a_table_whole_and_a_replaced_value_outlives_them() {
    let (mut world, log) = (World::new(), Arc::new(Mutex::new(Vec::new())));
    let entities = world.spawn_batch((0..3).map(A));
    let count = |log: Arc<Mutex<Vec<usize>>>| {
        move |world: &World, _, _: &mut CommandBuffer| log.lock().unwrap().push(world.query::<&Burning>().count())
    };
    world.on_add::<Burning>(count(log.clone()));
    world.on_remove::<Burning>(count(log.clone()));
    world.insert_all::<()>(Burning(0)).unwrap();
    world.remove_all::<With<Burning>, Burning>();
    assert_eq!(*log.lock().unwrap(), [3; 6]);

    world.insert(entities[0], Owned(Tracked::new(0))).unwrap();
    world.on_insert::<Owned>(|_, _, _| assert_eq!(alive(), 2));
    world.insert(entities[0], Owned(Tracked::new(1))).unwrap();
    assert_eq!(alive(), 1);
}

#[test]
fn it_can_be_indexed_or_a_relation() {
    #[derive(Component, Clone, Debug, PartialEq, Eq, Hash)]
    #[component(sparse, indexed)]
    struct Squad(u8);
    #[derive(Component, Clone, Debug, PartialEq)]
    #[component(sparse, relation, cascade)]
    struct HeldBy(Entity);

    let mut world = World::new();
    let [leader, guard, sword] = [0, 1, 2].map(|number| world.spawn(A(number)));
    [guard, leader, sword].into_iter().for_each(|entity| world.insert(entity, Squad(1)).unwrap());
    world.insert(sword, HeldBy(guard)).unwrap();
    let copy = world.clone_entity(leader).unwrap();
    assert!(world.find(&Squad(1)).eq([guard, leader, sword, copy]));
    world.despawn(guard).unwrap();
    assert!(world.find(&Squad(1)).eq([leader, copy]) && !world.contains(sword));
    world.clear();
    assert_eq!((world.find(&Squad(1)).count(), world.stats().tables), (0, 2));
}

#[test]
fn a_write_after_a_snapshot_clones_only_the_holders_of_one_chunk() {
    let (mut world, entities) = field();
    [1, 2, 5_000].into_iter().for_each(|row| world.insert(entities[row], Owned(Tracked::new(0))).unwrap());
    let snapshot = world.snapshot().unwrap();
    assert_eq!(clones_during(|| world.insert(entities[3], Burning(0)).unwrap()), 0);
    assert_eq!(clones_during(|| world.get_mut::<Owned>(entities[1]).unwrap().0.set(1)), 2);
    world.remove_all::<(), Owned>();
    world.restore(&snapshot);
    assert!(world.query::<&Owned>().iter().map(|owned| owned.0.get()).eq([0; 3]));
    drop((world, snapshot));
    assert_eq!(alive(), 0);
}

#[test]
fn one_that_cannot_be_cloned_stops_snapshots_only_while_it_is_held() {
    #[derive(Component)]
    #[component(sparse)]
    struct Handle;

    let mut world = World::new();
    let entity = world.spawn(Handle);
    assert_names(world.snapshot().unwrap_err(), &["Handle"]);
    assert_names(world.clone_entity(entity).unwrap_err(), &["Handle"]);
    world.remove::<Handle>(entity).unwrap();
    assert!(!world.snapshot().unwrap().has::<Handle>(entity));
}

#[test]
fn pitfall_a_restore_forgets_a_component_that_made_no_table() {
    let mut world = World::new();
    let entity = world.spawn(A(0));
    let (snapshot, mut burning) = (world.snapshot().unwrap(), QueryState::<&Burning>::new());
    assert!(burning.query(&mut world).is_empty());
    world.insert(entity, Burning(1)).unwrap();
    assert_eq!(burning.query(&mut world).single(), Ok(&Burning(1)));

    world.restore(&snapshot);
    world.insert(entity, Flag::<0>).unwrap();
    world.insert(entity, Burning(2)).unwrap();
    assert_eq!(burning.query(&mut world).single(), Ok(&Burning(2)));
    assert_names(world.describe(entity).unwrap(), &["Burning(2)", "Flag"]);
}

#[test]
fn a_transient_one_stays_on_the_entities_that_a_restore_leaves_alive() {
    let mut world = World::new();
    let [stays, returns] = [0, 1].map(|number| world.spawn((A(number), Selected(Tracked::new(number)))));
    let snapshot = world.snapshot().unwrap();
    assert!(!snapshot.has::<Selected>(stays) && !world.fork().unwrap().has::<Selected>(stays));

    world.insert(stays, B(0)).unwrap();
    world.get_mut::<Selected>(stays).unwrap().0.set(7);
    world.despawn(returns).unwrap();
    let goes = world.spawn((A(2), Selected(Tracked::new(2))));
    assert_eq!(goes.index(), returns.index());
    world.restore(&snapshot);
    assert!(world.query::<(Entity, &Selected)>().iter().map(|(entity, it)| (entity, it.0.get())).eq([(stays, 7)]));
    assert!(world.contains(returns) && !snapshot.has::<Selected>(stays));
    assert_eq!(alive(), 1);
}

#[test]
fn a_clone_copies_a_transient_one_only_if_it_can() {
    let mut world = World::new();
    let prefab = world.spawn((Burning(1), Sprite(2), Selected(Tracked::new(0)), child(Burning(3))));
    let copy = world.spawn_clone(prefab, Burning(4)).unwrap();
    assert_eq!((world.get(copy), world.get(copy)), (Some(&Burning(4)), Some(&Sprite(2))));
    assert!(!world.has::<Selected>(copy));
    assert_eq!(world.get(world.children(copy).next().unwrap()), Some(&Burning(3)));
}

#[test]
fn markers_that_combine_freely_take_no_more_memory_as_time_goes_on() {
    fn toggle<M: Component + Default>(world: &mut World, entity: Entity) {
        if world.has::<M>(entity) { world.remove::<M>(entity) } else { world.insert(entity, M::default()) }.unwrap();
    }
    macro_rules! toggles {
        ($($n:literal)*) => { [$(toggle::<Flag<$n>>),*] };
    }
    let toggles = toggles!(0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20 21 22 23);
    let (mut world, mut random) = (World::new(), fastrand::Rng::with_seed(1));
    let entities = world.spawn_batch((0..5_000).map(A));
    let mut bytes_after_play = || {
        (0..40_000).for_each(|_| toggles[random.usize(..24)](&mut world, entities[random.usize(..5_000)]));
        let stats = world.stats();
        (stats.tables, stats.bytes_held + stats.lookup_bytes)
    };
    let early = bytes_after_play();
    assert!(early.0 == 1 && early.1 < 500_000, "{early:?}");
    let late = (0..3).map(|_| bytes_after_play()).last().unwrap();
    assert!(late.0 == 1 && late.1 < early.1 + early.1 / 100, "{late:?}");
}

#[test]
fn memory_follows_the_holders() {
    #[derive(Component, Clone, Copy)]
    #[component(sparse)]
    struct Path(#[expect(dead_code, reason = "only its size matters")] [u8; 1_000]);

    let (mut world, entities) = field();
    let before = world.stats();
    world.insert(entities[4_000], Path([0; 1_000])).unwrap();
    assert_eq!(world.stats().bytes_used, before.bytes_used + 1_000);
    assert!((64_000..68_000).contains(&(world.stats().bytes_held - before.bytes_held)));
    world.remove::<Path>(entities[4_000]).unwrap();
    assert!(world.stats().bytes_held - before.bytes_held < 4_000);
    world.shrink_to_fit();
    assert_eq!(world.stats().bytes_held, before.bytes_held);
}

#[test]
fn a_serializer_can_walk_it_and_put_it_back() {
    let ((world, entities), burning) = (field(), ComponentType::of::<Burning>());
    let mut builder = raw::WorldBuilder::new(raw::slot_count(&world), &[]).unwrap();
    builder.next_table(&[]).unwrap();
    builder.add_rows(&entities, &mut raw::Columns::new()).unwrap();
    let mut add = |holders: &[Entity], values: &[Burning]| {
        let mut column = raw::Columns::new();
        column.push(&mut values.to_vec());
        builder.add_component(&burning, holders, &mut column)
    };
    for table in raw::tables(&world) {
        assert_eq!(table.sparse_components(), [&burning]);
        assert!(table.sparse_column::<Burning>().flat_map(|(holders, _)| holders).eq(&table.holders(&burning)));
        table.sparse_column().for_each(|(holders, values)| add(holders, values).unwrap());
    }
    assert_names(add(&entities[..1], &[Burning(0)]).unwrap_err(), &["Burning", "twice"]);
    assert_names(add(&entities[300..302], &[Burning(0)]).unwrap_err(), &["count"]);
    assert_eq!(add(&[id(0, 9)], &[Burning(0)]), Err(WorldError::NoSuchEntity(id(0, 9))));
    assert!(builder.finish().unwrap().query::<(Entity, &Burning)>().iter().eq(world.query::<(Entity, &Burning)>()));
}
