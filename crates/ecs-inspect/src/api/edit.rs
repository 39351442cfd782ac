//! `/api/edit`: replaces a component, a resource, or one field of either.

use super::json;
use super::request::{Failure, Result};
use super::values::{MAX_JSON_BYTES, check_alive, find_place, is_read_only};
use crate::shared::Shared;
use crate::trace::Writer;
use ecs_core::{Entity, World};
use ecs_save::reflect::{Place, Reflector};
use hyper::StatusCode;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use std::fmt::Display;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

/// How `Reflector::json` starts to spell such a float.
const NOT_FINITE: [&str; 3] = ["\"NaN", "\"inf\"", "\"-inf\""];
const LOSSY: &str = "this would change other fields, since JSON can't hold NaN, infinity, `Some(None)` and the like";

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
            _ => with_field(world, reflector, (&place, &name), &pointer, value.get())?,
        };
        shared.note_between_ticks(Writer::Outside, world);
        // The value is in the world even if a hook panics.
        let outcome = catch_unwind(AssertUnwindSafe(|| reflector.set(world, &place, &whole)));
        shared.note_between_ticks(Writer::Inspector, world);
        outcome.unwrap_or_else(|payload| resume_unwind(payload)).map_err(refused)?;
        Ok(Edited { tick: shared.state().present.tick })
    })?
}

/// The JSON of the value at `place`, with `new` for the field at `pointer`.
fn with_field(
    world: &World,
    reflector: &Reflector,
    (place, name): (&Place, &str),
    pointer: &str,
    new: &str,
) -> Result<String> {
    let old = reflector.json(world, place, MAX_JSON_BYTES).map_err(refused)?;
    let field =
        json::find(&old, pointer).ok_or_else(|| refused(format_args!("`{name}` has no field at `{pointer}`")))?;
    // No value with NaN or infinity survives a round trip, but an edit may replace the only one.
    let not_finite = json::fields(&old).filter(|(_, it)| NOT_FINITE.iter().any(|start| it.starts_with(start)));
    let is_mending = not_finite.map(|(own, _)| own).eq([pointer]);
    if !is_mending && reflector.check_round_trip(world, place).is_err() {
        return Err(refused(format_args!("{LOSSY}; replace `{name}` as a whole")));
    }
    Ok(json::replace(&old, field, new))
}

fn refused(cause: impl Display) -> Failure {
    Failure::new(StatusCode::UNPROCESSABLE_ENTITY, cause)
}
