//! The model of the systems in `game`, and of what their readers see.

use crate::components::{Kind, entity};
use crate::model::{Cell, Model};
use ecs_runtime::prelude::Entity;
use std::collections::BTreeMap;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Who {
    /// Runs first in every tick.
    Eager,
    /// Runs last in one tick of [`LAZY_PERIOD`].
    Lazy,
    /// Writes each `Counted` that it sees changed.
    Toucher,
    Presenter,
}

pub const LAZY_PERIOD: u64 = 3;
pub const WATCHED: [Kind; 5] = [Kind::Number, Kind::Counted, Kind::Wide, Kind::Likes, Kind::Burn];

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Topic {
    Added(Kind),
    Changed(Kind),
    Removed(Kind),
    /// The value and then the tick of each.
    Events,
    /// The score, if it changed.
    Score,
}

/// What was seen in one run of a schedule. Empty lists are left out.
#[derive(Debug, Default, PartialEq)]
pub struct Seen(BTreeMap<(Who, Topic), Vec<u64>>);

impl Seen {
    pub fn note(&mut self, who: Who, topic: Topic, items: impl IntoIterator<Item = u64>) {
        let items = Vec::from_iter(items);
        if !items.is_empty() {
            self.0.insert((who, topic), items);
        }
    }

    pub fn get(&self, who: Who, topic: Topic) -> &[u64] {
        self.0.get(&(who, topic)).map_or(&[], Vec::as_slice)
    }

    pub fn len(&self) -> usize {
        self.0.values().map(Vec::len).sum()
    }

    pub fn without_backlog(mut self) -> Self {
        self.0.retain(|(_, topic), _| !matches!(topic, Topic::Events | Topic::Removed(_)));
        self
    }

    /// The model knows the order of events, but not that of rows.
    pub fn sorted(mut self) -> Self {
        self.0.iter_mut().filter(|((_, topic), _)| *topic != Topic::Events).for_each(|(_, items)| items.sort());
        self
    }
}

#[derive(Clone, Default)]
struct Inbox {
    exists: bool,
    last_run: u64,
    /// For each entity that was disabled in its last run, the run before it first skipped that entity.
    skipped: BTreeMap<Entity, u64>,
    events: Vec<[u64; 2]>,
    removals: Vec<(Kind, Entity)>,
    /// Whether a restore carried it into a world whose simulation readers had yet to start, as after a load.
    came_first: bool,
}

impl Inbox {
    /// The last run in which the reader looked at `entity`.
    fn last_look(&self, entity: Entity) -> u64 {
        self.skipped.get(&entity).copied().unwrap_or(self.last_run)
    }
}

/// An inbox for each [`Who`].
#[derive(Clone, Default)]
pub struct Readers([Inbox; 4]);

impl Readers {
    /// Events wait for the first readers; removals don't.
    pub fn post(&mut self, value: u64, tick: u64) {
        self.receivers().for_each(|inbox| inbox.events.push([value, tick]));
    }

    pub fn note_removal(&mut self, entity: Entity, kind: Kind) {
        if WATCHED.contains(&kind) {
            self.receivers().filter(|inbox| inbox.exists).for_each(|inbox| inbox.removals.push((kind, entity)));
        }
    }

    fn receivers(&mut self) -> impl Iterator<Item = &mut Inbox> {
        let [eager, lazy, _, presenter] = &mut self.0;
        [eager, lazy, presenter].into_iter()
    }

    /// The presenter's next run is a first run, from the oldest that some simulation reader hasn't had.
    fn restart_presenter(&mut self, exists: bool) {
        let [eager, lazy, _, presenter] = &mut self.0;
        let events = std::cmp::max_by_key(&eager.events, &lazy.events, |events| events.len()).clone();
        let removals = std::cmp::max_by_key(&eager.removals, &lazy.removals, |removals| removals.len()).clone();
        *presenter = Inbox { exists, events, removals, ..Inbox::default() };
    }

    /// These readers were restored in place of `abandoned`.
    pub fn succeed(&mut self, abandoned: &Self) {
        let exists = abandoned.0[Who::Presenter as usize].exists;
        self.restart_presenter(exists);
        self.0[Who::Presenter as usize].came_first = exists && !self.0[Who::Eager as usize].exists;
    }

    pub fn presenter_came_first(&self) -> bool {
        self.0[Who::Presenter as usize].came_first
    }

    /// A fork has no presenter until one runs on it.
    pub fn fork(&mut self) {
        self.restart_presenter(false);
    }

    /// All of a runtime's readers exist from its first step.
    fn start(&mut self) {
        if !self.0[Who::Presenter as usize].exists {
            self.restart_presenter(true);
        }
        self.0.iter_mut().for_each(|inbox| inbox.exists = true);
    }
}

impl Model {
    /// One tick. `first_rows` gives the row order at its start, `rows` that of the enabled entities for its first
    /// system, and `recruit` the id that the spawner got.
    pub fn tick(&mut self, has_readers: bool, first_rows: &[Entity], rows: &[Entity], recruit: Entity) -> Seen {
        let mut seen = Seen::default();
        self.readers.start();
        self.begin_tick(first_rows);
        self.read(Who::Eager, &mut seen);

        self.update(Kind::Number, |value| value.is_multiple_of(4).then(|| value + 5));
        for &entity in rows {
            if let (None, Some(number)) = (self.get(entity, Kind::Stun), self.get(entity, Kind::Number)) {
                self.write(entity, Kind::Number, number + u64::from(self.get(entity, Kind::Burn).is_some()));
                self.write(entity, Kind::Burn, number);
            }
            if let (Some(_), Some(wide)) = (self.get(entity, Kind::Tag), self.get(entity, Kind::Wide)) {
                self.write(entity, Kind::Wide, wide + 1);
            }
        }
        self.pass_down_and_follow(rows);
        let numbers = Vec::from_iter(rows.iter().filter_map(|&entity| Some((entity, self.get(entity, Kind::Number)?))));
        let due = |period| numbers.iter().filter(move |(_, number)| number % period == 2);
        due(11).for_each(|&(_, number)| self.readers.post(number, self.tick));
        self.touch(&mut seen);
        if self.tick.is_multiple_of(LAZY_PERIOD) {
            self.read(Who::Lazy, &mut seen);
        }

        self.spawn(recruit, vec![(Kind::Number, self.tick), (Kind::Counted, self.tick)]);
        for &(entity, number) in &numbers {
            if number % 3 == 2 {
                self.poke(entity);
            }
            if number % 29 == 2 {
                self.despawn_by_command(entity);
            }
        }
        self.tick += 1;
        if !has_readers {
            seen.0.retain(|&(who, _), _| who == Who::Toucher);
        }
        seen
    }

    fn pass_down_and_follow(&mut self, rows: &[Entity]) {
        let mut parents_first = rows.to_vec();
        parents_first.sort_by_cached_key(|&entity| self.ancestors(entity).count());
        for child in parents_first {
            if let Some(above) = self.number_via(child, Kind::ChildOf).filter(|above| above % 5 == 1) {
                self.write(child, Kind::Number, above + 5);
            }
        }
        for &row in rows {
            self.number_via(row, Kind::Likes).into_iter().for_each(|liked| self.write(row, Kind::Wide, liked));
        }
    }

    /// The `Number` of the entity that the `relation` of `holder` points at, if that is enabled.
    fn number_via(&self, holder: Entity, relation: Kind) -> Option<u64> {
        let target = entity(self.get(holder, relation)?);
        self.get(target, Kind::Number).filter(|_| self.get(target, Kind::Disabled).is_none())
    }

    pub fn present(&mut self) -> Seen {
        let mut seen = Seen::default();
        self.readers.start();
        self.start();
        self.read(Who::Presenter, &mut seen);
        seen
    }

    /// Gives `who` an empty inbox, and returns the old one.
    fn take_inbox(&mut self, who: Who) -> Inbox {
        let inbox = &mut self.readers.0[who as usize];
        let disabled = self.entities.iter().filter(|(_, row)| row.contains_key(&Kind::Disabled));
        let skipped = disabled.map(|(&entity, _)| (entity, inbox.last_look(entity))).collect();
        std::mem::replace(inbox, Inbox { exists: true, last_run: self.clock, skipped, ..Inbox::default() })
    }

    fn changed_for(&self, inbox: &Inbox, kind: Kind) -> Vec<(Entity, Cell)> {
        self.visible(kind).filter(|&(entity, cell)| cell.changed > inbox.last_look(entity)).collect()
    }

    fn touch(&mut self, seen: &mut Seen) {
        let inbox = self.take_inbox(Who::Toucher);
        let changed = self.changed_for(&inbox, Kind::Counted);
        changed.iter().for_each(|&(entity, cell)| self.write(entity, Kind::Counted, cell.value + 1));
        seen.note(Who::Toucher, Topic::Changed(Kind::Counted), changed.iter().map(|(entity, _)| entity.to_bits()));
    }

    fn read(&mut self, who: Who, seen: &mut Seen) {
        let inbox = self.take_inbox(who);
        self.clock += 1;
        for kind in WATCHED {
            let changed = self.changed_for(&inbox, kind);
            let added = changed.iter().filter(|&&(entity, cell)| cell.added > inbox.last_look(entity));
            seen.note(who, Topic::Added(kind), added.map(|(entity, _)| entity.to_bits()));
            seen.note(who, Topic::Changed(kind), changed.iter().map(|(entity, _)| entity.to_bits()));
            let lost = inbox.removals.iter().filter(|&&(lost, _)| lost == kind);
            seen.note(who, Topic::Removed(kind), lost.map(|(_, entity)| entity.to_bits()));
        }
        let keyed = self.changed_for(&inbox, Kind::Keyed);
        seen.note(who, Topic::Changed(Kind::Keyed), keyed.iter().map(|(entity, _)| entity.to_bits()));
        seen.note(who, Topic::Events, inbox.events.into_iter().flatten());
        seen.note(who, Topic::Score, (self.score_changed > inbox.last_run).then_some(self.score));
    }
}
