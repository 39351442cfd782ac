use crate::fixtures::*;
use crate::ledger::{Tracked, alive};
use ecs_core::*;
use std::time::Duration;

#[test]
fn a_resource_is_inserted_changed_replaced_and_removed() {
    let mut world = World::new();
    assert!(world.get_resource::<Tracked>().is_none() && world.get_resource_mut::<Tracked>().is_none());
    world.insert_resource(Tracked::new(1));
    world.insert_resource(Tracked::new(2));
    assert_eq!((world.resource::<Tracked>().get(), alive()), (2, 1));
    world.resource_mut::<Tracked>().set(3);
    assert_eq!(world.remove_resource().as_ref().map(Tracked::get), Some(3));
    assert!(world.remove_resource::<Tracked>().is_none() && !world.contains_resource::<Tracked>());
    assert_eq!(alive(), 0);
}

#[test]
fn a_missing_resource_panics_by_name() {
    let mut world = World::new();
    assert_names(panic_message(|| world.resource::<Score>().0), &["Score", "insert_resource"]);
    assert_names(panic_message(|| world.resource_mut::<Score>().0), &["Score", "insert_resource"]);
}

#[test]
fn time_depends_only_on_the_rate_and_the_steps() {
    let time = Time::new(60.0).at_tick(60 * 3_600);
    assert_eq!((time.tick(), time.elapsed(), time.delta_secs()), (216_000, Duration::from_secs(3_600), 1.0 / 60.0));
    assert_eq!([0.0, -1.0, f64::NAN, f64::INFINITY].map(Time::try_new), [None; 4]);
}

#[test]
fn unread_events_are_bounded_by_the_limit() {
    let mut world = World::new();
    world.set_event_limit::<Tracked>(100);
    (0..20_000).for_each(|value| world.write_event(Tracked::new(value)));
    assert!((100..2_500).contains(&alive()), "{} events are kept", alive());
    drop(world);
    assert_eq!(alive(), 0);
}

#[derive(Resource, Clone, Debug, Default, PartialEq)]
struct Fleet(Vec<Entity>);

#[test]
fn init_resource_keeps_one_that_is_there() {
    let (mut world, mut commands) = (World::new(), CommandBuffer::new());
    commands.init_resource::<Fleet>();
    commands.apply(&mut world);
    world.resource_mut::<Fleet>().0.push(id(0, 1));
    world.init_resource::<Fleet>();
    assert_eq!(world.resource::<Fleet>().0.len(), 1);
}

#[test]
fn a_scope_puts_its_resource_back_even_after_a_panic_and_marks_only_a_write() {
    let mut world = World::new();
    world.init_resource::<Fleet>();
    let before = world.snapshot().unwrap();
    let since = raw::WorldCell::new(&mut world, 1).stamp(1);
    let is_changed = |world: &mut World| {
        let cell = raw::WorldCell::new(world, 1);
        // SAFETY: nothing else uses the world.
        unsafe { cell.resource::<Fleet>(raw::Stamps { since, now: cell.stamp(0) }) }.unwrap().is_changed()
    };
    assert_eq!(
        world.resource_scope(|world, fleet: Mut<Fleet>| (world.contains_resource::<Fleet>(), fleet.0.len())),
        (false, 0)
    );
    assert!(!is_changed(&mut world));

    let scope = std::panic::AssertUnwindSafe(|| {
        world.resource_scope(|world, mut fleet: Mut<Fleet>| {
            fleet.0.push(world.spawn(()));
            panic!("in the scope");
        })
    });
    assert!(std::panic::catch_unwind(scope).is_err() && is_changed(&mut world));
    assert_eq!([&world, &before].map(|world| world.resource::<Fleet>().0.len()), [1, 0]);
}
