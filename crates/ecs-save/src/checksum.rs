//! One number for a whole world. `docs/save-formats.md` defines it, and it never changes.

use crate::contents::{Contents, Table};
use crate::error::SaveError;
use crate::grouping::EmptyTables;
use crate::registry::Registry;
use crate::value::mix;
use ecs_core::{Entity, World, raw};
use xxhash_rust::xxh3::xxh3_64;

impl Registry {
    /// A number that is equal for equal worlds, on every platform and in every release.
    ///
    /// It covers what a save does, but for empty tables: ids, values bit for bit, row order, index
    /// order and the ids to come. Maps count in any order, but a `HashSet` looks like a sequence
    /// whose order changes: use a `BTreeSet`. It finds accidents, and is no defence against cheats.
    pub fn checksum(&self, world: &World) -> Result<u64, SaveError> {
        let contents = Contents::of(self, world, EmptyTables::LeaveOut)?;
        let mut state = mix(mix_slots(world), contents.resources.len() as u64);
        for resource in &contents.resources {
            state = resource.mix_resource(mix_name(state, &resource.schema.name), self.max_depth)?;
        }
        let mix_table = |state: u64, table: &Table<'_>| {
            let start = mix(mix_ids(state, table.len, table.ids()), table.columns.len() as u64);
            table.columns.iter().try_fold(start, |state, column| {
                let mixed = column.values.mix_into(mix_name(state, &column.schema.name), 0..table.len, self.max_depth);
                mixed.map_err(|fault| table.unsavable(column, fault))
            })
        };
        state = contents.tables.iter().try_fold(state, mix_table)?;
        state = contents.indexes().fold(state, |state, (name, ids)| mix_ids(mix_name(state, name), ids.len(), ids));
        contents.sparse.iter().try_fold(state, mix_table)
    }
}

/// The count of the free ids comes before them. Unless slots have retired it is that of the dead
/// slots, so one walk of the list is enough.
fn mix_slots(world: &World) -> u64 {
    let (slots, mut free) = (raw::slot_count(world), 0);
    let (start, dead) = (mix(1, slots.into()), slots as usize - world.len());
    let state = mix_ids(start, dead, raw::free_ids(world).inspect(|_| free += 1));
    if free == dead { state } else { mix_ids(start, free, raw::free_ids(world)) }
}

fn mix_name(state: u64, name: &str) -> u64 {
    mix(state, xxh3_64(name.as_bytes()))
}

fn mix_ids(state: u64, count: usize, ids: impl IntoIterator<Item = Entity>) -> u64 {
    ids.into_iter().map(Entity::to_bits).fold(mix(state, count as u64), mix)
}
