//! A page on loopback that shows and edits a running game, and its last ten seconds.
//!
//! Games turn on the feature `inspect` of `ecs-runtime`, and call `Runtime::inspect`. An engine with its own loop
//! drives an [`Inspector`] itself. This crate uses only the documented API of the others.

// Three kinds of thread meet in `shared`:
// - The game's runs `inspector`. It takes snapshots, and runs the jobs that need the real world.
// - Those of `server` answer `api` from the snapshots, so that a request takes none of the game's time.
// - That of `keeper` turns a tick's `Moments` into a `Trace`, copies `hot_pages`, and drops old snapshots.

#![forbid(unsafe_code)]

mod api;
mod changes;
mod history;
mod hot_pages;
mod inspected;
mod inspector;
mod keeper;
mod memory_limit;
mod server;
mod shared;
mod trace;

pub use inspected::Inspected;
pub use inspector::Inspector;
