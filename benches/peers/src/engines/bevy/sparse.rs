use super::game::schedule;
use crate::case::*;
use crate::game::Game;
use crate::sparse::*;
use crate::workloads::*;
use bevy_ecs::prelude::*;

#[derive(Clone, Copy, Component)]
#[component(storage = "SparseSet")]
struct Burning([f32; 3]);

#[derive(Resource)]
struct Units(Vec<Entity>);

fn ignite(units: Res<Units>, mut frame: Local<usize>, mut commands: Commands) {
    for &unit in ignited(&units.0, *frame) {
        commands.entity(unit).insert(Burning(NEW_FIRE));
    }
    *frame += 1;
}

fn ignite_in_one_batch(units: Res<Units>, mut frame: Local<usize>, mut commands: Commands) {
    commands.insert_batch(Vec::from_iter(ignited(&units.0, *frame).iter().map(|&unit| (unit, Burning(NEW_FIRE)))));
    *frame += 1;
}

fn burn_out(mut burning: Query<(Entity, &mut Burning, &mut Health)>, mut commands: Commands) {
    for (unit, mut fire, mut health) in &mut burning {
        if burn(&mut fire.0, &mut health) {
            commands.entity(unit).remove::<Burning>();
        }
    }
}

fn fire(mut schedule: Schedule) -> Box<dyn Case> {
    let (mut w, ids) = fire_units::<World>();
    w.insert_resource(Units(ids));
    let step = move |w: &mut World| {
        schedule.run(w);
        w.clear_trackers();
    };
    case(w, step, World::sum_units)
}

fn with_holders(holders: usize, n: usize) -> (World, Vec<Entity>) {
    let (mut w, ids) = World::with_moving(n);
    some_of(ids.clone(), holders).into_iter().for_each(|e| _ = w.entity_mut(e).insert(Burning(NEW_FIRE)));
    (w, ids)
}

pub fn idioms(status: Status) -> Vec<Idiom> {
    match status {
        Status::AddRemove { wide } => vec![idiom("SparseSet", move || {
            let mut w = World::new();
            let spawn = |i| if wide { w.spawn(wide_row(i)).id() } else { w.spawn(position(i)).id() };
            let ids = (0..N_10K).map(spawn).collect();
            toggle_case(
                (w, ids),
                |w, ids| ids.iter().enumerate().for_each(|(i, &e)| _ = w.entity_mut(e).insert(Burning(velocity(i).0))),
                |w, ids| {
                    ids.iter().for_each(|&e| _ = w.entity_mut(e).remove::<Burning>());
                    w.clear_trackers();
                },
                |w| sum(|s| w.query::<(&Position, &Burning)>().iter(w).for_each(|(p, f)| s.row(&[&p.0, &f.0]))),
            )
        })],
        Status::Fire => vec![
            idiom("SparseSet, insert", || fire(schedule((ignite, burn_out)))),
            idiom("SparseSet, insert_batch", || fire(schedule((ignite_in_one_batch, burn_out)))),
        ],
        Status::Holders { holders, n } => vec![idiom("SparseSet, for_each", move || {
            let mut w = with_holders(holders, n).0;
            case(
                (w.query::<(&mut Position, &Burning)>(), w),
                |(q, w)| q.iter_mut(w).for_each(|(mut p, fire)| scorch(&mut p, &fire.0)),
                |(_, w)| w.sum_moving(),
            )
        })],
        Status::Without => vec![idiom("SparseSet, for_each", || {
            let mut w = with_holders(100, N_1M).0;
            case(
                (w.query_filtered::<super::Motion, Without<Burning>>(), w),
                |(q, w)| q.iter_mut(w).for_each(|(mut p, v)| integrate(&mut p, v)),
                |(_, w)| w.sum_moving(),
            )
        })],
        Status::MoveRows => vec![idiom("SparseSet", || {
            toggle_case(
                with_holders(N_1K, N_10K),
                |w, ids| ids.iter().enumerate().for_each(|(i, &e)| _ = w.entity_mut(e).insert(rotation(i))),
                |w, ids| {
                    ids.iter().for_each(|&e| _ = w.entity_mut(e).remove::<Rotation>());
                    w.clear_trackers();
                },
                |w| sum(|s| w.query::<&Rotation>().iter(w).for_each(|r| s.row(&[&r.0]))),
            )
        })],
        Status::Fragmented | Status::MarkerBytes => Vec::new(),
    }
}
