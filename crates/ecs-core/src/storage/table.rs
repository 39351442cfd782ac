//! `Tables`: all tables and chunks of one world.
//!
//! A table holds the entities of one archetype, as a linked list of chunks. Chunks are numbered across the whole world,
//! so that an entity's slot leads straight to its chunk.

use super::archetype::Archetype;
use super::chunk::{Chunk, NONE, SHARED};
use super::footprint::Footprint;
use super::ids::{Ids, Location, MAX_CHUNKS};
use super::marks::Tracking;
use super::page_pool::PagePool;
use super::registry::{ComponentId, ComponentRegistry};
use super::sparse_column::SparseColumn;
use crate::base::lock::Lock;
use crate::base::panics::DeferredPanic;
use crate::base::serial::unique_serial;
use crate::entity::Entity;
use crate::value::Values;
use alloc::sync::{Arc, Weak};
use alloc::vec::Vec;
use core::any::TypeId;
use core::{iter, mem};
use hashbrown::HashMap;

pub(crate) const TOO_MANY_CHUNKS: &str = "a world has at most 524,288 chunks, and each table takes at least one, even \
    when empty; call `shrink_to_fit` to free the empty tables, and keep flags that combine freely in fields";

/// One table's row count, and the ends of its list of chunks. All chunks before `last` are full. One empty chunk may
/// follow `last`, so that a row count hovering at a chunk boundary doesn't call the allocator.
pub(crate) struct TableMeta {
    /// The number of the first chunk. Never changes while `serial` stays the same.
    pub first: u32,
    /// The number of the last chunk with rows, or `first` if the table is empty.
    pub(super) last: u32,
    pub(super) len: u32,
    /// Unique to this table and its copies. Two worlds with the same serial at the same table number agree on all
    /// tables up to that number.
    pub serial: u64,
    page_pool: PagePool,
    #[cfg(debug_assertions)]
    pub borrows: alloc::boxed::Box<[core::sync::atomic::AtomicIsize]>,
}

impl TableMeta {
    /// For a table without rows.
    pub(super) fn new(first: u32, serial: u64, _archetype: &Archetype) -> Self {
        Self {
            first,
            last: first,
            len: 0,
            serial,
            page_pool: PagePool::default(),
            #[cfg(debug_assertions)]
            borrows: _archetype.columns.iter().map(|_| 0.into()).collect(),
        }
    }
}

/// By number, the chunks that `Tables::take_chunks` has taken since the latest checkpoint, as they were by then.
/// `None` once the checkpoints are gone.
pub(super) type TakenChunks = Lock<Option<HashMap<u32, Chunk>>>;

/// A view of one table.
#[derive(Clone, Copy)]
pub(crate) struct Table<'a> {
    pub meta: &'a TableMeta,
    chunks: &'a [Chunk],
}

impl<'a> Table<'a> {
    pub fn len(self) -> usize {
        self.meta.len as usize
    }

    pub fn is_one_chunk(self) -> bool {
        self.meta.first == self.meta.last
    }

    /// The first chunk, which may have no rows.
    pub fn first_chunk(self) -> &'a Chunk {
        &self.chunks[self.meta.first as usize]
    }

    pub fn archetype(self) -> &'a Arc<Archetype> {
        &self.first_chunk().archetype
    }

    fn all_chunks(self) -> impl Iterator<Item = (u32, &'a Chunk)> {
        let numbered = |number: u32| Some((number, self.chunks.get(number as usize)?));
        iter::successors(numbered(self.meta.first), move |(_, chunk)| numbered(chunk.next))
    }

    /// The chunks that have rows, with their numbers.
    pub fn chunks(self) -> impl Iterator<Item = (u32, &'a Chunk)> {
        self.all_chunks().filter(|(_, chunk)| chunk.len > 0)
    }

    pub fn entities(self) -> impl Iterator<Item = Entity> {
        self.chunks().flat_map(|(_, chunk)| chunk.entities()).copied()
    }

    /// The sparse columns of all chunks, empty ones too.
    pub fn sparse_columns(self) -> impl Iterator<Item = &'a SparseColumn> {
        self.chunks().flat_map(|(_, chunk)| chunk.sparse_columns())
    }

    /// The sparse components that some row holds, sorted by id.
    #[inline]
    pub fn sparse_components(self) -> Vec<ComponentId> {
        let mut ids = Vec::new();
        for column in self.sparse_columns().filter(|column| !column.is_empty()) {
            if let Err(position) = ids.binary_search(&column.info.id) {
                ids.insert(position, column.info.id);
            }
        }
        ids
    }

    /// The holders of a sparse component in row order: the ids of some neighbouring rows, and their values.
    pub fn sparse_runs(self, type_id: TypeId) -> impl Iterator<Item = (&'a [Entity], Values<'a>)> {
        let columns = self.chunks().filter_map(move |(_, chunk)| Some((chunk, chunk.sparse_column(type_id)?)));
        columns.flat_map(|(chunk, column)| {
            column.runs().map(|rows| (&chunk.entities()[rows.clone()], column.values(rows)))
        })
    }

    /// The entities that hold the component `id`, which may be `UNKNOWN`, in row order.
    #[inline]
    pub fn holders(self, id: ComponentId, registry: &ComponentRegistry) -> Vec<Entity> {
        match registry.sparse_type(id) {
            Some(type_id) => self.sparse_runs(type_id).flat_map(|(entities, _)| entities).copied().collect(),
            None if self.first_chunk().has(id) => self.entities().collect(),
            None => Vec::new(),
        }
    }

    /// The footprint of despawning every row.
    #[inline]
    pub fn despawn_footprint(self) -> Footprint {
        let sparse = self.sparse_columns().filter(|column| !column.is_empty()).map(|column| column.info.footprint());
        sparse.fold(self.archetype().despawn_footprint, |all, footprint| all | footprint)
    }

    #[inline]
    pub fn bytes_used(self) -> usize {
        let sparse: usize = self.sparse_columns().map(SparseColumn::bytes_used).sum();
        sparse + self.len() * self.archetype().columns.iter().map(|column| column.value_type.size()).sum::<usize>()
    }

    #[inline]
    pub fn bytes_held(self) -> usize {
        self.all_chunks().map(|(_, chunk)| chunk.bytes_held()).sum::<usize>() + self.meta.page_pool.bytes_held()
    }
}

pub(crate) struct Tables {
    pub(super) metas: Vec<TableMeta>,
    pub(super) chunks: Vec<Chunk>,
    /// The numbers of the chunks that are in no table, and have no pages.
    pub(super) free_numbers: Vec<u32>,
    /// Dangles unless there are checkpoints.
    pub(super) taken: Weak<TakenChunks>,
    version: u64,
    chunks_version: u64,
}

impl Default for Tables {
    fn default() -> Self {
        let (metas, chunks, free_numbers, taken) = Default::default();
        Self { metas, chunks, free_numbers, taken, version: 0, chunks_version: unique_serial() }
    }
}

impl Tables {
    /// Equal in two worlds only if they have the same tables in the same order, with the same first
    /// chunks and the same ids for their components.
    #[inline(always)]
    pub fn version(&self) -> u64 {
        self.version
    }

    /// While this stays the same, each chunk that has had rows keeps its number, its table and its `ColumnAddress`es.
    /// No two worlds have the same.
    #[inline(always)]
    pub fn chunks_version(&self) -> u64 {
        self.chunks_version
    }

    /// What `version` was when there were `count` tables, if there are that many.
    pub fn version_of_first(&self, count: usize) -> Option<u64> {
        count.checked_sub(1).map_or(Some(0), |last| Some(self.metas.get(last)?.serial))
    }

    /// How many tables, from the first on, are the same in `other`.
    #[inline]
    pub(super) fn common_len(&self, other: &Tables) -> usize {
        let mut counts = (0..=self.len().min(other.len())).rev();
        counts.find(|&count| self.version_of_first(count) == other.version_of_first(count)).unwrap_or(0)
    }

    /// The bytes allocated to describe the tables and their chunks.
    #[inline]
    pub(super) fn overhead_bytes(&self) -> usize {
        let lists = self.metas.capacity() * size_of::<TableMeta>() + self.chunks.capacity() * size_of::<Chunk>();
        let tables = self.iter().map(|table| table.archetype().bytes() + table.meta.page_pool.overhead_bytes());
        lists + tables.chain(self.chunks.iter().map(Chunk::overhead_bytes)).sum::<usize>()
    }

    #[inline(always)]
    pub fn metas(&self) -> &[TableMeta] {
        &self.metas
    }

    /// All chunks, indexed by chunk number.
    #[inline(always)]
    pub fn chunks(&self) -> &[Chunk] {
        &self.chunks
    }

    #[inline]
    pub fn len(&self) -> usize {
        self.metas.len()
    }

    pub fn get(&self, table: u32) -> Table<'_> {
        Table { meta: &self.metas[table as usize], chunks: &self.chunks }
    }

    pub fn iter(&self) -> impl ExactSizeIterator<Item = Table<'_>> + Clone {
        self.metas.iter().map(|meta| Table { meta, chunks: &self.chunks })
    }

    /// How many more chunks the world can have.
    pub fn chunks_left(&self) -> usize {
        MAX_CHUNKS - self.chunks.len() + self.free_numbers.len()
    }

    /// A copy that shares the pages of every chunk that has rows.
    #[inline]
    pub(super) fn share(&self) -> Self {
        let copy = |meta: &TableMeta| TableMeta {
            #[cfg(debug_assertions)]
            borrows: meta.borrows.iter().map(|_| 0.into()).collect(),
            page_pool: PagePool::default(),
            ..*meta
        };
        let share = |number: usize| {
            Chunk::prefetch_ref_counts(&self.chunks[number..]);
            self.chunks[number].share()
        };
        Self {
            metas: self.metas.iter().map(copy).collect(),
            chunks: (0..self.chunks.len()).map(share).collect(),
            free_numbers: self.free_numbers.clone(),
            taken: Weak::new(),
            version: self.version,
            chunks_version: unique_serial(),
        }
    }

    /// Adds a table, and returns its number.
    pub(super) fn push(&mut self, archetype: Arc<Archetype>) -> u32 {
        let table = self.metas.len() as u32;
        let first = self.insert_chunk(Chunk::new(archetype.clone(), table, NONE));
        self.version = unique_serial();
        self.metas.push(TableMeta::new(first, self.version, &archetype));
        table
    }

    /// Removes the tables from `count` on, which have no rows.
    pub(super) fn truncate(&mut self, count: usize) {
        for meta in self.metas.split_off(count) {
            assert!(meta.len == 0);
            self.free_chunks_from(meta.first);
        }
        self.version = self.metas.last().map_or(0, |meta| meta.serial);
    }

    /// Call after tables and chunks were replaced.
    pub(super) fn renew_versions(&mut self) {
        (self.version, self.chunks_version) = (self.metas.last().map_or(0, |meta| meta.serial), unique_serial());
    }

    /// Stores `chunk` under a free chunk number, and returns the number.
    fn insert_chunk(&mut self, chunk: Chunk) -> u32 {
        assert!(self.chunks_left() > 0, "{TOO_MANY_CHUNKS}");
        let Some(number) = self.free_numbers.pop() else {
            self.chunks.push(chunk);
            return self.chunks.len() as u32 - 1;
        };
        self.chunks[number as usize] = chunk;
        number
    }

    /// The chunk after `number`, which is added if there is none.
    fn chunk_after(&mut self, number: u32) -> u32 {
        let Chunk { ref archetype, table, next, .. } = self.chunks[number as usize];
        if next == NONE {
            self.chunks[number as usize].next = self.insert_chunk(Chunk::new(archetype.clone(), table, number));
        }
        self.chunks[number as usize].next
    }

    /// Frees chunk `number` and the chunks after it, none of which has rows. `insert_chunk` reuses their numbers in the
    /// same order.
    fn free_chunks_from(&mut self, mut number: u32) {
        let before = self.free_numbers.len();
        while let Some(chunk) = self.chunks.get_mut(number as usize) {
            self.chunks_version = unique_serial();
            chunk.clear(&mut DeferredPanic::default());
            self.free_numbers.push(mem::replace(&mut number, chunk.next));
        }
        self.free_numbers[before..].reverse();
    }

    fn free_chunks_after(&mut self, number: u32) {
        let next = mem::replace(&mut self.chunks[number as usize].next, NONE);
        self.free_chunks_from(next);
    }

    /// The location for the next row of `table`. That chunk is unshared, and has room for at least one row; `wanted` is
    /// a hint for how far to grow it. May run the user's `clone`, and changes nothing that users can observe.
    #[inline(always)]
    pub(super) fn reserve(&mut self, table: u32, wanted: usize, tracking: &Tracking) -> Location {
        let last = self.metas[table as usize].last;
        let chunk = &mut self.chunks[last as usize];
        if chunk.len < chunk.capacity && *chunk.flags.get_mut() & SHARED == 0 {
            Location::new(last, chunk.len)
        } else {
            self.make_room(last, wanted, tracking)
        }
    }

    #[cold]
    fn make_room(&mut self, last: u32, wanted: usize, tracking: &Tracking) -> Location {
        let is_full = self.chunks[last as usize].len == self.chunks[last as usize].archetype.chunk_rows;
        let number = if is_full { self.chunk_after(last) } else { last };
        let chunk = &mut self.chunks[number as usize];
        if chunk.capacity == 0 && chunk.previous != NONE {
            let meta = &mut self.metas[chunk.table as usize];
            meta.page_pool.fill_chunk(chunk, meta.len / chunk.archetype.chunk_rows, tracking);
        } else if chunk.len == chunk.capacity {
            chunk.grow(wanted, tracking);
        }
        chunk.unshare();
        Location::new(number, chunk.len)
    }

    /// Call when `last`, the last chunk of its table, has lost its only row. Frees the chunks after `last`, and makes
    /// the previous chunk, if any, the table's last. The pages of `last` stay allocated, because removed values may
    /// still lie in them.
    #[cold]
    pub(super) fn on_last_chunk_emptied(&mut self, last: u32) {
        self.free_chunks_after(last);
        let Chunk { ref archetype, table, previous, .. } = self.chunks[last as usize];
        if previous != NONE {
            let meta = &mut self.metas[table as usize];
            meta.last = previous;
            meta.page_pool.trim(meta.len / archetype.chunk_rows);
        }
    }

    /// Empties `table`, and returns its former chunks with their numbers. The caller must free or relocate the slots of
    /// their entities before any user code runs.
    #[inline]
    pub(super) fn take_chunks(&mut self, table: u32) -> Vec<(u32, Chunk)> {
        self.chunks_version = unique_serial();
        let numbers: Vec<u32> = self.get(table).all_chunks().map(|(number, _)| number).collect();
        let take = |number: u32| {
            let chunk = &mut self.chunks[number as usize];
            if let Some(taken) = self.taken.upgrade().filter(|_| chunk.has_unsaved_rows()) {
                taken.lock().iter_mut().for_each(|taken| _ = taken.insert(number, chunk.share()));
            }
            chunk.close_logs();
            (number, mem::replace(chunk, chunk.empty_copy()))
        };
        let taken = numbers.into_iter().map(take).collect();
        let meta = &mut self.metas[table as usize];
        (meta.last, meta.len, meta.page_pool) = (meta.first, 0, PagePool::default());
        self.free_chunks_after(self.metas[table as usize].first);
        taken
    }

    /// Appends `chunk`, which has rows and had the number `old_number`, to `table`. Panics unless `table` has the
    /// chunk's archetype and ends on a chunk boundary.
    #[inline]
    pub(super) fn append(&mut self, table: u32, mut chunk: Chunk, old_number: u32, ids: &mut Ids) {
        let TableMeta { last, len, .. } = self.metas[table as usize];
        assert!(
            len.is_multiple_of(chunk.archetype.chunk_rows)
                && Arc::ptr_eq(&chunk.archetype, self.get(table).archetype())
        );
        let number = if len == 0 { last } else { self.chunk_after(last) };
        if number != old_number {
            ids.relocate_all(chunk.entities(), Location::new(number, 0));
        }
        let (meta, empty) = (&mut self.metas[table as usize], &mut self.chunks[number as usize]);
        (meta.last, meta.len) = (number, len + chunk.len);
        (chunk.table, chunk.previous, chunk.next) = (table, empty.previous, empty.next);
        *empty = chunk;
        self.chunks_version = unique_serial();
    }

    /// The tables numbered `order`, in that order and without spare chunks. The others must be empty. Each table gets a
    /// new serial.
    #[inline]
    pub(super) fn reordered(mut self, order: &[u32], ids: &mut Ids) -> Self {
        let mut compact = Self::default();
        compact.taken = self.taken.clone();
        for &old in order {
            let table = compact.push(self.get(old).archetype().clone());
            let filled = self.take_chunks(old).into_iter().filter(|(_, chunk)| chunk.len > 0);
            filled.for_each(|(old_number, chunk)| compact.append(table, chunk, old_number, ids));
        }
        assert!(self.metas.iter().all(|meta| meta.len == 0));
        compact
    }
}

impl Drop for Tables {
    fn drop(&mut self) {
        let mut chunks = mem::take(&mut self.chunks).into_iter();
        while chunks.next().is_some() {
            Chunk::prefetch_ref_counts(chunks.as_slice());
        }
    }
}
