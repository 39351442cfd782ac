//! Optional columns, `any` and filters on changes in dynamic queries, each beside its typed twin.

use crate::fixtures::*;
use ecs_core::*;

const MANA: ComponentKey<u32> = ComponentKey::new("mana");

fn entities(chunks: Result<DynamicChunks<'_>, WorldError>) -> Vec<Entity> {
    chunks.unwrap().flat_map(|chunk| chunk.entities()).copied().collect()
}

fn state(filter: DynamicFilter) -> DynamicQueryState {
    DynamicQueryState::new(DynamicQuery::new().filter(filter))
}

/// An entity for each mix of `A`, `B`, `C` and `Disabled`.
fn every_mix() -> World {
    let mut world = World::new();
    for mix in 0..16 {
        let entity = world.spawn(());
        let inserts: [fn(&mut World, Entity) -> Result<(), WorldError>; 4] = [
            |world, entity| world.insert(entity, A(entity.index())),
            |world, entity| world.insert(entity, B(0)),
            |world, entity| world.insert(entity, C(0)),
            |world, entity| world.disable(entity),
        ];
        (0..4).filter(|bit| mix >> bit & 1 == 1).for_each(|bit| inserts[bit](&mut world, entity).unwrap());
    }
    world
}

#[test]
fn nested_filters_match_what_their_typed_twins_do() {
    use DynamicFilter as F;
    #[track_caller]
    fn check<Typed: ArchetypeFilter>(count: usize, filter: F) {
        let world = every_mix();
        let found = entities(world.query_dynamic(&DynamicQuery::new().filter(filter)));
        assert_eq!((found.len(), found), (count, Vec::from_iter(world.query::<Entity>().filter::<Typed>())));
    }
    let [a, b, c] = [DynamicTerm::of::<A>, DynamicTerm::of::<B>, DynamicTerm::of::<C>];
    check::<Or<(With<A>, With<B>)>>(6, F::any([F::with(a()), F::with(b())]));
    check::<Or<((With<A>, Without<B>), With<C>)>>(5, F::any([F::all([F::with(a()), F::without(b())]), F::with(c())]));
    check::<Or<(With<A>, With<Disabled>)>>(12, F::any([F::with(a()), F::with(DynamicTerm::of::<Disabled>())]));
    check::<Or<()>>(0, F::any([]));
    check::<()>(8, F::all([]));
}

#[test]
fn an_optional_column_is_there_in_the_chunks_that_have_it() {
    let mut world = every_mix();
    let query = DynamicQuery::new()
        .write_optional(DynamicTerm::of::<A>())
        .read_optional("unknown")
        .with(DynamicTerm::of::<B>());
    for mut chunk in world.query_dynamic_mut(&query).unwrap() {
        assert!(!chunk.has(1) && !chunk.has(2));
        match chunk.write::<A>(0) {
            Ok(values) => values[0].0 += 100,
            Err(error) => assert_names(error, &["optional", "`has`"]),
        }
        assert_eq!(chunk.has(0), chunk.entities()[0].index() & 1 == 1);
    }
    assert_eq!(sorted(world.query::<&A>().iter().map(|a| a.0)), [1, 5, 103, 107]);
    assert_eq!(
        entities(world.query_dynamic(&DynamicQuery::new().read_optional(DynamicTerm::of::<Disabled>()))).len(),
        16
    );
}

#[test]
fn added_and_changed_follow_a_key_from_before_the_world_holds_it() {
    for is_shared in [false, true] {
        let mut readers = [state(DynamicFilter::added("mana")), state(DynamicFilter::changed(&MANA))];
        let mut look = |world: &mut World| {
            readers.each_mut().map(|it| entities(if is_shared { it.query_ref(world) } else { it.query(world) }))
        };
        let mut world = World::new();
        let wizards = world.spawn_batch((0..200).map(A));
        assert_eq!(look(&mut world), [[]; 2]);
        wizards.iter().for_each(|&wizard| world.insert_by_key(wizard, &MANA, 0).unwrap());
        assert_eq!(look(&mut world), [wizards.clone(), wizards.clone()]);

        let snapshot = world.snapshot().unwrap();
        *world.get_by_key_mut(wizards[3], &MANA).unwrap() = 1;
        world.insert_by_key(wizards[70], &MANA, 1).unwrap();
        world.disable(wizards[70]).unwrap();
        assert_eq!(look(&mut world), [vec![], vec![wizards[3]]]);
        world.enable(wizards[70]).unwrap();
        assert_eq!(look(&mut world), [vec![], vec![wizards[70]]]);
        world.restore(&snapshot);
        assert_eq!(look(&mut world), [wizards.clone(), wizards]);
    }
}

#[test]
fn the_runs_of_one_chunk_can_be_kept_and_written_on_several_threads() {
    let mut world = World::new();
    let all = world.spawn_batch((0..MANY).map(|value| (A(value), B(0))));
    let changed_a = DynamicFilter::changed(DynamicTerm::of::<A>());
    let query = DynamicQuery::new().read(DynamicTerm::of::<A>()).write(DynamicTerm::of::<B>()).filter(changed_a);
    let (mut copier, mut watcher) = (DynamicQueryState::new(query), QueryState::<(Entity, &B), Changed<B>>::new());
    assert_eq!((entities(copier.query(&mut world)).len(), watcher.query(&mut world).count()), (all.len(), all.len()));

    let rows = [1, 2, 3, 64, 200, 4_095, 4_096, 8_999];
    rows.iter().for_each(|&row| _ = world.get_mut::<A>(all[row]));
    let snapshot = world.snapshot().unwrap();
    let runs = Vec::from_iter(copier.query(&mut world).unwrap());
    std::thread::scope(|scope| {
        for mut run in runs.into_iter().rev() {
            scope.spawn(move || {
                run.write::<B>(1).unwrap().iter_mut().zip(run.read::<A>(0).unwrap()).for_each(|(b, a)| b.0 = a.0)
            });
        }
    });
    assert!(
        watcher.query(&mut world).iter().map(|(entity, b)| (entity, b.0 as usize)).eq(rows.map(|row| (all[row], row)))
    );
    assert!(snapshot.query::<&B>().iter().all(|b| b.0 == 0));
}

#[test]
fn misuse_is_an_error_that_names_the_remedy() {
    let mut world = World::new();
    let on_changes = DynamicQuery::new().filter(DynamicFilter::any([DynamicFilter::changed("mana")]));
    assert_names(world.query_dynamic_mut(&on_changes).unwrap_err(), &["DynamicQueryState"]);
    let mut writer = DynamicQueryState::new(DynamicQuery::new().write_optional("mana"));
    assert_names(writer.query_ref(&world).unwrap_err(), &["mana", "&mut World"]);
    let twice = DynamicQuery::new().write_optional("mana").read_optional("mana");
    assert_names(world.query_dynamic_mut(&twice).unwrap_err(), &["mana", "once"]);

    let nested = |depth| (0..depth).fold(DynamicFilter::with("mana"), |inner, _| DynamicFilter::any([inner]));
    assert!(state(nested(64)).query(&mut world).is_ok());
    assert_names(state(nested(100_000)).query(&mut world).unwrap_err(), &["64 deep"]);
}

#[test]
fn access_follows_optional_columns_alternatives_and_change_filters() {
    let (a, b) = (DynamicTerm::of::<A>, DynamicTerm::of::<B>);
    let writer = raw::Access::query::<&mut A, Without<B>>();
    let conflicts = |query: DynamicQuery| query.access().conflicts_with(&writer);
    assert!(!conflicts(DynamicQuery::new().read(a()).read(b())));
    assert!(conflicts(DynamicQuery::new().read(a()).read_optional(b())));
    assert!(conflicts(DynamicQuery::new().filter(DynamicFilter::changed(a()))));
    assert!(!conflicts(DynamicQuery::new().filter(DynamicFilter::changed(a())).with(b())));
    let either = |other| DynamicQuery::new().read(a()).filter(DynamicFilter::any([DynamicFilter::with(b()), other]));
    assert!(conflicts(either(DynamicFilter::with("mana"))) && !conflicts(either(DynamicFilter::added(b()))));
}

/// Runs of one chunk may go to different threads, so none may be left to copy the chunk's shared page.
#[test]
fn a_shared_page_is_copied_before_any_run_even_after_a_clone_panics() {
    use std::panic::{AssertUnwindSafe, catch_unwind};
    use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

    static CLONES: AtomicUsize = AtomicUsize::new(0);
    #[derive(Component)]
    struct FailsOnce(u32);
    impl Clone for FailsOnce {
        fn clone(&self) -> Self {
            assert!(CLONES.fetch_add(1, Relaxed) > 0, "the first clone fails");
            Self(self.0)
        }
    }

    let mut world = World::new();
    let all = world.spawn_batch((0..10).map(|row| (A(row), FailsOnce(0))));
    let changed = DynamicFilter::changed(DynamicTerm::of::<A>());
    let mut writer = DynamicQueryState::new(DynamicQuery::new().write(DynamicTerm::of::<FailsOnce>()).filter(changed));
    assert_eq!(entities(writer.query(&mut world)), all);
    [1, 3, 5].into_iter().for_each(|row| _ = world.get_mut::<A>(all[row]));
    let snapshot = world.snapshot().unwrap();

    let mut runs = writer.query(&mut world).unwrap();
    assert!(catch_unwind(AssertUnwindSafe(|| runs.next())).is_err());
    let runs = Vec::from_iter(runs);
    assert_eq!((runs.len(), CLONES.load(Relaxed)), (2, 1 + all.len()));
    std::thread::scope(|scope| {
        for mut run in runs {
            scope.spawn(move || run.write::<FailsOnce>(0).unwrap()[0].0 = 1);
        }
    });
    assert_eq!(world.query::<&FailsOnce>().iter().map(|value| value.0).sum::<u32>(), 2);
    assert!(snapshot.query::<&FailsOnce>().iter().all(|value| value.0 == 0));
}
