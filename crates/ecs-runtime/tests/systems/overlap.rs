//! Systems that don't conflict really run at once, and those that do never do.

use crate::support::*;
use ecs_runtime::prelude::*;
use std::collections::HashSet;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::sync::{Arc, Condvar, Mutex};
use std::time::Duration;

/// Waiting this long is the failure, so a slow machine can't cause one.
const FOREVER: Duration = Duration::from_secs(30);
/// Time for a system that should be held back to show up wrongly.
const A_MOMENT: Duration = Duration::from_millis(25);

/// A place where a system waits for another to be there at the same time.
#[derive(Clone)]
struct Meeting {
    patience: Duration,
    /// How many are present, and whether two ever were.
    state: Arc<(Mutex<(u32, bool)>, Condvar)>,
}

impl Meeting {
    fn new(patience: Duration) -> Self {
        Self { patience, state: Arc::default() }
    }

    fn attend(&self) {
        let (state, arrival) = &*self.state;
        let mut state = state.lock().unwrap();
        *state = (state.0 + 1, state.1 || state.0 > 0);
        arrival.notify_all();
        arrival.wait_timeout_while(state, self.patience, |state| !state.1).unwrap().0.0 -= 1;
    }

    fn took_place(&self) -> bool {
        self.state.0.lock().unwrap().1
    }

    /// A system that takes `P` and attends.
    fn guest<P: SystemParam + 'static>(&self) -> Systems {
        let meeting = self.clone();
        (move |_: ParamSet<(P,)>| meeting.attend()).into_systems()
    }
}

fn meet<M, S: IntoSystems<M>>(executor: Executor, patience: Duration, systems: impl FnOnce(Meeting) -> S) -> bool {
    let meeting = Meeting::new(patience);
    let mut world = World::new();
    world.insert_resource(Score(0));
    world.spawn((A(0), B(0)));
    world.spawn((A(0), C(0)));
    let mut schedule = schedule(executor, systems(meeting.clone()));
    on_threads(3, || schedule.run(&mut world)).unwrap();
    meeting.took_place()
}

#[track_caller]
fn assert_overlap<P: SystemParam + 'static, Q: SystemParam + 'static>() {
    assert!(meet(Executor::Parallel, FOREVER, |meeting| (meeting.guest::<P>(), meeting.guest::<Q>())));
}

#[track_caller]
fn assert_apart<P: SystemParam + 'static, Q: SystemParam + 'static>() {
    assert!(!meet(Executor::Parallel, A_MOMENT, |meeting| (meeting.guest::<P>(), meeting.guest::<Q>())));
}

#[test]
fn systems_without_a_conflict_overlap() {
    assert_overlap::<Query<&A>, Query<&A, Changed<A>>>();
    assert_overlap::<Query<&mut A>, Query<&mut B, With<A>>>();
    assert_overlap::<Query<&mut A, With<B>>, Query<&mut A, Without<B>>>();
    assert_overlap::<Res<Score>, Res<Score>>();
    assert_overlap::<Commands, Commands>();
    assert_overlap::<Commands, Spawner>();
    assert_overlap::<EventReader<Ping>, EventReader<Ping>>();
    assert_overlap::<EventWriter<Ping>, EventWriter<u32>>();
    assert_overlap::<Removed<A>, Query<&mut A>>();
    assert_overlap::<Lookup<Team>, Query<&Team>>();
}

/// For ThreadSanitizer: one loop looks ahead while the other unshares pages.
#[test]
fn has_touches_nothing_of_a_column_that_another_system_writes() {
    static DONE: AtomicU32 = AtomicU32::new(0);
    // Relaxed, since anything stronger would order the two loops and hide a race.
    fn wait_for_other() {
        let start = std::time::Instant::now();
        DONE.fetch_add(1, Relaxed);
        while DONE.load(Relaxed) < 2 {
            assert!(start.elapsed() < FOREVER, "the systems didn't overlap");
            std::thread::yield_now();
        }
    }
    let mut world = thousands_of_tables();
    let write = |mut rows: Query<&mut B>| {
        rows.iter_mut().take(20).for_each(|b| b.0 += 1);
        wait_for_other();
    };
    let ask = |rows: Query<(&A, Has<B>)>| {
        assert!(rows.iter().take(20).all(|(_, has)| has));
        wait_for_other();
    };
    let (_snapshot, mut schedule) = (world.snapshot().unwrap(), schedule(Executor::Parallel, (write, ask)));
    on_threads(2, || schedule.run(&mut world)).unwrap();
    assert_eq!(world.query::<&B>().iter().filter(|b| b.0 == 1).count(), 20);
}

#[test]
fn systems_with_a_conflict_never_overlap() {
    assert_apart::<Query<&mut A>, Query<&A>>();
    assert_apart::<Query<&A>, Query<Mut<A>>>();
    assert_apart::<Query<&mut A>, Query<Entity, Changed<A>>>();
    assert_apart::<Query<&mut A, With<B>>, Query<&mut A, Without<C>>>();
    assert_apart::<Res<Score>, Option<ResMut<Score>>>();
    assert_apart::<Spawner, Spawner>();
    assert_apart::<EventReader<Ping>, EventWriter<Ping>>();
    assert_apart::<EventWriter<Ping>, EventWriter<Ping>>();
}

#[test]
fn ordered_systems_and_exclusive_ones_never_overlap() {
    assert!(!meet(Executor::Parallel, A_MOMENT, |meeting| (meeting.guest::<()>(), meeting.guest::<()>()).chain()));
    assert!(!meet(Executor::Parallel, A_MOMENT, |meeting| {
        (
            meeting.guest::<()>(),
            meeting.guest::<()>().after("alone"),
            (move |_: &mut World| meeting.attend()).named("alone"),
        )
    }));
}

#[test]
fn a_conditions_access_counts_as_its_systems() {
    assert!(!meet(Executor::Parallel, A_MOMENT, |meeting| {
        (meeting.guest::<()>().run_if(|_: Res<Score>| true), meeting.guest::<ResMut<Score>>())
    }));
    assert!(meet(Executor::Parallel, FOREVER, |meeting| {
        (meeting.guest::<()>(), meeting.guest::<()>()).run_if(|_: Res<Score>| true)
    }));
}

#[test]
fn a_system_overtakes_a_waiting_one_that_it_does_not_conflict_with() {
    assert!(meet(Executor::Parallel, FOREVER, |meeting| {
        (meeting.guest::<Query<&mut A>>(), |_: Query<&mut A>| {}, meeting.guest::<Query<&mut B>>())
    }));
}

#[test]
fn dynamic_systems_conflict_like_any_other() {
    let guest = |meeting: &Meeting, query| {
        let meeting = meeting.clone();
        dynamic(query, move |_: DynamicChunks| meeting.attend())
    };
    let (query, a) = (DynamicQuery::new, DynamicTerm::of::<A>);
    let heat = ComponentKey::<f32>::new("heat");
    assert!(!meet(Executor::Parallel, A_MOMENT, |m| (guest(&m, query().write(a())), m.guest::<Query<&A>>())));
    assert!(!meet(Executor::Parallel, A_MOMENT, |m| (
        guest(&m, query().write(&heat)),
        guest(&m, query().read("heat"))
    )));
    assert!(meet(Executor::Parallel, FOREVER, |m| (guest(&m, query().write(&heat)), guest(&m, query().write("cold")))));
}

#[test]
fn the_rows_of_an_each_system_or_a_parallel_loop_overlap() {
    assert!(meet(Executor::Parallel, FOREVER, |meeting| each(move |_: &mut A| meeting.attend())));
    assert!(meet(Executor::Serial, FOREVER, |meeting| {
        move |mut rows: Query<&mut A>| rows.par_for_each(|_| meeting.attend())
    }));
}

#[test]
fn the_serial_executor_overlaps_nothing() {
    assert!(!meet(Executor::Serial, A_MOMENT, |meeting| {
        (meeting.guest::<()>(), meeting.guest::<()>(), each(move |_: &A| meeting.attend()))
    }));
}

#[test]
fn work_stays_on_the_current_pool() {
    let (log, systems) = logging(|log| each(move |_: &A| log.push(std::thread::current().id())));
    let pool = on_threads(2, || {
        schedule(Executor::Parallel, systems).run(&mut numbered(MANY).0).unwrap();
        rayon::broadcast(|_| std::thread::current().id())
    });
    assert!(log.take().iter().all(|thread| pool.contains(thread)));
}

#[test]
fn the_adaptive_executor_leaves_light_work_on_the_calling_thread() {
    let (log, systems) = logging(|log| vec![move || log.push(std::thread::current().id()); 4]);
    let mut schedule = Schedule::new();
    schedule.add_systems(systems).set_clock(|| Duration::ZERO);
    let mut world = World::new();
    (0..200).for_each(|_| schedule.run(&mut world).unwrap());
    assert_eq!(HashSet::from_iter(log.take()), HashSet::from([std::thread::current().id()]));
}

#[test]
fn the_adaptive_executor_turns_to_threads_for_heavy_work() {
    let meeting = Meeting::new(A_MOMENT);
    let (mut world, mut schedule) = (World::new(), Schedule::new());
    schedule.add_systems((meeting.guest::<()>(), meeting.guest::<()>()));
    let has_overlapped = |_| schedule.run(&mut world).is_ok() && meeting.took_place();
    assert!(on_threads(2, || (0..200).any(has_overlapped)));
}

#[test]
fn the_caller_finishes_alone_while_the_other_threads_are_busy() {
    use std::sync::Barrier;
    use std::sync::mpsc::channel;

    let (mut world, _) = numbered(MANY);
    let loops = (each(|a: &mut A| a.0 += 1), || {}, |mut rows: Query<&mut A>| rows.par_for_each(|a| a.0 += 1));
    let mut schedule = schedule(Executor::Parallel, loops);
    on_threads(3, || {
        let (all_busy, (report, reports)) = (Arc::new(Barrier::new(3)), channel());
        let releases = [(); 2].map(|()| {
            let ((release, released), all_busy, report) = (channel::<()>(), all_busy.clone(), report.clone());
            rayon::spawn(move || {
                all_busy.wait();
                report.send(released.recv_timeout(FOREVER).is_ok()).unwrap();
            });
            release
        });
        all_busy.wait();
        schedule.run(&mut world).unwrap();
        releases.iter().for_each(|release| _ = release.send(()));
        assert_eq!(Vec::from_iter(reports.iter().take(2)), [true; 2]);
    });
    assert!(values(&world).into_iter().eq(2..MANY + 2));
}
