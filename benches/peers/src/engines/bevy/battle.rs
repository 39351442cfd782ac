//! The whole game as Bevy's guides teach it, with plain `for` loops, on each of its executors.

use crate::battle::{self as rules, *};
use crate::case::*;
use crate::game::pick;
use crate::workloads::{self, Position, Velocity};
use bevy_ecs::message::Messages;
use bevy_ecs::prelude::*;
use bevy_ecs::schedule::SingleThreadedExecutor;

#[derive(Component)]
struct Target(Entity);
#[derive(Component)]
#[component(storage = "SparseSet")]
struct Burning(u32);
#[derive(Component)]
#[component(storage = "SparseSet")]
struct Slowed(u32);
#[derive(Component)]
#[component(storage = "SparseSet")]
struct Stunned(u32);

#[derive(Resource, Default)]
struct Frame(u32);
/// The units by `Number`.
#[derive(Resource)]
struct Roster(Vec<Entity>);
#[derive(Resource)]
struct Map([u32; MAP_CELLS]);
#[derive(Resource, Default)]
struct Popped(u64);
#[derive(Resource, Default)]
struct DamageDealt(u64);
#[derive(Resource, Default)]
struct Arrivals(u64);

#[derive(Message)]
struct Hit {
    target: Entity,
    damage: i32,
    kind: HitKind,
}
#[derive(Message)]
struct Fell(Number);
#[derive(EntityEvent)]
struct Punched {
    entity: Entity,
    by: Entity,
}
#[derive(EntityEvent)]
struct Died {
    entity: Entity,
}

fn count_frames(mut frame: ResMut<Frame>) {
    frame.0 += 1;
}

fn think(units: Query<(&mut Brain, &Number, &mut Target)>, roster: Res<Roster>, frame: Res<Frame>) {
    for (mut brain, number, mut target) in units {
        if let Some(chosen) = rules::think(&mut brain, number, frame.0, roster.0.len()) {
            target.0 = roster.0[chosen];
        }
    }
}

fn chase(units: Query<(&mut Steering, &Position, &Target)>, positions: Query<&Position>) {
    for (mut steering, position, target) in units {
        steering.0 = positions.get(target.0).map_or([0.0; 3], |to| towards(position, to, 40.0));
    }
}

fn flee(cowards: Query<(&mut Steering, &Life), With<Coward>>) {
    for (mut steering, life) in cowards {
        if is_afraid(life) {
            turn_back(&mut steering);
        }
    }
}

fn hover(fliers: Query<(&mut Steering, &Position), With<Flying>>) {
    for (mut steering, position) in fliers {
        rules::hover(&mut steering, position);
    }
}

fn accelerate(units: Query<(&mut Velocity, &Steering, Has<Slowed>), Without<Stunned>>) {
    for (mut velocity, steering, is_slowed) in units {
        rules::accelerate(&mut velocity, steering, is_slowed);
    }
}

fn home(missiles: Query<(&mut Velocity, &Position, &Target), With<Missile>>, positions: Query<&Position>) {
    for (mut velocity, position, target) in missiles {
        if let Ok(to) = positions.get(target.0) {
            velocity.0 = towards(position, to, 80.0);
        }
    }
}

fn fall(sparks: Query<&mut Velocity, With<Spark>>) {
    for mut velocity in sparks {
        rules::fall(&mut velocity);
    }
}

fn drag(bodies: Query<&mut Velocity>) {
    for mut velocity in bodies {
        workloads::drag(&mut velocity);
    }
}

fn limit_speed(bodies: Query<&mut Velocity>) {
    for mut velocity in bodies {
        rules::limit_speed(&mut velocity);
    }
}

fn fly(bodies: Query<(&mut Position, &Velocity)>) {
    for (mut position, velocity) in bodies {
        workloads::integrate(&mut position, velocity);
    }
}

fn wrap(bodies: Query<&mut Position, With<Velocity>>) {
    for mut position in bodies {
        workloads::wrap(&mut position);
    }
}

fn face(units: Query<(&mut Heading, &Velocity)>) {
    for (mut heading, velocity) in units {
        rules::face(&mut heading, velocity);
    }
}

fn spin(turrets: Query<(&mut Heading, &Spin)>) {
    for (mut heading, spin) in turrets {
        heading.0 = rotated(heading.0, spin.0);
    }
}

type Nodes<'w, 's> = Query<'w, 's, (&'static Position, &'static Heading, &'static mut Placement), With<ChildOf>>;
type Roots<'w, 's> = Query<
    'w,
    's,
    (&'static Position, &'static Heading, &'static mut Placement, Option<&'static Children>),
    Without<ChildOf>,
>;

fn place(roots: Roots, tree: Query<&Children>, mut nodes: Nodes) {
    fn descend(children: Option<&Children>, above: Placement, tree: &Query<&Children>, nodes: &mut Nodes) {
        for &child in children.into_iter().flatten() {
            if let Ok((position, heading, mut placement)) = nodes.get_mut(child) {
                *placement = placed(position, heading, &above);
                descend(tree.get(child).ok(), *placement, tree, nodes);
            }
        }
    }
    for (position, heading, mut placement, children) in roots {
        *placement = placed(position, heading, &ROOT);
        descend(children, *placement, &tree, &mut nodes);
    }
}

fn bound(shapes: Query<(&mut Bounds, &Placement, &Radius)>) {
    for (mut bounds, placement, radius) in shapes {
        *bounds = rules::bounds(placement, radius);
    }
}

fn cull(shapes: Query<(&mut Visible, &Bounds), Without<Hidden>>, frame: Res<Frame>) {
    for (mut visible, bounds) in shapes {
        visible.set_if_neq(in_view(bounds, frame.0));
    }
}

fn count_popped(shapes: Query<&Visible, Changed<Visible>>, mut popped: ResMut<Popped>) {
    for visible in shapes {
        popped.0 += u64::from(visible.0);
    }
}

fn animate(sprites: Query<&mut Animation>) {
    for mut animation in sprites {
        rules::animate(&mut animation);
    }
}

fn glow(turrets: Query<(&mut Lamp, Option<&Heat>)>) {
    for (mut lamp, heat) in turrets {
        lamp.0 = heat.map_or(0.5, |heat| heat.0);
    }
}

fn recharge(units: Query<&mut Energy>) {
    for mut energy in units {
        rules::recharge(&mut energy);
    }
}

fn mend(units: Query<&mut Shield>) {
    for mut shield in units {
        rules::mend(&mut shield);
    }
}

fn heal(units: Query<(&mut Life, &Regeneration, &Brain)>) {
    for (mut life, regeneration, brain) in units {
        if heals(&life, brain) {
            life.0 += regeneration.0;
        }
    }
}

fn fire(turrets: Query<(&mut Weapon, &Placement, &ChildOf)>, targets: Query<&Target>, mut commands: Commands) {
    for (mut weapon, placement, parent) in turrets {
        if fires(&mut weapon)
            && let Ok(target) = targets.get(parent.0)
        {
            commands.spawn((missile(placement, &weapon), Target(target.0)));
        }
    }
}

fn vent(turrets: Query<(&mut Heat, &Weapon)>) {
    for (mut heat, weapon) in turrets {
        rules::vent(&mut heat, weapon);
    }
}

type Brawlers<'w, 's> = Query<'w, 's, (Entity, &'static mut Energy, &'static Brain, &'static Target), With<Brawler>>;

fn punch(brawlers: Brawlers, mut hits: MessageWriter<Hit>, mut commands: Commands) {
    for (unit, mut energy, brain, target) in brawlers {
        if punches(&energy, brain) {
            energy.0 -= 10.0;
            hits.write(Hit { target: target.0, damage: PUNCH_DAMAGE, kind: HitKind::Plain });
            commands.trigger(Punched { entity: target.0, by: unit });
        }
    }
}

fn prick(punched: On<Punched>, thorny: Query<(), With<Thorns>>, mut lives: Query<&mut Life>) {
    if thorny.contains(punched.entity)
        && let Ok(mut life) = lives.get_mut(punched.by)
    {
        life.0 -= THORN_DAMAGE;
    }
}

fn detonate(missiles: Query<(Entity, &mut Missile, &Target)>, mut hits: MessageWriter<Hit>, mut commands: Commands) {
    for (id, mut missile, target) in missiles {
        if runs_out(&mut missile.fuse) {
            hits.write(Hit { target: target.0, damage: MISSILE_DAMAGE, kind: missile.kind });
            commands.entity(id).despawn();
        }
    }
}

fn burn(units: Query<(Entity, &mut Burning)>, mut hits: MessageWriter<Hit>, mut commands: Commands) {
    for (unit, mut burning) in units {
        if burning.0.is_multiple_of(5) {
            hits.write(Hit { target: unit, damage: BURN_DAMAGE, kind: HitKind::Plain });
        }
        if runs_out(&mut burning.0) {
            commands.entity(unit).remove::<Burning>();
        }
    }
}

fn thaw(units: Query<(Entity, &mut Slowed)>, mut commands: Commands) {
    for (unit, mut slowed) in units {
        if runs_out(&mut slowed.0) {
            commands.entity(unit).remove::<Slowed>();
        }
    }
}

fn wake(units: Query<(Entity, &mut Stunned)>, mut commands: Commands) {
    for (unit, mut stunned) in units {
        if runs_out(&mut stunned.0) {
            commands.entity(unit).remove::<Stunned>();
        }
    }
}

fn fade(sparks: Query<(&mut Opacity, &Spark)>) {
    for (mut opacity, spark) in sparks {
        *opacity = rules::opacity(spark);
    }
}

fn expire(sparks: Query<(Entity, &mut Spark)>, mut commands: Commands) {
    for (id, mut spark) in sparks {
        if runs_out(&mut spark.0) {
            commands.entity(id).despawn();
        }
    }
}

fn wound(mut hits: MessageReader<Hit>, mut units: Query<(&mut Life, Option<&mut Shield>, Option<&Armour>)>) {
    for hit in hits.read() {
        if let Ok((mut life, mut shield, armour)) = units.get_mut(hit.target) {
            rules::wound(&mut life, shield.as_deref_mut(), armour, hit.damage);
        }
    }
}

fn afflict(mut hits: MessageReader<Hit>, units: Query<(), With<Life>>, mut commands: Commands) {
    for hit in hits.read().filter(|hit| hit.kind != HitKind::Plain && units.contains(hit.target)) {
        let mut unit = commands.entity(hit.target);
        match hit.kind {
            HitKind::Fire => unit.insert(Burning(STATUS_FRAMES)),
            HitKind::Frost => unit.insert(Slowed(STATUS_FRAMES)),
            _ => unit.insert(Stunned(STATUS_FRAMES)),
        };
    }
}

fn count_damage(mut hits: MessageReader<Hit>, mut dealt: ResMut<DamageDealt>) {
    for hit in hits.read() {
        dealt.0 += hit.damage as u64;
    }
}

fn show_life(units: Query<(&mut LifeBar, &Life), Changed<Life>>) {
    for (mut bar, life) in units {
        *bar = life_bar(life);
    }
}

fn die(units: Query<(Entity, &Life, &Number), Changed<Life>>, mut fallen: MessageWriter<Fell>, mut commands: Commands) {
    for (unit, life, &number) in units {
        if life.0 <= 0 {
            fallen.write(Fell(number));
            commands.trigger(Died { entity: unit });
            commands.entity(unit).despawn();
        }
    }
}

fn burst(died: On<Died>, positions: Query<&Position>, mut commands: Commands) {
    if let Ok(at) = positions.get(died.entity) {
        (0..SPARKS_PER_DEATH).for_each(|index| _ = commands.spawn(spark(at, index)));
    }
}

fn reward(died: On<Died>, targets: Query<&Target>, mut units: Query<&mut Experience>) {
    if let Ok(mut experience) = targets.get(died.entity).and_then(|target| units.get_mut(target.0)) {
        experience.0 += 1;
    }
}

fn replace(mut fallen: MessageReader<Fell>, mut roster: ResMut<Roster>, frame: Res<Frame>, mut commands: Commands) {
    for &Fell(number) in fallen.read() {
        let mut unit = commands.spawn(unit(number, frame.0));
        let id = unit.id();
        unit.insert(Target(id));
        for_unit_parts!(number, |part| unit.insert(part));
        let mut parent = id;
        for index in 0..turret_count(number) {
            let mut turret = commands.spawn((turret(number, index), ChildOf(parent)));
            for_turret_parts!(number, index, |part| turret.insert(part));
            parent = turret.id();
        }
        roster.0[number.0 as usize] = id;
    }
}

fn promote(units: Query<(&mut Level, &Experience), Changed<Experience>>) {
    for (mut level, experience) in units {
        *level = rules::level(experience);
    }
}

fn count_arrivals(units: Query<&Number, Added<Number>>, mut arrivals: ResMut<Arrivals>) {
    for number in units {
        arrivals.0 += u64::from(number.0);
    }
}

fn draw_map(units: Query<&Position, With<Number>>, mut map: ResMut<Map>) {
    map.0.fill(0);
    for position in units {
        map.0[map_cell(position)] += 1;
    }
}

/// Orders only the systems whose order changes the result, so that the most can overlap.
fn schedule() -> Schedule {
    let moving =
        (count_frames, think, chase, flee, hover, accelerate, home, fall, drag, limit_speed, fly, wrap).chain();
    let drawing = (
        (face.after(limit_speed), spin, place.after(wrap), bound, cull, count_popped).chain(),
        animate,
        draw_map.after(wrap),
        (vent, glow).chain(),
        fade,
    );
    let fighting = (
        (recharge, punch.after(think)).chain(),
        mend,
        heal.after(flee),
        fire.after(place).after(vent),
        detonate,
        (burn, thaw, wake),
        expire.after(fade),
    );
    let hitting = (wound, afflict, count_damage);
    let dying = (show_life, (die, replace).chain_ignore_deferred());
    let mut schedule = Schedule::default();
    schedule.add_systems(((moving, drawing, fighting), hitting, dying, (promote, count_arrivals)).chain());
    schedule
}

/// Runs the systems, and what an `App` does between frames.
fn run_frame(schedule: &mut Schedule, world: &mut World) {
    schedule.run(world);
    world.resource_mut::<Messages<Hit>>().update();
    world.resource_mut::<Messages<Fell>>().update();
    world.clear_trackers();
}

fn checksum(world: &mut World) -> u64 {
    macro_rules! values {
        ($t:ty) => {
            world.query::<&$t>().iter(world)
        };
    }
    battle_checksum!(world, values)
}

fn game(entities: usize, mut schedule: Schedule) -> Box<dyn Case> {
    let (mut world, units) = (World::new(), unit_count(entities));
    world.insert_resource(Roster(vec![Entity::PLACEHOLDER; units as usize]));
    world.insert_resource(Map([0; MAP_CELLS]));
    world.init_resource::<Frame>();
    world.init_resource::<Popped>();
    world.init_resource::<DamageDealt>();
    world.init_resource::<Arrivals>();
    world.init_resource::<Messages<Hit>>();
    world.init_resource::<Messages<Fell>>();
    world.add_observer(prick);
    world.add_observer(burst);
    world.add_observer(reward);
    // The first frame spawns the units, as it would replace fallen ones.
    world.write_message_batch((0..units).map(|number| Fell(Number(number))));
    (0..WARM_UP).for_each(|_| run_frame(&mut schedule, &mut world));
    case(world, move |world| run_frame(&mut schedule, world), checksum)
}

pub fn idioms(entities: usize) -> Vec<Idiom> {
    vec![
        idiom("for, MultiThreadedExecutor", move || {
            super::start_threads();
            game(entities, schedule())
        }),
        idiom("for, SingleThreadedExecutor", move || {
            let mut schedule = schedule();
            schedule.set_executor(SingleThreadedExecutor::new());
            game(entities, schedule)
        }),
    ]
}
