//! Functions of one entity do what a serial loop in row order would.

use crate::support::*;
use ecs_runtime::prelude::*;

#[test]
fn every_row_is_visited_once_at_any_size() {
    on_every_executor(|executor| {
        let mut schedule = schedule(executor, (each(|a: &mut A| a.0 += 1), each(|a: &mut A| a.0 *= 2)));
        for count in [0, 1, 2, 33, 4095, 4096, 4097, MANY] {
            let (mut world, _) = numbered(count);
            schedule.run(&mut world).unwrap();
            assert!(values(&world).into_iter().eq((0..count).map(|value| (value + 1) * 2)), "{count} rows");
        }
    });
}

#[test]
fn it_takes_every_kind_of_parameter() {
    #[derive(QueryData)]
    struct Row<'w> {
        entity: Entity,
        a: &'w mut A,
    }

    #[allow(clippy::too_many_arguments)]
    fn everything(
        row: Row,
        (b, c): (&B, Option<Mut<C>>),
        score: Res<Score>,
        paused: Option<Res<Paused>>,
        others: Query<&B, Without<A>>,
        teams: Lookup<Team>,
        mut commands: Commands,
        mut pings: EventWriter<Ping>,
    ) {
        assert!(paused.is_none());
        let teammates = teams.find(&Team(1)).count() as u32;
        row.a.0 = b.0 + c.map_or(0, |c| c.0) + score.0 + others.single().unwrap().0 + teammates;
        commands.remove::<B>(row.entity);
        pings.write(Ping(row.a.0));
    }

    on_every_executor(|executor| {
        let mut world = World::new();
        world.insert_resource(Score(100));
        world.spawn((A(0), B(10)));
        world.spawn((A(0), B(20), C(10_000)));
        world.spawn((B(1000), Team(1)));
        let (heard, listen) = listener();
        schedule(executor, (each(everything), listen)).run(&mut world).unwrap();
        assert_eq!(heard.take(), [1111, 11_121]);
        assert_eq!((values(&world), world.query::<&B>().count()), (vec![1111, 11_121], 1));
    });
}

#[test]
fn filters_narrow_it_and_add_up() {
    let mut world = World::new();
    world.spawn(A(0));
    world.spawn((A(0), B(0)));
    world.spawn((A(0), B(0), C(0)));
    let add = |amount| each(move |a: &mut A| a.0 += amount);
    let systems = (
        add(1).filter::<With<B>>(),
        add(10).filter::<With<B>>().filter::<Without<C>>(),
        add(100).filter::<Or<(Without<B>, With<C>)>>(),
    );
    run_once(&mut world, systems).unwrap();
    assert_eq!(values(&world), [100, 11, 101]);
}

#[test]
fn fused_systems_send_commands_and_events_system_by_system_in_row_order() {
    let emit = |offset: u32| {
        each(move |a: &mut A, mut commands: Commands, mut pings: EventWriter<Ping>| {
            commands.spawn(B(a.0 + offset));
            pings.write(Ping(a.0 + offset));
        })
    };
    on_every_executor(|executor| {
        let (mut world, _) = numbered(5000);
        let (heard, listen) = listener();
        let mut schedule = schedule(executor, (emit(0), emit(5000), listen));
        assert_mentions(schedule.graph(), &["fused"]);
        schedule.run(&mut world).unwrap();
        assert!(heard.take().into_iter().eq(0..10_000));
        let spawned = world.query::<(Entity, &B)>().iter().map(|(entity, b)| (entity.index(), b.0));
        assert!(spawned.eq((5000..).zip(0..10_000)));
    });
}

#[test]
fn a_lookup_sees_all_of_an_earlier_system_and_nothing_of_a_later_one() {
    on_every_executor(|executor| {
        let mut world = World::new();
        let entities = world.spawn_batch((0..MANY).map(|_| (A(0), B(0))));
        let ends = [entities[0], entities[entities.len() - 1]];
        let write = || each(|a: &mut A, _: &B| a.0 += 1);
        let read = each(move |b: &mut B, all: Query<&A>| b.0 = ends.iter().map(|&end| all.get(end).unwrap().0).sum());
        schedule(executor, (write(), read, write())).run(&mut world).unwrap();
        assert!(world.query::<(&A, &B)>().iter().all(|row| row == (&A(2), &B(2))));
    });
}

#[test]
fn a_long_run_of_neighbours_keeps_its_order() {
    let fold = |value: u32, step: u32| value.wrapping_mul(31).wrapping_add(step);
    on_every_executor(|executor| {
        let (mut world, _) = numbered(100);
        let systems: Vec<_> = (0..50).map(|step| each(move |a: &mut A| a.0 = fold(a.0, step))).collect();
        schedule(executor, systems).run(&mut world).unwrap();
        assert!(values(&world).into_iter().eq((0..100).map(|value| (0..50).fold(value, fold))));
    });
}

#[test]
fn floats_come_out_bit_for_bit_as_from_a_plain_loop() {
    #[derive(Component)]
    struct Body(f32, f32);

    fn integrate(body: &mut Body) {
        body.1 = body.1 * 0.99 - body.0 * 0.016;
        body.0 += body.1 / 60.0;
    }

    let bodies = || (0..5000).map(|index| Body((index as f32).sqrt(), 0.1));
    let mut expected: Vec<Body> = bodies().collect();
    (0..6).for_each(|_| expected.iter_mut().for_each(integrate));
    let bits = |body: &Body| (body.0.to_bits(), body.1.to_bits());
    on_every_executor(|executor| {
        let mut world = World::new();
        world.spawn_batch(bodies());
        let mut schedule = schedule(executor, (each(integrate), each(integrate)));
        (0..3).for_each(|_| schedule.run(&mut world).unwrap());
        assert!(world.query::<&Body>().iter().map(bits).eq(expected.iter().map(bits)));
    });
}

#[test]
fn a_split_write_leaves_a_snapshot_alone() {
    on_every_executor(|executor| {
        let (mut world, _) = numbered(MANY);
        let before = world.snapshot().unwrap();
        schedule(executor, (each(|a: &mut A| a.0 = 0), each(|mut a: Mut<A>| a.0 += 1))).run(&mut world).unwrap();
        assert!(values(&before).into_iter().eq(0..MANY));
        assert_eq!(values(&world), [1; MANY as usize]);
    });
}

#[test]
fn each_row_of_thousands_of_tables_is_visited_once_by_every_kind_of_loop() {
    for executor in [Executor::Serial, Executor::Parallel] {
        let mut world = thousands_of_tables();
        let _snapshot = world.snapshot().unwrap();
        let systems = (
            each(|a: &A, b: &mut B| b.0 += a.0),
            each(|b: &mut B| b.0 *= 2),
            |mut rows: Query<&mut B>| rows.par_for_each(|b| b.0 += 1),
            |rows: Query<&A>| assert!(rows.iter().len() == 2_200 && rows.iter().map(|a| a.0).eq(0..2_200)),
        );
        let mut schedule = schedule(executor, systems);
        on_threads(3, || schedule.run(&mut world)).unwrap();
        assert!(world.query::<&B>().iter().map(|b| b.0).eq((0..2_200).map(|mix| 2 * mix + 1)));
    }
}

#[test]
fn its_commands_are_those_of_the_entity_at_hand_however_the_rows_are_split() {
    let bodies: [(fn(Entity, &mut CommandBuffer), u32); 4] = [
        (|entity, commands| _ = (commands.len() < 10).then(|| commands.despawn(entity)), 0),
        (|entity, commands| _ = format!("{commands:?}").contains("len: 0").then(|| commands.despawn(entity)), 0),
        (
            |entity, commands| {
                commands.despawn(entity);
                _ = (entity.index() % 3 == 0).then(|| commands.clear());
            },
            MANY / 3,
        ),
        (
            |entity, commands| {
                commands.despawn(entity);
                _ = (entity.index() % 3 == 0).then(|| std::mem::take(commands));
            },
            MANY / 3,
        ),
    ];
    on_every_executor(|executor| {
        for (body, survivors) in bodies {
            let (mut world, _) = numbered(MANY);
            let system = each(move |entity: Entity, mut commands: Commands| body(entity, &mut commands));
            schedule(executor, system).run(&mut world).unwrap();
            assert_eq!(world.len(), survivors as usize);
        }
    });
}
