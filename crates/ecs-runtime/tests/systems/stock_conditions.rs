//! `not`, `any_of`, `every` and the other conditions that come ready.

use crate::support::*;
use ecs_runtime::Condition;
use ecs_runtime::prelude::*;

/// The ticks, of the first seven, in which `condition` holds. Before tick 2 come a `Ping` and a `Score`, and before
/// tick 5 the score is written.
fn ticks_of<M>(condition: impl Condition<M>) -> Vec<u64> {
    let (log, system) = logging(|log| move |time: Res<Time>| log.push(time.tick()));
    let mut runtime = Runtime::new();
    runtime.on_tick(system.run_if(condition));
    for tick in 0..7 {
        match tick {
            2 => runtime.insert_resource(Score(0)).world_mut().write_event(Ping(0)),
            5 => runtime.world_mut().resource_mut::<Score>().0 += 1,
            _ => {}
        }
        runtime.tick().unwrap();
    }
    log.take()
}

#[test]
fn each_holds_when_it_says() {
    assert_eq!(ticks_of(every(3)), [0, 3, 6]);
    assert_eq!(ticks_of(resource_exists::<Score>), [2, 3, 4, 5, 6]);
    assert_eq!(ticks_of(resource_changed::<Score>), [2, 5]);
    assert_eq!(ticks_of(on_event::<Ping>), [2]);
    assert_eq!(ticks_of(not(every(2))), [1, 3, 5]);
    assert_eq!(ticks_of(not(any_of((every(3), resource_changed::<Score>)))), [1, 4]);
    assert_eq!(ticks_of(not(|_: Single<&A>| true)).len(), 7);
    panic_of(|| _ = every(0));
}

#[test]
fn any_of_evaluates_every_part_and_fails_only_if_none_holds() {
    assert_eq!(ticks_of(any_of((every(2), on_event::<Ping>))), [0, 2, 4, 6]);
    assert_eq!(ticks_of(any_of((not(resource_exists::<Score>), in_state(Score(1))))), [0, 1, 5, 6]);
    let result = run_once(&mut World::new(), (|| {}).run_if(not(any_of((never, every(1))))));
    assert_eq!(failed(result), ["not(any_of(never, every(1)))"]);
}

fn never() -> bool {
    false
}

#[test]
fn on_event_leaves_the_events_for_its_system() {
    let (log, listen) = listener();
    let mut world = World::new();
    world.write_event(Ping(4));
    serial(listen.run_if(on_event::<Ping>)).run(&mut world).unwrap();
    assert_eq!(log.take(), [4]);
}
