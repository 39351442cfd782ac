//! The twin of `refused/borrows.rs`, with each mistake mended.

use ecs_runtime::prelude::*;

#[derive(Component)]
pub struct Health(pub i32);

pub fn item_across_a_despawn(world: &mut World, entity: Entity) -> i32 {
    let health = &Health(world.query::<&Health>().single().unwrap().0);
    world.despawn(entity).unwrap();
    health.0
}

pub fn two_writes(mut rows: Query<&mut Health>, first: Entity, second: Entity) {
    let [first, second] = rows.get_many_mut([first, second]).unwrap();
    first.0 = second.0;
}

pub fn read_across_a_write(mut rows: Query<&mut Health>) {
    let first = Health(rows.iter().next().unwrap().0);
    rows.iter_mut().for_each(|health| health.0 = first.0);
}

pub fn two_members_of_a_set(mut set: ParamSet<(Query<&Health>, Query<&mut Health>)>) {
    let best = Health(set.p0().single().unwrap().0);
    set.p1().iter_mut().for_each(|health| health.0 = best.0);
}

pub fn item_kept_by_a_system(schedule: &mut Schedule) {
    let mut kept = Vec::new();
    schedule.add_systems(move |rows: Query<&'static Health>| kept.extend(rows.iter().map(|health| health.0)));
}

pub fn event_kept_by_a_system(mut events: EventReader<u32>, mut kept: Local<Vec<u32>>) {
    kept.extend(events.read());
}

pub fn row_kept_by_an_each_function(schedule: &mut Schedule) {
    let (sender, _) = std::sync::mpsc::channel();
    schedule.add_systems(each(move |health: &Health| sender.send(health.0).unwrap()));
}

#[derive(QueryData)]
pub struct Forever<'w> {
    pub entity: Option<&'w ChildOf>,
    pub health: &'w Health,
}

pub type Kept<'w> = &'w Health;

#[derive(QueryData)]
pub struct ForeverByAlias<'w>(pub &'w ChildOf, pub Kept<'w>);

#[derive(SystemParam)]
pub struct Hoard<'w> {
    pub commands: Commands<'w>,
    pub time: Res<'w, Time>,
}

pub fn view_across_a_write(mut rows: Query<&mut Health>, entity: Entity) -> i32 {
    rows.iter_mut().for_each(|health| health.0 = 0);
    let view = rows.view();
    view.get(entity).unwrap().0
}

pub fn view_across_a_spawn(world: &mut World, entity: Entity) -> bool {
    world.spawn(());
    let view = world.query::<Entity>().view();
    view.get(entity).is_some()
}

fn main() {}
