//! What the tests share.

use ecs_runtime::prelude::*;
use std::any::Any;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, Mutex};

/// Rows enough for two full chunks and a part of a third.
pub const MANY: u32 = 9_000;

#[derive(Component, Clone, Copy, Debug, PartialEq)]
pub struct A(pub u32);
#[derive(Component, Clone, Copy, Debug, PartialEq)]
pub struct B(pub u32);
#[derive(Component, Clone, Copy, Debug, PartialEq)]
pub struct C(pub u32);

#[derive(Component, Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[component(indexed)]
pub struct Team(pub u32);

#[derive(Resource, Clone, Copy, Debug, PartialEq)]
pub struct Score(pub u32);

/// While this is in the world, systems that run if [`unpaused`] are skipped.
#[derive(Resource, Clone)]
pub struct Paused;

pub fn unpaused(paused: Option<Res<Paused>>) -> bool {
    paused.is_none()
}

/// An event. It isn't `Clone`, since no event needs to be.
#[derive(Debug, PartialEq)]
pub struct Ping(pub u32);

/// A value whose living copies are counted by its `Arc`.
#[derive(Component, Clone, Default)]
pub struct Counted(Arc<()>);

impl Counted {
    pub fn copies(&self) -> usize {
        Arc::strong_count(&self.0) - 1
    }
}

/// A list that systems write to without the schedule knowing, so it adds no conflict and never rolls back.
pub struct Log<T>(Arc<Mutex<Vec<T>>>);

impl<T> Log<T> {
    pub fn new() -> Self {
        Self(Arc::default())
    }

    pub fn push(&self, value: T) {
        self.extend([value]);
    }

    pub fn extend(&self, values: impl IntoIterator<Item = T>) {
        self.0.lock().unwrap().extend(values);
    }

    /// All that was written since the last call.
    pub fn take(&self) -> Vec<T> {
        std::mem::take(&mut self.0.lock().unwrap())
    }
}

impl<T> Clone for Log<T> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

/// A log, and the systems that `make` builds around a handle to it.
pub fn logging<T, M, S: IntoSystems<M>>(make: impl FnOnce(Log<T>) -> S) -> (Log<T>, Systems) {
    let log = Log::new();
    (log.clone(), make(log).into_systems())
}

/// A system that logs the entities which pass `F`.
pub fn watcher<F: QueryFilter>() -> (Log<Entity>, Systems) {
    logging(|log| move |rows: Query<Entity, F>| log.extend(rows))
}

/// A system that logs the pings it gets.
pub fn listener() -> (Log<u32>, Systems) {
    logging(|log| move |mut pings: EventReader<Ping>| log.extend(pings.read().map(|ping| ping.0)))
}

/// A system that logs the entities which lost their `A`.
pub fn mourner() -> (Log<Entity>, Systems) {
    logging(|log| move |mut removed: Removed<A>| log.extend(removed.read()))
}

pub fn on_threads<R: Send>(threads: usize, work: impl FnOnce() -> R + Send) -> R {
    rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap().install(work)
}

/// Runs `test` with every executor on 1, 2 and 5 threads.
pub fn on_every_executor(test: impl Fn(Executor) + Sync) {
    for threads in [1, 2, 5] {
        on_threads(threads, || {
            for executor in [Executor::Serial, Executor::Parallel, Executor::Adaptive] {
                println!("{executor:?} on {threads} threads");
                test(executor);
            }
        });
    }
}

pub fn schedule<M>(executor: Executor, systems: impl IntoSystems<M>) -> Schedule {
    let mut schedule = Schedule::new();
    schedule.add_systems(systems).set_executor(executor);
    schedule
}

pub fn serial<M>(systems: impl IntoSystems<M>) -> Schedule {
    schedule(Executor::Serial, systems)
}

/// A world whose entities hold `A(0)`, `A(1)` and so on.
pub fn numbered(count: u32) -> (World, Vec<Entity>) {
    let mut world = World::new();
    let entities = world.spawn_batch((0..count).map(A));
    (world, entities)
}

/// Each `A`, in row order.
pub fn values(world: &World) -> Vec<u32> {
    world.query::<&A>().iter().map(|a| a.0).collect()
}

#[track_caller]
pub fn panic_of<R>(action: impl FnOnce() -> R) -> Box<dyn Any + Send> {
    catch_unwind(AssertUnwindSafe(action)).err().expect("it should have panicked")
}

#[track_caller]
pub fn assert_mentions(text: impl ToString, words: &[&str]) {
    let text = text.to_string();
    for word in words {
        assert!(text.contains(word), "`{word}` is missing from: {text}");
    }
}

/// The names of the systems that failed, in the order reported.
#[track_caller]
pub fn failed<T: std::fmt::Debug>(result: Result<T, ScheduleError>) -> Vec<String> {
    match result {
        Err(ScheduleError::Failed(errors)) => errors.into_iter().map(|error| error.system).collect(),
        other => panic!("expected failed systems, got {other:?}"),
    }
}

/// 2,200 tables, each with one entity that has `B(0)` and its number in `A`. Among so many, loops look ahead.
pub fn thousands_of_tables() -> World {
    let keys = Vec::from_iter((0..12).map(|bit| ComponentKey::<u8>::named(bit.to_string())));
    let mut world = World::new();
    for mix in 0..2_200 {
        let entity = world.spawn((A(mix), B(0)));
        (0..12).filter(|bit| mix >> bit & 1 == 1).for_each(|bit| world.insert_by_key(entity, &keys[bit], 0).unwrap());
    }
    world
}
