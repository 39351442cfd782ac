//! Functions as systems.

use crate::param::{Context, State, SystemParam};
use ecs_core::__private::for_tuples;
use ecs_core::raw::{Span, WorldCell};
use ecs_core::{DynamicQuery, World};
use std::fmt::Display;
use std::marker::PhantomData;

/// Whether a condition holds, or the text of a system's error.
pub type Outcome = Result<bool, String>;

/// Why a system didn't succeed. It is boxed, to keep the result of a run small.
pub enum Failure {
    /// It lacked a parameter, so it has seen no changes.
    NotRun(String),
    Returned(String),
}

pub trait System: Send {
    /// Visits its states, in the order in which their commands apply.
    fn states(&mut self, visit: &mut dyn FnMut(&mut dyn State));

    /// # Safety
    /// Its states are registered with this world, and nothing conflicts with their access.
    unsafe fn run(&mut self, context: Context<'_>) -> Result<bool, Box<Failure>>;

    fn as_rows(&mut self) -> Option<&mut dyn RowSystem> {
        None
    }
}

/// A system that can run span by span. Its output is kept by task, and published in task order.
pub trait RowSystem: Sync {
    /// The state of the query whose rows are passed to the function. `run_span` uses it only within its span, so
    /// fused systems may conflict over this state's access.
    fn row_state(&mut self) -> &mut dyn State;

    /// Visits the state of the shared parameters (`Res`, `Query`, `Commands` and so on) of each task, in task order.
    /// Shared parameters may read any row, so no fused system may write what they read.
    fn shared_states(&mut self, visit: &mut dyn FnMut(&mut dyn State));

    /// Gets ready for a run, or says why it can't.
    ///
    /// # Safety
    /// As for [`System::run`].
    unsafe fn begin(&mut self, context: Context<'_>) -> Result<(), Box<Failure>>;

    fn tables(&self) -> &[u32];

    /// Allows `tasks` tasks to run `spans` at once.
    ///
    /// # Safety
    /// As for [`System::run`], after `begin`.
    unsafe fn prepare(&mut self, context: Context<'_>, spans: &[Span], tasks: usize);

    /// # Safety
    /// As for [`System::run`], after `begin`, except that after `prepare` its rows in other spans
    /// may be in use.
    unsafe fn run_span(&self, context: Context<'_>, task: usize, span: Span);

    /// # Safety
    /// As for [`System::run`].
    unsafe fn end(&mut self, cell: WorldCell<'_>);
}

pub type ExclusiveSystem = Box<dyn FnMut(&mut World) -> Outcome + Send>;

pub(crate) enum Body {
    Concurrent(Box<dyn System>),
    Exclusive(ExclusiveSystem),
}

impl Body {
    pub fn states(&mut self, visit: &mut dyn FnMut(&mut dyn State)) {
        if let Self::Concurrent(system) = self {
            system.states(visit);
        }
    }

    pub fn as_rows(&mut self) -> Option<&mut dyn RowSystem> {
        match self {
            Self::Concurrent(system) => system.as_rows(),
            Self::Exclusive(_) => None,
        }
    }
}

/// What a system may return.
#[diagnostic::on_unimplemented(
    message = "a system can't return `{Self}`",
    note = "return `()` or `Result<(), E>`, where `E` is `Display`"
)]
pub trait Output {
    fn outcome(self) -> Outcome;
}

impl Output for () {
    #[inline]
    fn outcome(self) -> Outcome {
        Ok(true)
    }
}

impl<E: Display> Output for Result<(), E> {
    #[inline]
    fn outcome(self) -> Outcome {
        self.map(|()| true).map_err(|error| format!("{error:#}"))
    }
}

pub trait Returns {
    type Value;
}

impl<T> Returns for fn() -> T {
    type Value = T;
}

/// `!`, which a closure that only panics returns.
impl Output for <fn() -> ! as Returns>::Value {
    fn outcome(self) -> Outcome {
        self
    }
}

/// Any function, whatever its parameters. As the first bound, it settles `Signature` before [`Function`] is asked
/// for, so that the compiler can name the parameter at fault rather than the whole function.
#[diagnostic::on_unimplemented(message = "`{Self}` is not a function of up to 16 parameters")]
pub trait Callable<Signature> {}

/// A function of system parameters. `Signature` tells the impls apart.
pub trait Function<Signature>: Send + 'static {
    type Params: SystemParam;
    type Output;

    fn call(&mut self, params: <Self::Params as SystemParam>::Item<'_>) -> Self::Output;
}

macro_rules! function {
    ($($param:ident $index:tt)*) => {
        impl<F: FnMut($($param),*) -> Out, Out, $($param),*> Callable<fn($($param),*) -> Out> for F {}

        impl<F, Out, $($param: SystemParam),*> Function<fn($($param),*) -> Out> for F
        where
            F: Send + 'static,
            // The first bound infers the parameters, and the second lets them borrow for any time.
            for<'f> &'f mut F: FnMut($($param),*) -> Out + FnMut($($param::Item<'_>),*) -> Out,
        {
            type Params = ($($param,)*);
            type Output = Out;

            #[inline(always)]
            fn call(&mut self, _params: ($($param::Item<'_>,)*)) -> Out {
                #[inline(always)]
                fn call<Out, $($param),*>(mut f: impl FnMut($($param),*) -> Out, _params: ($($param,)*)) -> Out {
                    f($(_params.$index),*)
                }
                call(self, _params)
            }
        }
    };
}
for_tuples!(function);

pub struct FunctionSystem<Signature, F: Function<Signature>, ToOutcome> {
    function: F,
    state: <F::Params as SystemParam>::State,
    to_outcome: ToOutcome,
    signature: PhantomData<fn() -> Signature>,
}

impl<Signature, F: Function<Signature>, ToOutcome> FunctionSystem<Signature, F, ToOutcome> {
    pub fn new(function: F, dynamic: Option<&DynamicQuery>, to_outcome: ToOutcome) -> Self {
        Self { function, state: State::new(dynamic), to_outcome, signature: PhantomData }
    }
}

impl<Signature, F: Function<Signature>, ToOutcome> System for FunctionSystem<Signature, F, ToOutcome>
where
    ToOutcome: Fn(F::Output) -> Outcome + Send,
{
    fn states(&mut self, visit: &mut dyn FnMut(&mut dyn State)) {
        visit(&mut self.state);
    }

    unsafe fn run(&mut self, context: Context<'_>) -> Result<bool, Box<Failure>> {
        // SAFETY: the caller's promise.
        let params = unsafe { F::Params::fetch(&mut self.state, context) }.map_err(not_run)?;
        let outcome = (self.to_outcome)(self.function.call(params));
        // SAFETY: the caller's promise.
        unsafe { self.state.finish(context.cell) };
        outcome.map_err(|message| Box::new(Failure::Returned(message)))
    }
}

#[cold]
pub fn not_run(error: ecs_core::WorldError) -> Box<Failure> {
    Box::new(Failure::NotRun(error.to_string()))
}
