//! `Bundle`: a group of components, described by the type and byte offset of each one (its *parts*).

use super::definition::{Component, ComponentType};
use crate::base::panics::DeferredPanic;
use crate::value::{StagedValues, ValueType};
use alloc::vec::Vec;
use core::mem::{ManuallyDrop, needs_drop, offset_of};
use core::ops::Deref;
use core::ptr;

/// Components that are spawned or inserted together: one component, a tuple of up to 16 bundles,
/// or a struct that derives `Bundle`.
///
/// ```
/// # use ecs_core::*;
/// # #[derive(Component)] struct Position(f32);
/// # #[derive(Component)] struct Health(i32);
/// # #[derive(Component)] struct Armed;
/// #[derive(Bundle)]
/// struct Ship {
///     position: Position,
///     health: Health,
/// }
///
/// let mut world = World::new();
/// let ship = world.spawn((Ship { position: Position(0.0), health: Health(100) }, Armed));
/// assert!(world.has::<Health>(ship));
/// ```
///
/// # Safety
/// Implement this trait only through the derive; its members are not part of the API. The derive ensures that:
/// - `visit(offset, visitor)` calls `visitor.part::<T>(offset + n)` once for each component in `Self`, where `n` is the
///   byte offset of an aligned `T`.
/// - Every call of `visit` reports the same parts in the same order.
/// - The parts don't overlap, and initialising all of them makes a valid `Self`.
/// - Moving or dropping the parts one by one skips no `Drop` impl.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a component or a bundle",
    note = "add `#[derive(Component)]` to it, or `#[derive(Bundle)]` if its fields are components"
)]
pub unsafe trait Bundle: Send + Sync + Sized + 'static {
    #[doc(hidden)]
    fn visit(offset: usize, visitor: &mut impl PartVisitor);
}

/// Receives the type and offset of each component of a bundle.
pub trait PartVisitor {
    /// There is a `T` at `offset`.
    fn part<T: Component>(&mut self, offset: usize);
}

// SAFETY: the only part is the whole `T`, at offset 0 within itself.
unsafe impl<T: Component> Bundle for T {
    #[inline(always)]
    fn visit(offset: usize, visitor: &mut impl PartVisitor) {
        visitor.part::<T>(offset);
    }
}

macro_rules! tuple_bundle {
    ($($part:ident $index:tt)*) => {
        // SAFETY: each field is a `Bundle`, and is visited once, in order, at its `offset_of!`. A tuple's fields are
        // aligned and disjoint, and a tuple has no invariant or `Drop` impl of its own.
        unsafe impl<$($part: Bundle),*> Bundle for ($($part,)*) {
            #[inline(always)]
            fn visit(_offset: usize, _visitor: &mut impl PartVisitor) {
                $($part::visit(_offset + offset_of!(Self, $index), _visitor);)*
            }
        }
    };
}
crate::base::tuples::for_tuples!(tuple_bundle);

/// The components of `B`, in order. Panics if `B` has a component twice.
pub(crate) fn component_types<B: Bundle>() -> Vec<ComponentType> {
    struct Collect(Vec<ComponentType>);
    impl PartVisitor for Collect {
        fn part<T: Component>(&mut self, _offset: usize) {
            self.0.push(ComponentType::of::<T>());
        }
    }
    let mut collect = Collect(Vec::new());
    B::visit(0, &mut collect);
    if let Some(repeated) = first_repeat(&collect.0) {
        panic!("`{}` is in one bundle twice; an entity holds each component once, so leave one out", repeated.name());
    }
    collect.0
}

pub(crate) fn first_repeat(components: &[ComponentType]) -> Option<&ComponentType> {
    let is_repeat =
        |index: usize| components[..index].iter().any(|seen| seen.0.identity == components[index].0.identity);
    (0..components.len()).find(|&index| is_repeat(index)).map(|index| &components[index])
}

/// Moves the components of `bundle` into `staged`, in order.
#[inline(always)]
pub(crate) fn stage<B: Bundle>(bundle: B, staged: &mut StagedValues) {
    struct Stage<'a>(*const u8, &'a mut StagedValues);
    impl PartVisitor for Stage<'_> {
        #[inline(always)]
        fn part<T: Component>(&mut self, offset: usize) {
            // SAFETY: `self.0` points at the bundle, where `Bundle` guarantees a `T` at `offset` that is visited once.
            // The bundle is in a `ManuallyDrop`, and is not used after the visit.
            unsafe { self.1.push_moved(self.0.add(offset), 1, ValueType::of::<T>()) }
        }
    }
    let bundle = ManuallyDrop::new(bundle);
    B::visit(0, &mut Stage(ptr::from_ref(&bundle).cast(), staged));
}

/// Owns a bundle, and drops its components one at a time, catching panics. In the bundle's own drop glue, a second
/// panicking component would abort the process.
pub(crate) struct DropByPart<B: Bundle>(ManuallyDrop<B>);

impl<B: Bundle> DropByPart<B> {
    #[inline(always)]
    pub fn new(bundle: B) -> Self {
        Self(ManuallyDrop::new(bundle))
    }

    #[inline(always)]
    pub fn into_inner(self) -> B {
        // SAFETY: `self` is moved into a temporary `ManuallyDrop`, so neither `DropByPart::drop` nor anything else sees
        // the field after `take`.
        unsafe { ManuallyDrop::take(&mut ManuallyDrop::new(self).0) }
    }
}

impl<B: Bundle> Deref for DropByPart<B> {
    type Target = B;

    fn deref(&self) -> &B {
        &self.0
    }
}

impl<B: Bundle> Drop for DropByPart<B> {
    fn drop(&mut self) {
        struct DropPart<'a>(*mut u8, &'a mut DeferredPanic);
        impl PartVisitor for DropPart<'_> {
            fn part<T: Component>(&mut self, offset: usize) {
                // SAFETY: `self.0` points at the bundle, where `Bundle` guarantees an aligned `T` at `offset` that is
                // visited once. The bundle is in a `ManuallyDrop`, so nothing drops the `T` again.
                unsafe { ValueType::of::<T>().drop_values(self.0.add(offset), 1, self.1) }
            }
        }
        if needs_drop::<B>() {
            DeferredPanic::defer(|panics| B::visit(0, &mut DropPart(ptr::from_mut(&mut self.0).cast(), panics)));
        }
    }
}
