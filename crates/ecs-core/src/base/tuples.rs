//! `for_tuples`, which implements traits for tuples.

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
