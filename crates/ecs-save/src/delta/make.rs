//! `Registry::delta`: compares two worlds.

use super::lists::{Ids, Splitter};
use super::records::{Delta, Layout, SIGNATURE, Tables};
use crate::binding::ComponentBinding;
use crate::catalog::Entry;
use crate::contents::{Column, resource_column, saved_resources};
use crate::error::{Result, SaveError};
use crate::grouping::{EmptyTables, Groups};
use crate::limits::check_size;
use crate::registry::Registry;
use ecs_core::__private::saving::{self, ValueSlice};
use ecs_core::{Entity, World, raw};
use hashbrown::HashMap;
use std::collections::BTreeMap;
use std::slice;
use xxhash_rust::xxh3::xxh3_64;

type Component<'a> = &'a Entry<dyn ComponentBinding>;

impl Registry {
    /// The bytes that make `base` into `world`, for [`apply_delta`](Self::apply_delta). Their number follows what
    /// differs. Either world may be a snapshot. It fails as [`save`](Self::save) does.
    ///
    /// ```
    /// # use {ecs_core::*, ecs_save::*};
    /// # #[derive(Component, Clone, Debug, PartialEq, serde::Serialize, serde::Deserialize)] struct Health(i32);
    /// # let mut registry = Registry::new();
    /// # registry.component::<Health>("health");
    /// let mut world = World::new();
    /// let ships = world.spawn_batch((0..10_000).map(Health));
    /// let mut copy = world.fork()?;
    ///
    /// world.insert(ships[7], Health(-1))?;
    /// let delta = registry.delta(&copy, &world)?;
    /// assert!(delta.len() < 64);
    /// registry.apply_delta(&mut copy, &delta)?;
    /// assert_eq!(copy.get(ships[7]), Some(&Health(-1)));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn delta(&self, base: &World, world: &World) -> Result<Vec<u8>, SaveError> {
        let delta = Delta { base: self.fingerprint_afresh(base)?.to_le_bytes(), ..Delta::default() };
        let mut maker =
            Maker { registry: self, base, world, delta, places: HashMap::new(), splitter: Splitter::default() };
        maker.compare().map_err(|error| error.with_names(world))?;
        let mut bytes =
            postcard::to_extend(&maker.delta, SIGNATURE.to_vec()).expect("records can be written to memory");
        bytes.extend(xxh3_64(&bytes).to_le_bytes());
        check_size(bytes.len() as u64, self.max_bytes).map(|()| bytes)
    }
}

struct Maker<'a> {
    registry: &'a Registry,
    base: &'a World,
    world: &'a World,
    delta: Delta,
    /// The places in `Delta::components`, by name.
    places: HashMap<&'a str, u32>,
    splitter: Splitter,
}

impl<'a> Maker<'a> {
    fn compare(&mut self) -> Result<()> {
        let old = Groups::of(self.registry, self.base, EmptyTables::Keep)?;
        let new = Groups::of(self.registry, self.world, EmptyTables::Keep)?;
        self.delta.layout = self.compare_layouts(&old, &new);
        let components = old.components.iter().chain(&new.components).map(|&entry| (&entry.schema.name, entry));
        BTreeMap::from_iter(components).into_values().try_for_each(|component| self.compare_component(component))?;
        self.compare_resources()
    }

    fn place(&mut self, Entry { schema, .. }: Component<'a>) -> u32 {
        *self.places.entry(&schema.name).or_insert_with(|| {
            self.delta.components.push((schema.name.clone(), schema.version));
            self.delta.components.len() as u32 - 1
        })
    }

    fn compare_layouts(&mut self, old: &Groups<'a>, new: &Groups<'a>) -> Option<Layout> {
        let names = |entries: Vec<Component<'a>>| Vec::from_iter(entries.into_iter().map(|entry| &entry.schema.name));
        let by_names: HashMap<_, u32> = old.in_order.iter().map(|group| names(old.entries(group))).zip(0..).collect();
        let mut tables = Vec::new();
        for group in &new.in_order {
            let rows = group.entities();
            let Some(&table) = by_names.get(&names(new.entries(group))) else {
                let components = new.entries(group).into_iter().map(|entry| self.place(entry)).collect();
                tables.push(Tables::New { components, rows: Ids::new(&rows) });
                continue;
            };
            match (old.in_order[table as usize].entities(), tables.last_mut()) {
                (base, _) if base != rows => {
                    tables.push(Tables::Changed { table, rows: self.splitter.split(&base, &rows) })
                }
                (_, Some(Tables::Same { first, count })) if *first + *count == table => *count += 1,
                _ => tables.push(Tables::Same { first: table, count: 1 }),
            }
        }
        let [(old_slots, old_free), (slots, free)] =
            [self.base, self.world].map(|world| (raw::slot_count(world), Vec::from_iter(raw::free_ids(world))));
        let has_same_tables = match tables[..] {
            [] => old.in_order.is_empty(),
            [Tables::Same { count, .. }] => count as usize == old.in_order.len(),
            _ => false,
        };
        let retired = slots as usize - self.world.len() - free.len();
        (!has_same_tables || old_slots != slots || old_free != free).then(|| {
            let padding = vec![0; retired.min(slots.saturating_sub(old_slots) as usize)];
            Layout { slots, padding, free: self.splitter.split(&old_free, &free), tables }
        })
    }

    fn compare_component(&mut self, component: Component<'a>) -> Result<()> {
        let (binding, component_type) = (&component.binding, component.binding.component_type());
        let old_runs = saving::runs(self.base, component_type);
        let written = self.written(&**binding, &old_runs).ok_or_else(|| self.registry.first_unsavable(self.world))?;
        if !written.is_empty() {
            let value = |entity| {
                (slice::from_ref(entity), saving::value(self.world, *entity, component_type).expect("it is a holder"))
            };
            let block = self.registry.encode_column(component, &Vec::from_iter(written.iter().map(value)))?;
            let place = self.place(component);
            self.delta.values.push((place, Ids::new(&written), block));
        }
        if saving::is_sparse(component_type) {
            let has_lost =
                |&it: &Entity| self.world.contains(it) && saving::value(self.world, it, component_type).is_none();
            let lost = Vec::from_iter(old_runs.iter().flat_map(|run| run.0).copied().filter(has_lost));
            if !lost.is_empty() {
                let place = self.place(component);
                self.delta.removed.push((place, Ids::new(&lost)));
            }
        }
        if component_type.is_indexed() {
            let [old, new] = [self.base, self.world].map(|world| raw::index_order(world, component_type));
            if !written.is_empty() || old != new {
                let place = self.place(component);
                self.delta.index_orders.push((place, self.splitter.split(&old, &new)));
            }
        }
        Ok(())
    }

    /// The holders whose value is new or differs, in row order. `None` if a value fails to serialize.
    fn written(&self, binding: &dyn ComponentBinding, old_runs: &[(&[Entity], ValueSlice<'_>)]) -> Option<Vec<Entity>> {
        let by_first: HashMap<Entity, _> = old_runs.iter().map(|run| (run.0[0], *run)).collect();
        let digests = |rows: usize, values| binding.digests(rows, values, self.registry.max_depth);
        let mut written = Vec::new();
        for (holders, values) in saving::runs(self.world, binding.component_type()) {
            // Most rows are where they were, and then need no lookup.
            let (old_holders, old_digests) = match by_first.get(&holders[0]) {
                Some(&(old, old_values)) if old_values.address() == values.address() && old == holders => continue,
                Some(&(old, old_values)) => (old, digests(old.len(), old_values)?),
                None => (&[][..], Vec::new()),
            };
            for (row, (&holder, digest)) in holders.iter().zip(digests(holders.len(), values)?).enumerate() {
                let old = match old_holders.get(row) == Some(&holder) {
                    true => Some(old_digests[row]),
                    false => saving::value(self.base, holder, binding.component_type())
                        .and_then(|old| digests(1, old)?.pop()),
                };
                written.extend((old != Some(digest)).then_some(holder));
            }
        }
        Some(written)
    }

    fn compare_resources(&mut self) -> Result<()> {
        let max_depth = self.registry.max_depth;
        let digest = |column: &Column<'_>| column.mix_resource(0, max_depth);
        let old = saved_resources(self.registry, self.base)?.into_iter().map(|(_, entry)| (&entry.schema.name, entry));
        let mut old = BTreeMap::from_iter(old);
        for (_, entry) in saved_resources(self.registry, self.world)? {
            let (column, before) = (resource_column(entry, self.world), old.remove(&entry.schema.name));
            if before.map(|entry| digest(&resource_column(entry, self.base))).transpose()? != Some(digest(&column)?) {
                let block = self.registry.encode_resource(entry, self.world)?;
                self.delta.resources.push((entry.schema.name.clone(), entry.schema.version, block));
            }
        }
        self.delta.removed_resources = old.into_keys().cloned().collect();
        Ok(())
    }
}
