//! Reads the tables of a JSON save, with the sparse values in their rows.

use super::text::{Object, Text};
use crate::assembly::{Assembly, Saved};
use crate::error::{Result, SaveError, SaveErrorKind, damaged, suggestion};
use crate::value::Source;
use ecs_core::Entity;
use hashbrown::HashMap;
use serde::Deserialize;
use serde::de::value::{Error, StrDeserializer};
use serde_json::value::RawValue;
use std::collections::BTreeMap;

/// How many values are decoded at a time.
const BATCH_ROWS: usize = 1024;

/// The version that each component, or each resource, was saved at.
pub(super) struct Versions(BTreeMap<String, u32>);

impl Versions {
    pub fn parse(text: &Text, piece: &RawValue) -> Result<Self> {
        let versions = text.object(piece)?.0.into_iter().map(|(name, version)| Ok((name.into(), text.parse(version)?)));
        versions.collect::<Result<_>>().map(Self)
    }

    pub fn saved<'a>(&self, name: &'a str) -> Result<Saved<'a>> {
        let version = self.0.get(name).ok_or_else(|| damaged(format_args!("it gives no version for `{name}`")))?;
        Ok((name, *version))
    }
}

pub(super) struct Table<'a> {
    pub piece: &'a RawValue,
    components: Vec<String>,
    /// In row order.
    pub rows: Vec<(Entity, &'a RawValue)>,
}

impl<'a> Table<'a> {
    pub fn parse(text: &Text, piece: &'a RawValue, version: u32) -> Result<Self> {
        let keys: &[&str] =
            if version >= 2 { &["components", "order", "entities"] } else { &["components", "entities"] };
        let fields = text.exact_object(piece, keys)?;
        let mut components: Vec<String> = text.parse(fields.field("components"))?;
        components.sort();
        let Object(rows) = text.parse(fields.field("entities"))?;
        let with_entity = |(id, row): (&str, _)| match Entity::deserialize(StrDeserializer::<Error>::new(id)) {
            Ok(entity) => Ok((entity, row)),
            Err(error) => Err(text.at(row, damaged(error))),
        };
        let mut rows = rows.iter().map(|(id, row)| with_entity((id, *row))).collect::<Result<Vec<_>>>()?;
        if let Some(order) = fields.get("order") {
            put_in_order(&mut rows, &text.parse::<Vec<_>>(order)?).map_err(|error| text.at(order, error))?;
        }
        Ok(Self { piece, components, rows })
    }

    /// Adds the rows to `assembly`, but for their sparse values, which go to `sparse`.
    pub fn add_to(
        &self,
        assembly: &mut Assembly<'_>,
        text: &Text,
        versions: &Versions,
        sparse: &mut SparseValues<'a>,
    ) -> Result<()> {
        let components = self.components.iter().map(|name| versions.saved(name)).collect::<Result<Vec<_>>>()?;
        assembly.next_table(components, self.rows.is_empty())?;
        for rows in self.rows.chunks(BATCH_ROWS) {
            let mut columns = vec![Vec::new(); self.components.len()];
            for &(entity, row) in rows {
                let mut values = text.parse::<Object<'a>>(row)?.sorted();
                if let Some([(name, _), _]) = values.array_windows().find(|[a, b]| a.0 == b.0) {
                    return Err(text.at(row, damaged(format_args!("entity {entity} has `{name}` twice"))));
                }
                values.retain(|(name, value)| !sparse.take(entity, name, value));
                if !values.iter().map(|(name, _)| name).eq(&self.components) {
                    let names = Vec::from_iter(values.iter().map(|(name, _)| &**name));
                    return Err(text.at(row, self.misfit(entity, &names, sparse)));
                }
                columns.iter_mut().zip(values).for_each(|(column, (_, value))| column.push(value));
            }
            let entities = Vec::from_iter(rows.iter().map(|&(entity, _)| entity));
            assembly.add_rows(&entities, columns.iter().map(|column| Source::Json(column)))?;
        }
        Ok(())
    }

    /// The error for a row whose components, besides sparse ones, are `names` and not the table's.
    fn misfit(&self, entity: Entity, names: &[&str], sparse: &SparseValues<'_>) -> SaveError {
        let components = || self.components.iter().map(String::as_str);
        let fault = match names.iter().find(|&&name| components().all(|known| known != name)) {
            Some(extra) => {
                let hint = suggestion(extra, components().chain(sparse.0.keys().map(String::as_str)));
                format!("it has `{extra}`{hint}. Move the entity to a table that has that, or list it under `sparse`")
            }
            None => match components().find(|known| !names.contains(known)) {
                Some(missing) => format!("it lacks `{missing}`. Add that, or move the entity to a table without it"),
                None => "that list has a name twice".into(),
            },
        };
        SaveErrorKind::Malformed
            .because(format_args!("entity {entity} doesn't have just its table's {:?}: {fault}", self.components))
    }
}

/// Sorts `rows` as `order` lists them. Those that it leaves out follow by slot.
fn put_in_order(rows: &mut [(Entity, &RawValue)], order: &[Entity]) -> Result<()> {
    if rows.iter().map(|(entity, _)| entity).eq(order) {
        return Ok(());
    }
    let mut places = HashMap::with_capacity(order.len());
    if let Some((_, repeated)) = order.iter().enumerate().find(|&(place, &id)| places.insert(id, place).is_some()) {
        return Err(damaged(format_args!("`order` lists entity {repeated} twice")));
    }
    rows.sort_by_cached_key(|(entity, _)| (places.get(entity).copied().unwrap_or(usize::MAX), entity.index()));
    Ok(())
}

/// For each component that the save lists as sparse, the holders that were read so far and their values.
pub(super) struct SparseValues<'a>(BTreeMap<String, (Vec<Entity>, Vec<&'a RawValue>)>);

impl<'a> SparseValues<'a> {
    pub fn new(names: Vec<String>) -> Self {
        Self(names.into_iter().map(|name| (name, Default::default())).collect())
    }

    /// Keeps `value` and returns true, if `name` is sparse.
    fn take(&mut self, entity: Entity, name: &str, value: &'a RawValue) -> bool {
        let Some((holders, values)) = self.0.get_mut(name) else { return false };
        holders.push(entity);
        values.push(value);
        true
    }

    pub fn add_to(&self, assembly: &mut Assembly<'_>, text: &Text, versions: &Versions) -> Result<()> {
        for (name, (holders, values)) in &self.0 {
            for (holders, values) in holders.chunks(BATCH_ROWS).zip(values.chunks(BATCH_ROWS)) {
                let added = versions.saved(name).and_then(|it| assembly.add_sparse(it, holders, Source::Json(values)));
                added.map_err(|error| text.at(values[0], error))?;
            }
        }
        Ok(())
    }
}
