//! The items that the derive macros' output refers to. They are not part of the API.

pub use crate::base::shrink::ShrinkPolicy;
pub use crate::base::tuples::for_tuples;
pub use crate::component::bundle::{ChildSource, PartVisitor};
pub use crate::component::sealed::{DerivedIndex, Relation};
pub use crate::query::{AddressesOf, ColumnsOf, Row, Run, Term};
pub use crate::storage::Storage;

use crate::component::bundle::Bundle;
use crate::component::{Component, ComponentOptions};
use crate::query::{QueryData, ReadOnlyQueryData};
use crate::state::resources::ResourceOptions;
use core::fmt::Debug;
use core::marker::PhantomData;

/// Detects whether a concrete `T` is `Clone`, `Debug` or `Drop`. Each inherent method exists only if `T` has the trait;
/// otherwise method resolution picks the method of [`Fallback`].
#[derive(Debug)]
pub struct Probe<T>(pub PhantomData<T>);

#[allow(missing_docs)]
impl<T: Clone> Probe<T> {
    pub fn clone_component(self, options: ComponentOptions<T>) -> ComponentOptions<T>
    where
        T: Component,
    {
        options.cloneable()
    }

    pub fn clone_resource(self, options: ResourceOptions<T>) -> ResourceOptions<T> {
        options.cloneable()
    }
}

#[allow(missing_docs)]
impl<T: Component + Debug> Probe<T> {
    pub fn debug_component(self, options: ComponentOptions<T>) -> ComponentOptions<T> {
        options.debuggable()
    }
}

#[allow(missing_docs)]
impl<T: Debug + 'static> Probe<T> {
    pub fn debug_resource(self, options: ResourceOptions<T>) -> ResourceOptions<T> {
        options.debuggable()
    }
}

#[allow(missing_docs)]
#[expect(drop_bounds, reason = "only a `Drop` of the type's own keeps its fields from moving")]
impl<T: Drop> Probe<T> {
    pub fn move_field(self, _field: impl FieldOfDropBundle<T>) {}
}

/// A field that can be moved out of a `B` that implements `Drop`, which means a `Copy` field. The borrow checker
/// rejects other fields too, but with a misleading suggestion to clone.
#[diagnostic::on_unimplemented(
    message = "`{B}` can't be a bundle, since it implements `Drop`",
    label = "a world moves this field out, and never drops the `{B}`",
    note = "implement `Drop` for one of its components instead, or make `{B}` a component"
)]
pub trait FieldOfDropBundle<B> {}

#[diagnostic::do_not_recommend]
impl<F: Copy, B> FieldOfDropBundle<B> for F {}

#[allow(missing_docs)]
pub trait Fallback: Sized {
    fn move_field<F>(self, _field: F) {}

    fn clone_component<O>(self, options: O) -> O {
        options
    }

    fn clone_resource<O>(self, options: O) -> O {
        options
    }

    fn debug_component<O>(self, options: O) -> O {
        options
    }

    fn debug_resource<O>(self, options: O) -> O {
        options
    }
}

impl<T> Fallback for Probe<T> {}

/// Visits the field of a derived bundle that `_field` picks.
#[inline(always)]
pub fn visit_field<B, F: Bundle>(_field: fn(&B) -> &F, offset: usize, visitor: &mut impl PartVisitor) {
    F::visit(offset, visitor);
}

/// Whether the field of a derived bundle that `_field` picks has children.
pub const fn field_has_children<B, F: Bundle>(_field: fn(&B) -> &F) -> bool {
    F::HAS_CHILDREN
}

/// The type of the field at `INDEX` of derived query data. The derive writes a field's type only in this impl, since a
/// macro in the type could expand differently each time, and `Self` would mean another type in the read-only struct.
pub trait QueryField<const INDEX: usize> {
    /// The field's type.
    type Data;
}

/// Compiles only if `Moved` is `D` borrowed for `'w`.
#[inline(always)]
pub fn assert_at<'w, D: QueryData<At<'w> = Moved>, Moved>() {}

/// Compiles only if `D` writes nothing.
#[inline(always)]
pub fn assert_read_only<D: ReadOnlyQueryData>() {}

/// For `ecs-save`.
pub mod saving {
    pub use crate::saving::*;
}
