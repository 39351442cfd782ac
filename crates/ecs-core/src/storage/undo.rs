//! `StorageUndo`: what takes a `Storage` back from one checkpoint to an earlier one.
//!
//! To undo a chunk, take its *image* if there is one and otherwise the chunk as it is, give it its old `ChunkShape`,
//! and put the saved rows back. Every row that has left the chunk is among those.

use super::archetype::Archetype;
use super::array_log::ArrayUndo;
use super::chunk::Chunk;
use super::ids::Slot;
use super::registry::ComponentId;
use super::saved_rows::{SavedRows, SavedRun};
use super::sparse_column::SparseInfo;
use super::table::TableMeta;
use crate::base::bit_set::BitSet;
use crate::base::panics::{DeferredPanic, Garbage};
use alloc::sync::Arc;
use alloc::vec::Vec;
use core::mem;
use hashbrown::HashMap;

/// A `TableMeta` without its memory.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct TableShape {
    pub first: u32,
    pub last: u32,
    pub len: u32,
    pub serial: u64,
}

impl TableShape {
    #[inline]
    pub fn of(&TableMeta { first, last, len, serial, .. }: &TableMeta) -> Self {
        Self { first, last, len, serial }
    }
}

/// A `Chunk` without its values.
#[derive(Clone)]
pub(super) struct ChunkShape {
    pub archetype: Arc<Archetype>,
    /// The sparse columns, empty ones too, but no transient ones.
    pub sparse: Vec<SparseInfo>,
    pub len: u32,
    pub table: u32,
    pub previous: u32,
    pub next: u32,
}

impl ChunkShape {
    pub fn of(chunk: &Chunk) -> Self {
        let Chunk { len, table, previous, next, .. } = *chunk;
        let sparse = chunk.persistent_sparse_columns().map(|column| column.info).collect();
        Self { archetype: chunk.archetype.clone(), sparse, len, table, previous, next }
    }

    /// Whether `chunk`, which had this shape and has only gained sparse columns since, still has it.
    #[inline]
    pub fn still_fits(&self, chunk: &Chunk) -> bool {
        (self.len, self.table, self.previous, self.next) == (chunk.len, chunk.table, chunk.previous, chunk.next)
            && self.sparse.len() == chunk.persistent_sparse_columns().count()
    }

    pub fn has(&self, component: ComponentId) -> bool {
        component == ComponentId::UNKNOWN
            || self.archetype.column_of(component).is_some()
            || self.sparse.iter().any(|info| info.id == component)
    }
}

/// The old length of a list, and the old items that have changed or gone.
#[derive(Clone)]
pub(super) struct ListUndo<T> {
    pub len: usize,
    pub items: HashMap<u32, T>,
}

impl<T> ListUndo<T> {
    fn merge(&mut self, later: Self) {
        for (index, item) in later.items.into_iter().filter(|&(index, _)| (index as usize) < self.len) {
            self.items.entry(index).or_insert(item);
        }
    }
}

pub(crate) struct StorageUndo {
    pub(super) tables: ListUndo<TableShape>,
    pub(super) chunks: ListUndo<ChunkShape>,
    pub(super) free_numbers: ListUndo<u32>,
    /// By number, the chunks that bulk changes took away whole, as they were by then.
    pub(super) images: HashMap<u32, Chunk>,
    /// No row of a column is here twice.
    pub(super) rows: Vec<SavedRows>,
    pub(super) slots: ArrayUndo<Slot>,
    pub(super) waypoints: ArrayUndo<u32>,
    /// For each component, the entry of `rows` that small lists are added to.
    pools: HashMap<ComponentId, usize>,
    /// The saved rows by chunk and component. Built by the first `merge`.
    is_saved: Option<HashMap<(u32, ComponentId), BitSet>>,
}

impl StorageUndo {
    pub(super) fn new(tables: ListUndo<TableShape>, chunks: ListUndo<ChunkShape>, free_numbers: ListUndo<u32>) -> Self {
        let (images, rows, slots, waypoints, pools, is_saved) = Default::default();
        Self { tables, chunks, free_numbers, images, rows, slots, waypoints, pools, is_saved }
    }

    /// Moves the rows out of `saved`, none of which is here yet.
    #[inline]
    pub(super) fn add(&mut self, saved: &mut SavedRows) {
        if saved.is_worth_pooling() {
            pool_for(&mut self.rows, &mut self.pools, saved).append(saved);
        } else {
            self.rows.push(saved.take());
        }
    }

    /// Also undoes `later`, which starts where this ends. Runs no user code: what isn't needed goes to `garbage`.
    pub fn merge(&mut self, mut later: Self, garbage: &mut Garbage) {
        let Self { tables, chunks, free_numbers, images, rows, slots, waypoints, pools, is_saved } = self;
        let take = |len| ListUndo { len, items: HashMap::new() };
        chunks.merge(mem::replace(&mut later.chunks, take(0)));
        tables.merge(ListUndo { items: mem::take(&mut later.tables.items), ..later.tables });
        free_numbers.merge(ListUndo { items: mem::take(&mut later.free_numbers.items), ..later.free_numbers });
        slots.merge(mem::take(&mut later.slots));
        waypoints.merge(mem::take(&mut later.waypoints));

        // How many rows of a column were there at the start, and haven't been put aside in an image.
        let rows_needed = |chunk: u32, component: ComponentId| match chunks.items.get(&chunk) {
            _ if chunk as usize >= chunks.len || images.contains_key(&chunk) => 0,
            Some(shape) => usize::from(shape.has(component)) * shape.len as usize,
            None => usize::MAX,
        };
        for saved in mem::take(&mut later.rows) {
            let is_saved = is_saved.get_or_insert_with(|| index_rows(rows));
            let component = saved.component;
            let next_wanted = &mut |run: SavedRun| {
                let needed = run.rows().start..run.rows().end.min(rows_needed(run.chunk, component));
                let is_saved = is_saved.entry((run.chunk, component)).or_default();
                is_saved.first_gap(needed).inspect(|gap| is_saved.insert_all(gap.clone()))
            };
            garbage.push(pool_for(rows, pools, &saved).take_from(saved, next_wanted));
        }
        let is_wanted = |chunk: u32| rows_needed(chunk, ComponentId::UNKNOWN) > 0;
        let wanted = Vec::from_iter(later.images.extract_if(|&chunk, _| is_wanted(chunk)));
        images.extend(wanted);
        garbage.push(later);
    }
}

fn pool_for<'a>(
    rows: &'a mut Vec<SavedRows>,
    pools: &mut HashMap<ComponentId, usize>,
    saved: &SavedRows,
) -> &'a mut SavedRows {
    let index = *pools.entry(saved.component).or_insert_with(|| {
        rows.push(saved.new_empty());
        rows.len() - 1
    });
    &mut rows[index]
}

fn index_rows(rows: &[SavedRows]) -> HashMap<(u32, ComponentId), BitSet> {
    let mut is_saved = HashMap::<_, BitSet>::new();
    for saved in rows {
        saved
            .all_runs()
            .for_each(|run| is_saved.entry((run.chunk, saved.component)).or_default().insert_all(run.rows()));
    }
    is_saved
}

/// Runs the user's `clone`.
impl Clone for StorageUndo {
    fn clone(&self) -> Self {
        let mut copy = Self::new(self.tables.clone(), self.chunks.clone(), self.free_numbers.clone());
        (copy.slots, copy.waypoints, copy.pools) = (self.slots.clone(), self.waypoints.clone(), self.pools.clone());
        copy.images.extend(self.images.iter().map(|(&number, image)| (number, image.share())));
        self.rows.iter().for_each(|saved| copy.rows.push(saved.clone()));
        copy
    }
}

/// Drops one list of values at a time, since a second panic in the fields' own `drop` would abort.
impl Drop for StorageUndo {
    fn drop(&mut self) {
        DeferredPanic::defer(|panics| {
            self.rows.drain(..).for_each(|saved| panics.catch(|| drop(saved)));
            self.images.drain().for_each(|image| panics.catch(|| drop(image)));
        });
    }
}
