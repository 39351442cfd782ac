//! Bindings: type-erased code that takes the values of a component, a resource or an event out of a world, and puts
//! them in.

use crate::value::{Chunked, Decoded, Values, quick_digest};
use ecs_core::__private::saving::{self, HASHED_ROWS, SystemReaders, Unread, ValueSlice, hash_pair};
use ecs_core::raw::{Columns, ComponentType, SpawnBatch, TableView, WorldBuilder};
use ecs_core::{BytesKey, ComponentKey, Entity, Key, Resource, Time, World, WorldError};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use std::any::{Any, TypeId};
use std::marker::PhantomData;
use xxhash_rust::xxh3::xxh3_64;

pub(crate) type SparseValues<'w> = (Vec<&'w [Entity]>, Box<dyn Values + 'w>);

pub(crate) trait ComponentBinding: Send + Sync {
    fn component_type(&self) -> &ComponentType;

    /// The column of each of `tables`, one after another.
    fn values<'w>(&self, tables: &[TableView<'w>]) -> Box<dyn Values + 'w>;

    /// The holders in each of `tables`, and their values. Only a Rust type can be sparse.
    fn sparse_values<'w>(&self, _tables: &[TableView<'w>]) -> Option<SparseValues<'w>> {
        None
    }

    /// The values of `runs`, one after another. Each comes with its holders.
    fn values_in<'w>(&self, runs: &[(&[Entity], ValueSlice<'w>)]) -> Box<dyn Values + 'w>;

    /// The `quick_digest` of each of the `rows` values, or `None` if one fails.
    fn digests(&self, rows: usize, values: ValueSlice<'_>, max_depth: u32) -> Option<Vec<u64>>;

    /// `add_hashes` for `holders` and their values.
    fn hash_rows(
        &self,
        seed: u64,
        holders: &[Entity],
        values: ValueSlice<'_>,
        max_depth: u32,
        sums: &mut [u64],
    ) -> Option<()>;

    fn add_column(&self, values: Decoded, columns: &mut Columns) -> Result<(), WorldError>;

    fn add_to_batch(&self, values: Decoded, batch: &mut SpawnBatch) -> Result<(), WorldError>;

    /// Inserts the one value of `values`.
    fn insert(&self, values: Decoded, world: &mut World, entity: Entity) -> Result<(), WorldError>;

    /// See [`ComponentType::map_entities`]. Only a Rust type can have such ids.
    fn map_entities(&self, _values: &mut Decoded, _map: &mut dyn FnMut(Entity) -> Entity) {}

    /// See [`WorldBuilder::allow_dead_targets`]. Only a Rust type can be a relation.
    fn allow_dead_targets(&self, _builder: &mut WorldBuilder, _holders: &[Entity]) {}
}

pub(crate) trait ResourceBinding: Send + Sync {
    /// The resource, which the world has, as one row.
    fn values<'w>(&self, world: &'w World) -> Box<dyn Values + 'w>;

    fn insert(&self, values: Decoded, world: &mut World);

    fn remove(&self, world: &mut World);

    fn resource_type(&self) -> TypeId;
}

pub(crate) trait EventBinding: Send + Sync {
    fn values<'w>(&self, events: &[&'w dyn Any]) -> Box<dyn Values + 'w>;

    /// See `saving::resume_events`. `values` has one for each event of `unread`, or is `None` if there are none.
    fn resume(&self, world: &mut World, systems: &[SystemReaders<'_>], values: Option<Decoded>, unread: Unread<()>);

    fn trigger(&self, world: &mut World, entity: Entity, values: Decoded, is_due: bool);
}

/// Does what a `saving::RowHasher` does, with a hash of `seed`, each holder and the `digest` of its value.
#[inline(always)]
fn add_hashes<T>(
    seed: u64,
    holders: &[Entity],
    values: &[T],
    digest: impl Fn(&T) -> Option<u64>,
    sums: &mut [u64],
) -> Option<()> {
    for ((holders, values), sum) in holders.chunks(HASHED_ROWS).zip(values.chunks(HASHED_ROWS)).zip(sums) {
        let mut own = *sum;
        for (holder, value) in holders.iter().zip(values) {
            own = own.wrapping_add(hash_pair(holder.to_bits(), digest(value)? ^ seed));
        }
        *sum = own;
    }
    Some(())
}

fn typed<'w, T: 'static>(values: ValueSlice<'w>) -> &'w [T] {
    values.as_slice().expect("a binding gets only the values of its own component")
}

fn unpack<T: 'static>(values: Decoded) -> Vec<T> {
    *values.downcast().expect("the registry checks the type that each decoder gives")
}

/// A Rust type or a [`ComponentKey`].
pub(crate) struct Typed<T> {
    component: ComponentType,
    add: Box<dyn Fn(&mut SpawnBatch, T) + Send + Sync>,
    insert: Box<dyn Fn(&mut World, Entity, T) -> Result<(), WorldError> + Send + Sync>,
    allow_dead_targets: fn(&mut WorldBuilder, &[Entity]),
}

impl<T: ecs_core::Component> Typed<T> {
    pub fn component() -> Self {
        Self {
            component: ComponentType::of::<T>(),
            add: Box::new(|batch, value| _ = batch.add(value)),
            insert: Box::new(World::insert),
            allow_dead_targets: WorldBuilder::allow_dead_targets::<T>,
        }
    }
}

impl<T: Clone + Send + Sync + 'static> Typed<T> {
    pub fn key(key: ComponentKey<T>) -> Self {
        let same_key = key.clone();
        Self {
            component: key.component_type(),
            add: Box::new(move |batch, value| _ = batch.add_by_key(&key, value)),
            insert: Box::new(move |world, entity, value| world.insert_by_key(entity, &same_key, value)),
            allow_dead_targets: |_, _| {},
        }
    }
}

impl<T: Serialize + DeserializeOwned + Send + Sync + 'static> ComponentBinding for Typed<T> {
    fn component_type(&self) -> &ComponentType {
        &self.component
    }

    fn values<'w>(&self, tables: &[TableView<'w>]) -> Box<dyn Values + 'w> {
        Box::new(Chunked::new(tables.iter().filter_map(|table| table.column::<T>(&self.component)).flatten()))
    }

    fn sparse_values<'w>(&self, tables: &[TableView<'w>]) -> Option<SparseValues<'w>> {
        let (holders, values): (_, Vec<_>) = tables.iter().flat_map(|table| table.sparse_column::<T>()).unzip();
        Some((holders, Box::new(Chunked::new(values))))
    }

    fn values_in<'w>(&self, runs: &[(&[Entity], ValueSlice<'w>)]) -> Box<dyn Values + 'w> {
        Box::new(Chunked::new(runs.iter().map(|&(_, values)| typed::<T>(values))))
    }

    fn digests(&self, _rows: usize, values: ValueSlice<'_>, max_depth: u32) -> Option<Vec<u64>> {
        typed::<T>(values).iter().map(|value| quick_digest(value, max_depth)).collect()
    }

    fn hash_rows(
        &self,
        seed: u64,
        holders: &[Entity],
        values: ValueSlice<'_>,
        max_depth: u32,
        sums: &mut [u64],
    ) -> Option<()> {
        add_hashes(seed, holders, typed::<T>(values), |value| quick_digest(value, max_depth), sums)
    }

    fn add_column(&self, values: Decoded, columns: &mut Columns) -> Result<(), WorldError> {
        columns.push(&mut unpack::<T>(values));
        Ok(())
    }

    fn add_to_batch(&self, values: Decoded, batch: &mut SpawnBatch) -> Result<(), WorldError> {
        unpack(values).into_iter().for_each(|value| (self.add)(batch, value));
        Ok(())
    }

    fn insert(&self, values: Decoded, world: &mut World, entity: Entity) -> Result<(), WorldError> {
        unpack(values).into_iter().try_for_each(|value| (self.insert)(world, entity, value))
    }

    fn map_entities(&self, values: &mut Decoded, map: &mut dyn FnMut(Entity) -> Entity) {
        let values: &mut Vec<T> = values.downcast_mut().expect("the registry checks the type that each decoder gives");
        values.iter_mut().for_each(|value| self.component.map_entities(value, map));
    }

    fn allow_dead_targets(&self, builder: &mut WorldBuilder, holders: &[Entity]) {
        (self.allow_dead_targets)(builder, holders);
    }
}

/// A [`BytesKey`], whose values are stored as `Vec<u8>`.
pub(crate) struct Bytes {
    key: BytesKey,
    component: ComponentType,
}

impl Bytes {
    pub fn new(key: BytesKey) -> Self {
        Self { component: key.component_type(), key }
    }

    fn rows<'w>(&self, count: usize, values: ValueSlice<'w>) -> impl Iterator<Item = &'w [u8]> + use<'w> {
        self.split(count, values.as_bytes().expect("the values are those of the key"))
    }

    /// The `count` values in `bytes`. Their size may be 0, which `chunks` refuses.
    fn split<'w>(&self, count: usize, bytes: &'w [u8]) -> impl Iterator<Item = &'w [u8]> + use<'w> {
        let size = self.key.layout().size();
        (0..count).map(move |row| &bytes[row * size..][..size])
    }
}

impl ComponentBinding for Bytes {
    fn component_type(&self) -> &ComponentType {
        &self.component
    }

    fn values<'w>(&self, tables: &[TableView<'w>]) -> Box<dyn Values + 'w> {
        let rows_of = |table: &TableView<'w>| -> Vec<Vec<u8>> {
            let chunks = table.bytes(&self.component).into_iter().flatten().zip(table.entities());
            chunks.flat_map(|(bytes, ids)| self.split(ids.len(), bytes)).map(<[u8]>::to_vec).collect()
        };
        Box::new(Chunked::new(tables.iter().map(rows_of)))
    }

    fn values_in<'w>(&self, runs: &[(&[Entity], ValueSlice<'w>)]) -> Box<dyn Values + 'w> {
        let rows = runs.iter().flat_map(|&(holders, values)| self.rows(holders.len(), values));
        Box::new(Chunked::new([Vec::from_iter(rows.map(<[u8]>::to_vec))]))
    }

    fn digests(&self, rows: usize, values: ValueSlice<'_>, _max_depth: u32) -> Option<Vec<u64>> {
        Some(self.rows(rows, values).map(xxh3_64).collect())
    }

    fn hash_rows(
        &self,
        seed: u64,
        holders: &[Entity],
        values: ValueSlice<'_>,
        _max_depth: u32,
        sums: &mut [u64],
    ) -> Option<()> {
        add_hashes(seed, holders, &Vec::from_iter(self.rows(holders.len(), values)), |row| Some(xxh3_64(row)), sums)
    }

    fn add_column(&self, values: Decoded, columns: &mut Columns) -> Result<(), WorldError> {
        let (rows, size) = (unpack::<Vec<u8>>(values), self.key.layout().size());
        match rows.iter().find(|row| row.len() != size) {
            Some(row) => Err(WorldError::Invalid(format!("it has {} bytes, and its key takes {size}", row.len()))),
            None => columns.push_bytes(&self.key, rows.len(), &rows.concat()),
        }
    }

    fn add_to_batch(&self, values: Decoded, batch: &mut SpawnBatch) -> Result<(), WorldError> {
        unpack::<Vec<u8>>(values).iter().try_for_each(|bytes| batch.add_bytes(&self.key, bytes).map(drop))
    }

    fn insert(&self, values: Decoded, world: &mut World, entity: Entity) -> Result<(), WorldError> {
        unpack::<Vec<u8>>(values).iter().try_for_each(|bytes| world.insert_bytes(entity, &self.key, bytes))
    }
}

/// A resource that serializes itself.
pub(crate) struct SerdeResource<R>(pub PhantomData<R>);

impl<R: Resource + Serialize + DeserializeOwned> ResourceBinding for SerdeResource<R> {
    fn values<'w>(&self, world: &'w World) -> Box<dyn Values + 'w> {
        Box::new(Chunked::new([std::slice::from_ref(world.resource::<R>())]))
    }

    fn insert(&self, values: Decoded, world: &mut World) {
        unpack::<R>(values).into_iter().for_each(|value| world.insert_resource(value));
    }

    fn remove(&self, world: &mut World) {
        world.remove_resource::<R>();
    }

    fn resource_type(&self) -> TypeId {
        TypeId::of::<R>()
    }
}

pub(crate) struct SerdeEvent<E>(pub PhantomData<E>);

impl<E: Serialize + DeserializeOwned + Send + Sync + 'static> EventBinding for SerdeEvent<E> {
    fn values<'w>(&self, events: &[&'w dyn Any]) -> Box<dyn Values + 'w> {
        Box::new(Chunked::new(events.iter().filter_map(|event| event.downcast_ref::<E>()).map(std::slice::from_ref)))
    }

    fn resume(&self, world: &mut World, systems: &[SystemReaders<'_>], values: Option<Decoded>, unread: Unread<()>) {
        let Unread { events, readers, limit } = unread;
        let events = values.into_iter().flat_map(unpack::<E>).zip(events.into_iter().map(|((), tick)| tick)).collect();
        saving::resume_events(world, systems, Unread { events, readers, limit });
    }

    fn trigger(&self, world: &mut World, entity: Entity, values: Decoded, is_due: bool) {
        unpack::<E>(values).into_iter().for_each(|event| saving::push_trigger(world, entity, event, is_due));
    }
}

/// [`Time`], which is stored as a [`Clock`].
pub(crate) struct TimeBinding;

impl ResourceBinding for TimeBinding {
    fn values<'w>(&self, world: &'w World) -> Box<dyn Values + 'w> {
        Box::new(Chunked::new([vec![Clock(*world.resource())]]))
    }

    fn insert(&self, values: Decoded, world: &mut World) {
        unpack::<Clock>(values).into_iter().for_each(|clock| world.insert_resource(clock.0));
    }

    fn remove(&self, world: &mut World) {
        world.remove_resource::<Time>();
    }

    fn resource_type(&self) -> TypeId {
        TypeId::of::<Time>()
    }
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(try_from = "ClockFields", into = "ClockFields")]
pub(crate) struct Clock(Time);

#[derive(Serialize, Deserialize)]
struct ClockFields {
    rate: f64,
    tick: u64,
}

impl From<Clock> for ClockFields {
    fn from(Clock(time): Clock) -> Self {
        Self { rate: time.rate(), tick: time.tick() }
    }
}

impl TryFrom<ClockFields> for Clock {
    type Error = &'static str;

    fn try_from(ClockFields { rate, tick }: ClockFields) -> Result<Self, Self::Error> {
        Time::try_new(rate).map(|time| Self(time.at_tick(tick))).ok_or("the rate is not from 0.001 to 1,000,000 Hz")
    }
}
