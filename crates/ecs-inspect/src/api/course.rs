//! `/api/course`: one value in each tick of the history.

use super::json;
use super::request::{Failure, Result, shortened};
use super::values::{Text, find_place};
use super::writers::Writers;
use crate::shared::Shared;
use ecs_core::Entity;
use serde::{Deserialize, Serialize};

const LONGEST_TEXT: usize = 200;
/// The course of a large value ends early, once so much JSON has been read.
const MAX_READ_BYTES: usize = 16 << 20;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Input {
    entity: Option<Entity>,
    name: String,
    #[serde(default)]
    pointer: String,
}

#[derive(Serialize)]
pub struct Course {
    /// Oldest first.
    points: Vec<Point>,
}

#[derive(Serialize)]
struct Point {
    tick: u64,
    /// `None` where the world lacks the value.
    text: Option<String>,
    /// Set if `text` is not that of the tick before.
    change: Option<Writers>,
}

pub fn show(shared: &Shared, Input { entity, name, pointer }: Input) -> Result<Course> {
    let (records, mut bytes_read) = (shared.state().records.to_vec(), 0);
    let mut read = Vec::new();
    for (tick, record) in records.iter().rev() {
        let place = find_place(&record.world, &shared.reflector, entity, &name);
        let text = place.as_ref().and_then(|place| match Text::of(&record.world, &shared.reflector, place) {
            Text::Json(json) => {
                bytes_read += json.len();
                json::find(&json, &pointer).map(String::from)
            }
            Text::Debug { text, .. } => Some(text.unwrap_or_default()),
        });
        read.push((*tick, record, place, text));
        if bytes_read > MAX_READ_BYTES {
            break;
        }
    }
    if read.iter().all(|(.., text)| text.is_none()) {
        let field = if pointer.is_empty() { String::new() } else { format!(" with a field at `{pointer}`") };
        return Err(Failure::not_found(format_args!("no tick of the history has `{name}`{field}")));
    }
    let mut points = Vec::new();
    for (index, (tick, record, place, text)) in read.iter().enumerate().rev() {
        let differing = read.get(index + 1).filter(|earlier| earlier.0 + 1 == *tick && earlier.3 != *text);
        let change = differing.map(|(_, before, earlier_place, _)| {
            Writers::of(place.clone().or_else(|| earlier_place.clone()).as_slice(), &before.world, record)
        });
        points.push(Point { tick: *tick, text: text.as_ref().map(|text| shortened(text, LONGEST_TEXT)), change });
    }
    Ok(Course { points })
}
