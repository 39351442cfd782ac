//! `IntoSystems`: turns functions, `each(..)` and tuples into `Systems`, and configures them.

use crate::condition::Condition;
use crate::each::{Each, RowFunction};
use crate::each_system::EachSystem;
use crate::label::Label;
use crate::node::Kind;
use crate::system::{Body, Callable, Function, FunctionSystem, Output};
use crate::system_list::Systems;
use ecs_core::__private::for_tuples;
use ecs_core::{DynamicQuery, QueryFilter, World};

pub(crate) mod sealed {
    use crate::system_list::Systems;

    pub trait IntoSystems<Marker> {
        fn build(self) -> Systems;
    }

    /// Implemented by the signature of `F` if `F` is a system.
    ///
    /// For `|_: &mut Health| {}`, the compiler should blame the parameter `&mut Health`, not just say that no impl
    /// fits. A bound on a signature that is not yet inferred can't rule an impl out, so the compiler picks the impl and
    /// then reports the parameter at fault.
    #[diagnostic::on_unimplemented(
        message = "`{F}` is not a system",
        note = "a function of `&mut World` must return `()` or `Result<(), E>`, and be `Send` or in `main_thread(..)`"
    )]
    pub trait SystemSignature<F, Marker> {
        fn build(function: F) -> Systems;
    }

    // Markers that keep the blanket impls from overlapping.
    pub enum Plain {}
    pub enum Exclusive {}
    pub enum Group {}
}

/// A system, or a tuple or a `Vec` of them.
///
/// A system is a `Send` function or closure of up to 16 [parameters](crate::SystemParam), or of `&mut World`
/// alone, that returns `()` or `Result<(), E>`; or it is made by [`each`](crate::each), [`dynamic`] or
/// [`main_thread`](crate::main_thread). A [`system_set`](crate::system_set) can stand wherever a system does.
///
/// ```
/// # use {ecs_core::*, ecs_schedule::*};
/// # fn input() {} fn steer() {} fn collide() {} fn draw() {}
/// let mut schedule = Schedule::new();
/// schedule.add_systems((
///     draw.after("physics"),
///     (steer, collide).chain().in_set("physics").run_if(|time: Res<Time>| time.tick() % 2 == 0),
///     input.before(steer).named("Input"),
/// ));
/// # let mut world = World::new();
/// # world.insert_resource(Time::default());
/// # schedule.run(&mut world).unwrap();
/// ```
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a system",
    note = "a system takes parameters such as `Query<..>` and `Res<..>`, or `&mut World` alone, and returns `()` or `Result<(), E>`",
    note = "wrap a function of one entity's components in `each(..)`"
)]
pub trait IntoSystems<Marker>: sealed::IntoSystems<Marker> + Sized {
    /// The systems as a value of one type, to keep or to collect.
    fn into_systems(self) -> Systems {
        self.build()
    }

    /// Runs the elements of the tuple one after another.
    fn chain(self) -> Systems {
        self.build().chained()
    }

    /// Runs these systems before `other`.
    fn before<M>(self, other: impl Label<M>) -> Systems {
        let target = other.target();
        self.build().for_each(|node| node.before.push(target.clone()))
    }

    /// Runs these systems after `other`, and after the commands of `other` have applied.
    fn after<M>(self, other: impl Label<M>) -> Systems {
        let target = other.target();
        self.build().for_each(|node| node.after.push(target.clone()))
    }

    /// Puts these systems in `set`, a name that `before`, `after` and `system_set` accept.
    fn in_set(self, set: impl Into<String>) -> Systems {
        let set = set.into();
        self.build().for_each(|node| node.sets.push(set.clone()))
    }

    /// Runs these systems only if `condition` returns `true`. The condition is evaluated once in each run, just before
    /// the first of the systems.
    fn run_if<M>(self, condition: impl Condition<M>) -> Systems {
        self.build().with_condition(condition.build())
    }

    /// Replaces the function's name in timings, graphs, errors and ordering.
    fn named(self, name: impl Into<String>) -> Systems {
        let name = name.into();
        self.build().for_each(|node| node.name.clone_from(&name))
    }
}

impl<Marker, T: sealed::IntoSystems<Marker>> IntoSystems<Marker> for T {}

impl sealed::IntoSystems<()> for Systems {
    fn build(self) -> Systems {
        self
    }
}

impl<Marker, S: sealed::SystemSignature<F, Marker>, F: Callable<S>> sealed::IntoSystems<fn(S, Marker)> for F {
    fn build(self) -> Systems {
        S::build(self)
    }
}

impl<S: 'static, F: Function<S, Output: Output> + Send> sealed::SystemSignature<F, sealed::Plain> for S {
    fn build(function: F) -> Systems {
        function_system(function, None)
    }
}

fn function_system<S: 'static, F: Function<S, Output: Output> + Send>(
    function: F,
    dynamic: Option<&DynamicQuery>,
) -> Systems {
    let system = FunctionSystem::new(function, dynamic, |output: F::Output| output.outcome());
    Systems::one::<F>(Body::Concurrent(Box::new(system)), Kind::Function)
}

/// Makes a system whose `DynamicChunks` parameter is the result of `query`. Its conflicts are
/// detected like any other's.
///
/// ```
/// # use {ecs_core::*, ecs_schedule::*};
/// let heat = ComponentKey::<f32>::new("heat");
/// let cool = dynamic(DynamicQuery::new().write("heat"), |chunks: DynamicChunks| -> Result<(), WorldError> {
///     for mut chunk in chunks {
///         chunk.write::<f32>(0)?.iter_mut().for_each(|heat| *heat *= 0.5);
///     }
///     Ok(())
/// });
///
/// let mut world = World::new();
/// let engine = world.spawn(());
/// world.insert_by_key(engine, &heat, 8.0).unwrap();
/// run_once(&mut world, cool).unwrap();
/// assert_eq!(world.get_by_key(engine, &heat), Some(&4.0));
/// ```
pub fn dynamic<Signature: 'static, F>(query: DynamicQuery, system: F) -> Systems
where
    F: Callable<Signature> + Function<Signature, Output: Output> + Send,
{
    function_system(system, Some(&query))
}

// `'w` is named since `Callable` infers a signature for one lifetime, not for all.
impl<'w, Out: Output, F> sealed::SystemSignature<F, sealed::Exclusive> for fn(&'w mut World) -> Out
where
    F: FnMut(&mut World) -> Out + Send + 'static,
{
    fn build(mut function: F) -> Systems {
        Systems::one::<F>(Body::Exclusive(Box::new(move |world| function(world).outcome())), Kind::Exclusive)
    }
}

impl<Signature: 'static, F: RowFunction<Signature>, Filter: QueryFilter> sealed::IntoSystems<()>
    for Each<Signature, F, Filter>
{
    fn build(self) -> Systems {
        Systems::one::<F>(Body::Concurrent(Box::new(EachSystem::from(self))), Kind::Function)
    }
}

impl<Marker, T: IntoSystems<Marker>> sealed::IntoSystems<(sealed::Group, Vec<Marker>)> for Vec<T> {
    fn build(self) -> Systems {
        let mut all = Systems::default();
        self.into_iter().for_each(|systems| all.append(systems.build()));
        all
    }
}

macro_rules! tuple_systems {
    ($($part:ident $index:tt)*) => {
        tuple_systems!(@markers [] [$($part $index)*] M0 M1 M2 M3 M4 M5 M6 M7 M8 M9 M10 M11 M12 M13 M14 M15);
    };
    (@markers [$($done:tt)*] [$part:ident $index:tt $($rest:tt)*] $marker:ident $($markers:ident)*) => {
        tuple_systems!(@markers [$($done)* $part $index $marker] [$($rest)*] $($markers)*);
    };
    (@markers [$($part:ident $index:tt $marker:ident)*] [] $($unused:ident)*) => {
        impl<$($marker, $part: IntoSystems<$marker>),*> sealed::IntoSystems<(sealed::Group, ($($marker,)*))> for ($($part,)*) {
            #[inline]
            fn build(self) -> Systems {
                <Vec<Systems>>::from([$(self.$index.build()),*]).build()
            }
        }
    };
}
for_tuples!(tuple_systems);
