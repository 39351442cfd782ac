//! The twin of `refused/indexed.rs`, with each mistake mended.

use ecs_runtime::prelude::*;

#[derive(Component, Clone, PartialEq, Eq, Hash)]
#[component(indexed)]
struct Team<const ROUTE: u8>;

fn main() {
    let mut world = World::new();
    let entity = world.spawn(());
    world.get::<Team<0>>(entity);
    world.query_mut::<&Team<1>>().into_iter().next();
    world.query_mut::<Option<&Team<2>>>().into_iter().next();
    world.tree::<&Team<3>>().propagate(|_, _| {});
    run_once(&mut world, each(|_: &ChildOf| {})).unwrap();
}
