//! What a dynamic query yields.

use super::dynamic::Resolved;
use crate::error::Result;
use crate::storage::{Storage, Table, Writer};
use crate::value::{Values, ValuesMut};
use crate::{Entity, WorldError};
use alloc::format;
use core::any::type_name;
use core::fmt;
use core::ops::Range;

/// The chunks that a [`DynamicQuery`](crate::DynamicQuery) matches, in row order.
#[must_use = "iterators do nothing until they are consumed"]
pub struct DynamicChunks<'w> {
    storage: &'w Storage,
    now: u64,
    query: Resolved,
    /// The tables to look at, unless that is all of them, and the places there still to visit.
    listed: Option<&'w [u32]>,
    places: Range<usize>,
    chunks: Option<(&'w Table, Range<usize>)>,
}

impl<'w> DynamicChunks<'w> {
    /// # Safety
    /// The query is resolved for this storage and names each written column once, no table is
    /// listed twice, and the caller has the query's access for `'w`.
    pub(super) unsafe fn new(storage: &'w Storage, now: u64, query: Resolved, listed: Option<&'w [u32]>) -> Self {
        let places = 0..listed.map_or(storage.tables().len(), <[u32]>::len);
        Self { storage, now, query, listed, places, chunks: None }
    }
}

impl<'w> Iterator for DynamicChunks<'w> {
    type Item = DynamicChunk<'w>;

    #[inline]
    fn next(&mut self) -> Option<DynamicChunk<'w>> {
        loop {
            if let Some((table, chunks)) = &mut self.chunks
                && let Some(chunk) = chunks.next()
            {
                let (storage, now, query) = (self.storage, self.now, self.query.clone());
                return Some(DynamicChunk { storage, now, query, table, chunk, lent: 0 });
            }
            let place = self.places.next()?;
            let table = &self.storage.tables()[self.listed.map_or(place, |listed| listed[place] as usize)];
            self.chunks = self.query.matches(table).then(|| (table, 0..table.chunk_count()));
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

/// One chunk of a [`DynamicQuery`](crate::DynamicQuery). Its slices outlive it, so several can be held at once.
pub struct DynamicChunk<'w> {
    storage: &'w Storage,
    now: u64,
    query: Resolved,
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
    #[inline]
    fn read_as<R>(&self, column: usize, view: fn(Values<'w>) -> Option<R>, given: &str) -> Result<()> {
        view(self.values(self.place(column, true)?)).map(drop).ok_or_else(|| self.mismatch(column, given))
    }

    #[inline]
    fn values(&self, place: usize) -> Values<'w> {
        self.table.values(self.chunk, place, 0..self.table.chunk_len(self.chunk))
    }

    /// The table's number for the query's `column`, if it may be had in that way.
    #[inline]
    fn place(&self, column: usize, writes: bool) -> Result<usize> {
        let fault = match self.query.columns().get(column) {
            None => "doesn't exist; columns count from 0, in the order of `read` and `write`",
            Some((_, true)) if !writes => "is written; get it with `write`",
            Some((_, false)) if writes => "is read-only; add it to the query with `write`",
            Some(_) if self.lent >> column & 1 == 1 => "was already taken from this chunk; keep the first slice",
            Some(&(id, _)) => return Ok(self.table.column_of(id).expect("the table matches")),
        };
        Err(WorldError::Invalid(format!("column {column} of the dynamic query {fault}")))
    }

    #[inline]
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

    #[cold]
    fn mismatch(&self, column: usize, given: &str) -> WorldError {
        self.storage.registry().get(self.query.columns()[column].0).mismatch(given.into())
    }
}

impl fmt::Debug for DynamicChunk<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("DynamicChunk").field("rows", &self.entities().len()).finish_non_exhaustive()
    }
}
