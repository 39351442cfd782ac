//! Queries that are built at run time.

use super::access::{Access, Condition};
use super::borrows::ColumnBorrows;
use super::dynamic_chunk::DynamicChunks;
use super::walk::Listed;
use crate::component::{Component, ComponentType, Identity};
use crate::error::Result;
use crate::storage::{Chunk, ComponentId, Storage};
use crate::{Disabled, Key, WorldError};
use alloc::string::String;
use alloc::sync::Arc;
use alloc::vec::Vec;
use alloc::{borrow::Cow, format};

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
    #[inline]
    pub fn access(&self) -> Access {
        let named =
            self.columns.iter().map(|(term, _)| (term.identity.clone(), true)).chain(self.filters.iter().cloned());
        let condition =
            named.fold(Condition::constant(true), |all, (name, has)| all.and(Condition::presence(name, has)));
        Access::columns(self.columns.iter().map(|(term, writes)| (term.identity.clone(), *writes)).collect(), condition)
    }

    #[inline]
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

    #[inline]
    pub(crate) fn reading<'w>(&self, storage: &'w Storage) -> Result<DynamicChunks<'w>> {
        self.check(false)?;
        // SAFETY: it only reads, and whoever writes through a shared storage rules out other readers.
        Ok(unsafe { DynamicChunks::new(storage, 0, self.resolve(storage), None) })
    }

    #[inline]
    pub(crate) fn writing<'w>(&self, storage: &'w mut Storage) -> Result<DynamicChunks<'w>> {
        self.check(true)?;
        // SAFETY: the query is checked, and the whole storage is borrowed mutably.
        Ok(unsafe { DynamicChunks::new(storage, storage.tracking().now(), self.resolve(storage), None) })
    }

    #[inline]
    fn resolve(&self, storage: &Storage) -> Resolved {
        let columns = self.columns.iter().map(|(term, writes)| (term.id(storage), *writes));
        let filters = self.filters.iter().map(|(name, has)| (storage.registry().id(name), *has));
        let terms: Arc<[_]> = columns.chain(filters).collect();
        let disabled = storage.registry().id_of::<Disabled>();
        Resolved {
            names_disabled: terms.iter().any(|&(id, _)| id == disabled),
            terms,
            column_count: self.columns.len(),
        }
    }
}

/// A dynamic query's component ids in one world.
#[derive(Clone, Debug)]
pub(super) struct Resolved {
    /// The columns, each with whether it is written; then the filters, each with whether it must be present.
    terms: Arc<[(ComponentId, bool)]>,
    column_count: usize,
    names_disabled: bool,
}

impl Resolved {
    #[inline]
    pub fn columns(&self) -> &[(ComponentId, bool)] {
        &self.terms[..self.column_count]
    }

    #[inline]
    pub fn matches(&self, chunk: &Chunk) -> bool {
        self.columns().iter().all(|&(id, _)| chunk.has(id))
            && self.terms[self.column_count..].iter().all(|&(id, has)| chunk.has(id) == has)
            && (!chunk.is_disabled || self.names_disabled)
    }
}

/// A [`DynamicQuery`] with the tables that it matches, kept between runs.
#[derive(Debug)]
pub struct DynamicCache {
    query: DynamicQuery,
    /// The layout of the world that the rest is for.
    matched: Option<(u64, Resolved, Vec<(u32, ())>)>,
}

impl DynamicCache {
    /// A cache that has seen no world.
    pub fn new(query: DynamicQuery) -> Self {
        Self { query, matched: None }
    }

    /// The query.
    pub fn query(&self) -> &DynamicQuery {
        &self.query
    }

    #[inline]
    fn refresh(&mut self, storage: &Storage) -> (&Resolved, &Listed<()>) {
        self.matched.take_if(|(layout, ..)| *layout != storage.tables().layout());
        let (_, resolved, tables) = self.matched.get_or_insert_with(|| {
            let resolved = self.query.resolve(storage);
            let matching = storage.tables().iter().filter(|table| resolved.matches(table.first_chunk()));
            let tables = matching.map(|table| (table.chain.first, ())).collect();
            (storage.tables().layout(), resolved, tables)
        });
        (resolved, tables)
    }

    /// # Safety
    /// The caller has the query's access for `'w`.
    #[inline]
    pub(crate) unsafe fn chunks<'w>(&'w mut self, storage: &'w Storage, now: u64) -> Result<DynamicChunks<'w>> {
        self.query.check(true)?;
        let (resolved, tables) = self.refresh(storage);
        // SAFETY: the query is checked; the rest is the caller's promise.
        Ok(unsafe { DynamicChunks::new(storage, now, resolved.clone(), Some(tables)) })
    }

    #[inline]
    pub(crate) fn list_borrows<'w>(&mut self, storage: &'w Storage, borrows: &mut ColumnBorrows<'w>) {
        let (resolved, tables) = self.refresh(storage);
        for &(first, ()) in tables {
            borrows.add(
                storage,
                storage.tables().get(storage.tables().chunks()[first as usize].table),
                resolved.columns(),
            );
        }
    }
}
