//! The derives rely on no name that a user's module could take away or change.

#[no_implicit_prelude]
#[allow(dead_code, non_camel_case_types, unused_macros, reason = "these names exist to get in the way")]
mod hostile {
    struct Option;
    struct Result;
    struct Box;
    struct Some;
    struct None;
    struct Ok;
    struct Err;
    struct Default;
    struct Clone;
    struct Send;
    struct Sync;
    struct FnMut;
    struct Entity;
    struct World;
    struct bool;
    struct usize;
    mod core {}
    mod std {}
    mod ecs_core {}
    mod ecs_runtime {}
    macro_rules! offset_of {
        () => {};
    }

    #[derive(::ecs_runtime::Component, ::ecs_runtime::Resource, ::core::default::Default)]
    pub struct Fuel(pub u8);

    #[derive(::ecs_runtime::Component)]
    #[require(Fuel)]
    pub struct Cargo<T>(pub T);

    #[derive(
        ::ecs_runtime::Component, ::core::clone::Clone, ::core::cmp::PartialEq, ::core::cmp::Eq, ::core::hash::Hash,
    )]
    #[component(relation)]
    pub struct Tows(pub ::ecs_runtime::Entity);

    #[derive(::ecs_runtime::Bundle)]
    pub struct Tug<T> {
        pub cargo: Cargo<T>,
        pub tows: Tows,
    }

    #[derive(::ecs_runtime::QueryData)]
    pub struct Tank<'w> {
        pub fuel: &'w mut Fuel,
        pub tows: &'w Tows,
    }

    #[derive(::ecs_runtime::SystemParam)]
    pub struct Depot<'w> {
        pub stock: ::ecs_runtime::Res<'w, Fuel>,
        pub tanks: ::ecs_runtime::Query<'w, Tank<'w>>,
    }
}

#[test]
fn the_derives_work_where_the_usual_names_are_shadowed() {
    use ecs_runtime::{World, run_once};
    use hostile::*;

    let mut world = World::new();
    world.insert_resource(Fuel(7));
    let barge = world.spawn(());
    let tug = world.spawn(Tug { cargo: Cargo("ore"), tows: Tows(barge) });
    let refuel = move |mut depot: Depot| {
        let tank = depot.tanks.single_mut().unwrap();
        assert_eq!(tank.tows.0, barge);
        tank.fuel.0 = depot.stock.0;
    };
    run_once(&mut world, refuel).unwrap();
    assert_eq!(world.get::<Fuel>(tug).unwrap().0, 7);
}

#[test]
fn the_derives_work_through_another_crates_re_export() {
    mod engine {
        pub use ecs_runtime as ecs;
    }
    #[derive(engine::ecs::Component)]
    #[ecs(crate = engine::ecs)]
    struct Marker;

    let mut world = engine::ecs::World::new();
    let entity = world.spawn(Marker);
    assert!(world.has::<Marker>(entity));
}
