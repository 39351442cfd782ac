//! What the API promises, as a map of maps. A snapshot of it is a clone.

use crate::components::{Kind, Moment, entity, link_ends};
use crate::edit::{EXCHANGED, Edit, Filter, Foresight, Outcome, Verb, WRITTEN};
use crate::reactions::Reactions;
use crate::readers::Readers;
use ecs_runtime::prelude::Entity;
use std::collections::{BTreeMap, BTreeSet, VecDeque};

#[derive(Clone, Copy, Debug)]
pub struct Cell {
    pub value: u64,
    pub added: u64,
    /// For an indexed component this is also its place in the index.
    pub changed: u64,
}

pub type Row = BTreeMap<Kind, Cell>;

#[derive(Clone)]
enum HookCommand {
    ResetNumber(Entity),
    Despawn(Entity),
}

#[derive(Clone, Default)]
pub struct Model {
    pub entities: BTreeMap<Entity, Row>,
    /// For each slot, the last generation that was alive in it.
    pub generations: Vec<u32>,
    pub score: u64,
    pub score_changed: u64,
    pub hook_sum: u64,
    pub tick: u64,
    /// Goes up between any two changes that can be told apart.
    pub clock: u64,
    pub readers: Readers,
    pub reactions: Reactions,
    has_hooks: bool,
    hook_commands: VecDeque<HookCommand>,
}

impl Model {
    pub fn new(has_hooks: bool) -> Self {
        Self { has_hooks, clock: 1, score_changed: 1, ..Self::default() }
    }

    pub fn get(&self, entity: Entity, kind: Kind) -> Option<u64> {
        Some(self.entities.get(&entity)?.get(&kind)?.value)
    }

    pub fn contains(&self, entity: Entity) -> bool {
        self.entities.contains_key(&entity)
    }

    /// The enabled holders of `kind`.
    pub fn visible(&self, kind: Kind) -> impl Iterator<Item = (Entity, Cell)> {
        let enabled = self.entities.iter().filter(|(_, row)| Filter::All.passes(row, false));
        enabled.filter_map(move |(&entity, row)| Some((entity, *row.get(&kind)?)))
    }

    pub fn ancestors(&self, of: Entity) -> impl Iterator<Item = Entity> {
        let parent = |&child: &Entity| self.get(child, Kind::ChildOf).map(entity);
        std::iter::successors(parent(&of), parent)
    }

    pub fn is_within(&self, entity: Entity, root: Entity) -> bool {
        entity == root || self.ancestors(entity).any(|ancestor| ancestor == root)
    }

    fn tree(&self, root: Entity) -> Vec<Entity> {
        self.entities.keys().copied().filter(|&entity| self.is_within(entity, root)).collect()
    }

    fn matching(&self, filter: Filter, with_disabled: bool) -> Vec<Entity> {
        self.entities.iter().filter(|(_, row)| filter.passes(row, with_disabled)).map(|(&entity, _)| entity).collect()
    }

    pub fn apply(&mut self, edit: Edit, foresight: &Foresight) -> Outcome {
        self.clock += 1;
        let outcome = self.apply_to_world(edit, foresight).unwrap_or_else(|| match self.contains(edit.entity) {
            true => self.apply_to_entity(edit, foresight),
            false => Outcome::Gone,
        });
        self.settle();
        outcome
    }

    /// `None` if the verb needs its entity to be alive.
    fn apply_to_world(&mut self, edit: Edit, foresight: &Foresight) -> Option<Outcome> {
        let (number, mut returned) = (u64::from(edit.number), Vec::new());
        match edit.verb {
            Verb::Spawn | Verb::SpawnBatch => {
                for (place, &id) in (0..).zip(&foresight.ids) {
                    self.spawn(id, edit.nth(place).values());
                    returned.push(id.to_bits());
                }
            }
            Verb::SpawnTree => {
                self.edit_tree(foresight.ids[0], edit, &foresight.ids[1..]);
                returned.push(foresight.ids[0].to_bits());
            }
            Verb::Unlink => {
                let link = self.between(edit.link_kind(), [edit.entity, edit.target]);
                self.despawn(Vec::from_iter(link));
                returned.push(link.is_some().into());
            }
            Verb::InsertAll => {
                let matching = self.matching(edit.filter, false);
                if matching.iter().any(|&entity| self.refuses(entity, edit)) {
                    return Some(Outcome::Refused);
                }
                let dangling = self.dangling(&edit.values());
                matching.iter().for_each(|&entity| self.exchange(entity, &[], edit.values()));
                matching.iter().for_each(|&entity| self.resolve(entity, &dangling));
                returned.push(matching.len() as u64);
            }
            Verb::RemoveAll => {
                let matching = self.matching(edit.filter, edit.shape.kinds.contains(&Kind::Disabled));
                matching.iter().for_each(|&entity| self.exchange(entity, edit.shape.kinds, Vec::new()));
                returned.push(matching.len() as u64);
            }
            Verb::DespawnAll => {
                let matching = self.matching(edit.filter, false);
                returned.push(matching.len() as u64);
                self.despawn(matching);
            }
            Verb::Clear => self.despawn(self.matching(Filter::All, true)),
            Verb::SetScore => (self.score, self.score_changed) = (number, self.clock),
            Verb::WriteEvent => self.readers.post(number, self.tick),
            Verb::GetMut => WRITTEN.into_iter().for_each(|kind| self.write(edit.entity, kind, number)),
            Verb::WriteLoop => self
                .matching(edit.filter, false)
                .into_iter()
                .for_each(|entity| self.write(entity, Kind::Number, number)),
            Verb::WriteOdd => self.update(Kind::Number, |value| (value % 2 == 1).then(|| value - 1)),
            Verb::WriteDynamic => self.update(Kind::Keyed, |_| Some(number)),
            _ => return None,
        }
        Some(Outcome::Done(returned))
    }

    fn apply_to_entity(&mut self, edit: Edit, foresight: &Foresight) -> Outcome {
        let (entity, kinds) = (edit.entity, edit.shape.kinds);
        match edit.verb {
            Verb::Despawn => self.despawn(vec![entity]),
            Verb::Insert | Verb::Exchange | Verb::Build | Verb::InsertTree if self.refuses(entity, edit) => {
                return Outcome::Refused;
            }
            Verb::Insert | Verb::Exchange => {
                self.exchange(entity, if edit.verb == Verb::Insert { &[] } else { &EXCHANGED }, edit.values());
                self.resolve(entity, &self.dangling(&edit.values()));
            }
            Verb::Build => {
                self.edit_in_steps(entity, edit.steps());
                self.resolve(entity, &self.dangling(&edit.values()));
            }
            Verb::Remove => self.exchange(entity, kinds, Vec::new()),
            Verb::Take => {
                let Some(taken) = kinds.iter().map(|&kind| self.get(entity, kind)).collect() else {
                    return Outcome::Refused;
                };
                self.exchange(entity, kinds, Vec::new());
                return Outcome::Done(taken);
            }
            Verb::InsertKeyed => self.put(entity, Kind::Keyed, edit.value(Kind::Keyed)),
            Verb::InsertBytes => self.put(entity, Kind::Bytes, edit.value(Kind::Bytes)),
            Verb::RemoveKeyed => self.remove(entity, Kind::Keyed),
            Verb::RemoveBytes => self.remove(entity, Kind::Bytes),
            Verb::Disable => self.tree(entity).into_iter().for_each(|member| self.put(member, Kind::Disabled, 0)),
            Verb::Enable => self.tree(entity).into_iter().for_each(|member| self.remove(member, Kind::Disabled)),
            Verb::InsertTree => self.edit_tree(entity, edit, &foresight.ids),
            Verb::CloneEntity => return self.clone_tree(foresight, Vec::new(), edit.is_command),
            Verb::SpawnClone => return self.clone_tree(foresight, edit.values(), edit.is_command),
            Verb::Link => return self.link(edit, foresight.ids[0]),
            verb => unreachable!("{verb:?} needs no entity"),
        }
        Outcome::DONE
    }

    fn refuses(&self, entity: Entity, edit: Edit) -> bool {
        let closes_cycle = edit.shape.kinds.contains(&Kind::ChildOf) && self.is_within(edit.target, entity);
        closes_cycle || !edit.is_command && !self.dangling(&edit.values()).is_empty()
    }

    /// The relations among `values` whose targets are dead.
    pub fn dangling(&self, values: &[(Kind, u64)]) -> Vec<Kind> {
        let dangles = |&&(kind, value): &&(Kind, u64)| kind.is_relation() && !self.contains(entity(value));
        values.iter().filter(dangles).map(|&(kind, _)| kind).collect()
    }

    /// The targets of the relations in `dangling` die.
    pub fn resolve(&mut self, holder: Entity, dangling: &[Kind]) {
        if dangling.iter().any(|kind| kind.cascades()) {
            self.despawn(vec![holder]);
        } else {
            dangling.iter().for_each(|&kind| self.remove(holder, kind));
        }
    }

    /// Takes the id that the world chose, if the world was allowed to choose it.
    pub fn admit(&mut self, id: Entity) {
        let index = id.index() as usize;
        if index == self.generations.len() {
            assert_eq!(self.entities.len(), index, "{id} took a new slot while another was free");
            self.generations.push(0);
        }
        let last = std::mem::replace(&mut self.generations[index], id.generation());
        assert!(last < id.generation(), "{id} has been alive before");
        assert!(
            last == 0 || !self.contains(entity(u64::from(last) << 32 | index as u64)),
            "the slot of {id} is in use"
        );
        self.entities.insert(id, Row::new());
        self.clock += 1;
    }

    pub fn spawn(&mut self, id: Entity, values: Vec<(Kind, u64)>) {
        let dangling = self.dangling(&values);
        self.admit(id);
        self.exchange(id, &[], values);
        self.resolve(id, &dangling);
        self.settle();
    }

    pub fn exchange(&mut self, entity: Entity, removed: &[Kind], values: Vec<(Kind, u64)>) {
        self.edit_in_steps(entity, vec![(removed, values)]);
    }

    /// Makes the net change of `steps`. A component that is removed and then inserted is replaced, since its presence
    /// doesn't change.
    fn edit_in_steps(&mut self, entity: Entity, steps: Vec<(&[Kind], Vec<(Kind, u64)>)>) {
        let mut net = BTreeMap::<Kind, Option<u64>>::new();
        for (removed, values) in steps {
            net.extend(removed.iter().map(|&kind| (kind, None)));
            net.extend(values.iter().map(|&(kind, value)| (kind, Some(value))));
            for &(required, value) in values.iter().flat_map(|(kind, _)| kind.requirements()) {
                if net.get(&required).copied().unwrap_or(self.get(entity, required)).is_none() {
                    net.insert(required, Some(value));
                }
            }
        }
        net.iter().filter(|(_, value)| value.is_none()).for_each(|(&kind, _)| self.remove(entity, kind));
        net.into_iter().for_each(|(kind, value)| value.into_iter().for_each(|value| self.put(entity, kind, value)));
    }

    pub fn despawn(&mut self, mut doomed: Vec<Entity>) {
        doomed.retain(|&entity| self.contains(entity));
        while !doomed.is_empty() {
            for &entity in &doomed {
                Kind::ALL.into_iter().for_each(|kind| self.remove(entity, kind));
                self.entities.remove(&entity);
            }
            let dead = BTreeSet::from_iter(doomed.drain(..).map(Entity::to_bits));
            let mut cut = Vec::new();
            for (&holder, row) in &self.entities {
                let dangles = |kind| row.get(&kind).is_some_and(|cell| dead.contains(&cell.value));
                let mut ends = row.get(&Kind::Link).into_iter().flat_map(|link| link_ends(link.value));
                if dangles(Kind::ChildOf) || dangles(Kind::OwnedBy) || ends.any(|end| dead.contains(&end.to_bits())) {
                    doomed.push(holder);
                } else {
                    cut.extend([Kind::Likes, Kind::Follows].map(|kind| dangles(kind).then_some((holder, kind))));
                }
            }
            cut.into_iter().flatten().for_each(|(holder, kind)| self.remove(holder, kind));
        }
    }

    pub fn put(&mut self, entity: Entity, kind: Kind, value: u64) {
        let row = self.entities.get_mut(&entity).unwrap();
        let added = row.get(&kind).map_or(self.clock, |old| old.added);
        match row.insert(kind, Cell { value, added, changed: self.clock }) {
            Some(old) => self.hook(Moment::Replace, entity, kind, old.value),
            None => self.hook(Moment::Add, entity, kind, value),
        }
        self.hook(Moment::Insert, entity, kind, value);
    }

    fn remove(&mut self, entity: Entity, kind: Kind) {
        if let Some(old) = self.entities.get_mut(&entity).unwrap().remove(&kind) {
            self.hook(Moment::Replace, entity, kind, old.value);
            self.hook(Moment::Remove, entity, kind, old.value);
            self.readers.note_removal(entity, kind);
        }
    }

    /// A write in place, which runs no hook.
    pub fn write(&mut self, entity: Entity, kind: Kind, value: u64) {
        if let Some(cell) = self.entities.get_mut(&entity).and_then(|row| row.get_mut(&kind)) {
            (cell.value, cell.changed) = (value, self.clock);
        }
    }

    /// Writes what `change` gives for each enabled holder of `kind`.
    pub fn update(&mut self, kind: Kind, change: impl Fn(u64) -> Option<u64>) {
        let writes =
            Vec::from_iter(self.visible(kind).filter_map(|(entity, cell)| Some((entity, change(cell.value)?))));
        writes.into_iter().for_each(|(entity, value)| self.write(entity, kind, value));
    }

    fn hook(&mut self, moment: Moment, holder: Entity, kind: Kind, value: u64) {
        match (moment, kind) {
            _ if !self.has_hooks => {}
            (Moment::Add, Kind::Tag) => self.hook_commands.push_back(HookCommand::ResetNumber(holder)),
            (Moment::Remove, Kind::Bomb) => self.hook_commands.push_back(HookCommand::Despawn(entity(value))),
            _ if Moment::HOOKED.contains(&kind) => {
                self.hook_sum = self.hook_sum.wrapping_add(moment.token(holder, kind, value));
            }
            _ => {}
        }
    }

    /// Applies the commands of hooks.
    pub fn settle(&mut self) {
        while let Some(command) = self.hook_commands.pop_front() {
            match command {
                HookCommand::ResetNumber(entity) if self.contains(entity) => self.put(entity, Kind::Number, 1),
                HookCommand::ResetNumber(_) => {}
                HookCommand::Despawn(entity) => self.despawn(vec![entity]),
            }
        }
    }
}
