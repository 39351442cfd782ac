//! Helpers that know nothing of entities or components.

pub(crate) mod bit_set;
pub(crate) mod hash;
#[allow(unsafe_code)]
pub(crate) mod lock;
pub(crate) mod panics;
pub(crate) mod serial;
pub(crate) mod shrink;
#[allow(unsafe_code)]
pub(crate) mod simd;
#[allow(unsafe_code)]
pub(crate) mod sync_cell;
pub(crate) mod tuples;
pub(crate) mod type_map;
