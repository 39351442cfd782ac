//! Systems that aren't `Send`.

use crate::support::*;
use ecs_runtime::prelude::*;
use std::cell::RefCell;
use std::rc::Rc;
use std::thread;

#[test]
fn they_run_on_the_calling_thread_in_their_place_and_apply_no_commands() {
    on_every_executor(|executor| {
        let ((mut world, _), seen) = (numbered(MANY), Rc::new(RefCell::new(Vec::new())));
        let read = || {
            let (seen, home) = (seen.clone(), thread::current().id());
            main_thread(move |all: Query<&A>| {
                seen.borrow_mut().push((thread::current().id() == home, all.iter().filter(|a| a.0 == 1).count()))
            })
        };
        let busy =
            || (each(|b: &mut B| b.0 += 1), each(|c: &mut C| c.0 += 1), |mut commands: Commands| commands.spawn(A(1)));
        let set = |value| each(move |a: &mut A| a.0 = value);
        let mut schedule = schedule(executor, (busy(), set(1), read(), busy(), set(2), busy(), read(), busy()));
        for run in 0..20 {
            schedule.run(&mut world).unwrap();
            assert_eq!(seen.take(), [(true, MANY as usize + run * 4), (true, 0)]);
        }
    });
}

#[test]
fn on_another_thread_they_fail_and_miss_nothing() {
    let (seen, mut runtime) = (Rc::new(RefCell::new(Vec::new())), Runtime::new());
    let (for_pings, for_world) = (seen.clone(), seen.clone());
    runtime.on_tick(main_thread(move |mut pings: EventReader<Ping>| {
        for_pings.borrow_mut().extend(pings.read().map(|ping| ping.0))
    }));
    runtime.on_tick(main_thread(move |world: &mut World| for_world.borrow_mut().push(world.len() as u32)));
    runtime.world_mut().write_event(Ping(7));
    let result = thread::scope(|scope| scope.spawn(|| runtime.tick()).join().unwrap());
    assert_mentions(result.clone().unwrap_err(), &["main_thread", "another thread"]);
    assert_eq!(failed(result).len(), 2);

    runtime.tick().unwrap();
    drop(runtime);
    assert_eq!((seen.take(), Rc::strong_count(&seen)), (vec![7, 0], 1));
}

#[test]
fn they_are_not_dropped_on_another_thread() {
    /// Holds no memory, so that the leak checks have nothing to report.
    struct Local(std::marker::PhantomData<*const ()>);
    impl Drop for Local {
        fn drop(&mut self) {
            panic!("dropped on another thread");
        }
    }
    let local = Local(std::marker::PhantomData);
    let schedule = serial(main_thread(move || assert_eq!(size_of_val(&local), 0)));
    thread::spawn(move || drop(schedule)).join().unwrap();
}
