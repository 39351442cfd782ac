//! What a dynamic query yields.

use super::dynamic::Resolved;
use super::walk::{Listed, Walk};
use crate::error::Result;
use crate::storage::{Chunk, Storage};
use crate::value::{Values, ValuesMut};
use crate::{Entity, WorldError, simd};
use alloc::format;
use core::any::type_name;
use core::{fmt, iter};

/// The chunks that a [`DynamicQuery`](crate::DynamicQuery) matches, in row order.
#[must_use = "iterators do nothing until they are consumed"]
pub struct DynamicChunks<'w> {
    storage: &'w Storage,
    now: u64,
    query: Resolved,
    walk: Walk<'w, ()>,
}

impl<'w> DynamicChunks<'w> {
    /// # Safety
    /// The query and the list are for this storage, the query names each written column once, no
    /// table is listed twice, and the caller has the query's access for `'w`.
    pub(super) unsafe fn new(storage: &'w Storage, now: u64, query: Resolved, listed: Option<&'w Listed<()>>) -> Self {
        // SAFETY: the caller's promise.
        Self { storage, now, query, walk: unsafe { Walk::new(storage.tables(), listed) } }
    }
}

impl<'w> Iterator for DynamicChunks<'w> {
    type Item = DynamicChunk<'w>;

    #[inline]
    fn next(&mut self) -> Option<DynamicChunk<'w>> {
        let mut chunks = iter::from_fn(|| self.walk.next(|chunk| self.query.matches(chunk).then_some(())));
        let (chunk, ()) = chunks.find(|(chunk, ())| chunk.len() > 0)?;
        Some(DynamicChunk { storage: self.storage, now: self.now, query: self.query.clone(), chunk, lent: 0 })
    }

    #[inline]
    fn fold<B, Fold: FnMut(B, Self::Item) -> B>(self, init: B, fold: Fold) -> B {
        simd::fold(self, init, fold)
    }
}

impl fmt::Debug for DynamicChunks<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("DynamicChunks").finish_non_exhaustive()
    }
}

/// One chunk of a [`DynamicQuery`](crate::DynamicQuery). Its slices outlive it, so several can be held at once.
pub struct DynamicChunk<'w> {
    storage: &'w Storage,
    now: u64,
    query: Resolved,
    chunk: &'w Chunk,
    /// A bit for each written column that has been handed out.
    lent: u128,
}

impl<'w> DynamicChunk<'w> {
    /// The entities, one for each row.
    pub fn entities(&self) -> &'w [Entity] {
        self.chunk.entities()
    }

    /// The column numbered `column`, which the query reads.
    pub fn read<T: 'static>(&self, column: usize) -> Result<&'w [T]> {
        let values = self.values(self.place(column, false)?);
        values.as_slice().inspect(|values| prefetch(values)).ok_or_else(|| self.mismatch(column, type_name::<T>()))
    }

    /// Like [`read`](Self::read), for a [`BytesKey`](crate::BytesKey).
    pub fn read_bytes(&self, column: usize) -> Result<&'w [u8]> {
        self.values(self.place(column, false)?)
            .as_bytes()
            .inspect(|bytes| prefetch(bytes))
            .ok_or_else(|| self.mismatch(column, "plain bytes"))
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
    #[inline]
    fn read_as<T: 'static>(&self, column: usize, view: fn(Values<'w>) -> Option<&'w [T]>, given: &str) -> Result<()> {
        view(self.values(self.place(column, true)?)).map(prefetch).ok_or_else(|| self.mismatch(column, given))
    }

    #[inline]
    fn values(&self, place: usize) -> Values<'w> {
        self.chunk.values(place, 0..self.chunk.len())
    }

    /// The table's number for the query's `column`, if it may be had in that way.
    #[inline]
    fn place(&self, column: usize, writes: bool) -> Result<usize> {
        let fault = match self.query.columns().get(column) {
            None => "doesn't exist; columns count from 0, in the order of `read` and `write`",
            Some((_, true)) if !writes => "is written; get it with `write`",
            Some((_, false)) if writes => "is read-only; add it to the query with `write`",
            Some(_) if self.lent >> column & 1 == 1 => "was already taken from this chunk; keep the first slice",
            Some(&(id, _)) => return Ok(self.chunk.column_of(id).expect("the table matches")),
        };
        Err(WorldError::Invalid(format!("column {column} of the dynamic query {fault}")))
    }

    #[inline]
    fn lend(&mut self, column: usize) -> Result<ValuesMut<'w>> {
        let (place, len) = (self.place(column, true)?, self.chunk.len());
        self.lent |= 1 << column;
        // SAFETY: the query may write the column and names it once, each chunk is yielded once, and
        // `lent` lets this happen once for it.
        unsafe {
            let page = self.chunk.write(place, 0..len, self.now);
            Ok(ValuesMut::new(page.as_ptr(), len, self.chunk.shape.columns[place].value_type))
        }
    }

    #[cold]
    fn mismatch(&self, column: usize, given: &str) -> WorldError {
        self.storage.registry().get(self.query.columns()[column].0).mismatch(given.into())
    }
}

#[inline(always)]
fn prefetch<T>(values: &[T]) {
    simd::prefetch(values.as_ptr(), 0..values.len());
}

impl fmt::Debug for DynamicChunk<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("DynamicChunk").field("rows", &self.entities().len()).finish_non_exhaustive()
    }
}
