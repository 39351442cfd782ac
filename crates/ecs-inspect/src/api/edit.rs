//! `/api/edit`: replaces a component, a resource, or one field of either.

use super::json;
use super::request::{Failure, Result};
use super::values::{MAX_JSON_BYTES, check_alive, find_place, is_read_only};
use crate::shared::Shared;
use crate::trace::Writer;
use ecs_core::Entity;
use hyper::StatusCode;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use std::fmt::Display;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Input {
    entity: Option<Entity>,
    name: String,
    #[serde(default)]
    pointer: String,
    value: Box<RawValue>,
}

#[derive(Serialize)]
pub struct Edited {
    /// The edit came after this tick.
    tick: u64,
}

pub fn apply(shared: &Shared, Input { entity, name, pointer, value }: Input) -> Result<Edited> {
    // The other fields are read in the same job, so that the edit undoes no tick's writes to them.
    shared.on_game(move |shared, game| {
        let (world, reflector) = (&mut *game.world, &*shared.reflector);
        entity.map_or(Ok(()), |entity| check_alive(world, entity))?;
        let place = find_place(world, reflector, entity, &name).ok_or_else(|| match entity {
            Some(entity) => Failure::not_found(format_args!("entity {entity} has no component `{name}`")),
            None => Failure::not_found(format_args!("there is no resource `{name}`")),
        })?;
        if is_read_only(&place) {
            return Err(refused(format_args!("`{name}` can't be edited")));
        }
        let whole = match pointer.as_str() {
            "" => value.get().into(),
            _ => json::replace(&reflector.json(world, &place, MAX_JSON_BYTES).map_err(refused)?, &pointer, value.get())
                .ok_or_else(|| refused(format_args!("`{name}` has no field at `{pointer}`")))?,
        };
        shared.moments().note_between_ticks(Writer::Outside, world);
        reflector.set(world, &place, &whole).map_err(refused)?;
        shared.moments().note_between_ticks(Writer::Inspector, world);
        Ok(Edited { tick: shared.state().present.tick })
    })?
}

fn refused(cause: impl Display) -> Failure {
    Failure::new(StatusCode::UNPROCESSABLE_ENTITY, cause)
}
