//! The time of keeping a history and of hashing a world, over that of doing it by hand. It prints the tables of
//! `docs/performance.md`. Arguments select the rows whose names contain them.

use bytemuck::{Pod, Zeroable};
use ecs_core::{Checkpoint, Component, Entity, Snapshot, World};
use ecs_save::Registry;
use fastrand::Rng;
use serde::{Deserialize, Serialize};
use std::collections::VecDeque;
use std::hint::black_box;
use std::time::{Duration, Instant};
use xxhash_rust::xxh3::xxh3_64;

const ENTITIES: usize = 200_000;
const TICKS_KEPT: usize = 8;
/// The sides take turns. Each turn is timed over `TICKS_KEPT` ticks, after as many that bring its data into the caches.
const TURNS: usize = 15;

macro_rules! components {
    ($($name:ident)*) => {$(
        #[derive(Component, Clone, Copy, Pod, Zeroable, Serialize, Deserialize)]
        #[repr(C)]
        struct $name([f32; 4]);
    )*};
}
components!(Position Velocity Stats);

#[derive(Component, Clone, Serialize, Deserialize)]
struct Label(String);

fn row(seed: usize) -> (Position, Velocity, Stats) {
    (Position([seed as f32; 4]), Velocity([1.0; 4]), Stats([100.0; 4]))
}

fn label(seed: usize) -> Label {
    Label(format!("the entity numbered {seed:06}"))
}

/// What a tick does.
#[derive(Clone, Copy)]
enum Work {
    /// Writes all three components of this many random entities.
    Write(usize),
    /// Writes the `Position` of this many.
    WritePosition(usize),
    WriteLabel(usize, Strings),
    /// Despawns this many, and spawns as many.
    Replace(usize),
    LoopOverAll,
    LoopOverPosition,
}

/// How the ring that is kept by hand gets its strings.
#[derive(Clone, Copy)]
enum Strings {
    /// By `Vec::clone_from`, for which a derived `Clone` allocates each anew.
    Cloned,
    Reused,
}

impl Work {
    /// How many entities a tick picks.
    fn picks(self) -> usize {
        match self {
            Self::Write(count) | Self::WritePosition(count) | Self::WriteLabel(count, _) | Self::Replace(count) => {
                count
            }
            Self::LoopOverAll | Self::LoopOverPosition => 0,
        }
    }
}

/// What follows the work of a tick.
#[derive(Clone, Copy, PartialEq)]
enum Record {
    Checkpoint,
    Snapshot,
    Fingerprint,
    Checksum,
    Nothing,
}

trait Side {
    /// Picks the entities of the next `TICKS_KEPT` ticks, which is no part of their time.
    fn pick(&mut self);

    fn tick(&mut self);
}

#[derive(Clone, Default)]
struct Columns {
    positions: Vec<Position>,
    velocities: Vec<Velocity>,
    stats: Vec<Stats>,
    labels: Vec<Label>,
}

struct ByHand {
    work: Work,
    hashes: bool,
    rng: Rng,
    picked: Vec<usize>,
    now: Columns,
    ring: VecDeque<Columns>,
}

impl ByHand {
    fn new(work: Work, entities: usize, hashes: bool) -> Self {
        let mut now = Columns::default();
        match work {
            Work::WriteLabel(..) => now.labels = (0..entities).map(label).collect(),
            _ => (now.positions, now.velocities, now.stats) = (0..entities).map(row).collect(),
        }
        Self {
            work,
            hashes,
            picked: Vec::new(),
            rng: Rng::with_seed(1),
            ring: vec![now.clone(); TICKS_KEPT].into(),
            now,
        }
    }
}

impl Side for ByHand {
    fn pick(&mut self) {
        let entities = self.now.positions.len().max(self.now.labels.len());
        self.picked = (0..self.work.picks() * TICKS_KEPT).map(|_| self.rng.usize(..entities)).collect();
    }

    fn tick(&mut self) {
        let Columns { positions, velocities, stats, labels } = &mut self.now;
        let picked = self.picked.drain(self.picked.len() - self.work.picks()..);
        match self.work {
            Work::Write(_) => picked.for_each(|it| {
                positions[it].0[0] += 1.0;
                velocities[it].0[0] += 1.0;
                stats[it].0[0] += 1.0;
            }),
            Work::WritePosition(_) => picked.for_each(|it| positions[it].0[0] += 1.0),
            Work::WriteLabel(..) => picked.for_each(|it| labels[it] = label(it + 1)),
            Work::Replace(_) => picked.for_each(|it| (positions[it], velocities[it], stats[it]) = row(it)),
            Work::LoopOverAll => {
                let rows = positions.iter_mut().zip(velocities.iter_mut()).zip(stats.iter_mut());
                rows.for_each(|((position, velocity), stats)| advance(position, velocity, stats));
            }
            Work::LoopOverPosition => positions.iter_mut().for_each(drift),
        }
        if self.hashes {
            let columns =
                [bytemuck::cast_slice(positions), bytemuck::cast_slice(velocities), bytemuck::cast_slice(stats)];
            black_box(columns.map(xxh3_64));
        } else {
            self.ring.rotate_left(1);
            let kept = self.ring.back_mut().expect("the ring isn't empty");
            kept.positions.clone_from(positions);
            kept.velocities.clone_from(velocities);
            kept.stats.clone_from(stats);
            match self.work {
                Work::WriteLabel(_, Strings::Reused) => {
                    kept.labels.iter_mut().zip(labels).for_each(|(kept, label)| kept.0.clone_from(&label.0))
                }
                _ => kept.labels.clone_from(labels),
            }
        }
    }
}

fn drift(position: &mut Position) {
    position.0 = position.0.map(|it| it + 1.0);
}

fn advance(position: &mut Position, velocity: &mut Velocity, stats: &mut Stats) {
    position.0 = std::array::from_fn(|axis| position.0[axis] + velocity.0[axis]);
    velocity.0 = velocity.0.map(|it| it + 0.5);
    stats.0 = stats.0.map(|it| it - 1.0);
}

struct Ours {
    work: Work,
    record: Record,
    rng: Rng,
    world: World,
    ids: Vec<Entity>,
    /// Each with its place in `ids`.
    picked: Vec<(Entity, usize)>,
    registry: Registry,
    checkpoints: VecDeque<Checkpoint>,
    snapshots: VecDeque<Snapshot>,
}

impl Ours {
    fn new(work: Work, entities: usize, record: Record) -> Self {
        let (mut world, mut registry) = (World::new(), Registry::new());
        registry.component::<Position>("position").component::<Velocity>("velocity").component::<Stats>("stats");
        let ids = match work {
            Work::WriteLabel(..) => world.spawn_batch((0..entities).map(label)),
            _ => world.spawn_batch((0..entities).map(row)),
        };
        let (checkpoints, snapshots) = Default::default();
        Self { work, record, rng: Rng::with_seed(1), world, ids, picked: Vec::new(), registry, checkpoints, snapshots }
    }
}

impl Side for Ours {
    fn pick(&mut self) {
        let places = (0..self.work.picks() * TICKS_KEPT).map(|_| self.rng.usize(..self.ids.len()));
        self.picked = places.map(|place| (self.ids[place], place)).collect();
    }

    fn tick(&mut self) {
        let Self { world, ids, .. } = self;
        let picked = self.picked.drain(self.picked.len() - self.work.picks()..);
        match self.work {
            Work::Write(_) => picked.for_each(|(entity, _)| {
                world.get_mut::<Position>(entity).unwrap().0[0] += 1.0;
                world.get_mut::<Velocity>(entity).unwrap().0[0] += 1.0;
                world.get_mut::<Stats>(entity).unwrap().0[0] += 1.0;
            }),
            Work::WritePosition(_) => picked.for_each(|(it, _)| world.get_mut::<Position>(it).unwrap().0[0] += 1.0),
            Work::WriteLabel(..) => picked.for_each(|(it, place)| *world.get_mut(it).unwrap() = label(place + 1)),
            Work::Replace(_) => picked.for_each(|(_, place)| {
                world.despawn(ids[place]).unwrap();
                ids[place] = world.spawn(row(place));
            }),
            Work::LoopOverAll => {
                let rows = world.query_mut::<(&mut Position, &mut Velocity, &mut Stats)>();
                rows.into_iter().for_each(|(position, velocity, stats)| advance(position, velocity, stats));
            }
            Work::LoopOverPosition => world.query_mut::<&mut Position>().into_iter().for_each(drift),
        }
        match self.record {
            Record::Checkpoint => keep(&mut self.checkpoints, world.checkpoint().unwrap()),
            Record::Snapshot => keep(&mut self.snapshots, world.snapshot().unwrap()),
            Record::Fingerprint => _ = black_box(self.registry.fingerprint(world).unwrap()),
            Record::Checksum => _ = black_box(self.registry.checksum(world).unwrap()),
            Record::Nothing => {}
        }
    }
}

fn keep<T>(ring: &mut VecDeque<T>, newest: T) {
    ring.push_back(newest);
    if ring.len() > TICKS_KEPT {
        ring.pop_front();
    }
}

/// For each side, the median time of a tick in microseconds.
fn measure<const N: usize>(mut sides: [&mut dyn Side; N]) -> [f64; N] {
    let mut times = [(); N].map(|()| Vec::<Duration>::new());
    for _ in 0..TURNS {
        for (side, times) in sides.iter_mut().zip(&mut times) {
            side.pick();
            (0..TICKS_KEPT).for_each(|_| side.tick());
            side.pick();
            let start = Instant::now();
            (0..TICKS_KEPT).for_each(|_| side.tick());
            times.push(start.elapsed());
        }
    }
    times.map(|mut times| {
        times.sort();
        times[TURNS / 2].as_secs_f64() * 1e6 / TICKS_KEPT as f64
    })
}

fn main() {
    let wanted = Vec::from_iter(std::env::args().skip(1).filter(|argument| !argument.starts_with('-')));
    let (history, hashing) = ([Record::Checkpoint, Record::Snapshot], [Record::Fingerprint, Record::Checksum]);
    let cases = [
        ("0.1% of the entities written at random", Work::Write(200), ENTITIES, history),
        ("1% written", Work::Write(2_000), ENTITIES, history),
        ("10% written", Work::Write(20_000), ENTITIES, history),
        ("every row, by a loop", Work::LoopOverAll, ENTITIES, history),
        ("0.1% despawned and replaced", Work::Replace(200), ENTITIES, history),
        ("100 of 50,000 `String`s written", Work::WriteLabel(100, Strings::Cloned), 50_000, history),
        ("the same, where the ring reuses each `String`", Work::WriteLabel(100, Strings::Reused), 50_000, history),
        ("hashing, after 0.1% of a column was written", Work::WritePosition(200), ENTITIES, hashing),
        ("hashing, after a whole column was", Work::LoopOverPosition, ENTITIES, hashing),
    ];
    let cases = cases.into_iter().filter(|case| wanted.is_empty() || wanted.iter().any(|it| case.0.contains(it)));

    println!(
        "| In each tick | By hand, µs | `checkpoint`, `fingerprint` | `snapshot`, `checksum` |\n|---|--:|--:|--:|"
    );
    for (name, work, entities, records) in cases.clone() {
        let [mut new, mut whole] = records.map(|record| Ours::new(work, entities, record));
        let [by_hand, new, whole] =
            measure([&mut ByHand::new(work, entities, records == hashing), &mut new, &mut whole]);
        println!("| {name} | {by_hand:.0} | {:.2} | {:.2} |", new / by_hand, whole / by_hand);
    }
    println!(
        "\n| The same writes | µs | With ten times the entities | The writes alone, µs | With ten times |\n\
         |---|--:|--:|--:|--:|"
    );
    for (name, work, entities, [record, _]) in cases.filter(|case| {
        !matches!(case.1, Work::LoopOverAll | Work::LoopOverPosition | Work::WriteLabel(_, Strings::Reused))
    }) {
        let [mut small, mut large, mut bare_small, mut bare_large] =
            [(1, record), (10, record), (1, Record::Nothing), (10, Record::Nothing)]
                .map(|(scale, it)| Ours::new(work, entities * scale, it));
        let [small, large, bare_small, bare_large] =
            measure([&mut small, &mut large, &mut bare_small, &mut bare_large]);
        println!("| {name} | {small:.0} | {:.1} | {bare_small:.0} | {:.1} |", large / small, bare_large / bare_small);
    }
}
