//! `Section`: data in a save about what runs the world.

/// The name of the one section that this release writes and reads.
pub(crate) const PROGRESS: &str = "ecs.progress";

/// A section as its file has it.
pub(crate) enum Section {
    /// The version and the data.
    Binary(u32, Vec<u8>),
    /// An object of the version and the value.
    Json(String),
}
