//! `EventReader`, `Removed` and the maps of channels behind them. Removals of components are stored as events.

mod channel;
mod log;

pub(crate) use channel::Backlog;
pub use channel::{DEFAULT_EVENT_LIMIT, Unread};

use crate::base::panics::DeferredPanic;
use crate::base::sync_cell::SyncCell;
use crate::base::type_map::{TypeBits, TypeMap, drop_values};
use crate::component::Component;
use crate::entity::Entity;
use crate::state::reader::Reader;
use alloc::vec::Vec;
use channel::Channel;
use core::any::{Any, TypeId};
use core::fmt;
use core::marker::PhantomData;
use core::sync::atomic::{AtomicU64, Ordering::Relaxed};

/// A `Channel` for each of some types. `TAKES_BACKLOG` is whether a first reader gets the events written before it.
#[derive(Default)]
pub(crate) struct Channels<const TAKES_BACKLOG: bool> {
    by_type: TypeMap<SyncCell<Channel>>,
    types: TypeBits,
}

pub(crate) type Events = Channels<true>;
/// A channel for each component type. Removals are recorded only while a reader exists, so a new reader gets no
/// backlog: the backlog's contents would depend on which other readers there had been.
pub(crate) type Removals = Channels<false>;

impl<const TAKES_BACKLOG: bool> Channels<TAKES_BACKLOG> {
    /// The channel for `Key`, whose events are of type `E`. Creates the channel if there is none.
    pub fn get_or_create<Key: 'static, E: Send + Sync + 'static>(&mut self) -> &mut Channel {
        self.get_or_create_with(TypeId::of::<Key>(), Channel::new::<Key, E>)
    }

    fn get_or_create_with(&mut self, key: TypeId, new: impl FnOnce() -> Channel) -> &mut Channel {
        self.types = self.types | TypeBits::of(key);
        self.by_type.entry(key).or_insert_with(|| SyncCell::new(new())).get_mut()
    }

    /// The types that have a channel.
    #[inline(always)]
    pub fn types(&self) -> TypeBits {
        self.types
    }

    #[inline]
    pub fn cell<Key: 'static>(&self) -> Option<&SyncCell<Channel>> {
        self.by_type.get(&TypeId::of::<Key>())
    }

    pub fn register<Key: 'static, E: Send + Sync + 'static>(&mut self, reader: &Reader) {
        let channel = self.get_or_create::<Key, E>();
        if channel.cursor(reader).is_none() {
            channel.register(reader.registration(), TAKES_BACKLOG);
        }
    }

    #[inline]
    pub fn read<Key: 'static, E: 'static>(&self, reader: &Reader) -> Option<EventReader<'_, E>> {
        let channel = self.cell::<Key>()?.get();
        let next = channel.cursor(reader)?;
        Some(EventReader {
            channel,
            next,
            missed: channel.start.saturating_sub(next.load(Relaxed)),
            event: PhantomData,
        })
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.by_type.is_empty()
    }

    pub fn trim(&mut self, backlog: Backlog, panics: &mut DeferredPanic) {
        let mut types = TypeBits::default();
        self.by_type.retain(|&key, channel| {
            panics.catch(|| channel.get_mut().trim(backlog));
            let stays = TAKES_BACKLOG || channel.get().is_needed();
            types = if stays { types | TypeBits::of(key) } else { types };
            stays
        });
        self.types = types;
    }

    pub fn share(&self) -> Self {
        let by_type = self.by_type.iter().map(|(&key, channel)| (key, SyncCell::new(channel.get().share()))).collect();
        Self { by_type, types: self.types }
    }

    /// After a restore, registers the presentation readers of `old`, so that replayed events are kept for them.
    pub fn take_presentation_readers_from(&mut self, old: &Self) {
        for (&key, old) in old.by_type.iter().filter(|(_, old)| old.get().has_presentation_readers()) {
            self.get_or_create_with(key, || old.get().new_empty())
                .take_presentation_readers_from(old.get(), TAKES_BACKLOG);
        }
    }

    #[inline]
    pub fn contains(&self, key: TypeId) -> bool {
        self.by_type.contains_key(&key)
    }

    #[inline]
    pub fn get_mut(&mut self, key: TypeId) -> Option<&mut Channel> {
        self.by_type.get_mut(&key).map(SyncCell::get_mut)
    }

    #[inline]
    pub fn limit(&self, key: TypeId) -> usize {
        self.by_type.get(&key).map_or(DEFAULT_EVENT_LIMIT, |channel| channel.get().limit)
    }

    #[inline]
    pub fn take_limits_from(&mut self, old: &Self) {
        for (&key, old) in old.by_type.iter().filter(|(_, old)| old.get().limit != DEFAULT_EVENT_LIMIT) {
            self.get_or_create_with(key, || old.get().new_empty()).set_limit(old.get().limit);
        }
    }

    /// `Channel::unread` of every channel, sorted by name. Unless `systems` `are_registered`, they may yet take the
    /// backlog of events that only frames have read.
    #[inline]
    pub fn unread(&self, systems: &[&Reader], are_registered: bool) -> Vec<(TypeId, &'static str, Unread<&dyn Any>)> {
        let mut unread = Vec::new();
        for (&key, channel) in self.by_type.iter().map(|(key, channel)| (key, channel.get())) {
            let takes_backlog = TAKES_BACKLOG && !(are_registered && channel.was_presented());
            unread.push((key, channel.name, channel.unread(systems, takes_backlog)));
        }
        unread.sort_unstable_by_key(|&(key, name, _)| (name, key));
        unread
    }

    /// `Channel::written_from` of the channel of `key`.
    #[inline]
    pub fn written_from(&self, key: TypeId, next: &mut u64) -> Vec<&dyn Any> {
        self.by_type.get(&key).map_or_else(Vec::new, |channel| channel.get().written_from(next))
    }

    pub fn bytes(&self) -> usize {
        self.by_type.values().map(|channel| channel.get().bytes()).sum()
    }
}

impl<const TAKES_BACKLOG: bool> Drop for Channels<TAKES_BACKLOG> {
    fn drop(&mut self) {
        drop_values(&mut self.by_type);
    }
}

impl Removals {
    pub fn record(&mut self, component: TypeId, entities: impl ExactSizeIterator<Item = Entity>) {
        if let Some(channel) =
            self.by_type.get_mut(&component).map(SyncCell::get_mut).filter(|channel| channel.has_readers())
        {
            channel.write(entities, 0);
        }
    }
}

/// A system's view of the events of type `E` that it hasn't read yet.
///
/// Any `Send + Sync + 'static` type is an event. Each reader gets each event once and in order.
///
/// ```
/// # use ecs_core::{*, raw::*};
/// struct Kill { points: u32 }
///
/// fn score(mut kills: EventReader<Kill>) -> u32 {
///     kills.read().map(|kill| kill.points).sum()
/// }
/// # let (mut world, reader) = (World::new(), Reader::simulation());
/// # register_event_reader::<Kill>(&mut world, &reader);
/// # world.write_event(Kill { points: 10 });
/// # let cell = WorldCell::new(&mut world, 1);
/// # assert_eq!([(); 2].map(|()| score(unsafe { cell.events(&reader) }.unwrap())), [10, 0]);
/// ```
pub struct EventReader<'w, E> {
    channel: &'w Channel,
    next: &'w AtomicU64,
    missed: u64,
    event: PhantomData<&'w E>,
}

impl<'w, E: 'static> EventReader<'w, E> {
    /// The unread events. Events that the iterator doesn't reach stay unread.
    pub fn read(&mut self) -> impl ExactSizeIterator<Item = &'w E> + use<'_, 'w, E> {
        self.read_with_tick().map(|(event, _)| event)
    }

    /// Like [`read`](Self::read), each with the [`Time::tick`](crate::Time::tick) it was written in.
    pub fn read_with_tick(&mut self) -> impl ExactSizeIterator<Item = (&'w E, u64)> + use<'_, 'w, E> {
        let (log, next, first) = (self.channel.log::<E>(), self.next, self.first_unread());
        next.store(first, Relaxed);
        let mut run = [].iter();
        (0..self.len()).map(move |index| {
            let number = first + index as u64;
            if run.len() == 0 {
                run = log.run_from(number).iter();
            }
            next.store(number + 1, Relaxed);
            let (event, tick) = run.next().expect("a run is never empty");
            (event, *tick)
        })
    }

    fn first_unread(&self) -> u64 {
        self.next.load(Relaxed).max(self.channel.start)
    }

    /// How many events are unread.
    pub fn len(&self) -> usize {
        (self.channel.end - self.first_unread()) as usize
    }

    /// Whether no event is unread.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Counts every event as read.
    pub fn clear(&mut self) {
        self.next.store(self.channel.end, Relaxed);
    }

    /// How many events this reader lost to the backlog's limit since the last run in which it read.
    pub fn missed(&self) -> u64 {
        self.missed
    }
}

impl<E: 'static> fmt::Debug for EventReader<'_, E> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("EventReader").field("unread", &self.len()).field("missed", &self.missed).finish()
    }
}

/// A system's view of the entities that lost their `T`, by despawn too, since it last read.
///
/// ```
/// # use ecs_core::{*, raw::*};
/// # #[derive(Component)] struct Sprite;
/// fn hidden(mut removed: Removed<Sprite>) -> Vec<Entity> {
///     removed.read().collect()
/// }
/// # let (mut world, reader) = (World::new(), Reader::simulation());
/// # register_removed_reader::<Sprite>(&mut world, &reader);
/// # let ship = world.spawn(Sprite);
/// # world.despawn(ship).unwrap();
/// # assert_eq!(hidden(WorldCell::new(&mut world, 1).removed(&reader).unwrap()), [ship]);
/// ```
#[derive(Debug)]
pub struct Removed<'w, T: Component>(pub(crate) EventReader<'w, Entity>, pub(crate) PhantomData<fn() -> T>);

impl<'w, T: Component> Removed<'w, T> {
    /// The entities, in the order in which they lost their `T`.
    pub fn read(&mut self) -> impl ExactSizeIterator<Item = Entity> + use<'_, 'w, T> {
        self.0.read().copied()
    }

    /// How many removals are unread.
    pub fn len(&self) -> usize {
        self.0.len()
    }

    /// Whether no removal is unread.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Counts every removal as read.
    pub fn clear(&mut self) {
        self.0.clear();
    }

    /// How many removals this reader lost to the backlog's limit since the last run in which it read.
    pub fn missed(&self) -> u64 {
        self.0.missed()
    }
}
