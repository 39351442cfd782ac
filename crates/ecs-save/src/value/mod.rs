//! Users' values on their way through serde. Nothing here knows of worlds or files.

mod decode;
mod digest;
mod encode;
mod guard;
mod to_json;
mod unique_keys;

pub(crate) use decode::{Block, Decoded, Encoding, Source, decode};
pub(crate) use digest::{digest, mix, quick_digest};
pub(crate) use encode::{Chunked, OwnedBlock, Values};
pub(crate) use guard::Rules;
pub(crate) use unique_keys::composed;

use std::fmt::{Display, Write};

/// What is wrong with one of a run of values.
#[derive(Debug)]
pub(crate) struct Fault {
    pub row: usize,
    /// The line of the fault, relative to the start of the value's text.
    pub lines_in: usize,
    pub cause: String,
}

impl Fault {
    #[cold]
    pub fn new(row: usize, cause: impl Display) -> Self {
        Self { row, lines_in: 0, cause: cause.to_string() }
    }

    fn from_json(row: usize, error: &serde_json::Error) -> Self {
        Self { row, lines_in: error.line().saturating_sub(1), cause: without_position(error) }
    }
}

/// serde_json counts lines from the start of the piece that it was given, not of the file.
pub(crate) fn without_position(error: &serde_json::Error) -> String {
    let position = format!(" at line {} column {}", error.line(), error.column());
    error.to_string().trim_end_matches(&position).into()
}

fn too_deep(max_depth: u32) -> String {
    format!("it is nested more than {max_depth} levels deep; `Registry::set_max_depth` raises the limit")
}

/// The text for a serializer's `collect_str`. serde's default uses `to_string`, which panics if `value` fails.
fn displayed<E: serde::ser::Error>(value: &(impl Display + ?Sized)) -> Result<String, E> {
    let mut text = String::new();
    write!(text, "{value}").map_err(|_| E::custom("a `Display` that it gives to `collect_str` returned an error"))?;
    Ok(text)
}
