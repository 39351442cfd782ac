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
