//! The state of a world other than its entities: resources, events, triggers, time and readers' progress.

pub(crate) mod events;
pub(crate) mod reader;
pub(crate) mod res;
pub(crate) mod resources;
pub(crate) mod time;
pub(crate) mod timer;
pub(crate) mod triggers;
