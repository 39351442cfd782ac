//! `/api/entity`: one entity's components, and the entities that it is connected with.

use super::request::{Result, look};
use super::values::{Named, Value, check_alive, component_name, entity_name, mentions};
use crate::shared::Shared;
use ecs_core::{ChildOf, Entity, Link, World, raw};
use ecs_save::reflect::Reflector;
use serde::{Deserialize, Serialize};
use std::any::TypeId;
use std::collections::BTreeMap;

/// The most ancestors that are listed, and the most references.
const MAX_LISTED: usize = 100;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Input {
    id: Entity,
    tick: Option<u64>,
}

#[derive(Serialize)]
pub struct Shown {
    id: Entity,
    name: Option<String>,
    /// The parent is first.
    ancestors: Vec<Named>,
    children: usize,
    components: Vec<Value>,
    references: Vec<Reference>,
    more_references: usize,
    mentions: BTreeMap<String, Option<String>>,
}

/// A link at either end of which the entity is, or a relation to it other than `ChildOf`.
#[derive(Serialize)]
struct Reference {
    /// The relation, or the other components of the link.
    components: Vec<String>,
    from: Named,
    to: Named,
    link: Option<Entity>,
}

pub fn show(shared: &Shared, Input { id, tick }: Input) -> Result<Shown> {
    let mut shown = look(shared, tick, move |world, reflector| {
        check_alive(world, id)?;
        let components = values(world, reflector, id, false);
        let mut references =
            raw::sources(world, id).filter(|(relation, _)| relation.rust_type() != Some(TypeId::of::<ChildOf>()));
        let listed = references.by_ref().take(MAX_LISTED).map(|(relation, holder)| {
            let link = world.get::<Link>(holder).filter(|_| relation.rust_type() == Some(TypeId::of::<Link>()));
            let components = raw::components(world, holder).filter(|&it| (it == relation) != link.is_some());
            let (from, to) = link.map_or((holder, id), |link| (link.from(), link.to()));
            Reference {
                components: components.map(|component| component_name(component, reflector).into()).collect(),
                from: Named::new(world, from),
                to: Named::new(world, to),
                link: link.map(|_| holder),
            }
        });
        Ok(Shown {
            id,
            name: entity_name(world, id),
            ancestors: world.ancestors(id).take(MAX_LISTED).map(|ancestor| Named::new(world, ancestor)).collect(),
            children: world.children(id).count(),
            references: listed.collect(),
            more_references: references.count(),
            mentions: mentions(world, &components),
            components,
        })
    })?;
    if tick.is_none() {
        // No snapshot has the transient components.
        let (transient, mentioned) = shared.on_game(move |shared, game| {
            let values = values(game.world, &shared.reflector, id, true);
            let mentioned = mentions(game.world, &values);
            (values, mentioned)
        })?;
        shown.components.extend(transient);
        shown.mentions.extend(mentioned);
    }
    shown.components.sort_by(|first, second| first.name.cmp(&second.name));
    Ok(shown)
}

fn values(world: &World, reflector: &Reflector, entity: Entity, are_transient: bool) -> Vec<Value> {
    let components = raw::components(world, entity).filter(|component| component.is_transient() == are_transient);
    components.map(|component| Value::of_component(world, reflector, entity, component)).collect()
}
