//! `EntityRef`, `Ref` and `Mut` in systems.

use crate::support::*;
use ecs_runtime::prelude::*;

#[test]
fn an_entity_ref_waits_for_the_writers_of_any_component() {
    on_every_executor(|executor| {
        let (mut world, _) = numbered(MANY);
        let (log, read) =
            logging(|log| move |all: Query<EntityRef>| log.push(all.iter().map(|it| it.get::<A>().unwrap().0).max()));
        let by_row =
            each(|row: EntityRef, mut commands: Commands| commands.insert(row.id(), B(row.get::<A>().unwrap().0)));
        let mut schedule = schedule(executor, (each(|a: &mut A| a.0 = 1), read, each(|a: &mut A| a.0 = 2), by_row));
        schedule.run(&mut world).unwrap();
        assert_eq!(log.take(), [Some(1)]);
        assert!(world.query::<&B>().iter().all(|b| b.0 == 2));
        assert_eq!(schedule.graph().matches("conflict over the component").count(), 3);
    });
}

#[test]
fn an_entity_ref_conflicts_with_a_write_in_its_own_system_unless_filters_part_them() {
    fn conflicts<M>(system: impl IntoSystems<M>) -> bool {
        matches!(run_once(&mut World::new(), system), Err(ScheduleError::SelfConflict { .. }))
    }
    assert!(conflicts(|_: Query<EntityRef>, _: Query<&mut A>| {}));
    assert!(conflicts(|_: Query<Mut<A>>, _: Query<Option<EntityRef>>| {}));
    assert!(conflicts(each(|_: EntityRef, _: Option<&mut A>| {})));
    assert!(!conflicts(|_: Query<EntityRef, Without<A>>, _: Query<&mut A>, _: ResMut<Score>| {}));
    panic_of(|| World::new().query_mut::<(&mut A, EntityRef)>().count());
}

#[test]
fn ref_and_mut_tell_of_changes_with_no_other_reader_even_those_made_while_disabled() {
    fn check(make: impl Fn(Log<(u32, bool)>) -> Systems + Sync) {
        on_every_executor(|executor| {
            let ((mut world, entities), log) = (numbered(MANY), Log::new());
            let mut schedule = schedule(executor, make(log.clone()));
            let mut run = |world: &mut World| {
                schedule.run(world).unwrap();
                std::collections::BTreeSet::from_iter(log.take())
            };
            assert_eq!(run(&mut world).len(), MANY as usize);
            world.disable(entities[5]).unwrap();
            [5, 8_000].into_iter().for_each(|row| _ = world.get_mut::<A>(entities[row]));
            world.spawn(A(MANY));
            assert!(run(&mut world).into_iter().eq([(8_000, false), (MANY, true)]));
            world.enable(entities[5]).unwrap();
            assert!(run(&mut world).into_iter().eq([(5, false)]));
        });
    }
    check(|log| each(move |a: Ref<A>| log.extend(a.is_changed().then(|| (a.0, a.is_added())))).into_systems());
    check(|log| each(move |a: Mut<A>| log.extend(a.is_changed().then(|| (a.0, a.is_added())))).into_systems());
}
