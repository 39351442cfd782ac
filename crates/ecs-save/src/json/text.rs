//! JSON as people and their editors write it. It is taken apart a level at a time, into pieces that
//! borrow from the text, so that every error can give its line.

use super::plain::{last_line, malformed, to_plain};
use crate::error::{Result, SaveError, suggestion};
use crate::value::{Fault, without_position};
use serde::de::{Deserialize, Deserializer, MapAccess, Visitor};
use serde_json::value::RawValue;
use std::borrow::Cow;
use std::fmt;

/// Plain JSON in UTF-8, with everything on the line where the file has it.
pub(crate) struct Text(String);

impl Text {
    pub fn new(file: Vec<u8>) -> Result<Self> {
        to_plain(&file).map(Self)
    }

    /// Whether the text has nothing but white space and comments.
    pub fn is_blank(&self) -> bool {
        self.0.trim_ascii_start().is_empty()
    }

    /// The top-level value, once the syntax is checked.
    pub fn root(&self) -> Result<&RawValue> {
        serde_json::from_str(&self.0).map_err(|error| {
            let (cause, column) = (without_position(&error), error.column());
            let remedy =
                if error.is_eof() { "; the file was cut short, or lacks a closing bracket or quote" } else { "" };
            malformed(format_args!("not valid JSON at column {column}: {cause}{remedy}")).on_line(error.line())
        })
    }

    pub fn parse<'a, T: Deserialize<'a>>(&self, piece: &'a RawValue) -> Result<T> {
        serde_json::from_str(piece.get()).map_err(|error| {
            malformed(without_position(&error)).on_line(self.line_of(piece) + error.line().saturating_sub(1))
        })
    }

    /// An object in which no key comes twice.
    pub fn object<'a>(&self, piece: &'a RawValue) -> Result<Object<'a>> {
        let object: Object<'a> = self.parse(piece)?;
        let mut sorted = Vec::from_iter(&object.0);
        sorted.sort_by_key(|(key, _)| key);
        match sorted.windows(2).find(|pair| pair[0].0 == pair[1].0) {
            Some(&[_, (key, value)]) => {
                Err(self.at(value, malformed(format_args!("`{key}` is given twice; keep one"))))
            }
            _ => Ok(object),
        }
    }

    /// The values of an object that may have only `keys`.
    pub fn fields<'a, const N: usize>(
        &self,
        piece: &'a RawValue,
        keys: [&str; N],
    ) -> Result<[Option<&'a RawValue>; N]> {
        let object = self.object_of(piece, &keys)?;
        Ok(keys.map(|key| object.get(key)))
    }

    /// An object that has all of `keys`, and no other.
    pub fn exact_object<'a>(&self, piece: &'a RawValue, keys: &[&str]) -> Result<Object<'a>> {
        let object = self.object_of(piece, keys)?;
        keys.iter().try_for_each(|key| self.required(piece, key, object.get(key)).map(drop))?;
        Ok(object)
    }

    fn object_of<'a>(&self, piece: &'a RawValue, keys: &[&str]) -> Result<Object<'a>> {
        let object = self.object(piece)?;
        if let Some((key, value)) = object.0.iter().find(|(key, _)| !keys.contains(&&**key)) {
            let hint = suggestion(key, keys.iter().copied());
            return Err(
                self.at(value, malformed(format_args!("unknown key `{key}`{hint}; the keys here are {keys:?}")))
            );
        }
        Ok(object)
    }

    /// The value of `key`, which `object` must have.
    pub fn required<'a>(&self, object: &RawValue, key: &str, value: Option<&'a RawValue>) -> Result<&'a RawValue> {
        value.ok_or_else(|| self.at(object, malformed(format_args!("`{key}` is missing"))))
    }

    /// Gives `error` the line on which `piece` starts, unless it has one.
    pub fn at(&self, piece: &RawValue, error: SaveError) -> SaveError {
        if error.line().is_some() { error } else { error.on_line(self.line_of(piece)) }
    }

    /// Gives `error` the line of a fault in one of `values`.
    pub fn at_fault(&self, values: &[&RawValue], fault: &Fault, error: SaveError) -> SaveError {
        error.on_line(self.line_of(values[fault.row]) + fault.lines_in)
    }

    pub fn line_of(&self, piece: &RawValue) -> usize {
        last_line(&self.0.as_bytes()[..piece.get().as_ptr().addr() - self.0.as_ptr().addr()])
    }
}

/// The keys and values of an object, in the file's order.
#[derive(Default)]
pub(crate) struct Object<'a>(pub Vec<(Cow<'a, str>, &'a RawValue)>);

impl<'a> Object<'a> {
    pub fn get(&self, key: &str) -> Option<&'a RawValue> {
        self.0.iter().find(|(known, _)| known == key).map(|&(_, value)| value)
    }

    /// The value of one of the keys that [`Text::exact_object`] was given.
    pub fn field(&self, key: &str) -> &'a RawValue {
        self.get(key).expect("the object has all of its keys")
    }

    /// The entries by key, so that the file's order decides nothing.
    pub fn sorted(mut self) -> Vec<(Cow<'a, str>, &'a RawValue)> {
        self.0.sort_by(|(a, _), (b, _)| a.cmp(b));
        self.0
    }
}

impl<'a> Deserialize<'a> for Object<'a> {
    fn deserialize<D: Deserializer<'a>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Object::default())
    }
}

impl<'a> Visitor<'a> for Object<'a> {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object in `{ }`")
    }

    fn visit_map<A: MapAccess<'a>>(mut self, mut map: A) -> Result<Self, A::Error> {
        #[derive(serde::Deserialize)]
        struct Key<'a>(#[serde(borrow)] Cow<'a, str>);

        while let Some((Key(key), value)) = map.next_entry()? {
            self.0.push((key, value));
        }
        Ok(self)
    }
}
