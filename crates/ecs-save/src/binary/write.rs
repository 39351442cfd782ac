//! Writes a binary save.

use super::{Header, SIGNATURE, Sections, SparseHeader, TableHeader, VERSION, blocks, ids};
use crate::contents::{Contents, Slots, Table};
use crate::error::Result;
use crate::output::Output;
use crate::section::{PROGRESS, Section};
use ecs_core::Entity;
use serde::Serialize;
use std::mem::take;

pub(crate) fn write(
    contents: &Contents<'_>,
    section: Option<&Section>,
    max_depth: u32,
    out: &mut Output<'_>,
) -> Result<()> {
    let (slots, indexes) = (Slots::of(contents.world), Vec::from_iter(contents.indexes()));
    let mut values = Vec::new();
    out.buffer.extend(SIGNATURE.iter().chain(&VERSION.to_le_bytes()));
    record(&header(contents, &slots, &indexes), out);
    record(&SparseHeader::from_iter(contents.sparse.iter().map(|it| (it.components[0], it.len as u32))), out);
    ids::write([slots.free.as_slice()], &mut out.buffer);
    for resource in &contents.resources {
        record(&resource.values.block(0..1, max_depth, &mut values).map_err(|fault| resource.unsavable(&fault))?, out);
    }
    for table in contents.tables.iter().chain(&contents.sparse) {
        for rows in blocks(table.len) {
            ids::write(table.entities.runs(rows.clone()).map(|(_, run)| run), &mut out.buffer);
            for column in &table.columns {
                let block = column.values.block(rows.clone(), max_depth, &mut values);
                record(&block.map_err(|fault| table.unsavable(column, fault))?, out);
            }
            out.flush_buffer_if_full()?;
        }
    }
    indexes.iter().for_each(|(_, holders)| ids::write([holders.as_slice()], &mut out.buffer));
    let sections: Sections<'_> = match section {
        Some(Section::Binary(version, data)) => vec![(PROGRESS, *version, data)],
        _ => Vec::new(),
    };
    record(&sections, out);
    let hash = out.hash()?;
    out.buffer.extend(hash.to_le_bytes());
    Ok(())
}

fn record(record: &impl Serialize, out: &mut Output<'_>) {
    out.buffer = postcard::to_extend(record, take(&mut out.buffer)).expect("records can be written to memory");
}

fn header<'a>(contents: &Contents<'a>, slots: &Slots, indexes: &[(&str, Vec<Entity>)]) -> Header<'a> {
    let components =
        Vec::from_iter(contents.components.iter().map(|entry| (entry.schema.name.as_str(), entry.schema.version)));
    let place = |name: &str| components.partition_point(|&(before, _)| before < name) as u32;
    let table_header = |table: &Table<'_>| TableHeader { components: table.components.clone(), rows: table.len as u32 };
    Header {
        resources: contents.resources.iter().map(|it| (it.schema.name.as_str(), it.schema.version)).collect(),
        slots: slots.count,
        retired: slots.retired.clone(),
        free: slots.free.len() as u32,
        tables: contents.tables.iter().map(table_header).collect(),
        indexes: indexes.iter().map(|(name, holders)| (place(name), holders.len() as u32)).collect(),
        components,
    }
}
