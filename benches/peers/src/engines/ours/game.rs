use crate::case::*;
use crate::game::*;
use crate::workloads::*;
use ecs_runtime::prelude::*;

impl Game for World {
    fn spawn_unit(&mut self, i: usize, mask: usize) -> Entity {
        let e = self.spawn(unit(i));
        let mut bits = (0..).map(|bit| mask >> bit & 1 == 1);
        macro_rules! mark { ($($t:ident)*) => {$(if bits.next().unwrap() { self.insert(e, $t).unwrap(); })*}; }
        with_markers!(mark);
        e
    }
    fn set_parent(&mut self, child: Entity, parent: Entity) {
        self.insert(child, ChildOf(parent)).unwrap();
    }
    fn sum_units(&mut self) -> u64 {
        let rows = self.query::<(&Global, &Velocity, &Health)>();
        sum(|s| rows.iter().for_each(|(g, v, h)| s.row(&[&g.0, &v.0, &[h.0]])))
    }
}

type Nodes<'w> = Query<'w, (&'static Position, &'static mut Global)>;

fn place_recursively(roots: Query<Entity, Without<ChildOf>>, children: Lookup<ChildOf>, mut nodes: Nodes) {
    fn descend(e: Entity, above: Global, children: &Lookup<ChildOf>, nodes: &mut Nodes) {
        let Ok((offset, global)) = nodes.get_mut(e) else { return };
        let global = place(global, offset, above);
        for child in children.find(&ChildOf(e)) {
            descend(child, global, children, nodes);
        }
    }
    for root in &roots {
        descend(root, ORIGIN, &children, &mut nodes);
    }
}

fn place_by_tree(mut tree: Tree<(&Position, &mut Global)>) {
    tree.propagate(|(offset, global), parent| _ = place(global, offset, parent.map_or(ORIGIN, |(_, above)| *above)));
}

fn despawn_oldest(roots: &Query<(Entity, &Born)>, frame: usize, commands: &mut CommandBuffer) {
    for (root, born) in roots {
        if born.0 + SQUAD_FRAMES == frame {
            commands.despawn(root);
        }
    }
}

fn replace_trees_by_bundle(roots: Query<(Entity, &Born)>, mut frame: Local<usize>, mut commands: Commands) {
    despawn_oldest(&roots, *frame, &mut commands);
    for i in 0..SQUADS_PER_FRAME {
        let turret = || (unit(i), M0, child((unit(i), M1)), child((unit(i), M1)), child((unit(i), M1)));
        commands.spawn((unit(i), Born(*frame), child(turret()), child(turret())));
    }
    *frame += 1;
}

fn replace_trees_by_id(roots: Query<(Entity, &Born)>, mut frame: Local<usize>, mut spawner: Spawner) {
    despawn_oldest(&roots, *frame, &mut spawner);
    for i in 0..SQUADS_PER_FRAME {
        let root = spawner.spawn((unit(i), Born(*frame)));
        for _ in 0..2 {
            let turret = spawner.spawn((unit(i), M0, ChildOf(root)));
            (0..3).for_each(|_| _ = spawner.spawn((unit(i), M1, ChildOf(turret))));
        }
    }
    *frame += 1;
}

#[derive(Clone)]
struct Hit(Entity, f32);

#[derive(Resource)]
struct Victims(Vec<Entity>);

fn send_hits(victims: Res<Victims>, mut hits: EventWriter<Hit>) {
    for (i, &victim) in victims.0.iter().enumerate() {
        hits.write(Hit(victim, scalar(i)));
    }
}

fn apply_hits(mut hits: EventReader<Hit>, mut units: Query<&mut Health>) {
    for hit in hits.read() {
        if let Ok(health) = units.get_mut(hit.0) {
            hurt(health, hit.1);
        }
    }
}

struct Strike(f32);

fn strike(victims: Res<Victims>, mut commands: Commands) {
    for (i, &victim) in victims.0.iter().enumerate() {
        commands.trigger(victim, Strike(scalar(i)));
    }
}

fn suffer(strike: On<Strike>, mut units: Query<&mut Health>) {
    if let Ok(health) = units.get_mut(strike.entity()) {
        hurt(health, strike.0);
    }
}

fn hurt_the_due(units: Query<(Mut<Health>, &Data)>, mut frame: Local<u32>) {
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

#[derive(Clone, Copy, Component)]
#[component(relation)]
struct Targets(Entity);

fn steer_by_get(missiles: Query<(&mut Velocity, &Position, &Targets)>, units: Query<&Position>) {
    for (velocity, position, target) in missiles {
        if let Ok(to) = units.get(target.0) {
            steer(velocity, position, to);
        }
    }
}

fn steer_via(velocity: &mut Velocity, position: &Position, to: Via<Targets, &Position>) {
    steer(velocity, position, &to);
}

fn schedule<M>(systems: impl IntoSystems<M>) -> Schedule {
    let mut schedule = Schedule::new();
    schedule.add_systems(systems);
    schedule
}

fn frames(mut schedule: Schedule, world: World) -> Box<dyn Case> {
    case(world, move |w| schedule.run(w).unwrap(), World::sum_units)
}

fn transforms(shape: Shape, mut schedule: Schedule) -> Box<dyn Case> {
    let (world, mut moves) = World::with_forest(shape);
    let step = move |w: &mut World| {
        moves.make(w);
        schedule.run(w).unwrap();
    };
    case(world, step, World::sum_units)
}

fn missiles(schedule: Schedule) -> Box<dyn Case> {
    let (mut w, targets) = World::with_targets();
    for (i, target) in targets.into_iter().enumerate() {
        let missile = w.spawn_unit(i, pick(i, 4));
        w.insert(missile, Targets(target)).unwrap();
    }
    frames(schedule, w)
}

pub fn idioms(frame: Frame) -> Vec<Idiom> {
    vec![match frame {
        Frame::Transforms { shape, recursive: true } => {
            idiom("get_mut, find", move || transforms(shape, schedule(place_recursively)))
        }
        Frame::Transforms { shape, .. } => idiom("Tree", move || transforms(shape, schedule(place_by_tree))),
        Frame::SpawnTrees { by_id: false } => {
            idiom("Commands, child", || frames(schedule(replace_trees_by_bundle), World::with_units().0))
        }
        Frame::SpawnTrees { by_id: true } => {
            idiom("Spawner, ChildOf", || frames(schedule(replace_trees_by_id), World::with_units().0))
        }
        Frame::Damage { watched } => idiom("Query::get_mut", move || {
            let (mut w, victims) = World::with_targets();
            w.insert_resource(Victims(victims));
            let mut schedule = schedule((send_hits, apply_hits).chain());
            if watched {
                schedule.add_systems(watch_health.after(apply_hits));
            }
            frames(schedule, w)
        }),
        Frame::OneInTwenty => {
            idiom("for", || frames(schedule((hurt_the_due, read_changed).chain()), World::with_units().0))
        }
        Frame::Triggers { scattered } => idiom("Commands::trigger", move || {
            let (mut w, victims) = World::with_victims(scattered);
            w.insert_resource(Victims(victims));
            let mut schedule = schedule(strike);
            schedule.observe(suffer);
            frames(schedule, w)
        }),
        Frame::Missiles { via: true } => idiom("Via", || missiles(schedule(each(steer_via)))),
        Frame::Missiles { via: false } => idiom("Query::get", || missiles(schedule(steer_by_get))),
        Frame::WorldGet => idiom("World::get, get_mut", || {
            let (w, ids) = World::with_targets();
            let step = move |w: &mut World| {
                for (&from, &to) in ids.iter().zip(ids.iter().rev()) {
                    let amount = w.get::<Data>(from).unwrap().0;
                    hurt(w.get_mut::<Health>(to).unwrap(), amount);
                }
            };
            case(w, step, World::sum_units)
        }),
    }]
}
