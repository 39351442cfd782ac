use crate::case::*;
use crate::game::Game;
use crate::sparse::*;
use crate::workloads::*;
use ecs_runtime::prelude::*;

/// `Fire` in a table.
#[derive(Clone, Copy, Component)]
struct DenseFire([f32; 3]);

trait AnyFire: Component + Copy {
    fn new(values: [f32; 3]) -> Self;
    fn values(&mut self) -> &mut [f32; 3];
}

macro_rules! any_fire {
    ($($t:ident)*) => {$(
        impl AnyFire for $t {
            #[inline]
            fn new(values: [f32; 3]) -> Self {
                Self(values)
            }
            #[inline]
            fn values(&mut self) -> &mut [f32; 3] {
                &mut self.0
            }
        }
    )*};
}
any_fire!(Fire DenseFire);

fn add_remove<F: AnyFire>(wide: bool) -> Box<dyn Case> {
    let mut w = World::new();
    let ids = (0..N_10K).map(|i| if wide { w.spawn(wide_row(i)) } else { w.spawn(position(i)) }).collect();
    toggle_case(
        (w, ids),
        |w, ids| ids.iter().enumerate().for_each(|(i, &e)| w.insert(e, F::new(velocity(i).0)).unwrap()),
        |w, ids| ids.iter().for_each(|&e| w.remove::<F>(e).unwrap()),
        |w| sum(|s| w.query_mut::<(&Position, &mut F)>().into_iter().for_each(|(p, f)| s.row(&[&p.0, f.values()]))),
    )
}

#[derive(Resource)]
struct Units(Vec<Entity>);

fn ignite<F: AnyFire>(units: Res<Units>, mut frame: Local<usize>, mut commands: Commands) {
    for &unit in ignited(&units.0, *frame) {
        commands.insert(unit, F::new(NEW_FIRE));
    }
    *frame += 1;
}

fn burn_out<F: AnyFire>(burning: Query<(Entity, &mut F, &mut Health)>, mut commands: Commands) {
    for (unit, fire, health) in burning {
        if burn(fire.values(), health) {
            commands.remove::<F>(unit);
        }
    }
}

fn fire<F: AnyFire>() -> Box<dyn Case> {
    let ((mut w, ids), mut schedule) = (fire_units::<World>(), Schedule::new());
    w.insert_resource(Units(ids));
    schedule.add_systems((ignite::<F>, burn_out::<F>));
    case(w, move |w| schedule.run(w).unwrap(), World::sum_units)
}

fn with_holders<F: AnyFire>(holders: usize, n: usize) -> (World, Vec<Entity>) {
    let (mut w, ids) = World::with_moving(n);
    some_of(ids.clone(), holders).into_iter().for_each(|e| w.insert(e, F::new(NEW_FIRE)).unwrap());
    (w, ids)
}

fn holders<F: AnyFire>(holders: usize, n: usize) -> Box<dyn Case> {
    case(
        (QueryState::<(&mut Position, &F)>::new(), with_holders::<F>(holders, n).0),
        |(q, w)| q.query(w).iter_mut().for_each(|(p, &(mut fire))| scorch(p, fire.values())),
        |(_, w)| w.sum_moving(),
    )
}

fn without<F: AnyFire, Filter: QueryFilter>() -> Box<dyn Case> {
    case(
        (QueryState::<super::Motion, Filter>::new(), with_holders::<F>(100, N_1M).0),
        |(q, w)| q.query(w).iter_mut().for_each(|(p, v)| integrate(p, v)),
        |(_, w)| w.sum_moving(),
    )
}

fn move_rows<F: AnyFire>() -> Box<dyn Case> {
    toggle_case(
        with_holders::<F>(N_1K, N_10K),
        |w, ids| ids.iter().enumerate().for_each(|(i, &e)| w.insert(e, rotation(i)).unwrap()),
        |w, ids| ids.iter().for_each(|&e| w.remove::<Rotation>(e).unwrap()),
        |w| sum(|s| w.query::<&Rotation>().iter().for_each(|r| s.row(&[&r.0]))),
    )
}

#[derive(Component, Default)]
#[component(sparse)]
struct SparseMarker<const N: usize>;

#[derive(Component, Default)]
struct DenseMarker<const N: usize>;

type Toggle = fn(&mut World, Entity) -> bool;

/// Returns whether the entity had the marker.
fn toggle<M: Component + Default>(w: &mut World, e: Entity) -> bool {
    let had = w.has::<M>(e);
    if had { w.remove::<M>(e) } else { w.insert(e, M::default()) }.unwrap();
    had
}

macro_rules! toggles_of {
    ($marker:ident) => { toggles_of!($marker: 0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20 21 22 23) };
    ($marker:ident: $($n:literal)*) => { [$(toggle::<$marker<$n>>),*] };
}

fn marker_bytes(markers: [Toggle; MARKERS]) -> Box<dyn Case> {
    let step = move |(w, removals): &mut (World, u64)| {
        let ids = w.fill_moving(MARKED);
        *removals = toggles().filter(|&(entity, marker)| markers[marker](w, ids[entity])).count() as u64;
    };
    case((World::new(), 0), step, |&mut (_, removals)| removals)
}

fn with_markers(markers: [Toggle; MARKERS]) -> World {
    let mut w = World::new();
    for i in 0..MASKS * PER_MASK {
        let (e, mask) = (w.spawn(Data(scalar(i))), i / PER_MASK);
        (0..MARKERS).filter(|bit| mask >> bit & 1 == 1).for_each(|bit| _ = markers[bit](&mut w, e));
    }
    w
}

fn idioms_with<F: AnyFire>(status: Status, markers: [Toggle; MARKERS]) -> Vec<Idiom> {
    vec![match status {
        Status::AddRemove { wide } => idiom("insert / remove", move || add_remove::<F>(wide)),
        Status::Fragmented => return super::fragmented(move || with_markers(markers)),
        Status::Fire => idiom("Commands", fire::<F>),
        Status::Holders { holders: count, n } => idiom("for_each", move || holders::<F>(count, n)),
        Status::Without => idiom("for_each", without::<F, Without<F>>),
        Status::MoveRows => idiom("insert / remove", move_rows::<F>),
        Status::MarkerBytes => idiom("insert / remove", move || marker_bytes(markers)),
    }]
}

pub fn idioms(status: Status) -> Vec<Idiom> {
    idioms_with::<Fire>(status, toggles_of!(SparseMarker))
}

pub fn dense_idioms(workload: Workload) -> Vec<Idiom> {
    let Workload::Sparse(status) = workload else { return Vec::new() };
    idioms_with::<DenseFire>(status, toggles_of!(DenseMarker))
}

pub fn base_idioms(workload: Workload) -> Vec<Idiom> {
    match workload {
        Workload::Sparse(Status::Holders { holders: count, n: N_1M }) => {
            vec![idiom("among 10,000", move || holders::<Fire>(count, N_10K))]
        }
        Workload::Sparse(Status::Without) => vec![idiom("no filter", without::<Fire, ()>)],
        _ => Vec::new(),
    }
}
