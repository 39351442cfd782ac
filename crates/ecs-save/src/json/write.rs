//! Writes a JSON save.

use super::{FORMAT, VERSION};
use crate::contents::{Cell, Column, Contents, Slots, Table};
use crate::error::Result;
use crate::output::Output;
use crate::section::{PROGRESS, Section};
use crate::value::Rules;
use ecs_core::Entity;
use hashbrown::HashMap;
use serde::Serialize;
use std::collections::BTreeMap;

pub(crate) fn write(
    contents: &Contents<'_>,
    section: Option<&Section>,
    rules: Rules,
    out: &mut Output<'_>,
) -> Result<()> {
    let slots = Slots::of(contents.world);
    let components = contents.components.iter().map(|entry| (&entry.schema.name, entry.schema.version));
    let resources = contents.resources.iter().map(|column| (&column.schema.name, column.schema.version));

    let mut json = Writer { out, rules, indent: 0, is_first: true };
    json.open("{");
    json.field("format", &FORMAT);
    json.field("version", &VERSION);
    json.field("component_versions", &BTreeMap::from_iter(components));
    json.field("resource_versions", &BTreeMap::from_iter(resources));
    json.field("slots", &slots.count);
    json.field("free", &slots.free);
    json.field("retired", &slots.retired);

    json.key("resources").open("{");
    for resource in &contents.resources {
        json.key(&resource.schema.name);
        resource.values.write_json(0, rules, &mut json.out.buffer).map_err(|fault| resource.unsavable(&fault))?;
    }
    json.close("}");

    json.field("sparse", &Vec::from_iter(contents.sparse.iter().map(|table| &table.columns[0].schema.name)));
    let sparse = contents.sparse_cells();
    json.key("tables").open("[");
    contents.tables.iter().try_for_each(|table| json.table(contents, table, &sparse))?;
    json.close("]");

    json.key("indexes").open("{");
    contents.indexes().for_each(|(name, holders)| json.field(name, &holders));
    json.close("}");

    json.key("sections").open("{");
    if let Some(Section::Json(text)) = section {
        json.key(PROGRESS).text(text);
    }
    json.close("}");
    json.close("}\n");
    Ok(())
}

/// Lays the outer levels out an item to a line, so that a change to one entity is a change to one line.
struct Writer<'a, 'w> {
    out: &'a mut Output<'w>,
    rules: Rules,
    indent: usize,
    is_first: bool,
}

impl Writer<'_, '_> {
    fn table<'a>(
        &mut self,
        contents: &Contents<'a>,
        table: &Table<'a>,
        sparse: &HashMap<Entity, Vec<Cell<'_, 'a>>>,
    ) -> Result<()> {
        self.item().open("{");
        let names = table.components.iter().map(|&place| &contents.components[place as usize].schema.name);
        self.field("components", &Vec::from_iter(names));
        self.field("order", &Vec::from_iter(table.ids()));
        self.key("entities").open("{");
        for (row, entity) in table.ids().enumerate() {
            self.key(&entity).text("{");
            let sparse = sparse.get(&entity).into_iter().flatten().copied();
            for (place, (column @ Column { schema, values }, row)) in table.cells(row).chain(sparse).enumerate() {
                self.text(if place == 0 { "" } else { ", " }).value(&schema.name).text(": ");
                let written = values.write_json(row, self.rules, &mut self.out.buffer);
                written.map_err(|fault| column.unsavable(&fault).about(format_args!("entity {entity}")))?;
            }
            self.text("}").out.flush_buffer_if_full()?;
        }
        self.close("}");
        self.close("}");
        self.out.flush_buffer_if_full()
    }

    fn field(&mut self, key: &str, value: &impl Serialize) {
        self.key(key).value(value);
    }

    fn key(&mut self, key: &(impl Serialize + ?Sized)) -> &mut Self {
        self.item().value(key).text(": ")
    }

    fn open(&mut self, bracket: &str) {
        self.text(bracket);
        (self.indent, self.is_first) = (self.indent + 2, true);
    }

    fn item(&mut self) -> &mut Self {
        let comma = if std::mem::take(&mut self.is_first) { "" } else { "," };
        self.text(comma).new_line()
    }

    fn close(&mut self, bracket: &str) {
        self.indent -= 2;
        if !std::mem::take(&mut self.is_first) {
            self.new_line();
        }
        self.text(bracket);
    }

    fn new_line(&mut self) -> &mut Self {
        self.out.buffer.push(b'\n');
        self.out.buffer.extend(std::iter::repeat_n(b' ', self.indent));
        self
    }

    fn value(&mut self, value: &(impl Serialize + ?Sized)) -> &mut Self {
        serde_json::to_writer(&mut self.out.buffer, value).expect("names, ids and numbers can be written to memory");
        self
    }

    fn text(&mut self, text: &str) -> &mut Self {
        self.out.buffer.extend_from_slice(text.as_bytes());
        self
    }
}
