//! Deltas: a signature, one `Delta` record in postcard, and a hash of both. `docs/save-formats.md` describes them.

mod apply;
mod lists;
mod make;
mod records;
mod skipped;
