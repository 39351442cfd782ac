//! `CommandBuffer`: changes to a world, recorded now and applied later.

use super::World;
use super::applied::Applied;
use super::command_arena::{CommandArena, TriggerRoute};
use super::entity_commands::EntityCommands;
use super::relations::OnDeadTarget;
use crate::component::Component;
use crate::component::bundle::{Bundle, DropByPart};
use crate::component::key::{BytesKey, ComponentKey, Key};
use crate::entity::Entity;
use crate::query::ArchetypeFilter;
use crate::state::resources::Resource;
use crate::state::triggers::TriggerRun;
use alloc::vec::Vec;
use core::{fmt, mem};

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
    #[inline]
    pub fn clear(&mut self) {
        self.0.clear();
    }

    /// Moves the commands of `other` to the end of this buffer, and leaves `other` empty.
    pub fn append(&mut self, other: &mut CommandBuffer) {
        self.0.append(&mut other.0);
    }

    /// Queues [`World::spawn`].
    pub fn spawn<B: Bundle>(&mut self, bundle: B) {
        let bundle = DropByPart::new(bundle);
        self.0.push(move |world| {
            world.spawn(bundle.into_inner());
            Ok(())
        });
    }

    /// Queues [`World::spawn`], and then a call of `then` with the new id. The commands that `then` queues apply next.
    ///
    /// ```
    /// # use ecs_core::*;
    /// # #[derive(Component)] struct Missile;
    /// # #[derive(Component)] struct LastShot(Entity);
    /// let (mut world, mut commands) = (World::new(), CommandBuffer::new());
    /// let ship = world.spawn(());
    /// commands.spawn_then(Missile, move |missile, commands| commands.insert(ship, LastShot(missile)));
    /// commands.apply(&mut world);
    /// assert!(world.has::<Missile>(world.get::<LastShot>(ship).unwrap().0));
    /// ```
    pub fn spawn_then<B: Bundle>(&mut self, bundle: B, then: impl FnOnce(Entity, &mut CommandBuffer) + Send + 'static) {
        let bundle = DropByPart::new(bundle);
        self.0.push_command(move |world, applying| {
            let mut commands = CommandBuffer(mem::take(&mut applying.nested().spare));
            then(world.spawn(bundle.into_inner()), &mut commands);
            applying.apply_next(world, commands.0);
            Ok(())
        });
    }

    /// Queues [`World::despawn`].
    #[inline]
    pub fn despawn(&mut self, entity: Entity) {
        self.0.push(move |world| world.despawn(entity));
    }

    /// Queues [`World::insert`]. An earlier command may despawn the target of a relation, so a dead target is not an
    /// error here: the bundle is inserted, and then treated as if the target had just been despawned.
    pub fn insert<B: Bundle>(&mut self, entity: Entity, bundle: B) {
        let bundle = DropByPart::new(bundle);
        self.0.push_command(move |world, _| world.insert_by_command(entity, bundle));
    }

    /// Queues [`World::remove`].
    pub fn remove<B: Bundle>(&mut self, entity: Entity) {
        self.0.push(move |world| world.remove::<B>(entity));
    }

    /// Queues [`World::exchange`], with dead targets as in [`insert`](Self::insert).
    pub fn exchange<B: Bundle>(&mut self, entity: Entity, bundle: impl Bundle) {
        let bundle = DropByPart::new(bundle);
        self.0.push(move |world| world.edit::<B, _>(entity, bundle.into_inner(), OnDeadTarget::Resolve));
    }

    /// Starts one command of several insertions and removals for `entity`.
    #[inline]
    pub fn entity(&mut self, entity: Entity) -> EntityCommands<'_> {
        EntityCommands::new(&mut self.0, entity)
    }

    /// Queues [`World::insert_resource`].
    pub fn insert_resource<R: Resource>(&mut self, value: R) {
        self.queue(move |world| world.insert_resource(value));
    }

    /// Queues [`World::init_resource`].
    pub fn init_resource<R: Resource + Default>(&mut self) {
        self.queue(World::init_resource::<R>);
    }

    /// Queues [`World::set_state`]. The command fails if the state was never added.
    pub fn set_state<S: Resource + Clone + PartialEq>(&mut self, next: S) {
        self.0.push(move |world| world.check_state::<S>().map(|()| world.set_state(next)));
    }

    /// Runs the observers of `E` for `entity`, when this command applies in a schedule. Applied in another way, it
    /// leaves the trigger with the world, for the schedule that is running or runs next.
    #[inline]
    pub fn trigger<E: Send + Sync + 'static>(&mut self, entity: Entity, event: E) {
        self.0.push_trigger((entity, event));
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

    /// Queues [`World::spawn_clone`], with dead targets as in [`insert`](Self::insert).
    pub fn spawn_clone<B: Bundle>(&mut self, prefab: Entity, bundle: B) {
        let bundle = DropByPart::new(bundle);
        self.0.push(move |world| world.clone_onto(None, prefab, bundle.into_inner(), OnDeadTarget::Resolve).map(drop));
    }

    /// Queues [`World::link`]. The command is skipped if an end is gone by then.
    pub fn link<T: Component>(&mut self, from: Entity, to: Entity, value: T) {
        self.0.push(move |world| world.link_with(from, to, value, OnDeadTarget::Resolve).map(drop));
    }

    /// Queues [`World::unlink`].
    pub fn unlink<T: Component>(&mut self, from: Entity, to: Entity) {
        self.queue(move |world| _ = world.unlink::<T>(from, to));
    }

    /// Queues [`World::insert_all`], with dead targets as in [`insert`](Self::insert).
    pub fn insert_all<F: ArchetypeFilter>(&mut self, bundle: impl Bundle + Clone) {
        let bundle = DropByPart::new(bundle);
        self.0.push(move |world| world.insert_in_tables::<F, _>(&bundle, OnDeadTarget::Resolve).map(drop));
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
        let bundles: Vec<_> = bundles.into_iter().map(DropByPart::new).collect();
        self.queue(move |world| drop(world.spawn_batch(bundles.into_iter().map(DropByPart::into_inner))));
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
        let bundle = DropByPart::new(bundle);
        self.0.push(move |world| {
            let spawn = |world: &mut World| world.edit::<(), B>(entity, bundle.into_inner(), OnDeadTarget::Resolve);
            world.apply_reserved_spawn(entity, epoch, spawn)
        });
    }

    /// If the clone fails, `entity` is despawned rather than left without components.
    pub(crate) fn spawn_reserved_clone<B: Bundle>(&mut self, entity: Entity, epoch: u64, prefab: Entity, bundle: B) {
        let bundle = DropByPart::new(bundle);
        self.0.push(move |world| {
            world.apply_reserved_spawn(entity, epoch, |world| {
                let cloned = world.clone_onto(Some(entity), prefab, bundle.into_inner(), OnDeadTarget::Resolve);
                cloned.map(drop).inspect_err(|_| _ = world.despawn(entity))
            })
        });
    }

    /// Applies the commands in order, and leaves the buffer empty. If one panics, the rest are dropped.
    #[inline]
    pub fn apply(&mut self, world: &mut World) -> Applied {
        self.0.apply(world, TriggerRoute::Keep)
    }

    #[inline]
    pub(crate) fn apply_delivering(
        &mut self,
        world: &mut World,
        deliver: &mut dyn FnMut(&mut World, &mut dyn TriggerRun) -> bool,
    ) -> Applied {
        self.0.apply(world, TriggerRoute::Deliver(deliver))
    }

    #[inline]
    pub(crate) fn apply_queueing(&mut self, world: &mut World, triggers: &mut CommandBuffer) -> Applied {
        self.0.apply(world, TriggerRoute::Queue(&mut triggers.0))
    }

    /// Moves triggers from `world` to the end of this buffer; see `PendingTriggers::drain`.
    pub(crate) fn take_triggers(&mut self, world: &mut World, all: bool) {
        world.triggers.drain(all, &mut |trigger| self.0.push_trigger(trigger));
    }
}

impl fmt::Debug for CommandBuffer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("CommandBuffer").field("len", &self.len()).finish()
    }
}
