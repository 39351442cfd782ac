//! Saves of a running game, for `ecs-runtime`: a world, and a section with what its systems have yet to see.

mod records;
mod resume;
mod write;

pub use resume::{KnownRequirements, SavedGame};
pub use write::{save_game, save_game_file};

pub use records::Systems;
