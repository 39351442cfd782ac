//! `Progress`: which changes each system of a simulation has yet to see.
//!
//! Stamps also advance with frames and snapshots, so they are not saved as they are. Only their order against the
//! systems' `since` counts. A stamp's *rank* is how many distinct values of `since` above 0 it has reached.

use crate::access::Access;
use crate::component::ComponentType;
use crate::entity::Entity;
use crate::state::reader::Reader;
use crate::world::World;
use alloc::vec::Vec;
use core::any::TypeId;
use core::sync::atomic::Ordering::Relaxed;

/// Where a world keeps the progress of one system.
#[derive(Clone, Copy)]
pub struct SystemReaders<'a> {
    /// The reader of its bookmark, and the bookmark's place.
    pub schedule: &'a Reader,
    pub index: usize,
    /// Its change reader, of which its readers of events and removals are siblings.
    pub own: &'a Reader,
    pub access: &'a Access,
}

/// The default is that of a system before its first run.
#[derive(Clone, Default)]
pub struct SystemProgress {
    pub since: u32,
    /// The entities that it has skipped while they were disabled, each with the `since` that holds for it.
    pub skipped: Vec<(Entity, u32)>,
}

/// Holders of one component, each with the ranks of its added and its changed stamp.
pub type Marks = Vec<(Entity, u32, u32)>;

/// In ranks. What is left out has rank 0, which only a first run sees.
#[derive(Default)]
pub struct Progress {
    /// One for each of the `SystemReaders`.
    pub systems: Vec<SystemProgress>,
    pub resources: Vec<(TypeId, u32)>,
    pub components: Vec<(ComponentType, Marks)>,
}

impl Progress {
    #[inline]
    pub fn of(world: &World, systems: &[SystemReaders<'_>]) -> Self {
        let since_of =
            |it: &SystemReaders<'_>| world.bookmarks.get(it.schedule).get(it.index).map_or(0, |it| it.load(Relaxed));
        let stamps = Vec::from_iter(systems.iter().map(|system| {
            let (since, skipped) = (since_of(system), world.skipped_rows.get(system.own));
            (since, skipped.map_or_else(Vec::new, |skipped| skipped.get().exceptions(&world.storage, since)))
        }));
        let starts = |(since, skipped): &(u64, Vec<(Entity, u64)>)| {
            Vec::from_iter(skipped.iter().map(|it| it.1).chain([*since]).filter(|&since| since > 0))
        };
        let mut thresholds = Vec::from_iter(stamps.iter().flat_map(starts));
        thresholds.sort_unstable();
        thresholds.dedup();
        let rank = |stamp: u64| thresholds.partition_point(|&since| since <= stamp) as u32;

        let mut progress = Self::default();
        for (since, skipped) in &stamps {
            let skipped = skipped.iter().map(|&(entity, since)| (entity, rank(since))).collect();
            progress.systems.push(SystemProgress { since: rank(*since), skipped });
        }
        let changed = |resource| world.resources.meta(resource).map_or(0, |meta| rank(meta.changed));
        progress.resources.extend(world.resources.persistent().map(|(it, _)| (it, changed(it))).filter(|it| it.1 > 0));
        for id in world.storage.registry().ids() {
            let component = world.storage.registry().get(id);
            let readers =
                systems.iter().zip(&stamps).filter(|(system, _)| system.access.watches(&component.0.identity));
            if let Some(oldest) = readers.flat_map(|(_, stamps)| starts(stamps)).min() {
                let changed = world.storage.changed_since(id, oldest).into_iter();
                let marks = changed
                    .map(|(entity, it)| (entity, if it.added < oldest { 0 } else { rank(it.added) }, rank(it.changed)));
                progress.components.push((component.clone(), marks.collect()));
            }
        }
        progress
    }

    /// Gives the progress to a new world, with which `systems` are registered. Passes over what the world lacks.
    #[inline]
    pub fn resume(self, world: &mut World, systems: &[SystemReaders<'_>]) {
        // Every later write must be new to every system.
        world.storage.advance_stamps(u32::MAX.into());
        for (system, SystemProgress { since, skipped }) in systems.iter().zip(self.systems) {
            world.bookmarks.get(system.schedule)[system.index].store(since.into(), Relaxed);
            if let Some(rows) = world.skipped_rows.get_mut(system.own) {
                let alive = skipped.into_iter().filter(|&(entity, _)| world.storage.find(entity).is_some());
                alive.for_each(|(entity, since)| rows.get_mut().add_exception(entity, since.into()));
            }
        }
        for (resource, _) in Vec::from_iter(world.resources.persistent()) {
            let rank = self.resources.iter().find(|it| it.0 == resource).map_or(0, |it| it.1);
            world.resources.meta_mut(resource).expect("it was just listed").changed = rank.into();
        }
        for (component, marks) in self.components {
            let id = world.storage.registry().id(&component.0.identity);
            marks
                .into_iter()
                .for_each(|(it, added, changed)| world.storage.set_stamps(it, id, added.into(), changed.into()));
        }
    }
}
