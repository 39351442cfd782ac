//! An indexed component can't be borrowed mutably. The compiler finds this out only when it builds.

use ecs_runtime::prelude::*;

#[derive(Component, Clone, PartialEq, Eq, Hash)]
#[component(indexed)]
struct Team<const ROUTE: u8>;

fn main() {
    let mut world = World::new();
    let entity = world.spawn(());
    world.get_mut::<Team<0>>(entity);
    world.query_mut::<&mut Team<1>>().into_iter().next();
    world.query_mut::<Option<Mut<Team<2>>>>().into_iter().next();
    world.tree::<&mut Team<3>>().propagate(|_, _| {});
    run_once(&mut world, each(|_: &mut ChildOf| {})).unwrap();
}
