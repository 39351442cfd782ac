//! `AnyOf`, `Ref`, `EntityRef`, `iter_many` and `for_each_pair_mut`.

use crate::fixtures::*;
use ecs_core::*;

#[derive(Component, Clone, Copy, Debug, PartialEq)]
#[component(sparse)]
struct Burn(u32);
#[derive(Component, Clone, Copy, Debug, PartialEq)]
#[component(sparse)]
struct Chill(u32);

/// Each entity has an `A`, and by its number a `B`, a `Burn` and a `Chill`, in stretches with no sparse value too.
fn mixed() -> (World, Vec<Entity>) {
    let mut world = World::new();
    let entities = world.spawn_batch((0..MANY).map(A));
    for (number, &entity) in (0..).zip(&entities) {
        (number % 2 == 0).then(|| world.insert(entity, B(number)));
        (number % 3 == 0 && number % 1_000 < 400).then(|| world.insert(entity, Burn(number)));
        (number % 7 == 0 && number % 1_000 < 600).then(|| world.insert(entity, Chill(number)));
    }
    (world, entities)
}

#[test]
fn any_of_matches_what_or_does_by_every_way_of_reading() {
    type Data<'w> = AnyOf<(&'w B, (&'w Burn, &'w Chill))>;
    let (world, entities) = mixed();
    let read = |entity| (world.get::<B>(entity), world.get::<Burn>(entity).zip(world.get::<Chill>(entity)));
    let by_or = world.query::<Entity>().filter::<Or<(With<B>, (With<Burn>, With<Chill>))>>();
    let (query, expected) = (world.query::<Data>(), Vec::from_iter(by_or.iter().map(read)));
    assert!(query.iter().eq(expected.iter().copied()) && query.count() == expected.len());
    let lengths = query.chunks().map(|(b, both)| b.map(<[B]>::len).or(both.map(|both| both.0.len())).unwrap());
    assert_eq!(lengths.sum::<usize>(), expected.len());

    let (view, optional) = (query.view(), world.query::<(Entity, Option<Data>)>());
    let wanted = |entity| by_or.contains(entity).then(|| read(entity));
    assert!(optional.iter().all(|(entity, found)| found == wanted(entity)));
    for entity in entities {
        assert_eq!([query.get(entity).ok(), view.get(entity), optional.get(entity).unwrap().1], [wanted(entity); 3]);
    }
}

#[test]
fn any_of_writes_and_marks_only_what_an_entity_has() {
    let (mut world, _) = mixed();
    let mut changed = QueryState::<Entity, Changed<Burn>>::new();
    let burning = changed.query(&mut world).count();
    for (burn, chill) in world.query_mut::<AnyOf<(&mut Burn, &Chill)>>() {
        assert!(burn.is_some() || chill.is_some());
        burn.into_iter().for_each(|burn| burn.0 = 0);
    }
    assert_eq!(changed.query(&mut world).count(), burning);
    assert!(world.query::<&Burn>().iter().all(|burn| burn.0 == 0));
}

#[test]
fn ref_and_mut_tell_of_changes_in_lookups_slices_and_sparse_values() {
    let (mut world, entities) = mixed();
    let (mut reader, mut writer) = (QueryState::<(Ref<A>, Ref<Burn>)>::new(), QueryState::<Mut<A>>::new());
    assert!(reader.query(&mut world).iter().all(|(a, burn)| a.is_added() && burn.is_changed()));
    writer.query(&mut world);
    world.get_mut::<Burn>(entities[3]).unwrap().0 += 1;
    {
        let mut rows = writer.query(&mut world);
        let mut a = rows.get_mut(entities[6]).unwrap();
        assert!(!a.is_changed());
        a.0 += 1;
        assert!(a.is_changed() && !a.is_added());
    }
    let rows = reader.query(&mut world);
    let changes =
        rows.iter_many([0, 1, 3, 6].map(|row| entities[row])).map(|(a, burn)| (a.is_changed(), burn.is_changed()));
    assert!(changes.eq([(false, false), (false, true), (true, false)]));
    assert_eq!(rows.chunks().filter(|(a, burn)| a.is_changed() || burn.is_changed()).count(), 2);
    assert!(world.query::<Ref<A>>().iter().all(|a| a.is_added()));
}

#[test]
fn an_entity_ref_reads_dense_and_sparse_components() {
    let (mut world, entities) = mixed();
    let dead = dead_entity(&mut world);
    let row = world.entity(entities[3]);
    assert_eq!(
        (row.id(), row.get(), row.get(), row.contains::<B>()),
        (entities[3], Some(&A(3)), Some(&Burn(3)), false)
    );
    assert_eq!(world.get_entity(dead).unwrap_err(), WorldError::NoSuchEntity(dead));
}

#[test]
fn each_pair_comes_once_in_row_order_across_tables_and_leaves_a_snapshot_alone() {
    let mut world = World::new();
    for number in 0..150 {
        let entity = world.spawn(A(0));
        (number % 3 == 0).then(|| world.insert(entity, B(0)));
        (number % 5 != 0).then(|| world.insert(entity, Burn(0)));
    }
    let before = world.snapshot().unwrap();
    let rows = Vec::from_iter(world.query::<Entity>().filter::<With<Burn>>());
    let mut pairs = Vec::new();
    world.query_mut::<(Entity, &mut A, Mut<Burn>)>().for_each_pair_mut(|(first, a, _), (second, _, mut burn)| {
        pairs.push((first, second));
        (a.0, burn.0) = (a.0 + 1, burn.0 + 1);
    });
    let expected = (0..rows.len()).flat_map(|first| (first + 1..rows.len()).map(move |second| (first, second)));
    assert!(pairs.into_iter().eq(expected.map(|(first, second)| (rows[first], rows[second]))));
    assert!(world.query::<(&A, &Burn)>().iter().all(|(a, burn)| a.0 + burn.0 == 119));
    assert!(before.query::<(&A, &Burn)>().iter().all(|(a, burn)| a.0 + burn.0 == 0));
}
