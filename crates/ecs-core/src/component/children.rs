//! `child` and `children`: bundles that spawn other entities below the one that gets them.

use super::bundle::{Bundle, ChildSource, DropByPart, PartVisitor};
use alloc::vec::Vec;
use core::fmt;

/// A bundle that spawns one child with `bundle`, which may have children of its own.
///
/// Children are spawned in the order written, and hooks run once the whole tree exists. Below an entity that is
/// [`Disabled`](crate::Disabled), the new children are disabled too.
///
/// ```
/// # use ecs_core::*;
/// # #[derive(Component)] struct Ship;
/// # #[derive(Component)] struct Gun;
/// # #[derive(Component)] struct Turret;
/// # #[derive(Component)] struct Barrel;
/// let mut world = World::new();
/// let ship = world.spawn((Ship, child(Gun), child((Turret, child(Barrel)))));
/// assert_eq!((world.children(ship).count(), world.descendants(ship).count()), (2, 3));
/// ```
///
/// # Panics
/// When it is spawned, if `bundle` has a [`ChildOf`](crate::ChildOf) of its own. No entity is then spawned.
#[inline(always)]
pub fn child<B: Bundle>(bundle: B) -> ChildBundle<B> {
    ChildBundle(DropByPart::new(bundle))
}

/// Like [`child`], with one child for each of `bundles`.
///
/// ```
/// # use ecs_core::*;
/// # #[derive(Component)] struct Wheel(u8);
/// let mut world = World::new();
/// let cart = world.spawn(children((0..4).map(Wheel)));
/// assert_eq!(world.children(cart).count(), 4);
/// ```
pub fn children<B: Bundle>(bundles: impl IntoIterator<Item = B>) -> ChildrenBundle<B> {
    ChildrenBundle(bundles.into_iter().map(DropByPart::new).collect())
}

/// The result of [`child`], to name as a field of a derived bundle.
#[derive(Clone)]
#[must_use = "spawn or insert it"]
pub struct ChildBundle<B: Bundle>(DropByPart<B>);

/// The result of [`children`], to name as a field of a derived bundle.
#[derive(Clone)]
#[must_use = "spawn or insert it"]
pub struct ChildrenBundle<B: Bundle>(Vec<DropByPart<B>>);

impl<B: Bundle> ChildSource for ChildBundle<B> {
    type Child = B;

    #[inline(always)]
    fn for_each(self, mut spawn: impl FnMut(B)) {
        spawn(self.0.into_inner());
    }
}

impl<B: Bundle> ChildSource for ChildrenBundle<B> {
    type Child = B;

    #[inline]
    fn for_each(self, spawn: impl FnMut(B)) {
        self.0.into_iter().map(DropByPart::into_inner).for_each(spawn);
    }
}

macro_rules! child_bundle {
    ($($name:ident)*) => {$(
        // SAFETY: there is no component, and the only `ChildSource` is the whole value, at offset 0 within itself.
        unsafe impl<B: Bundle> Bundle for $name<B> {
            const HAS_CHILDREN: bool = true;

            #[inline(always)]
            fn visit(offset: usize, visitor: &mut impl PartVisitor) {
                visitor.children::<Self>(offset);
            }
        }

        impl<B: Bundle> fmt::Debug for $name<B> {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str(core::any::type_name::<Self>())
            }
        }
    )*};
}
child_bundle!(ChildBundle ChildrenBundle);
