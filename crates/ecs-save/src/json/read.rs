//! Reads a JSON save.

use super::table::{SparseValues, Table, Versions};
use super::{FORMAT, Text, VERSION};
use crate::assembly::Assembly;
use crate::contents::Slots;
use crate::error::{Result, SaveError, SaveErrorKind, damaged};
use crate::limits::check_version;
use crate::registry::Registry;
use crate::section::{PROGRESS, Section};
use crate::value::{Fault, Source};
use ecs_core::{Entity, World};
use serde_json::value::RawValue;
use std::cmp::Ordering;
use std::collections::BTreeSet;

const KEYS: [&str; 10] = [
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
];
const KEYS_SINCE_2: [&str; 2] = ["sparse", "sections"];

pub(crate) fn read(registry: &Registry, file: Vec<u8>) -> Result<(World, Option<Section>)> {
    let text = Text::new(file)?;
    if text.is_blank() {
        return Err(damaged("it is empty"));
    }
    let root = text.root()?;
    let version = check_format(&text, root)?;
    let root = text.exact_object(root, &[&KEYS[..], if version >= 2 { &KEYS_SINCE_2 } else { &[] }].concat())?;
    let sections = root.get("sections").map(|sections| text.object(sections)).transpose()?;
    let progress = sections.and_then(|sections| sections.get(PROGRESS)).map(|it| Section::Json(it.get().into()));

    let tables = text.parse::<Vec<_>>(root.field("tables"))?;
    let tables = tables.into_iter().map(|table| Table::parse(&text, table, version)).collect::<Result<Vec<_>>>()?;
    let alive = tables.iter().map(|table| table.rows.len() as u64).sum();
    let [slots, free, retired] = ["slots", "free", "retired"].map(|key| root.field(key));
    let listed = Slots { count: text.parse(slots)?, free: text.parse(free)?, retired: text.parse(retired)? };
    check_slot_count(&listed, alive, &tables).map_err(|error| text.at(slots, error))?;
    let locate = |source: Source<'_>, fault: &Fault, error: SaveError| match source {
        Source::Json(values) => text.at_fault(values, fault, error),
        Source::Block { .. } => error,
    };
    let indexes = text.object(root.field("indexes"))?.sorted();
    let indexed = indexes.iter().map(|(name, _)| &**name).collect();
    let mut assembly =
        Assembly::new(registry, listed, alive, indexed, &locate).map_err(|error| text.at(slots, error))?;

    let versions = Versions::parse(&text, root.field("resource_versions"))?;
    for (name, value) in text.object(root.field("resources"))?.sorted() {
        let added = versions.saved(&name).and_then(|saved| assembly.add_resource(saved, Source::Json(&[value])));
        added.map_err(|error| text.at(value, error))?;
    }
    let versions = Versions::parse(&text, root.field("component_versions"))?;
    let mut sparse = SparseValues::new(root.get("sparse").map_or(Ok(Vec::new()), |names| text.parse(names))?);
    for table in &tables {
        table.add_to(&mut assembly, &text, &versions, &mut sparse).map_err(|error| text.at(table.piece, error))?;
    }
    sparse.add_to(&mut assembly, &text, &versions)?;
    for (name, holders) in &indexes {
        assembly.order_index(name, &text.parse::<Vec<_>>(holders)?).map_err(|error| text.at(holders, error))?;
    }
    Ok((assembly.finish()?, progress))
}

/// Checks the format name, and returns the version. Call it first, since a later version may have other keys.
fn check_format(text: &Text, root: &RawValue) -> Result<u32> {
    let object = text.object(root)?;
    if object.get("format").is_none_or(|format| !text.parse::<String>(format).is_ok_and(|name| name == FORMAT)) {
        return Err(SaveErrorKind::Malformed.because(format_args!(
            "the file is no save: it lacks `\"format\": \"{FORMAT}\"`. `spawn_scene` reads scenes"
        )));
    }
    let version = text.parse(text.required(root, "version", object.get("version"))?)?;
    check_version(version, VERSION).map(|()| version)
}

/// Says how to mend a save in which an entity's line was deleted or added.
fn check_slot_count(Slots { count, free, retired }: &Slots, alive: u64, tables: &[Table<'_>]) -> Result<()> {
    let listed = alive + free.len() as u64 + retired.len() as u64;
    let remedy = match listed.cmp(&u64::from(*count)) {
        Ordering::Equal => return Ok(()),
        Ordering::Greater => "If an entity was added, raise `slots`, or take the entity's slot out of `free`".into(),
        Ordering::Less => {
            let ids = tables.iter().flat_map(|table| &table.rows).map(|&(entity, _)| entity);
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
