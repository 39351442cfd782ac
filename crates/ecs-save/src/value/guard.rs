//! A deserializer around another, which holds users' `Deserialize` impls to some rules.
//!
//! serde hands control back and forth between the format and the type, so each thing that passes
//! between them is wrapped in a [`Guard`] too.

use super::too_deep;
use crate::error::suggestion;
use serde::de::{self, Deserialize, DeserializeSeed, Deserializer, Error, IgnoredAny, Visitor};
use std::cell::Cell;
use std::fmt;

/// With its feature `arbitrary_precision`, serde_json hands a float to a type that asks for any
/// value as a map with this key.
const NUMBER_KEY: &str = "$serde_json::private::Number";

/// What a run of values may and may not do.
#[derive(Clone, Copy)]
pub(crate) struct Rules {
    pub max_depth: u32,
    /// An unknown field, or a key that comes twice, is an error.
    pub strict: bool,
    /// A marker may be written `{}` or `true`, and keys that look the same are the same.
    pub hand_written: bool,
}

impl Rules {
    pub fn for_saves(max_depth: u32) -> Self {
        Self { max_depth, strict: false, hand_written: false }
    }
}

/// Enforces `Rules` on the values of one piece of input.
pub(super) struct RuleChecker {
    rules: Rules,
    /// Elements that take no bytes would otherwise let a short input claim 2^60 of them.
    elements_left: Cell<usize>,
    went_too_deep: Cell<bool>,
    met_number_as_map: Cell<bool>,
}

impl RuleChecker {
    pub fn new(rules: Rules, input_bytes: usize) -> Self {
        Self { rules, elements_left: input_bytes.into(), went_too_deep: false.into(), met_number_as_map: false.into() }
    }

    #[inline(always)]
    pub fn read<'de, T: Deserialize<'de>, D: Deserializer<'de>>(&self, inner: D) -> Result<T, D::Error> {
        T::deserialize(Guard { inner, checker: self, depth: 0, position: Position::Plain })
    }

    #[cold]
    #[inline(never)]
    fn too_deep<E: Error>(&self) -> E {
        self.went_too_deep.set(true);
        E::custom(too_deep(self.rules.max_depth))
    }

    /// Whether the input had a `NUMBER_KEY`, which few types can read.
    pub fn met_number_as_map(&self) -> bool {
        self.met_number_as_map.get()
    }

    /// The message of the broken rule, for formats whose errors carry none.
    pub fn complaint(&self) -> Option<String> {
        self.went_too_deep.get().then(|| too_deep(self.rules.max_depth))
    }
}

#[derive(Clone, Copy)]
enum Position {
    Plain,
    /// A sequence or map whose length comes from the input.
    Collection,
    /// A struct with these fields.
    Struct(&'static [&'static str]),
    /// A key that may be anything.
    Key,
    /// The name of one of these fields.
    FieldName(&'static [&'static str]),
}

struct Guard<'w, T> {
    inner: T,
    checker: &'w RuleChecker,
    depth: u32,
    position: Position,
}

impl<'w, T> Guard<'w, T> {
    #[inline(always)]
    fn wrap<U>(&self, inner: U, position: Position) -> Guard<'w, U> {
        Guard { inner, checker: self.checker, depth: self.depth, position }
    }

    #[inline(always)]
    fn descend<U, E: Error>(&self, inner: U) -> Result<Guard<'w, U>, E> {
        if self.depth >= self.checker.rules.max_depth {
            return Err(self.checker.too_deep());
        }
        Ok(Guard { depth: self.depth + 1, ..self.wrap(inner, self.position) })
    }

    #[inline(always)]
    fn count<U, E: Error>(&self, element: Option<U>) -> Result<Option<U>, E> {
        if let (Position::Collection, Some(_)) = (self.position, &element) {
            let left = self.checker.elements_left.get().checked_sub(1);
            self.checker.elements_left.set(left.ok_or_else(|| E::custom("it has more elements than bytes"))?);
        }
        Ok(element)
    }

    fn check_name<E: Error>(&self, name: &str) -> Result<(), E> {
        match self.position {
            Position::FieldName(fields) if !fields.contains(&name) => Err(E::custom(format_args!(
                "unknown field `{name}`{}; the fields are {fields:?}",
                suggestion(name, fields.iter().copied())
            ))),
            Position::Key if name == NUMBER_KEY => {
                self.checker.met_number_as_map.set(true);
                Ok(())
            }
            _ => Ok(()),
        }
    }
}

macro_rules! forward_requests {
    ($($method:ident($($argument:ident: $type:ty),*) $(as $position:expr)?;)*) => {$(
        #[inline]
        fn $method<V: Visitor<'de>>(self, $($argument: $type,)* visitor: V) -> Result<V::Value, Self::Error> {
            let visitor = self.wrap(visitor, forward_requests!(@first $($position,)? self.position,));
            self.inner.$method($($argument,)* visitor)
        }
    )*};
    (@first $first:expr, $($rest:expr,)*) => { $first };
}

impl<'de, D: Deserializer<'de>> Deserializer<'de> for Guard<'_, D> {
    type Error = D::Error;

    forward_requests! {
        deserialize_any(); deserialize_ignored_any(); deserialize_identifier();
        deserialize_bool(); deserialize_char(); deserialize_f32(); deserialize_f64();
        deserialize_i8(); deserialize_i16(); deserialize_i32(); deserialize_i64(); deserialize_i128();
        deserialize_u8(); deserialize_u16(); deserialize_u32(); deserialize_u64(); deserialize_u128();
        deserialize_str(); deserialize_string(); deserialize_bytes(); deserialize_byte_buf();
        deserialize_unit(); deserialize_option();
        deserialize_newtype_struct(name: &'static str);
        deserialize_tuple(len: usize);
        deserialize_tuple_struct(name: &'static str, len: usize);
        deserialize_enum(name: &'static str, variants: &'static [&'static str]);
        deserialize_seq() as Position::Collection;
        deserialize_map() as Position::Collection;
        deserialize_struct(name: &'static str, fields: &'static [&'static str]) as Position::Struct(fields);
    }

    #[inline]
    fn deserialize_unit_struct<V: Visitor<'de>>(self, name: &'static str, visitor: V) -> Result<V::Value, D::Error> {
        match self.checker.rules.hand_written {
            true => self.inner.deserialize_any(Marker).and_then(|()| visitor.visit_unit()),
            false => self.inner.deserialize_unit_struct(name, visitor),
        }
    }

    #[inline]
    fn is_human_readable(&self) -> bool {
        self.inner.is_human_readable()
    }
}

macro_rules! forward_visits {
    ($($method:ident($($value:ident: $type:ty)?) $(checking $name:expr)?;)*) => {$(
        #[inline]
        fn $method<E: Error>(self, $($value: $type)?) -> Result<V::Value, E> {
            $(self.check_name($name)?;)?
            self.inner.$method($($value)?)
        }
    )*};
}

macro_rules! descending_visits {
    ($($method:ident($bound:path);)*) => {$(
        #[inline]
        fn $method<A: $bound>(self, inside: A) -> Result<V::Value, A::Error> {
            let inside = self.descend(inside)?;
            self.inner.$method(inside)
        }
    )*};
}

impl<'de, V: Visitor<'de>> Visitor<'de> for Guard<'_, V> {
    type Value = V::Value;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.inner.expecting(f)
    }

    forward_visits! {
        visit_none(); visit_unit(); visit_bool(v: bool); visit_char(v: char); visit_f32(v: f32); visit_f64(v: f64);
        visit_i8(v: i8); visit_i16(v: i16); visit_i32(v: i32); visit_i64(v: i64); visit_i128(v: i128);
        visit_u8(v: u8); visit_u16(v: u16); visit_u32(v: u32); visit_u64(v: u64); visit_u128(v: u128);
        visit_bytes(v: &[u8]); visit_borrowed_bytes(v: &'de [u8]); visit_byte_buf(v: Vec<u8>);
        visit_str(v: &str) checking v;
        visit_borrowed_str(v: &'de str) checking v;
        visit_string(v: String) checking &v;
    }

    descending_visits! {
        visit_some(Deserializer<'de>);
        visit_newtype_struct(Deserializer<'de>);
        visit_seq(de::SeqAccess<'de>);
        visit_map(de::MapAccess<'de>);
        visit_enum(de::EnumAccess<'de>);
    }
}

impl<'de, S: DeserializeSeed<'de>> DeserializeSeed<'de> for Guard<'_, S> {
    type Value = S::Value;

    #[inline]
    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<S::Value, D::Error> {
        let deserializer = self.wrap(deserializer, self.position);
        self.inner.deserialize(deserializer)
    }
}

impl<'de, A: de::SeqAccess<'de>> de::SeqAccess<'de> for Guard<'_, A> {
    type Error = A::Error;

    #[inline]
    fn next_element_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<Option<S::Value>, A::Error> {
        let element = self.inner.next_element_seed(self.wrap(seed, Position::Plain))?;
        self.count(element)
    }

    #[inline]
    fn size_hint(&self) -> Option<usize> {
        Some(self.inner.size_hint()?.min(self.checker.elements_left.get()))
    }
}

impl<'de, A: de::MapAccess<'de>> de::MapAccess<'de> for Guard<'_, A> {
    type Error = A::Error;

    #[inline]
    fn next_key_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<Option<S::Value>, A::Error> {
        let position = match self.position {
            Position::Struct(fields) if self.checker.rules.strict => Position::FieldName(fields),
            _ => Position::Key,
        };
        let key = self.inner.next_key_seed(self.wrap(seed, position))?;
        self.count(key)
    }

    #[inline]
    fn next_value_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<S::Value, A::Error> {
        self.inner.next_value_seed(self.wrap(seed, Position::Plain))
    }

    #[inline]
    fn size_hint(&self) -> Option<usize> {
        Some(self.inner.size_hint()?.min(self.checker.elements_left.get()))
    }
}

impl<'w, 'de, A: de::EnumAccess<'de>> de::EnumAccess<'de> for Guard<'w, A> {
    type Error = A::Error;
    type Variant = Guard<'w, A::Variant>;

    #[inline]
    fn variant_seed<S: DeserializeSeed<'de>>(self, seed: S) -> Result<(S::Value, Self::Variant), A::Error> {
        let Self { inner, checker, depth, position } = self;
        let (name, inner) = inner.variant_seed(seed)?;
        Ok((name, Guard { inner, checker, depth, position }))
    }
}

impl<'de, A: de::VariantAccess<'de>> de::VariantAccess<'de> for Guard<'_, A> {
    type Error = A::Error;

    #[inline]
    fn unit_variant(self) -> Result<(), A::Error> {
        self.inner.unit_variant()
    }

    #[inline]
    fn newtype_variant_seed<S: DeserializeSeed<'de>>(self, seed: S) -> Result<S::Value, A::Error> {
        let seed = self.wrap(seed, Position::Plain);
        self.inner.newtype_variant_seed(seed)
    }

    forward_requests! {
        tuple_variant(len: usize);
        struct_variant(fields: &'static [&'static str]) as Position::Struct(fields);
    }
}

/// The ways in which people write a component without fields.
struct Marker;

impl<'de> Visitor<'de> for Marker {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("`{}`, `true` or `null`, since it has no fields")
    }

    fn visit_unit<E: Error>(self) -> Result<(), E> {
        Ok(())
    }

    fn visit_bool<E: Error>(self, present: bool) -> Result<(), E> {
        if present { Ok(()) } else { Err(E::invalid_value(de::Unexpected::Bool(present), &self)) }
    }

    fn visit_map<A: de::MapAccess<'de>>(self, mut map: A) -> Result<(), A::Error> {
        map.next_key::<IgnoredAny>()?.map_or(Ok(()), |_| Err(Error::invalid_value(de::Unexpected::Map, &self)))
    }
}
