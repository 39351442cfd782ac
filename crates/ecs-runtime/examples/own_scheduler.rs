//! A scheduler of one's own on `ecs_core::raw` and `std::thread`, without `ecs-schedule`.
//!
//! Systems are sorted into waves. Those of one wave don't conflict, so each gets a thread.

use ecs_core::raw::{self, Access, ColumnBorrows, QueryCache, Reader, Stamps, WorldCell};
use ecs_core::{
    Changed, CommandBuffer, Component, Entity, Mut, Query, QueryData, QueryFilter, With, World, WorldError,
};
use std::error::Error;
use std::sync::atomic::Ordering::Relaxed;
use std::thread;

trait System: Send {
    fn register(&self, world: &mut World);

    /// # Safety
    /// The system's access has no conflict of its own, and none with anything else that is running.
    unsafe fn run(&mut self, cell: WorldCell<'_>, stamps: Stamps, commands: &mut CommandBuffer);
}

struct QuerySystem<D: QueryData, F: QueryFilter> {
    cache: QueryCache<D::At<'static>, F>,
    body: fn(Query<'_, D, F>, &mut CommandBuffer),
}

impl<D: QueryData, F: QueryFilter> System for QuerySystem<D, F> {
    fn register(&self, world: &mut World) {
        raw::register_query::<F>(world);
    }

    unsafe fn run(&mut self, cell: WorldCell<'_>, stamps: Stamps, commands: &mut CommandBuffer) {
        // In a debug build, this panics if two running systems do share a written column.
        let mut borrows = ColumnBorrows::default();
        cell.list_borrows(&mut self.cache, &mut borrows);
        let _held = borrows.hold();
        // SAFETY: the caller's promise, since this query is all that the system borrows.
        (self.body)(unsafe { cell.query(&mut self.cache, stamps) }, commands);
    }
}

struct Entry {
    name: &'static str,
    access: Access,
    wave: usize,
    system: Box<dyn System>,
}

struct Waves {
    entries: Vec<Entry>,
    /// The name under which worlds keep what these systems have seen.
    reader: Reader,
}

impl Waves {
    fn new() -> Self {
        Self { entries: Vec::new(), reader: Reader::simulation() }
    }

    /// Puts a system in the wave after the last one that it conflicts with.
    fn add<D: QueryData + 'static, F: QueryFilter>(
        &mut self,
        name: &'static str,
        body: fn(Query<'_, D, F>, &mut CommandBuffer),
    ) -> Result<(), String> {
        let access = Access::query::<D, F>();
        if let Some(subject) = access.own_conflict() {
            return Err(format!("`{name}` borrows {subject} twice"));
        }
        let conflicting = self.entries.iter().filter(|earlier| earlier.access.conflicts_with(&access));
        let wave = conflicting.map(|earlier| earlier.wave + 1).max().unwrap_or(0);
        let system = Box::new(QuerySystem { cache: QueryCache::new(), body });
        self.entries.push(Entry { name, access, wave, system });
        Ok(())
    }

    /// Runs each system once, applies the commands, and returns the errors of those that failed.
    fn run(&mut self, world: &mut World) -> Vec<WorldError> {
        // Needed only when `raw::epoch` has changed, but harmless.
        raw::register_bookmarks(world, &self.reader, self.entries.len());
        self.entries.iter().for_each(|entry| entry.system.register(world));

        let mut buffers: Vec<_> = self.entries.iter().map(|_| CommandBuffer::new()).collect();
        let cell = WorldCell::new(world, self.entries.len() as u32);
        let bookmarks = cell.bookmarks(&self.reader);
        for wave in 0..self.entries.iter().map(|entry| entry.wave + 1).max().unwrap_or(0) {
            thread::scope(|scope| {
                let numbered = self.entries.iter_mut().zip(&mut buffers).enumerate();
                for (number, (entry, commands)) in numbered.filter(|(_, (entry, _))| entry.wave == wave) {
                    scope.spawn(move || {
                        let stamps = Stamps { since: bookmarks[number].load(Relaxed), now: cell.stamp(number as u32) };
                        // SAFETY: `add` refuses a system that conflicts with itself and puts no two
                        // that conflict in one wave, and the scope of the last wave has ended.
                        unsafe { entry.system.run(cell, stamps, commands) };
                        bookmarks[number].store(stamps.now + 1, Relaxed);
                    });
                }
            });
        }

        // In the order added, never in the order finished, so that ids don't depend on timing.
        let errors = buffers.iter_mut().flat_map(|commands| commands.apply(world).errors).collect();
        raw::finish_run(world);
        errors
    }
}

#[derive(Component, Clone)]
struct Position(i32);

#[derive(Component, Clone)]
struct Health(i32);

#[derive(Component, Clone)]
struct Poison(i32);

/// Spawned for each change of health that `alarm` sees.
#[derive(Component, Clone)]
struct Alarm;

fn drift(mut ships: Query<&mut Position>, _: &mut CommandBuffer) {
    ships.iter_mut().for_each(|position| position.0 += 1);
}

fn poison(mut ships: Query<(Mut<Health>, &Poison)>, _: &mut CommandBuffer) {
    ships.iter_mut().for_each(|(mut health, poison)| health.0 -= poison.0);
}

fn alarm(ships: Query<Entity, Changed<Health>>, commands: &mut CommandBuffer) {
    ships.iter().for_each(|_| commands.spawn(Alarm));
}

fn main() -> Result<(), Box<dyn Error>> {
    let mut waves = Waves::new();
    waves.add("poison", poison)?;
    waves.add("alarm", alarm)?;
    waves.add("drift", drift)?;
    waves.entries.iter().for_each(|entry| println!("{} runs in wave {}", entry.name, entry.wave));
    assert!(waves.entries.iter().map(|entry| entry.wave).eq([0, 1, 0]));

    let refused = waves.add("aliased", |_: Query<(&mut Health, &Health)>, _| {}).unwrap_err();
    println!("refused: {refused}");

    let mut world = World::new();
    let ship = world.spawn((Position(0), Health(10), Poison(3)));
    world.spawn_batch([Health(10), Health(10)]);
    let mut count_new_alarms = |world: &mut World, title: &str| {
        world.despawn_all::<With<Alarm>>();
        assert_eq!(waves.run(world), []);
        let alarms = world.query::<&Alarm>().count();
        println!("{title}: {alarms} of 3 changed");
        alarms
    };
    let start = world.snapshot()?;
    assert_eq!(count_new_alarms(&mut world, "first run"), 3);
    let after_one = world.snapshot()?;
    assert_eq!(count_new_alarms(&mut world, "second run"), 1);

    // The bookmarks are in the world, so what the systems have seen rolls back with it.
    world.restore(&start);
    assert_eq!(count_new_alarms(&mut world, "first run, replayed"), 3);
    world.restore(&after_one);
    assert_eq!(count_new_alarms(&mut world, "second run, replayed"), 1);

    let (position, health) = world.query::<(&Position, &Health)>().get(ship)?;
    assert_eq!((position.0, health.0), (2, 4));
    Ok(())
}
