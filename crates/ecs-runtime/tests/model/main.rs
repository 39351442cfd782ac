//! Random operations on a world, checked against a naive model and against a twin world.
//!
//! The model knows what the API promises. The twin pins what is only promised to be repeatable, such
//! as ids and row order: it does the same work on one thread, but is never snapshotted, rewound, restored,
//! forked, loaded or presented.
//!
//! `MODEL_OPERATIONS` sets how many operations to run, and `MODEL_SEED` the seed of the first episode:
//!
//! ```text
//! CARGO_PROFILE_RELEASE_DEBUG_ASSERTIONS=true MODEL_OPERATIONS=10000000 \
//!     cargo test --release -p ecs-runtime --all-features --test model -- --nocapture
//! ```

#[path = "../../../ecs-core/tests/support/allocator.rs"]
mod allocator;
#[cfg(feature = "net")]
mod clients;
mod compare;
mod components;
mod edit;
mod episode;
mod game;
#[cfg(feature = "inspect")]
mod inspection;
mod linked;
mod mirror;
mod model;
mod past;
mod perform;
mod reactions;
mod readers;
#[cfg(feature = "save")]
mod replica;

use episode::{Episode, Tally};
use std::panic::{AssertUnwindSafe, catch_unwind};

fn setting(name: &str, default: u64) -> u64 {
    let Ok(text) = std::env::var(name) else { return default };
    text.replace('_', "").parse().unwrap_or_else(|_| panic!("{name} must be a whole number, not {text:?}"))
}

#[test]
fn a_world_that_takes_wrong_branches_agrees_with_the_model_and_with_its_twin() {
    let (operations, first_seed) = (setting("MODEL_OPERATIONS", 40_000), setting("MODEL_SEED", 0));
    // Debug builds keep many copies of the wide component on the stack.
    let pools = [1, 2, 5].map(|threads| rayon::ThreadPoolBuilder::new().num_threads(threads).stack_size(16 << 20));
    let pools = pools.map(|pool| pool.build().unwrap());

    let (mut tally, mut seed) = (Tally::default(), first_seed);
    while tally.operations < operations {
        let pool = &pools[seed as usize % pools.len()];
        let outcome = catch_unwind(AssertUnwindSafe(|| pool.install(|| Episode::new(seed, &mut tally).run())));
        assert!(outcome.is_ok(), "to repeat this episode alone, set MODEL_SEED={seed} MODEL_OPERATIONS=1");
        assert_eq!(components::counted_alive(), 0, "values outlived the episode of seed {seed}");
        seed += 1;
    }
    println!("seeds {first_seed}..{seed}: {tally:#?}");
    if operations >= 40_000 {
        tally.assert_thorough();
    }
}
