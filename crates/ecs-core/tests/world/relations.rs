use crate::fixtures::*;
use crate::ledger::{Tracked, alive};
use ecs_core::*;

#[test]
fn pitfall_dangling_link_is_never_left_by_any_route() {
    for (route, despawn) in DESPAWN_ROUTES {
        for shared in [false, true] {
            let mut world = World::new();
            let (target, other) = (world.spawn(Marker), world.spawn(()));
            let fans = [world.spawn((Likes(target), A(1))), world.spawn((Likes(target), A(1), Disabled))];
            let owned = world.spawn((OwnedBy(target), Likes(target), Disabled, Tracked::new(0)));
            let child = world.spawn((ChildOf(owned), OwnedBy(target)));
            let (far_fan, bystander) = (world.spawn(Likes(child)), world.spawn(Likes(other)));
            let snapshot = shared.then(|| world.snapshot().unwrap());

            despawn(&mut world, target);
            assert_eq!(sorted(rows(&world)), [other, fans[0], fans[1], far_fan, bystander], "{route}");
            assert!(fans.iter().all(|&fan| !world.has::<Likes>(fan) && world.has::<A>(fan)), "{route}");
            assert_eq!(world.query::<(Entity, &Likes)>().single(), Ok((bystander, &Likes(other))), "{route}");
            assert_eq!((world.find(&Likes(target)).count(), alive()), (0, usize::from(shared)), "{route}");
            assert_consistent(&world);
            assert!(snapshot.is_none_or(|snapshot| snapshot.find(&Likes(target)).eq([fans[0], fans[1], owned])));
        }
    }
}

#[test]
fn pitfall_dangling_link_after_clear_does_not_reach_the_slots_next_owner() {
    let mut world = World::new();
    let target = world.spawn(());
    world.spawn((Likes(target), ChildOf(target)));
    world.clear();
    let newcomers = world.spawn_batch([(); 2]);
    assert!(newcomers.iter().all(|&entity| world.descendants(entity).chain(world.find(&Likes(entity))).count() == 0));
    world.despawn(newcomers[0]).unwrap();
    assert_eq!(rows(&world), newcomers[1..]);
}

#[test]
fn pitfall_dangling_link_cannot_be_made_by_a_hook_of_the_dying() {
    let mut world = World::new();
    let (target, fan) = (world.spawn(A(0)), world.spawn(()));
    world.on_remove::<A>(move |_, dying, commands| {
        commands.insert(fan, Likes(dying));
        commands.spawn(ChildOf(dying));
    });
    world.despawn(target).unwrap();
    assert_eq!((rows(&world), world.has::<Likes>(fan)), (vec![fan], false));
    assert_eq!(world.take_hook_errors(), []);
}

#[test]
fn a_link_that_was_changed_no_longer_follows_its_old_target() {
    let mut world = World::new();
    let [old, new] = [(); 2].map(|()| world.spawn(()));
    let holder = world.spawn((OwnedBy(old), Likes(old)));
    world.insert(holder, (OwnedBy(new), Likes(new))).unwrap();
    world.despawn(old).unwrap();
    assert_eq!(world.get(holder), Some(&Likes(new)));
    world.despawn(new).unwrap();
    assert!(world.is_empty());
}

#[test]
fn relations_other_than_child_of_may_form_loops() {
    let mut world = World::new();
    let ring = world.spawn_batch((0..3).map(Tracked::new));
    (0..3).for_each(|at| world.insert(ring[at], (OwnedBy(ring[(at + 1) % 3]), Likes(ring[at]))).unwrap());
    let own = world.spawn(());
    world.insert(own, OwnedBy(own)).unwrap();
    world.despawn(ring[1]).unwrap();
    world.despawn(own).unwrap();
    assert_eq!((world.len(), alive()), (0, 0));
    assert_consistent(&world);
}

#[test]
fn inserting_a_link_to_the_dead_is_an_error_that_changes_nothing() {
    let mut world = World::new();
    let living = world.spawn(());
    let (holder, dead) = (world.spawn((A(1), Likes(living))), dead_entity(&mut world));
    let before = (contents(&world), world.stats().tables);
    let errors = [
        world.insert(holder, (A(2), Tracked::new(0), Likes(dead))).unwrap_err(),
        world.exchange::<A>(holder, Likes(dead)).unwrap_err(),
        world.insert_all::<With<A>>((B(0), Likes(dead))).unwrap_err(),
    ];
    errors.iter().for_each(|error| assert_names(error, &["Likes", &holder.to_string(), &dead.to_string()]));
    assert_eq!(((contents(&world), world.stats().tables), alive()), (before, 0));
    assert!(world.find(&Likes(living)).eq([holder]));
}

#[test]
fn spawning_with_a_dead_target_acts_as_if_it_died_just_after() {
    let mut world = World::new();
    let dead = dead_entity(&mut world);
    let fan = world.spawn((A(1), Likes(dead)));
    assert!(world.has::<A>(fan) && !world.has::<Likes>(fan));

    let mut orphans = world.spawn_batch((0..3).map(|value| (Tracked::new(value), ChildOf(dead))));
    orphans.push(world.spawn((Likes(dead), OwnedBy(dead))));
    assert_eq!(apply(&mut world, |commands| commands.spawn(ChildOf(dead))), Applied::default());
    assert!(orphans.iter().all(|&orphan| !world.contains(orphan)));
    assert_eq!((rows(&world), alive()), (vec![fan], 0));
    assert_consistent(&world);
}

#[test]
fn an_entity_spawned_as_its_own_parent_does_not_survive() {
    let mut world = World::new();
    let next = raw::upcoming_ids(&world).next().unwrap();
    assert_eq!(world.spawn(ChildOf(next)), next);
    assert!(world.is_empty());
    assert_consistent(&world);
}

#[test]
fn a_command_whose_target_an_earlier_one_despawns_acts_as_if_it_died_just_after() {
    type Insert<B> = fn(&mut CommandBuffer, Entity, B);
    fn routes<B: Bundle + Clone>() -> [Insert<B>; 3] {
        [
            |commands, holder, bundle| commands.insert(holder, bundle),
            |commands, holder, bundle| commands.exchange::<C>(holder, bundle),
            |commands, _, bundle| commands.insert_all::<With<Marker>>(bundle),
        ]
    }
    for (cut, cascade) in routes().into_iter().zip(routes()) {
        let mut world = World::new();
        let (foe, friend, holder) = (world.spawn(()), world.spawn(()), world.spawn(Marker));
        world.insert(holder, Likes(friend)).unwrap();
        world.spawn(ChildOf(holder));
        let applied = apply(&mut world, |commands| {
            commands.despawn(foe);
            cut(commands, holder, (A(1), Likes(foe)));
        });
        assert_eq!((applied, world.get(holder), world.has::<Likes>(holder)), (Applied::default(), Some(&A(1)), false));

        assert_eq!(apply(&mut world, |commands| cascade(commands, holder, OwnedBy(foe))), Applied::default());
        assert_eq!(rows(&world), [friend]);
        assert_consistent(&world);
    }
}
