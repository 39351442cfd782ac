//! What may be written, sent between threads, and used as a system.

use ecs_runtime::prelude::*;
use std::rc::Rc as Shared;

#[derive(Component)]
pub struct Health(pub i32);

pub fn write_through_a_shared_world(world: &World) {
    world.query::<&mut Health>();
}

pub fn system_that_is_not_send(schedule: &mut Schedule, count: Shared<u32>) {
    schedule.add_systems(move || println!("{count}"));
}

pub fn condition_that_writes(schedule: &mut Schedule) {
    schedule.add_systems(main.run_if(|_: ResMut<Time>| true));
    schedule.add_systems(main.run_if(|_: Query<&mut Health>| true));
}

pub fn reader_in_each(schedule: &mut Schedule) {
    schedule.add_systems(each(|_: EventReader<Health>| {}));
}

pub fn each_that_writes_beyond_its_row(schedule: &mut Schedule) {
    schedule.add_systems(each(|_: Entity, _: Tree<&mut Health>| {}));
    schedule.add_systems(each(|_: Entity, _: Query<&mut Health>| {}));
}

pub fn forgotten_each(schedule: &mut Schedule) {
    schedule.add_systems(|_: &mut Health| {});
}

pub fn world_beside_another_parameter(schedule: &mut Schedule) {
    schedule.add_systems(|_: &mut World, _: Commands| {});
}

pub fn change_filter_on_a_query_that_remembers_nothing(world: &World) {
    world.query::<Entity>().filter::<Changed<Health>>();
}

fn main() {}
