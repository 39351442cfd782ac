//! `Serialize` and `Deserialize` for `Entity`.
//!
//! An id is the text `3v1` in human-readable formats, and `Entity::to_bits` in the others. Both forms are wrapped in a
//! newtype struct named `Entity`, by which a deserializer can recognise ids.

use super::id::Entity;
use core::fmt;
use serde::de::{Error, Unexpected, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

impl Serialize for Entity {
    #[inline]
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        if serializer.is_human_readable() {
            serializer.serialize_newtype_struct("Entity", &format_args!("{self}"))
        } else {
            serializer.serialize_newtype_struct("Entity", &self.to_bits())
        }
    }
}

impl<'de> Deserialize<'de> for Entity {
    #[inline]
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_newtype_struct("Entity", EntityVisitor)
    }
}

/// Whether this thread is inside `with_entity_names`.
fn has_names() -> bool {
    #[cfg(feature = "std")]
    return names::CURRENT.with_borrow(Option::is_some);
    #[cfg(not(feature = "std"))]
    false
}

struct EntityVisitor;

impl<'de> Visitor<'de> for EntityVisitor {
    type Value = Entity;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(if has_names() {
            "the `id` that an entity is given, in quotes"
        } else {
            "an entity id such as \"3v1\""
        })
    }

    #[inline]
    fn visit_newtype_struct<D: Deserializer<'de>>(self, inner: D) -> Result<Entity, D::Error> {
        // Input that serde has buffered claims to be human-readable whatever its source, and may still hold a `u64`.
        match inner.is_human_readable() {
            true if !has_names() => inner.deserialize_any(self),
            true => inner.deserialize_str(self),
            false => inner.deserialize_u64(self),
        }
    }

    #[inline]
    fn visit_u64<E: Error>(self, bits: u64) -> Result<Entity, E> {
        Entity::from_bits(bits).ok_or_else(|| E::invalid_value(Unexpected::Unsigned(bits), &self))
    }

    fn visit_str<E: Error>(self, text: &str) -> Result<Entity, E> {
        #[cfg(feature = "std")]
        if let Some(names) = names::CURRENT.with_borrow(Clone::clone) {
            return names(text).map_err(E::custom);
        }
        Entity::parse(text).ok_or_else(|| E::invalid_value(Unexpected::Str(text), &self))
    }
}

#[cfg(feature = "std")]
pub(crate) mod names {
    use crate::entity::Entity;
    use alloc::{rc::Rc, string::String};
    use core::cell::RefCell;

    type Names = Rc<dyn Fn(&str) -> Result<Entity, String>>;

    std::thread_local!(pub(super) static CURRENT: RefCell<Option<Names>> = const { RefCell::new(None) });

    /// Runs `read`. Meanwhile, each [`Entity`] that this thread deserializes from text is the result of calling `names`
    /// on that text. This includes ids inside the types that serde buffers, such as tagged enums.
    pub fn with_entity_names<R>(
        names: impl Fn(&str) -> Result<Entity, String> + 'static,
        read: impl FnOnce() -> R,
    ) -> R {
        struct Restore(Option<Names>);
        impl Drop for Restore {
            fn drop(&mut self) {
                CURRENT.set(self.0.take());
            }
        }
        let _restore = Restore(CURRENT.replace(Some(Rc::new(names))));
        read()
    }
}
