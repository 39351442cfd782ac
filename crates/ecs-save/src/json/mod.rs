//! The JSON format, and the reading of JSON text that scenes share with it.

mod plain;
mod read;
mod table;
mod text;
mod write;

pub(crate) use plain::check_start;
pub(crate) use read::read;
pub(crate) use text::Text;
pub(crate) use write::write;

const FORMAT: &str = "ecs-save";
const VERSION: u32 = 2;
