//! Reads a JSON save.

use super::{FORMAT, Object, Text, VERSION};
use crate::assembly::{Assembly, Saved};
use crate::contents::Slots;
use crate::error::{Result, SaveError, SaveErrorKind, damaged};
use crate::limits::check_version;
use crate::registry::Registry;
use crate::value::{Fault, Source};
use ecs_core::{Entity, World};
use serde::Deserialize;
use serde::de::value::{Error, StrDeserializer};
use serde_json::value::RawValue;
use std::cmp::Ordering;
use std::collections::{BTreeMap, BTreeSet};

type Versions = BTreeMap<String, u32>;

pub(crate) fn read(registry: &Registry, file: Vec<u8>) -> Result<World> {
    let text = Text::new(file)?;
    if text.is_blank() {
        return Err(damaged("it is empty"));
    }
    let root = text.root()?;
    check_format(&text, root)?;
    let [_, _, component_versions, resource_versions, slots, free, retired, resources, tables, indexes] = all_fields(
        &text,
        root,
        [
            "format",
            "version",
            "component_versions",
            "resource_versions",
            "slots",
            "free",
            "retired",
            "resources",
            "tables",
            "indexes",
        ],
    )?;

    let tables = text.parse::<Vec<_>>(tables)?.into_iter().map(|table| Table::parse(&text, table));
    let tables = tables.collect::<Result<Vec<_>>>()?;
    let alive = tables.iter().map(|table| table.rows.0.len() as u64).sum();
    let listed = Slots { count: text.parse(slots)?, free: text.parse(free)?, retired: text.parse(retired)? };
    check_slot_count(&listed, alive, &tables).map_err(|error| text.at(slots, error))?;
    let locate = |source: Source<'_>, fault: &Fault, error: SaveError| match source {
        Source::Json(values) => text.at_fault(values, fault, error),
        Source::Block { .. } => error,
    };
    let Object(indexes) = text.object(indexes)?;
    let indexed = indexes.iter().map(|(name, _)| &**name).collect();
    let mut assembly =
        Assembly::new(registry, listed, alive, indexed, &locate).map_err(|error| text.at(slots, error))?;

    let versions = parse_versions(&text, resource_versions)?;
    for (name, value) in text.object(resources)?.0 {
        let added = saved(&versions, &name).and_then(|saved| assembly.add_resource(saved, Source::Json(&[value])));
        added.map_err(|error| text.at(value, error))?;
    }
    let versions = parse_versions(&text, component_versions)?;
    for table in &tables {
        table.add_to(&mut assembly, &text, &versions).map_err(|error| text.at(table.piece, error))?;
    }
    for (name, holders) in &indexes {
        assembly.order_index(name, &text.parse::<Vec<_>>(holders)?).map_err(|error| text.at(holders, error))?;
    }
    assembly.finish()
}

/// Checks the format name and version. Call it first, since a later version may have other keys.
fn check_format(text: &Text, root: &RawValue) -> Result<()> {
    let object = text.object(root)?;
    if object.get("format").is_none_or(|format| !text.parse::<String>(format).is_ok_and(|name| name == FORMAT)) {
        return Err(SaveErrorKind::Malformed.because(format_args!(
            "the file is no save: it lacks `\"format\": \"{FORMAT}\"`. `spawn_scene` reads scenes"
        )));
    }
    check_version(text.parse(text.required(root, "version", object.get("version"))?)?, VERSION)
}

fn all_fields<'a, const N: usize>(text: &Text, object: &'a RawValue, keys: [&str; N]) -> Result<[&'a RawValue; N]> {
    let mut values = [object; N];
    for (place, value) in text.fields(object, keys)?.into_iter().enumerate() {
        values[place] = text.required(object, keys[place], value)?;
    }
    Ok(values)
}

fn parse_versions(text: &Text, piece: &RawValue) -> Result<Versions> {
    text.object(piece)?.0.into_iter().map(|(name, version)| Ok((name.into(), text.parse(version)?))).collect()
}

/// Says how to mend a save in which an entity's line was deleted or added.
fn check_slot_count(Slots { count, free, retired }: &Slots, alive: u64, tables: &[Table<'_>]) -> Result<()> {
    let listed = alive + free.len() as u64 + retired.len() as u64;
    let remedy = match listed.cmp(&u64::from(*count)) {
        Ordering::Equal => return Ok(()),
        Ordering::Greater => "If an entity was added, raise `slots`, or take the entity's slot out of `free`".into(),
        Ordering::Less => {
            let ids = tables.iter().flat_map(|table| &table.rows.0).filter_map(|(id, _)| parse_id(id).ok());
            let used = BTreeSet::from_iter(ids.chain(free.iter().copied()).map(Entity::index).chain(retired.clone()));
            let slot = (0..*count).find(|slot| !used.contains(slot)).expect("fewer are listed than there are");
            format!(
                "The entity in slot {slot} is missing, as when its line is deleted. Put it back; or add its id with the \
                 next generation to `free` (\"{slot}v2\" for {slot}v1), and take it out of `indexes` and of relations"
            )
        }
    };
    Err(SaveErrorKind::Malformed.because(format_args!(
        "the save has {count} entity slots, but lists {listed} as live, free or retired. {remedy}"
    )))
}

fn parse_id(id: &str) -> Result<Entity, Error> {
    Entity::deserialize(StrDeserializer::new(id))
}

fn saved<'a>(versions: &Versions, name: &'a str) -> Result<Saved<'a>> {
    let version = versions.get(name).ok_or_else(|| damaged(format_args!("it gives no version for `{name}`")))?;
    Ok((name, *version))
}

struct Table<'a> {
    piece: &'a RawValue,
    components: Vec<String>,
    rows: Object<'a>,
}

impl<'a> Table<'a> {
    fn parse(text: &Text, piece: &'a RawValue) -> Result<Self> {
        let [components, entities] = all_fields(text, piece, ["components", "entities"])?;
        let mut components: Vec<String> = text.parse(components)?;
        components.sort();
        Ok(Self { piece, components, rows: text.parse(entities)? })
    }

    fn add_to(&self, assembly: &mut Assembly<'_>, text: &Text, versions: &Versions) -> Result<()> {
        let components = self.components.iter().map(|name| saved(versions, name)).collect::<Result<Vec<_>>>()?;
        assembly.next_table(components, self.rows.0.is_empty())?;
        for rows in self.rows.0.chunks(1024) {
            let (mut entities, mut columns) = (Vec::new(), vec![Vec::new(); self.components.len()]);
            for (id, row) in rows {
                entities.push(parse_id(id).map_err(|error| text.at(row, damaged(error)))?);
                let Object(mut values) = text.parse(row)?;
                values.sort_by(|(a, _), (b, _)| a.cmp(b));
                if !values.iter().map(|(name, _)| name).eq(&self.components) {
                    let cause = format_args!("entity {id} doesn't have just its table's {:?}", self.components);
                    return Err(text.at(row, damaged(cause)));
                }
                columns.iter_mut().zip(values).for_each(|(column, (_, value))| column.push(value));
            }
            assembly.add_rows(&entities, columns.iter().map(|column| Source::Json(column)))?;
        }
        Ok(())
    }
}
