//! Keeps the components of a base that its registry skips, and that a delta so knows nothing of.

use crate::grouping::{Groups, Role, role_of};
use crate::registry::Registry;
use ecs_core::__private::saving::{self, WorldPatch};
use ecs_core::raw::ComponentType;
use ecs_core::{Entity, World};
use hashbrown::{HashMap, HashSet};
use std::mem::take;

/// Splits the tables of `patch` so that the entities of `base` keep their skipped components, but for relations whose
/// target dies. The parts of a table count as joined in order, so where the rows that have the same skipped components
/// don't lie together, that table's rows lose them.
pub(super) fn keep_skipped(patch: &mut WorldPatch, registry: &Registry, base: &World, groups: &Groups<'_>) {
    let Some(layout) = &mut patch.layout else { return };
    let is_skipped = |component: &ComponentType| !matches!(role_of(registry, component), Role::Saved(_));
    let mut skipped = HashMap::<Entity, Vec<&ComponentType>>::new();
    for view in groups.in_order.iter().flat_map(|group| &group.tables) {
        let components = Vec::from_iter(view.components().filter(|component| is_skipped(component)));
        if !components.is_empty() {
            skipped.extend(view.entities().flatten().map(|&entity| (entity, components.clone())));
        }
    }
    let relations = saving::relations(base, &is_skipped);
    if !relations.is_empty() {
        let alive: HashSet<Entity> = layout.tables.iter().flat_map(|(_, rows)| rows).copied().collect();
        for (relation, holder, _) in relations.into_iter().filter(|it| alive.contains(&it.1) && !alive.contains(&it.2))
        {
            skipped.entry(holder).and_modify(|components| components.retain(|&it| it != relation));
            patch.removed.extend(saving::is_sparse(relation).then(|| (relation.clone(), vec![holder])));
        }
    }
    if skipped.is_empty() {
        return;
    }
    let skipped_of = |entity: &Entity| skipped.get(entity).map_or(&[][..], Vec::as_slice);
    for (components, rows) in take(&mut layout.tables) {
        let parts = Vec::from_iter(rows.chunk_by(|a, b| skipped_of(a) == skipped_of(b)));
        let names =
            |rows: &&[Entity]| Vec::from_iter(skipped_of(&rows[0]).iter().map(|it| (it.rust_type(), it.name())));
        if parts.is_empty() || parts.iter().map(names).collect::<HashSet<_>>().len() < parts.len() {
            layout.tables.push((components, rows));
            continue;
        }
        for rows in parts {
            let all = components.iter().chain(skipped_of(&rows[0]).iter().copied());
            layout.tables.push((all.cloned().collect(), rows.to_vec()));
        }
    }
}
