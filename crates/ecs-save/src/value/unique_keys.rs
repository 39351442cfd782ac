//! Finds a key that a JSON object has twice. serde's maps would keep the last one in silence.

use serde::de::{Deserialize, Deserializer, Error, MapAccess, SeqAccess, Visitor};
use std::collections::BTreeSet;
use std::fmt;
use unicode_normalization::UnicodeNormalization;

/// Systems differ in whether `é` is one character or two, and the two look the same.
pub(crate) fn composed(name: &str) -> String {
    name.nfc().collect()
}

/// Any value in which no object has a key twice. With `COMPOSE`, keys are compared once [`composed`].
pub(super) struct UniqueKeys<const COMPOSE: bool>;

impl<'de, const COMPOSE: bool> Deserialize<'de> for UniqueKeys<COMPOSE> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(Self)
    }
}

macro_rules! leaves {
    ($($method:ident($($type:ty)?);)*) => {$(
        fn $method<E: Error>(self, $(_: $type)?) -> Result<Self, E> {
            Ok(self)
        }
    )*};
}

impl<'de, const COMPOSE: bool> Visitor<'de> for UniqueKeys<COMPOSE> {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("any value")
    }

    leaves! {
        visit_unit(); visit_bool(bool); visit_i64(i64); visit_u64(u64); visit_f64(f64); visit_str(&str);
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut list: A) -> Result<Self, A::Error> {
        while list.next_element::<Self>()?.is_some() {}
        Ok(self)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Self, A::Error> {
        let mut seen = BTreeSet::new();
        while let Some(key) = map.next_key::<String>()? {
            if let Some(key) = seen.replace(if COMPOSE { composed(&key) } else { key }) {
                return Err(Error::custom(format_args!("the key `{key}` is given twice; keep one")));
            }
            map.next_value::<Self>()?;
        }
        Ok(self)
    }
}
