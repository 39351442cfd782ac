//! Decodes values from postcard or JSON.

use super::digest::{CONTENTS, SHAPE, digest_of};
use super::guard::RuleChecker;
use super::unique_keys::UniqueKeys;
use super::{Fault, Rules, without_position};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use std::any::Any;

/// A `Vec` of the type that the values were read as.
pub(crate) type Decoded = Box<dyn Any>;

/// Values of one type, as a file has them.
#[derive(Clone, Copy)]
pub(crate) enum Source<'a> {
    Json(&'a [&'a RawValue]),
    Block { block: Block<'a>, rows: usize },
}

/// Values of one type in a binary save.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) struct Block<'a> {
    pub encoding: Encoding,
    /// The sum of the values' digests. A type that has changed gives another, even where it can read the bytes.
    pub fingerprint: u64,
    #[serde(serialize_with = "as_bytes")]
    pub bytes: &'a [u8],
}

fn as_bytes<S: serde::Serializer>(bytes: &[u8], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_bytes(bytes)
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) enum Encoding {
    Postcard,
    /// An array, for types that need names in the data, such as those with `#[serde(untagged)]`.
    Json,
}

const CHANGED: &str = "its fields, their order or their types are not those that were saved";

pub(crate) fn decode<T: Serialize + DeserializeOwned>(source: Source<'_>, rules: Rules) -> Result<Vec<T>, Fault> {
    let (block, rows) = match source {
        Source::Json(texts) => return from_json_texts(texts, rules),
        Source::Block { block, rows } => (block, rows),
    };
    match block.encoding {
        Encoding::Postcard => {
            // `rows` is only a claim so far, and a `T` may be huge.
            let mut values = Vec::with_capacity(rows.min((1 << 20) / size_of::<T>().max(1)));
            from_postcard(block, rows, rules, |value| values.push(value))?;
            Ok(values)
        }
        Encoding::Json => {
            let texts: Vec<&RawValue> = serde_json::from_slice(block.bytes).map_err(|error| Fault::new(0, error))?;
            let values = from_json_texts::<T>(&texts, rules)?;
            let fingerprint = values.iter().try_fold(0_u64, |sum, value| {
                digest_of::<CONTENTS, T>(value, rules.max_depth).map(|digest| sum.wrapping_add(digest))
            });
            let is_same = values.len() == rows && fingerprint == Ok(block.fingerprint);
            if is_same { Ok(values) } else { Err(Fault::new(0, CHANGED)) }
        }
    }
}

#[inline]
pub(super) fn from_postcard<T: Serialize + DeserializeOwned>(
    block: Block<'_>,
    rows: usize,
    rules: Rules,
    mut keep: impl FnMut(T),
) -> Result<(), Fault> {
    let checker = RuleChecker::new(rules, block.bytes.len());
    let (mut input, mut fingerprint) = (postcard::Deserializer::from_bytes(block.bytes), 0_u64);
    for row in 0..rows {
        let value: T =
            checker.read(&mut input).map_err(|_| Fault::new(row, checker.complaint().as_deref().unwrap_or(CHANGED)))?;
        let shape = digest_of::<SHAPE, T>(&value, rules.max_depth).map_err(|_| Fault::new(row, CHANGED))?;
        fingerprint = fingerprint.wrapping_add(shape);
        keep(value);
    }
    let is_same = fingerprint == block.fingerprint && input.finalize().is_ok_and(<[u8]>::is_empty);
    if is_same { Ok(()) } else { Err(Fault::new(0, CHANGED)) }
}

fn from_json_texts<T: DeserializeOwned>(texts: &[&RawValue], rules: Rules) -> Result<Vec<T>, Fault> {
    let read = |(row, text): (usize, &&RawValue)| {
        from_json(text.get().as_bytes(), rules).map_err(|error| Fault::from_json(row, &error))
    };
    texts.iter().enumerate().map(read).collect()
}

pub(super) fn from_json<T: DeserializeOwned>(text: &[u8], rules: Rules) -> serde_json::Result<T> {
    let value = read_json(text, rules)?;
    match rules {
        Rules { strict: false, .. } => {}
        Rules { hand_written: true, .. } => _ = read_json::<UniqueKeys<true>>(text, rules)?,
        Rules { hand_written: false, .. } => _ = read_json::<UniqueKeys<false>>(text, rules)?,
    }
    Ok(value)
}

fn read_json<T: DeserializeOwned>(text: &[u8], rules: Rules) -> serde_json::Result<T> {
    let (mut input, checker) = (serde_json::Deserializer::from_slice(text), RuleChecker::new(rules, text.len()));
    // `RuleChecker` enforces the depth limit that the user set.
    input.disable_recursion_limit();
    match checker.read(&mut input) {
        Ok(value) => input.end().map(|()| value),
        Err(error) if checker.met_number_as_map() => Err(serde::de::Error::custom(format_args!(
            "{}. serde_json's feature `arbitrary_precision` is on, which breaks floats in types that use `untagged`, \
             `tag` or `flatten`; `cargo tree -e features -i serde_json` shows which crate turns it on",
            without_position(&error)
        ))),
        Err(error) => Err(error),
    }
}
