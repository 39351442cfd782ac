//! `Registry::diff`: lists the differences between two worlds.

mod values;

use crate::contents::{Cell, Contents, Table};
use crate::error::{Result, SaveError};
use crate::grouping::EmptyTables;
use crate::registry::Registry;
use crate::value::Fault;
use ecs_core::{Entity, World, raw};
use std::collections::BTreeMap;
use std::fmt::{self, Display};
use std::ops::Deref;

/// How two worlds differ. It derefs to a slice, and prints a difference to a line.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Diff(Vec<Difference>);

/// One way in which the worlds `a` and `b` differ. Values are shown as JSON, and are `None` in the
/// world that lacks them. NaN, infinity and map keys of any type are JSON strings there.
///
/// It prints small values whole. Of large ones it prints the first few parts that differ, each with
/// its path, and how many more do. With `{:#}` it prints small values that way too.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each variant's text covers its fields")]
pub enum Difference {
    /// The entity, which has these components, is alive in `a` alone.
    OnlyInA { entity: Entity, components: Vec<String> },
    /// The entity, which has these components, is alive in `b` alone.
    OnlyInB { entity: Entity, components: Vec<String> },
    /// A component of an entity that both have.
    Component { entity: Entity, name: String, a: Option<String>, b: Option<String> },
    /// A resource.
    Resource { name: String, a: Option<String>, b: Option<String> },
    /// Queries meet equal entities in another order: first `a` in place of `b`.
    RowOrder { a: Entity, b: Entity },
    /// `find` yields the holders of this component in another order.
    IndexOrder { name: String },
    /// Later spawns will get other ids.
    UpcomingIds,
}

impl Registry {
    /// What differs between two worlds, by entity and name. It is empty when their checksums are equal.
    ///
    /// Orders and upcoming ids are compared only once all entities are equal, since they follow from those.
    pub fn diff(&self, a: &World, b: &World) -> Result<Diff, SaveError> {
        let [a, b] = [Contents::of(self, a, EmptyTables::LeaveOut)?, Contents::of(self, b, EmptyTables::LeaveOut)?];
        let mut found = Vec::new();
        let sparse = [&a, &b].map(Contents::sparse_cells);
        for (entity, rows) in side_by_side([&a, &b].map(rows_by_entity)) {
            let cells = [0, 1].map(|side| {
                let sparse = sparse[side].get(&entity).into_iter().flatten().copied();
                rows[side].map(|(table, row)| table.cells(row).chain(sparse))
            });
            match cells {
                [Some(a), Some(b)] => {
                    let changes = self.changes([a, b]);
                    let changes = changes.map_err(|error| error.about(format_args!("entity {entity}")))?;
                    found.extend(changes.into_iter().map(|(name, [a, b])| Difference::Component {
                        entity,
                        name,
                        a,
                        b,
                    }));
                }
                [Some(a), None] => found.push(Difference::OnlyInA { entity, components: names(a) }),
                [None, Some(b)] => found.push(Difference::OnlyInB { entity, components: names(b) }),
                [None, None] => {}
            }
        }
        if found.is_empty() {
            found.extend(orders(&a, &b));
        }
        let changes = self.changes([&a, &b].map(|contents| contents.resources.iter().map(|column| (column, 0))))?;
        found.extend(changes.into_iter().map(|(name, [a, b])| Difference::Resource { name, a, b }));
        Ok(Diff(found))
    }

    /// The name and the two values of each column that differs between two rows.
    fn changes<'c, 'a: 'c>(
        &self,
        rows: [impl Iterator<Item = Cell<'c, 'a>>; 2],
    ) -> Result<Vec<(String, [Option<String>; 2])>> {
        let cells = rows.map(|cells| cells.map(|cell| (&cell.0.schema.name, cell)));
        let digest = |(column, row): Cell<'_, '_>| {
            column.values.mix_into(0, row..row + 1, self.max_depth).map_err(|fault: Fault| column.unsavable(&fault))
        };
        let show = |(column, row): Cell<'_, '_>| column.values.show(row).map_err(|it| column.unsavable(&it));
        let mut changes = Vec::new();
        for (name, [a, b]) in side_by_side(cells) {
            if a.map(digest).transpose()? != b.map(digest).transpose()? {
                changes.push((name.clone(), [a.map(show).transpose()?, b.map(show).transpose()?]));
            }
        }
        Ok(changes)
    }
}

fn rows_by_entity<'c, 'a>(contents: &'c Contents<'a>) -> impl Iterator<Item = (Entity, (&'c Table<'a>, usize))> {
    contents.tables.iter().flat_map(|table| table.ids().enumerate().map(move |(row, entity)| (entity, (table, row))))
}

/// Each key of either side, in order, with what the sides have for it.
fn side_by_side<K: Ord, V>(sides: [impl Iterator<Item = (K, V)>; 2]) -> BTreeMap<K, [Option<V>; 2]> {
    let mut joined = BTreeMap::<K, [Option<V>; 2]>::new();
    for (side, pairs) in sides.into_iter().enumerate() {
        pairs.for_each(|(key, value)| joined.entry(key).or_default()[side] = Some(value));
    }
    joined
}

fn names<'c, 'a: 'c>(cells: impl Iterator<Item = Cell<'c, 'a>>) -> Vec<String> {
    let mut names = Vec::from_iter(cells.map(|(column, _)| column.schema.name.clone()));
    names.sort();
    names
}

fn orders(a: &Contents<'_>, b: &Contents<'_>) -> Vec<Difference> {
    let [rows_a, rows_b] = [a, b].map(|contents| contents.tables.iter().flat_map(Table::ids));
    let rows = rows_a.zip(rows_b).find(|(a, b)| a != b).map(|(a, b)| Difference::RowOrder { a, b });
    let indexes = side_by_side([a, b].map(Contents::indexes)).into_iter().filter(|(_, [a, b])| a != b);
    let has_same_slots =
        raw::slot_count(a.world) == raw::slot_count(b.world) && raw::free_ids(a.world).eq(raw::free_ids(b.world));
    let upcoming = (!has_same_slots).then_some(Difference::UpcomingIds);
    let indexes = indexes.map(|(name, _)| Difference::IndexOrder { name: name.into() });
    rows.into_iter().chain(indexes).chain(upcoming).collect()
}

impl Deref for Diff {
    type Target = [Difference];

    fn deref(&self) -> &[Difference] {
        &self.0
    }
}

impl IntoIterator for Diff {
    type Item = Difference;
    type IntoIter = std::vec::IntoIter<Difference>;

    fn into_iter(self) -> Self::IntoIter {
        self.0.into_iter()
    }
}

impl<'a> IntoIterator for &'a Diff {
    type Item = &'a Difference;
    type IntoIter = std::slice::Iter<'a, Difference>;

    fn into_iter(self) -> Self::IntoIter {
        self.0.iter()
    }
}

impl Display for Diff {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.iter().try_for_each(|difference| writeln!(f, "{difference}"))
    }
}

impl Display for Difference {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let names_parts = f.alternate();
        let both = |a: &Option<String>, b: &Option<String>| values::describe([a.as_deref(), b.as_deref()], names_parts);
        match self {
            Self::OnlyInA { entity, components } => write!(f, "entity {entity} with {components:?} is only in a"),
            Self::OnlyInB { entity, components } => write!(f, "entity {entity} with {components:?} is only in b"),
            Self::Component { entity, name, a, b } => write!(f, "entity {entity}: `{name}` {}", both(a, b)),
            Self::Resource { name, a, b } => write!(f, "resource `{name}` {}", both(a, b)),
            Self::RowOrder { a, b } => write!(f, "row order: a has entity {a} where b has {b}"),
            Self::IndexOrder { name } => write!(f, "index order: the holders of `{name}` come in another order"),
            Self::UpcomingIds => f.write_str("later spawns will get other ids"),
        }
    }
}
