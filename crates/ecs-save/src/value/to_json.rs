//! A serializer around serde_json's, which panics when a `Display` fails, and can't write some values.

use super::displayed;
use serde::ser::{self, Error as _, Serialize, Serializer};
use std::fmt::Display;
use std::io::Write;

/// What the JSON is for.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Purpose {
    /// Values are as serde_json writes them.
    Save,
    /// NaN, infinity and map keys of any type are written too, as text.
    Show,
}

/// Appends the JSON of `value`.
pub(super) fn to_json<T: Serialize + ?Sized>(value: &T, purpose: Purpose, out: impl Write) -> serde_json::Result<()> {
    serde_json::to_writer(out, &Wrapped(value, purpose))
}

/// A value or a serializer. Each wraps whatever it hands to the other, so that nested values are reached.
struct Wrapped<T>(T, Purpose);

impl<T: Serialize + ?Sized> Serialize for Wrapped<&T> {
    #[inline]
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.0.serialize(Wrapped(serializer, self.1))
    }
}

macro_rules! leaves {
    ($($method:ident($($argument:ident: $type:ty),*);)*) => {$(
        #[inline]
        fn $method(self, $($argument: $type),*) -> Result<S::Ok, S::Error> {
            self.0.$method($($argument),*)
        }
    )*};
}

macro_rules! floats {
    ($($method:ident($type:ty, plain_nan: $plain_nan:literal);)*) => {$(
        #[inline]
        fn $method(self, value: $type) -> Result<S::Ok, S::Error> {
            if value.is_finite() || self.1 == Purpose::Save {
                self.0.$method(value)
            } else if value.is_nan() && value.to_bits() != $plain_nan {
                self.0.collect_str(&format_args!("NaN({:#x})", value.to_bits()))
            } else {
                self.0.collect_str(&value)
            }
        }
    )*};
}

macro_rules! wrappers {
    ($($method:ident($($argument:ident: $type:ty),*);)*) => {$(
        #[inline]
        fn $method<T: Serialize + ?Sized>(self, $($argument: $type,)* value: &T) -> Result<S::Ok, S::Error> {
            self.0.$method($($argument,)* &Wrapped(value, self.1))
        }
    )*};
}

macro_rules! compounds {
    ($($method:ident($($argument:ident: $type:ty),*) -> $parts:ident;)*) => {$(
        type $parts = Wrapped<S::$parts>;

        #[inline]
        fn $method(self, $($argument: $type),*) -> Result<Self::$parts, S::Error> {
            Ok(Wrapped(self.0.$method($($argument),*)?, self.1))
        }
    )*};
}

impl<S: Serializer> Serializer for Wrapped<S> {
    type Ok = S::Ok;
    type Error = S::Error;

    leaves! {
        serialize_bool(v: bool); serialize_char(v: char); serialize_str(v: &str); serialize_bytes(v: &[u8]);
        serialize_i8(v: i8); serialize_i16(v: i16); serialize_i32(v: i32); serialize_i64(v: i64);
        serialize_u8(v: u8); serialize_u16(v: u16); serialize_u32(v: u32); serialize_u64(v: u64);
        serialize_i128(v: i128); serialize_u128(v: u128);
        serialize_none(); serialize_unit(); serialize_unit_struct(name: &'static str);
        serialize_unit_variant(name: &'static str, index: u32, variant: &'static str);
    }

    floats! {
        serialize_f32(f32, plain_nan: 0x7fc0_0000);
        serialize_f64(f64, plain_nan: 0x7ff8_0000_0000_0000);
    }

    wrappers! {
        serialize_some();
        serialize_newtype_struct(name: &'static str);
        serialize_newtype_variant(name: &'static str, index: u32, variant: &'static str);
    }

    compounds! {
        serialize_seq(len: Option<usize>) -> SerializeSeq;
        serialize_map(len: Option<usize>) -> SerializeMap;
        serialize_tuple(len: usize) -> SerializeTuple;
        serialize_tuple_struct(name: &'static str, len: usize) -> SerializeTupleStruct;
        serialize_struct(name: &'static str, len: usize) -> SerializeStruct;
        serialize_tuple_variant(name: &'static str, index: u32, variant: &'static str, len: usize)
            -> SerializeTupleVariant;
        serialize_struct_variant(name: &'static str, index: u32, variant: &'static str, len: usize)
            -> SerializeStructVariant;
    }

    fn collect_str<T: Display + ?Sized>(self, value: &T) -> Result<S::Ok, S::Error> {
        self.0.serialize_str(&displayed(value)?)
    }
}

macro_rules! parts {
    ($($trait:ident::$method:ident($($field:ident)?) $({ $($other:item)* })?;)*) => {$(
        impl<S: ser::$trait> ser::$trait for Wrapped<S> {
            type Ok = S::Ok;
            type Error = S::Error;

            #[inline]
            fn $method<T: Serialize + ?Sized>(&mut self, $($field: &'static str,)? value: &T) -> Result<(), S::Error> {
                self.0.$method($($field,)? &Wrapped(value, self.1))
            }

            $($($other)*)?

            #[inline]
            fn end(self) -> Result<S::Ok, S::Error> {
                self.0.end()
            }
        }
    )*};
}

parts! {
    SerializeSeq::serialize_element();
    SerializeTuple::serialize_element();
    SerializeTupleStruct::serialize_field();
    SerializeTupleVariant::serialize_field();
    SerializeStruct::serialize_field(field);
    SerializeStructVariant::serialize_field(field);
    SerializeMap::serialize_value() {
        fn serialize_key<T: Serialize + ?Sized>(&mut self, key: &T) -> Result<(), S::Error> {
            let key = Wrapped(key, self.1);
            if self.1 == Purpose::Save {
                return self.0.serialize_key(&key);
            }
            let json = serde_json::to_string(&key).map_err(S::Error::custom)?;
            self.0.serialize_key(&serde_json::from_str::<String>(&json).unwrap_or(json))
        }
    };
}
