//! Many-to-many links.

use crate::fixtures::*;
use ecs_core::*;

fn ends(links: impl Iterator<Item = (Entity, Entity)>) -> Vec<Entity> {
    links.map(|(other_end, _)| other_end).collect()
}

#[test]
fn there_is_one_link_for_each_type_and_direction() {
    let mut world = World::new();
    let [a, b] = [(); 2].map(|()| world.spawn(()));
    let links = [world.link(a, b, A(1)), world.link(b, a, A(2)), world.link(a, b, B(3))].map(Result::unwrap);
    assert_eq!(world.link(a, b, A(4)), Ok(links[0]));
    let rows = world.query::<(&Link, &A)>();
    assert!(rows.iter().map(|(link, a)| (link.from(), link.to(), a.0)).eq([(a, b, 4), (b, a, 2)]));
    assert_eq!((world.links::<B>().between(a, b), world.links::<B>().between(b, a)), (Some(links[2]), None));
    assert_eq!(world.links::<C>().between(a, b), None);

    assert!(world.unlink::<A>(a, b) && !world.unlink::<A>(a, b));
    assert_eq!(links.map(|link| world.contains(link)), [false, true, true]);
}

#[test]
fn links_come_in_the_order_linked() {
    let mut world = World::new();
    let [hub, x, y, z] = [(); 4].map(|()| world.spawn(()));
    for other in [z, x, hub, y, z] {
        world.link(hub, other, A(0)).unwrap();
        world.link(other, hub, B(0)).unwrap();
    }
    world.unlink::<A>(hub, x);
    world.link(hub, x, A(1)).unwrap();
    assert_eq!(ends(world.links::<A>().targets(hub)), [z, hub, y, x]);
    assert_eq!(ends(world.links::<B>().sources(hub)), [z, x, hub, y]);
    assert_eq!(ends(world.links::<A>().sources(hub)), [hub]);
}

#[test]
fn reachable_goes_breadth_first_and_leaves_out_its_start() {
    let mut world = World::new();
    let towns = world.spawn_batch((0..6).map(A));
    for (from, to) in [(0, 2), (0, 1), (2, 3), (1, 4), (3, 0), (4, 3), (5, 0)] {
        world.link(towns[from], towns[to], Marker).unwrap();
    }
    world.link(towns[0], towns[5], B(0)).unwrap();
    assert!(world.links::<Marker>().reachable(towns[0]).eq([2, 1, 3, 4].map(|town| towns[town])));
}

#[test]
fn a_link_dies_with_either_end_by_every_route() {
    for (route, despawn) in DESPAWN_ROUTES {
        let mut world = World::new();
        let (doomed, other) = (world.spawn(Marker), world.spawn(()));
        let out = world.link(doomed, other, A(0)).unwrap();
        for (from, to) in [(other, doomed), (doomed, doomed), (out, other)] {
            world.link(from, to, A(0)).unwrap();
        }
        despawn(&mut world, doomed);
        assert_eq!(rows(&world), [other], "{route}");
        assert_eq!(world.links::<A>().targets(other).chain(world.links::<A>().sources(other)).count(), 0);
    }
}

#[test]
fn a_dead_end_is_an_error_that_changes_nothing() {
    let mut world = World::new();
    let (alive, dead) = (world.spawn(()), dead_entity(&mut world));
    let before = (contents(&world), raw::tables(&world).len());
    for (from, to) in [(alive, dead), (dead, alive)] {
        assert_eq!(world.link(from, to, A(0)), Err(WorldError::NoSuchEntity(dead)));
        assert!(!world.unlink::<A>(from, to));
        assert_eq!(apply(&mut world, |commands| commands.link(from, to, A(0))).skipped, 1);
    }
    assert!(matches!(world.link(alive, alive, Likes(dead)), Err(WorldError::DeadTarget { .. })));
    assert_eq!((contents(&world), raw::tables(&world).len()), before);
}

#[test]
fn an_old_id_does_not_find_the_links_of_its_slots_next_entity() {
    let mut world = World::new();
    let old = dead_entity(&mut world);
    let new = world.spawn(child(()));
    world.link(new, new, A(0)).unwrap();
    assert_eq!(old.index(), new.index());
    assert_eq!(world.links::<A>().targets(old).chain(world.links::<A>().sources(old)).count(), 0);
    assert_eq!((world.links::<A>().between(old, old), world.children(old).next()), (None, None));
}

#[test]
fn hooks_see_both_ends() {
    let mut world = World::new();
    world.on_add::<A>(|world, link, commands| {
        let ends = world.get::<Link>(link).unwrap();
        assert_eq!(world.links::<A>().between(ends.from(), ends.to()), Some(link));
        commands.link(ends.to(), ends.from(), B(0));
    });
    world.on_remove::<A>(|world, link, commands| {
        let ends = world.get::<Link>(link).unwrap();
        commands.unlink::<B>(ends.to(), ends.from());
    });
    let [a, b] = [(); 2].map(|()| world.spawn(()));
    world.link(a, b, A(0)).unwrap();
    assert_eq!(ends(world.links::<B>().targets(b)), [a]);
    world.unlink::<A>(a, b);
    assert_eq!(world.len(), 2);
}

#[test]
fn a_long_chain_of_links_overflows_no_stack() {
    const LENGTH: usize = if cfg!(debug_assertions) { 50_000 } else { 1_000_000 };
    let mut world = World::new();
    let [first, anchor] = [(); 2].map(|()| world.spawn(()));
    // Each link is an end of the next one.
    (0..LENGTH).fold(first, |end, _| world.link(end, anchor, A(0)).unwrap());
    world.despawn(first).unwrap();
    assert_eq!(world.len(), 1);

    let towns = world.spawn_batch(vec![(); LENGTH]);
    towns.windows(2).for_each(|pair| _ = world.link(pair[0], pair[1], A(0)).unwrap());
    assert!(world.links::<A>().reachable(towns[0]).eq(towns[1..].iter().copied()));
}
