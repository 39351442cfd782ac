//! The engines under test. To add one:
//!
//! 1. add an optional dependency and a feature to `Cargo.toml`;
//! 2. write `NAME.rs` here (`hecs.rs` is the smallest model): implement `Basic` for its world and
//!    write `idioms`, ending the match with `other => common::<World>(other)`;
//! 3. add its `mod` and `ENGINES` lines below, with `peer: false` if it is to be compared with the
//!    best peer rather than be one;
//! 4. if its components need a derive, add a `cfg_attr` line to `components!` in `workloads.rs`.

use crate::case::Idiom;
use crate::workloads::Workload;

#[cfg(feature = "bevy")]
mod bevy;
#[cfg(feature = "flecs")]
mod flecs;
mod floor;
#[cfg(feature = "hecs")]
mod hecs;
#[cfg(feature = "legion")]
mod legion;
mod ours;
#[cfg(feature = "shipyard")]
mod shipyard;
#[cfg(feature = "sky")]
mod sky;

pub struct Engine {
    pub name: &'static str,
    /// The ways this engine can run a workload; empty if it cannot.
    pub idioms: fn(Workload) -> Vec<Idiom>,
    /// Counts towards "best peer".
    pub peer: bool,
    /// Allocates through C, so its memory is read from malloc.
    pub c_heap: bool,
}

pub const FLOOR: &str = "floor";
/// Does other work than the rest, so its result isn't compared.
pub const BASE: &str = "base";

pub static ENGINES: &[Engine] = &[
    #[cfg(feature = "bevy")]
    Engine { name: "bevy", idioms: bevy::idioms, peer: true, c_heap: false },
    #[cfg(feature = "hecs")]
    Engine { name: "hecs", idioms: hecs::idioms, peer: true, c_heap: false },
    #[cfg(feature = "legion")]
    Engine { name: "legion", idioms: legion::idioms, peer: true, c_heap: false },
    #[cfg(feature = "shipyard")]
    Engine { name: "shipyard", idioms: shipyard::idioms, peer: true, c_heap: false },
    #[cfg(feature = "flecs")]
    Engine { name: "flecs", idioms: flecs::idioms, peer: true, c_heap: true },
    #[cfg(feature = "sky")]
    Engine { name: "sky", idioms: sky::idioms, peer: true, c_heap: false },
    Engine { name: "ours", idioms: ours::idioms, peer: false, c_heap: false },
    Engine { name: "dense", idioms: ours::sparse::dense_idioms, peer: false, c_heap: false },
    Engine { name: BASE, idioms: ours::sparse::base_idioms, peer: false, c_heap: false },
    Engine { name: FLOOR, idioms: floor::idioms, peer: false, c_heap: false },
];
