//! Nothing outlives its borrow, and nothing that is written is borrowed twice.

use ecs_runtime::prelude::*;

#[derive(Component)]
pub struct Health(pub i32);

pub fn item_across_a_despawn(world: &mut World, entity: Entity) -> i32 {
    let health = world.query::<&Health>().single().unwrap();
    world.despawn(entity).unwrap();
    health.0
}

pub fn two_writes(mut rows: Query<&mut Health>, first: Entity, second: Entity) {
    let [first, second] = [rows.get_mut(first).unwrap(), rows.get_mut(second).unwrap()];
    first.0 = second.0;
}

pub fn read_across_a_write(mut rows: Query<&mut Health>) {
    let first = rows.iter().next().unwrap();
    rows.iter_mut().for_each(|health| health.0 = first.0);
}

pub fn two_members_of_a_set(mut set: ParamSet<(Query<&Health>, Query<&mut Health>)>) {
    let best = set.p0().single().unwrap();
    set.p1().iter_mut().for_each(|health| health.0 = best.0);
}

pub fn item_kept_by_a_system(schedule: &mut Schedule) {
    let mut kept = Vec::new();
    schedule.add_systems(move |rows: Query<&'static Health>| kept.extend(rows));
}

pub fn event_kept_by_a_system(mut events: EventReader<u32>, mut kept: Local<Vec<&'static u32>>) {
    kept.extend(events.read());
}

pub fn row_kept_by_an_each_function(schedule: &mut Schedule) {
    let (sender, _) = std::sync::mpsc::channel();
    schedule.add_systems(each(move |health: &Health| sender.send(health).unwrap()));
}

#[derive(QueryData)]
pub struct Forever<'w> {
    pub entity: Option<&'w ChildOf>,
    pub health: &'static Health,
}

pub type Kept = &'static Health;

#[derive(QueryData)]
pub struct ForeverByAlias<'w>(pub &'w ChildOf, pub Kept);

#[derive(SystemParam)]
pub struct Hoard<'w> {
    pub commands: Commands<'w>,
    pub time: Res<'static, Time>,
}

pub fn view_across_a_write(mut rows: Query<&mut Health>, entity: Entity) -> i32 {
    let view = rows.view();
    rows.iter_mut().for_each(|health| health.0 = 0);
    view.get(entity).unwrap().0
}

pub fn view_across_a_spawn(world: &mut World, entity: Entity) -> bool {
    let view = world.query::<Entity>().view();
    world.spawn(());
    view.get(entity).is_some()
}

fn main() {}
