//! An entity component system in which plain code runs vectorised, threaded and fused, the result
//! is the same on any number of threads, and the world is a value. This is the one dependency of a game.
//!
//! ```
//! use ecs_runtime::prelude::*;
//!
//! #[derive(Component, Clone)]
//! struct Position(f32);
//! #[derive(Component, Clone)]
//! struct Velocity(f32);
//!
//! fn movement(position: &mut Position, velocity: &Velocity, time: Res<Time>) {
//!     position.0 += velocity.0 * time.delta_secs();
//! }
//!
//! let mut runtime = Runtime::with_rate(10);
//! runtime.on_tick(each(movement));
//! let ship = runtime.world_mut().spawn((Position(0.0), Velocity(20.0)));
//! runtime.tick()?;
//! assert_eq!(runtime.world().get::<Position>(ship).unwrap().0, 2.0);
//! # Ok::<(), ScheduleError>(())
//! ```
//!
//! | Feature, all off by default | |
//! |---|---|
//! | `save` | saves, scenes, fingerprints, deltas and the desync finder, through `Registry`; includes `uuid` |
//! | `net` | the module `net`: replication, prediction and replays; includes `save` |
//! | `ggrs`, `renet` | what `net` has for those two crates; each includes `net` |
//! | `inspect` | `Runtime::inspect`, which serves a page that shows the running game; includes `save` |
//! | `uuid` | the component `Uid` |
//! | `tracing` | a span named `system` around each system's work |

#![forbid(unsafe_code)]

#[cfg(feature = "save")]
mod desync;
mod failures;
mod frame_time;
#[cfg(feature = "inspect")]
mod inspection;
mod lifecycle;
mod runtime;
#[cfg(feature = "save")]
mod saving;
#[cfg(feature = "net")]
mod simulation;
mod states;

#[cfg(feature = "save")]
pub use desync::{CheckError, Desync};
pub use ecs_core::*;
#[cfg(feature = "inspect")]
#[doc(inline)]
pub use ecs_inspect as inspect;
#[cfg(feature = "net")]
#[doc(inline)]
pub use ecs_net as net;
#[cfg(feature = "save")]
pub use ecs_save::*;
pub use ecs_schedule::*;
pub use frame_time::FrameTime;
pub use runtime::Runtime;

/// What the derives expand to. It is no part of the API.
#[doc(hidden)]
pub mod __private {
    pub use ecs_core::__private::*;
    pub use ecs_schedule::__private::*;
}

/// All that a game needs: `use ecs_runtime::prelude::*`. It leaves out [`Link`], [`Name`] and [`Timer`], which games
/// often define themselves.
pub mod prelude {
    #[cfg(feature = "save")]
    pub use crate::{CheckError, Desync};
    pub use crate::{FrameTime, Runtime};
    #[cfg(feature = "uuid")]
    pub use ecs_core::Uid;
    pub use ecs_core::{
        Added, Allow, AnyOf, Applied, Bundle, BytesKey, Changed, Checkpoint, ChildOf, CommandBuffer, Component,
        ComponentKey, ComponentOptions, DespawnOnExit, Disabled, DynamicChunk, DynamicChunks, DynamicFilter,
        DynamicQuery, DynamicQueryState, DynamicTerm, Entity, EntityCommands, EntityRef, EventReader, Has, Links,
        Lookup, MapEntities, Mut, Or, Query, QueryData, QueryFilter, QueryState, Ref, Removed, Res, ResMut, Resource,
        ResourceOptions, Snapshot, Time, Tree, With, Without, World, WorldError, child, children,
    };
    #[cfg(feature = "net")]
    pub use ecs_net::{Ack, NetError, NetErrorKind, Replica, Replicator};
    #[cfg(feature = "save")]
    pub use ecs_save::{Diff, Difference, Format, Registry, SaveError, SaveErrorKind};
    pub use ecs_schedule::{
        Commands, EventWriter, Executor, IntoSystems, Local, On, ParallelForEach, ParallelQuery, ParamSet, Schedule,
        ScheduleError, Single, Spawner, SystemParam, Systems, Via, any_of, dynamic, each, every, in_state, main_thread,
        not, on_event, resource_changed, resource_exists, run_once, system_set,
    };
}
