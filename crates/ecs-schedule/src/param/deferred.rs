//! `Commands`, `Spawner` and `EventWriter`: parameters that buffer their output, for the schedule to publish in plan
//! order.

use super::{Context, Needs, State, SystemParam};
use ecs_core::__private::ShrinkPolicy;
use ecs_core::raw::{self, Access, Reader, WorldCell};
use ecs_core::{Bundle, CommandBuffer, DynamicQuery, Entity, World, WorldError};
use std::fmt;
use std::ops::{Deref, DerefMut};
use std::panic::{AssertUnwindSafe, catch_unwind};

/// A system's own [`CommandBuffer`]. It conflicts with nothing, because ids are given out only when
/// commands apply; to have an id at once, take a [`Spawner`].
///
/// In an [`each`](crate::each) function it starts empty for each entity, so that `len` and `clear` don't depend on
/// how the rows are split among threads.
///
/// ```
/// # use {ecs_core::*, ecs_schedule::*};
/// # #[derive(Component)] struct Health(i32);
/// fn bury(ship: Entity, health: &Health, mut commands: Commands) {
///     if health.0 <= 0 {
///         commands.despawn(ship);
///     }
/// }
///
/// let mut world = World::new();
/// world.spawn_batch([Health(0), Health(5)]);
/// run_once(&mut world, each(bury))?;
/// assert_eq!(world.len(), 1);
/// # Ok::<(), ScheduleError>(())
/// ```
#[derive(Debug)]
pub struct Commands<'w>(pub(crate) &'w mut CommandBuffer);

impl Commands<'_> {
    /// The same buffer for a shorter time, to pass by value.
    #[inline]
    pub fn reborrow(&mut self) -> Commands<'_> {
        Commands(self.0)
    }
}

/// Like [`Commands`], but `spawn` returns the id at once. Systems that take it run one after another.
///
/// ```
/// # use {ecs_core::*, ecs_schedule::*};
/// let mut world = World::new();
/// run_once(&mut world, |mut spawner: Spawner| {
///     let ship = spawner.spawn(());
///     spawner.spawn(ChildOf(ship));
/// })?;
/// assert_eq!(world.len(), 2);
/// # Ok::<(), ScheduleError>(())
/// ```
#[derive(Debug)]
pub struct Spawner<'w>(&'w mut CommandBuffer, WorldCell<'w>);

impl Spawner<'_> {
    /// The same buffer for a shorter time, to pass by value.
    #[inline]
    pub fn reborrow(&mut self) -> Spawner<'_> {
        Spawner(self.0, self.1)
    }

    /// Queues a spawn, and returns the id that the entity will have once commands apply.
    #[inline]
    pub fn spawn(&mut self, bundle: impl Bundle) -> Entity {
        self.1.spawn(self.0, bundle)
    }

    /// Queues [`World::spawn_clone`], and returns the id that the root of the copy will have. If the clone fails, as
    /// when `prefab` is gone by then, that id is despawned.
    pub fn spawn_clone(&mut self, prefab: Entity, bundle: impl Bundle) -> Entity {
        self.1.spawn_clone(self.0, prefab, bundle)
    }

    /// Like [`spawn`](Self::spawn), for each of `bundles`.
    pub fn spawn_batch<B: Bundle>(&mut self, bundles: impl IntoIterator<Item = B>) -> Vec<Entity> {
        bundles.into_iter().map(|bundle| self.spawn(bundle)).collect()
    }
}

pub struct CommandState<const RESERVES_IDS: bool>(CommandBuffer);

impl<const RESERVES_IDS: bool> State for CommandState<RESERVES_IDS> {
    fn new(_dynamic: Option<&DynamicQuery>) -> Self {
        Self(CommandBuffer::new())
    }

    fn access(&self) -> Access {
        if RESERVES_IDS { Access::ids() } else { Access::default() }
    }

    /// Unlike with `RowCommands`, what `len` and `clear` cover would depend on the split.
    fn add_needs(&self, needs: &mut Needs) {
        needs.one_task = true;
    }

    fn commands(&mut self, visit: &mut dyn FnMut(&mut CommandBuffer)) {
        visit(&mut self.0);
    }
}

/// The buffers behind the [`Commands`] of one task of an `each` system.
#[derive(Default)]
pub struct RowCommands {
    earlier_rows: CommandBuffer,
    this_row: CommandBuffer,
}

impl RowCommands {
    /// An empty buffer for the next row. The commands of the previous row move to `earlier_rows`.
    #[inline(always)]
    pub fn next_row(&mut self) -> Commands<'_> {
        if !self.this_row.is_empty() {
            self.earlier_rows.append(&mut self.this_row);
        }
        Commands(&mut self.this_row)
    }
}

impl State for RowCommands {
    fn new(_dynamic: Option<&DynamicQuery>) -> Self {
        Self::default()
    }

    fn add_needs(&self, _needs: &mut Needs) {}

    fn commands(&mut self, visit: &mut dyn FnMut(&mut CommandBuffer)) {
        self.earlier_rows.append(&mut self.this_row);
        visit(&mut self.earlier_rows);
    }
}

#[diagnostic::do_not_recommend]
// SAFETY: `fetch` borrows only the state, and nothing from the world.
unsafe impl SystemParam for &mut RowCommands {
    type State = RowCommands;
    type Item<'w> = &'w mut RowCommands;

    #[inline]
    unsafe fn fetch<'w>(state: &'w mut RowCommands, _context: Context<'w>) -> Result<Self::Item<'w>, WorldError> {
        Ok(state)
    }
}

macro_rules! command_param {
    ($param:ident, reserves_ids: $reserves_ids:literal $(, $cell:ident)?) => {
        impl Deref for $param<'_> {
            type Target = CommandBuffer;

            #[inline]
            fn deref(&self) -> &CommandBuffer {
                self.0
            }
        }

        impl DerefMut for $param<'_> {
            #[inline]
            fn deref_mut(&mut self) -> &mut CommandBuffer {
                self.0
            }
        }

        // SAFETY: `Commands` uses nothing in the world. `Spawner` only reserves ids, which `CommandState<true>` reports
        // as `Access::ids()`.
        unsafe impl SystemParam for $param<'_> {
            type State = CommandState<$reserves_ids>;
            type Item<'w> = $param<'w>;

            #[inline]
            unsafe fn fetch<'w>(state: &'w mut Self::State, _context: Context<'w>) -> Result<$param<'w>, WorldError> {
                Ok($param(&mut state.0 $(, _context.$cell)?))
            }
        }
    };
}
command_param!(Commands, reserves_ids: false);
command_param!(Spawner, reserves_ids: true, cell);

/// Sends events of type `E`. Readers later in the plan get them in the same run, and the others in
/// their next.
///
/// ```
/// # use {ecs_core::*, ecs_schedule::*};
/// # #[derive(Resource)] struct Score(u32);
/// struct Kill { points: u32 }
///
/// fn fight(mut kills: EventWriter<Kill>) {
///     kills.write(Kill { points: 10 });
/// }
///
/// fn score(mut kills: EventReader<Kill>, mut score: ResMut<Score>) {
///     score.0 += kills.read().map(|kill| kill.points).sum::<u32>();
/// }
///
/// let mut world = World::new();
/// world.insert_resource(Score(0));
/// run_once(&mut world, (fight, score))?;
/// assert_eq!(world.resource::<Score>().0, 10);
/// # Ok::<(), ScheduleError>(())
/// ```
pub struct EventWriter<'w, E>(pub(crate) &'w mut Vec<E>);

/// Shows no events, since in an `each` function the buffered ones depend on how the rows are split among threads.
impl<E> fmt::Debug for EventWriter<'_, E> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("EventWriter").finish_non_exhaustive()
    }
}

impl<E> EventWriter<'_, E> {
    /// Sends one event.
    #[inline]
    pub fn write(&mut self, event: E) {
        self.0.push(event);
    }

    /// Sends each of `events`.
    pub fn write_batch(&mut self, events: impl IntoIterator<Item = E>) {
        self.0.extend(events);
    }
}

pub struct EventWriterState<E> {
    unsent: Vec<E>,
    /// How many events were sent since the last `shrink`.
    sent: usize,
    shrink: ShrinkPolicy,
}

impl<E: Send + Sync + 'static> State for EventWriterState<E> {
    fn new(_dynamic: Option<&DynamicQuery>) -> Self {
        Self { unsent: Vec::new(), sent: 0, shrink: ShrinkPolicy::default() }
    }

    fn access(&self) -> Access {
        Access::events::<E>(true)
    }

    fn register(&mut self, world: &mut World, _system_reader: &Reader) {
        raw::register_event_writer::<E>(world);
    }

    #[inline]
    unsafe fn finish(&mut self, cell: WorldCell<'_>) {
        if !self.unsent.is_empty() {
            self.sent = self.unsent.len();
            // SAFETY: `self.access()` is `Access::events::<E>(true)`, so *Access* is what `write_events` requires.
            unsafe { cell.write_events(&mut self.unsent) }
        }
    }

    fn add_needs(&self, needs: &mut Needs) {
        needs.buffers_events = true;
    }

    fn shrink(&mut self) {
        let [used, capacity] =
            [std::mem::take(&mut self.sent), self.unsent.capacity()].map(|count| count * size_of::<E>());
        if self.shrink.should_free(used, capacity) {
            self.unsent = Vec::new();
        }
    }

    fn discard(&mut self) {
        // One at a time, since in the vector's own `clear` a second panic would abort.
        self.unsent.drain(..).for_each(|event| _ = catch_unwind(AssertUnwindSafe(|| drop(event))));
    }
}

// SAFETY: `fetch` borrows only the state. `finish` writes the events of type `E`, which `access` reports.
unsafe impl<E: Send + Sync + 'static> SystemParam for EventWriter<'_, E> {
    type State = EventWriterState<E>;
    type Item<'w> = EventWriter<'w, E>;

    #[inline]
    unsafe fn fetch<'w>(state: &'w mut Self::State, _context: Context<'w>) -> Result<EventWriter<'w, E>, WorldError> {
        Ok(EventWriter(&mut state.unsent))
    }
}
