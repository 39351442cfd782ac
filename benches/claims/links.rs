//! Links and parents take constant time, however many one entity has.

use crate::composition::probe;
use crate::growth::tenfold;
use crate::table::Claims;
use ecs_benches::{Marker, family};
use ecs_runtime::prelude::*;

const USUAL: usize = 100_000;

/// Measures the claims.
pub fn check(claims: &mut Claims) {
    tenfold(claims, "links/between", USUAL, |count| {
        let (world, hub, others) = star(count);
        move || probe(count, |number| assert!(world.links::<Marker>().between(hub, others[number]).is_some()))
    });
    tenfold(claims, "links/unlink_and_link", USUAL, |count| {
        let (mut world, hub, others) = star(count);
        move || {
            probe(count, |number| {
                assert!(world.unlink::<Marker>(hub, others[number]));
                world.link(hub, others[number], Marker).unwrap();
            })
        }
    });
    tenfold(claims, "links/reparent_and_back", USUAL, |count| {
        let (mut world, parent, children) = family(count);
        let parents = [world.spawn(()), parent];
        move || {
            probe(count, |number| parents.iter().for_each(|&to| world.insert(children[number], ChildOf(to)).unwrap()))
        }
    });
}

/// One entity with a link to each of `count` others.
fn star(count: usize) -> (World, Entity, Vec<Entity>) {
    let mut world = World::new();
    let (hub, others) = (world.spawn(()), world.spawn_batch(vec![(); count]));
    others.iter().for_each(|&other| _ = world.link(hub, other, Marker).unwrap());
    (world, hub, others)
}
