//! The error for a function that is no system names the parameter or the result at fault.

use ecs_runtime::prelude::*;

pub struct Score(pub u32);

fn fine() {}
fn reads(_: Res<Score>) {}
fn writes(_: Commands, _: ResMut<Score>) {}
fn counts(_: u32) {}

pub fn underived(schedule: &mut Schedule) {
    schedule.add_systems(reads);
    schedule.add_systems((fine, (fine, writes)));
    schedule.add_systems(|_: Option<Res<Score>>| {});
    schedule.add_systems(|_: Query<&Score>| {});
    schedule.add_systems(fine.run_if(|_: Res<Score>| true));
    schedule.add_systems(dynamic(DynamicQuery::new(), reads));
}

pub fn before_a_method(schedule: &mut Schedule) {
    schedule.add_systems((fine, reads, fine).chain());
    schedule.add_systems((fine, counts).chain());
    schedule.add_systems(writes.after(fine));
    schedule.add_systems(counts.run_if(|| true));
}

pub fn results(schedule: &mut Schedule) {
    schedule.add_systems(|| 1_u8);
    schedule.add_systems(|_: &mut World| 1_u8);
}

fn main() {}
