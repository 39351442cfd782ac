//! `Mirror`: the receiving side.

use super::patching::{Known, Patching};
use super::records::{Changes, damaged};
use crate::catalog::Entry;
use crate::error::{SaveError, SaveErrorKind, without_remedy};
use crate::registry::Registry;
use ecs_core::__private::saving;
use ecs_core::{Entity, World, raw};
use std::fmt;

/// A world that follows the updates of one [`Feed`](super::Feed). Its ids are those of the feed's world.
pub struct Mirror {
    registry: Registry,
    world: World,
    known: Option<Known>,
    max_entities: u32,
}

impl Mirror {
    /// An empty world, which needs a whole update first.
    pub fn new(registry: &Registry) -> Self {
        Self { registry: registry.clone(), world: World::new(), known: None, max_entities: 1 << 22 }
    }

    /// Sets how many entity slots the feed's world may have, hidden and free ones included. The default is 4,194,304.
    pub fn set_max_entities(&mut self, count: u32) {
        self.max_entities = count;
    }

    /// The world as of the latest update.
    pub fn world(&self) -> &World {
        &self.world
    }

    /// [`Registry::fingerprint`] of the world. With nothing hidden, it is that of the feed's world at the latest
    /// update.
    pub fn fingerprint(&mut self) -> Result<u64, SaveError> {
        self.registry.fingerprint(&mut self.world)
    }

    /// Applies an update. Unless that is whole, the mirror must be at the version that it starts from, or a later one.
    /// No hook runs.
    ///
    /// Any bytes give either a valid world, or an error that changes nothing. The error has the kind
    /// [`Mismatch`](SaveErrorKind::Mismatch) if the feed has another registry.
    pub fn apply(&mut self, bytes: &[u8]) -> Result<(), SaveError> {
        self.registry.check()?;
        let Ok((changes @ Changes { slots, .. }, [])) = &postcard::take_from_bytes(bytes) else {
            return Err(damaged("its records can't be read"));
        };
        if *slots > self.max_entities {
            return Err(SaveErrorKind::TooLarge.because(format_args!(
                "the world has {slots} entity slots, and the limit is {}; `set_max_entities` raises it",
                self.max_entities
            )));
        }
        let (patch, resources, known) = Patching::read(&self.registry, &self.world, self.known.as_ref(), changes)?;
        patch.apply(&mut self.world).map_err(|error| damaged(without_remedy(&error)))?;
        self.known = known.or(self.known.take());
        for (binding, value) in resources {
            match value {
                Some(value) => binding.insert(value, &mut self.world),
                None => binding.remove(&mut self.world),
            }
        }
        Ok(())
    }

    /// Makes `world` equal to the mirror's, as [`Registry::apply_delta`] does.
    ///
    /// `is_guessed` holds for the ids that `world` has given out by itself, and that may name other entities here. If
    /// such an entity differs in any way, it is despawned and spawned again. So readers see it as removed and added,
    /// and it loses its transient components. That needs a cloneable world.
    pub fn copy_to(&self, world: &mut World, is_guessed: impl Fn(Entity) -> bool) -> Result<(), SaveError> {
        let entities = raw::tables(world).flat_map(|table| table.entities()).flatten().copied();
        let others = entities.filter(|&it| is_guessed(it) && self.world.contains(it) && self.differs(world, it));
        let others = Vec::from_iter(others);
        if !others.is_empty() {
            // This world has no hooks, so despawning here runs none.
            let mut without = self.world.fork().map_err(|error| SaveErrorKind::Unsavable.because(error))?;
            others.into_iter().for_each(|entity| _ = without.despawn(entity));
            self.registry.apply_delta(world, &self.registry.delta(world, &without)?)?;
        }
        self.registry.apply_delta(world, &self.registry.delta(world, &self.world)?)
    }

    fn differs(&self, world: &World, entity: Entity) -> bool {
        self.known.iter().flat_map(|known| &known.numbering.components).any(|Entry { binding, .. }| {
            let value_in = |world| saving::value(world, entity, binding.component_type());
            let [own, other] =
                [&self.world, world].map(|it| value_in(it).map(|it| binding.digests(1, it, self.registry.max_depth)));
            own != other
        })
    }
}

impl fmt::Debug for Mirror {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Mirror").field("world", &self.world).finish_non_exhaustive()
    }
}
