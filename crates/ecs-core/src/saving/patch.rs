//! Applies a `WorldPatch`: first everything that may fail or panic, and then the changes.

use super::patch_plan::{Edit, Layout, Plan, WorldPatch};
use crate::base::panics::DeferredPanic;
use crate::component::edit::NetEdit;
use crate::entity::Entity;
use crate::error::Result;
use crate::index::Probe;
use crate::storage::{ComponentId, NONE, Storage, Transition};
use crate::value::StagedValues;
use crate::world::World;
use alloc::sync::Arc;
use alloc::vec::Vec;
use hashbrown::{HashMap, HashSet};

/// For one index of a component, by its place among them: each holder that is linked again, with where it belongs.
type Relinking = (ComponentId, usize, Vec<(Entity, Probe)>);

impl WorldPatch {
    /// Changes nothing if the result would be no valid world, or if a `clone`, `Hash` or `Eq` panics.
    #[inline]
    pub fn apply(self, world: &mut World) -> Result<()> {
        let mut plan = Plan::new(self, world)?;
        let relinkings = probe_indexes(&plan, world)?;
        prepare_rows(&plan, &mut world.storage);
        DeferredPanic::defer(|panics| {
            let tables = plan.layout.as_ref().map(|layout| start_layout(layout, &plan, world, panics));
            apply_edits(&mut plan, world, panics);
            plan.layout.iter().zip(tables).for_each(|(layout, it)| finish_layout(layout, it, &mut world.storage));
            for (component, part, holders) in relinkings {
                let index = &mut world.indexes.of_mut(component)[part];
                holders.iter().for_each(|&(holder, _)| index.unlink(holder));
                holders.into_iter().for_each(|(holder, probe)| index.link(&world.storage, holder, probe));
            }
        });
        Ok(())
    }
}

#[inline]
fn probe_indexes(plan: &Plan, world: &mut World) -> Result<Vec<Relinking>> {
    let mut relinkings = Vec::new();
    for (component, order) in &plan.index_orders {
        let (id, storage) = (world.storage.register(component)?, &world.storage);
        let leaving: HashSet<Entity> = order.iter().copied().collect();
        let stays = |holder| !leaving.contains(&holder) && plan.value(holder, component, storage).is_some();
        for (part, index) in world.indexes.open(storage, id).iter().enumerate() {
            let holders =
                order.iter().map(|&it| (it, plan.value(it, component, storage).expect("the plan checked it")));
            relinkings.push((id, part, index.probe_after_leaving(storage, holders, &stays).collect()));
        }
    }
    Ok(relinkings)
}

/// Makes all the clones that snapshots and checkpoints need.
#[inline]
fn prepare_rows(plan: &Plan, storage: &mut Storage) {
    for entity in plan.edited.iter().filter(|&&entity| storage.find(entity).is_some()).collect::<Vec<_>>() {
        let Edit { written, removed } = &plan.edits[entity];
        for component in written.iter().map(|it| &plan.values[it.0].0).chain(removed) {
            let id = storage.register(component).expect("the plan checked it");
            storage.prepare_value(*entity, id);
        }
    }
    let Some(layout) = &plan.layout else { return };
    let by_number: HashMap<u32, usize> =
        layout.tables.iter().zip(0..).filter_map(|((it, _), place)| Some((storage.find_table(it)?, place))).collect();
    for table in 0..storage.tables().len() as u32 {
        let place = by_number.get(&table).copied();
        let (wanted, rows) = (place.map_or(&[][..], |place| &layout.tables[place].1), storage.tables().get(table));
        let moved = rows.entities().enumerate().filter(|(row, entity)| wanted.get(*row) != Some(entity));
        let moved = Vec::from_iter(moved.map(|(_, entity)| entity));
        if !moved.is_empty() || wanted.len() != rows.len() {
            let leaves = |&&entity: &&Entity| plan.place(entity).is_none_or(|own| Some(own as usize) != place);
            // One row more reaches the chunk that arrivals join.
            storage.unshare_last_rows(table, moved.iter().filter(leaves).count() + 1);
            moved.into_iter().for_each(|entity| storage.prepare_row(entity));
        }
    }
}

/// The numbers of the tables of a `Layout`, and how many of its free ids are yet to be pushed.
type StartedLayout = (Vec<u32>, usize);

/// Creates the tables, despawns, and retires the slots that get other ids.
#[inline]
fn start_layout(layout: &Layout, plan: &Plan, world: &mut World, panics: &mut DeferredPanic) -> StartedLayout {
    let table_of = |(components, _): &(Vec<_>, _)| {
        let spawn = world.storage.build_transition(NONE, NetEdit::default().insert(components));
        spawn.expect("the plan checked the components").destination()
    };
    let tables = layout.tables.iter().map(table_of).collect();
    for &entity in &plan.despawned {
        let transition = world.despawn_transition(entity);
        world.move_without_hooks(&transition, entity, panics, |storage, panics| storage.despawn(entity, panics));
    }
    let free = Vec::from_iter(world.storage.ids().free_list());
    let kept = free.iter().rev().zip(layout.free.iter().rev()).take_while(|(old, new)| old == new).count();
    world.storage.reset_slots(free.len() - kept, layout.slots);
    (tables, layout.free.len() - kept)
}

#[inline]
fn apply_edits(plan: &mut Plan, world: &mut World, panics: &mut DeferredPanic) {
    let (mut staged, mut transitions) = (StagedValues::default(), HashMap::<Vec<usize>, Arc<Transition>>::new());
    let mut key = Vec::new();
    for &entity in &plan.edited {
        let (Edit { written, removed }, storage) = (&plan.edits[&entity], &mut world.storage);
        let from = storage.table_of(entity).unwrap_or(NONE);
        key.clear();
        key.extend([from as usize, written.len()].into_iter().chain(written.iter().map(|it| it.0)));
        key.extend(removed.iter().map(|component| storage.registry().id(&component.0.identity).index()));
        let transition = transitions.entry_ref(&key[..]).or_insert_with(|| {
            let inserted = Vec::from_iter(written.iter().map(|it| plan.values[it.0].0.clone()));
            let transition = storage.build_transition(from, NetEdit::default().remove(removed).insert(&inserted));
            Arc::new(transition.expect("the plan checked the components"))
        });
        let existing = Some(entity).filter(|_| from != NONE);
        let transition = existing.map_or_else(|| transition.clone(), |entity| storage.fit(transition.clone(), entity));
        if existing.is_none() {
            storage.push_free_id(entity);
            // The id may have been alive before, and a change reader must forget that it skipped it then.
            storage.disabled_log_mut().push(entity);
        }
        written.iter().for_each(|&(entry, place)| staged.push_from(&mut plan.values[entry].1, place));
        world.move_without_hooks(&transition, entity, panics, |storage, panics| {
            storage.commit(existing, &transition, &mut staged, 0, panics);
        });
        staged.clear(panics);
    }
}

#[inline]
fn finish_layout(layout: &Layout, (tables, new_free): StartedLayout, storage: &mut Storage) {
    layout.free[..new_free].iter().rev().for_each(|&entity| storage.push_free_id(entity));
    tables.iter().zip(&layout.tables).for_each(|(&table, (_, entities))| storage.order_rows(table, entities));
    if !tables.iter().copied().eq(0..storage.tables().len() as u32) {
        storage.reorder_tables(&tables);
    }
}
