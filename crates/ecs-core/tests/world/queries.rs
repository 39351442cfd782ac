use crate::fixtures::*;
use ecs_core::*;

/// One entity for each set of `A`, `B` and `C`, at the index whose bits name the set.
fn every_mix() -> World {
    let mut world = World::new();
    for mix in 0..8 {
        let entity = world.spawn(());
        (mix & 1 != 0).then(|| world.insert(entity, A(mix)).unwrap());
        (mix & 2 != 0).then(|| world.insert(entity, B(mix)).unwrap());
        (mix & 4 != 0).then(|| world.insert(entity, C(mix)).unwrap());
    }
    world
}

fn mixes<F: ArchetypeFilter>(world: &World) -> Vec<u32> {
    let query = world.query::<Entity>().filter::<F>();
    let found = sorted(query.iter().map(Entity::index));
    assert_eq!((query.count(), query.is_empty()), (found.len(), found.is_empty()));
    assert!(rows(world).into_iter().all(|entity| query.contains(entity) == found.contains(&entity.index())));
    found
}

#[test]
fn filters_narrow_by_presence() {
    let world = every_mix();
    assert_eq!(mixes::<With<A>>(&world), [1, 3, 5, 7]);
    assert_eq!(mixes::<(With<A>, Without<B>)>(&world), [1, 5]);
    assert_eq!(mixes::<Or<(With<A>, With<C>)>>(&world), [1, 3, 4, 5, 6, 7]);
    assert_eq!(mixes::<Or<((With<A>, With<B>), Without<C>)>>(&world), [0, 1, 2, 3, 7]);
    assert_eq!(mixes::<(With<A>, Without<A>)>(&world), []);
    assert_eq!(mixes::<With<Marker>>(&world), []);
    assert_eq!(mixes::<Without<Marker>>(&world).len(), 8);
    assert_eq!(world.query::<&A>().filter::<With<B>>().filter::<Without<C>>().single(), Ok(&A(3)));
}

#[test]
fn optional_data_and_has_match_everything() {
    let world = every_mix();
    let query = world.query::<(Entity, Option<(&A, &B)>, Has<C>, Option<&Marker>)>();
    assert_eq!(query.count(), 8);
    for (entity, both, has_c, marker) in query {
        let mix = entity.index();
        assert_eq!((both, has_c, marker), ((mix & 3 == 3).then_some((&A(mix), &B(mix))), mix & 4 != 0, None));
    }
}

#[test]
fn every_way_to_iterate_gives_the_same_rows() {
    let mut world = World::new();
    world.spawn_batch((0..MANY).map(A));
    world.spawn_batch((0..9).map(|value| (A(MANY + value), WIDE)));
    world.spawn(B(0));
    let mut query = world.query_mut::<&mut A>();
    let expected: Vec<A> = query.iter().copied().collect();
    assert_eq!(sorted(expected.iter().map(|a| a.0)), Vec::from_iter(0..MANY + 9));

    assert!(query.iter_mut().map(|a| *a).eq(expected.iter().copied()));
    assert!(query.chunks().flatten().eq(&expected));
    assert!(query.chunks_mut().flatten().map(|a| *a).eq(expected.iter().copied()));
    for pieces in [0, 1, 2, 7, 100_000] {
        assert!(query.split(pieces).into_iter().flatten().eq(&expected), "{pieces} pieces");
    }
    for stepped in [0, 1, 4_095, 4_096, 4_097, expected.len()] {
        let (mut rows, mut seen) = (query.iter(), Vec::new());
        (0..stepped).for_each(|_| seen.push(*rows.next().unwrap()));
        let (least, most) = rows.size_hint();
        assert!((least..=most.unwrap_or(usize::MAX)).contains(&(expected.len() - stepped)));
        rows.for_each(|a| seen.push(*a));
        assert_eq!(seen, expected, "a fold after {stepped} steps");
    }
}

#[test]
fn chunks_are_slices_of_equal_length() {
    let mut world = World::new();
    world.spawn_batch((0..MANY).map(|value| (A(0), B(value))));
    world.spawn(A(0));
    for (entities, a, b) in world.query_mut::<(Entity, &mut A, Option<&B>)>().chunks_mut() {
        assert!(!a.is_empty() && entities.len() == a.len() && b.is_none_or(|b| b.len() == a.len()));
        (0..a.len()).for_each(|row| a[row].0 = b.map_or(entities[row].index(), |b| b[row].0));
    }
    assert!(world.query::<(Entity, &A)>().iter().all(|(entity, a)| a.0 == entity.index()));
}

#[test]
fn byte_chunks_show_plain_components() {
    #[derive(Component, Clone, Copy)]
    #[repr(transparent)]
    struct Pixel(u32);
    // SAFETY: it is a `u32`.
    unsafe impl bytemuck::NoUninit for Pixel {}

    let mut world = World::new();
    world.spawn_batch((0..MANY).map(Pixel));
    assert!(world.query::<&Pixel>().byte_chunks().flatten().copied().eq((0..MANY).flat_map(u32::to_ne_bytes)));
    assert_eq!(world.query::<&Pixel>().iter().last().unwrap().0, MANY - 1);
}

#[test]
fn lookups_say_why_they_fail() {
    let mut world = World::new();
    let (first, second, other) = (world.spawn(A(1)), world.spawn(A(2)), world.spawn(B(3)));
    let mut query = world.query_mut::<&mut A>();
    let [a, b] = query.get_many_mut([second, first]).unwrap();
    std::mem::swap(a, b);
    assert_eq!((query.get(first), query.get(second)), (Ok(&A(2)), Ok(&A(1))));

    assert_eq!(query.get_many_mut([first, second, first]), Err(WorldError::RepeatedEntity(first)));
    assert_names(query.get_mut(other).unwrap_err(), &[&other.to_string(), "::A"]);
    assert!(matches!(query.single_mut(), Err(WorldError::NotSingle { count: 2, .. })));
    assert!(matches!(world.query::<&C>().single(), Err(WorldError::NotSingle { count: 0, .. })));
    assert!(matches!(world.query::<Entity>().single(), Err(WorldError::NotSingle { count: 3, .. })));
}

#[test]
fn a_helper_can_return_what_it_read() {
    fn largest(world: &World) -> Option<&A> {
        world.query::<&A>().iter().max_by_key(|a| a.0)
    }
    assert_eq!(largest(&every_mix()), Some(&A(7)));
    assert!(!std::mem::needs_drop::<Query<&mut A>>());
}

#[test]
fn pitfall_aliasing_in_one_query_panics_naming_the_type() {
    #[derive(QueryData)]
    #[expect(dead_code, reason = "the query is refused")]
    struct Both<'w>(&'w A, &'w mut A);

    fn assert_refused<D: QueryData>() {
        assert_names(panic_message(|| World::new().query_mut::<D>().count()), &["::A"]);
        assert_names(panic_message(|| QueryState::<D>::new().query(&mut World::new()).count()), &["::A"]);
    }
    assert_refused::<(Option<&mut A>, Option<&mut A>)>();
    assert_refused::<(&mut A, &A)>();
    assert_refused::<(&A, (&B, Option<(&C, &mut A)>))>();
    assert_refused::<(Mut<A>, &A)>();
    assert_refused::<(Mut<A>, &mut A)>();
    assert_refused::<Both>();
    assert_eq!(every_mix().query_mut::<(&A, &A, &mut B, Has<B>)>().count(), 2);
}

#[test]
fn pitfall_rows_repeated_by_a_kept_query() {
    let (mut world, mut kept) = (World::new(), QueryState::<(Entity, &A)>::new());
    let spawns: [fn(&mut World) -> Entity; 5] = [
        |world| world.spawn(A(0)),
        |world| world.spawn((A(0), B(0))),
        |world| world.spawn((A(0), C(0))),
        |world| world.spawn((B(0), A(0))),
        |world| world.spawn((A(0), Marker)),
    ];
    let mut spawned = Vec::new();
    for spawn in spawns {
        assert_eq!(kept.query(&mut world).count(), spawned.len());
        spawned.push(spawn(&mut world));
        assert_eq!(sorted(kept.query_ref(&world).iter().map(|(entity, _)| entity)), spawned);
    }
}

#[test]
fn pitfall_wrong_world_gives_that_worlds_rows() {
    let (mut first, mut second) = (World::new(), World::new());
    first.spawn(A(1));
    first.spawn(B(2));
    second.spawn(B(3));
    second.spawn((C(4), A(5)));
    // Forks have the same tables up to a point, and as many after it.
    let (mut left, mut right) = (first.fork().unwrap(), first.fork().unwrap());
    left.spawn((A(6), C(0)));
    right.spawn((Marker, C(7)));

    let mut kept = QueryState::<&A>::new();
    for _ in 0..2 {
        for (world, expected) in [(&first, &[1][..]), (&second, &[5]), (&left, &[1, 6]), (&right, &[1])] {
            assert_eq!(sorted(kept.query_ref(world).iter().map(|a| a.0)), expected);
        }
    }
}

#[test]
fn pitfall_wrong_world_after_a_restore_a_shrink_or_a_refused_insert() {
    let (mut world, mut kept) = (World::new(), QueryState::<&A>::new());
    let mut values = |world: &World| sorted(kept.query_ref(world).iter().map(|a| a.0));
    let empty = world.snapshot().unwrap();
    world.spawn(A(1));
    assert_eq!(values(&world), [1]);

    world.restore(&empty);
    let (b, _) = (world.spawn(B(2)), world.spawn((B(0), A(3))));
    assert_eq!(values(&world), [3]);

    world.despawn(b).unwrap();
    world.shrink_to_fit();
    let c = world.spawn(C(4));
    assert_eq!(values(&world), [3]);

    world.insert(c, (A(5), Likes(b))).unwrap_err();
    assert_eq!(values(&world), [3]);
    world.insert(c, Marker).unwrap();
    world.insert(c, A(6)).unwrap();
    assert_eq!(values(&world), [3, 6]);
}

#[test]
fn row_order_does_not_depend_on_queries_or_other_worlds() {
    let history = |inspect: fn(&mut World)| {
        let mut world = World::new();
        inspect(&mut world);
        let entities = world.spawn_batch((0..50).map(A));
        for (step, &entity) in entities.iter().enumerate() {
            match step % 4 {
                0 => world.insert(entity, B(0)).unwrap(),
                1 => world.exchange::<A>(entity, C(0)).unwrap(),
                2 => world.insert(entity, (C(0), Team(step as u32))).unwrap(),
                _ => world.despawn(entity).unwrap(),
            }
            inspect(&mut world);
        }
        rows(&world)
    };
    let watched = history(|world| {
        QueryState::<(&Team, &mut C), Changed<B>>::new().query(world).count();
        world.fork().unwrap().spawn((C(0), B(0), Marker));
    });
    assert_eq!(watched, history(|_| {}));
}

#[test]
fn disabled_entities_are_skipped_unless_the_query_names_disabled() {
    let mut world = World::new();
    let (shown, hidden) = (world.spawn(A(1)), world.spawn((A(2), Disabled)));
    assert_eq!(world.query::<Entity>().single(), Ok(shown));
    assert!(world.query::<&A>().get(hidden).is_err());
    assert_eq!(world.query::<Entity>().filter::<With<Disabled>>().single(), Ok(hidden));
    assert_eq!(world.query::<Entity>().filter::<Without<Disabled>>().single(), Ok(shown));
    assert_eq!(world.query::<&Disabled>().count(), 1);
    assert_eq!(world.query::<Option<&Disabled>>().count(), 2);
    assert_eq!(world.query::<Has<Disabled>>().count(), 2);
    assert_eq!(world.query::<Entity>().filter::<Or<(With<A>, With<Disabled>)>>().count(), 2);
    assert_eq!(QueryState::<&A>::new().query(&mut world).filter::<With<Disabled>>().single(), Ok(&A(2)));
    assert_eq!((world.get(hidden), world.len()), (Some(&A(2)), 2));
}

#[test]
fn a_view_finds_what_the_query_finds() {
    let mut world = every_mix();
    let many = world.spawn_batch((0..MANY).map(|n| (A(n), B(n + 1))));
    many.iter().step_by(7).for_each(|&entity| world.despawn(entity).unwrap());
    world.disable(many[1]).unwrap();
    world.insert(many[2], WIDE).unwrap();
    let snapshot = world.snapshot().unwrap();
    world.get_mut::<A>(many[3]).unwrap().0 = 77;

    let slots = (0..MANY + 20).chain([1 << 20, u32::MAX]);
    let ids = Vec::from_iter(slots.flat_map(|index| [1, 2, 1 << 31, u32::MAX].map(|generation| id(index, generation))));
    let query = world.query_mut::<(Entity, &mut A, Option<&B>, Has<Wide>)>().filter::<Without<C>>();
    let view = query.view();
    assert!(ids.iter().all(|&entity| view.get(entity) == query.get(entity).ok()));
    assert_eq!(ids.iter().filter_map(|&entity| view.get(entity)).count(), query.count());
    assert_eq!((view.get(many[0]), view.get(many[1])), (None, None));
    assert_eq!(view.get(many[2]), Some((many[2], &A(2), Some(&B(3)), true)));
    assert_eq!(view.get(many[3]).unwrap().1, &A(77));
    assert_eq!(snapshot.query::<&A>().view().get(many[3]), Some(&A(3)));
    assert_eq!(world.query::<&A>().filter::<With<Disabled>>().view().get(many[1]), Some(&A(1)));
    assert_eq!(World::new().query::<Entity>().view().get(many[1]), None);
}

#[test]
fn a_kept_query_walks_thousands_of_tables_that_are_partly_empty() {
    let keys = Vec::from_iter((0..12).map(|bit| ComponentKey::<u8>::named(bit.to_string())));
    let mut world = World::new();
    for mix in 0..2_200 {
        let entity = world.spawn(A(mix));
        let wanted = keys.iter().enumerate().filter(|(bit, _)| mix >> bit & 1 == 1);
        wanted.for_each(|(_, key)| world.insert_by_key(entity, key, 0).unwrap());
        (mix % 3 == 0).then(|| world.insert(entity, B(1)).unwrap());
    }
    let snapshot = world.snapshot().unwrap();
    let mut state = QueryState::<(&mut A, Option<&B>)>::new();
    state.query(&mut world).iter_mut().for_each(|(a, b)| a.0 += b.map_or(0, |b| b.0));
    let values = |world: &World| sorted(world.query::<&A>().iter().map(|a| a.0));
    assert_eq!(values(&world), Vec::from_iter((0..2_200).map(|mix| mix + u32::from(mix % 3 == 0))));
    world.restore(&snapshot);
    assert_eq!(values(&world), Vec::from_iter(0..2_200));
}
