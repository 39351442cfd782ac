use crate::storage::{CHUNK_ROWS, Table};
use alloc::vec::Vec;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Place {
    pub table: u32,
    pub row: u32,
}

/// A stretch of a world's rows in row order, across any number of tables. Several queries can be
/// narrowed to the same span, and the spans of one cut never overlap.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Span {
    pub(crate) first: Place,
    /// Its row is the first that is left out.
    pub(crate) last: Place,
}

impl Span {
    /// Every row.
    pub const ALL: Self =
        Self { first: Place { table: 0, row: 0 }, last: Place { table: u32::MAX - 1, row: u32::MAX } };
}

/// Covers `tables`, which come in order, with about `pieces` spans, or with more so that none is
/// much longer than a chunk. Chunks are cut only if there are too few of them.
pub(crate) fn cut<'w>(tables: impl Iterator<Item = (u32, &'w Table)> + Clone, pieces: usize, spans: &mut Vec<Span>) {
    spans.clear();
    let total: usize = tables.clone().map(|(_, table)| table.len()).sum();
    let wanted = total.div_ceil(pieces.max(1)).clamp(1, CHUNK_ROWS);
    let (mut first, mut last, mut filled) = (Span::ALL.first, Span::ALL.first, 0);
    for (index, table) in tables {
        let mut row = 0;
        while row < table.len() {
            let chunk_rest = table.len().min((row | (table.chunk_rows() - 1)) + 1) - row;
            let taken = if wanted < CHUNK_ROWS { chunk_rest.min(wanted - filled) } else { chunk_rest };
            (row, filled) = (row + taken, filled + taken);
            last = Place { table: index, row: row as u32 };
            if filled >= wanted || table.split_row(row).1 == 0 {
                spans.push(Span { first, last });
                (first, filled) = (last, 0);
            }
        }
    }
    if filled > 0 {
        spans.push(Span { first, last });
    }
}
