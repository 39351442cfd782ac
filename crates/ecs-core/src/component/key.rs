//! Keys: components that are identified by a name instead of a Rust type.

use super::definition::ComponentType;
use crate::value::ValueType;
use alloc::borrow::Cow;
use alloc::string::String;
use core::alloc::Layout;
use core::any::type_name;
use core::fmt;
use core::marker::PhantomData;

/// A component that is a name and a value type. Many names may share a type.
///
/// ```
/// # use ecs_core::*;
/// const POSITION: ComponentKey<[i32; 2]> = ComponentKey::new("position");
///
/// let mut world = World::new();
/// let ball = world.spawn(());
/// world.insert_by_key(ball, &POSITION, [3, 4])?;
/// assert_eq!(world.get_by_key(ball, &POSITION), Some(&[3, 4]));
/// # Ok::<(), WorldError>(())
/// ```
pub struct ComponentKey<T> {
    name: Cow<'static, str>,
    value: PhantomData<fn(T) -> T>,
}

impl<T: Clone + Send + Sync + 'static> ComponentKey<T> {
    /// A key whose name is in the program.
    pub const fn new(name: &'static str) -> Self {
        Self { name: Cow::Borrowed(name), value: PhantomData }
    }

    /// A key whose name was read at run time.
    pub fn named(name: impl Into<String>) -> Self {
        Self { name: Cow::Owned(name.into()), value: PhantomData }
    }

    /// The name.
    pub fn name(&self) -> &str {
        &self.name
    }
}

impl<T> Clone for ComponentKey<T> {
    fn clone(&self) -> Self {
        Self { name: self.name.clone(), value: PhantomData }
    }
}

impl<T> fmt::Debug for ComponentKey<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "ComponentKey<{}>({:?})", type_name::<T>(), self.name)
    }
}

/// A component that is a name and a layout of plain bytes, for script hosts.
///
/// ```
/// # use ecs_core::*;
/// let mana = BytesKey::new("mana", core::alloc::Layout::new::<u32>());
/// let mut world = World::new();
/// let wizard = world.spawn(());
/// world.insert_bytes(wizard, &mana, &70_u32.to_ne_bytes())?;
/// assert_eq!(world.get_bytes(wizard, &mana), Some(&70_u32.to_ne_bytes()[..]));
/// # Ok::<(), WorldError>(())
/// ```
#[derive(Clone, Debug)]
pub struct BytesKey {
    name: Cow<'static, str>,
    layout: Layout,
}

impl BytesKey {
    /// A key for values of `layout`, with the size rounded up to a multiple of the alignment.
    ///
    /// # Panics
    /// If the size or the alignment is above 512 MiB.
    pub fn new(name: impl Into<String>, layout: Layout) -> Self {
        assert!(layout.size().max(layout.align()) <= 1 << 29, "a `BytesKey` holds at most 512 MiB, not {layout:?}");
        Self { name: Cow::Owned(name.into()), layout: layout.pad_to_align() }
    }

    /// The name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The size and alignment of one value.
    pub fn layout(&self) -> Layout {
        self.layout
    }
}

/// A [`ComponentKey`] or a [`BytesKey`].
pub trait Key: sealed::KeyParts + Clone + Send + Sync + 'static {
    /// The component that this key names.
    fn component_type(&self) -> ComponentType {
        let Parts { name, value_type, value_name } = self.parts();
        ComponentType::keyed(name.clone(), value_type, value_name)
    }
}

pub(crate) use sealed::Parts;

mod sealed {
    use super::{Cow, ValueType};

    pub struct Parts<'a> {
        pub(crate) name: &'a Cow<'static, str>,
        pub(crate) value_type: ValueType,
        pub(crate) value_name: &'static str,
    }

    pub trait KeyParts {
        fn parts(&self) -> Parts<'_>;
    }
}

impl<T: Clone + Send + Sync + 'static> Key for ComponentKey<T> {}

impl<T: Clone + Send + Sync + 'static> sealed::KeyParts for ComponentKey<T> {
    fn parts(&self) -> Parts<'_> {
        Parts { name: &self.name, value_type: ValueType::cloneable::<T>(), value_name: type_name::<T>() }
    }
}

impl Key for BytesKey {}

impl sealed::KeyParts for BytesKey {
    fn parts(&self) -> Parts<'_> {
        Parts { name: &self.name, value_type: ValueType::bytes(self.layout), value_name: "bytes" }
    }
}
