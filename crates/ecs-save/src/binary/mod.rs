//! The binary format: a signature, a version, postcard records, and a hash of all those.

pub(crate) mod ids;
mod read;
mod write;

pub(crate) use read::{check_start, read};
pub(crate) use write::write;

use serde::{Deserialize, Serialize};

/// As in PNG, the first byte is no text, and the rest shows a transfer that changed line ends.
pub(crate) const SIGNATURE: &[u8; 8] = b"\x89ECS\r\n\x1a\n";
const VERSION: u32 = 2;
/// Tables are stored this many rows at a time, so that the work on them stays in the cache.
const BLOCK_ROWS: usize = 4096;

/// The first record. Tables and indexes refer to a type by its index in `components`.
#[derive(Serialize, Deserialize)]
struct Header<'a> {
    #[serde(borrow)]
    components: Vec<(&'a str, u32)>,
    resources: Vec<(&'a str, u32)>,
    slots: u32,
    retired: Vec<u32>,
    free: u32,
    tables: Vec<TableHeader>,
    /// Each indexed component, and how many holders it has.
    indexes: Vec<(u32, u32)>,
}

/// The second record, from version 2 on: each sparse component, and how many holders it has.
type SparseHeader = Vec<(u32, u32)>;

/// The last record, from version 2 on: named and versioned data that is no part of the world.
type Sections<'a> = Vec<(&'a str, u32, &'a [u8])>;

#[derive(Serialize, Deserialize)]
struct TableHeader {
    components: Vec<u32>,
    rows: u32,
}

fn blocks(rows: usize) -> impl Iterator<Item = std::ops::Range<usize>> {
    (0..rows).step_by(BLOCK_ROWS).map(move |start| start..rows.min(start + BLOCK_ROWS))
}
