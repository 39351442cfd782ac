//! `raw::Access`, and the second opinion that debug builds take from `raw::ColumnBorrows`.

use crate::support::*;
use ecs_runtime::prelude::*;
use ecs_runtime::raw::Access;

fn query<D: QueryData, F: QueryFilter>() -> Access {
    Access::query::<D, F>()
}

fn writes_a<F: QueryFilter>() -> Access {
    query::<&mut A, F>()
}

#[track_caller]
fn assert_conflict(first: Access, second: Access, words: &[&str]) {
    for (one, other) in [(&first, &second), (&second, &first)] {
        assert!(one.conflicts_with(other));
        assert_mentions(one.conflict(other).unwrap(), words);
        assert_mentions(one.clone().and(other.clone()).own_conflict().unwrap(), words);
        assert_eq!(one.clone().or(other.clone()).own_conflict(), None);
    }
}

#[track_caller]
fn assert_compatible(first: Access, second: Access) {
    for (one, other) in [(&first, &second), (&second, &first)] {
        assert!(!one.conflicts_with(other));
        assert_eq!(one.conflict(other), None);
        assert_eq!(one.clone().and(other.clone()).own_conflict(), None);
    }
}

#[test]
fn a_write_conflicts_with_any_use_of_the_same_component() {
    let words = &["component", "::A`"];
    assert_conflict(writes_a::<()>(), writes_a::<()>(), words);
    assert_conflict(writes_a::<()>(), query::<(&B, &A), ()>(), words);
    assert_conflict(query::<(&B, Mut<A>), ()>(), query::<(&B, Option<&A>), ()>(), words);
    assert_conflict(writes_a::<()>(), query::<&B, Changed<A>>(), words);
    assert_conflict(writes_a::<()>(), query::<(), Or<(With<B>, Added<A>)>>(), words);
    assert_conflict(writes_a::<()>(), Access::lookup::<A>(), words);
}

#[test]
fn reads_presence_and_other_components_conflict_with_nothing() {
    assert_compatible(query::<&A, Changed<A>>(), query::<&A, ()>());
    assert_compatible(Access::lookup::<A>(), Access::lookup::<A>());
    assert_compatible(writes_a::<()>(), query::<&mut B, ()>());
    assert_compatible(writes_a::<()>(), query::<(Entity, Has<A>), With<A>>());
    assert_compatible(writes_a::<()>(), Access::default());
}

#[test]
fn resources_events_and_ids_conflict_within_their_own_kind() {
    #[derive(Component, Resource)]
    struct Both;

    assert_conflict(Access::resource::<Score>(true), Access::resource::<Score>(false), &["resource", "Score"]);
    assert_conflict(Access::events::<Ping>(true), Access::events::<Ping>(false), &["events", "Ping"]);
    assert_conflict(Access::ids(), Access::ids(), &["ids"]);
    assert_compatible(Access::resource::<Score>(false), Access::resource::<Score>(false));
    assert_compatible(Access::resource::<Score>(true), Access::resource::<Both>(true));
    assert_compatible(Access::events::<Ping>(false), Access::events::<Ping>(false));
    assert_compatible(Access::resource::<Both>(true), Access::events::<Both>(true));
    assert_compatible(Access::resource::<Both>(true), query::<&mut Both, ()>().and(Access::ids()));
}

#[test]
fn a_query_conflicts_with_itself_only_if_it_borrows_what_it_writes() {
    assert_mentions(query::<(&B, &B, &A, &mut A), ()>().own_conflict().unwrap(), &["::A`"]);
    assert_mentions(query::<(Option<&mut A>, Mut<A>), ()>().own_conflict().unwrap(), &["::A`"]);
    assert_eq!(query::<(&A, &A, &mut B, &mut C), ()>().own_conflict(), None);
    assert_eq!(query::<(&B, &mut A, Has<A>), (Changed<A>, Added<A>)>().own_conflict(), None);
}

#[test]
fn combined_accesses_keep_every_claim_and_every_own_conflict() {
    let aliased = query::<(&mut A, &A), ()>;
    for combine in [Access::and, Access::or] {
        let both = combine(writes_a::<()>(), query::<&B, ()>());
        assert_conflict(both.clone(), query::<&A, ()>(), &["::A`"]);
        assert_conflict(both.clone(), query::<&mut B, ()>(), &["::B`"]);
        assert_compatible(both, query::<(&B, &mut C), ()>());
        assert!(combine(aliased(), Access::default()).own_conflict().is_some());
        assert!(combine(Access::default(), aliased()).own_conflict().is_some());
    }
}

#[test]
fn only_data_that_is_required_keeps_queries_apart() {
    assert_compatible(query::<(&mut A, &B), ()>(), writes_a::<Without<B>>());
    assert_conflict(query::<(&mut A, Option<&B>), ()>(), writes_a::<Without<B>>(), &["::A`"]);
    assert_conflict(query::<(&mut A, Option<(&B, &C)>), ()>(), writes_a::<Without<B>>(), &["::A`"]);
    assert_conflict(query::<(&mut A, Has<B>), ()>(), writes_a::<Without<B>>(), &["::A`"]);
    assert_conflict(writes_a::<()>(), writes_a::<With<Disabled>>(), &["::A`"]);
    assert_compatible(writes_a::<Without<Disabled>>(), writes_a::<With<Disabled>>());
}

/// For every pair of these filters, a real world says whether some entity passes both.
#[test]
fn filters_keep_queries_apart_exactly_when_no_entity_can_pass_both() {
    let mut world = World::new();
    for shape in 0..8 {
        let entity = world.spawn(A(0));
        let _ = (shape & 1 != 0).then(|| world.insert(entity, B(0)).unwrap());
        let _ = (shape & 2 != 0).then(|| world.insert(entity, C(0)).unwrap());
        let _ = (shape & 4 != 0).then(|| world.insert(entity, Team(0)).unwrap());
    }
    macro_rules! cases {
        ($($filter:ty),* $(,)?) => {[$((
            stringify!($filter),
            writes_a::<$filter>(),
            world.query::<Entity>().filter::<$filter>().iter().collect::<Vec<_>>(),
        )),*]};
    }
    let cases = cases![
        (),
        With<B>,
        Without<B>,
        With<C>,
        Without<C>,
        (With<B>, Without<C>),
        (Without<B>, Without<C>),
        Or<(With<B>, With<C>)>,
        Or<(Without<B>, Without<C>)>,
        Or<((With<B>, With<C>), (Without<B>, Without<C>))>,
        Or<((With<B>, Without<C>), (Without<B>, With<C>))>,
        (Or<(With<B>, With<Team>)>, Or<(With<C>, With<Team>)>),
        (Without<Team>, Or<(Without<B>, Or<(Without<C>,)>)>),
    ];
    for (name, access, rows) in &cases {
        for (other_name, other_access, other_rows) in &cases {
            let share_a_row = rows.iter().any(|row| other_rows.contains(row));
            assert_eq!(access.conflicts_with(other_access), share_a_row, "{name} against {other_name}");
        }
    }
}

#[test]
fn huge_filters_stay_quick_and_never_lose_a_conflict() {
    type Four = Or<(With<B>, With<B>, With<B>, With<B>)>;
    type Ways256 = (Four, Four, Four, Four);
    type Narrow = Or<(With<C>, With<C>)>;

    assert_compatible(writes_a::<(Four, Four, Four, Narrow, Narrow)>(), writes_a::<Without<C>>());
    assert_compatible(writes_a::<(Ways256, With<C>)>(), writes_a::<Without<C>>());
    let billions = writes_a::<(Ways256, Ways256, Ways256, Ways256, Narrow)>;
    assert_conflict(billions(), writes_a::<With<C>>(), &["::A`"]);
    assert_compatible(billions(), writes_a::<Without<B>>());
}

#[test]
fn dynamic_queries_share_the_rules() {
    let (new, a) = (DynamicQuery::new, DynamicTerm::of::<A>);
    let heat = ComponentKey::<f32>::new("heat");
    assert_conflict(new().write(a()).access(), query::<&A, ()>(), &["::A`"]);
    assert_conflict(new().write(&heat).access(), new().read("heat").access(), &["`heat`"]);
    assert_compatible(new().read(&heat).access(), new().read("heat").access());
    assert_compatible(new().write(&heat).with("lit").access(), new().write(&heat).without("lit").access());
    assert_compatible(new().write(a()).without(DynamicTerm::of::<B>()).access(), writes_a::<With<B>>());
    assert_compatible(new().write(a()).read(&heat).access(), new().write(a()).without("heat").access());
}

#[cfg(debug_assertions)]
mod column_borrows {
    use super::*;
    use ecs_runtime::raw::{ColumnBorrows, HeldColumns, QueryCache, WorldCell};

    fn list<'w, D: QueryData, F: QueryFilter>(cell: WorldCell<'w>, borrows: &mut ColumnBorrows<'w>) {
        cell.list_borrows(&mut QueryCache::<D, F>::new(), borrows);
    }

    fn hold<D: QueryData, F: QueryFilter>(cell: WorldCell<'_>) -> HeldColumns<'_> {
        let mut borrows = ColumnBorrows::default();
        list::<D, F>(cell, &mut borrows);
        borrows.hold()
    }

    #[track_caller]
    fn assert_caught<R>(action: impl FnOnce() -> R) {
        assert_mentions(panic_of(action).downcast_ref::<String>().unwrap(), &["::A`", "borrowed"]);
    }

    fn two_tables() -> World {
        let mut world = World::new();
        world.spawn(A(0));
        world.spawn((A(0), B(0)));
        world
    }

    #[test]
    fn a_written_column_can_not_be_held_twice() {
        let mut world = two_tables();
        let cell = WorldCell::new(&mut world, 1);

        let writer = hold::<&mut A, With<B>>(cell);
        assert_caught(|| hold::<&A, ()>(cell));
        assert_caught(|| hold::<&mut A, ()>(cell));
        assert_caught(|| hold::<Entity, Changed<A>>(cell));
        drop((hold::<&mut A, Without<B>>(cell), hold::<&mut B, ()>(cell), writer));

        let readers = (hold::<&A, ()>(cell), hold::<&A, ()>(cell));
        assert_caught(|| hold::<&mut A, ()>(cell));
        drop(readers);
        drop(hold::<&mut A, ()>(cell));
    }

    #[test]
    fn borrows_in_turn_may_overlap_one_another_but_nothing_else() {
        fn both<'w>(cell: WorldCell<'w>, borrows: &mut ColumnBorrows<'w>) {
            list::<&A, ()>(cell, borrows);
            list::<&mut A, ()>(cell, borrows);
        }
        let mut world = two_tables();
        let cell = WorldCell::new(&mut world, 1);

        let mut at_once = ColumnBorrows::default();
        both(cell, &mut at_once);
        assert_caught(|| at_once.hold());

        let mut in_turn = ColumnBorrows::default();
        in_turn.in_turn(|borrows| both(cell, borrows));
        let _held = in_turn.hold();
        assert_caught(|| hold::<&A, ()>(cell));
    }
}
