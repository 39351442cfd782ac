//! `Tree`, `Via`, `Links`, prefabs and lookups by id in systems.

use crate::support::*;
use ecs_runtime::Link;
use ecs_runtime::prelude::*;

#[derive(Component, Clone)]
#[component(relation)]
struct Targets(Entity);

fn copy_target(b: &mut B, target: Via<Targets, &A>) {
    b.0 = target.0;
}

fn each_b(world: &World) -> Vec<u32> {
    let mut rows = Vec::from_iter(world.query::<(Entity, &B)>());
    rows.sort_by_key(|&(entity, _)| entity);
    rows.into_iter().map(|(_, b)| b.0).collect()
}

#[test]
fn via_skips_the_rows_whose_target_has_no_data() {
    let mut world = World::new();
    let targets = [world.spawn(A(7)), world.spawn(C(0)), world.spawn((A(8), Disabled))];
    world.spawn_batch(targets.map(|target| (B(1), Targets(target))));
    world.spawn(B(1));
    run_once(&mut world, each(copy_target)).unwrap();
    assert_eq!(each_b(&world), [7, 1, 1, 1]);
    run_once(&mut world, each(|b: &mut B, target: Option<Via<Targets, &A>>| b.0 += target.map_or(2, |a| a.0))).unwrap();
    assert_eq!(each_b(&world), [14, 3, 3, 3]);
}

#[test]
fn via_sees_all_that_an_earlier_system_wrote_and_nothing_of_a_later_one() {
    on_every_executor(|executor| {
        let mut world = World::new();
        let rows = world.spawn_batch((0..MANY).map(|number| (A(number), B(0))));
        rows.iter().zip(rows.iter().rev()).for_each(|(&row, &target)| world.insert(row, Targets(target)).unwrap());
        let raise = |a: &mut A, _: &B, _: &Targets| a.0 += 1;
        let mut schedule = schedule(executor, (each(raise), each(copy_target), each(raise)));
        for run in 0..3 {
            schedule.run(&mut world).unwrap();
            assert!(each_b(&world).into_iter().eq((0..MANY).rev().map(|number| number + 2 * run + 1)));
        }
    });
}

#[test]
fn via_of_what_the_function_writes_is_a_conflict() {
    let error = run_once(&mut World::new(), each(|a: &mut A, above: Via<ChildOf, &A>| a.0 = above.0)).unwrap_err();
    assert!(matches!(error, ScheduleError::SelfConflict { .. }), "{error}");
    let error = run_once(&mut World::new(), |_: Tree<&mut A>, _: Query<&A>| {}).unwrap_err();
    assert!(matches!(error, ScheduleError::SelfConflict { .. }), "{error}");
}

#[test]
fn a_tree_marks_only_what_it_writes_and_heeds_change_filters() {
    let mut world = World::new();
    let root = world.spawn((A(1), B(0), child((A(2), B(0), child((A(3), B(0)))))));
    let below = Vec::from_iter(world.descendants(root));
    let sum = |mut tree: Tree<(&A, Mut<B>)>| {
        tree.propagate(|(a, mut b), parent| _ = b.set_if_neq(B(a.0 + parent.map_or(0, |(_, above)| above.0))));
    };
    let (changed, watch) =
        logging(|log| move |mut tree: Tree<Entity, Changed<B>>| tree.propagate(|node, up| log.push((node, up))));
    let mut schedule = serial((sum, watch));
    schedule.run(&mut world).unwrap();
    assert_eq!(changed.take().len(), 3);
    world.insert(below[0], A(10)).unwrap();
    schedule.run(&mut world).unwrap();
    assert_eq!((changed.take(), each_b(&world)), (vec![(below[0], None), (below[1], Some(below[0]))], vec![1, 11, 14]));
}

#[test]
fn a_tree_writes_scattered_matches_once_and_a_rewind_undoes_it() {
    #[derive(Component, Clone)]
    #[component(sparse)]
    struct Depth(u32);
    let deepen = |mut tree: Tree<(&mut B, Option<Mut<Depth>>), Changed<B>>| {
        tree.propagate(|(b, depth), parent| {
            b.0 += 1 + parent.map_or(0, |(above, _)| above.0);
            depth.into_iter().for_each(|mut depth| depth.0 += b.0);
        });
    };
    let depths = |world: &World| world.query::<&Depth>().iter().map(|depth| depth.0).sum::<u32>();
    // A parent is at most `reach` ids back, which gives long chains or bushy trees.
    for reach in [1, 3, 5_000] {
        let (mut world, mut rng, mut schedule) = (World::new(), fastrand::Rng::with_seed(1), serial(deepen));
        let ids = world.spawn_batch((0..6_000).map(|_| B(0)));
        let mut order = Vec::from_iter(1..ids.len());
        rng.shuffle(&mut order);
        for index in order {
            world.insert(ids[index], ChildOf(ids[rng.usize(index.saturating_sub(reach)..index)])).unwrap();
        }
        ids.iter().step_by(3).for_each(|&id| world.insert(id, Depth(0)).unwrap());
        schedule.run(&mut world).unwrap();

        let (mut expected, mut matches) = (each_b(&world), vec![false; ids.len()]);
        for index in (0..ids.len()).filter(|_| rng.u8(..100) > 0) {
            world.get_mut::<B>(ids[index]).unwrap().0 = 0;
            let parent = world.parent(ids[index]).map(|parent| parent.index() as usize);
            expected[index] = 1 + parent.filter(|&parent| matches[parent]).map_or(0, |parent| expected[parent]);
            matches[index] = true;
        }
        let added: u32 = (0..ids.len()).step_by(3).filter(|&index| matches[index]).map(|index| expected[index]).sum();
        let before = (each_b(&world), depths(&world));
        let (checkpoint, snapshot) = (world.checkpoint().unwrap(), world.snapshot().unwrap());
        schedule.run(&mut world).unwrap();
        assert_eq!((each_b(&world), depths(&world)), (expected, before.1 + added));
        assert_eq!((each_b(&snapshot), depths(&snapshot)), before);
        world.rewind(&checkpoint).unwrap();
        assert_eq!((each_b(&world), depths(&world)), before);
    }
}

#[test]
fn links_conflict_with_nothing_and_serve_each() {
    on_every_executor(|executor| {
        let (mut world, rows) = numbered(3);
        let link = |entity: Entity, _: &A, all: Query<Entity, With<A>>, mut commands: Commands| {
            all.iter().filter(|&other| other > entity).for_each(|other| commands.link(entity, other, B(0)));
        };
        let first = rows[0];
        let strengthen = move |links: Links<B>, mut values: Query<&mut B, With<Link>>| {
            links.targets(first).for_each(|(_, link)| values.get_mut(link).unwrap().0 += 1);
        };
        let count = |entity: Entity, a: &mut A, links: Links<B>| a.0 = links.targets(entity).count() as u32;
        schedule(executor, (each(link), (strengthen, each(count))).chain()).run(&mut world).unwrap();
        assert_eq!((values(&world), each_b(&world)), (vec![2, 1, 0], vec![1, 1, 0]));
    });
}

#[test]
fn a_spawner_gives_the_id_of_a_clone_or_a_tree_at_once() {
    on_every_executor(|executor| {
        let mut world = World::new();
        let prefab = world.spawn((A(0), Disabled, child(B(1))));
        let (ids, spawn) = logging(|log| {
            move |mut spawner: Spawner| {
                let copy = spawner.spawn_clone(prefab, A(5));
                log.extend([copy, spawner.spawn((A(6), Targets(copy), child(B(2))))]);
            }
        });
        let mut schedule = schedule(executor, spawn);
        schedule.run(&mut world).unwrap();
        let [copy, tree] = ids.take()[..] else { panic!("it ran once") };
        let child_of = |world: &World, root| *world.get::<B>(world.children(root).next().unwrap()).unwrap();
        assert_eq!((world.get(copy), child_of(&world, copy), child_of(&world, tree)), (Some(&A(5)), B(1), B(2)));

        world.despawn(prefab).unwrap();
        schedule.run(&mut world).unwrap();
        let [copy, tree] = ids.take()[..] else { panic!("it ran once") };
        assert!(!world.contains(copy) && world.contains(tree) && !world.has::<Targets>(tree));
    });
}

#[test]
fn a_spawn_that_panics_leaves_no_entity_behind() {
    #[derive(Component)]
    #[require(A = panic!("no value"))]
    struct Needy;
    let mut world = World::new();
    let prefab = world.spawn(B(0));
    panic_of(|| run_once(&mut world, |mut spawner: Spawner| _ = spawner.spawn(Needy)));
    panic_of(|| run_once(&mut world, move |mut spawner: Spawner| _ = spawner.spawn_clone(prefab, Needy)));
    assert_eq!(world.len(), 1);
}

#[test]
fn lookups_by_id_stay_right_as_chunks_come_and_go() {
    let (mut world, mut rng, ids) = (World::new(), fastrand::Rng::with_seed(1), Log::<Entity>::new());
    let (found, for_system) = (Log::new(), ids.clone());
    let log = found.clone();
    let mut schedule = serial(move |mut rows: Query<&mut A, Without<C>>| {
        for id in for_system.take() {
            log.push(rows.get_mut(id).ok().map(|a| std::mem::replace(a, A(a.0 + 1))));
        }
    });
    let (mut all, mut kept) = (Vec::new(), (world.snapshot().unwrap(), Vec::new()));
    for _ in 0..300 {
        match rng.u8(..10) {
            0 | 1 => all.extend(world.spawn_batch((0..rng.u32(..MANY)).map(A))),
            2 => _ = world.insert_all::<With<A>>(B(0)),
            3 => _ = world.exchange::<B>(*rng.choice(&all).unwrap_or(&Entity::from_bits(1 << 32).unwrap()), C(0)),
            4 => _ = world.remove_all::<(), B>(),
            5 => _ = world.despawn_all::<With<B>>(),
            6 => world.shrink_to_fit(),
            7 => kept = (world.snapshot().unwrap(), values(&world)),
            8 => world.restore(&kept.0),
            _ => world = world.fork().unwrap(),
        }
        let asked = std::collections::BTreeSet::from_iter((0..50).filter_map(|_| rng.choice(&all).copied()));
        let expected =
            Vec::from_iter(asked.iter().map(|&id| world.get::<A>(id).copied().filter(|_| !world.has::<C>(id))));
        ids.extend(asked);
        schedule.run(&mut world).unwrap();
        assert_eq!(found.take(), expected);
        assert!(values(&kept.0) == kept.1, "the snapshot changed");
    }
}
