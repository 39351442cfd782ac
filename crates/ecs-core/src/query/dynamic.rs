//! Queries that are built at run time.

use super::access::{Access, Condition};
use super::borrows::ColumnBorrows;
use crate::component::{Component, ComponentType, Identity};
use crate::error::Result;
use crate::storage::{ComponentId, Storage, Table, Writer};
use crate::value::{Values, ValuesMut};
use crate::{Disabled, Entity, Key, WorldError};
use alloc::string::String;
use alloc::sync::Arc;
use alloc::vec::Vec;
use alloc::{borrow::Cow, format};
use core::any::type_name;
use core::fmt;

const MAX_COLUMNS: usize = u128::BITS as usize;

/// A component in a [`DynamicQuery`]: a key, the name of one, or a Rust type.
#[derive(Clone, Debug)]
pub struct DynamicTerm {
    identity: Identity,
    /// A bare name takes whatever type the world has for it.
    component: Option<ComponentType>,
}

impl DynamicTerm {
    /// The Rust type `T`.
    pub fn of<T: Component>() -> Self {
        ComponentType::of::<T>().into()
    }

    /// Unknown if the name holds another type.
    fn id(&self, storage: &Storage) -> ComponentId {
        match &self.component {
            Some(component) => storage.registry().checked_id(component).unwrap_or(ComponentId::UNKNOWN),
            None => storage.registry().id(&self.identity),
        }
    }
}

impl From<ComponentType> for DynamicTerm {
    fn from(component: ComponentType) -> Self {
        Self { identity: component.0.identity.clone(), component: Some(component) }
    }
}

impl<K: Key> From<&K> for DynamicTerm {
    fn from(key: &K) -> Self {
        key.component_type().into()
    }
}

impl From<&str> for DynamicTerm {
    fn from(name: &str) -> Self {
        String::from(name).into()
    }
}

impl From<String> for DynamicTerm {
    fn from(name: String) -> Self {
        Self { identity: Identity::Key(Cow::Owned(name)), component: None }
    }
}

/// A query built at run time. Its columns are numbered in the order of the `read` and `write`
/// calls, of which there may be 128.
///
/// ```
/// # use ecs_core::*;
/// let (position, speed) = (ComponentKey::<f32>::new("position"), ComponentKey::<f32>::new("speed"));
/// let mut world = World::new();
/// let ball = world.spawn(());
/// world.insert_by_key(ball, &position, 1.0)?;
/// world.insert_by_key(ball, &speed, 2.0)?;
///
/// let query = DynamicQuery::new().write(&position).read("speed").without("frozen");
/// for mut chunk in world.query_dynamic_mut(&query)? {
///     let (positions, speeds) = (chunk.write::<f32>(0)?, chunk.read::<f32>(1)?);
///     positions.iter_mut().zip(speeds).for_each(|(position, speed)| *position += speed);
/// }
/// assert_eq!(world.get_by_key(ball, &position), Some(&3.0));
/// # Ok::<(), WorldError>(())
/// ```
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct DynamicQuery {
    /// Each with whether it is written.
    columns: Vec<(DynamicTerm, bool)>,
    /// Each with whether it must be present.
    filters: Vec<(Identity, bool)>,
}

impl DynamicQuery {
    /// A query of every entity that isn't disabled.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a column to read.
    pub fn read(mut self, component: impl Into<DynamicTerm>) -> Self {
        self.columns.push((component.into(), false));
        self
    }

    /// Adds a column to write.
    pub fn write(mut self, component: impl Into<DynamicTerm>) -> Self {
        self.columns.push((component.into(), true));
        self
    }

    /// Keeps the entities that have a component of this name or Rust type.
    pub fn with(mut self, component: impl Into<DynamicTerm>) -> Self {
        self.filters.push((component.into().identity, true));
        self
    }

    /// Keeps the entities that have no component of this name or Rust type.
    pub fn without(mut self, component: impl Into<DynamicTerm>) -> Self {
        self.filters.push((component.into().identity, false));
        self
    }

    /// What the query borrows.
    pub fn access(&self) -> Access {
        let named =
            self.columns.iter().map(|(term, _)| (term.identity.clone(), true)).chain(self.filters.iter().cloned());
        let condition =
            named.fold(Condition::constant(true), |all, (name, has)| all.and(Condition::presence(name, has)));
        Access::columns(self.columns.iter().map(|(term, writes)| (term.identity.clone(), *writes)).collect(), condition)
    }

    fn check(&self, may_write: bool) -> Result<()> {
        if self.columns.len() > MAX_COLUMNS {
            return Err(WorldError::Invalid(format!("a dynamic query has at most {MAX_COLUMNS} columns; split it")));
        }
        for (term, _) in self.columns.iter().filter(|(_, writes)| *writes) {
            let fault = if !may_write {
                "needs `&mut World`; use `query_dynamic_mut`"
            } else if term.component.as_ref().is_some_and(ComponentType::is_indexed) {
                "it is indexed; read it, and replace values with `insert`"
            } else if self.columns.iter().filter(|(other, _)| other.identity == term.identity).count() > 1 {
                "borrows it again; name it once"
            } else {
                continue;
            };
            return Err(WorldError::Invalid(format!("a dynamic query writes `{}`, but {fault}", term.identity.name())));
        }
        Ok(())
    }

    pub(crate) fn reading<'w>(&self, storage: &'w Storage) -> Result<DynamicChunks<'w>> {
        self.check(false)?;
        // SAFETY: it only reads, and whoever writes through a shared storage rules out other readers.
        unsafe { self.chunks(storage, 0) }
    }

    pub(crate) fn writing<'w>(&self, storage: &'w mut Storage) -> Result<DynamicChunks<'w>> {
        // SAFETY: the whole storage is borrowed mutably.
        unsafe { self.chunks(storage, storage.tracking().now()) }
    }

    /// # Safety
    /// The caller has the query's access for `'w`.
    pub(crate) unsafe fn chunks<'w>(&self, storage: &'w Storage, now: u64) -> Result<DynamicChunks<'w>> {
        self.check(true)?;
        let columns = self.column_ids(storage);
        let tables = self.tables(storage, &columns).into_iter();
        Ok(DynamicChunks { storage, now, columns: columns.into(), tables, chunks: None })
    }

    fn column_ids(&self, storage: &Storage) -> Vec<(ComponentId, bool)> {
        self.columns.iter().map(|(term, writes)| (term.id(storage), *writes)).collect()
    }

    fn tables<'w>(&self, storage: &'w Storage, columns: &[(ComponentId, bool)]) -> Vec<&'w Table> {
        let filters = self.filters.iter().map(|(name, has)| (storage.registry().id(name), *has));
        let wanted: Vec<_> = columns.iter().map(|&(id, _)| (id, true)).chain(filters).collect();
        let disabled = storage.registry().id_of::<Disabled>();
        let names_disabled = wanted.iter().any(|&(id, _)| id == disabled);
        let matches = |table: &&Table| {
            wanted.iter().all(|&(id, has)| table.has(id) == has) && (!table.is_disabled || names_disabled)
        };
        storage.tables().iter().filter(matches).collect()
    }

    pub(crate) fn list_borrows<'w>(&self, storage: &'w Storage, borrows: &mut ColumnBorrows<'w>) {
        let columns = self.column_ids(storage);
        self.tables(storage, &columns).into_iter().for_each(|table| borrows.add(storage, table, &columns));
    }
}

/// The chunks that a [`DynamicQuery`] matches, in row order.
#[must_use = "iterators do nothing until they are consumed"]
pub struct DynamicChunks<'w> {
    storage: &'w Storage,
    now: u64,
    columns: Arc<[(ComponentId, bool)]>,
    tables: alloc::vec::IntoIter<&'w Table>,
    chunks: Option<(&'w Table, core::ops::Range<usize>)>,
}

impl<'w> Iterator for DynamicChunks<'w> {
    type Item = DynamicChunk<'w>;

    fn next(&mut self) -> Option<DynamicChunk<'w>> {
        loop {
            if let Some((table, chunks)) = &mut self.chunks
                && let Some(chunk) = chunks.next()
            {
                let (storage, now, columns) = (self.storage, self.now, self.columns.clone());
                return Some(DynamicChunk { storage, now, columns, table, chunk, lent: 0 });
            }
            let table = self.tables.next()?;
            self.chunks = Some((table, 0..table.chunk_count()));
        }
    }

    #[inline]
    fn fold<B, Fold: FnMut(B, Self::Item) -> B>(self, init: B, mut fold: Fold) -> B {
        crate::simd::dispatch(
            #[inline(always)]
            move || {
                let mut folded = init;
                for chunk in self {
                    folded = fold(folded, chunk);
                }
                folded
            },
        )
    }
}

impl fmt::Debug for DynamicChunks<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("DynamicChunks").finish_non_exhaustive()
    }
}

/// One chunk of a [`DynamicQuery`]. Its slices outlive it, so several can be held at once.
pub struct DynamicChunk<'w> {
    storage: &'w Storage,
    now: u64,
    columns: Arc<[(ComponentId, bool)]>,
    table: &'w Table,
    chunk: usize,
    /// A bit for each written column that has been handed out.
    lent: u128,
}

impl<'w> DynamicChunk<'w> {
    /// The entities, one for each row.
    pub fn entities(&self) -> &'w [Entity] {
        self.values(0).as_slice().expect("column 0 holds the ids")
    }

    /// The column numbered `column`, which the query reads.
    pub fn read<T: 'static>(&self, column: usize) -> Result<&'w [T]> {
        let values = self.values(self.place(column, false)?);
        values.as_slice().ok_or_else(|| self.mismatch(column, type_name::<T>()))
    }

    /// Like [`read`](Self::read), for a [`BytesKey`](crate::BytesKey).
    pub fn read_bytes(&self, column: usize) -> Result<&'w [u8]> {
        self.values(self.place(column, false)?).as_bytes().ok_or_else(|| self.mismatch(column, "plain bytes"))
    }

    /// The column numbered `column`, which the query writes. It marks every row changed, and can be
    /// had once from each chunk.
    pub fn write<T: 'static>(&mut self, column: usize) -> Result<&'w mut [T]> {
        self.read_as(column, Values::as_slice::<T>, type_name::<T>())?;
        Ok(self.lend(column)?.into_slice().expect("the type was checked"))
    }

    /// Like [`write`](Self::write), for a [`BytesKey`](crate::BytesKey).
    pub fn write_bytes(&mut self, column: usize) -> Result<&'w mut [u8]> {
        self.read_as(column, Values::as_bytes, "plain bytes")?;
        Ok(self.lend(column)?.into_bytes().expect("the type was checked"))
    }

    /// Checks the type of a written column before anything is marked.
    fn read_as<R>(&self, column: usize, view: fn(Values<'w>) -> Option<R>, given: &str) -> Result<()> {
        view(self.values(self.place(column, true)?)).map(drop).ok_or_else(|| self.mismatch(column, given))
    }

    fn values(&self, place: usize) -> Values<'w> {
        self.table.values(self.chunk, place, 0..self.table.chunk_len(self.chunk))
    }

    /// The table's number for the query's `column`, if it may be had in that way.
    fn place(&self, column: usize, writes: bool) -> Result<usize> {
        let fault = match self.columns.get(column) {
            None => "doesn't exist; columns count from 0, in the order of `read` and `write`",
            Some((_, true)) if !writes => "is written; get it with `write`",
            Some((_, false)) if writes => "is read-only; add it to the query with `write`",
            Some(_) if self.lent >> column & 1 == 1 => "was already taken from this chunk; keep the first slice",
            Some(&(id, _)) => return Ok(self.table.column_of(id).expect("the table matches")),
        };
        Err(WorldError::Invalid(format!("column {column} of the dynamic query {fault}")))
    }

    fn lend(&mut self, column: usize) -> Result<ValuesMut<'w>> {
        let (place, len) = (self.place(column, true)?, self.table.chunk_len(self.chunk));
        self.lent |= 1 << column;
        let writer = Writer { tracking: self.storage.tracking(), now: self.now };
        // SAFETY: the query may write the column and names it once, each chunk is yielded once, and
        // `lent` lets this happen once for it.
        unsafe {
            let page = self.table.write(self.chunk, place, 0..len, writer);
            Ok(ValuesMut::new(page, len, self.table.column(place).value_type))
        }
    }

    fn mismatch(&self, column: usize, given: &str) -> WorldError {
        self.storage.registry().get(self.columns[column].0).mismatch(given.into())
    }
}

impl fmt::Debug for DynamicChunk<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("DynamicChunk").field("rows", &self.entities().len()).finish_non_exhaustive()
    }
}
