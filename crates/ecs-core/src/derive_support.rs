//! What the derives expand to. It is no part of the API.

pub use crate::bundle::PartVisitor;
pub use crate::component::sealed::{DerivedIndex, Relation};
pub use crate::query::{Columns, Run, Term};
pub use crate::shrink::ShrinkPolicy;
pub use crate::storage::Storage;

use crate::{Component, ComponentOptions, ResourceOptions};
use core::fmt::Debug;
use core::marker::PhantomData;

/// Finds out whether a concrete `T` is `Clone`, `Debug` or `Drop`: its own methods exist only if so, and
/// otherwise the call falls through to [`Fallback`].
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
#[expect(drop_bounds, reason = "only a `Drop` of the type's own keeps its fields from moving")]
impl<T: Drop> Probe<T> {
    pub fn move_field(self, _field: impl FieldOfDropBundle<T>) {}
}

/// What can be moved out of a `B` that implements `Drop`. The borrow checker knows this too, but advises `Clone`.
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
}

impl<T> Fallback for Probe<T> {}

/// Calls a macro for each length of tuple from 0 to 16, with a name and an index for each field.
#[doc(hidden)]
#[macro_export]
macro_rules! __for_tuples {
    ($each:ident) => {
        $crate::__for_tuples!($each [] P0 0 P1 1 P2 2 P3 3 P4 4 P5 5 P6 6 P7 7 P8 8 P9 9 P10 10 P11 11 P12 12 P13 13 P14 14 P15 15);
    };
    ($each:ident [$($done:tt)*]) => {
        $each!($($done)*);
    };
    ($each:ident [$($done:tt)*] $name:ident $index:tt $($rest:tt)*) => {
        $each!($($done)*);
        $crate::__for_tuples!($each [$($done)* $name $index] $($rest)*);
    };
}
pub use __for_tuples as for_tuples;

/// Visits the field of a derived bundle that `_field` picks.
#[inline(always)]
pub fn visit_field<B, F: crate::Bundle>(_field: fn(&B) -> &F, offset: usize, visitor: &mut impl PartVisitor) {
    F::visit(offset, visitor);
}

/// The type of the field at `INDEX` of derived query data. The derive writes the type only here, since a
/// macro in it could expand to another type each time, and `Self` in it means another in the read-only twin.
pub trait QueryField<const INDEX: usize> {
    /// The field's type.
    type Data;
}

/// Compiles only if `Moved` is `D` borrowed for `'w`.
#[inline(always)]
pub fn assert_at<'w, D: crate::QueryData<At<'w> = Moved>, Moved>() {}

/// Compiles only if `D` writes nothing.
#[inline(always)]
pub fn assert_read_only<D: crate::ReadOnlyQueryData>() {}
