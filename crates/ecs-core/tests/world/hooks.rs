use crate::fixtures::*;
use ecs_core::raw::SpawnBatch;
use ecs_core::*;
use std::sync::{Arc, Mutex};

/// What the four hooks of `A` have seen.
#[derive(Clone, Default)]
struct Log(Arc<Mutex<Vec<String>>>);

impl Log {
    fn of(world: &mut World) -> Self {
        let log = Self::default();
        world.on_add::<A>(log.hook("add"));
        world.on_insert::<A>(log.hook("insert"));
        world.on_replace::<A>(log.hook("replace"));
        world.on_remove::<A>(log.hook("remove"));
        log
    }

    fn hook(&self, name: &'static str) -> impl Fn(&World, Entity, &mut CommandBuffer) + use<> {
        let log = self.clone();
        move |world, entity, _| log.0.lock().unwrap().push(format!("{name} {}", world.get::<A>(entity).unwrap().0))
    }

    fn take(&self) -> String {
        std::mem::take(&mut *self.0.lock().unwrap()).join(", ")
    }
}

type Route = (&'static str, fn(&mut World, Entity));

const INSERTS: [Route; 5] = [
    ("insert", |world, entity| world.insert(entity, A(2)).unwrap()),
    ("insert and move", |world, entity| world.insert(entity, (A(2), Team(0))).unwrap()),
    ("exchange", |world, entity| world.exchange::<Marker>(entity, A(2)).unwrap()),
    ("insert_all", |world, _| _ = world.insert_all::<()>(A(2)).unwrap()),
    ("command", |world, entity| _ = apply(world, |commands| commands.insert(entity, A(2)))),
];

#[test]
fn gaining_a_component_runs_add_and_insert_by_every_route() {
    #[derive(Component)]
    #[require(A = A(2))]
    struct Needy;
    let spawns: [Route; 4] = [
        ("spawn", |world, _| _ = world.spawn(A(2))),
        ("batch", |world, _| _ = world.spawn_batch([A(2)])),
        ("required", |world, entity| world.insert(entity, Needy).unwrap()),
        ("raw batch", |world, _| {
            let mut batch = SpawnBatch::new();
            batch.next_entity().add(A(2));
            batch.spawn(world).unwrap();
        }),
    ];
    for (name, route) in spawns.into_iter().chain(INSERTS) {
        let mut world = World::new();
        let (entity, log) = (world.spawn(Marker), Log::of(&mut world));
        route(&mut world, entity);
        assert_eq!(log.take(), "add 2, insert 2", "{name}");
    }
}

#[test]
fn replacing_a_value_runs_replace_and_insert_by_every_route() {
    for (name, route) in INSERTS {
        let mut world = World::new();
        let (entity, log) = (world.spawn((A(1), Marker)), Log::of(&mut world));
        route(&mut world, entity);
        assert_eq!(log.take(), "replace 1, insert 2", "{name}");
    }
}

#[test]
fn losing_a_component_runs_replace_and_remove_by_every_route() {
    let removals: [Route; 6] = [
        ("remove", |world, entity| world.remove::<(A, B)>(entity).unwrap()),
        ("take", |world, entity| _ = world.take::<A>(entity).unwrap()),
        ("exchange", |world, entity| world.exchange::<A>(entity, B(0)).unwrap()),
        ("remove_all", |world, _| _ = world.remove_all::<(), A>()),
        ("command", |world, entity| _ = apply(world, |commands| commands.remove::<A>(entity))),
        ("clear", |world, _| world.clear()),
    ];
    for (name, route) in removals.into_iter().chain(DESPAWN_ROUTES) {
        let mut world = World::new();
        let (entity, log) = (world.spawn((A(1), Marker)), Log::of(&mut world));
        route(&mut world, entity);
        assert_eq!(log.take(), "replace 1, remove 1", "{name}");
    }
}

#[test]
fn batches_copies_and_bulk_calls_run_hooks_once_for_each_entity() {
    let mut world = World::new();
    let log = Log::of(&mut world);
    let entities = world.spawn_batch([A(1), A(2)]);
    world.clone_entity(entities[0]).unwrap();
    assert_eq!(log.take(), "add 1, insert 1, add 2, insert 2, add 1, insert 1");

    // The second entity moves into the table of the others, which are overwritten in place.
    world.remove::<A>(entities[1]).unwrap();
    log.take();
    world.insert_all::<()>(A(3)).unwrap();
    assert_eq!(sorted(log.take().split(", ")), ["add 3", "insert 3", "insert 3", "insert 3", "replace 1", "replace 1"]);
}

#[test]
fn moves_writes_refusals_and_restores_run_no_hooks() {
    let mut world = World::new();
    let (empty, entity) = (world.snapshot().unwrap(), world.spawn(A(1)));
    let (full, log) = (world.snapshot().unwrap(), Log::of(&mut world));
    world.get_mut::<A>(entity).unwrap().0 = 2;
    world.insert(entity, B(0)).unwrap();
    world.remove_all::<(), B>();
    world.insert(entity, (A(3), ChildOf(entity))).unwrap_err();
    world.take::<(A, C)>(entity).unwrap_err();
    world.restore(&empty);
    world.restore(&full);
    assert_eq!(log.take(), "");

    world.despawn(entity).unwrap();
    assert_eq!(log.take(), "replace 1, remove 1", "a restore keeps the hooks");
}

#[test]
fn hooks_run_in_registration_order_across_types_and_kinds() {
    let (mut world, log) = (World::new(), Log::default());
    world.on_insert::<B>(log.hook("first"));
    world.on_add::<A>(log.hook("second"));
    world.on_add::<B>(log.hook("third"));
    world.spawn((A(0), B(0)));
    assert_eq!(log.take(), "first 0, second 0, third 0");
}

#[test]
fn forks_inherit_hooks_but_do_not_share_later_ones() {
    let mut world = World::new();
    let log = Log::of(&mut world);
    let mut fork = world.snapshot().unwrap().to_world();
    fork.on_add::<A>(log.hook("fork"));
    fork.spawn(A(1));
    world.spawn(A(2));
    assert_eq!(log.take(), "add 1, insert 1, fork 1, add 2, insert 2");
}

#[test]
fn a_hooks_commands_apply_before_the_call_returns_or_the_next_command_runs() {
    let mut world = World::new();
    world.on_add::<A>(|_, entity, commands| commands.insert(entity, B(1)));
    world.on_add::<B>(|_, entity, commands| commands.insert(entity, C(2)));
    let entity = world.spawn(A(0));
    assert_eq!(world.take(entity), Ok(C(2)));

    let other = world.spawn(());
    apply(&mut world, |commands| {
        commands.insert(other, A(0));
        commands.remove::<C>(other);
    });
    assert!(world.has::<B>(other) && !world.has::<C>(other));
}

#[test]
fn hooks_see_indexes_that_agree_with_the_rows() {
    let (mut world, log) = (World::new(), Log::default());
    let check = log.hook("checked");
    let check = Arc::new(move |world: &World, entity, commands: &mut CommandBuffer| {
        assert_indexed::<Team>(world);
        check(world, entity, commands);
    });
    let again = check.clone();
    world.on_insert::<Team>(move |world, entity, commands| check(world, entity, commands));
    world.on_replace::<Team>(move |world, entity, commands| again(world, entity, commands));
    world.spawn_batch([(A(0), Team(1)); 2]);
    world.insert_all::<()>(Team(2)).unwrap();
    world.clear();
    assert_eq!(log.take().matches("checked").count(), 8);
}

#[test]
fn a_cut_link_runs_the_relations_hooks() {
    let (mut world, log) = (World::new(), Log::default());
    world.on_remove::<Likes>(log.hook("cut"));
    let target = world.spawn(());
    world.spawn((A(1), Likes(target)));
    world.despawn(target).unwrap();
    world.spawn((A(2), Likes(target)));
    assert_eq!(log.take(), "cut 1, cut 2");
}

#[test]
fn a_hook_may_despawn_its_entity_or_restore_the_world() {
    let mut world = World::new();
    let empty = world.snapshot().unwrap();
    world.on_add::<A>(|_, entity, commands| commands.despawn(entity));
    world.on_add::<B>(move |_, _, commands| {
        let empty = empty.clone();
        commands.queue(move |world| world.restore(&empty));
        commands.spawn(A(0));
    });
    assert_eq!(world.spawn_batch([A(0); 3]).len(), 3);
    assert!(world.is_empty());
    world.spawn_batch([C(0); 3]);
    assert_eq!(world.insert_all::<()>(B(0)), Ok(3));
    assert!(world.is_empty());
    assert_consistent(&world);
}

#[test]
fn the_errors_of_a_hooks_commands_are_reported() {
    let mut world = World::new();
    world.on_add::<A>(|_, entity, commands| commands.insert(entity, ChildOf(entity)));
    let entity = world.spawn(A(0));
    let applied = apply(&mut world, |commands| commands.spawn(A(1)));
    assert!(matches!(applied.errors[..], [WorldError::HierarchyCycle { parent, .. }] if parent != entity));
    assert_eq!(world.take_hook_errors(), [WorldError::HierarchyCycle { entity, parent: entity }]);
}

#[test]
fn pitfall_hook_chain_of_a_million_needs_no_stack() {
    let mut world = World::new();
    let chain = world.spawn_batch((0..1_000_000).map(A));
    world.on_remove::<A>(|_, entity, commands| commands.despawn(id(entity.index() + 1, 1)));
    world.despawn(chain[0]).unwrap();
    assert!(world.is_empty());
}

#[test]
fn pitfall_hook_chain_through_spawns_and_queued_closures() {
    let mut world = World::new();
    world.on_add::<A>(|world, entity, commands| match *world.get(entity).unwrap() {
        A(0) => {}
        A(left) if left % 2 == 0 => commands.spawn(A(left - 1)),
        A(left) => commands.queue(move |world| _ = world.spawn(A(left - 1))),
    });
    world.spawn(A(50_000));
    assert_eq!(world.len(), 50_001);
}
