//! The `Component` trait, and `ComponentType`, which describes a component at run time.

use crate::base::type_map::{TypeBits, type_hash};
use crate::entity::Entity;
use crate::value::{StagedValues, ValueType, Values};
use alloc::borrow::Cow;
use alloc::string::{String, ToString};
use alloc::sync::Arc;
use alloc::vec::Vec;
use core::any::{TypeId, type_name};
use core::fmt;
use core::hash::{BuildHasher, Hash};
use core::marker::PhantomData;
use hashbrown::DefaultHashBuilder;

/// A type that entities can hold. Derive it, and `Clone` too if the world is to have snapshots.
///
/// | Attribute | Effect |
/// |---|---|
/// | `#[require(A, B = expr)]` | inserts `A::default()` and `expr` with this component, unless present |
/// | `#[component(sparse)]` | inserting or removing it moves no row, and makes no table |
/// | `#[component(transient)]` | sparse, and left out of snapshots, forks, saves and checksums |
/// | `#[component(indexed)]` | [`World::find`](crate::World::find) looks holders up by value |
/// | `#[component(relation)]` | an indexed newtype of [`Entity`], removed when its target is despawned |
/// | `#[component(relation, cascade)]` | despawns the holder with the target |
/// | `#[entities]` on a field | in a clone, its ids point at the copies; see [`MapEntities`](crate::MapEntities) |
/// | `#[component(clone)]` | makes a generic type cloneable; other types need only `Clone` |
///
/// ```
/// # use ecs_core::*;
/// #[derive(Component, Clone, Default)]
/// struct Position(f32, f32);
///
/// #[derive(Component, Clone)]
/// #[require(Position)]
/// struct Turret;
///
/// let mut world = World::new();
/// let turret = world.spawn(Turret);
/// assert!(world.has::<Position>(turret));
/// ```
#[diagnostic::on_unimplemented(message = "`{Self}` is not a component", note = "add `#[derive(Component)]` to it")]
pub trait Component: Send + Sync + Sized + 'static {
    #[doc(hidden)]
    const INDEXED: bool = false;
    #[doc(hidden)]
    const SPARSE: bool = false;
    #[doc(hidden)]
    const TRANSIENT: bool = false;

    /// What the world may do with this type. The derive infers the options; a hand-written impl returns
    /// `ComponentOptions::new().cloneable()` to allow snapshots.
    fn options() -> ComponentOptions<Self> {
        ComponentOptions::new()
    }
}

/// A component that can be looked up by value, and so is never borrowed mutably.
#[diagnostic::on_unimplemented(message = "`{Self}` is not indexed", note = "add `#[component(indexed)]` to it")]
pub trait Indexed: Component + sealed::DerivedIndex {}

pub(crate) mod sealed {
    /// Implemented by the derive alone.
    pub trait DerivedIndex {
        /// The entity pointed at, if this is a relation.
        #[inline(always)]
        fn as_target(&self) -> Option<crate::entity::Entity> {
            None
        }
    }

    /// A newtype of an entity.
    #[diagnostic::on_unimplemented(message = "`{Self}` is not a relation", note = "add `#[component(relation)]` to it")]
    pub trait Relation {
        /// The entity pointed at.
        fn target(&self) -> crate::entity::Entity;
        /// A value that points at `target`.
        fn pointing_at(target: crate::entity::Entity) -> Self;
    }
}

/// Fails the build where an indexed component would be borrowed mutably.
pub(crate) struct Writable<T>(PhantomData<T>);

impl<T: Component> Writable<T> {
    /// Evaluating this constant fails if `T` is indexed. The compiler's error points at the call of the first function
    /// that names it.
    pub const CHECK: () =
        assert!(!T::INDEXED, "an indexed component can't be borrowed mutably: replace its value with `insert`");
}

/// What the world may do with the component `T`; see [`Component::options`].
#[must_use]
pub struct ComponentOptions<T>(ComponentInfo, PhantomData<fn(T) -> T>);

impl<T: Component> ComponentOptions<T> {
    /// A component that is only stored.
    pub fn new() -> Self {
        let identity = Identity::Type(TypeId::of::<T>(), type_name::<T>());
        let info = ComponentInfo::new(identity, ValueType::of::<T>(), type_name::<T>());
        Self(ComponentInfo { is_sparse: T::SPARSE, is_transient: T::SPARSE && T::TRANSIENT, ..info }, PhantomData)
    }

    /// Allows snapshots, forks and `clone_entity`.
    pub fn cloneable(mut self) -> Self
    where
        T: Clone,
    {
        self.0.value_type = ValueType::cloneable::<T>();
        self
    }

    /// Shows values in [`World::describe`](crate::World::describe).
    pub fn debuggable(mut self) -> Self
    where
        T: fmt::Debug,
    {
        self.0.debug = Some(|value| value.expect::<T>());
        self
    }

    /// Inserts `make()` along with `T`, unless the entity has an `R`.
    pub fn require<R: Component>(mut self, make: fn() -> R) -> Self {
        let stage = Arc::new(move |staged: &mut StagedValues| staged.push(make()));
        self.0.requirements.push(Requirement { component: ComponentType::of::<R>, stage });
        self
    }

    /// In a clone of a tree, lets `map_ids` replace each id in the copied value by what its second argument returns.
    /// Also makes `T` [`cloneable`](Self::cloneable).
    pub fn map_entities(mut self, map_ids: fn(&mut T, &mut dyn FnMut(Entity) -> Entity)) -> Self
    where
        T: Clone,
    {
        self.0.stage_mapped = Some(Arc::new(move |value, map, staged| {
            let mut copy = value.expect::<T>().clone();
            map_ids(&mut copy, map);
            staged.push(copy);
        }));
        self.cloneable()
    }

    #[doc(hidden)]
    pub fn indexed(mut self) -> Self
    where
        T: Hash + Eq + Clone,
    {
        self.0.indexes.push(Indexing::ByValue(ValueMethods {
            hash: |value, hasher| hasher.hash_one(value.expect::<T>()),
            equal: |a, b| a.expect::<T>() == b.expect::<T>(),
        }));
        self.cloneable()
    }

    #[doc(hidden)]
    pub fn relation(mut self, cascade: bool) -> Self
    where
        T: sealed::Relation,
    {
        self.0.stage_mapped =
            Some(Arc::new(|value, map, staged| staged.push(T::pointing_at(map(value.expect::<T>().target())))));
        self.indexed_by_target(|value| value.expect::<T>().target(), cascade)
    }

    pub(super) fn indexed_by_target(mut self, target: fn(Values<'_>) -> Entity, cascade: bool) -> Self {
        self.0.indexes.push(Indexing::ByTarget(RelationMethods { target, cascade }));
        self
    }
}

impl<T: Component> Default for ComponentOptions<T> {
    fn default() -> Self {
        Self::new()
    }
}

impl<T> fmt::Debug for ComponentOptions<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("ComponentOptions").field(&self.0.identity.name()).finish()
    }
}

/// Identifies a component across worlds: by Rust type, or by the name of a key.
#[derive(Clone, Debug)]
pub enum Identity {
    Type(TypeId, &'static str),
    Key(Cow<'static, str>),
}

/// Ignores the name of a Rust type, since `type_name` is not guaranteed to return the same text every time.
impl PartialEq for Identity {
    #[inline(always)]
    fn eq(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Type(ours, _), Self::Type(theirs, _)) => ours == theirs,
            (Self::Key(ours), Self::Key(theirs)) => ours == theirs,
            _ => false,
        }
    }
}

impl Identity {
    #[inline(always)]
    pub fn of<T: 'static>() -> Self {
        Self::Type(TypeId::of::<T>(), type_name::<T>())
    }

    #[inline(always)]
    pub fn is<T: 'static>(&self) -> bool {
        *self == Self::of::<T>()
    }

    /// The `TypeId`, if this is a Rust type.
    #[inline(always)]
    pub fn rust_type(&self) -> Option<TypeId> {
        match *self {
            Self::Type(type_id, _) => Some(type_id),
            Self::Key(_) => None,
        }
    }

    pub fn hash(&self) -> u64 {
        match self {
            Self::Type(type_id, _) => type_hash(*type_id),
            Self::Key(name) => name.bytes().fold(0, |hash, byte| hash.wrapping_mul(257).wrapping_add(byte.into())),
        }
    }

    #[inline]
    pub fn name(&self) -> &str {
        match self {
            Self::Type(_, name) => name,
            Self::Key(name) => name,
        }
    }
}

/// What an index groups the holders of a component by.
#[derive(Clone, Copy)]
pub(crate) enum Indexing {
    ByValue(ValueMethods),
    ByTarget(RelationMethods),
}

/// The type-erased `Hash` and `Eq` of a component.
#[derive(Clone, Copy)]
pub(crate) struct ValueMethods {
    pub hash: fn(Values<'_>, &DefaultHashBuilder) -> u64,
    pub equal: fn(Values<'_>, Values<'_>) -> bool,
}

/// Type-erased access to an entity that a component points at.
#[derive(Clone, Copy)]
pub(crate) struct RelationMethods {
    pub target: fn(Values<'_>) -> Entity,
    pub cascade: bool,
}

/// Stages a copy of a value, with each id in it replaced by what the function returns.
type StageMapped = Arc<dyn Fn(Values<'_>, &mut dyn FnMut(Entity) -> Entity, &mut StagedValues) + Send + Sync>;

/// A required component, and the function that stages its initial value.
#[derive(Clone)]
pub(crate) struct Requirement {
    pub component: fn() -> ComponentType,
    pub stage: Arc<dyn Fn(&mut StagedValues) + Send + Sync>,
}

/// Everything known about a component that doesn't depend on a world.
pub(crate) struct ComponentInfo {
    pub identity: Identity,
    pub value_type: ValueType,
    value_name: &'static str,
    /// Always `Component::SPARSE`, which typed code goes by. False for a key.
    is_sparse: bool,
    is_transient: bool,
    pub debug: Option<fn(Values<'_>) -> &dyn fmt::Debug>,
    /// `Link` has three, and other components at most one.
    pub indexes: Vec<Indexing>,
    pub stage_mapped: Option<StageMapped>,
    pub requirements: Vec<Requirement>,
}

impl ComponentInfo {
    fn new(identity: Identity, value_type: ValueType, value_name: &'static str) -> Self {
        let (is_sparse, is_transient, debug, indexes, stage_mapped, requirements) = Default::default();
        Self { identity, value_type, value_name, is_sparse, is_transient, debug, indexes, stage_mapped, requirements }
    }
}

/// A component as a value: a Rust type, or a key with the type it holds. Valid in every world.
#[derive(Clone)]
pub struct ComponentType(pub(crate) Arc<ComponentInfo>);

impl ComponentType {
    /// The component that is the Rust type `T`.
    pub fn of<T: Component>() -> Self {
        Self(Arc::new(T::options().0))
    }

    pub(crate) fn keyed(name: Cow<'static, str>, value_type: ValueType, value_name: &'static str) -> Self {
        Self(Arc::new(ComponentInfo::new(Identity::Key(name), value_type, value_name)))
    }

    /// The key's name, or the Rust type's path. A path may change between builds.
    pub fn name(&self) -> &str {
        self.0.identity.name()
    }

    pub(crate) fn type_bits(&self) -> TypeBits {
        self.rust_type().map_or_else(TypeBits::default, TypeBits::of)
    }

    /// The Rust type, unless this is a key.
    pub fn rust_type(&self) -> Option<TypeId> {
        self.0.identity.rust_type()
    }

    /// Whether the world keeps an index of this component. True for relations too.
    pub fn is_indexed(&self) -> bool {
        !self.0.indexes.is_empty()
    }

    /// Whether the component is stored outside the tables' archetypes. True for transient components too.
    #[inline]
    pub(crate) fn is_sparse(&self) -> bool {
        self.0.is_sparse
    }

    /// Whether the component is local to this process, so that a serializer leaves it out.
    #[inline]
    pub fn is_transient(&self) -> bool {
        self.0.is_transient
    }

    /// Replaces the ids in `value` that a clone would point at the copies, by what `map` returns for them. Does nothing
    /// if `T` is not this component's type.
    pub fn map_entities<T: Send + Sync + 'static>(&self, value: &mut T, map: &mut dyn FnMut(Entity) -> Entity) {
        if let Some(stage_mapped) = self.0.stage_mapped.as_ref().filter(|_| self.0.value_type.is::<T>()) {
            let mut staged = StagedValues::default();
            stage_mapped(Values::one(value), map, &mut staged);
            if let Some([mapped]) = staged.get_mut(0).into_slice() {
                core::mem::swap(value, mapped);
            }
        }
    }

    pub(crate) fn is<T: Component>(&self) -> bool {
        self.rust_type() == Some(TypeId::of::<T>())
    }

    /// One for a relation, two for a `Link`, and otherwise none.
    #[inline]
    pub(crate) fn relations(&self) -> impl Iterator<Item = RelationMethods> {
        self.0.indexes.iter().filter_map(|indexing| match *indexing {
            Indexing::ByTarget(relation) => Some(relation),
            Indexing::ByValue(_) => None,
        })
    }

    /// `value` as `Debug` text, if the type has any. Plain bytes are shown in hexadecimal.
    #[inline]
    pub(crate) fn debug<'a>(&self, value: Values<'a>) -> Option<impl fmt::Debug + use<'a>> {
        let (typed, bytes) = (self.0.debug.map(|debug| debug(value)), value.as_bytes());
        let write = move |f: &mut fmt::Formatter<'_>| match typed {
            Some(value) => value.fmt(f),
            None => write!(f, "{:02x?}", bytes.unwrap_or_default()),
        };
        (typed.is_some() || bytes.is_some()).then(|| fmt::from_fn(write))
    }

    /// The type of the values, for messages.
    pub(crate) fn value_name(&self) -> String {
        let layout = self.0.value_type.layout();
        if self.0.value_type.is_bytes() {
            alloc::format!("{} bytes aligned to {}", layout.size(), layout.align())
        } else {
            self.0.value_name.to_string()
        }
    }

    pub(crate) fn mismatch(&self, given: String) -> crate::error::WorldError {
        crate::error::WorldError::TypeMismatch { name: self.name().into(), stored: self.value_name(), given }
    }
}

/// Equal when both the component and the type of its values are the same.
impl PartialEq for ComponentType {
    fn eq(&self, other: &Self) -> bool {
        self.0.identity == other.0.identity && self.0.value_type == other.0.value_type
    }
}

impl Eq for ComponentType {}

impl fmt::Debug for ComponentType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}
