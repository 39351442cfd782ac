//! What a world holds beside its entities.

pub(crate) mod events;
pub(crate) mod reader;
pub(crate) mod resources;
pub(crate) mod time;
