//! `Bundle`: a group of components, described by the type and byte offset of each one (its *parts*).

use super::definition::{Component, ComponentType};
use crate::base::panics::DeferredPanic;
use crate::value::{StagedValues, ValueType};
use alloc::vec::Vec;
use core::any::TypeId;
use core::mem::{ManuallyDrop, MaybeUninit, needs_drop, offset_of};
use core::ops::Deref;
use core::ptr;

/// Components that are spawned or inserted together: one component, a tuple of up to 16 bundles,
/// or a struct that derives `Bundle`. [`child`](crate::child) and [`children`](crate::children) are bundles too.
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
/// - Likewise it calls `visitor.children::<C>(offset + n)` once for each `ChildSource`, which counts as a part below.
///   `HAS_CHILDREN` is true if there is any.
/// - Every call of `visit` reports the same parts in the same order.
/// - The parts don't overlap, and initialising all of them makes a valid `Self`.
/// - Moving or dropping the parts one by one skips no `Drop` impl.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a component or a bundle",
    note = "add `#[derive(Component)]` to it, or `#[derive(Bundle)]` if its fields are components"
)]
pub unsafe trait Bundle: Send + Sync + Sized + 'static {
    #[doc(hidden)]
    const HAS_CHILDREN: bool = false;
    #[doc(hidden)]
    const IS_SPARSE_COMPONENT: bool = false;

    #[doc(hidden)]
    fn visit(offset: usize, visitor: &mut impl PartVisitor);
}

/// Receives the type and offset of each component of a bundle.
pub trait PartVisitor {
    /// There is a `T` at `offset`.
    fn part<T: Component>(&mut self, offset: usize);

    /// There is a `C` at `offset`.
    #[inline(always)]
    fn children<C: ChildSource>(&mut self, _offset: usize) {}
}

/// A part of a bundle that holds the bundles of children.
pub trait ChildSource: Send + Sync + Sized + 'static {
    /// The bundle of each child.
    type Child: Bundle;

    /// Passes the bundles to `spawn` in order.
    fn for_each(self, spawn: impl FnMut(Self::Child));
}

/// Receives the bundle of each child of an entity.
pub(crate) trait ChildVisitor {
    fn child<B: Bundle>(&mut self, bundle: B);
}

// SAFETY: the only part is the whole `T`, at offset 0 within itself.
unsafe impl<T: Component> Bundle for T {
    const IS_SPARSE_COMPONENT: bool = T::SPARSE;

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
            const HAS_CHILDREN: bool = false $(|| $part::HAS_CHILDREN)*;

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

/// Whether `T` is one of the components of `B`.
#[inline(always)]
pub(crate) fn has_part<B: Bundle, T: Component>() -> bool {
    struct Find(TypeId, bool);
    impl PartVisitor for Find {
        #[inline(always)]
        fn part<T: Component>(&mut self, _offset: usize) {
            self.1 |= self.0 == TypeId::of::<T>();
        }
    }
    let mut find = Find(TypeId::of::<T>(), false);
    B::visit(0, &mut find);
    find.1
}

pub(crate) fn first_repeat(components: &[ComponentType]) -> Option<&ComponentType> {
    let is_repeat =
        |index: usize| components[..index].iter().any(|seen| seen.0.identity == components[index].0.identity);
    (0..components.len()).find(|&index| is_repeat(index)).map(|index| &components[index])
}

/// Moves the components of `bundle`, which has no children, into `staged`, in order.
#[cfg_attr(not(debug_assertions), inline(always))]
pub(crate) fn stage<B: Bundle>(bundle: B, staged: &mut StagedValues) {
    let bundle = ManuallyDrop::new(bundle);
    // SAFETY: the pointer is to a valid `B`, which is in a `ManuallyDrop` and so is not used again.
    unsafe { stage_components::<B>(&raw const *bundle, staged) }
}

/// Moves the components of `bundle` into `staged`, in order, and returns the rest.
#[cfg_attr(not(debug_assertions), inline(always))]
pub(crate) fn stage_parent<B: Bundle>(bundle: B, staged: &mut StagedValues) -> ChildrenOf<B> {
    let children = ChildrenOf { bundle: MaybeUninit::new(bundle), taken: 0 };
    // SAFETY: the pointer is to a valid `B`, and `ChildrenOf` never uses its components.
    unsafe { stage_components::<B>(children.bundle.as_ptr(), staged) };
    children
}

/// # Safety
/// - `bundle` points at a valid `B`.
/// - Nothing uses or drops the components of that `B` afterwards.
#[inline(always)]
unsafe fn stage_components<B: Bundle>(bundle: *const B, staged: &mut StagedValues) {
    struct Stage<'a>(*const u8, &'a mut StagedValues);
    impl PartVisitor for Stage<'_> {
        #[inline(always)]
        fn part<T: Component>(&mut self, offset: usize) {
            // SAFETY: `self.0` is `bundle`, where `Bundle` guarantees a `T` at `offset` that is visited once. By the
            // second condition, nothing else owns that `T`.
            unsafe { self.1.push_moved(self.0.add(offset), 1, ValueType::of::<T>()) }
        }
    }
    B::visit(0, &mut Stage(bundle.cast(), staged));
}

/// Owns the `ChildSource`s of a bundle whose components have been moved out.
pub(crate) struct ChildrenOf<B: Bundle> {
    bundle: MaybeUninit<B>,
    /// How many of the sources have been moved out too.
    taken: usize,
}

impl<B: Bundle> ChildrenOf<B> {
    /// Passes the bundle of each child to `visitor`, in order.
    #[inline(always)]
    pub fn visit(mut self, visitor: &mut impl ChildVisitor) {
        self.take_rest(visitor);
    }

    #[inline(always)]
    fn take_rest<V: ChildVisitor>(&mut self, visitor: &mut V) {
        struct Take<'a, V> {
            bundle: *const u8,
            seen: usize,
            taken: &'a mut usize,
            visitor: &'a mut V,
        }
        impl<V: ChildVisitor> PartVisitor for Take<'_, V> {
            #[inline(always)]
            fn part<T: Component>(&mut self, _offset: usize) {}

            #[inline(always)]
            fn children<C: ChildSource>(&mut self, offset: usize) {
                self.seen += 1;
                if self.seen > *self.taken {
                    *self.taken = self.seen;
                    // SAFETY: `Bundle` guarantees an aligned `C` at `offset`, and the same order in every visit. So
                    // `taken` shows that the `C` is still there, and now keeps it from being read again.
                    let source = unsafe { self.bundle.add(offset).cast::<C>().read() };
                    source.for_each(|bundle| self.visitor.child(bundle));
                }
            }
        }
        B::visit(0, &mut Take { bundle: self.bundle.as_ptr().cast(), seen: 0, taken: &mut self.taken, visitor });
    }
}

/// Drops each child's bundle.
impl ChildVisitor for DeferredPanic {
    fn child<B: Bundle>(&mut self, bundle: B) {
        self.catch(|| drop(DropByPart::new(bundle)));
    }
}

impl<B: Bundle> Drop for ChildrenOf<B> {
    #[inline(always)]
    fn drop(&mut self) {
        if B::HAS_CHILDREN {
            DeferredPanic::defer(|panics| self.take_rest(panics));
        }
    }
}

/// Owns a bundle, and drops its components one at a time, catching panics. In the bundle's own drop glue, a second
/// panicking component would abort the process.
///
/// A debug build gives each move of a bundle its own room on the stack. So functions that move one are inlined only in
/// other builds, which keeps that room out of their callers' frames.
pub(crate) struct DropByPart<B: Bundle>(ManuallyDrop<B>);

impl<B: Bundle> DropByPart<B> {
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn new(bundle: B) -> Self {
        Self(ManuallyDrop::new(bundle))
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn into_inner(self) -> B {
        // SAFETY: `self` is moved into a temporary `ManuallyDrop`, so neither `DropByPart::drop` nor anything else sees
        // the field after `take`.
        unsafe { ManuallyDrop::take(&mut ManuallyDrop::new(self).0) }
    }
}

impl<B: Bundle + Clone> Clone for DropByPart<B> {
    fn clone(&self) -> Self {
        Self::new(B::clone(self))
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

            fn children<C: ChildSource>(&mut self, offset: usize) {
                // SAFETY: as in `part`: `Bundle` guarantees an aligned `C` at `offset`, which nothing drops again.
                unsafe { ValueType::of::<C>().drop_values(self.0.add(offset), 1, self.1) }
            }
        }
        if needs_drop::<B>() {
            DeferredPanic::defer(|panics| B::visit(0, &mut DropPart(ptr::from_mut(&mut self.0).cast(), panics)));
        }
    }
}
