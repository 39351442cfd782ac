//! The derives, through `ecs-core` alone.

use crate::fixtures::*;
use ecs_core::*;

#[derive(Component, Clone, Debug, PartialEq)]
#[component(clone)]
struct Generic<T, const N: usize>([T; N])
where
    T: Clone + Send + Sync + 'static;

#[derive(Component, Resource, Clone, Debug, PartialEq)]
enum Mode {
    Idle,
    Moving { speed: u32 },
}

#[derive(Bundle, Debug, PartialEq)]
struct Named<T>
where
    T: Component,
{
    a: A,
    rest: (B, T),
}

#[derive(Bundle, Debug, PartialEq)]
struct Nested(Named<C>, Marker);

#[derive(QueryData)]
struct Ship<'w> {
    entity: Entity,
    a: &'w mut A,
    b: Option<&'w B>,
}

#[test]
fn pitfall_derives_take_generics_with_a_where_clause_and_enums() {
    let mut world = World::new();
    let entity = world.spawn((Generic([1_u8]), Generic([2_u16; 2]), Mode::Moving { speed: 3 }));
    world.insert_resource(Mode::Idle);
    let snapshot = world.snapshot().unwrap();
    assert_eq!((snapshot.get(entity), snapshot.get(entity)), (Some(&Generic([1_u8])), Some(&Generic([2_u16; 2]))));
    assert_eq!((snapshot.get(entity), snapshot.resource()), (Some(&Mode::Moving { speed: 3 }), &Mode::Idle));
}

#[test]
fn a_derived_bundle_goes_in_and_comes_out_whole() {
    let bundle = || Nested(Named { a: A(1), rest: (B(2), C(3)) }, Marker);
    let mut world = World::new();
    let entity = world.spawn(bundle());
    assert_eq!(world.query::<(&A, &B, &C, &Marker)>().single(), Ok((&A(1), &B(2), &C(3), &Marker)));
    assert_eq!(world.take(entity), Ok(bundle()));
    assert_eq!(world.describe(entity).unwrap().components().len(), 0);
}

#[test]
fn derived_query_data_yields_itself() {
    let mut world = World::new();
    let (with, without) = (world.spawn((A(1), B(10))), world.spawn(A(2)));
    let mut seen = Vec::new();
    for Ship { entity, a, b } in world.query_mut::<Ship>() {
        a.0 += b.map_or(0, |b| b.0);
        seen.push((entity, a.0));
    }
    assert_eq!(sorted(seen), [(with, 11), (without, 2)]);
}

#[test]
fn bundles_and_queries_take_sixteen_parts() {
    macro_rules! with_parts {
        ($($n:literal)*) => {{
            let mut world = World::new();
            let entity = world.spawn(($(Generic([$n; $n]),)*));
            assert_eq!(world.query::<($(&Generic<i32, $n>,)*)>().single().unwrap().15, &Generic([16; 16]));
            assert_eq!(world.take::<($(Generic<i32, $n>,)*)>(entity).unwrap().6, Generic([7; 7]));
        }};
    }
    with_parts!(1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16);
}

#[test]
fn a_component_may_be_written_by_hand() {
    struct Plain(u32);
    impl Component for Plain {}
    let mut world = World::new();
    let entity = world.spawn(Plain(4));
    assert_eq!(world.get::<Plain>(entity).unwrap().0, 4);
}

#[expect(dead_code, reason = "the names are there to get in the way")]
mod shadowed {
    struct Option;
    struct Result;
    struct Box;
    struct Vec;
    struct Some;
    struct None;
    struct Ok;
    struct Entity;
    trait Default {}
    trait Clone {}
    mod core {}
    mod std {}

    #[derive(ecs_core::Component, ecs_core::Resource, Clone, Default)]
    pub struct Fuel(pub u32);

    #[derive(ecs_core::Component, Clone, Copy, PartialEq, Eq, Hash)]
    #[component(relation, cascade)]
    #[require(Fuel)]
    pub struct Docked(pub ecs_core::Entity);

    #[derive(ecs_core::Bundle)]
    pub struct Shuttle(pub Docked);

    #[derive(ecs_core::QueryData)]
    pub struct Tank<'w>(pub &'w Fuel);
}

#[test]
fn pitfall_derives_work_where_the_prelude_is_shadowed() {
    let mut world = World::new();
    let station = world.spawn(());
    world.spawn(shadowed::Shuttle(shadowed::Docked(station)));
    assert_eq!(world.snapshot().unwrap().query::<shadowed::Tank>().single().unwrap().0.0, 0);
}
