//! The life of one world, its twin and their model.

use crate::compare::{
    assert_consistent_but_for, assert_entity_matches, assert_matches, assert_same_order, assert_totals_match,
};
use crate::components::{Kind, PHASES, Phase, Picked, counted_alive, panics_after};
use crate::edit::{Edit, Foresight, Outcome, Verb, weighted};
use crate::game::{Game, Setup};
use crate::mirror::Mirror;
use crate::model::Model;
use crate::past::{Mark, Past};
use crate::reactions::Strike;
use crate::readers::{LAZY_PERIOD, Topic, Who};
use ecs_runtime::prelude::*;
use ecs_runtime::raw;
use fastrand::Rng;
use std::collections::{BTreeMap, BTreeSet};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Step {
    Call,
    Commands,
    Tick,
    Present,
    Shrink,
    /// Gives an entity the transient `Picked`, or takes it away.
    Pick,
    /// Triggers an event from outside the systems.
    Trigger,
    SetState,
    Compare,
    /// Keeps a snapshot or a checkpoint.
    KeepSnapshot,
    /// Makes a new snapshot out of a kept one.
    DeriveSnapshot,
    DropSnapshots,
    /// Goes on in a fork.
    Fork,
    /// Leaves the twin behind, or comes back to it.
    Branch,
    /// Restores any kept snapshot, which leaves the twin behind.
    Jump,
    /// Rolls back and replays in overlapping frames, as a predicting client does.
    Predict,
    /// Lets user code panic on a wrong branch, and comes back.
    Panic,
    #[cfg(feature = "save")]
    ThroughJson,
    #[cfg(feature = "save")]
    ThroughBinary,
    /// Saves the whole game and loads it, which the twin must not notice.
    #[cfg(feature = "save")]
    Resume,
    #[cfg(feature = "save")]
    Fingerprint,
    /// Sends a delta to the replica.
    #[cfg(feature = "save")]
    Replicate,
    /// Sends a packet to each client.
    #[cfg(feature = "net")]
    Serve,
    /// Plays ticks under an inspector, which must list what they changed.
    #[cfg(feature = "inspect")]
    Inspect,
    #[cfg(feature = "inspect")]
    EditInInspector,
}

const STEPS: &[(Step, u32)] = &[
    (Step::Call, 1_600),
    (Step::Commands, 60),
    (Step::Tick, 60),
    (Step::Present, 25),
    (Step::Shrink, 10),
    (Step::Pick, 60),
    (Step::Trigger, 60),
    (Step::SetState, 20),
    (Step::Compare, 15),
    (Step::KeepSnapshot, 15),
    (Step::DeriveSnapshot, 3),
    (Step::DropSnapshots, 3),
    (Step::Fork, 4),
    (Step::Branch, 25),
    (Step::Jump, 6),
    (Step::Predict, 2),
    (Step::Panic, 20),
    #[cfg(feature = "save")]
    (Step::ThroughJson, 1),
    #[cfg(feature = "save")]
    (Step::ThroughBinary, 2),
    #[cfg(feature = "save")]
    (Step::Resume, 4),
    #[cfg(feature = "save")]
    (Step::Fingerprint, 20),
    #[cfg(feature = "save")]
    (Step::Replicate, 8),
    #[cfg(feature = "net")]
    (Step::Serve, 30),
    #[cfg(feature = "inspect")]
    (Step::Inspect, 1),
    #[cfg(feature = "inspect")]
    (Step::EditInInspector, 4),
];

/// What has been tried, over all episodes.
#[derive(Debug, Default)]
pub struct Tally {
    /// Each step counts once, however many commands, rows or worlds it covers.
    pub operations: u64,
    steps: BTreeMap<Step, u64>,
    /// Only the edits that went through.
    verbs: BTreeMap<Verb, u64>,
    refused: u64,
    gone: u64,
    panics: u64,
    rewinds: u64,
    seen_by_readers: usize,
    most_chunks_in_a_table: usize,
    most_rows_in_a_table: usize,
}

impl Tally {
    /// Fails if the generator has stopped reaching something.
    pub fn assert_thorough(&self) {
        assert_eq!((self.steps.len(), self.verbs.len()), (STEPS.len(), Verb::WEIGHTED.len()), "{self:#?}");
        assert!(
            self.rewinds > 0 && self.refused > 0 && self.panics > 0 && self.gone > 0 && self.seen_by_readers > 0,
            "{self:#?}"
        );
        assert!(self.most_chunks_in_a_table >= 4 && self.most_rows_in_a_table > 4_096, "{self:#?}");
    }

    fn count(&mut self, verb: Verb, outcome: &Outcome) {
        *match outcome {
            Outcome::Done(_) => self.verbs.entry(verb).or_default(),
            Outcome::Refused => &mut self.refused,
            Outcome::Gone => &mut self.gone,
        } += 1;
    }
}

pub struct Episode<'t> {
    rng: Rng,
    length: u32,
    population: u32,
    game: Game,
    twin: Game,
    model: Model,
    /// Where the twin waits, while the world is on a wrong branch.
    junction: Option<Past>,
    snapshots: Vec<Past>,
    /// How many of ten marks are checkpoints rather than snapshots.
    checkpoint_share: u8,
    checkpoints_taken: u64,
    mirror: Option<Mirror>,
    #[cfg(feature = "save")]
    replica: crate::replica::Replica,
    #[cfg(feature = "net")]
    clients: crate::clients::Clients,
    /// Those of these that are alive hold `Picked`.
    picked: BTreeSet<Entity>,
    tally: &'t mut Tally,
}

impl<'t> Episode<'t> {
    pub fn new(seed: u64, tally: &'t mut Tally) -> Self {
        let mut rng = Rng::with_seed(seed);
        let executor = [Executor::Serial, Executor::Parallel, Executor::Parallel, Executor::Adaptive][rng.usize(..4)];
        let setup = Setup { has_hooks: rng.bool(), has_readers: rng.u8(..3) > 0, has_presenter: rng.bool(), executor };
        let (game, twin) =
            (Game::new(setup), Game::new(Setup { has_presenter: false, executor: Executor::Serial, ..setup }));
        // A crowd fills whole chunks of narrow components and of ids, but makes every step slow.
        let (length, population) = if seed % 100 == 7 { (300, 6_000) } else { (2_000, rng.u32(8..160)) };
        let model = Model::new(setup.has_hooks);
        let (junction, snapshots, picked) = Default::default();
        let (checkpoint_share, mirror) = ([0, 7, 10, 10][rng.usize(..4)], rng.bool().then(Mirror::following_rollbacks));
        Self {
            rng,
            length,
            population,
            game,
            twin,
            model,
            junction,
            snapshots,
            checkpoint_share,
            checkpoints_taken: 0,
            mirror,
            #[cfg(feature = "save")]
            replica: crate::replica::Replica::new(),
            #[cfg(feature = "net")]
            clients: crate::clients::Clients::new(),
            picked,
            tally,
        }
    }

    pub fn run(mut self) {
        let (edit, shape) = (self.random_edit(), &crate::perform::SHAPES[self.rng.usize(..4)]);
        self.call(Edit { verb: Verb::SpawnBatch, count: self.population * 3 / 4, shape, ..edit });
        self.compare();
        for _ in 0..self.length {
            let step = weighted(&mut self.rng, STEPS);
            self.take(step);
            self.tally.operations += 1;
            *self.tally.steps.entry(step).or_default() += 1;
        }
        self.come_back();
        self.drop_snapshots();
        self.compare();
    }

    fn take(&mut self, step: Step) {
        match step {
            Step::Call => {
                let edit = self.random_edit();
                self.call(edit);
            }
            Step::Commands => self.commands(),
            Step::Tick => self.tick(),
            Step::Present => _ = self.present(),
            Step::Shrink => self.on_both(|game| game.world_mut().shrink_to_fit()),
            Step::Pick => self.pick(),
            Step::Trigger => {
                let (target, more) = (self.random_edit().entity, self.rng.u64(..4));
                self.on_both(|game| game.world_mut().trigger(target, Strike(more)));
                self.model.reactions.waiting.push((target, more));
            }
            Step::SetState => {
                let next = self.rng.u64(..PHASES);
                self.on_both(|game| game.world_mut().set_state(Phase(next)));
                self.model.reactions.next_phase = Some(next);
            }
            Step::Compare => self.compare(),
            Step::KeepSnapshot => {
                let snapshot = self.snapshot();
                self.keep(snapshot);
            }
            Step::DeriveSnapshot => self.derive_snapshot(),
            Step::DropSnapshots => self.drop_snapshots(),
            Step::Fork => {
                self.replace_world(self.game.world().fork().unwrap());
                self.model.readers.fork();
            }
            Step::Branch if self.junction.is_some() => self.come_back(),
            Step::Branch => self.leave(),
            Step::Jump => {
                if let Some(kept) = self.rng.choice(&self.snapshots).cloned() {
                    self.leave();
                    self.restore(kept);
                }
            }
            Step::Predict => self.predict(),
            Step::Panic => self.panic(),
            #[cfg(feature = "save")]
            Step::ThroughJson => self.save_and_load(Format::Json),
            #[cfg(feature = "save")]
            Step::ThroughBinary => self.save_and_load(Format::Binary),
            #[cfg(feature = "save")]
            Step::Resume => self.resume(),
            #[cfg(feature = "save")]
            Step::Fingerprint => self.compare_fingerprints(),
            #[cfg(feature = "save")]
            Step::Replicate => self.replica.catch_up(self.game.world_mut(), &self.model, &mut self.rng),
            #[cfg(feature = "net")]
            Step::Serve => self.clients.serve(self.game.world_mut(), &self.model, &mut self.rng),
            #[cfg(feature = "inspect")]
            Step::Inspect => self.inspect(),
            #[cfg(feature = "inspect")]
            Step::EditInInspector => self.edit_in_inspector(),
        }
    }

    fn random_edit(&mut self) -> Edit {
        Edit::random(&mut self.rng, &self.model, self.population)
    }

    /// Does `work` on the world, and on the twin unless that is waiting. Both must give the same.
    fn on_both<R: PartialEq + std::fmt::Debug>(&mut self, work: impl Fn(&mut Game) -> R) -> R {
        let result = work(&mut self.game);
        if self.junction.is_none() {
            assert_eq!(result, work(&mut self.twin), "the world and its twin");
        }
        result
    }

    fn call(&mut self, edit: Edit) {
        let expected = self.model.apply(edit, &Foresight::of(&edit, self.game.world()));
        assert_eq!(self.on_both(|game| (edit.shape.perform)(game.world_mut(), edit)), expected, "{edit:?}");
        assert_entity_matches(self.game.world(), &self.model, edit.entity);
        assert_totals_match(self.game.world(), &self.model);
        self.tally.count(edit.verb, &expected);
    }

    fn pick(&mut self) {
        let Some(&entity) = self.rng.choice(self.model.entities.keys()) else { return };
        if self.picked.remove(&entity) {
            assert_eq!(*self.game.world_mut().take::<Picked>(entity).unwrap().0, entity);
        } else {
            self.picked.insert(entity);
            self.game.world_mut().insert(entity, Picked(Box::new(entity))).unwrap();
        }
    }

    /// Forgets the picked entities that have died, and checks the others.
    fn compare_picked(&mut self) {
        let world = self.game.world();
        self.picked.retain(|&entity| world.contains(entity));
        let holders = world.query::<(Entity, &Picked, Has<Disabled>)>();
        assert!(holders.iter().all(|(entity, picked, _)| *picked.0 == entity), "a transient value changed hands");
        assert_eq!(BTreeSet::from_iter(holders.iter().map(|(entity, ..)| entity)), self.picked, "the picked entities");
    }

    fn commands(&mut self) {
        let mut edits =
            Vec::from_iter((0..self.rng.usize(..12)).map(|_| Edit { is_command: true, ..self.random_edit() }));
        edits.retain(|edit| edit.verb.has_command());
        // Commands for one entity get in each other's way.
        for later in 1..edits.len() {
            if self.rng.u8(..3) == 0 {
                edits[later].entity = edits[later - 1].entity;
            }
        }
        let (foresights, applied) = self.on_both(|game| game.apply(&edits));
        let outcomes =
            Vec::from_iter(edits.iter().zip(&foresights).map(|(&edit, ahead)| self.model.apply(edit, ahead)));
        let count = |wanted| outcomes.iter().filter(|&outcome| *outcome == wanted).count();
        assert_eq!(
            (applied.skipped, applied.errors.len()),
            (count(Outcome::Gone), count(Outcome::Refused)),
            "{edits:?}"
        );
        assert_totals_match(self.game.world(), &self.model);
    }

    fn tick(&mut self) {
        let first_rows = Vec::from_iter(self.game.world().query::<Entity>().filter::<Allow<Disabled>>());
        let (seen, rows, recruit) = self.on_both(Game::tick);
        self.tally.seen_by_readers += seen.len();
        assert_eq!(seen.sorted(), self.model.tick(self.game.setup.has_readers, &first_rows, &rows, recruit).sorted());
        assert_totals_match(self.game.world(), &self.model);
    }

    /// Returns the value and the tick of each event that was presented.
    fn present(&mut self) -> Vec<u64> {
        let follows_readers = self.game.setup.has_readers && !self.model.readers.presenter_came_first();
        let (seen, expected) = (self.game.present(), self.model.present());
        let events = seen.get(Who::Presenter, Topic::Events).to_vec();
        self.mirror.iter_mut().for_each(|mirror| mirror.update_and_check(self.game.world_mut(), &self.model));
        // The twin has no frame systems, but a first frame makes the simulation's readers exist.
        if self.junction.is_none() {
            self.twin.present();
        }
        if self.game.setup.has_presenter && follows_readers {
            assert_eq!(seen.sorted(), expected.sorted());
        } else if self.game.setup.has_presenter {
            // With no simulation reader to start from, its backlog depends on what was presented on other branches.
            assert_eq!(seen.sorted().without_backlog(), expected.sorted().without_backlog());
        }
        events
    }

    /// Each frame goes back two ticks and plays three. Only the events of those may reach the presenter.
    fn predict(&mut self) {
        self.leave();
        let mut oldest = self.snapshot();
        for frame in 0..3 {
            let first_tick = oldest.model.tick;
            self.restore(oldest);
            self.tick();
            oldest = self.snapshot();
            (0..2).for_each(|_| self.tick());
            // A tick reader's unread events count as replayed too.
            let slack = if self.game.setup.has_readers { LAZY_PERIOD } else { 0 };
            let is_replayed = |event: &[u64]| event[1] + slack >= first_tick;
            assert!(self.present().chunks(2).all(is_replayed) || frame == 0, "events of earlier frames came again");
        }
    }

    fn panic(&mut self) {
        self.present();
        self.leave();
        self.compare_picked();
        let (edit, calls, route) = (self.random_edit(), self.rng.isize(0..8), self.rng.u8(..5));
        let mark = self.junction.as_ref().unwrap().mark.clone();
        if let (4, Mark::Checkpoint(_, number)) = (route, &mark) {
            self.rescue_checkpoints(*number);
        }
        let has_panicked = panics_after(calls, || match route {
            4 if let Mark::Checkpoint(checkpoint, _) = &mark => {
                drop(self.game.world().snapshot_at(checkpoint).unwrap());
                self.game.world_mut().rewind(checkpoint).unwrap();
            }
            0 => _ = self.game.tick(),
            1 if edit.verb.has_command() => _ = self.game.apply(&[edit, edit]),
            _ => _ = (edit.shape.perform)(self.game.world_mut(), edit),
        });
        self.tally.panics += u64::from(has_panicked);
        self.game.forget_report();
        // A command's relation to a dead target stays if a `clone` panics while it is being removed.
        let is_command = route != 0 && (edit.is_command || route == 1);
        let may_dangle = has_panicked && is_command && !self.model.contains(edit.target);
        assert_consistent_but_for(self.game.world(), may_dangle.then_some(edit.target));
        self.come_back();
    }

    fn compare(&mut self) {
        self.compare_picked();
        let world = self.game.world();
        assert_matches(world, &self.model);
        if self.junction.is_none() {
            assert_same_order(world, self.twin.world());
        }
        for table in raw::tables(world) {
            self.tally.most_chunks_in_a_table = self.tally.most_chunks_in_a_table.max(table.entities().count());
            self.tally.most_rows_in_a_table = self.tally.most_rows_in_a_table.max(table.len());
        }
    }

    fn snapshot(&mut self) -> Past {
        self.checkpoints_taken += 1;
        let mark = match self.rng.u8(..10) < self.checkpoint_share {
            true => Mark::Checkpoint(self.game.world_mut().checkpoint().unwrap(), self.checkpoints_taken),
            false => Mark::Snapshot(self.game.world().snapshot().unwrap()),
        };
        Past { mark, model: self.model.clone() }
    }

    fn keep(&mut self, past: Past) {
        self.snapshots.push(past);
        if self.snapshots.len() > 4 {
            self.snapshots.swap_remove(self.rng.usize(..5)).assert_intact(self.game.world());
        }
    }

    fn derive_snapshot(&mut self) {
        let Some(past) = self.rng.choice(&self.snapshots) else { return };
        let (snapshot, mut model) = (past.snapshot(self.game.world()), past.model.clone());
        let snapshot = raw::copy_pages(&snapshot, |_| self.rng.u8(..4) == 0);
        let edit = Edit::random(&mut self.rng, &model, self.population);
        let expected = model.apply(edit, &Foresight::of(&edit, &snapshot));
        let derived = snapshot.with(|world| {
            assert_eq!((edit.shape.perform)(world, edit), expected, "{edit:?}");
            Ok(())
        });
        self.keep(Past { mark: Mark::Snapshot(derived.unwrap()), model });
    }

    /// With no snapshot or checkpoint left, the values alive are exactly those in the two worlds.
    fn drop_snapshots(&mut self) {
        self.snapshots.drain(..).for_each(|past| past.assert_intact(self.game.world()));
        if self.junction.is_none() {
            #[cfg(feature = "save")]
            drop(std::mem::replace(&mut self.replica, crate::replica::Replica::new()));
            #[cfg(feature = "net")]
            drop(std::mem::replace(&mut self.clients, crate::clients::Clients::new()));
            assert_matches(self.twin.world(), &self.model);
            let kinds = self.model.entities.values().flat_map(|row| row.keys());
            let stored = kinds.filter(|kind| matches!(kind, Kind::Counted | Kind::Keyed | Kind::Burn)).count();
            assert_eq!(counted_alive(), 2 * stored as isize, "the values alive");
        }
    }

    fn leave(&mut self) {
        self.junction = self.junction.take().or_else(|| Some(self.snapshot()));
    }

    fn come_back(&mut self) {
        if let Some(junction) = self.junction.take() {
            self.restore(junction);
            assert_same_order(self.game.world(), self.twin.world());
        }
    }

    /// Makes snapshots of the checkpoints after the one numbered `last_kept`, and returns those.
    fn rescue_checkpoints(&mut self, last_kept: u64) -> Vec<Checkpoint> {
        let kept = self.snapshots.iter_mut().chain(&mut self.junction);
        kept.filter_map(|past| past.rescue(self.game.world(), last_kept)).collect()
    }

    fn replace_world(&mut self, world: World) {
        self.rescue_checkpoints(0);
        *self.game.world_mut() = world;
        self.picked.clear();
        self.mirror.iter_mut().for_each(|mirror| *mirror = Mirror::following_rollbacks());
    }

    fn restore(&mut self, Past { mark, model }: Past) {
        self.compare_picked();
        let lost = self.rescue_checkpoints(if let Mark::Checkpoint(_, number) = mark { number } else { 0 });
        match &mark {
            Mark::Snapshot(snapshot) => self.game.world_mut().restore(snapshot),
            Mark::Checkpoint(checkpoint, _) => {
                self.game.world_mut().rewind(checkpoint).unwrap();
                self.tally.rewinds += 1;
            }
        }
        assert!(lost.iter().all(|lost| self.game.world_mut().rewind(lost) == Err(WorldError::LostCheckpoint)));
        self.compare_picked();
        let abandoned = std::mem::replace(&mut self.model, model);
        self.model.readers.succeed(&abandoned.readers);
    }

    #[cfg(feature = "save")]
    fn resume(&mut self) {
        // Loading makes the readers exist, which the twin's must then do too.
        self.present();
        self.rescue_checkpoints(0);
        // To the systems of a new runtime, earlier snapshots hold no progress.
        let is_new = self.junction.is_none() && self.rng.bool();
        if is_new {
            self.drop_snapshots();
        }
        self.game.resume([Format::Json, Format::Binary][self.rng.usize(..2)], is_new);
        self.picked.clear();
        self.model.readers.succeed(&self.model.readers.clone());
        if is_new {
            self.mirror.iter_mut().for_each(|mirror| *mirror = Mirror::following_rollbacks());
        }
    }

    #[cfg(feature = "inspect")]
    fn inspect(&mut self) {
        let watcher = crate::inspection::Watcher::attach(&self.game.inspect());
        for _ in 0..self.rng.u8(1..6) {
            let before = self.model.clone();
            self.tick();
            watcher.check_changes(&before, &self.model);
        }
        watcher.detach();
        // That frees the history, whose values `counted_alive` would count.
        self.game.inspect();
    }

    #[cfg(feature = "inspect")]
    fn edit_in_inspector(&mut self) {
        let (entity, value) = (self.random_edit().entity, self.rng.u64(..4));
        let kind = [Kind::Number, Kind::Team, Kind::Burn][self.rng.usize(..3)];
        let twin = self.junction.is_none().then(|| self.twin.world_mut());
        crate::inspection::edit(self.game.world_mut(), twin, &mut self.model, (entity, kind, value));
        self.compare();
    }

    /// The world and the twin keep their hashes from call to call, and a fork starts afresh.
    #[cfg(feature = "save")]
    fn compare_fingerprints(&mut self) {
        let fingerprint = |world: &mut World| crate::components::REGISTRY.fingerprint(world).unwrap();
        let kept = self.on_both(|game| fingerprint(game.world_mut()));
        if self.rng.bool() {
            assert_eq!(kept, fingerprint(&mut self.game.world().fork().unwrap()), "kept hashes and fresh ones");
        }
    }

    #[cfg(feature = "save")]
    fn save_and_load(&mut self, format: Format) {
        let (registry, mut file) = (&crate::components::REGISTRY, Vec::new());
        registry.save(self.game.world(), format, &mut file).unwrap();
        let loaded = registry.load(file.as_slice()).unwrap();
        assert_same_order(&loaded, self.game.world());

        let original = if self.junction.is_none() { self.twin.world() } else { self.game.world() };
        assert_eq!(registry.checksum(&loaded).unwrap(), registry.checksum(original).unwrap(), "{format:?}");
        self.replace_world(loaded);
        self.game.add_hooks();
        self.model.readers = Default::default();
        self.model.reactions.waiting.clear();
        if self.junction.is_none() {
            self.twin.restart_readers();
        }
    }
}
