//! `Span`: a range of a world's rows, and `cut`, which divides tables into spans for threads.

use crate::storage::{CHUNK_ROWS, Table};
use alloc::vec::Vec;

/// A range of a world's rows in row order. Several queries can be narrowed to the same span, and the spans of one cut
/// never overlap.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Span(pub(super) Extent);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Extent {
    All,
    Tables { start: u32, end: u32 },
    Rows { chunk: u32, start: u32, end: u32 },
}

impl Span {
    /// Every row.
    pub const ALL: Self = Self(Extent::All);
}

/// The rows per tile in a chunk of `len` rows: a power of two, for at most eight tiles. `len` must not be 0.
///
/// A vectorised loop ends with scalar code, which can give other bits for `max`, `min` and NaN. So an `each` loop
/// starts anew at every tile, on one thread too, and threads cut a chunk only between tiles.
#[inline(always)]
pub(super) fn tile_rows(len: usize) -> usize {
    const MIN_TILE_ROWS: usize = 64;
    const MAX_TILES: usize = 8;
    (2 << ((len - 1) | (MIN_TILE_ROWS * MAX_TILES - 1)).ilog2()) / MAX_TILES
}

/// Where [`cut`] may divide a chunk.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum CutAt {
    Rows,
    Tiles,
}

/// Replaces `spans` with about `pieces` spans that cover `tables`, or with more so that none is much longer than a
/// chunk. `tables` must be sorted by number. Small tables share a span, and a chunk is divided only if there are too
/// few chunks.
pub(crate) fn cut<'w>(
    tables: impl Iterator<Item = (u32, Table<'w>)> + Clone,
    pieces: usize,
    at: CutAt,
    spans: &mut Vec<Span>,
) {
    spans.clear();
    let total: usize = tables.clone().map(|(_, table)| table.len()).sum();
    let wanted = total.div_ceil(pieces.max(1)).clamp(1, CHUNK_ROWS);
    let mut gathered = 0;
    for (number, table) in tables.filter(|(_, table)| table.len() > 0) {
        if table.len() > wanted || !table.is_one_chunk() {
            for (chunk, len) in table.chunks().map(|(number, chunk)| (number, chunk.len() as u32)) {
                let step = if at == CutAt::Tiles { wanted.next_multiple_of(tile_rows(len as usize)) } else { wanted };
                let part = |start: u32| Span(Extent::Rows { chunk, start, end: len.min(start + step as u32) });
                spans.extend((0..len).step_by(step).map(part));
            }
        } else if let Some(Span(Extent::Tables { end, .. })) = spans.last_mut().filter(|_| gathered < wanted) {
            (*end, gathered) = (number + 1, gathered + table.len());
        } else {
            spans.push(Span(Extent::Tables { start: number, end: number + 1 }));
            gathered = table.len();
        }
    }
}
