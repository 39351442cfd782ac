//! One number for a whole world, at the cost of what was written since the last.

use crate::binding::ComponentBinding;
use crate::contents::{resource_column, saved_resources};
use crate::error::{Result, SaveError, SaveErrorKind};
use crate::grouping::{EmptyTables, Groups, Role, role_of};
use crate::registry::Registry;
use crate::value::mix;
use ecs_core::__private::saving::{self, ValueSlice, WorldHashes, hash_pair};
use ecs_core::raw::ComponentType;
use ecs_core::{Entity, World};
use hashbrown::HashMap;
use std::any::TypeId;
use xxhash_rust::xxh3::xxh3_64;

impl Registry {
    /// A number that is equal for equal worlds, whatever their past and platform, within one release of this crate.
    ///
    /// It covers what [`checksum`](Self::checksum) does, and the order of empty tables. The first call hashes the whole
    /// world, as does the first after a `restore` or with another registry. Later ones hash the groups of 16 rows and
    /// the resources that were written since. A change made through `&T`, as to an atomic, is not noticed.
    ///
    /// ```
    /// # use {ecs_core::*, ecs_save::*};
    /// # #[derive(Component, Clone, serde::Serialize, serde::Deserialize)] struct Health(i32);
    /// # let mut registry = Registry::new();
    /// # registry.component::<Health>("health");
    /// let mut world = World::new();
    /// let ship = world.spawn(Health(100));
    /// let (before, checkpoint) = (registry.fingerprint(&mut world)?, world.checkpoint()?);
    ///
    /// world.insert(ship, Health(99))?;
    /// assert_ne!(registry.fingerprint(&mut world)?, before);
    /// world.rewind(&checkpoint)?;
    /// assert_eq!(registry.fingerprint(&mut world)?, before);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn fingerprint(&self, world: &mut World) -> Result<u64, SaveError> {
        self.check()?;
        let hashes = WorldHashes::update(world, self.serial, &mut self.row_hasher());
        let (fingerprint, resources) = self.combine(world, hashes)?;
        resources
            .into_iter()
            .for_each(|(resource, hash)| saving::set_resource_hash(world, resource, self.serial, hash));
        Ok(fingerprint)
    }

    /// The `fingerprint` of a world that can't keep its hashes.
    pub(crate) fn fingerprint_afresh(&self, world: &World) -> Result<u64> {
        self.check()?;
        Ok(self.combine(world, WorldHashes::afresh(world, &mut self.row_hasher()))?.0)
    }

    /// Adds nothing for a component that isn't saved. `Groups::of` reports one that should be.
    fn row_hasher(&self) -> impl FnMut(&ComponentType, &[Entity], ValueSlice<'_>, &mut [u64]) -> Option<()> {
        let mut known = HashMap::<*const ComponentType, Option<(u64, &dyn ComponentBinding)>>::new();
        move |component, holders, values, sums| {
            let saved = known.entry(component).or_insert_with(|| match role_of(self, component) {
                Role::Saved(entry) => Some((hash_name(&entry.schema.name), &*entry.binding)),
                Role::Skipped | Role::Unregistered => None,
            });
            saved.map_or(Some(()), |(name, binding)| binding.hash_rows(name, holders, values, self.max_depth, sums))
        }
    }

    /// The fingerprint, and the hash of each resource. `hashes` is `None` if a value could not be hashed.
    fn combine(&self, world: &World, hashes: Option<WorldHashes>) -> Result<(u64, Vec<(TypeId, u64)>)> {
        let hashes = hashes.ok_or_else(|| self.first_unsavable(world))?;
        let groups = Groups::of(self, world, EmptyTables::Keep)?;
        let names = Vec::from_iter(groups.components.iter().map(|entry| hash_name(&entry.schema.name)));
        let mut state = mix(hashes.ids, hashes.values());
        for group in &groups.in_order {
            let components = group.components.iter().map(|&place| names[place as usize]);
            state =
                mix(components.fold(mix(state, group.components.len() as u64), mix), hashes.row_order(&group.tables));
        }
        let mut unordered = 0_u64;
        for (component, hash) in &hashes.indexes {
            if let Role::Saved(entry) = role_of(self, component) {
                unordered = unordered.wrapping_add(hash_pair(hash_name(&entry.schema.name), *hash));
            }
        }
        let mut resources = Vec::new();
        for (resource, entry) in saved_resources(self, world)? {
            let hash_afresh =
                || resource_column(entry, world).mix_resource(hash_name(&entry.schema.name), self.max_depth);
            let hash = saving::resource_hash(world, resource, self.serial).map_or_else(hash_afresh, Ok)?;
            state = mix(state, hash);
            resources.push((resource, hash));
        }
        Ok((mix(state, unordered), resources))
    }

    /// The error for a world in which some value has failed to serialize. `checksum` names the entity and the cause.
    pub(crate) fn first_unsavable(&self, world: &World) -> SaveError {
        let passing = || SaveErrorKind::Unsavable.because("a value's `Serialize` failed, and then didn't");
        self.checksum(world).err().unwrap_or_else(passing)
    }
}

fn hash_name(name: &str) -> u64 {
    xxh3_64(name.as_bytes())
}
