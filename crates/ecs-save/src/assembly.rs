//! `Assembly`: builds a world from the tables, sparse values, resources and indexes that either format has read.

use crate::binding::ComponentBinding;
use crate::catalog::{Catalog, Decoder, Entry, Schema};
use crate::contents::Slots;
use crate::error::{Result, SaveError, SaveErrorKind, damaged, inconsistent};
use crate::registry::{CHILD_OF, LINK, Registry};
use crate::states;
use crate::value::{Decoded, Fault, Rules, Source};
use ecs_core::raw::{Columns, WorldBuilder};
use ecs_core::{Entity, World};
use std::collections::BTreeSet;
use std::fmt::Display;

/// A type as a file names it, with the version that was saved.
pub(crate) type Saved<'a> = (&'a str, u32);

/// Says where in the file a fault is. Only text has lines.
pub(crate) type Locate<'a> = &'a dyn Fn(Source<'_>, &Fault, SaveError) -> SaveError;

pub(crate) struct Assembly<'a> {
    registry: &'a Registry,
    locate: Locate<'a>,
    builder: WorldBuilder,
    retired: Vec<u32>,
    /// The names in the save's own list of indexes.
    indexed: BTreeSet<&'a str>,
    /// A reader for each column of the current table, or `None` where it is discarded.
    table: Vec<Option<Reader<'a, dyn ComponentBinding>>>,
    /// The indexed components of the current table whose saved values need not have had live targets.
    unchecked: Vec<&'a dyn ComponentBinding>,
    columns: Columns,
    resources: Vec<Box<dyn FnOnce(&mut World) + 'a>>,
    resource_names: BTreeSet<&'a str>,
}

struct Reader<'a, B: ?Sized> {
    entry: &'a Entry<B>,
    decoder: &'a Decoder,
}

impl<'a> Assembly<'a> {
    /// `alive` must be no more than the file has room for.
    pub fn new(
        registry: &'a Registry,
        slots: Slots,
        alive: u64,
        indexed: BTreeSet<&'a str>,
        locate: Locate<'a>,
    ) -> Result<Self> {
        let Slots { count, free, retired } = slots;
        let listed = alive + free.len() as u64 + retired.len() as u64;
        if listed != u64::from(count) {
            return Err(damaged(format_args!(
                "it has {count} entity slots, but lists {listed} as live, free or retired"
            )));
        }
        let builder = WorldBuilder::new(count, &free).map_err(inconsistent)?;
        let (table, unchecked, columns, resources, resource_names) = Default::default();
        Ok(Self { registry, locate, builder, retired, indexed, table, unchecked, columns, resources, resource_names })
    }

    pub fn add_resource(&mut self, saved: Saved<'_>, source: Source<'_>) -> Result<()> {
        let Some(Reader { entry, decoder }) = self.reader(&self.registry.resources, saved)? else { return Ok(()) };
        if !self.resource_names.insert(&entry.schema.name) {
            return Err(damaged(format_args!("it has the resource `{}` twice", entry.schema.name)));
        }
        let values = self.decode(&entry.schema, decoder, source, |_| "resource".into())?;
        self.resources.push(Box::new(|world| entry.binding.insert(values, world)));
        Ok(())
    }

    pub fn next_table<'n>(&mut self, components: impl IntoIterator<Item = Saved<'n>>, is_empty: bool) -> Result<()> {
        let catalog = &self.registry.components;
        let mut types = Vec::new();
        self.table.clear();
        self.unchecked.clear();
        for saved in components {
            // An empty table only keeps a place in the order. It needs no decoder, nor a type that is gone.
            let entry = if is_empty {
                let Some(entry) = catalog.by_name(saved.0) else { return Ok(()) };
                Some(entry)
            } else {
                self.table.push(self.reader(catalog, saved)?);
                self.table.last().and_then(Option::as_ref).map(|reader| reader.entry)
            };
            if let Some(Entry { schema, binding }) = entry {
                if types.contains(binding.component_type()) {
                    return Err(damaged(format_args!("a table has the component `{}` twice", schema.name)));
                }
                types.push(binding.component_type().clone());
                if binding.component_type().is_indexed() && !self.had_live_targets(saved, schema) {
                    self.unchecked.push(&**binding);
                }
            }
        }
        self.builder.next_table(&types).map_err(inconsistent)
    }

    /// Adds rows to the current table, with a source for each of its components.
    pub fn add_rows<'s>(&mut self, entities: &[Entity], sources: impl IntoIterator<Item = Source<'s>>) -> Result<()> {
        for (reader, source) in self.table.iter().zip(sources) {
            let Some(Reader { entry: Entry { schema, binding }, decoder }) = reader else { continue };
            let values = self.decode(schema, *decoder, source, |row| describe_holder(entities, row))?;
            binding.add_column(values, &mut self.columns).map_err(|cause| mismatch(schema, cause))?;
        }
        self.builder.add_rows(entities, &mut self.columns).map_err(inconsistent)?;
        self.unchecked.iter().for_each(|binding| binding.allow_dead_targets(&mut self.builder, entities));
        Ok(())
    }

    /// Gives `holders` the values of a component that was saved as sparse. Call it after the last `add_rows`.
    pub fn add_sparse(&mut self, saved: Saved<'_>, holders: &[Entity], source: Source<'_>) -> Result<()> {
        let Some(reader) = self.reader(&self.registry.components, saved)? else { return Ok(()) };
        let Entry { schema, binding } = reader.entry;
        let values = self.decode(schema, reader.decoder, source, |row| describe_holder(holders, row))?;
        binding.add_column(values, &mut self.columns).map_err(|cause| mismatch(schema, cause))?;
        self.builder.add_component(binding.component_type(), holders, &mut self.columns).map_err(inconsistent)?;
        if binding.component_type().is_indexed() && !self.had_live_targets(saved, schema) {
            binding.allow_dead_targets(&mut self.builder, holders);
        }
        Ok(())
    }

    /// Restores the order of the holders of the indexed component `name`. Call it once all values are added.
    pub fn order_index(&mut self, name: &str, holders: &[Entity]) -> Result<()> {
        let component = self.registry.components.by_name(name).map(|entry| entry.binding.component_type());
        match component.filter(|component| component.is_indexed()) {
            Some(component) => self.builder.order_index(component, holders).map_err(inconsistent),
            None => Ok(()),
        }
    }

    pub fn finish(self) -> Result<World> {
        let mut world = self.builder.finish().map_err(inconsistent)?;
        if !self.retired.is_empty() && !are_retired(&self.retired, &world) {
            return Err(damaged("its retired slots are not those that are neither live nor free"));
        }
        self.resources.into_iter().for_each(|insert| insert(&mut world));
        Ok(world)
    }

    /// Whether a dead target shows damage. It doesn't if a migration gave it, or if the type was no
    /// relation when it was saved, since a plain [`Entity`] may outlive what it names.
    fn had_live_targets(&self, (name, version): Saved<'_>, schema: &Schema) -> bool {
        [CHILD_OF, LINK].contains(&name) || (version == schema.version && self.indexed.contains(name))
    }

    fn reader<B: ?Sized>(&self, catalog: &'a Catalog<B>, (name, version): Saved<'_>) -> Result<Option<Reader<'a, B>>> {
        match catalog.by_name(name) {
            Some(entry) => Ok(Some(Reader { entry, decoder: entry.schema.decoder_for(version)? })),
            None if self.registry.discarded.contains(name) => Ok(None),
            None if let Some(state) = states::state_of_name(name) => {
                Err(SaveErrorKind::Unregistered.because(format_args!(
                    "unknown state `{state}`; register it with `state`, give it to `renamed_from` if it has a new \
                     name, or `discard` it"
                )))
            }
            None => Err(catalog.unknown_in_save(name)),
        }
    }

    fn decode(
        &self,
        schema: &Schema,
        decoder: &Decoder,
        source: Source<'_>,
        holder: impl Fn(usize) -> String,
    ) -> Result<Decoded> {
        let rules = match source {
            Source::Json(_) => self.registry.json_rules(),
            Source::Block { .. } => Rules::for_saves(self.registry.max_depth),
        };
        decoder(source, rules)
            .map_err(|fault| (self.locate)(source, &fault, mismatch(schema, &fault.cause).about(holder(fault.row))))
    }
}

pub(crate) fn describe_holder(entities: &[Entity], row: usize) -> String {
    entities.get(row).map_or_else(String::new, |entity| format!("entity {entity}"))
}

/// `world` may have more retired slots than were `listed`, if loading despawned the holder of a relation.
fn are_retired(listed: &[u32], world: &World) -> bool {
    let retired = Slots::of(world).retired;
    listed.is_sorted_by(|a, b| a < b) && listed.iter().all(|slot| retired.binary_search(slot).is_ok())
}

pub(crate) fn mismatch(Schema { name, type_name, .. }: &Schema, cause: impl Display) -> SaveError {
    SaveErrorKind::Mismatch.because(format_args!(
        "`{name}` doesn't fit `{type_name}`: {cause}. If the type has changed, raise its `version` and `migrate` it"
    ))
}
