//! `/api/resources`: the resources and the states.

use super::request::{Result, look};
use super::values::{Value, mentions};
use crate::shared::Shared;
use ecs_core::World;
use ecs_core::raw::{self, EnteredState, NextState, ResourceView, Started};
use ecs_save::reflect::Reflector;
use serde::{Deserialize, Serialize};
use std::any::type_name;
use std::collections::BTreeMap;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Input {
    tick: Option<u64>,
}

#[derive(Default, Serialize)]
pub struct Listing {
    states: Vec<State>,
    resources: Vec<Value>,
    mentions: BTreeMap<String, Option<String>>,
}

#[derive(Serialize)]
struct State {
    current: Value,
    /// The value of a `set_state` that waits for the next tick.
    next: Option<Value>,
}

pub fn list(shared: &Shared, Input { tick }: Input) -> Result<Listing> {
    let mut listing = look(shared, tick, |world, reflector| Ok(list_in(world, reflector, false)))?;
    if tick.is_none() {
        // No snapshot has the transient resources.
        let transient = shared.on_game(|shared, game| list_in(game.world, &shared.reflector, true))?;
        listing.states.extend(transient.states);
        listing.resources.extend(transient.resources);
        listing.mentions.extend(transient.mentions);
    }
    listing.states.sort_by(|first, second| first.current.name.cmp(&second.current.name));
    listing.resources.sort_by(|first, second| first.name.cmp(&second.name));
    Ok(listing)
}

fn list_in(world: &World, reflector: &Reflector, are_transient: bool) -> Listing {
    let (mut listing, show) = (Listing::default(), |resource| Value::of_resource(world, reflector, resource));
    let all = Vec::from_iter(raw::resource_views(world).filter(|it| it.is_transient() == are_transient));
    for &resource in all.iter().filter(|&&resource| !is_bookkeeping(resource)) {
        let companion = |wrapper| all.iter().copied().find(|&it| wrapped_by(wrapper, it) == Some(resource.name()));
        match companion(type_name::<EnteredState<()>>()) {
            Some(_) => {
                let next = companion(type_name::<NextState<()>>()).map(show);
                listing.states.push(State { current: show(resource), next });
            }
            None => listing.resources.push(show(resource)),
        }
    }
    listing.mentions = mentions(world, listing.resources.iter().chain(listing.states.iter().map(|it| &it.current)));
    listing
}

/// Whether the resource is one of those in which a runtime keeps track of its states and its start. They are all
/// declared in one module.
pub fn is_bookkeeping(resource: ResourceView<'_>) -> bool {
    let module = type_name::<Started>().strip_suffix("Started").expect("a type's path ends with its name");
    resource.name().starts_with(module)
}

/// The path of `S`, if `resource` is a `W<S>` and `wrapper` is the path of `W<()>`.
fn wrapped_by(wrapper: &str, resource: ResourceView<'_>) -> Option<&'static str> {
    resource.name().strip_prefix(wrapper.strip_suffix("()>")?)?.strip_suffix('>')
}
