//! The twin of `refused/systems.rs`, with each mistake mended.

use ecs_runtime::prelude::*;
use std::sync::Arc as Shared;

#[derive(Component)]
pub struct Health(pub i32);

pub fn write_through_a_shared_world(world: &mut World) {
    world.query_mut::<&mut Health>();
}

pub fn system_that_is_not_send(schedule: &mut Schedule, count: Shared<u32>) {
    schedule.add_systems(move || println!("{count}"));
}

pub fn condition_that_writes(schedule: &mut Schedule) {
    schedule.add_systems(main.run_if(|_: Res<Time>| true));
    schedule.add_systems(main.run_if(|_: Query<&Health>| true));
}

pub fn reader_in_each(schedule: &mut Schedule) {
    schedule.add_systems(each(|_: EventWriter<Health>| {}));
}

pub fn each_that_writes_beyond_its_row(schedule: &mut Schedule) {
    schedule.add_systems(each(|_: Entity, _: Lookup<ChildOf>| {}));
    schedule.add_systems(each(|_: Entity, _: Query<&Health>| {}));
}

pub fn forgotten_each(schedule: &mut Schedule) {
    schedule.add_systems(each(|_: &mut Health| {}));
}

pub fn world_beside_another_parameter(schedule: &mut Schedule) {
    schedule.add_systems(|_: &mut World| {});
}

pub fn change_filter_on_a_query_that_remembers_nothing(world: &World) {
    world.query::<Entity>().filter::<With<Health>>();
}

fn main() {}
