//! Start-up, states and observers: as systems, and in the model's terms.

use crate::components::*;
use crate::model::Model;
use ecs_runtime::prelude::*;
use std::collections::VecDeque;

/// Has one observer, so that adjacent triggers are delivered in one loop.
pub struct Poke;
/// Has two observers, and goes on to the liked entity this many more times.
#[derive(serde::Serialize, serde::Deserialize)]
pub struct Strike(pub u64);

const STARTED: u64 = 1;
const ENTERED: u64 = 2;
const LEFT: u64 = 3;
const POKED: u64 = 4;
const STRUCK: u64 = 5;

pub fn add_to(runtime: &mut Runtime) {
    runtime.init_resource::<Journal>().add_state(Phase(0));
    runtime.on_start(|mut journal: ResMut<Journal>| journal.note(STARTED, 0));
    for phase in (0..PHASES).map(Phase) {
        runtime.on_enter(phase, |now: Res<Phase>, mut journal: ResMut<Journal>| journal.note(ENTERED, now.0));
        runtime.on_exit(phase, |now: Res<Phase>, mut journal: ResMut<Journal>| journal.note(LEFT, now.0));
    }
    runtime.observe((poke, shield.run_if(not(in_state(Phase(1)))), strike));
}

fn poke(poke: On<Poke>, mut numbers: Query<&mut Number>, mut journal: ResMut<Journal>, mut commands: Commands) {
    may_panic();
    journal.note(POKED, poke.entity().to_bits());
    if let Ok(number) = numbers.get_mut(poke.entity()) {
        number.0 += 1;
        if number.0 % 5 == 0 {
            commands.trigger(poke.entity(), Strike(2));
        }
    }
}

fn shield(strike: On<Strike, Without<Tag>>) {
    strike.propagate();
}

fn strike(strike: On<Strike>, likes: Query<&Likes>, mut journal: ResMut<Journal>, mut commands: Commands) {
    may_panic();
    journal.note(STRUCK, strike.entity().to_bits() ^ strike.0);
    match likes.get(strike.entity()) {
        Ok(liked) if strike.0 > 0 => commands.trigger(liked.0, Strike(strike.0 - 1)),
        Ok(_) => commands.despawn(strike.entity()),
        Err(_) => {}
    }
}

#[derive(Clone, Default)]
pub struct Reactions {
    pub journal: Journal,
    pub phase: u64,
    pub next_phase: Option<u64>,
    /// From `World::trigger`.
    pub waiting: Vec<(Entity, u64)>,
    has_started: bool,
}

impl Model {
    pub fn start(&mut self) {
        if !std::mem::replace(&mut self.reactions.has_started, true) {
            self.reactions.journal.note(STARTED, 0);
            self.reactions.journal.note(ENTERED, 0);
        }
    }

    /// What a tick does before its first system. `row_order` gives the order of the rows at the start of the tick.
    pub fn begin_tick(&mut self, row_order: &[Entity]) {
        self.start();
        let old = self.reactions.phase;
        if let Some(new) = self.reactions.next_phase.take().filter(|&new| new != old) {
            self.reactions.journal.note(LEFT, old);
            let holders = Vec::from_iter(row_order.iter().filter(|&&row| self.get(row, Kind::Fleeting) == Some(old)));
            holders.into_iter().for_each(|&holder| self.despawn_by_command(holder));
            self.reactions.phase = new;
            self.reactions.journal.note(ENTERED, new);
        }
        std::mem::take(&mut self.reactions.waiting).into_iter().for_each(|(target, more)| self.strike(target, more));
    }

    pub fn despawn_by_command(&mut self, doomed: Entity) {
        self.despawn(vec![doomed]);
        self.settle();
    }

    fn is_observed(&self, target: Entity) -> bool {
        self.contains(target) && self.get(target, Kind::Disabled).is_none()
    }

    pub fn poke(&mut self, target: Entity) {
        if self.is_observed(target) {
            self.reactions.journal.note(POKED, target.to_bits());
            if let Some(number) = self.get(target, Kind::Number) {
                self.write(target, Kind::Number, number + 1);
                if (number + 1) % 5 == 0 {
                    self.strike(target, 2);
                }
            }
        }
    }

    fn strike(&mut self, target: Entity, more: u64) {
        let mut queue = VecDeque::from([(target, more)]);
        while let Some((target, more)) = queue.pop_front() {
            let mut next = Some(target);
            while let Some(target) = next.filter(|&target| self.is_observed(target)) {
                let propagates = self.reactions.phase != 1 && self.get(target, Kind::Tag).is_none();
                next = self.get(target, Kind::ChildOf).map(entity).filter(|_| propagates);
                self.reactions.journal.note(STRUCK, target.to_bits() ^ more);
                match self.get(target, Kind::Likes).map(entity) {
                    Some(liked) if more > 0 => queue.push_back((liked, more - 1)),
                    Some(_) => self.despawn_by_command(target),
                    None => {}
                }
            }
        }
    }
}
