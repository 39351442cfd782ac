//! `/api/memory`: the tables, with their rows and bytes.

use super::request::{Result, page, record_at};
use super::values::component_name;
use crate::shared::Shared;
use ecs_core::World;
use ecs_core::raw::{self, ComponentType};
use ecs_save::reflect::Reflector;
use serde::{Deserialize, Serialize};
use std::cmp::Reverse;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Input {
    tick: Option<u64>,
    /// Lists only the tables without rows.
    #[serde(default)]
    empty: bool,
    offset: Option<usize>,
    limit: Option<usize>,
}

#[derive(Serialize)]
pub struct Memory {
    entities: usize,
    all_tables: usize,
    empty_tables: usize,
    bytes_used: usize,
    bytes_held: usize,
    bytes_in_empty_tables: usize,
    lookup_bytes: usize,
    event_bytes: usize,
    total: usize,
    tables: Vec<Table>,
}

#[derive(Serialize)]
struct Table {
    components: Vec<String>,
    sparse_components: Vec<String>,
    rows: usize,
    bytes_used: usize,
    bytes_held: usize,
}

pub fn show(shared: &Shared, input: Input) -> Result<Memory> {
    match input.tick {
        Some(tick) => measure(&record_at(shared, tick)?.world, &shared.reflector, &input),
        // A snapshot lacks the spare pages and the transient components. This costs the game about what one would.
        None => shared.on_game(move |shared, game| measure(game.world, &shared.reflector, &input))?,
    }
}

fn measure(world: &World, reflector: &Reflector, input: &Input) -> Result<Memory> {
    let mut tables = Vec::from_iter(raw::tables(world).map(|table| (table.bytes_held(), table)));
    let empty = Vec::from_iter(tables.iter().filter(|(_, table)| table.is_empty()).map(|&(bytes, _)| bytes));
    tables.retain(|(_, table)| !input.empty || table.is_empty());
    tables.sort_by_key(|&(bytes, _)| Reverse(bytes));

    let names = |components: Vec<&ComponentType>| {
        let mut names = Vec::from_iter(components.into_iter().map(|it| component_name(it, reflector).to_string()));
        names.sort();
        names
    };
    let listed = tables[page(input.offset, input.limit, tables.len())?].iter().map(|&(bytes_held, table)| Table {
        components: names(table.components().collect()),
        sparse_components: names(table.sparse_components()),
        rows: table.len(),
        bytes_used: table.bytes_used(),
        bytes_held,
    });
    let stats = world.stats();
    Ok(Memory {
        entities: stats.entities,
        all_tables: stats.tables,
        empty_tables: empty.len(),
        bytes_used: stats.bytes_used,
        bytes_held: stats.bytes_held,
        bytes_in_empty_tables: empty.iter().sum(),
        lookup_bytes: stats.lookup_bytes,
        event_bytes: stats.event_bytes,
        total: tables.len(),
        tables: listed.collect(),
    })
}
