//! A 64-bit summary of any serializable value, the same on every platform.
//!
//! Binary saves and checksums depend on every number here; `docs/save-formats.md` defines them.

use super::{displayed, too_deep};
use ecs_core::__private::saving::{fold, hash_pair};
use serde::Serialize;
use serde::ser::{self, Error as _};
use std::fmt::{self, Display};
use xxhash_rust::xxh3::xxh3_64;

type Result<T = u64> = std::result::Result<T, Error>;

/// One word wide and made out of line, so that a digest stays small enough to be inlined.
#[derive(Debug, PartialEq)]
#[expect(clippy::box_collection, reason = "a `String` or a `Box<str>` is wider")]
pub(crate) struct Error(Box<String>);

impl Error {
    #[cold]
    #[inline(never)]
    fn too_deep(max_depth: u32) -> Self {
        Self::custom(too_deep(max_depth))
    }
}

impl ser::Error for Error {
    fn custom<T: Display>(message: T) -> Self {
        Self(Box::new(message.to_string()))
    }
}

impl Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for Error {}

/// Field names, variants and the types of numbers, but no values. It fails for a value that leaves
/// a field out, which a format without names can't express.
pub(super) const SHAPE: u8 = 0;
/// Values too, with sequences in any order, since a `HashSet` comes back in another.
pub(super) const CONTENTS: u8 = 1;
/// Values, and the order of sequences.
const EXACT: u8 = 2;
/// What `EXACT` covers, in half the steps. No file depends on its numbers.
const QUICK: u8 = 3;

/// Adds `word` to `state`. Whichever of the two changes alone, the result changes.
#[inline(always)]
pub(crate) fn mix(state: u64, word: u64) -> u64 {
    let product = (state.rotate_left(23) ^ word).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    product ^ (product >> 32)
}

/// The digest that checksums are made of.
#[inline]
pub(crate) fn digest<T: Serialize + ?Sized>(value: &T, max_depth: u32) -> Result {
    digest_of::<EXACT, T>(value, max_depth)
}

/// The digest that fingerprints are made of. That of a number is hardly mixed.
#[inline(always)]
pub(crate) fn quick_digest<T: Serialize + ?Sized>(value: &T, max_depth: u32) -> Option<u64> {
    digest_of::<QUICK, T>(value, max_depth).ok()
}

#[inline]
pub(super) fn digest_of<const DETAIL: u8, T: Serialize + ?Sized>(value: &T, max_depth: u32) -> Result {
    value.serialize(Digest::<DETAIL> { depth: 0, max_depth })
}

/// Simple enough for the compiler to work out, so that names cost nothing at run time.
#[inline(always)]
fn name(name: &str) -> u64 {
    let (mut state, mut rest) = (name.len() as u64, name.as_bytes());
    while let Some((word, after)) = rest.split_first_chunk() {
        (state, rest) = (mix(state, u64::from_le_bytes(*word)), after);
    }
    let mut last = [0; 8];
    last[..rest.len()].copy_from_slice(rest);
    mix(state, u64::from_le_bytes(last))
}

#[derive(Clone, Copy)]
struct Digest<const DETAIL: u8> {
    depth: u32,
    max_depth: u32,
}

impl<const DETAIL: u8> Digest<DETAIL> {
    #[inline(always)]
    fn leaf(kind: &str, bits: impl FnOnce() -> u64) -> Result {
        Ok(match DETAIL {
            SHAPE => mix(name(kind), 0),
            QUICK => name(kind) ^ bits(),
            _ => mix(name(kind), bits()),
        })
    }

    #[inline(always)]
    fn open(self, state: u64) -> Result<Compound<DETAIL>> {
        if self.depth >= self.max_depth {
            return Err(Error::too_deep(self.max_depth));
        }
        Ok(Compound {
            inner: Self { depth: self.depth + 1, ..self },
            state,
            unordered: 0,
            key: 0,
            salt: mix(state, 1),
            unpaired: None,
        })
    }

    #[inline(always)]
    fn open_variant(self, index: u32, variant: &str) -> Result<Compound<DETAIL>> {
        // Without its index, two variants that traded places could leave a sum of shapes as it was.
        self.open(mix(mix(name("enum"), name(variant)), if DETAIL == SHAPE { index.into() } else { 0 }))
    }
}

macro_rules! leaves {
    ($($method:ident($value:ident: $type:ty) => $kind:literal, $bits:expr;)*) => {$(
        #[inline(always)]
        fn $method(self, $value: $type) -> Result {
            Self::leaf($kind, || $bits)
        }
    )*};
}

impl<const DETAIL: u8> ser::Serializer for Digest<DETAIL> {
    type Ok = u64;
    type Error = Error;
    type SerializeSeq = Compound<DETAIL>;
    type SerializeTuple = Compound<DETAIL>;
    type SerializeTupleStruct = Compound<DETAIL>;
    type SerializeTupleVariant = Compound<DETAIL>;
    type SerializeMap = Compound<DETAIL>;
    type SerializeStruct = Compound<DETAIL>;
    type SerializeStructVariant = Compound<DETAIL>;

    leaves! {
        serialize_bool(value: bool) => "bool", value.into();
        serialize_i8(value: i8) => "i8", value as u64;
        serialize_i16(value: i16) => "i16", value as u64;
        serialize_i32(value: i32) => "i32", value as u64;
        serialize_i64(value: i64) => "i64", value as u64;
        serialize_i128(value: i128) => "i128", xxh3_64(&value.to_le_bytes());
        serialize_u8(value: u8) => "u8", value.into();
        serialize_u16(value: u16) => "u16", value.into();
        serialize_u32(value: u32) => "u32", value.into();
        serialize_u64(value: u64) => "u64", value;
        serialize_u128(value: u128) => "u128", xxh3_64(&value.to_le_bytes());
        serialize_f32(value: f32) => "f32", value.to_bits().into();
        serialize_f64(value: f64) => "f64", value.to_bits();
        serialize_char(value: char) => "char", value.into();
        serialize_str(value: &str) => "str", xxh3_64(value.as_bytes());
        serialize_bytes(value: &[u8]) => "bytes", xxh3_64(value);
        serialize_unit_struct(_name: &'static str) => "unit", 0;
    }

    #[inline(always)]
    fn serialize_unit(self) -> Result {
        Self::leaf("unit", || 0)
    }

    #[inline(always)]
    fn serialize_none(self) -> Result {
        Self::leaf("none", || 0)
    }

    #[inline]
    fn serialize_some<T: Serialize + ?Sized>(self, value: &T) -> Result {
        self.open(name("some"))?.only(value)
    }

    #[inline(always)]
    fn serialize_newtype_struct<T: Serialize + ?Sized>(self, _: &'static str, value: &T) -> Result {
        value.serialize(self)
    }

    #[inline(always)]
    fn serialize_unit_variant(self, _: &'static str, index: u32, variant: &'static str) -> Result {
        self.open_variant(index, variant)?.close()
    }

    #[inline(always)]
    fn serialize_newtype_variant<T>(self, _: &'static str, index: u32, variant: &'static str, value: &T) -> Result
    where
        T: Serialize + ?Sized,
    {
        self.open_variant(index, variant)?.only(value)
    }

    #[inline(always)]
    fn serialize_tuple_variant(self, _: &str, index: u32, variant: &'static str, _: usize) -> Result<Compound<DETAIL>> {
        self.open_variant(index, variant)
    }

    #[inline(always)]
    fn serialize_struct_variant(
        self,
        _: &str,
        index: u32,
        variant: &'static str,
        _: usize,
    ) -> Result<Compound<DETAIL>> {
        self.open_variant(index, variant)
    }

    #[inline(always)]
    fn serialize_seq(self, _: Option<usize>) -> Result<Compound<DETAIL>> {
        self.open(name("seq"))
    }

    #[inline(always)]
    fn serialize_tuple(self, _: usize) -> Result<Compound<DETAIL>> {
        self.open(name("tuple"))
    }

    #[inline(always)]
    fn serialize_tuple_struct(self, _: &'static str, _: usize) -> Result<Compound<DETAIL>> {
        self.open(name("tuple"))
    }

    #[inline(always)]
    fn serialize_map(self, _: Option<usize>) -> Result<Compound<DETAIL>> {
        self.open(name("map"))
    }

    #[inline(always)]
    fn serialize_struct(self, _: &'static str, _: usize) -> Result<Compound<DETAIL>> {
        self.open(name("struct"))
    }

    fn collect_str<T: Display + ?Sized>(self, value: &T) -> Result {
        self.serialize_str(&displayed(value)?)
    }

    #[inline(always)]
    fn is_human_readable(&self) -> bool {
        false
    }
}

/// The digest of a struct, tuple, sequence or map, while its parts are serialized.
struct Compound<const DETAIL: u8> {
    inner: Digest<DETAIL>,
    state: u64,
    /// The sum of the parts whose order doesn't count.
    unordered: u64,
    /// The map key whose value comes next.
    key: u64,
    /// For `QUICK`, which multiplies parts in pairs that don't wait for one another: a number that differs for each
    /// position, and the first part of a pair. The compiler works both out for all but sequences.
    salt: u64,
    unpaired: Option<u64>,
}

impl<const DETAIL: u8> Compound<DETAIL> {
    #[inline(always)]
    fn next<T: Serialize + ?Sized>(&mut self, value: &T) -> Result<()> {
        let value = value.serialize(self.inner)?;
        if DETAIL != QUICK {
            self.state = mix(self.state, value);
            return Ok(());
        }
        self.salt = self.salt.wrapping_mul(0xd134_2543_de82_ef95).wrapping_add(1);
        match self.unpaired.take() {
            Some(first) => self.state = self.state.wrapping_add(fold(first, value ^ self.salt)),
            None => self.unpaired = Some(value ^ self.salt),
        }
        Ok(())
    }

    #[inline(always)]
    fn next_unordered<T: Serialize + ?Sized>(&mut self, value: &T) -> Result<()> {
        let value = value.serialize(self.inner)?;
        let part = if DETAIL == QUICK { hash_pair(mix(0, self.key), value) } else { mix(self.key, value) };
        self.unordered = self.unordered.wrapping_add(part);
        Ok(())
    }

    #[inline(always)]
    fn only<T: Serialize + ?Sized>(mut self, value: &T) -> Result {
        self.next(value)?;
        self.close()
    }

    #[inline(always)]
    fn close(self) -> Result {
        let last = self.unpaired.map_or(0, |last| fold(last, 0x9e37_79b9_7f4a_7c15));
        Ok(self.state.wrapping_add(self.unordered).wrapping_add(last))
    }
}

macro_rules! parts {
    ($($trait:ident),* => $methods:tt) => {$(parts!(@impl $trait $methods);)*};
    (@impl $trait:ident { $($method:item)* }) => {
        impl<const DETAIL: u8> ser::$trait for Compound<DETAIL> {
            type Ok = u64;
            type Error = Error;

            $(#[inline(always)] $method)*

            #[inline(always)]
            fn end(self) -> Result {
                self.close()
            }
        }
    };
}

parts!(SerializeSeq => {
    fn serialize_element<T: Serialize + ?Sized>(&mut self, value: &T) -> Result<()> {
        if DETAIL == EXACT || DETAIL == QUICK { self.next(value) } else { self.next_unordered(value) }
    }
});

parts!(SerializeTuple => {
    fn serialize_element<T: Serialize + ?Sized>(&mut self, value: &T) -> Result<()> {
        self.next(value)
    }
});

parts!(SerializeTupleStruct, SerializeTupleVariant => {
    fn serialize_field<T: Serialize + ?Sized>(&mut self, value: &T) -> Result<()> {
        self.next(value)
    }
});

parts!(SerializeMap => {
    fn serialize_key<T: Serialize + ?Sized>(&mut self, key: &T) -> Result<()> {
        self.key = key.serialize(self.inner)?;
        Ok(())
    }

    fn serialize_value<T: Serialize + ?Sized>(&mut self, value: &T) -> Result<()> {
        self.next_unordered(value)
    }
});

parts!(SerializeStruct, SerializeStructVariant => {
    fn serialize_field<T: Serialize + ?Sized>(&mut self, field: &'static str, value: &T) -> Result<()> {
        self.state = self.state.wrapping_add(name(field));
        self.next(value)
    }

    fn skip_field(&mut self, field: &'static str) -> Result<()> {
        if DETAIL == SHAPE { Err(Error::custom(format_args!("it leaves out `{field}`"))) } else { Ok(()) }
    }
});
