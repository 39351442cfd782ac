//! `Registry::apply_delta`: reads a delta into a `WorldPatch`.

use super::lists::{Ids, join};
use super::records::{self, Delta, SIGNATURE, Tables, damaged};
use super::skipped::keep_skipped;
use crate::catalog::{Catalog, Entry};
use crate::error::{Result, SaveError, SaveErrorKind, without_remedy};
use crate::grouping::{EmptyTables, Groups};
use crate::limits::check_size;
use crate::registry::Registry;
use ecs_core::__private::saving::{Layout, WorldPatch};
use ecs_core::World;
use ecs_core::raw::{self, ComponentType};
use xxhash_rust::xxh3::xxh3_64;

impl Registry {
    /// Makes `base` into the world that [`delta`](Self::delta) compared it with, so that their
    /// [fingerprints](Self::fingerprint) are equal. Readers see only what differed, as ordinary changes. No hook runs.
    ///
    /// A base with another fingerprint, or a damaged byte, is an error that changes nothing.
    pub fn apply_delta(&self, base: &mut World, bytes: &[u8]) -> Result<(), SaveError> {
        check_size(bytes.len() as u64, self.max_bytes)?;
        let delta = parse(bytes)?;
        if self.fingerprint(base)?.to_le_bytes() != delta.base {
            return Err(SaveErrorKind::WrongBase.because(
                "the delta is for another base: this world has changed (a tick changes its `Time`), missed a delta or \
                 already has this one, or the registries differ. Get a delta from the world as it is, or a whole save",
            ));
        }
        let patch = self.read_patch(&delta, base, bytes.len())?;
        let mut written = Vec::new();
        for (name, version, block) in &delta.resources {
            let Entry { schema, binding } = find(&self.resources, name)?;
            written.push((binding, self.decode(schema, *version, block, &[])?));
        }
        let removed =
            delta.removed_resources.iter().map(|name| find(&self.resources, name)).collect::<Result<Vec<_>>>()?;
        patch.apply(base).map_err(|error| damaged(without_remedy(&error)))?;
        written.into_iter().for_each(|(binding, value)| binding.insert(value, base));
        removed.into_iter().for_each(|entry| entry.binding.remove(base));
        Ok(())
    }

    /// `len` is the number of the delta's bytes.
    fn read_patch(&self, delta: &Delta, base: &World, len: usize) -> Result<WorldPatch> {
        let component = |place: u32| {
            let (name, version) = delta.components.get(place as usize).ok_or_else(|| damaged("it lacks a name"))?;
            Ok((find(&self.components, name)?, *version))
        };
        let component_type = |place| component(place).map(|(entry, _)| entry.binding.component_type().clone());
        let holders = |ids: &Ids| ids.read().filter(|holders| !holders.is_empty()).ok_or_else(bad_list);
        let most_slots = (raw::slot_count(base) as usize).saturating_add(len);
        let mut patch = WorldPatch::default();
        if let Some(layout) = &delta.layout {
            let groups = Groups::of(self, base, EmptyTables::Keep)?;
            patch.layout = Some(read_layout(layout, base, &groups, most_slots, &component_type)?);
            keep_skipped(&mut patch, self, base, &groups);
        }
        for (place, ids, block) in &delta.values {
            let ((entry, version), holders) = (component(*place)?, holders(ids)?);
            let column = self.decode_column(entry, version, block, &holders)?;
            patch.values.push((entry.binding.component_type().clone(), holders, column));
        }
        for (place, ids) in &delta.removed {
            patch.removed.push((component_type(*place)?, holders(ids)?));
        }
        for (place, pieces) in &delta.index_orders {
            let component = component_type(*place)?;
            if patch.index_orders.iter().any(|(earlier, _)| *earlier == component) {
                return Err(bad_list());
            }
            let order = join(&raw::index_order(base, &component), pieces, &mut { most_slots }).ok_or_else(bad_list)?;
            patch.index_orders.push((component, order));
        }
        Ok(patch)
    }
}

fn read_layout(
    layout: &records::Layout,
    base: &World,
    groups: &Groups<'_>,
    most_slots: usize,
    component_type: &dyn Fn(u32) -> Result<ComponentType>,
) -> Result<Layout> {
    let room = &mut Some(layout.slots as usize).filter(|&slots| slots <= most_slots).ok_or_else(bad_list)?;
    let free = join(&Vec::from_iter(raw::free_ids(base)), &layout.free, room).ok_or_else(bad_list)?;
    let mut unused = Vec::from_iter(groups.in_order.iter().map(Some));
    let mut take = |table: u32| {
        let group = unused.get_mut(table as usize).and_then(Option::take).ok_or_else(bad_list)?;
        let components = groups.entries(group).into_iter().map(|entry| entry.binding.component_type().clone());
        Ok::<_, SaveError>((Vec::from_iter(components), group.entities()))
    };
    let mut tables = Vec::new();
    for record in &layout.tables {
        match record {
            &Tables::Same { first, count } => {
                (first..first.saturating_add(count)).try_for_each(|table| take(table).map(|it| tables.push(it)))?;
            }
            Tables::Changed { table, rows } => {
                let (components, old) = take(*table)?;
                tables.push((components, join(&old, rows, room).ok_or_else(bad_list)?));
            }
            Tables::New { components, rows } => {
                let components = components.iter().map(|&place| component_type(place)).collect::<Result<_>>()?;
                tables.push((components, rows.read().ok_or_else(bad_list)?));
            }
        }
    }
    Ok(Layout { slots: layout.slots, free, tables })
}

fn parse(bytes: &[u8]) -> Result<Delta> {
    let intact = bytes.split_last_chunk().filter(|(hashed, hash)| xxh3_64(hashed).to_le_bytes() == **hash);
    let cut = || damaged(format_args!("its {} bytes don't match their checksum, or are no delta", bytes.len()));
    let (signature, record) = intact.and_then(|(hashed, _)| hashed.split_first_chunk()).ok_or_else(cut)?;
    match *signature {
        SIGNATURE => postcard::from_bytes(record).map_err(|_| damaged("its records can't be read")),
        [start @ .., _] if SIGNATURE.starts_with(&start) => Err(SaveErrorKind::NewerVersion
            .because("the delta was made by another release; use the same one on both sides, or send a whole save")),
        _ => Err(damaged("it is a save, or another sort of file")),
    }
}

fn find<'a, B: ?Sized>(catalog: &'a Catalog<B>, name: &str) -> Result<&'a Entry<B>> {
    let unknown = || format!("{}; use the same registry on both sides", catalog.unknown(name));
    catalog.by_name(name).ok_or_else(|| SaveErrorKind::Unregistered.because(unknown()))
}

fn bad_list() -> SaveError {
    damaged("a list of entities or tables doesn't fit the base")
}
