//! Checks that the derives work where the only dependency is `ecs-runtime`, under another name.
//! That takes a package of its own.

#![cfg(test)]
#![forbid(unsafe_code)]

use game_engine::prelude::*;

#[derive(Component, Resource, Default)]
struct Fuel(u8);

#[derive(Component, Clone, PartialEq, Eq, Hash)]
#[component(relation)]
#[require(Fuel)]
struct Tows(Entity);

#[derive(Bundle)]
struct Tug(Tows);

#[derive(QueryData)]
struct Tank<'w>(&'w mut Fuel);

#[derive(SystemParam)]
struct Depot<'w> {
    stock: Res<'w, Fuel>,
    tanks: Query<'w, Tank<'w>>,
}

#[test]
fn all_five_derives_work() {
    let mut world = World::new();
    world.insert_resource(Fuel(7));
    let barge = world.spawn(());
    let tug = world.spawn(Tug(Tows(barge)));
    run_once(&mut world, |mut depot: Depot| depot.tanks.single_mut().unwrap().0.0 = depot.stock.0).unwrap();
    assert_eq!(world.get::<Fuel>(tug).unwrap().0, 7);
}
