//! Systems with their order, sets and conditions, before they are planned.

use crate::each::{Each, EachSystem, RowFunction};
use crate::param::{ReadOnly, State, SystemParam};
use crate::system::{Callable, ExclusiveSystem, Function, FunctionSystem, Output, System};
use ecs_core::__private::for_tuples;
use ecs_core::raw::Access;
use ecs_core::{DynamicQuery, QueryFilter, World};
use std::any::{TypeId, type_name};
use std::fmt;

pub(crate) enum Body {
    Shared(Box<dyn System>),
    Exclusive(ExclusiveSystem),
}

impl Body {
    pub fn states(&mut self, visit: &mut dyn FnMut(&mut dyn State)) {
        if let Self::Shared(system) = self {
            system.states(visit);
        }
    }
}

#[derive(Clone)]
pub(crate) enum Kind {
    Whole,
    /// An `each` system, with the access of its own row and that of its other parameters.
    Rows {
        own: Access,
        shared: Access,
    },
    Exclusive,
    Condition,
}

/// What a system is ordered against.
#[derive(Clone)]
pub enum Target {
    Function(TypeId, &'static str),
    Name(String),
}

/// All that planning knows of a system or a condition. Others are known by their place in the list.
pub(crate) struct Node {
    pub name: String,
    pub function: (TypeId, &'static str),
    pub kind: Kind,
    pub access: Access,
    pub own_conflict: Option<String>,
    pub has_commands: bool,
    pub buffers_events: bool,
    pub sets: Vec<String>,
    pub before: Vec<Target>,
    pub after: Vec<Target>,
    pub chained_after: Vec<usize>,
    /// For a system, all its conditions. For a condition, empty.
    pub conditions: Vec<usize>,
    /// For a condition, the others that guard every system that it does.
    pub co_guards: Vec<usize>,
}

impl Node {
    pub fn is_system(&self) -> bool {
        !matches!(self.kind, Kind::Condition)
    }
}

/// One or more systems with their order, sets and conditions; see [`IntoSystems`].
#[derive(Default)]
#[must_use = "add them to a schedule"]
pub struct Systems {
    pub(crate) nodes: Vec<Node>,
    pub(crate) bodies: Vec<Body>,
    /// Where each element of the tuple starts.
    groups: Vec<usize>,
}

/// `game::physics::movement<f32>` is `movement`, and a closure in `main` is `main::{{closure}}`.
fn short_name(path: &str) -> String {
    let plain = &path[..path.bytes().position(|byte| byte == b'<').filter(|&end| end > 0).unwrap_or(path.len())];
    let named = &plain.as_bytes()
        [..plain.bytes().position(|byte| byte == b'{').map_or(plain.len(), |end| end.saturating_sub(2))];
    let last_named = named.iter().rposition(|&byte| byte == b':').map_or(0, |separator| separator + 1);
    plain[last_named..].to_string()
}

impl Systems {
    fn one<F: 'static>(body: Body, kind: Kind) -> Self {
        Self::of((TypeId::of::<F>(), type_name::<F>()), body, kind)
    }

    fn of(function: (TypeId, &'static str), mut body: Body, mut kind: Kind) -> Self {
        let (mut accesses, mut buffers, mut buffers_events) = (Vec::new(), 0, false);
        let is_rows = if let Body::Shared(system) = &mut body { system.as_rows().is_some() } else { false };
        body.states(&mut |state| {
            accesses.push(state.access());
            state.commands(&mut |_| buffers += 1);
            buffers_events |= state.buffers_events();
        });
        let access = accesses.iter().cloned().fold(Access::default(), Access::and);
        let mut own_conflict = access.own_conflict();
        if is_rows && let [own, shared] = &accesses[..] {
            kind = Kind::Rows { own: own.clone(), shared: shared.clone() };
            // The order of two buffers would depend on how the rows were split.
            own_conflict = own_conflict.or((buffers > 1).then(|| "`Commands`".into()));
        }
        let node = Node {
            name: short_name(function.1),
            function,
            kind,
            access,
            own_conflict,
            has_commands: buffers > 0,
            buffers_events,
            sets: Vec::new(),
            before: Vec::new(),
            after: Vec::new(),
            chained_after: Vec::new(),
            conditions: Vec::new(),
            co_guards: Vec::new(),
        };
        Self { nodes: vec![node], bodies: vec![body], groups: vec![0] }
    }

    pub(crate) fn append(&mut self, mut other: Systems) {
        let offset = self.nodes.len();
        for node in &mut other.nodes {
            let references = node.chained_after.iter_mut().chain(&mut node.conditions).chain(&mut node.co_guards);
            references.for_each(|index| *index += offset);
        }
        self.groups.push(offset);
        self.nodes.append(&mut other.nodes);
        self.bodies.append(&mut other.bodies);
    }

    fn for_each(mut self, change: impl FnMut(&mut Node)) -> Self {
        self.nodes.iter_mut().filter(|node| node.is_system()).for_each(change);
        self
    }

    fn chained(mut self) -> Self {
        let ends = self.groups.iter().skip(1).copied().chain([self.nodes.len()]);
        let mut previous = Vec::new();
        for (&start, end) in self.groups.iter().zip(ends) {
            let group: Vec<usize> = (start..end).filter(|&index| self.nodes[index].is_system()).collect();
            group.iter().for_each(|&index| self.nodes[index].chained_after.extend(&previous));
            if !group.is_empty() {
                previous = group;
            }
        }
        self
    }

    fn guarded(mut self, mut condition: Systems) -> Self {
        let (index, systems) = (self.nodes.len(), self.nodes.iter().filter(|node| node.is_system()));
        let mut shared = systems.clone().next().map_or_else(Vec::new, |first| first.conditions.clone());
        shared.retain(|earlier| systems.clone().all(|system| system.conditions.contains(earlier)));
        condition.nodes[0].co_guards = shared;
        self.nodes.iter_mut().filter(|node| !node.is_system()).for_each(|earlier| earlier.co_guards.push(index));
        let mut systems = self.for_each(|node| node.conditions.push(index));
        systems.nodes.append(&mut condition.nodes);
        systems.bodies.append(&mut condition.bodies);
        systems
    }
}

impl fmt::Debug for Systems {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.nodes.iter().map(|node| &node.name)).finish()
    }
}

mod sealed {
    use super::{Systems, Target};

    pub trait IntoSystems<Marker> {
        fn build(self) -> Systems;
    }

    pub trait Label<Marker> {
        fn target(self) -> Target;
    }

    pub trait Condition<Marker> {
        fn build(self) -> Systems;
    }

    /// The signature of `F`, if that is a system. A bound on a signature that is yet to be inferred can't rule an
    /// impl out, so the compiler goes on to report the parameter at fault, and not only that no impl fits.
    #[diagnostic::on_unimplemented(
        message = "`{F}` is not a system",
        note = "a function of `&mut World` must be `Send`, and return `()` or `Result<(), E>`"
    )]
    pub trait SystemSignature<F, Marker> {
        fn build(function: F) -> Systems;
    }

    pub enum Plain {}
    pub enum Exclusive {}
    pub enum Group {}
}

/// A system, or a tuple or a `Vec` of them.
///
/// A system is a `Send` function or closure of up to 16 [parameters](SystemParam), or of `&mut World`
/// alone, that returns `()` or `Result<(), E>`; or it is made by [`each`](crate::each) or [`dynamic`].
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

    /// Runs these before `other`.
    fn before<M>(self, other: impl Label<M>) -> Systems {
        let target = other.target();
        self.build().for_each(|node| node.before.push(target.clone()))
    }

    /// Runs these after `other`, whose commands apply first.
    fn after<M>(self, other: impl Label<M>) -> Systems {
        let target = other.target();
        self.build().for_each(|node| node.after.push(target.clone()))
    }

    /// Puts these in a set, so that others can be ordered against all of it by name.
    fn in_set(self, set: impl Into<String>) -> Systems {
        let set = set.into();
        self.build().for_each(|node| node.sets.push(set.clone()))
    }

    /// Runs these only if `condition` holds. It is evaluated once in each run, just before the first of them.
    fn run_if<M>(self, condition: impl Condition<M>) -> Systems {
        self.build().guarded(condition.build())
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

impl<S: 'static, F: Function<S, Output: Output>> sealed::SystemSignature<F, sealed::Plain> for S {
    fn build(function: F) -> Systems {
        function_system(function, None)
    }
}

fn function_system<S: 'static, F: Function<S, Output: Output>>(function: F, dynamic: Option<&DynamicQuery>) -> Systems {
    let system = FunctionSystem::new(function, dynamic, |output: F::Output| output.outcome());
    Systems::one::<F>(Body::Shared(Box::new(system)), Kind::Whole)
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
    F: Callable<Signature> + Function<Signature, Output: Output>,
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
        Systems::one::<F>(Body::Shared(Box::new(EachSystem::from(self))), Kind::Whole)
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
            fn build(self) -> Systems {
                <Vec<Systems>>::from([$(self.$index.build()),*]).build()
            }
        }
    };
}
for_tuples!(tuple_systems);

/// What `before` and `after` take: a system's function, or the name of a system or a set.
#[diagnostic::on_unimplemented(
    message = "`{Self}` names no system",
    note = "pass the system's function itself, without `each(..)`, or the name of a system or a set"
)]
pub trait Label<Marker>: sealed::Label<Marker> {}

impl<Marker, T: sealed::Label<Marker>> Label<Marker> for T {}

macro_rules! name_label {
    ($($name:ty),*) => {$(
        impl sealed::Label<()> for $name {
            fn target(self) -> Target {
                Target::Name(self.into())
            }
        }
    )*};
}
name_label!(&str, &String, String);

macro_rules! function_label {
    ($($param:ident $index:tt)*) => {
        impl<F: FnMut($($param),*) -> Out + 'static, Out, $($param),*> sealed::Label<fn($($param),*) -> Out> for F {
            fn target(self) -> Target {
                Target::Function(TypeId::of::<F>(), type_name::<F>())
            }
        }
    };
}
for_tuples!(function_label);

/// What `run_if` takes: a system that only reads and returns `bool`.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a run condition",
    note = "a condition takes only parameters that read, and returns `bool`"
)]
pub trait Condition<Marker>: sealed::Condition<Marker> {}

impl<Marker, T: sealed::Condition<Marker>> Condition<Marker> for T {}

impl<Signature: 'static, F> sealed::Condition<Signature> for F
where
    F: Callable<Signature> + Function<Signature, Output = bool, Params: SystemParam<State: ReadOnly>>,
{
    fn build(self) -> Systems {
        Systems::one::<F>(Body::Shared(Box::new(FunctionSystem::new(self, None, Ok))), Kind::Condition)
    }
}
