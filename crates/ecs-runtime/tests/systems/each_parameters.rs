//! The parameters of `each` that aren't plain rows or resources, and its errors.

use crate::support::*;
use ecs_runtime::prelude::*;

#[derive(SystemParam)]
struct Rules<'w> {
    score: Res<'w, Score>,
    bonus: Single<'w, &'w C>,
    pings: EventWriter<'w, Ping>,
}

#[derive(SystemParam)]
struct Ledger<'w> {
    score: ResMut<'w, Score>,
    total: Single<'w, &'w mut C>,
    others: Query<'w, &'w mut B>,
    commands: Commands<'w>,
}

#[test]
fn has_and_any_of_arrive_as_values() {
    let (mut world, entities) = numbered(3);
    world.insert(entities[1], B(10)).unwrap();
    world.insert(entities[2], C(20)).unwrap();
    let add = |a: &mut A, has_b: Has<B>, AnyOf((b, c)): AnyOf<(&B, &C)>| {
        a.0 += u32::from(*has_b) * 100 + b.map_or(0, |b| b.0) + c.map_or(0, |c| c.0);
    };
    run_once(&mut world, each(add)).unwrap();
    assert_eq!(values(&world), [0, 111, 22]);
}

#[test]
fn a_single_and_a_derived_parameter_that_only_read_are_still_fused() {
    on_every_executor(|executor| {
        let ((mut world, _), (log, listen)) = (numbered(MANY), listener());
        world.insert_resource(Score(2));
        let scale = |a: &mut A, mut rules: Rules| {
            a.0 = a.0 * rules.score.0 + rules.bonus.0;
            rules.pings.write(Ping(a.0));
        };
        let mut schedule = schedule(executor, (each(|a: &mut A, c: Single<&C>| a.0 += c.0), each(scale), listen));
        schedule.run(&mut world).unwrap();
        assert!(log.take().is_empty());

        world.spawn(C(1));
        schedule.run(&mut world).unwrap();
        assert!(log.take().into_iter().eq((0..MANY).map(|a| (a + 1) * 2 + 1)));
        assert_mentions(schedule.graph(), &["fused"]);
    });
}

#[test]
fn what_all_rows_write_to_sees_them_in_row_order() {
    let mix = |hash: u32, value: u32| hash.wrapping_mul(31).wrapping_add(value);
    on_every_executor(|executor| {
        let (mut world, _) = numbered(MANY);
        let (total, other) = (world.spawn(C(0)), world.spawn(B(0)));
        world.insert_resource(Score(0));
        let before = world.snapshot().unwrap();
        let direct = move |a: &A, mut score: ResMut<Score>| score.0 = mix(score.0, a.0);
        let derived = move |a: &A, mut ledger: Ledger| {
            (ledger.score.0, ledger.total.0) = (mix(ledger.score.0, a.0), mix(ledger.total.0, a.0));
            ledger.others.get_mut(other).unwrap().0 += 1;
            ledger.commands.insert_resource(Paused);
        };
        let number = |a: &mut A, mut count: Local<u32>| (a.0, *count) = (*count * 2, *count + 1);
        schedule(executor, (each(direct), each(derived), each(number))).run(&mut world).unwrap();

        let once = (0..MANY).fold(0, mix);
        assert_eq!((world.resource::<Score>().0, before.resource::<Score>().0), ((0..MANY).fold(once, mix), 0));
        assert_eq!((world.get(total), world.get(other)), (Some(&C(once)), Some(&B(MANY))));
        assert!(values(&world).into_iter().eq((0..MANY).map(|row| row * 2)) && world.contains_resource::<Paused>());
    });
}

#[test]
fn a_resource_that_no_row_writes_is_not_changed() {
    let (mut world, _) = numbered(5);
    world.insert_resource(Score(0));
    let (log, watch) = logging(|log| move |score: Res<Score>| log.push(score.is_changed()));
    let mut schedule = serial((each(|_: &A, score: ResMut<Score>| assert_eq!(score.0, 0)), watch));
    (0..2).for_each(|_| schedule.run(&mut world).unwrap());
    assert_eq!(log.take(), [true, false]);
}

#[test]
fn a_spawner_and_spawn_then_give_the_same_ids_on_any_executor() {
    on_every_executor(|executor| {
        let by_spawner = each(|entity: Entity, _: &A, mut spawner: Spawner| {
            let id = spawner.spawn(());
            spawner.insert(entity, B(id.index()));
        });
        let by_commands = each(|entity: Entity, _: &A, mut commands: Commands| {
            commands.spawn_then((), move |id, commands| commands.insert(entity, B(id.index())));
        });
        for system in [by_spawner.into_systems(), by_commands.into_systems()] {
            let (mut world, _) = numbered(MANY);
            schedule(executor, system).run(&mut world).unwrap();
            assert_eq!(world.query::<(&A, &B)>().iter().filter(|(a, b)| b.0 == a.0 + MANY).count(), MANY as usize);
        }
    });
}

#[test]
fn every_row_runs_and_the_first_error_is_reported_with_a_count() {
    on_every_executor(|executor| {
        let (mut world, _) = numbered(MANY);
        let check = |a: &mut A| {
            a.0 += 1;
            if a.0.is_multiple_of(4_000) { Err(format!("row {}", a.0)) } else { Ok(()) }
        };
        let mut schedule = schedule(executor, (each(check).named("check"), each(|a: &mut A| a.0 += MANY)));
        let error = schedule.run(&mut world).unwrap_err().to_string();
        assert_eq!(error, "system `check` failed: entity 3999v1: row 4000 (the first of 2 entities to fail)");
        assert!(values(&world).into_iter().eq(MANY + 1..=2 * MANY));
        world.clear();
        schedule.run(&mut world).unwrap();
    });
}
