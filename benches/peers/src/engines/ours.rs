//! This project's engine, written as users write it: per-entity code, and no casts.

mod battle;
mod game;
pub mod sparse;

use crate::case::*;
use crate::workloads::*;
use ecs_runtime::prelude::*;

impl Basic for World {
    type Id = Entity;
    fn create() -> Self {
        World::new()
    }
    #[inline]
    fn spawn_full(&mut self, i: usize) -> Entity {
        self.spawn(full(i))
    }
    fn spawn_moving(&mut self, i: usize) -> Entity {
        self.spawn(moving(i))
    }
    fn spawn_marked(&mut self, i: usize, mask: usize) {
        let e = self.spawn(Data(scalar(i)));
        let mut bits = (0..).map(|bit| mask >> bit & 1 == 1);
        macro_rules! mark { ($($t:ident)*) => {$(if bits.next().unwrap() { self.insert(e, $t).unwrap(); })*}; }
        with_markers!(mark);
    }
    #[inline]
    fn despawn_one(&mut self, id: Entity) {
        self.despawn(id).unwrap();
    }
    fn sum_full(&mut self) -> u64 {
        let rows = self.query::<(&Position, &Velocity, &Rotation, &Transform)>();
        sum(|s| rows.iter().for_each(|(p, v, r, t)| s.row(&[&p.0, &v.0, &r.0, &t.0])))
    }
    fn sum_moving(&mut self) -> u64 {
        sum(|s| self.query::<(&Position, &Velocity)>().iter().for_each(|(p, v)| s.row(&[&p.0, &v.0])))
    }
    fn sum_data(&mut self) -> u64 {
        sum(|s| self.query::<&Data>().iter().for_each(|d| s.row(&[&[d.0]])))
    }
}

type Motion = (&'static mut Position, &'static Velocity);

fn motion(n: usize, step: impl Fn(Query<Motion>) + 'static) -> Box<dyn Case> {
    case((QueryState::new(), World::with_moving(n).0), move |(q, w)| step(q.query(w)), |(_, w)| w.sum_moving())
}

fn with_26_archetypes() -> World {
    let mut w = World::new();
    macro_rules! fill { ($($t:ident)*) => {$(for i in 0..PER_FRAGMENT { w.spawn(($t(0.0), Data(scalar(i)))); })*}; }
    with_26!(fill);
    w
}

fn fragmented(world: impl Fn() -> World + 'static) -> Vec<Idiom> {
    vec![idiom("QueryState for_each", move || {
        let state = (QueryState::<&mut Data>::new(), world());
        case(state, |(q, w)| q.query(w).iter_mut().for_each(|d| scale(&mut d.0)), |(_, w)| w.sum_data())
    })]
}

fn run((schedule, w): &mut (Schedule, World)) {
    schedule.run(w).unwrap();
}

fn churn() -> Box<dyn Case> {
    let (w, ids) = World::with_moving(N_10K);
    case(
        (w, CommandBuffer::new(), Batches::new(ids, true)),
        |(w, commands, batches)| {
            let batch = batches.next();
            batch.iter().for_each(|&e| commands.despawn(e));
            (0..N_1K).for_each(|i| commands.spawn(moving(i)));
            commands.apply(w);
            // The new entities are the last rows.
            let last = w.query::<Entity>().chunks().last().unwrap();
            batch.copy_from_slice(&last[last.len() - N_1K..]);
        },
        |s| s.0.sum_moving(),
    )
}

fn changed(scattered: bool) -> Box<dyn Case> {
    let mut w = World::new();
    let ids = w.spawn_batch((0..N_100K).map(watched));
    let mut reader = QueryState::<&Watched, Changed<Watched>>::new();
    reader.query(&mut w);
    case(
        (w, QueryState::<&mut Watched>::new(), reader, Batches::new(ids, scattered)),
        |(w, writer, reader, batches)| {
            let mut q = writer.query(w);
            batches.next().iter().for_each(|&e| touch(q.get_mut(e).unwrap()));
            let mut seen = Seen::default();
            reader.query(w).iter().for_each(|x| seen.visit(x));
            seen.finish();
        },
        |(w, ..)| sum(|s| w.query::<&Watched>().iter().for_each(|x| s.row(&[&x.0]))),
    )
}

fn tiny_schedule(executor: Executor) -> Box<dyn Case> {
    let (mut schedule, mut w) = (Schedule::new(), World::new());
    schedule.set_executor(executor);
    macro_rules! fill { ($($t:ident)*) => {$(
        (0..PER_TINY).for_each(|i| _ = w.spawn($t(scalar(i))));
        schedule.add_systems(each(|t: &mut $t| scale(&mut t.0)));
    )*}; }
    with_50!(fill);
    case((schedule, w), run, |(_, w)| {
        let mut s = Sum::default();
        macro_rules! add { ($($t:ident)*) => {$(w.query::<&$t>().iter().for_each(|t| s.row(&[&[t.0]]));)*}; }
        with_50!(add);
        s.0
    })
}

fn five_systems(n: usize) -> Box<dyn Case> {
    let (mut schedule, mut w) = (Schedule::new(), World::new());
    w.spawn_batch((0..n).map(living));
    schedule.add_systems((each(gravity), each(drag), each(integrate), each(wrap), each(regen)));
    case((schedule, w), run, |(_, w)| {
        let rows = w.query::<(&Position, &Velocity, &Health)>();
        sum(|s| rows.iter().for_each(|(p, v, h)| s.row(&[&p.0, &v.0, &[h.0]])))
    })
}

pub fn idioms(workload: Workload) -> Vec<Idiom> {
    match workload {
        Workload::SpawnBatch => {
            vec![idiom("spawn_batch", || spawn_case(|w: &mut World| _ = w.spawn_batch((0..N_10K).map(full))))]
        }
        Workload::IterFor => vec![idiom("QueryState for", || {
            motion(N_10K, |q| {
                for (p, v) in q {
                    integrate(p, v);
                }
            })
        })],
        Workload::IterEach { n } => {
            vec![idiom("for_each", move || motion(n, |mut q| q.iter_mut().for_each(|(p, v)| integrate(p, v))))]
        }
        Workload::Fragmented26 => fragmented(with_26_archetypes),
        Workload::Fragmented1024 => fragmented(World::with_masks),
        Workload::GetRandom => vec![idiom("Query::get", || {
            lookup_case(
                |_: &mut World| QueryState::<&Position>::new(),
                |state, w, ids| {
                    let q = state.query(w);
                    ids.iter().fold(0, |s, &e| read(s, &q.get(e).unwrap().0))
                },
            )
        })],
        Workload::AddRemove { wide } => vec![idiom("insert / remove", move || {
            let mut w = World::new();
            let ids = (0..N_10K).map(|i| if wide { w.spawn(wide_row(i)) } else { w.spawn(position(i)) }).collect();
            add_remove_case(
                w,
                ids,
                |w, ids| ids.iter().enumerate().for_each(|(i, &e)| w.insert(e, velocity(i)).unwrap()),
                |w, ids| ids.iter().for_each(|&e| w.remove::<Velocity>(e).unwrap()),
            )
        })],
        Workload::Churn => vec![idiom("CommandBuffer, ids read back", churn)],
        Workload::Changed { scattered } => vec![idiom("Changed filter", move || changed(scattered))],
        Workload::ScheduleTiny { serial: true } => vec![idiom("each, Serial", || tiny_schedule(Executor::Serial))],
        Workload::ScheduleTiny { serial: false } => vec![idiom("each, Adaptive", || tiny_schedule(Executor::Adaptive))],
        Workload::Schedule5 { n } => vec![idiom("each, Adaptive", move || five_systems(n))],
        Workload::ParHeavy => vec![idiom("par_for_each", || {
            let mut w = World::new();
            w.spawn_batch((0..N_1K).map(full));
            case(w, |w| w.query_mut::<&mut Transform>().par_for_each(heavy), World::sum_full)
        })],
        Workload::Sparse(status) => sparse::idioms(status),
        Workload::Battle { n } => battle::idioms(n),
        Workload::Game(frame) => game::idioms(frame),
        other => common::<World>(other),
    }
}
