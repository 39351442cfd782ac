//! What the derives expand to. It is no part of the API.

pub use crate::bundle::PartVisitor;
pub use crate::component::sealed::{DerivedIndex, Relation};
pub use crate::query::{Columns, Run, Term};
pub use crate::storage::Storage;

use crate::{Component, ComponentOptions, ResourceOptions};
use core::fmt::Debug;
use core::marker::PhantomData;

/// Finds out whether a concrete `T` is `Clone` or `Debug`: its own methods exist only if so, and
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
pub trait Fallback: Sized {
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

/// Compiles only if `Moved` is `D` borrowed for `'w`.
#[inline(always)]
pub fn assert_at<'w, D: crate::QueryData<At<'w> = Moved>, Moved>() {}

/// Compiles only if `D` writes nothing.
#[inline(always)]
pub fn assert_read_only<D: crate::ReadOnlyQueryData>() {}
