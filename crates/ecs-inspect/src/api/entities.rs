//! `/api/entities`: one page of the roots, of an entity's children, or of the results of a search.

use super::request::{Failure, Result, look, page};
use super::values::{check_alive, component_name, entity_name};
use crate::shared::Shared;
use ecs_core::raw::{self, ComponentType, TableView};
use ecs_core::{ChildOf, Disabled, Entity, Name};
use ecs_save::reflect::Reflector;
use serde::{Deserialize, Serialize};
use std::any::TypeId;
use std::collections::{HashMap, HashSet};

const MAX_SEARCH_WORDS: usize = 8;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Input {
    tick: Option<u64>,
    parent: Option<Entity>,
    #[serde(default)]
    search: String,
    offset: Option<usize>,
    limit: Option<usize>,
}

#[derive(Serialize)]
pub struct Listing {
    total: usize,
    entities: Vec<Row>,
}

#[derive(Serialize)]
struct Row {
    id: Entity,
    name: Option<String>,
    /// The rarest in the world come first, since those say most about an entity without a name.
    components: Vec<String>,
    children: usize,
    disabled: bool,
}

pub fn list(shared: &Shared, input: Input) -> Result<Listing> {
    let words = Vec::from_iter(input.search.split_whitespace().map(str::to_lowercase));
    if words.len() > MAX_SEARCH_WORDS {
        return Err(Failure::bad_request(format_args!("a search has at most {MAX_SEARCH_WORDS} words")));
    }
    look(shared, input.tick, move |world, reflector| {
        input.parent.map_or(Ok(()), |parent| check_alive(world, parent))?;
        let mut found = Vec::new();
        match input.parent {
            Some(parent) if words.is_empty() => found.extend(world.children(parent).map(|it| key(it, world.get(it)))),
            parent => {
                let tables = raw::tables(world).filter(|&table| !words.is_empty() || !has::<ChildOf>(table));
                tables.for_each(|table| search(table, &words, reflector, &mut found));
                found.retain(|&(_, _, entity)| parent.is_none() || world.parent(entity) == parent);
            }
        }
        let (total, rows) = (found.len(), page(input.offset, input.limit, found.len())?);
        // Only the page is sorted, so a request takes linear time.
        for (len, place) in [(total, rows.end), (rows.end, rows.start)] {
            if place < len {
                found[..len].select_nth_unstable(place);
            }
        }
        found[rows.clone()].sort_unstable();

        let mut holders = HashMap::<&str, usize>::new();
        for table in raw::tables(world) {
            table.components().for_each(|component| *holders.entry(component.name()).or_default() += table.len());
        }
        let row = |&(_, _, id): &SortKey<'_>| {
            let mut components = Vec::from_iter(raw::components(world, id));
            components.sort_by_key(|component| (holders.get(component.name()), component.name()));
            let components = components.into_iter().map(|it| component_name(it, reflector).into()).collect();
            let (children, disabled) = (world.children(id).count(), world.has::<Disabled>(id));
            Row { id, name: entity_name(world, id), components, children, disabled }
        };
        Ok(Listing { total, entities: found[rows].iter().map(row).collect() })
    })
}

/// Entities with a name come first, by name, and then the others by id.
type SortKey<'w> = (bool, &'w str, Entity);

fn key(entity: Entity, name: Option<&Name>) -> SortKey<'_> {
    (name.is_none(), name.map_or("", Name::as_str), entity)
}

fn has<T: 'static>(table: TableView<'_>) -> bool {
    table.components().any(|component| component.rust_type() == Some(TypeId::of::<T>()))
}

/// Adds the rows of `table` that match each of `words`: by name, by a component's name, or by id.
fn search<'w>(table: TableView<'w>, words: &[String], reflector: &Reflector, found: &mut Vec<SortKey<'w>>) {
    let is_named = |component: &ComponentType, word: &str| {
        let name = component_name(component, reflector);
        // Every type of a game has the same words in its path.
        let own_name =
            name.split('<').next().and_then(|path| path.rsplit("::").next()).filter(|_| !word.contains("::"));
        own_name.unwrap_or(name).to_lowercase().contains(word)
    };
    let mut open_words = Vec::new();
    for word in words.iter().filter(|word| !table.components().any(|component| is_named(component, word))) {
        let sparse = table.sparse_components().into_iter().filter(|component| is_named(component, word));
        let holders = HashSet::<Entity>::from_iter(sparse.flat_map(|component| table.holders(component)));
        let id = serde_json::from_value::<Entity>(word.as_str().into()).ok();
        open_words.push((word, holders, id));
    }
    let mut names = table.column::<Name>(&ComponentType::of::<Name>()).into_iter().flatten().flatten();
    for &entity in table.entities().flatten() {
        let name = names.next();
        let lowercase = name.filter(|_| !open_words.is_empty()).map(|name| name.to_lowercase()).unwrap_or_default();
        let matches = |(word, holders, id): &(&String, HashSet<Entity>, Option<Entity>)| {
            *id == Some(entity) || lowercase.contains(*word) || holders.contains(&entity)
        };
        if open_words.iter().all(matches) {
            found.push(key(entity, name));
        }
    }
}
