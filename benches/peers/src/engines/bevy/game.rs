use crate::case::*;
use crate::game::*;
use crate::workloads::*;
use bevy_ecs::message::Messages;
use bevy_ecs::prelude::*;
use bevy_ecs::schedule::SingleThreadedExecutor;
use bevy_ecs::system::ScheduleSystem;
use bevy_tasks::{ComputeTaskPool, TaskPoolBuilder};

impl Game for World {
    fn spawn_unit(&mut self, i: usize, mask: usize) -> Entity {
        let mut e = self.spawn(unit(i));
        let mut bits = (0..).map(|bit| mask >> bit & 1 == 1);
        macro_rules! mark { ($($t:ident)*) => {$(if bits.next().unwrap() { e.insert($t); })*}; }
        with_markers!(mark);
        e.id()
    }
    fn set_parent(&mut self, child: Entity, parent: Entity) {
        self.entity_mut(child).insert(ChildOf(parent));
    }
    fn sum_units(&mut self) -> u64 {
        let mut rows = self.query::<(&Global, &Velocity, &Health)>();
        sum(|s| rows.iter(self).for_each(|(g, v, h)| s.row(&[&g.0, &v.0, &[h.0]])))
    }
}

type Nodes<'w, 's> = Query<'w, 's, (&'static Position, &'static mut Global)>;

fn place_recursively(roots: Query<Entity, (With<Global>, Without<ChildOf>)>, tree: Query<&Children>, mut nodes: Nodes) {
    fn descend(e: Entity, above: Global, tree: &Query<&Children>, nodes: &mut Nodes) {
        let Ok((offset, mut global)) = nodes.get_mut(e) else { return };
        let global = place(&mut global, offset, above);
        for &child in tree.get(e).into_iter().flatten() {
            descend(child, global, tree, nodes);
        }
    }
    for root in &roots {
        descend(root, ORIGIN, &tree, &mut nodes);
    }
}

fn despawn_oldest(roots: &Query<(Entity, &Born)>, frame: usize, commands: &mut Commands) {
    for (root, born) in roots {
        if born.0 + SQUAD_FRAMES == frame {
            commands.entity(root).despawn();
        }
    }
}

fn replace_trees_by_id(roots: Query<(Entity, &Born)>, mut frame: Local<usize>, mut commands: Commands) {
    despawn_oldest(&roots, *frame, &mut commands);
    for i in 0..SQUADS_PER_FRAME {
        let root = commands.spawn((unit(i), Born(*frame))).id();
        for _ in 0..2 {
            let turret = commands.spawn((unit(i), M0, ChildOf(root))).id();
            (0..3).for_each(|_| _ = commands.spawn((unit(i), M1, ChildOf(turret))));
        }
    }
    *frame += 1;
}

fn replace_trees_by_bundle(roots: Query<(Entity, &Born)>, mut frame: Local<usize>, mut commands: Commands) {
    despawn_oldest(&roots, *frame, &mut commands);
    for i in 0..SQUADS_PER_FRAME {
        let turret = || (unit(i), M0, children![(unit(i), M1), (unit(i), M1), (unit(i), M1)]);
        commands.spawn((unit(i), Born(*frame), children![turret(), turret()]));
    }
    *frame += 1;
}

#[derive(Message)]
struct Hit(Entity, f32);

#[derive(Resource)]
struct Victims(Vec<Entity>);

fn drop_old_hits(mut hits: ResMut<Messages<Hit>>) {
    hits.update();
}

fn send_hits(victims: Res<Victims>, mut hits: MessageWriter<Hit>) {
    for (i, &victim) in victims.0.iter().enumerate() {
        hits.write(Hit(victim, scalar(i)));
    }
}

fn apply_hits(mut hits: MessageReader<Hit>, mut units: Query<&mut Health>) {
    for hit in hits.read() {
        if let Ok(mut health) = units.get_mut(hit.0) {
            hurt(&mut health, hit.1);
        }
    }
}

#[derive(EntityEvent)]
struct Strike {
    entity: Entity,
    amount: f32,
}

fn strike_by_commands(victims: Res<Victims>, mut commands: Commands) {
    for (i, &entity) in victims.0.iter().enumerate() {
        commands.trigger(Strike { entity, amount: scalar(i) });
    }
}

fn strike_directly(world: &mut World) {
    let victims = std::mem::take(&mut world.resource_mut::<Victims>().0);
    for (i, &entity) in victims.iter().enumerate() {
        world.trigger(Strike { entity, amount: scalar(i) });
    }
    world.resource_mut::<Victims>().0 = victims;
}

fn suffer(strike: On<Strike>, mut units: Query<&mut Health>) {
    if let Ok(mut health) = units.get_mut(strike.entity) {
        hurt(&mut health, strike.amount);
    }
}

fn triggers(scattered: bool, schedule: Schedule) -> Box<dyn Case> {
    let (mut w, victims) = World::with_victims(scattered);
    w.insert_resource(Victims(victims));
    w.add_observer(suffer);
    frames(schedule, w)
}

fn hurt_the_due(units: Query<(&mut Health, &Data)>, mut frame: Local<u32>) {
    *frame += 1;
    let frame = *frame;
    for (mut health, data) in units {
        if is_due(data, frame) {
            hurt(&mut health, 1.0);
        }
    }
}

fn read_changed(changed: Query<&Health, Changed<Health>>) {
    let mut bits = 0;
    for health in changed {
        bits ^= health.0.to_bits();
    }
    std::hint::black_box(bits);
}

fn watch_health(changed: Query<&Health, Changed<Health>>) {
    std::hint::black_box(changed.iter().fold(0, |s, health| health.0.to_bits() ^ s));
}

/// A plain component: reading the target needs no relationship.
#[derive(Component)]
struct Targets(Entity);

type Missiles<'w, 's> = Query<'w, 's, (&'static mut Velocity, &'static Position, &'static Targets)>;

fn steer_by_get(mut missiles: Missiles, units: Query<&Position>) {
    for (mut velocity, position, target) in &mut missiles {
        if let Ok(to) = units.get(target.0) {
            steer(&mut velocity, position, to);
        }
    }
}

fn steer_in_parallel(mut missiles: Missiles, units: Query<&Position>) {
    missiles.par_iter_mut().for_each(|(mut velocity, position, target)| {
        if let Ok(to) = units.get(target.0) {
            steer(&mut velocity, position, to);
        }
    });
}

/// These systems all depend on each other, so the single-threaded executor is the faster one.
pub fn schedule<M>(systems: impl IntoScheduleConfigs<ScheduleSystem, M>) -> Schedule {
    let mut schedule = Schedule::default();
    schedule.set_executor(SingleThreadedExecutor::new());
    schedule.add_systems(systems);
    schedule
}

fn frames(mut schedule: Schedule, world: World) -> Box<dyn Case> {
    case(world, move |w| schedule.run(w), World::sum_units)
}

fn missiles(schedule: Schedule) -> Box<dyn Case> {
    ComputeTaskPool::get_or_init(|| TaskPoolBuilder::new().num_threads(THREADS).build());
    let (mut w, targets) = World::with_targets();
    for (i, target) in targets.into_iter().enumerate() {
        let missile = w.spawn_unit(i, pick(i, 4));
        w.entity_mut(missile).insert(Targets(target));
    }
    frames(schedule, w)
}

pub fn idioms(frame: Frame) -> Vec<Idiom> {
    match frame {
        Frame::Transforms { shape, .. } => vec![idiom("get_mut, Children", move || {
            let (mut schedule, (world, mut moves)) = (schedule(place_recursively), World::with_forest(shape));
            let step = move |w: &mut World| {
                moves.make(w);
                schedule.run(w);
                w.clear_trackers();
            };
            case(world, step, World::sum_units)
        })],
        Frame::SpawnTrees { .. } => {
            let trees = |mut schedule: Schedule| {
                let step = move |w: &mut World| {
                    schedule.run(w);
                    w.clear_trackers();
                };
                case(World::with_units().0, step, World::sum_units)
            };
            vec![
                idiom("ChildOf", move || trees(schedule(replace_trees_by_id))),
                idiom("children!", move || trees(schedule(replace_trees_by_bundle))),
            ]
        }
        Frame::Damage { watched } => vec![idiom("Query::get_mut", move || {
            let (mut w, victims) = World::with_targets();
            w.insert_resource(Victims(victims));
            w.init_resource::<Messages<Hit>>();
            let mut schedule = schedule((drop_old_hits, send_hits, apply_hits).chain());
            if watched {
                schedule.add_systems(watch_health.after(apply_hits));
            }
            frames(schedule, w)
        })],
        Frame::OneInTwenty => {
            vec![idiom("for", || frames(schedule((hurt_the_due, read_changed).chain()), World::with_units().0))]
        }
        Frame::Triggers { scattered } => vec![
            idiom("Commands::trigger", move || triggers(scattered, schedule(strike_by_commands))),
            idiom("World::trigger", move || triggers(scattered, schedule(strike_directly))),
        ],
        Frame::Missiles { via } => {
            let mut idioms = vec![idiom("Query::get", || missiles(schedule(steer_by_get)))];
            // `each` may use threads, so here bevy_ecs may too.
            idioms.extend(via.then(|| idiom("par_iter, Query::get", || missiles(schedule(steer_in_parallel)))));
            idioms
        }
        Frame::WorldGet => vec![idiom("World::get, get_mut", || {
            let (w, ids) = World::with_targets();
            let step = move |w: &mut World| {
                for (&from, &to) in ids.iter().zip(ids.iter().rev()) {
                    let amount = w.get::<Data>(from).unwrap().0;
                    hurt(&mut w.get_mut::<Health>(to).unwrap(), amount);
                }
            };
            case(w, step, World::sum_units)
        })],
    }
}
