//! `System` and `RowSystem`, through which the executor calls systems, and the impl of `System` for plain functions.

use crate::param::{Context, Delivery, State, SystemParam};
use ecs_core::__private::for_tuples;
use ecs_core::raw::{Span, Stamps, TriggerRun, WorldCell};
use ecs_core::{DynamicQuery, Entity, QueryData, World};
use std::fmt::Display;
use std::marker::PhantomData;

/// `Ok` with a condition's value (`true` for a system), or `Err` with the text of a system's error.
pub type Outcome = Result<bool, String>;

/// Why a system didn't succeed. Callers box it, to keep the result of `System::run` small.
pub enum Failure {
    /// A parameter could not be fetched. The function was not called, so it has seen no changes.
    NotRun(String),
    /// The function ran and returned `Err`.
    Returned(String),
}

impl Failure {
    #[inline]
    pub fn has_run(&self) -> bool {
        matches!(self, Self::Returned(_))
    }

    #[inline]
    pub fn into_message(self) -> String {
        let (Self::NotRun(message) | Self::Returned(message)) = self;
        message
    }
}

/// A type-erased system or run condition that borrows only part of the world.
pub trait System: Send {
    /// Visits every parameter state, in the order in which their commands apply.
    fn states(&mut self, visit: &mut dyn FnMut(&mut dyn State));

    /// Fetches the parameters, calls the function and publishes its events. Returns the `bool` of an [`Outcome`], or
    /// `None` if a parameter [skips](State::skips) the system.
    ///
    /// # Safety
    /// For the states that [`states`](Self::states) visits:
    /// - *Registered*: `State::register` was called with the world of `context.cell`, in its current `raw::epoch`.
    /// - *No self-conflict*: their combined `State::access` has no `own_conflict`.
    /// - *Access*: until the call returns, no other code uses the world in a way that conflicts with that access.
    unsafe fn run(&mut self, context: Context<'_>) -> Result<Option<bool>, Box<Failure>>;

    /// `Some` for an `each` system that can be fused and split.
    fn as_rows(&mut self) -> Option<&mut dyn RowSystem> {
        None
    }

    /// `Some` for most observers.
    fn as_batch_observer(&mut self) -> Option<&mut dyn BatchObserver> {
        None
    }
}

/// An observer that can take adjacent triggers in one loop. That nearly halves the time of each.
pub trait BatchObserver {
    /// Calls [`System::run`] for the current trigger, and for the following ones until a call leaves something to be
    /// done: it fails, queues a command or propagates. That call's trigger is then the current one.
    ///
    /// Each call gets a stamp of its own, from `context.stamps.now` up to `last_stamp`.
    ///
    /// # Safety
    /// - *Registered*, *No self-conflict* and *Access* of [`System::run`] hold.
    unsafe fn run_batch(&mut self, context: Context<'_>, last_stamp: u64, triggers: &mut dyn TriggerRun) -> Batch;
}

/// How `BatchObserver::run_batch` ended.
pub struct Batch {
    /// The `Stamps::since` of the observer's next run.
    pub since: u64,
    pub failure: Option<Box<Failure>>,
    pub propagates: bool,
}

/// An `each` system, run span by span so that it can be fused with others and split among threads.
///
/// A run is `begin`, then `prepare` if there are several tasks, `run_span` for each span, and `end`. Each task buffers
/// its own commands and events, which are published in task order.
pub trait RowSystem: Sync {
    /// The state of the query whose rows are passed to the function. `run_span` uses it only within its span, so
    /// fused systems may conflict over this state's access.
    fn row_state(&mut self) -> &mut dyn State;

    /// Visits the state of the shared parameters (`Res`, `Query`, `Commands` and so on) of each task, in task order.
    /// Shared parameters may read any row, so no fused system may write what they read.
    fn shared_states(&mut self, visit: &mut dyn FnMut(&mut dyn State));

    /// Refreshes the row query, and checks that the shared parameters can be fetched. Returns `false` if one of them
    /// [skips](State::skips) the system.
    ///
    /// # Safety
    /// - *Registered*, *No self-conflict* and *Access* of [`System::run`] hold.
    unsafe fn begin(&mut self, context: Context<'_>) -> Result<bool, Box<Failure>>;

    /// The sorted tables that the row query matched in `begin`.
    fn tables(&self) -> &[u32];

    /// Allows `tasks` tasks to run `spans` at once.
    ///
    /// # Safety
    /// - *Registered*, *No self-conflict* and *Access* of [`System::run`] hold.
    /// - *Begun*: `begin` returned `Ok(true)` for this `context`.
    unsafe fn prepare(&mut self, context: Context<'_>, spans: &[Span], tasks: usize);

    /// Calls the function for the rows in `span`, with the buffers of `task`.
    ///
    /// # Safety
    /// - *Registered* and *No self-conflict* of [`System::run`] hold.
    /// - *Begun*: `begin` returned `Ok(true)` for this `context`.
    /// - *Shared access*: during the call, nothing writes what the shared parameters read.
    /// - *Row access*: during the call, whatever conflicts with the access of `row_state` is confined to other spans of
    ///   the `WorldCell::cut` that gave `span`.
    /// - *Prepared*: if spans run on several threads, `prepare` was called with the whole cut, on every system that
    ///   runs them.
    unsafe fn run_span(&self, context: Context<'_>, task: usize, span: Span);

    /// Publishes the events of every task, in task order, and reports the rows for which the function failed.
    ///
    /// # Safety
    /// - *Registered* and *Access* of [`System::run`] hold for `cell`.
    unsafe fn end(&mut self, cell: WorldCell<'_>) -> Result<(), Box<Failure>>;
}

pub type ExclusiveSystem = Box<dyn FnMut(&mut World) -> Outcome + Send>;

/// The runnable half of a system or a run condition. The other half is its `Node`.
pub(crate) enum Body {
    /// Borrows what its parameters declare, so other systems may run at the same time.
    Concurrent(Box<dyn System>),
    Exclusive(ExclusiveSystem),
    /// Of a `Kind::Set`, which never runs.
    None,
}

impl Body {
    pub fn states(&mut self, visit: &mut dyn FnMut(&mut dyn State)) {
        if let Self::Concurrent(system) = self {
            system.states(visit);
        }
    }

    #[inline]
    pub fn as_batch_observer(&mut self) -> Option<&mut dyn BatchObserver> {
        if let Self::Concurrent(system) = self { system.as_batch_observer() } else { None }
    }

    pub fn as_rows(&mut self) -> Option<&mut dyn RowSystem> {
        match self {
            Self::Concurrent(system) => system.as_rows(),
            Self::Exclusive(_) | Self::None => None,
        }
    }
}

/// What a system may return.
#[diagnostic::on_unimplemented(
    message = "a system can't return `{Self}`",
    note = "return `()` or `Result<(), E>`, where `E` is `Display`"
)]
pub trait Output {
    const CAN_FAIL: bool = false;
    /// What an `each` system fetches to say which row failed: `Entity`, or `()` if none can.
    type Row: QueryData + 'static;

    #[inline(always)]
    fn entity_of(_row: <<Self::Row as QueryData>::At<'_> as QueryData>::Item) -> Option<Entity> {
        None
    }

    fn outcome(self) -> Outcome;

    #[inline(always)]
    fn is_err(&self) -> bool {
        false
    }
}

impl Output for () {
    type Row = ();

    #[inline]
    fn outcome(self) -> Outcome {
        Ok(true)
    }
}

impl<E: Display> Output for Result<(), E> {
    const CAN_FAIL: bool = true;
    type Row = Entity;

    #[inline(always)]
    fn entity_of(row: Entity) -> Option<Entity> {
        Some(row)
    }

    #[inline]
    fn outcome(self) -> Outcome {
        self.map(|()| true).map_err(|error| format!("{error:#}"))
    }

    #[inline(always)]
    fn is_err(&self) -> bool {
        Result::is_err(self)
    }
}

/// Names the return type of a function pointer, which is how stable Rust can spell `!`.
pub trait Returns {
    type Value;
}

impl<T> Returns for fn() -> T {
    type Value = T;
}

/// `!`, which a closure that only panics returns.
impl Output for <fn() -> ! as Returns>::Value {
    type Row = ();

    fn outcome(self) -> Outcome {
        self
    }
}

/// Any function, whatever its parameters. As the first bound, it settles `Signature` before [`Function`] is asked
/// for, so that the compiler can name the parameter at fault rather than the whole function.
#[diagnostic::on_unimplemented(message = "`{Self}` is not a function of up to 16 parameters")]
pub trait Callable<Signature> {}

/// A function of system parameters. `Signature` tells the impls apart.
pub trait Function<Signature>: 'static {
    type Params: SystemParam;
    type Output;

    fn call(&mut self, params: <Self::Params as SystemParam>::Item<'_>) -> Self::Output;
}

macro_rules! function {
    ($($param:ident $index:tt)*) => {
        impl<F: FnMut($($param),*) -> Out, Out, $($param),*> Callable<fn($($param),*) -> Out> for F {}

        impl<F, Out, $($param: SystemParam),*> Function<fn($($param),*) -> Out> for F
        where
            F: 'static,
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

/// A function with the state of its parameters. `to_outcome` converts the return value, which differs between systems
/// and conditions.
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

impl<Signature, F: Function<Signature>, ToOutcome> FunctionSystem<Signature, F, ToOutcome>
where
    ToOutcome: Fn(F::Output) -> Outcome,
{
    /// # Safety
    /// - *Registered*, *No self-conflict* and *Access* of [`System::run`] hold.
    #[inline(always)]
    unsafe fn run_inline(&mut self, context: Context<'_>) -> Result<Option<bool>, Box<Failure>> {
        // SAFETY: `self.state` is the one state of this system, so *Registered*, *No self-conflict* and *Access* of
        // `run` are those of `skips` and `fetch`. `params` can't outlive `call`, which takes it for any lifetime.
        let params = unsafe {
            if self.state.skips(context) {
                return Ok(None);
            }
            F::Params::fetch(&mut self.state, context).map_err(not_run)?
        };
        let outcome = (self.to_outcome)(self.function.call(params));
        // SAFETY: *Registered* and *Access* hold until `run` returns, and `call` has consumed `params`.
        unsafe { self.state.finish(context.cell) };
        outcome.map(Some).map_err(|message| Box::new(Failure::Returned(message)))
    }
}

impl<Signature, F: Function<Signature> + Send, ToOutcome> System for FunctionSystem<Signature, F, ToOutcome>
where
    ToOutcome: Fn(F::Output) -> Outcome + Send,
{
    fn states(&mut self, visit: &mut dyn FnMut(&mut dyn State)) {
        visit(&mut self.state);
    }

    unsafe fn run(&mut self, context: Context<'_>) -> Result<Option<bool>, Box<Failure>> {
        // SAFETY: `run_inline` has the conditions of this function.
        unsafe { self.run_inline(context) }
    }

    fn as_batch_observer(&mut self) -> Option<&mut dyn BatchObserver> {
        if F::Params::HAS_ON { Some(self) } else { None }
    }
}

impl<Signature, F: Function<Signature>, ToOutcome> BatchObserver for FunctionSystem<Signature, F, ToOutcome>
where
    ToOutcome: Fn(F::Output) -> Outcome,
{
    unsafe fn run_batch(&mut self, context: Context<'_>, last_stamp: u64, triggers: &mut dyn TriggerRun) -> Batch {
        let (mut stamps, mut trigger) = (context.stamps, triggers.current());
        loop {
            let delivery = Delivery::new(&trigger, trigger.entity);
            // SAFETY: `run_inline` has the conditions of this function, and keeps no item after it returns.
            let result = unsafe { self.run_inline(Context { cell: context.cell, stamps, delivery: Some(&delivery) }) };
            let has_run = result.as_ref().map_or_else(|failure| failure.has_run(), Option::is_some);
            let since = if has_run { stamps.now + 1 } else { stamps.since };
            let batch = Batch { since, failure: result.err(), propagates: delivery.propagates() };
            let mut has_commands = false;
            self.state.commands(&mut |commands| has_commands |= !commands.is_empty());
            if batch.failure.is_some() || batch.propagates || has_commands || stamps.now == last_stamp {
                return batch;
            }
            let Some(next) = triggers.advance() else { return batch };
            (stamps, trigger) = (Stamps { since, now: stamps.now + 1 }, next);
        }
    }
}

#[cold]
pub fn not_run(error: ecs_core::WorldError) -> Box<Failure> {
    Box::new(Failure::NotRun(error.to_string()))
}
