//! Encodes values as postcard or JSON. Each value is read back first, so a save that succeeds is known to load.

use super::decode::{from_json, from_postcard};
use super::digest::{CONTENTS, SHAPE, digest_of};
use super::to_json::{Purpose, to_json};
use super::{Block, Encoding, Fault, Rules, Source, digest, mix, without_position};
use postcard::ser_flavors::{Flavor, Slice};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use std::io::Write;
use std::ops::{Deref, Range};

/// The values of one column, or one resource, whatever their type.
pub(crate) trait Values {
    /// Mixes the digest of each of `rows` into `state`.
    fn mix_into(&self, state: u64, rows: Range<usize>, max_depth: u32) -> Result<u64, Fault>;

    /// Appends the JSON of one value, which is to load under `rules`.
    fn write_json(&self, row: usize, rules: Rules, out: &mut Vec<u8>) -> Result<(), Fault>;

    /// Encodes `rows`, with `buffer` as the block's memory.
    fn block<'b>(&self, rows: Range<usize>, max_depth: u32, buffer: &'b mut Vec<u8>) -> Result<Block<'b>, Fault>;

    /// Writes one value as JSON for people to read.
    fn show_into(&self, row: usize, out: &mut dyn Write) -> Result<(), Fault>;
}

impl dyn Values + '_ {
    pub fn show(&self, row: usize) -> Result<String, Fault> {
        let mut json = Vec::new();
        self.show_into(row, &mut json)?;
        String::from_utf8(json).map_err(|error| Fault::new(row, error))
    }
}

/// A `Block` with its own memory.
#[derive(Serialize, Deserialize)]
pub(crate) struct OwnedBlock(Encoding, u64, Vec<u8>);

impl OwnedBlock {
    pub fn of(values: &dyn Values, rows: usize, max_depth: u32) -> Result<Self, Fault> {
        values.block(0..rows, max_depth, &mut Vec::new()).map(|it| Self(it.encoding, it.fingerprint, it.bytes.into()))
    }

    pub fn source(&self, rows: usize) -> Source<'_> {
        Source::Block { block: Block { encoding: self.0, fingerprint: self.1, bytes: &self.2 }, rows }
    }
}

/// Chunks seen as one run of rows, so that their lengths reach no file and no checksum.
pub(crate) struct Chunked<C> {
    /// Each chunk with the number of its first row.
    chunks: Vec<(usize, C)>,
}

impl<T, C: Deref<Target = [T]>> Chunked<C> {
    pub fn new(chunks: impl IntoIterator<Item = C>) -> Self {
        let mut rows = 0;
        let with_first_row = |chunk: C| {
            rows += chunk.len();
            (rows - chunk.len(), chunk)
        };
        Self { chunks: chunks.into_iter().map(with_first_row).collect() }
    }

    /// The pieces of `rows`, each with its first row.
    pub fn runs<'a>(&'a self, rows: Range<usize>) -> impl Iterator<Item = (usize, &'a [T])>
    where
        T: 'a,
    {
        let before = self.chunks.partition_point(|(first, chunk)| first + chunk.len() <= rows.start);
        self.chunks[before..].iter().take_while(move |(first, _)| *first < rows.end).map(move |(first, chunk)| {
            let start = rows.start.max(*first);
            (start, &chunk[start - first..chunk.len().min(rows.end - first)])
        })
    }

    pub fn get(&self, row: usize) -> &T {
        &self.runs(row..row + 1).next().expect("the row is in the table").1[0]
    }
}

impl<T: Serialize + DeserializeOwned, C: Deref<Target = [T]>> Chunked<C> {
    /// The fingerprint and the length, or `None` if the values wouldn't come back from postcard.
    fn write_postcard(&self, rows: Range<usize>, max_depth: u32, buffer: &mut Vec<u8>) -> Option<(u64, usize)> {
        // First, since it stops at the depth limit and postcard doesn't.
        let mut fingerprint = 0_u64;
        for (_, run) in self.runs(rows.clone()) {
            for value in run {
                fingerprint = fingerprint.wrapping_add(digest_of::<SHAPE, T>(value, max_depth).ok()?);
            }
        }
        // Filling a slice is much faster than growing a `Vec`, and the buffer soon has room for any block.
        let len = loop {
            let mut is_full = false;
            let len = self.fill(rows.clone(), SliceOutput { slice: Slice::new(buffer), is_full: &mut is_full });
            if !is_full {
                break len.ok()?;
            }
            buffer.resize(buffer.len() * 2 + 256, 0);
        };
        let block = Block { encoding: Encoding::Postcard, fingerprint, bytes: &buffer[..len] };
        from_postcard::<T>(block, rows.len(), Rules::for_saves(max_depth), drop).ok().map(|()| (fingerprint, len))
    }

    fn fill(&self, rows: Range<usize>, output: SliceOutput<'_>) -> postcard::Result<usize> {
        let mut output = postcard::Serializer { output };
        for (_, run) in self.runs(rows) {
            for value in run {
                value.serialize(&mut output)?;
            }
        }
        output.output.finalize()
    }

    fn write_json_array(&self, rows: Range<usize>, max_depth: u32, buffer: &mut Vec<u8>) -> Result<u64, Fault> {
        let mut fingerprint = 0_u64;
        for row in rows.clone() {
            buffer.push(if row == rows.start { b'[' } else { b',' });
            let digest = write_json(self.get(row), Rules::for_saves(max_depth), buffer)
                .map_err(|cause| Fault::new(row, cause))?;
            fingerprint = fingerprint.wrapping_add(digest);
        }
        buffer.push(b']');
        Ok(fingerprint)
    }
}

impl<T: Serialize + DeserializeOwned, C: Deref<Target = [T]>> Values for Chunked<C> {
    fn mix_into(&self, mut state: u64, rows: Range<usize>, max_depth: u32) -> Result<u64, Fault> {
        for (first, run) in self.runs(rows) {
            for (offset, value) in run.iter().enumerate() {
                state = mix(state, digest(value, max_depth).map_err(|error| Fault::new(first + offset, error))?);
            }
        }
        Ok(state)
    }

    fn write_json(&self, row: usize, rules: Rules, out: &mut Vec<u8>) -> Result<(), Fault> {
        write_json(self.get(row), rules, out).map(drop).map_err(|cause| Fault::new(row, cause))
    }

    fn block<'b>(&self, rows: Range<usize>, max_depth: u32, buffer: &'b mut Vec<u8>) -> Result<Block<'b>, Fault> {
        if let Some((fingerprint, len)) = self.write_postcard(rows.clone(), max_depth, buffer) {
            return Ok(Block { encoding: Encoding::Postcard, fingerprint, bytes: &buffer[..len] });
        }
        buffer.clear();
        let fingerprint = self.write_json_array(rows, max_depth, buffer)?;
        Ok(Block { encoding: Encoding::Json, fingerprint, bytes: buffer })
    }

    fn show_into(&self, row: usize, out: &mut dyn Write) -> Result<(), Fault> {
        to_json(self.get(row), Purpose::Show, out).map_err(|error| Fault::new(row, error))
    }
}

/// A slice for postcard to fill. `is_full` is kept apart from postcard's errors, which are the same
/// for a `Display` that fails and for one whose text doesn't fit.
struct SliceOutput<'a> {
    slice: Slice<'a>,
    is_full: &'a mut bool,
}

impl Flavor for SliceOutput<'_> {
    /// How many bytes were written.
    type Output = usize;

    #[inline(always)]
    fn try_push(&mut self, byte: u8) -> postcard::Result<()> {
        self.slice.try_push(byte).inspect_err(|_| *self.is_full = true)
    }

    #[inline(always)]
    fn try_extend(&mut self, bytes: &[u8]) -> postcard::Result<()> {
        self.slice.try_extend(bytes).inspect_err(|_| *self.is_full = true)
    }

    fn finalize(self) -> postcard::Result<usize> {
        Ok(self.slice.finalize()?.len())
    }
}

/// Appends `value` and gives the digest of its contents, or says why it wouldn't come back the same.
fn write_json<T: Serialize + DeserializeOwned>(value: &T, rules: Rules, out: &mut Vec<u8>) -> Result<u64, String> {
    const LIMITS: &str = "JSON can't hold NaN, infinity, `Some(None)` or map keys other than text and numbers. \
        `Format::Binary` can, except in types that use serde's `untagged`, `tag`, `flatten` or `skip_serializing_if`";
    let contents_of = |value| digest_of::<CONTENTS, T>(value, rules.max_depth).map_err(|error| error.to_string());
    // First, since it stops at the depth limit and serde_json doesn't.
    let contents = contents_of(value)?;
    let start = out.len();
    let read_back = to_json(value, Purpose::Save, &mut *out)
        .and_then(|()| from_json::<T>(&out[start..], rules))
        .map_err(|error| format!("it would not load ({}). {LIMITS}", without_position(&error)))?;
    match contents_of(&read_back)? == contents {
        true => Ok(contents),
        false => Err(format!("it would load as another value. {LIMITS}")),
    }
}
