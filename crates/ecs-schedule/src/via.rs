//! `Via`: a parameter of an `each` function that reads the target of a relation.

use crate::each::{Item, RowParam};
use ecs_core::__private::Relation;
use ecs_core::{Component, Query, QueryData, ReadOnlyQueryData};
use std::fmt;
use std::marker::PhantomData;
use std::ops::Deref;

/// A parameter of an [`each`](crate::each) function. It derefs to the data `D` of the entity that the row's relation
/// `R` points at.
///
/// The function isn't called for a row that has no `R`, or whose target is disabled or lacks `D`. Take an
/// `Option<Via<R, D>>` to get those rows too. `D` can't name a component that the function writes. `&mut T` marks
/// even the skipped rows that have `R` as changed, and `Mut<T>` doesn't.
///
/// ```
/// # use {ecs_core::*, ecs_schedule::*};
/// # #[derive(Component)] struct Position(f32);
/// # #[derive(Component)] struct Heading(f32);
/// #[derive(Component)]
/// #[component(relation)]
/// struct Targets(Entity);
///
/// fn steer(heading: &mut Heading, beacon: Via<Targets, &Position>) {
///     heading.0 = beacon.0;
/// }
///
/// let mut world = World::new();
/// let beacon = world.spawn(Position(7.0));
/// let missile = world.spawn((Heading(0.0), Targets(beacon)));
/// run_once(&mut world, each(steer))?;
/// assert_eq!(world.get::<Heading>(missile).unwrap().0, 7.0);
/// # Ok::<(), ScheduleError>(())
/// ```
pub struct Via<R, D: QueryData> {
    item: D::Item,
    relation: PhantomData<fn() -> R>,
}

impl<R, D: QueryData> Deref for Via<R, D> {
    type Target = D::Item;

    #[inline(always)]
    fn deref(&self) -> &D::Item {
        &self.item
    }
}

impl<R, D: QueryData<Item: fmt::Debug>> fmt::Debug for Via<R, D> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.item.fmt(f)
    }
}

pub enum FromTarget {}

/// The relation is the row's data, and the targets are a shared query. Were they row data too, the planner would fuse
/// the function with one that writes them.
impl<R: Component + Relation, D: ReadOnlyQueryData + 'static> RowParam<FromTarget> for Via<R, D> {
    type Data = &'static R;
    type Shared = Query<'static, D>;
    type Item<'r> = Via<R, D::At<'r>>;

    #[inline(always)]
    fn item<'r, 'w: 'r>(relation: Item<'r, Self::Data>, targets: &'r mut Query<'w, D>) -> Option<Self::Item<'r>> {
        Some(Via { item: targets.get_mut(relation.target()).ok()?, relation: PhantomData })
    }
}

impl<R: Component + Relation, D: ReadOnlyQueryData + 'static> RowParam<FromTarget> for Option<Via<R, D>> {
    type Data = Option<&'static R>;
    type Shared = Query<'static, D>;
    type Item<'r> = Option<Via<R, D::At<'r>>>;

    #[inline(always)]
    fn item<'r, 'w: 'r>(relation: Item<'r, Self::Data>, targets: &'r mut Query<'w, D>) -> Option<Self::Item<'r>> {
        Some(relation.and_then(|relation| Via::<R, D>::item(relation, targets)))
    }
}
