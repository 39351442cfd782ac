//! `spawn_clone`, and the ids and links in a cloned tree.

use crate::fixtures::*;
use ecs_core::*;
use std::collections::BTreeSet;

#[derive(MapEntities, Clone, Debug, PartialEq)]
enum Order {
    Hold,
    Guard(u8, #[entities] Entity),
}

#[derive(Component, Clone, Debug, PartialEq)]
struct Crew {
    #[entities]
    captain: Entity,
    #[entities]
    mate: Option<Entity>,
    #[entities]
    hands: Vec<Entity>,
    #[entities]
    watch: [Entity; 2],
    #[entities]
    sick: BTreeSet<Entity>,
    #[entities]
    orders: Vec<Order>,
    unmarked: Entity,
}

fn crew(inside: Entity, outside: Entity, unmarked: Entity) -> Crew {
    let (both, orders) = ([inside, outside], vec![Order::Hold, Order::Guard(1, inside)]);
    Crew { captain: inside, mate: Some(inside), hands: both.into(), watch: both, sick: both.into(), orders, unmarked }
}

#[test]
fn marked_ids_within_the_tree_point_at_the_copies() {
    let mut world = World::new();
    let ship = world.spawn(());
    let (sailor, port) = (world.spawn(ChildOf(ship)), world.spawn(()));
    world.insert(ship, crew(sailor, port, sailor)).unwrap();
    let copy = world.clone_entity(ship).unwrap();
    assert_eq!(world.get(copy), Some(&crew(world.children(copy).next().unwrap(), port, sailor)));
    assert_eq!(world.get(ship), Some(&crew(sailor, port, sailor)));
}

#[test]
fn an_indexed_component_is_found_by_its_mapped_value() {
    #[derive(Component, Clone, Debug, PartialEq, Eq, Hash)]
    #[component(indexed)]
    struct Seat<T: Send + Sync + 'static>(#[entities] T, u8);
    let mut world = World::new();
    let ship = world.spawn(());
    world.spawn((ChildOf(ship), Seat(ship, 1)));
    let copy = world.clone_entity(ship).unwrap();
    assert!(world.find(&Seat(copy, 1)).eq(world.children(copy)) && world.find(&Seat(ship, 1)).eq(world.children(ship)));
}

#[test]
fn the_bundle_is_on_the_root_before_any_hook_runs() {
    let mut world = World::new();
    let prefab = world.spawn((A(0), B(0), Disabled, child(C(1))));
    world.on_add::<C>(|world, part, commands| {
        commands.insert(part, *world.get::<A>(world.parent(part).unwrap()).unwrap());
    });
    world.on_replace::<A>(|_, _, _| panic!("the prefab's value was never on the copy"));
    let copy = world.spawn_clone(prefab, (A(7), child(C(2)))).unwrap();
    let parts = world.children(copy).map(|part| world.query::<(&A, &C)>().get(part).unwrap());
    assert!(parts.eq([(&A(7), &C(1)), (&A(7), &C(2))]) && world.has::<B>(copy));
}

#[test]
fn a_component_that_the_bundle_replaces_needs_no_clone() {
    let mut world = World::new();
    let prefab = world.spawn((Unique(0), child(A(0))));
    let before = (contents(&world), raw::tables(&world).len());
    assert!(matches!(world.spawn_clone(prefab, B(0)), Err(WorldError::NotCloneable { .. })));
    assert!(matches!(world.spawn_clone(prefab, (Unique(1), Likes(id(9, 9)))), Err(WorldError::DeadTarget { .. })));
    assert_eq!((contents(&world), raw::tables(&world).len()), before);
    let copy = world.spawn_clone(prefab, Unique(1)).unwrap();
    assert_eq!(world.get(copy), Some(&Unique(1)));
}

#[test]
fn a_link_is_cloned_when_both_ends_are() {
    let mut world = World::new();
    let (ship, port) = (world.spawn(children((0..3).map(A))), world.spawn(()));
    let parts = Vec::from_iter(world.children(ship));
    for (number, to) in (0..).zip([parts[2], port, ship, parts[1]]) {
        world.link(parts[0], to, B(number)).unwrap();
    }
    let copy = world.clone_entity(ship).unwrap();
    let (copies, links) = (Vec::from_iter(world.children(copy)), world.links::<B>());
    let targets = links.targets(copies[0]).map(|(to, link)| (to, world.get::<B>(link).unwrap().0));
    assert_eq!(Vec::from_iter(targets), [(copies[2], 0), (copy, 2), (copies[1], 3)]);
    assert_eq!(links.sources(port).count(), 1);

    let link = links.between(parts[0], port).unwrap();
    assert_names(world.clone_entity(link).unwrap_err(), &["is a link", "both of its ends"]);
}
