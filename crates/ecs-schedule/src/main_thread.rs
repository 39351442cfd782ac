//! `main_thread`: systems that aren't `Send`.

use crate::config::sealed::{Exclusive, Plain};
use crate::node::Kind;
use crate::param::{Context, State, SystemParam};
use crate::system::{Body, Callable, Failure, Function, FunctionSystem, Output, System};
use crate::system_list::Systems;
use ecs_core::World;
use std::mem::ManuallyDrop;
use std::thread::{self, ThreadId};

/// Makes a system of a closure that isn't `Send`, such as one that owns a window or a renderer.
///
/// It runs on the thread that runs the schedule, after the systems before it in the plan and before those after it. If
/// that isn't the thread that called `main_thread`, the system fails. The schedule stays `Send`; if it is dropped on
/// another thread, the closure is leaked.
///
/// ```
/// # use {ecs_core::*, ecs_schedule::*, std::{cell::Cell, rc::Rc}};
/// # #[derive(Component)] struct Sprite;
/// let drawn = Rc::new(Cell::new(0));
/// let screen = drawn.clone();
/// let mut world = World::new();
/// world.spawn(Sprite);
/// run_once(&mut world, main_thread(move |sprites: Query<&Sprite>| screen.set(sprites.count())))?;
/// assert_eq!(drawn.get(), 1);
/// # Ok::<(), ScheduleError>(())
/// ```
pub fn main_thread<S: LocalSignature<F, Marker>, Marker, F: Callable<S>>(system: F) -> Systems {
    S::build(ThreadBound { value: ManuallyDrop::new(system), home: Home(thread::current().id()) })
}

/// `SystemSignature` without `Send`.
#[diagnostic::on_unimplemented(message = "`{F}` is not a system")]
pub trait LocalSignature<F, Marker> {
    fn build(function: ThreadBound<F>) -> Systems;
}

impl<S: 'static, F: Function<S, Output: Output>> LocalSignature<F, Plain> for S {
    fn build(function: ThreadBound<F>) -> Systems {
        let home = function.home;
        let system = FunctionSystem::new(function, None, |output: F::Output| output.outcome());
        Systems::one::<F>(Body::Concurrent(Box::new(AtHome { system, home })), Kind::Function)
            .for_each(|node| node.is_main_thread = true)
    }
}

impl<'w, Out: Output, F> LocalSignature<F, Exclusive> for fn(&'w mut World) -> Out
where
    F: FnMut(&mut World) -> Out + 'static,
{
    fn build(mut function: ThreadBound<F>) -> Systems {
        Systems::one::<F>(Body::Exclusive(Box::new(move |world| function.get()?(world).outcome())), Kind::Exclusive)
    }
}

/// The thread that called `main_thread`.
#[derive(Clone, Copy)]
struct Home(ThreadId);

impl Home {
    #[inline]
    fn check(self) -> Result<(), &'static str> {
        let message = "it is a `main_thread` system, and the schedule runs on another thread than the one that made \
                       it; call `main_thread` on the thread that runs the schedule, or make the closure `Send`";
        if thread::current().id() == self.0 { Ok(()) } else { Err(message) }
    }
}

/// A value that only its `home` thread can reach.
pub struct ThreadBound<T> {
    value: ManuallyDrop<T>,
    home: Home,
}

// SAFETY: only `get` and `drop` touch `value`, and both do so only on the thread that made it. No `ThreadId` is reused.
unsafe impl<T> Send for ThreadBound<T> {}

impl<T> ThreadBound<T> {
    fn get(&mut self) -> Result<&mut T, &'static str> {
        self.home.check().map(|()| &mut *self.value)
    }
}

impl<T> Drop for ThreadBound<T> {
    fn drop(&mut self) {
        if self.home.check().is_ok() {
            // SAFETY: `value` is dropped only here, and isn't used afterwards.
            unsafe { ManuallyDrop::drop(&mut self.value) }
        }
    }
}

impl<S, F: Function<S>> Function<ThreadBound<S>> for ThreadBound<F> {
    type Params = F::Params;
    type Output = F::Output;

    fn call(&mut self, params: <F::Params as SystemParam>::Item<'_>) -> F::Output {
        self.get().expect("`AtHome` has checked the thread").call(params)
    }
}

/// Fails on another thread before `system` fetches anything, so that its changes and events stay unseen.
struct AtHome<S> {
    system: S,
    home: Home,
}

impl<S: System> System for AtHome<S> {
    fn states(&mut self, visit: &mut dyn FnMut(&mut dyn State)) {
        self.system.states(visit);
    }

    unsafe fn run(&mut self, context: Context<'_>) -> Result<Option<bool>, Box<Failure>> {
        self.home.check().map_err(|message| Failure::NotRun(message.into()))?;
        // SAFETY: `states` visits the states of `self.system`, so the conditions of this call cover them.
        unsafe { self.system.run(context) }
    }
}
