//! `MapEntities`: replacing the ids inside a value.

use super::id::Entity;
use alloc::boxed::Box;
use alloc::collections::{BTreeSet, VecDeque};
use alloc::vec::Vec;

/// A value that holds entity ids. When a tree is cloned, the ids in each component field marked `#[entities]` that name
/// a part of the tree are replaced by the ids of the copies.
///
/// The derive maps the fields marked `#[entities]`, in a struct or an enum.
///
/// ```
/// # use ecs_core::*;
/// #[derive(MapEntities, Clone)]
/// struct Mount {
///     #[entities]
///     gun: Entity,
///     angle: f32,
/// }
///
/// #[derive(Component, Clone)]
/// struct Mounts(#[entities] Vec<Mount>);
///
/// let mut world = World::new();
/// let ship = world.spawn(());
/// let gun = world.spawn(ChildOf(ship));
/// world.insert(ship, Mounts(vec![Mount { gun, angle: 0.5 }]))?;
///
/// let copy = world.clone_entity(ship)?;
/// assert!(world.children(copy).eq([world.get::<Mounts>(copy).unwrap().0[0].gun]));
/// # Ok::<(), WorldError>(())
/// ```
#[diagnostic::on_unimplemented(
    message = "`{Self}` can't be marked `#[entities]`",
    note = "mark an `Entity`, or an `Option`, `Vec`, array or `BTreeSet` of them, or derive `MapEntities` for the type",
    note = "for a tuple, use a struct that derives `MapEntities`; for a map, a newtype that implements it"
)]
pub trait MapEntities {
    /// Replaces each id in `self` by what `map` returns for it.
    fn map_entities(&mut self, map: &mut dyn FnMut(Entity) -> Entity);
}

impl MapEntities for Entity {
    fn map_entities(&mut self, map: &mut dyn FnMut(Entity) -> Entity) {
        *self = map(*self);
    }
}

macro_rules! map_items {
    ($([$($generics:tt)*] $collection:ty;)*) => {$(
        impl<T: MapEntities, $($generics)*> MapEntities for $collection {
            fn map_entities(&mut self, map: &mut dyn FnMut(Entity) -> Entity) {
                self.iter_mut().for_each(|item| item.map_entities(map));
            }
        }
    )*};
}

map_items! {
    [] Option<T>;
    [] Vec<T>;
    [] VecDeque<T>;
    [] [T];
    [const N: usize] [T; N];
}

impl<T: MapEntities + ?Sized> MapEntities for Box<T> {
    fn map_entities(&mut self, map: &mut dyn FnMut(Entity) -> Entity) {
        T::map_entities(self, map);
    }
}

impl<T: MapEntities + Ord> MapEntities for BTreeSet<T> {
    fn map_entities(&mut self, map: &mut dyn FnMut(Entity) -> Entity) {
        let mut items = Vec::from_iter(core::mem::take(self));
        items.map_entities(map);
        *self = Self::from_iter(items);
    }
}
