//! `EventWatch`: hashes the events that systems write, for the desync finder.

use crate::catalog::Identity;
use crate::contents::Column;
use crate::error::SaveError;
use crate::registry::Registry;
use ecs_core::__private::saving;
use ecs_core::World;

/// For each event of a registry, in the order registered, how far it has been hashed.
#[derive(Clone, Default)]
pub struct EventWatch(Vec<u64>);

impl EventWatch {
    /// The name of each registered event that was written since the last call, with a hash of those events in order.
    pub fn hash_new(&mut self, registry: &Registry, world: &World) -> Result<Vec<(String, u64)>, SaveError> {
        self.0.resize(registry.events.entries().count(), 0);
        let mut hashes = Vec::new();
        for (entry, next) in registry.events.entries().zip(&mut self.0) {
            let events = saving::new_events(world, entry.schema.value_type, next);
            if !events.is_empty() && !registry.skipped.contains(&Identity::Type(entry.schema.value_type)) {
                let column = Column { schema: &entry.schema, values: entry.binding.values(&events) };
                let hash = column.values.mix_into(0, 0..events.len(), registry.max_depth);
                hashes
                    .push((entry.schema.name.clone(), hash.map_err(|fault| column.unsavable(&fault).about("event"))?));
            }
        }
        Ok(hashes)
    }
}
