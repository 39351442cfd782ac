//! The five derives on every shape of type.

use ecs_runtime::prelude::*;
use std::fmt::Debug;

#[derive(Component, Clone, Copy, Debug, Default, PartialEq)]
struct Number<const N: usize>(usize);

#[derive(Component, Clone, Debug, PartialEq)]
struct Name {
    text: String,
}

#[derive(Component, Resource, Clone, Debug, Default, PartialEq)]
struct Unit;

#[derive(Component, Resource, Clone, Debug, PartialEq)]
enum Order {
    Hold,
    Follow(u32),
    Go { x: i8 },
}

#[derive(Component, Resource, Clone, Debug, PartialEq)]
#[component(clone)]
#[resource(clone)]
struct Stack<T = u8, const N: usize = 2>([T; N])
where
    T: Debug;

fn name(text: &str) -> Name {
    Name { text: text.into() }
}

#[test]
fn components_and_resources_of_every_shape_are_stored_and_snapshotted() {
    fn check<T: Component + Resource + Clone + Debug + PartialEq>(value: T) {
        let mut world = World::new();
        let entity = world.spawn(value.clone());
        world.insert_resource(value.clone());
        let snapshot = world.snapshot().unwrap();
        assert_eq!((world.take::<T>(entity), world.remove_resource()), (Ok(value.clone()), Some(value.clone())));
        assert_eq!((snapshot.get(entity), snapshot.get_resource()), (Some(&value), Some(&value)));
    }
    check(Unit);
    [Order::Hold, Order::Follow(1), Order::Go { x: -1 }].into_iter().for_each(check);
    check::<Stack>(Stack([1, 2]));
    check(Stack(["one".to_string()]));
}

#[test]
fn clone_and_debug_are_used_where_a_type_has_them() {
    #[derive(Component, Resource)]
    struct Opaque;
    #[derive(Resource)]
    #[resource(transient)]
    struct Window;
    #[derive(Component, Clone)]
    struct Generic<T>(T);

    let mut world = World::new();
    world.insert_resource(Window);
    let entity = world.spawn(name("Ada"));
    assert!(world.snapshot().unwrap().get_resource::<Window>().is_none());

    world.insert(entity, Opaque).unwrap();
    let description = format!("{:?}", world.describe(entity));
    assert!(description.contains("Ada") && description.contains("Opaque"), "{description}");
    assert!(world.snapshot().unwrap_err().to_string().contains("Opaque"));

    world.exchange::<Opaque>(entity, Generic(1)).unwrap();
    assert!(world.snapshot().unwrap_err().to_string().contains("#[component(clone)]"));
}

#[test]
fn component_options_work_on_generics_enums_and_named_fields() {
    #[derive(Component, Clone, PartialEq, Eq, Hash)]
    #[component(indexed)]
    #[require(Number<0>, Number<1> = Number(7))]
    #[require(Stack<u8, 1> = Stack([3]),)]
    enum Side<T> {
        Left(T),
        Right,
    }
    #[derive(Component, Clone, PartialEq, Eq, Hash)]
    #[component(relation, cascade)]
    struct Orbits {
        sun: Entity,
    }

    let mut world = World::new();
    let sun = world.spawn(Side::Left('x'));
    let planet = world.spawn((Side::<char>::Right, Orbits { sun }));
    assert!(world.find(&Side::Left('x')).eq([sun]) && world.find(&Orbits { sun }).eq([planet]));
    assert_eq!((world.get(sun), world.get(sun)), (Some(&Number::<0>(0)), Some(&Number::<1>(7))));
    assert_eq!(world.get(sun), Some(&Stack([3_u8])));
    world.despawn(sun).unwrap();
    assert!(world.is_empty());
}

#[test]
fn bundles_of_every_shape_go_in_and_come_out() {
    #[derive(Bundle, Debug, PartialEq)]
    struct Nothing;
    #[derive(Bundle, Debug, PartialEq)]
    struct Pair(Unit, Order);
    #[derive(Bundle, Debug, PartialEq)]
    struct Nested<Extra, const N: usize>
    where
        Extra: Debug,
    {
        byte: Stack<u8, 1>,
        name: Name,
        pair: Pair,
        r#type: (Number<N>, Extra),
    }

    let bundle = || Nested::<_, 3> {
        byte: Stack([9]),
        name: name("Ada"),
        pair: Pair(Unit, Order::Follow(2)),
        r#type: (Number(3), Nothing),
    };
    let mut world = World::new();
    let entity = world.spawn(bundle());
    assert_eq!((world.get(entity), world.get(entity)), (Some(&name("Ada")), Some(&Order::Follow(2))));
    assert_eq!((world.get(entity), world.get(entity)), (Some(&Number::<3>(3)), Some(&Stack([9_u8]))));
    assert_eq!(world.take(entity), Ok(bundle()));
    assert!(!world.has::<Unit>(entity));
}

#[derive(QueryData)]
struct Labelled<'w> {
    entity: Entity,
    name: &'w Name,
    order: Option<&'w Order>,
}

#[derive(QueryData)]
struct Counters<'w, T: Component>(&'w mut Number<0>, Mut<'w, Number<1>>, &'w T)
where
    T: Debug;

#[derive(QueryData)]
#[query_data(mutable)]
struct Ship<'w> {
    label: Labelled<'w>,
    counters: Option<Counters<'w, Unit>>,
}

#[test]
fn query_data_of_every_shape_yields_itself() {
    #[derive(QueryData)]
    struct Anything;
    #[derive(QueryData)]
    struct Id(Entity);

    let mut world = World::new();
    let full = world.spawn((name("full"), Order::Hold, Number::<0>(1), Number::<1>(2), Unit));
    let bare = world.spawn(name("bare"));
    assert_eq!(world.query::<Anything>().iter().count(), 2);
    assert!(world.query::<Id>().iter().map(|id| id.0).eq([full, bare]));

    for Counters(first, mut second, unit) in world.query_mut::<Ship>().into_iter().filter_map(|ship| ship.counters) {
        std::mem::swap(&mut first.0, &mut second.0);
        assert_eq!(unit, &Unit);
    }
    let mut ships = world.query_mut::<Ship>();
    assert_eq!(ships.get_mut(bare).unwrap().label.entity, bare);
    let ShipReadOnly { label, counters } = ships.get(full).unwrap();
    assert_eq!((label.entity, label.name, label.order), (full, &name("full"), Some(&Order::Hold)));
    assert_eq!(counters.map(|counters| (counters.0.0, counters.1.0)), Some((2, 1)));
    assert!(ships.get(bare).unwrap().counters.is_none());

    let labels = world.query::<Labelled>();
    assert!(
        labels
            .chunks()
            .map(|(ids, names, orders)| (ids[0], names.len(), orders.is_some()))
            .eq([(full, 1, true), (bare, 1, false)])
    );
}

#[test]
fn a_helper_can_return_derived_data_from_a_shared_world() {
    fn only(world: &World) -> Labelled<'_> {
        world.query::<Labelled>().single().unwrap()
    }
    let mut world = World::new();
    world.spawn(name("Ada"));
    assert_eq!(only(&world).name, &name("Ada"));
}

#[test]
fn system_parameters_of_every_shape_work_and_nest() {
    #[derive(SystemParam)]
    struct Nothing;
    #[derive(SystemParam)]
    struct Counter<'w>(Local<'w, usize>, Nothing);
    #[derive(SystemParam)]
    struct Recruiter<'w, 's, T, const N: usize>
    where
        T: Component + Resource + Clone,
    {
        counter: Counter<'s>,
        template: Res<'w, T>,
        veterans: Query<'w, &'w mut Number<N>, With<T>>,
        sizes: ParamSet<'w, (EventWriter<'w, usize>,)>,
        commands: Commands<'s>,
    }

    fn recruit(mut recruiter: Recruiter<Unit, 0>) {
        let Counter(runs, Nothing) = &mut recruiter.counter;
        **runs += 1;
        recruiter.veterans.iter_mut().for_each(|number| number.0 += 10);
        recruiter.commands.spawn((Unit::clone(&recruiter.template), Number::<0>(**runs)));
        recruiter.sizes.p0().write(recruiter.veterans.count());
    }
    fn check(mut sizes: EventReader<usize>, recruits: Query<&Unit>) {
        assert!(sizes.read().eq(&[recruits.count() - 1]));
    }

    let (mut world, mut schedule) = (World::new(), Schedule::new());
    world.insert_resource(Unit);
    schedule.add_systems((recruit, check).chain());
    (0..2).for_each(|_| schedule.run(&mut world).unwrap());
    assert!(world.query::<&Number<0>>().iter().map(|number| number.0).eq([11, 2]));
}

#[test]
fn derived_types_report_their_fields_access() {
    #[derive(SystemParam)]
    struct Fleet<'w>(Query<'w, Ship<'w>>);

    let count = |fleet: Fleet| assert_eq!(fleet.0.count(), 0);
    assert_eq!(run_once(&mut World::new(), count), Ok(()));
    let error = run_once(&mut World::new(), |_: Fleet, _: Query<&Number<1>>| {}).unwrap_err();
    assert!(error.to_string().contains("Number<1>"), "{error}");
}

#[test]
fn a_struct_may_have_more_fields_than_a_tuple() {
    macro_rules! wide {
        ($($n:tt)*) => {{
            #[derive(Bundle)]
            struct Parts($(Number<$n>),*);
            #[derive(QueryData)]
            struct Row<'w>($(&'w mut Number<$n>),*);
            #[derive(SystemParam)]
            struct Columns<'w>($(Query<'w, &'w Number<$n>>),*);

            let mut world = World::new();
            let entity = world.spawn(Parts($(Number($n)),*));
            let double = each(|row: Row| { $(row.$n.0 *= 2;)* });
            let check = |columns: Columns| { $(assert_eq!(columns.$n.single(), Ok(&Number($n + $n)));)* };
            run_once(&mut world, (double, check)).unwrap();
            let parts: Parts = world.take(entity).unwrap();
            [$(parts.$n.0),*]
        }};
    }
    let values = wide!(0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19);
    assert!(values.into_iter().eq((0..40).step_by(2)));
}
/// Only a borrow of the component is a write, whatever words its type holds.
#[test]
fn query_data_is_judged_by_what_its_fields_are_and_not_by_their_names() {
    #[derive(Component)]
    struct Has(u8);
    #[derive(Component)]
    struct Callback<F>(F);
    #[derive(QueryData)]
    struct Row<'w>(&'w Has, &'w Callback<fn(&mut u8)>);

    let mut world = World::new();
    world.spawn((Has(1), Callback::<fn(&mut u8)>(|value| *value += 1)));
    let Row(&Has(mut value), callback) = world.query::<Row>().single().unwrap();
    callback.0(&mut value);
    assert_eq!(value, 2);
}

#[test]
fn a_required_value_may_be_any_expression() {
    #[derive(Component, Debug, PartialEq)]
    struct Pair<A, B>(A, B);
    impl<A, B> Pair<A, B> {
        fn new(first: A, second: B) -> Self {
            Self(first, second)
        }
    }
    fn make<F: Fn() -> u8, B: Default>(first: F) -> Pair<u8, B> {
        Pair(first(), B::default())
    }
    #[derive(Component)]
    #[require(
        Pair<u8, u16> = make::<fn() -> u8, u16>(|| 1),
        Pair<u8, bool> = if 1 < u8::MAX { Pair(2, true) } else { Pair(0, false) },
        Pair<u8, u8> = <Pair<u8, u8>>::new(3, 1 << 2),
        Pair<(), ()> = { Pair((), ()) }
    )]
    struct Root;

    let mut world = World::new();
    let root = world.spawn(Root);
    assert_eq!(world.get(root), Some(&Pair(1_u8, 0_u16)));
    assert_eq!(world.get(root), Some(&Pair(2_u8, true)));
    assert_eq!(world.get(root), Some(&Pair(3_u8, 4_u8)));
    assert!(world.has::<Pair<(), ()>>(root));
}

#[test]
fn a_read_only_twin_reads_what_its_struct_names_whatever_self_means_in_it() {
    trait Pick {
        type Component: Component;
    }
    #[derive(QueryData)]
    struct Row<'w>(&'w mut <Self as Pick>::Component);
    impl Pick for Row<'_> {
        type Component = Number<0>;
    }
    impl Pick for RowReadOnly<'_> {
        type Component = Name;
    }

    let mut world = World::new();
    world.spawn(Number::<0>(7));
    let mut rows = world.query_mut::<Row>();
    rows.single_mut().unwrap().0.0 += 1;
    assert_eq!(rows.single().unwrap().0, &Number(8));
}

#[test]
fn a_bundle_is_read_by_its_real_fields_after_a_macro_reorders_them() {
    #[derive(Bundle)]
    #[rewriting_macros::replace_with(#[derive(Debug, PartialEq)] struct Swapped(Name, Order);)]
    struct Swapped(Order, Name);

    let mut world = World::new();
    let entity = world.spawn(Swapped(name("Ada"), Order::Hold));
    assert_eq!(world.get(entity), Some(&name("Ada")));
    assert_eq!(world.take(entity), Ok(Swapped(name("Ada"), Order::Hold)));
}
