//! `Mirror`: the receiving side.

use super::patching::{Known, Patching};
use super::records::{Changes, damaged};
use crate::error::{SaveError, SaveErrorKind, without_remedy};
use crate::registry::Registry;
use ecs_core::World;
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
}

impl fmt::Debug for Mirror {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Mirror").field("world", &self.world).finish_non_exhaustive()
    }
}
