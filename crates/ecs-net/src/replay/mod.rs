//! Replays: files of a starting save, and of each later tick's input and fingerprint.

mod file;
mod player;
mod recorder;

pub use player::{Replay, Verdict};
pub use recorder::Recorder;
