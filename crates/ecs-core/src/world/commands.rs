use super::World;
use super::command_arena::CommandArena;
use super::edit::Subject;
use crate::{ArchetypeFilter, Bundle, BytesKey, ComponentKey, Entity, Key, Resource, WorldError};
use alloc::vec::Vec;
use core::fmt;

/// Changes to a world, recorded now and applied later in the order given.
///
/// ```
/// # use ecs_core::*;
/// # #[derive(Component)] struct Health(i32);
/// let mut world = World::new();
/// world.spawn_batch([Health(0), Health(5)]);
///
/// let mut commands = CommandBuffer::new();
/// for (ship, health) in world.query::<(Entity, &Health)>() {
///     if health.0 <= 0 {
///         commands.despawn(ship);
///     }
/// }
/// commands.apply(&mut world);
/// assert_eq!(world.len(), 1);
/// ```
#[derive(Default)]
pub struct CommandBuffer(CommandArena);

/// What [`CommandBuffer::apply`] couldn't do.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Applied {
    /// How many commands were skipped because their entity was gone.
    pub skipped: usize,
    /// Every other failure, in order.
    pub errors: Vec<WorldError>,
}

impl Applied {
    #[cold]
    pub(super) fn record(&mut self, error: WorldError) {
        match error {
            WorldError::NoSuchEntity(_) => self.skipped += 1,
            error => self.errors.push(error),
        }
    }
}

impl CommandBuffer {
    /// An empty buffer.
    pub fn new() -> Self {
        Self::default()
    }

    /// How many commands are waiting.
    #[inline]
    pub fn len(&self) -> usize {
        self.0.len()
    }

    /// Whether no command is waiting.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Drops the waiting commands with their values.
    pub fn clear(&mut self) {
        self.0.clear();
    }

    /// Queues [`World::spawn`].
    pub fn spawn<B: Bundle>(&mut self, bundle: B) {
        self.0.push(move |world| {
            world.spawn(bundle);
            Ok(())
        });
    }

    /// Queues [`World::despawn`].
    #[inline]
    pub fn despawn(&mut self, entity: Entity) {
        self.0.push(move |world| world.despawn(entity));
    }

    /// Queues [`World::insert`].
    pub fn insert<B: Bundle>(&mut self, entity: Entity, bundle: B) {
        self.0.push(move |world| world.insert(entity, bundle));
    }

    /// Queues [`World::remove`].
    pub fn remove<B: Bundle>(&mut self, entity: Entity) {
        self.0.push(move |world| world.remove::<B>(entity));
    }

    /// Queues [`World::exchange`].
    pub fn exchange<B: Bundle>(&mut self, entity: Entity, bundle: impl Bundle) {
        self.0.push(move |world| world.exchange::<B>(entity, bundle));
    }

    /// Queues [`World::insert_resource`].
    pub fn insert_resource<R: Resource>(&mut self, value: R) {
        self.queue(move |world| world.insert_resource(value));
    }

    /// Queues [`World::remove_resource`].
    pub fn remove_resource<R: Resource>(&mut self) {
        self.queue(move |world| _ = world.remove_resource::<R>());
    }

    /// Queues [`World::write_event`].
    pub fn write_event<E: Send + Sync + 'static>(&mut self, event: E) {
        self.queue(move |world| world.write_event(event));
    }

    /// Queues [`World::disable`].
    #[inline]
    pub fn disable(&mut self, entity: Entity) {
        self.0.push(move |world| world.disable(entity));
    }

    /// Queues [`World::enable`].
    #[inline]
    pub fn enable(&mut self, entity: Entity) {
        self.0.push(move |world| world.enable(entity));
    }

    /// Queues [`World::clone_entity`].
    #[inline]
    pub fn clone_entity(&mut self, entity: Entity) {
        self.0.push(move |world| world.clone_entity(entity).map(drop));
    }

    /// Queues [`World::insert_all`].
    pub fn insert_all<F: ArchetypeFilter>(&mut self, bundle: impl Bundle + Clone) {
        self.0.push(move |world| world.insert_all::<F>(bundle).map(drop));
    }

    /// Queues [`World::remove_all`].
    pub fn remove_all<F: ArchetypeFilter, B: Bundle>(&mut self) {
        self.queue(move |world| _ = world.remove_all::<F, B>());
    }

    /// Queues [`World::despawn_all`].
    pub fn despawn_all<F: ArchetypeFilter>(&mut self) {
        self.queue(move |world| _ = world.despawn_all::<F>());
    }

    /// Queues [`World::spawn_batch`].
    pub fn spawn_batch<B: Bundle>(&mut self, bundles: impl IntoIterator<Item = B>) {
        let bundles: Vec<B> = bundles.into_iter().collect();
        self.queue(move |world| drop(world.spawn_batch(bundles)));
    }

    /// Queues [`World::insert_by_key`].
    pub fn insert_by_key<T: Clone + Send + Sync + 'static>(&mut self, entity: Entity, key: &ComponentKey<T>, value: T) {
        let key = key.clone();
        self.0.push(move |world| world.insert_by_key(entity, &key, value));
    }

    /// Queues [`World::insert_bytes`].
    #[inline]
    pub fn insert_bytes(&mut self, entity: Entity, key: &BytesKey, bytes: &[u8]) {
        let (key, bytes) = (key.clone(), bytes.to_vec());
        self.0.push(move |world| world.insert_bytes(entity, &key, &bytes));
    }

    /// Queues [`World::remove_by_key`].
    pub fn remove_by_key(&mut self, entity: Entity, key: &impl Key) {
        let key = key.clone();
        self.0.push(move |world| world.remove_by_key(entity, &key));
    }

    /// Queues any change.
    pub fn queue(&mut self, command: impl FnOnce(&mut World) + Send + 'static) {
        self.0.push(move |world| {
            command(world);
            Ok(())
        });
    }

    #[inline]
    pub(crate) fn spawn_reserved<B: Bundle>(&mut self, entity: Entity, epoch: u64, bundle: B) {
        self.0.push(move |world| {
            // After a restore, or in another world, the id may be a stranger's.
            if world.epoch != epoch {
                return Err(WorldError::NoSuchEntity(entity));
            }
            world.unclaimed.pop_front_if(|next| *next == entity);
            world.edit::<(), B>(Subject::Reserved(entity), entity, bundle)
        });
    }

    /// Applies the commands in order, and leaves the buffer empty. If one panics, the rest are dropped.
    pub fn apply(&mut self, world: &mut World) -> Applied {
        struct ClearOnExit<'a>(&'a mut CommandArena);
        impl Drop for ClearOnExit<'_> {
            fn drop(&mut self) {
                self.0.clear();
            }
        }
        let (commands, mut applied) = (ClearOnExit(&mut self.0), Applied::default());
        let earlier = world.take_hook_errors();
        while commands.0.consume_next(Some((world, &mut applied))) {
            if !world.hooks.errors.is_empty() {
                applied.errors.append(&mut world.hooks.errors);
            }
        }
        world.hooks.errors = earlier;
        applied
    }
}

impl fmt::Debug for CommandBuffer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("CommandBuffer").field("len", &self.len()).finish()
    }
}
