//! `View`: which entities a visibility rule lets through, and since when.

use super::journal::{Journal, Record};
use super::stamps::SlotStamps;
use crate::error::{Result, SaveErrorKind};
use ecs_core::__private::saving;
use ecs_core::raw::{self, ComponentType};
use ecs_core::{ChildOf, Entity, EntityRef, Link, World};
use hashbrown::HashMap;

pub(super) enum Rule {
    /// Asked about every entity.
    ByWorld(Box<dyn FnMut(&World, Entity) -> bool + Send>),
    /// Asked about the entities that have changed.
    ByOwnComponents(Box<dyn FnMut(EntityRef<'_>) -> bool + Send>),
}

#[derive(Default)]
pub(super) struct View {
    /// How often `evaluate` has run. The stamps here are such counts.
    pub step: u64,
    /// When each slot's entity came into view or left it, or the target of one of its relations did.
    pub stamps: SlotStamps,
    /// The first step since which nothing has been hidden.
    pub is_complete_since: Option<u64>,
    /// The `Journal::step` at the last `evaluate`.
    journal_step: u64,
    /// The same, or 0 if the rule is new.
    asked_until: u64,
    by_slot: Vec<Slot>,
    visible_count: usize,
}

#[derive(Clone, Copy, Default)]
struct Slot {
    passes_rule: bool,
    /// It passes the rule, and so do all its owners.
    is_visible: bool,
}

impl View {
    pub fn is_visible(&self, slot: u32) -> bool {
        self.by_slot.get(slot as usize).is_some_and(|slot| slot.is_visible)
    }

    /// Whether the rule has been asked since `journal` took its last step.
    pub fn is_current(&self, journal: &Journal) -> bool {
        self.asked_until == journal.step
    }

    /// Makes the next `evaluate` ask about every entity, for a new rule.
    pub fn ask_again(&mut self) {
        self.asked_until = 0;
    }

    /// Brings the view up to date with `journal`, which has recorded `world`. If the rule panics, nothing changes.
    pub fn evaluate(&mut self, rule: &mut Rule, journal: &Journal, world: &World) -> Result<()> {
        let owning = [ComponentType::of::<ChildOf>(), ComponentType::of::<Link>()];
        let [Some(child_of), Some(link)] = owning.map(|component| journal.numbering.number_of(&component)) else {
            return Err(SaveErrorKind::Registration.because(
                "a visibility rule hides children and links with their owners, so the registry can't skip `ChildOf` \
                 or `Link`",
            ));
        };
        let owning = [child_of, link];
        let records = &journal.entities.by_slot;
        self.by_slot.resize(records.len(), Slot::default());
        let changed = journal.entities.stamps.after(self.asked_until);
        let differs = |&(slot, passes): &(u32, bool)| passes != self.by_slot[slot as usize].passes_rule;
        let answers: Vec<(u32, bool)> = match rule {
            Rule::ByWorld(rule) => {
                let ask = |(slot, record): (u32, &Record)| (slot, record.entity.is_some_and(|it| rule(world, it)));
                (0..).zip(records).map(ask).filter(differs).collect()
            }
            Rule::ByOwnComponents(rule) => {
                let ask = |&slot: &u32| (slot, records[slot as usize].entity.is_some_and(|it| rule(world.entity(it))));
                changed.iter().map(ask).filter(differs).collect()
            }
        };
        answers.iter().for_each(|&(slot, passes)| self.by_slot[slot as usize].passes_rule = passes);

        let has_new_owners = |&slot: &u32| {
            let Record { replaced, cells, .. } = &records[slot as usize];
            let stamps = cells.iter().filter(|cell| owning.contains(&cell.component)).map(|cell| cell.stamp);
            stamps.chain([*replaced]).any(|stamp| stamp > self.journal_step)
        };
        let unsettled = answers.into_iter().map(|(slot, _)| slot).chain(changed.into_iter().filter(has_new_owners));
        let settled = self.settle(unsettled.collect(), &owning, journal, world);

        (self.step, self.journal_step, self.asked_until) = (self.step + 1, journal.step, journal.step);
        settled.into_iter().for_each(|(slot, is_visible)| self.set(slot, is_visible, journal, world));
        let is_complete = self.visible_count == world.len();
        self.is_complete_since = is_complete.then(|| self.is_complete_since.unwrap_or(self.step));
        Ok(())
    }

    /// The visibility of the slots in `unvisited`, and of all that they own. An entity's *owners* are its parent, and
    /// the ends if it is a link; `owning` are the numbers of those components. Owners may form a cycle through a link,
    /// so this starts with all visible, and hides from there.
    fn settle(&self, mut unvisited: Vec<u32>, owning: &[u32], journal: &Journal, world: &World) -> HashMap<u32, bool> {
        let owning = Vec::from_iter(owning.iter().map(|&number| journal.numbering.component_type(number)));
        let entity_in = |slot: u32| journal.entities.by_slot[slot as usize].entity;
        let owned_by = |slot: u32| {
            let sources = entity_in(slot).into_iter().flat_map(|owner| raw::sources(world, owner));
            sources.filter(|(relation, _)| owning.contains(relation)).map(|(_, owned)| owned.index())
        };
        let mut settled = HashMap::new();
        while let Some(slot) = unvisited.pop() {
            if settled.insert(slot, true).is_none() {
                unvisited.extend(owned_by(slot));
            }
        }
        let has_hidden_owner = |entity: Entity| {
            let values = owning.iter().filter_map(|&it| Some((it, saving::value(world, entity, it)?)));
            let mut owners = values.flat_map(|(relation, value)| saving::targets(relation, value));
            owners.any(|owner| !settled.contains_key(&owner.index()) && !self.is_visible(owner.index()))
        };
        let is_hidden =
            |&slot: &u32| !self.by_slot[slot as usize].passes_rule || entity_in(slot).is_some_and(has_hidden_owner);
        let mut hidden = Vec::from_iter(settled.keys().copied().filter(is_hidden));
        while let Some(slot) = hidden.pop() {
            if settled.insert(slot, false) == Some(true) {
                hidden.extend(owned_by(slot));
            }
        }
        settled
    }

    fn set(&mut self, slot: u32, is_visible: bool, journal: &Journal, world: &World) {
        if std::mem::replace(&mut self.by_slot[slot as usize].is_visible, is_visible) == is_visible {
            return;
        }
        self.visible_count = if is_visible { self.visible_count + 1 } else { self.visible_count - 1 };
        self.stamps.set(slot, self.step);
        let entity = journal.entities.by_slot[slot as usize].entity;
        for (_, holder) in entity.into_iter().flat_map(|target| raw::sources(world, target)) {
            // A hidden holder is left alone, so that no update tells of it.
            if self.is_visible(holder.index()) {
                self.stamps.set(holder.index(), self.step);
            }
        }
    }
}
