//! The records of a delta. A component is named by its place in `Delta::components`.

use super::lists::{Ids, Piece};
use crate::error::{SaveError, SaveErrorKind};
use crate::value::OwnedBlock;
use serde::{Deserialize, Serialize};
use std::fmt::Display;

/// The last byte is the version, which also changes when fingerprints do.
pub(super) const SIGNATURE: [u8; 5] = *b"\x89ECD\x01";

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Delta {
    /// The fingerprint of the base.
    pub base: [u8; 8],
    /// Each with its version.
    pub components: Vec<(String, u32)>,
    /// `None` if the ids and the tables stay as they are.
    pub layout: Option<Layout>,
    pub values: Vec<(u32, Ids, OwnedBlock)>,
    /// The sparse components that surviving entities lose.
    pub removed: Vec<(u32, Ids)>,
    pub index_orders: Vec<(u32, Vec<Piece>)>,
    pub resources: Vec<(String, u32, OwnedBlock)>,
    pub removed_resources: Vec<String>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Layout {
    pub slots: u32,
    /// A byte for each new slot that is retired, so that every slot takes room. That bounds the memory a delta can
    /// claim.
    pub padding: Vec<u8>,
    pub free: Vec<Piece>,
    pub tables: Vec<Tables>,
}

#[derive(Serialize, Deserialize)]
pub(super) enum Tables {
    /// Consecutive tables of the base, with the rows that they have there.
    Same {
        first: u32,
        count: u32,
    },
    /// A table of the base, with other rows.
    Changed {
        table: u32,
        rows: Vec<Piece>,
    },
    New {
        components: Vec<u32>,
        rows: Ids,
    },
}

pub(super) fn damaged(cause: impl Display) -> SaveError {
    SaveErrorKind::Malformed.because(format_args!("the delta is damaged: {cause}; get it again, or a whole save"))
}
