//! `Timer`.

use ecs_core::{Time, Timer};
use std::time::Duration;

#[test]
fn a_repeating_timer_fires_as_often_as_its_steps_add_up_to() {
    let mut random = fastrand::Rng::with_seed(1);
    for duration in [1, 7, 16_666_667, 3_000_000_000] {
        let (mut timer, mut total, mut fired) = (Timer::repeating(Duration::from_nanos(duration)), 0, 0);
        for _ in 0..2_000 {
            let step = random.u64(..50_000_000);
            (total, fired) = (total + step, fired + u64::from(timer.tick(Duration::from_nanos(step))));
            assert_eq!((fired, timer.remaining().as_nanos() as u64), (total / duration, duration - total % duration));
        }
        assert!(!timer.is_finished());
    }
}

#[test]
fn a_second_is_sixty_ticks_and_a_timer_that_fires_once_waits_for_a_reset() {
    let mut timer = Timer::once(Duration::from_secs(1));
    for _ in 0..2 {
        let fired = Vec::from_iter((1..=200).filter(|_| timer.tick(Time::default().delta()) == 1));
        assert_eq!((fired, timer.fraction(), timer.is_finished()), (vec![60], 1.0, true));
        timer.reset();
    }
    assert_eq!((timer.tick(Duration::from_millis(250)), timer.fraction()), (0, 0.25));
}

#[test]
fn extreme_durations_neither_overflow_nor_divide_by_zero() {
    let fired = |mut timer: Timer| [Duration::MAX; 2].map(|delta| timer.tick(delta));
    assert_eq!(fired(Timer::once(Duration::ZERO)), [1, 0]);
    assert_eq!(fired(Timer::repeating(Duration::ZERO)), [1, 1]);
    assert_eq!(fired(Timer::repeating(Duration::MAX)), [1, 1]);
    assert_eq!(fired(Timer::repeating(Duration::from_nanos(1))), [u32::MAX; 2]);
    assert_eq!(Timer::once(Duration::ZERO).fraction(), 1.0);
}
