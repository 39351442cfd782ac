//! Indexes, hierarchies, disabled entities and run-time components, as systems see them.

use crate::support::*;
use ecs_runtime::prelude::*;

const HEAT: ComponentKey<u32> = ComponentKey::new("heat");

#[test]
fn a_lookup_yields_the_holders_in_insertion_order() {
    let (log, find) = logging(|log| move |teams: Lookup<Team>| log.extend(teams.find(&Team(1))));
    let (mut world, mut schedule) = (World::new(), serial(find));
    schedule.run(&mut world).unwrap();
    assert_eq!(log.take(), []);

    let players = world.spawn_batch([Team(2), Team(1), Team(1), Team(1)]);
    world.insert(players[0], Team(1)).unwrap();
    world.disable(players[1]).unwrap();
    world.despawn(players[2]).unwrap();
    schedule.run(&mut world).unwrap();
    assert_eq!(log.take(), [players[1], players[3], players[0]]);
}

#[test]
fn an_each_system_walks_the_hierarchy() {
    fn measure(entity: Entity, a: &mut A, tree: Lookup<ChildOf>) {
        a.0 = (10 * tree.ancestors(entity).count() + tree.descendants(entity).count()) as u32;
    }
    on_every_executor(|executor| {
        let mut world = World::new();
        let root = world.spawn(A(0));
        let branch = world.spawn((A(0), ChildOf(root)));
        world.spawn_batch([(A(0), ChildOf(branch)), (A(0), ChildOf(root))]);
        schedule(executor, each(measure)).run(&mut world).unwrap();
        assert_eq!(values(&world), [3, 11, 20, 10]);
    });
}

#[test]
fn a_despawn_by_command_leaves_no_dangling_link() {
    #[derive(Component, Clone, PartialEq, Eq, Hash)]
    #[component(relation)]
    struct Targets(Entity);

    let (mut world, entities) = numbered(1);
    let (target, hunter) = (entities[0], world.spawn(Targets(entities[0])));
    world.spawn(ChildOf(target));
    let late = move |mut spawner: Spawner| _ = spawner.spawn_batch([ChildOf(target)]);
    run_once(&mut world, (move |mut commands: Commands| commands.despawn(target), late)).unwrap();
    assert_eq!(world.query::<Entity>().iter().collect::<Vec<_>>(), [hunter]);
    assert!(!world.has::<Targets>(hunter));
}

#[test]
fn systems_skip_disabled_entities_unless_they_name_them() {
    on_every_executor(|executor| {
        let mut world = World::new();
        let (enabled, disabled) = (world.spawn(A(0)), world.spawn((A(0), Disabled)));
        let systems = (
            each(|a: &mut A| a.0 += 1),
            each(|a: &mut A| a.0 += 10).filter::<With<Disabled>>(),
            each(|a: &mut A, _: Option<&Disabled>| a.0 += 100),
            |rows: Query<&mut A>| rows.into_iter().for_each(|a| a.0 += 1000),
            |rows: Query<&mut A>| rows.filter::<With<Disabled>>().into_iter().for_each(|a| a.0 += 10_000),
        );
        schedule(executor, systems).run(&mut world).unwrap();
        assert_eq!((world.get(enabled), world.get(disabled)), (Some(&A(1101)), Some(&A(10_110))));
    });
}

#[test]
fn a_query_that_rules_out_disabled_entities_can_not_be_widened() {
    fn both(enabled: Query<&mut A, Without<Disabled>>, disabled: Query<&mut A, With<Disabled>>) {
        assert_eq!(enabled.filter::<Or<(With<Disabled>, With<A>)>>().count(), 2);
        assert_eq!(disabled.filter::<Or<(Without<Disabled>, With<A>)>>().count(), 1);
    }
    let (mut world, entities) = numbered(3);
    world.disable(entities[0]).unwrap();
    run_once(&mut world, both).unwrap();
}

#[test]
fn a_dynamic_system_runs_among_typed_ones() {
    fn warm(chunks: DynamicChunks, score: Res<Score>) -> Result<(), WorldError> {
        for mut chunk in chunks {
            let (values, heats) = (chunk.write::<A>(0)?, chunk.read::<u32>(1)?);
            values.iter_mut().zip(heats).for_each(|(a, heat)| a.0 += heat * score.0);
        }
        Ok(())
    }
    on_every_executor(|executor| {
        let (mut world, entities) = numbered(3);
        world.insert_resource(Score(2));
        let query = DynamicQuery::new().write(DynamicTerm::of::<A>()).read("heat").without("frozen");
        let (changed, watch) = watcher::<Changed<A>>();
        let mut schedule = schedule(executor, (dynamic(query, warm), watch));
        schedule.run(&mut world).unwrap();
        changed.take();

        world.insert_by_key(entities[1], &HEAT, 50).unwrap();
        world.insert_by_key(entities[2], &HEAT, 50).unwrap();
        world.insert_by_key(entities[2], &ComponentKey::new("frozen"), ()).unwrap();
        schedule.run(&mut world).unwrap();
        assert_eq!((values(&world), changed.take()), (vec![0, 101, 2], vec![entities[1]]));
    });
}

#[test]
fn a_dynamic_system_that_conflicts_with_itself_is_refused() {
    let twice = dynamic(DynamicQuery::new().write(&HEAT).read("heat"), |_: DynamicChunks| {});
    let beside = dynamic(DynamicQuery::new().write(DynamicTerm::of::<A>()), |_: DynamicChunks, _: Query<&A>| {});
    let doubled = dynamic(DynamicQuery::new().write(&HEAT), |_: DynamicChunks, _: DynamicChunks| {});
    for (system, subject) in [(twice, "`heat`"), (beside, "::A`"), (doubled, "`heat`")] {
        let error = run_once(&mut World::new(), system).unwrap_err();
        assert!(matches!(error, ScheduleError::SelfConflict { .. }));
        assert_mentions(error, &[subject]);
    }
}

#[test]
fn a_misused_dynamic_system_is_an_error_that_says_what_to_do() {
    let mut world = World::new();
    world.spawn(Team(1));
    let indexed = dynamic(DynamicQuery::new().write(DynamicTerm::of::<Team>()), |_: DynamicChunks| {});
    assert_mentions(run_once(&mut world, indexed).unwrap_err(), &["Team", "indexed", "`insert`"]);
    assert_mentions(run_once(&mut world, |_: DynamicChunks| {}).unwrap_err(), &["dynamic(query, system)"]);
}

#[test]
fn a_command_with_a_key_of_the_wrong_type_is_reported_under_its_system() {
    let (mut world, entities) = numbered(1);
    let clash = move |mut commands: Commands| {
        commands.insert_by_key(entities[0], &HEAT, 1);
        commands.insert_by_key(entities[0], &ComponentKey::new("heat"), "text");
    };
    assert_mentions(run_once(&mut world, clash.named("clash")).unwrap_err(), &["`clash`", "`heat`", "u32"]);
}
