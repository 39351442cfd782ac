//! User code that panics, at every call that every route makes to it.

use crate::fixtures::*;
use crate::ledger::{Fault, Tracked, alive};
use ecs_core::raw::SpawnBatch;
use ecs_core::*;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::atomic::{AtomicIsize, Ordering::Relaxed};

#[derive(Component, Clone, Debug)]
struct Second(#[expect(dead_code, reason = "it is only cloned and dropped")] Tracked);

#[derive(Component, Clone, Debug, PartialEq, Eq, Hash)]
#[component(indexed)]
struct Name(Tracked);

#[derive(Component, Clone, Debug)]
#[require(Second = made(Second(Tracked::new(0))), Name = made(name(1)))]
struct Needy;

#[derive(Component, Clone, Debug)]
#[component(sparse)]
struct Sparse(Tracked);

#[derive(Component, Clone, Debug)]
#[component(transient)]
struct Transient(#[expect(dead_code, reason = "it is only cloned and dropped")] Tracked);

const KEYED: ComponentKey<Tracked> = ComponentKey::new("keyed");

fn made<T>(value: T) -> T {
    Fault::Make.may_strike();
    value
}

fn name(value: u32) -> Name {
    Name(Tracked::new(value))
}

fn pair(value: u32) -> (Tracked, Second) {
    (Tracked::new(value), Second(Tracked::new(value)))
}

fn rowless(value: u32) -> (Sparse, Transient) {
    (Sparse(Tracked::new(value)), Transient(Tracked::new(value)))
}

fn brood() -> impl Bundle {
    (child((Needy, child(pair(1)))), children((0..3).map(|value| made((name(value), child(Tracked::new(value)))))))
}

/// One entity of each kind. None is the last of its table, so that removing it moves another.
#[derive(Clone, Copy)]
struct Cast {
    plain: Entity,
    wide: Entity,
    named: Entity,
    parent: Entity,
    keyed: Entity,
    sparse: Entity,
}

fn stage(world: &mut World) -> Cast {
    let plain = world.spawn_batch((0..3).map(pair))[0];
    let wide = world.spawn_batch((0..5).map(|value| (Tracked::new(value), WIDE)))[0];
    let named = world.spawn_batch((0..3).map(|value| (Tracked::new(value), name(value % 2), Marker)))[0];
    let parent = world.spawn_batch((0..2).map(|value| (Tracked::new(value), A(value))))[0];
    let child = world.spawn((pair(0), name(0), ChildOf(parent)));
    world.spawn((Tracked::new(1), ChildOf(child)));
    world.spawn_batch([parent, parent, child].map(|target| (Tracked::new(2), Likes(target))));
    let keyed = world.spawn_batch([B(0), B(1)]);
    keyed.iter().for_each(|&entity| world.insert_by_key(entity, &KEYED, Tracked::new(0)).unwrap());
    world.insert_resource(Tracked::new(0));
    let sparse = world.spawn_batch((0..5).map(|value| (C(value), WIDE, rowless(value))))[0];
    Cast { plain, wide, named, parent, keyed: keyed[0], sparse }
}

type Route = fn(&mut World, Cast);

const ROUTES: &[(&str, Route)] = &[
    ("spawn", |world, _| _ = world.spawn(pair(9))),
    ("spawn indexed", |world, _| _ = world.spawn((Tracked::new(9), name(0), Marker))),
    ("spawn required", |world, _| _ = world.spawn((Tracked::new(9), Needy))),
    ("spawn orphan", |world, _| _ = world.spawn((pair(9), name(0), ChildOf(id(99, 9))))),
    ("spawn with a dead link", |world, _| _ = world.spawn((Tracked::new(9), Likes(id(99, 9))))),
    ("batch", |world, _| _ = world.spawn_batch((0..6).map(|value| made(pair(value))))),
    ("batch wide", |world, _| _ = world.spawn_batch((0..5).map(|value| made((Tracked::new(value), WIDE))))),
    ("batch indexed", |world, _| _ = world.spawn_batch((0..3).map(|value| made(name(value))))),
    ("raw batch", |world, cast| {
        let mut batch = SpawnBatch::new();
        batch.next_entity().add(Needy).add(ChildOf(cast.parent));
        batch.next_entity().add(Tracked::new(9)).add(name(0)).add(Marker);
        batch.spawn(world).unwrap();
    }),
    ("overwrite", |world, cast| world.insert(cast.plain, pair(9)).unwrap()),
    ("overwrite and move", |world, cast| world.insert(cast.wide, pair(9)).unwrap()),
    ("overwrite indexed", |world, cast| world.insert(cast.named, (name(1), Tracked::new(9))).unwrap()),
    ("insert marker", |world, cast| world.insert(cast.wide, Marker).unwrap()),
    ("insert required", |world, cast| world.insert(cast.parent, Needy).unwrap()),
    ("refused insert", |world, cast| _ = world.insert(cast.parent, (pair(9), ChildOf(cast.parent))).unwrap_err()),
    ("insert on the dead", |world, _| _ = world.insert(id(99, 9), pair(9)).unwrap_err()),
    ("remove", |world, cast| world.remove::<(Tracked, Second)>(cast.plain).unwrap()),
    ("remove indexed", |world, cast| world.remove::<Name>(cast.named).unwrap()),
    ("take", |world, cast| _ = world.take::<(Tracked, Second)>(cast.plain).unwrap()),
    ("take indexed", |world, cast| _ = world.take::<Name>(cast.named).unwrap()),
    ("exchange", |world, cast| world.exchange::<Second>(cast.plain, (name(0), Tracked::new(9), Marker)).unwrap()),
    ("despawn", |world, cast| world.despawn(cast.plain).unwrap()),
    ("despawn across chunks", |world, cast| world.despawn(cast.wide).unwrap()),
    ("despawn indexed", |world, cast| world.despawn(cast.named).unwrap()),
    ("cascade", |world, cast| world.despawn(cast.parent).unwrap()),
    ("clear", |world, _| world.clear()),
    ("insert_all", |world, _| _ = world.insert_all::<With<Tracked>>(pair(9)).unwrap()),
    ("insert_all indexed", |world, _| _ = world.insert_all::<With<Second>>(name(0)).unwrap()),
    ("insert_all required", |world, _| _ = world.insert_all::<With<A>>(Needy).unwrap()),
    ("remove_all", |world, _| _ = world.remove_all::<(), (Tracked, Second)>()),
    ("despawn_all", |world, _| _ = world.despawn_all::<Or<(With<Wide>, With<Marker>)>>()),
    ("despawn_all cascade", |world, _| _ = world.despawn_all::<With<A>>()),
    ("overwrite by key", |world, cast| world.insert_by_key(cast.keyed, &KEYED, Tracked::new(9)).unwrap()),
    ("insert by key", |world, cast| world.insert_by_key(cast.plain, &KEYED, Tracked::new(9)).unwrap()),
    ("remove by key", |world, cast| world.remove_by_key(cast.keyed, &KEYED).unwrap()),
    ("write by key", |world, cast| world.get_by_key_mut(cast.keyed, &KEYED).unwrap().set(9)),
    ("get_mut", |world, cast| world.get_mut::<Tracked>(cast.wide).unwrap().set(9)),
    ("query", |world, _| world.query_mut::<&mut Tracked>().iter_mut().for_each(|value| value.set(9))),
    ("dynamic query", |world, _| {
        let chunks = world.query_dynamic_mut(&DynamicQuery::new().write(&KEYED)).unwrap();
        chunks.for_each(|mut chunk| chunk.write::<Tracked>(0).unwrap()[0].set(9));
    }),
    ("clone_entity", |world, cast| _ = world.clone_entity(cast.parent).unwrap()),
    ("spawn_clone", |world, cast| _ = world.spawn_clone(cast.parent, (Needy, Tracked::new(9), brood())).unwrap()),
    ("refused spawn_clone", |world, _| _ = world.spawn_clone(id(99, 9), (pair(9), brood())).unwrap_err()),
    ("spawn a tree", |world, _| _ = world.spawn((pair(9), brood()))),
    ("insert a tree", |world, cast| world.insert(cast.named, (name(1), brood())).unwrap()),
    ("refused tree", |world, cast| _ = world.insert(cast.plain, (ChildOf(cast.plain), brood())).unwrap_err()),
    ("drop a tree", |_, _| CommandBuffer::new().spawn(brood())),
    ("link", |world, cast| _ = world.link(cast.plain, cast.parent, name(0)).unwrap()),
    ("refused link", |world, cast| _ = world.link(cast.plain, id(99, 9), name(0)).unwrap_err()),
    ("despawn_all with a child in an older table", |world, cast| {
        world.despawn_all::<Or<(With<A>, With<ChildOf>)>>();
        assert!(!world.contains(cast.parent));
    }),
    ("spawn sparse", |world, _| _ = world.spawn((C(9), WIDE, rowless(9)))),
    ("overwrite sparse", |world, cast| world.insert(cast.sparse, rowless(9)).unwrap()),
    ("overwrite sparse and move", |world, cast| world.insert(cast.sparse, (rowless(9), pair(9), Needy)).unwrap()),
    ("remove sparse", |world, cast| world.remove::<(Sparse, Transient)>(cast.sparse).unwrap()),
    ("take sparse", |world, cast| _ = world.take::<(Sparse, C)>(cast.sparse).unwrap()),
    ("despawn sparse", |world, cast| world.despawn(cast.sparse).unwrap()),
    ("clone sparse", |world, cast| _ = world.clone_entity(cast.sparse).unwrap()),
    ("sparse query", |world, _| world.query_mut::<&mut Sparse>().iter_mut().for_each(|value| value.0.set(9))),
    ("insert_all sparse", |world, _| _ = world.insert_all::<With<Wide>>(rowless(9)).unwrap()),
    ("remove_all sparse", |world, _| _ = world.remove_all::<(), (Sparse, Transient)>()),
    ("despawn_all sparse", |world, _| _ = world.despawn_all::<With<Sparse>>()),
    ("entity commands", |world, cast| {
        apply(world, |commands| {
            commands.entity(cast.sparse).insert(pair(8)).remove::<Sparse>().insert((pair(9), Needy));
            commands.entity(id(99, 9)).insert(pair(9)).insert(brood()).insert(brood());
            commands.entity(cast.named).insert((name(1), brood())).insert((name(0), brood()));
        });
    }),
    ("disable", |world, cast| world.disable(cast.parent).unwrap()),
    ("shrink", |world, cast| {
        world.despawn(cast.wide).unwrap();
        world.shrink_to_fit();
    }),
    ("replace resource", |world, _| world.insert_resource(Tracked::new(9))),
    ("write resource", |world, _| world.resource_mut::<Tracked>().set(9)),
    ("remove resource", |world, _| _ = world.remove_resource::<Tracked>()),
    ("restore", |world, _| world.restore(&World::new().snapshot().unwrap())),
    ("drop the world", |world, _| drop(std::mem::take(world))),
    ("drop a buffer", |_, _| {
        let mut commands = CommandBuffer::new();
        (0..3).for_each(|value| commands.spawn(pair(value)));
    }),
    ("commands", |world, cast| {
        apply(world, |commands| {
            commands.insert(cast.plain, pair(9));
            commands.despawn(cast.named);
            commands.insert(cast.named, pair(9));
            commands.spawn((name(1), Needy));
            commands.insert_by_key(cast.keyed, &KEYED, Tracked::new(9));
        });
    }),
];

fn add_hooks(world: &mut World) {
    let hook = |_: &World, entity, commands: &mut CommandBuffer| {
        commands.insert_by_key(entity, &ComponentKey::new("hooked"), Tracked::new(7));
        Fault::Hook.may_strike();
    };
    world.on_insert::<Tracked>(hook);
    world.on_replace::<Tracked>(hook);
    world.on_add::<Name>(hook);
    world.on_remove::<Name>(hook);
    world.on_remove::<Likes>(hook);
    world.on_add::<Disabled>(hook);
}

/// Runs `route` once with a panic after `calls` calls, and returns whether it came to that.
fn survives(fault: Fault, calls: usize, route: Route, shared: bool, hooked: bool) -> bool {
    let (mut world, alive_before) = (World::new(), alive());
    let cast = stage(&mut world);
    if hooked {
        add_hooks(&mut world);
    }
    let snapshot = shared.then(|| world.snapshot().unwrap()).map(|snapshot| (contents(&snapshot), snapshot));
    let struck = fault.strikes_after(calls, || route(&mut world, cast));

    assert_consistent(&world);
    assert_indexed::<Name>(&world);
    // Describing a value checks that it hasn't been dropped.
    assert_eq!(contents(&world).0.len(), world.len());
    let newcomer = world.spawn((A(1), Team(1)));
    assert_eq!(world.describe(newcomer).unwrap().components().len(), 2, "values were left over for the next call");
    world.clear();
    assert!(world.is_empty());
    drop(world);
    if let Some((before, snapshot)) = snapshot {
        assert_eq!(contents(&snapshot), before, "the snapshot changed");
        assert_indexed::<Name>(&snapshot);
    }
    assert_eq!(alive(), alive_before, "values leaked");
    struck
}

/// Tries every route with a panic at each call in turn. `at_least` guards against faults that never strike.
fn sweep(fault: Fault, shared: bool, hooked: bool, at_least: usize) {
    let (mut strikes, mut failures) = (0, Vec::new());
    for &(name, route) in ROUTES {
        for calls in 0.. {
            match catch_unwind(AssertUnwindSafe(|| survives(fault, calls, route, shared, hooked))) {
                Ok(true) => strikes += 1,
                Ok(false) => break,
                Err(_) => {
                    failures.push((name, calls));
                    break;
                }
            }
        }
    }
    assert_eq!(failures, [], "routes that failed, each with the call that panicked");
    assert!(strikes >= at_least, "only {strikes} panics");
}

#[test]
fn pitfall_panicking_destructor_by_every_route() {
    sweep(Fault::Drop, false, false, 150);
}

#[test]
fn pitfall_panicking_destructor_under_a_snapshot() {
    sweep(Fault::Drop, true, false, 40);
}

#[test]
fn pitfall_panicking_destructor_with_hooks() {
    sweep(Fault::Drop, false, true, 150);
}

#[test]
fn pitfall_panicking_clone_of_a_shared_chunk_by_every_route() {
    sweep(Fault::Clone, true, false, 150);
}

#[test]
fn pitfall_panicking_clone_with_hooks() {
    sweep(Fault::Clone, true, true, 150);
}

#[test]
fn pitfall_panicking_clone_of_a_bundle_or_a_tree() {
    sweep(Fault::Clone, false, false, 30);
}

#[test]
fn panicking_hash_or_eq_of_an_indexed_value() {
    sweep(Fault::Hash, true, false, 10);
    sweep(Fault::Eq, true, false, 10);
}

#[test]
fn panicking_iterator_or_required_value() {
    sweep(Fault::Make, false, false, 20);
    sweep(Fault::Make, true, true, 20);
}

#[test]
fn panicking_hook() {
    sweep(Fault::Hook, true, true, 80);
}

#[test]
fn a_panicking_iterator_keeps_what_it_gave() {
    let mut world = World::new();
    assert!(Fault::Make.strikes_after(5_000, || _ = world.spawn_batch((0..MANY).map(|value| made(A(value))))));
    assert!(world.query::<&A>().iter().map(|a| a.0).eq(0..5_000));
    assert_consistent(&world);
}

#[test]
fn a_panicking_command_drops_the_rest_and_leaves_the_buffer_usable() {
    let (mut world, mut commands) = (World::new(), CommandBuffer::new());
    commands.spawn(A(1));
    commands.queue(|_| Fault::Hook.may_strike());
    commands.spawn(Tracked::new(0));
    assert!(Fault::Hook.strikes_after(0, || _ = commands.apply(&mut world)));
    assert_eq!((world.len(), commands.len(), alive()), (1, 0, 0));

    commands.spawn(A(2));
    commands.apply(&mut world);
    assert_eq!(world.len(), 2);
}

#[test]
fn hooks_still_apply_their_commands_after_one_of_those_panicked() {
    let mut world = World::new();
    world.on_add::<A>(|_, entity, commands| {
        commands.queue(|_| Fault::Hook.may_strike());
        commands.insert(entity, Marker);
    });
    assert!(Fault::Hook.strikes_after(0, || _ = world.spawn(A(0))));
    let entity = world.spawn(A(1));
    assert!(world.has::<Marker>(entity));
}

#[test]
fn the_commands_of_a_panicking_hook_do_not_wait_for_a_later_call() {
    for (route, despawn) in DESPAWN_ROUTES {
        let mut world = World::new();
        world.on_remove::<A>(|_, _, commands| commands.spawn(B(0)));
        world.on_remove::<A>(|_, _, _| Fault::Hook.may_strike());
        let entity = world.spawn((A(0), Marker));
        assert!(Fault::Hook.strikes_after(0, || despawn(&mut world, entity)));
        let before = world.len();
        world.spawn(C(0));
        assert_eq!(world.len(), before + 1, "{route}");
    }
}

#[test]
fn a_clone_that_panics_leaves_hooks_in_step_with_the_world() {
    let elsewhere = ["restore", "drop the world"];
    for (route_name, route) in ROUTES.iter().filter(|(name, _)| !elsewhere.contains(name)) {
        for calls in 0.. {
            let (mut world, balance) = (World::new(), Arc::new(AtomicIsize::new(0)));
            let count = |change| {
                let balance = balance.clone();
                move |_: &World, _, _: &mut CommandBuffer| _ = balance.fetch_add(change, Relaxed)
            };
            world.on_insert::<Tracked>(count(1));
            world.on_replace::<Tracked>(count(-1));
            world.on_add::<Second>(count(1_000));
            world.on_remove::<Second>(count(-1_000));
            let cast = stage(&mut world);
            let _snapshot = world.snapshot().unwrap();
            let struck = Fault::Clone.strikes_after(calls, || route(&mut world, cast));

            let held = world.query::<(Has<Tracked>, Has<Second>, Has<Disabled>)>();
            let held: isize =
                held.iter().map(|(first, second, _)| isize::from(first) + 1_000 * isize::from(second)).sum();
            assert_eq!(balance.load(Relaxed), held, "{route_name}, with a panic after {calls} clones");
            if !struck {
                break;
            }
        }
    }
}

#[test]
fn a_cascade_over_several_chunks_makes_its_clones_before_its_hooks() {
    let clones_needed = (0..).find(|&calls| {
        let (mut world, hooks_run) = (World::new(), Arc::new(AtomicIsize::new(0)));
        let counter = hooks_run.clone();
        world.on_remove::<Tracked>(move |_, _, _| _ = counter.fetch_add(1, Relaxed));
        let [doomed, safe] = [world.spawn(()), world.spawn(())];
        world.spawn_batch((0..21).map(|row| (Tracked::new(row), WIDE, OwnedBy(if row < 6 { doomed } else { safe }))));
        let _snapshot = world.snapshot().unwrap();
        let struck = Fault::Clone.strikes_after(calls, || world.despawn(doomed).unwrap());
        assert_eq!((hooks_run.load(Relaxed), world.len()), if struck { (0, 23) } else { (6, 16) });
        !struck
    });
    // The two chunks of the doomed rows, and the three that hold the last six.
    assert_eq!(clones_needed, Some(8 + 9));
}

#[test]
fn a_change_that_user_code_cuts_short_leaves_the_world_as_it_was() {
    // These are several changes, or loops that write as they go.
    let stepwise = |name: &str| {
        name.starts_with("batch") || name.ends_with("commands") || name.ends_with("query") || name == "shrink"
    };
    let faults = [Fault::Clone, Fault::Make, Fault::Hash, Fault::Eq];
    for (fault, (name, route)) in faults.into_iter().flat_map(|fault| ROUTES.iter().map(move |route| (fault, route))) {
        // A bulk change finds each row's place in an index as it comes to that row.
        let probes_by_row = matches!(fault, Fault::Hash | Fault::Eq) && name.starts_with("insert_all");
        for calls in (0..).take_while(|_| !stepwise(name) && !probes_by_row) {
            let mut world = World::new();
            let cast = stage(&mut world);
            let (_snapshot, before) = (world.snapshot().unwrap(), contents(&world));
            if !fault.strikes_after(calls, || route(&mut world, cast)) {
                break;
            }
            assert_eq!(contents(&world), before, "{name}, with a panic after {calls} calls of {fault:?}");
        }
    }
}

#[test]
fn of_several_panicking_destructors_the_first_reaches_the_caller_and_all_run() {
    #[derive(Component, Clone)]
    struct Mine<const N: u32>(#[expect(dead_code, reason = "it is only dropped")] Tracked);
    impl<const N: u32> Drop for Mine<N> {
        fn drop(&mut self) {
            std::panic::resume_unwind(Box::new(N.to_string()));
        }
    }
    fn mines() -> (Mine<1>, Mine<2>) {
        (Mine(Tracked::new(0)), Mine(Tracked::new(0)))
    }
    fn write_events(world: &mut World) {
        (0..3_000).for_each(|_| world.write_event(Mine::<1>(Tracked::new(0))));
    }
    let routes: [fn(&mut World); 8] = [
        |world| _ = world.insert(id(9, 9), mines()),
        |world| _ = apply(world, |commands| commands.insert(id(9, 9), mines())),
        |world| _ = world.insert_all::<()>(mines()),
        |_| CommandBuffer::new().spawn(mines()),
        |_| CommandBuffer::new().spawn_batch([mines(), mines()]),
        |world| {
            write_events(world);
            world.set_event_limit::<Mine<1>>(0);
        },
        |world| {
            write_events(world);
            world.restore(&World::new().snapshot().unwrap());
        },
        |_| write_events(&mut World::new()),
    ];
    for route in routes {
        let mut world = World::new();
        assert_eq!((panic_message(|| route(&mut world)), alive()), ("1".into(), 0));
    }
}

#[test]
fn a_hooks_panic_is_not_replaced_by_that_of_its_command() {
    let mut world = World::new();
    world.on_add::<A>(|_, _, commands| {
        commands.queue(|_| std::panic::resume_unwind(Box::new("second")));
        std::panic::resume_unwind(Box::new("first"));
    });
    assert_eq!(panic_message(|| world.spawn(A(0))), "first");
}

#[test]
fn a_rewind_undoes_a_relation_that_a_panic_left_dangling() {
    let mut world = World::new();
    let [holder, parent, dead] = [(); 3].map(|()| world.spawn(()));
    world.spawn((ChildOf(holder), Tracked::new(1)));
    world.despawn(dead).unwrap();
    let (checkpoint, mut commands) = (world.checkpoint().unwrap(), CommandBuffer::new());
    commands.insert(holder, ChildOf(dead));
    assert!(Fault::Clone.strikes_after(0, || _ = commands.apply(&mut world)));
    assert_eq!(world.parent(holder), Some(dead));

    world.rewind(&checkpoint).unwrap();
    world.insert(holder, ChildOf(parent)).unwrap();
    assert_eq!(world.find(&ChildOf(dead)).count(), 0);
}
