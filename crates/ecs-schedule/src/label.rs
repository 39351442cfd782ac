//! `Label`: how `before` and `after` name a system or a set.

use crate::node::OrderTarget;
use ecs_core::__private::for_tuples;
use std::any::{TypeId, type_name};

pub(crate) mod sealed {
    use crate::node::OrderTarget;

    pub trait Label<Marker> {
        fn target(self) -> OrderTarget;
    }
}

/// What `before` and `after` take: a system's function, the name of a system or a set, or a
/// [`system_set`](crate::system_set).
#[diagnostic::on_unimplemented(
    message = "`{Self}` names no system",
    note = "pass the system's function itself, without `each(..)`, or the name of a system or a set"
)]
pub trait Label<Marker>: sealed::Label<Marker> {}

impl<Marker, T: sealed::Label<Marker>> Label<Marker> for T {}

macro_rules! name_label {
    ($($name:ty),*) => {$(
        impl sealed::Label<()> for $name {
            fn target(self) -> OrderTarget {
                OrderTarget::Name(self.into())
            }
        }
    )*};
}
name_label!(&str, &String, String);

macro_rules! function_label {
    ($($param:ident $index:tt)*) => {
        impl<F: FnMut($($param),*) -> Out + 'static, Out, $($param),*> sealed::Label<fn($($param),*) -> Out> for F {
            fn target(self) -> OrderTarget {
                OrderTarget::Function(TypeId::of::<F>(), type_name::<F>())
            }
        }
    };
}
for_tuples!(function_label);
