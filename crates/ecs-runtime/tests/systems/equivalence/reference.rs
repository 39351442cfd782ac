//! A program as plain loops. It uses a world only to hold values and give out ids, and keeps its own
//! plan, commands, events and change marks, by the rules of the manual.

use super::program::*;
use ecs_runtime::prelude::*;
use std::collections::HashMap;

/// What one reader has had.
#[derive(Clone, Copy, Default)]
struct Progress {
    /// It sees the marks from this moment on.
    since: u64,
    notes: usize,
    removals: usize,
}

/// When a value was added and last changed.
#[derive(Clone, Copy, Default)]
struct Marks {
    added: u64,
    changed: u64,
}

pub struct Reference<'p> {
    program: &'p Program,
    world: World,
    now: u64,
    marks: HashMap<(Entity, usize), Marks>,
    notes: Vec<Note>,
    removals: [Vec<Entity>; 3],
    pending: Vec<Change>,
    progress: Vec<Progress>,
    audited: Progress,
}

impl<'p> Reference<'p> {
    pub fn new(program: &'p Program) -> Self {
        let (marks, notes, removals, pending, audited) = Default::default();
        let progress = vec![Progress::default(); program.systems.len()];
        Self { program, world: program.world(), now: 0, marks, notes, removals, pending, progress, audited }
    }

    pub fn run(&mut self) -> Outcome {
        let Program { systems, groups, .. } = self.program;
        let group_of = |number| groups.iter().position(|group| group.systems.contains(&number)).unwrap();
        let predecessors = |number: usize| {
            let group = &groups[group_of(number)];
            let chained = (group.is_chained && number > group.systems.start).then(|| number - 1);
            systems[number].after.iter().copied().chain(chained)
        };
        let (mut placed, mut unapplied, mut verdicts) = (Vec::new(), Vec::new(), vec![None; groups.len()]);
        while let Some(number) = (0..systems.len())
            .find(|number| !placed.contains(number) && predecessors(*number).all(|earlier| placed.contains(&earlier)))
        {
            placed.push(number);
            let (kind, group) = (systems[number].kind, group_of(number));
            if kind == Kind::Exclusive || predecessors(number).any(|earlier| unapplied.contains(&earlier)) {
                self.apply_commands();
                unapplied.clear();
            }
            if matches!(kind, Kind::Restructure | Kind::Breed) {
                unapplied.push(number);
            }
            if *verdicts[group].get_or_insert_with(|| !groups[group].is_guarded || is_lucky(self.world.resource())) {
                self.run_system(number);
            }
        }
        self.apply_commands();
        Outcome { contents: contents(&self.world), audit: self.audit() }
    }

    fn run_system(&mut self, number: usize) {
        let system = &self.program.systems[number];
        let (writes, reads, progress) = (system.writes, (system.writes + 1) % 3, self.progress[number]);
        self.now += 1;
        match system.kind {
            Kind::SumRemoved => {
                for entity in self.removals[reads].clone().into_iter().skip(progress.removals) {
                    self.add_to_total(entity.to_bits());
                }
            }
            Kind::Listen => {
                for Note(entity, value) in self.notes.clone().into_iter().skip(progress.notes) {
                    self.blend(entity, writes, value);
                }
            }
            Kind::Breed => {
                // An entity without components is as good as reserved: no query here matches it.
                let entity = self.world.spawn(());
                self.pending.extend([
                    Change::Insert { entity, column: writes, value: system.salt },
                    Change::LinkToItself(entity),
                ]);
            }
            Kind::Exclusive => self.add_to_total(self.world.len() as u64),
            _ => {
                for row in contents(&self.world).1 {
                    self.run_row(system, progress.since, row);
                }
            }
        }
        self.progress[number] = self.caught_up(reads);
    }

    fn run_row(&mut self, system: &System, since: u64, (entity, link, is_tagged, values): Row) {
        let System { kind, writes, salt, .. } = *system;
        let reads = (writes + 1) % 3;
        let is_blended = match kind {
            Kind::Mix | Kind::MixInParallel => true,
            Kind::MixTagged => is_tagged,
            Kind::MixUntagged => !is_tagged,
            Kind::MixWithoutSparse => values[2].is_none(),
            Kind::MixSparseOrTagged => values[2].is_some() || is_tagged,
            Kind::MixChanged => self.marks(entity, reads).changed >= since,
            Kind::MixChangedTagged => is_tagged && self.marks(entity, reads).changed >= since,
            Kind::MixAdded => self.marks(entity, reads).added >= since,
            _ => false,
        };
        match (kind, values[writes], values[reads]) {
            (_, _, Some(read)) if is_blended => self.blend(entity, writes, read ^ salt),
            (Kind::Sometimes, Some(written), read) if mix(written, read.unwrap_or(0) ^ salt).is_multiple_of(3) => {
                self.blend(entity, writes, read.unwrap_or(0) ^ salt);
            }
            (Kind::Settle, ..) if self.marks(entity, writes).changed >= since => self.blend(entity, writes, salt),
            (Kind::FollowLink, ..) => {
                if let Some(read) = self.get(link, reads) {
                    self.blend(entity, writes, read ^ salt);
                }
            }
            (Kind::AddTotal, ..) => self.blend(entity, writes, self.world.resource::<Total>().0),
            (Kind::Announce, _, Some(read)) if mix(read, salt).is_multiple_of(4) => self.notes.push(Note(link, read)),
            (Kind::Restructure, _, Some(read)) => {
                self.pending.extend(Change::pick(entity, link, mix(read, salt)));
            }
            (Kind::Sum, _, Some(read)) if self.marks(entity, reads).changed >= since => self.add_to_total(read),
            _ => {}
        }
    }

    fn apply_commands(&mut self) {
        self.now += 1;
        std::mem::take(&mut self.pending).into_iter().for_each(|change| self.apply(change));
    }

    /// A change to an entity that is gone is skipped.
    fn apply(&mut self, change: Change) {
        match change {
            Change::Spawn { link, column, value } => {
                let entity = with_column!(column, C => self.world.spawn((Link(link), C::new(value))));
                self.marks.insert((entity, column), Marks { added: self.now, changed: self.now });
            }
            Change::Insert { entity, column, value } => {
                let added = self.get(entity, column).map_or(self.now, |_| self.marks(entity, column).added);
                self.marks.insert((entity, column), Marks { added, changed: self.now });
                _ = with_column!(column, C => self.world.insert(entity, C::new(value)));
            }
            Change::Remove { entity, column } => {
                self.note_removal(entity, column);
                _ = with_column!(column, C => self.world.remove::<C>(entity));
            }
            Change::LinkToItself(entity) => _ = self.world.insert(entity, Link(entity)),
            Change::Tag(entity) => _ = self.world.insert(entity, Tag),
            Change::Despawn(entity) => {
                (0..3).for_each(|column| self.note_removal(entity, column));
                _ = self.world.despawn(entity);
            }
        }
    }

    fn audit(&mut self) -> Audit {
        let (column, caught_up) = (self.program.audited, self.caught_up(self.program.audited));
        let Progress { since, notes, removals } = std::mem::replace(&mut self.audited, caught_up);
        let rows = contents(&self.world).1;
        let holders = || rows.iter().filter(|row| row.3[column].is_some()).map(|row| row.0);
        Audit {
            added: holders().filter(|&entity| self.marks(entity, column).added >= since).collect(),
            changed: holders().filter(|&entity| self.marks(entity, column).changed >= since).collect(),
            removed: self.removals[column][removals..].to_vec(),
            notes: self.notes[notes..].to_vec(),
        }
    }

    fn caught_up(&self, column: usize) -> Progress {
        Progress { since: self.now + 1, notes: self.notes.len(), removals: self.removals[column].len() }
    }

    fn get(&self, entity: Entity, column: usize) -> Option<u64> {
        with_column!(column, C => self.world.get::<C>(entity).map(|value| value.0))
    }

    fn marks(&self, entity: Entity, column: usize) -> Marks {
        self.marks.get(&(entity, column)).copied().unwrap_or_default()
    }

    /// Mixes `input` into the entity's value, if it has one.
    fn blend(&mut self, entity: Entity, column: usize, input: u64) {
        if let Some(value) = with_column!(column, C => self.world.get_mut::<C>(entity).map(|value| &mut value.0)) {
            *value = mix(*value, input);
            self.marks.entry((entity, column)).or_default().changed = self.now;
        }
    }

    fn add_to_total(&mut self, input: u64) {
        let total = self.world.resource_mut::<Total>();
        total.0 = mix(total.0, input);
    }

    fn note_removal(&mut self, entity: Entity, column: usize) {
        if self.get(entity, column).is_some() {
            self.removals[column].push(entity);
        }
    }
}
