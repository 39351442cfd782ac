//! `Condition`, which `run_if` takes, and the stock conditions.

use crate::node::Kind;
use crate::param::{Context, ReadOnly, State, SystemParam};
use crate::system::{Body, Callable, Failure, Function, FunctionSystem, System};
use crate::system_list::Systems;
use ecs_core::__private::for_tuples;
use ecs_core::{EventReader, Res, Resource, Time, WorldError};
use std::any::type_name;
use std::convert::identity;

mod sealed {
    use crate::system_list::Systems;

    pub trait Condition<Marker> {
        /// A list of one `Kind::Condition`.
        fn build(self) -> Systems;
    }

    #[diagnostic::on_unimplemented(message = "`{Self}` is not a tuple of run conditions")]
    pub trait Conditions<Markers> {
        fn build_each(self) -> Vec<Systems>;
    }
}

/// What `run_if` takes: a system that only reads and returns `bool`, or the result of a function such as [`not`].
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a run condition",
    note = "a condition takes only parameters that read, and returns `bool`"
)]
pub trait Condition<Marker>: sealed::Condition<Marker> {}

impl<Marker, T: sealed::Condition<Marker>> Condition<Marker> for T {}

impl<Signature: 'static, F> sealed::Condition<Signature> for F
where
    F: Callable<Signature> + Function<Signature, Output = bool, Params: SystemParam<State: ReadOnly>> + Send,
{
    fn build(self) -> Systems {
        node::<F>(FunctionSystem::new(self, None, Ok))
    }
}

fn node<F: 'static>(system: impl System + 'static) -> Systems {
    Systems::one::<F>(Body::Concurrent(Box::new(system)), Kind::Condition)
}

fn named(mut condition: Systems, name: String) -> Systems {
    condition.nodes[0].name = name;
    condition
}

/// A condition that `build` makes of `value`.
#[derive(Clone)]
struct Stock<T> {
    value: T,
    build: fn(T) -> Systems,
}

impl<T> sealed::Condition<()> for Stock<T> {
    fn build(self) -> Systems {
        (self.build)(self.value)
    }
}

/// Holds when `condition` doesn't.
pub fn not<M>(condition: impl Condition<M>) -> impl Condition<()> {
    Stock { value: condition, build: |condition| AnyOf::node("not", vec![condition.build()], true) }
}

/// Holds when any of a tuple of conditions does. All are evaluated, and one that fails matters only if none holds.
/// They count as one reader of changes, so one that fails or that a `Single` skips misses those of this run.
///
/// ```
/// # use {ecs_core::*, ecs_schedule::*};
/// # #[derive(Resource)] struct Paused;
/// # struct Step;
/// # fn simulate() {}
/// Schedule::new().add_systems(simulate.run_if(any_of((not(resource_exists::<Paused>), on_event::<Step>))));
/// ```
pub fn any_of<M>(conditions: impl sealed::Conditions<M>) -> impl Condition<()> {
    Stock { value: conditions, build: |conditions| AnyOf::node("any_of", conditions.build_each(), false) }
}

/// Holds in the ticks whose number is divisible by `ticks`, which the first is.
///
/// # Panics
/// If `ticks` is 0.
#[inline]
#[track_caller]
pub fn every(ticks: u64) -> impl Condition<()> + Clone {
    assert!(ticks > 0, "`every(0)` has no meaning; pass a number of ticks from 1");
    let build = |ticks: u64| {
        let is_due = move |time: Res<Time>| time.tick().is_multiple_of(ticks);
        named(sealed::Condition::build(is_due), format!("every({ticks})"))
    };
    Stock { value: ticks, build }
}

/// Holds while the resource `S` equals `state`. It fails if the world has no such state.
pub fn in_state<S: Resource + Clone + PartialEq>(state: S) -> impl Condition<()> + Clone {
    let build = |state: S| {
        let is_current = move |current: Option<Res<S>>| match current {
            Some(current) => Ok(*current == state),
            None => Err(WorldError::UnknownState { state: type_name::<S>() }.to_string()),
        };
        named(node::<S>(FunctionSystem::new(is_current, None, identity)), "in_state".into())
    };
    Stock { value: state, build }
}

/// Holds while the world has an `R`.
pub fn resource_exists<R: Resource>(resource: Option<Res<R>>) -> bool {
    resource.is_some()
}

/// Holds if the world has an `R` that was inserted or written since this condition was last evaluated.
pub fn resource_changed<R: Resource>(resource: Option<Res<R>>) -> bool {
    resource.is_some_and(|resource| resource.is_changed())
}

/// Holds if an `E` was written since this condition was last evaluated. The events stay unread for other readers.
pub fn on_event<E: Send + Sync + 'static>(mut events: EventReader<E>) -> bool {
    let has_events = !events.is_empty();
    events.clear();
    has_events
}

/// Several conditions as one.
struct AnyOf {
    parts: Vec<Box<dyn System>>,
    is_negated: bool,
}

impl AnyOf {
    #[inline]
    fn node(function: &str, conditions: Vec<Systems>, is_negated: bool) -> Systems {
        let names = Vec::from_iter(conditions.iter().map(|condition| condition.nodes[0].name.as_str()));
        let name = format!("{function}({})", names.join(", "));
        let parts = conditions.into_iter().flat_map(|condition| condition.bodies).map(|body| match body {
            Body::Concurrent(system) => system,
            Body::Exclusive(_) | Body::None => unreachable!("a condition is a function of parameters"),
        });
        named(node::<Self>(Self { parts: parts.collect(), is_negated }), name)
    }
}

impl System for AnyOf {
    #[inline]
    fn states(&mut self, visit: &mut dyn FnMut(&mut dyn State)) {
        self.parts.iter_mut().for_each(|part| part.states(visit));
    }

    #[inline]
    unsafe fn run(&mut self, context: Context<'_>) -> Result<Option<bool>, Box<Failure>> {
        let (mut holds, mut failure) = (false, None);
        for part in &mut self.parts {
            // SAFETY: `states` visits the states of `part`, so the conditions of this call cover them.
            match unsafe { part.run(context) } {
                Ok(result) => holds |= result == Some(true),
                Err(error) => failure = failure.or(Some(error)),
            }
        }
        failure.filter(|_| !holds).map_or(Ok(Some(holds != self.is_negated)), Err)
    }
}

macro_rules! tuple_conditions {
    ($($part:ident $index:tt)*) => {
        tuple_conditions!(@markers [] [$($part $index)*] M0 M1 M2 M3 M4 M5 M6 M7 M8 M9 M10 M11 M12 M13 M14 M15);
    };
    (@markers [$($done:tt)*] [$part:ident $index:tt $($rest:tt)*] $marker:ident $($markers:ident)*) => {
        tuple_conditions!(@markers [$($done)* $part $index $marker] [$($rest)*] $($markers)*);
    };
    (@markers [$($part:ident $index:tt $marker:ident)*] [] $($unused:ident)*) => {
        impl<$($marker, $part: Condition<$marker>),*> sealed::Conditions<($($marker,)*)> for ($($part,)*) {
            #[inline]
            fn build_each(self) -> Vec<Systems> {
                vec![$(self.$index.build()),*]
            }
        }
    };
}
for_tuples!(tuple_conditions);
