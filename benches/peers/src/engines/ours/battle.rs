//! The whole game as the manual teaches it, with plain `for` loops and the default executor.

use crate::battle::{self as rules, *};
use crate::case::*;
use crate::game::pick;
use crate::workloads::{self, Position, Velocity};
use ecs_runtime::prelude::*;

#[derive(Component)]
struct Target(Entity);
#[derive(Component)]
#[component(sparse)]
struct Burning(u32);
#[derive(Component)]
#[component(sparse)]
struct Slowed(u32);
#[derive(Component)]
#[component(sparse)]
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

struct Hit {
    target: Entity,
    damage: i32,
    kind: HitKind,
}
struct Fell(Number);
struct Punched {
    by: Entity,
}
struct Died;

fn count_frames(mut frame: ResMut<Frame>) {
    frame.0 += 1;
}

fn think(units: Query<(&mut Brain, &Number, &mut Target)>, roster: Res<Roster>, frame: Res<Frame>) {
    for (brain, number, target) in units {
        if let Some(chosen) = rules::think(brain, number, frame.0, roster.0.len()) {
            target.0 = roster.0[chosen];
        }
    }
}

fn chase(units: Query<(&mut Steering, &Position, &Target)>, positions: Query<&Position>) {
    for (steering, position, target) in units {
        steering.0 = positions.get(target.0).map_or([0.0; 3], |to| towards(position, to, 40.0));
    }
}

fn flee(cowards: Query<(&mut Steering, &Life), With<Coward>>) {
    for (steering, life) in cowards {
        if is_afraid(life) {
            turn_back(steering);
        }
    }
}

fn hover(fliers: Query<(&mut Steering, &Position), With<Flying>>) {
    for (steering, position) in fliers {
        rules::hover(steering, position);
    }
}

fn accelerate(units: Query<(&mut Velocity, &Steering, Has<Slowed>), Without<Stunned>>) {
    for (velocity, steering, is_slowed) in units {
        rules::accelerate(velocity, steering, is_slowed);
    }
}

fn home(missiles: Query<(&mut Velocity, &Position, &Target), With<Missile>>, positions: Query<&Position>) {
    for (velocity, position, target) in missiles {
        if let Ok(to) = positions.get(target.0) {
            velocity.0 = towards(position, to, 80.0);
        }
    }
}

fn fall(sparks: Query<&mut Velocity, With<Spark>>) {
    for velocity in sparks {
        rules::fall(velocity);
    }
}

fn drag(bodies: Query<&mut Velocity>) {
    for velocity in bodies {
        workloads::drag(velocity);
    }
}

fn limit_speed(bodies: Query<&mut Velocity>) {
    for velocity in bodies {
        rules::limit_speed(velocity);
    }
}

fn fly(bodies: Query<(&mut Position, &Velocity)>) {
    for (position, velocity) in bodies {
        workloads::integrate(position, velocity);
    }
}

fn wrap(bodies: Query<&mut Position, With<Velocity>>) {
    for position in bodies {
        workloads::wrap(position);
    }
}

fn face(units: Query<(&mut Heading, &Velocity)>) {
    for (heading, velocity) in units {
        rules::face(heading, velocity);
    }
}

fn spin(turrets: Query<(&mut Heading, &Spin)>) {
    for (heading, spin) in turrets {
        heading.0 = rotated(heading.0, spin.0);
    }
}

fn place(mut tree: Tree<(&Position, &Heading, &mut Placement)>) {
    tree.propagate(|(position, heading, placement), parent| {
        *placement = placed(position, heading, parent.map_or(&ROOT, |(_, _, above)| above));
    });
}

fn bound(shapes: Query<(&mut Bounds, &Placement, &Radius)>) {
    for (bounds, placement, radius) in shapes {
        *bounds = rules::bounds(placement, radius);
    }
}

fn cull(shapes: Query<(Mut<Visible>, &Bounds), Without<Hidden>>, frame: Res<Frame>) {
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
    for animation in sprites {
        rules::animate(animation);
    }
}

fn glow(turrets: Query<(&mut Lamp, Option<&Heat>)>) {
    for (lamp, heat) in turrets {
        lamp.0 = heat.map_or(0.5, |heat| heat.0);
    }
}

fn recharge(units: Query<&mut Energy>) {
    for energy in units {
        rules::recharge(energy);
    }
}

fn mend(units: Query<&mut Shield>) {
    for shield in units {
        rules::mend(shield);
    }
}

fn heal(units: Query<(Mut<Life>, &Regeneration, &Brain)>) {
    for (mut life, regeneration, brain) in units {
        if heals(&life, brain) {
            life.0 += regeneration.0;
        }
    }
}

fn fire(turrets: Query<(&mut Weapon, &Placement, &ChildOf)>, targets: Query<&Target>, mut commands: Commands) {
    for (weapon, placement, parent) in turrets {
        if fires(weapon)
            && let Ok(target) = targets.get(parent.0)
        {
            commands.spawn((missile(placement, weapon), Target(target.0)));
        }
    }
}

fn vent(turrets: Query<(&mut Heat, &Weapon)>) {
    for (heat, weapon) in turrets {
        rules::vent(heat, weapon);
    }
}

type Brawlers<'w> = Query<'w, (Entity, &'static mut Energy, &'static Brain, &'static Target), With<Brawler>>;

fn punch(brawlers: Brawlers, mut hits: EventWriter<Hit>, mut commands: Commands) {
    for (unit, energy, brain, target) in brawlers {
        if punches(energy, brain) {
            energy.0 -= 10.0;
            hits.write(Hit { target: target.0, damage: PUNCH_DAMAGE, kind: HitKind::Plain });
            commands.trigger(target.0, Punched { by: unit });
        }
    }
}

fn prick(punched: On<Punched, With<Thorns>>, mut lives: Query<&mut Life>) {
    if let Ok(life) = lives.get_mut(punched.by) {
        life.0 -= THORN_DAMAGE;
    }
}

fn detonate(missiles: Query<(Entity, &mut Missile, &Target)>, mut hits: EventWriter<Hit>, mut commands: Commands) {
    for (id, missile, target) in missiles {
        if runs_out(&mut missile.fuse) {
            hits.write(Hit { target: target.0, damage: MISSILE_DAMAGE, kind: missile.kind });
            commands.despawn(id);
        }
    }
}

fn burn(units: Query<(Entity, &mut Burning)>, mut hits: EventWriter<Hit>, mut commands: Commands) {
    for (unit, burning) in units {
        if burning.0.is_multiple_of(5) {
            hits.write(Hit { target: unit, damage: BURN_DAMAGE, kind: HitKind::Plain });
        }
        if runs_out(&mut burning.0) {
            commands.remove::<Burning>(unit);
        }
    }
}

fn thaw(units: Query<(Entity, &mut Slowed)>, mut commands: Commands) {
    for (unit, slowed) in units {
        if runs_out(&mut slowed.0) {
            commands.remove::<Slowed>(unit);
        }
    }
}

fn wake(units: Query<(Entity, &mut Stunned)>, mut commands: Commands) {
    for (unit, stunned) in units {
        if runs_out(&mut stunned.0) {
            commands.remove::<Stunned>(unit);
        }
    }
}

fn fade(sparks: Query<(&mut Opacity, &Spark)>) {
    for (opacity, spark) in sparks {
        *opacity = rules::opacity(spark);
    }
}

fn expire(sparks: Query<(Entity, &mut Spark)>, mut commands: Commands) {
    for (id, spark) in sparks {
        if runs_out(&mut spark.0) {
            commands.despawn(id);
        }
    }
}

fn wound(mut hits: EventReader<Hit>, mut units: Query<(&mut Life, Option<&mut Shield>, Option<&Armour>)>) {
    for hit in hits.read() {
        if let Ok((life, shield, armour)) = units.get_mut(hit.target) {
            rules::wound(life, shield, armour, hit.damage);
        }
    }
}

fn afflict(mut hits: EventReader<Hit>, units: Query<(), With<Life>>, mut commands: Commands) {
    for hit in hits.read().filter(|hit| hit.kind != HitKind::Plain && units.contains(hit.target)) {
        match hit.kind {
            HitKind::Fire => commands.insert(hit.target, Burning(STATUS_FRAMES)),
            HitKind::Frost => commands.insert(hit.target, Slowed(STATUS_FRAMES)),
            _ => commands.insert(hit.target, Stunned(STATUS_FRAMES)),
        }
    }
}

fn count_damage(mut hits: EventReader<Hit>, mut dealt: ResMut<DamageDealt>) {
    for hit in hits.read() {
        dealt.0 += hit.damage as u64;
    }
}

fn show_life(units: Query<(&mut LifeBar, &Life), Changed<Life>>) {
    for (bar, life) in units {
        *bar = life_bar(life);
    }
}

fn die(units: Query<(Entity, &Life, &Number), Changed<Life>>, mut fallen: EventWriter<Fell>, mut commands: Commands) {
    for (unit, life, &number) in units {
        if life.0 <= 0 {
            fallen.write(Fell(number));
            commands.trigger(unit, Died);
            commands.despawn(unit);
        }
    }
}

fn burst(died: On<Died>, positions: Query<&Position>, mut commands: Commands) {
    if let Ok(at) = positions.get(died.entity()) {
        (0..SPARKS_PER_DEATH).for_each(|index| commands.spawn(spark(at, index)));
    }
}

fn reward(died: On<Died>, targets: Query<&Target>, mut units: Query<&mut Experience>) {
    if let Ok(experience) = targets.get(died.entity()).and_then(|target| units.get_mut(target.0)) {
        experience.0 += 1;
    }
}

fn replace(mut fallen: EventReader<Fell>, mut roster: ResMut<Roster>, frame: Res<Frame>, mut spawner: Spawner) {
    for &Fell(number) in fallen.read() {
        let unit = spawner.spawn(unit(number, frame.0));
        spawner.insert(unit, Target(unit));
        for_unit_parts!(number, |part| spawner.insert(unit, part));
        let mut parent = unit;
        for index in 0..turret_count(number) {
            parent = spawner.spawn((turret(number, index), ChildOf(parent)));
            for_turret_parts!(number, index, |part| spawner.insert(parent, part));
        }
        roster.0[number.0 as usize] = unit;
    }
}

fn promote(units: Query<(&mut Level, &Experience), Changed<Experience>>) {
    for (level, experience) in units {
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

/// Systems that conflict run in the order added. `chain` is only for where commands must apply.
fn schedule() -> Schedule {
    let moving = (count_frames, think, chase, flee, hover, accelerate, home, fall, drag, limit_speed, fly, wrap);
    let drawing = (face, spin, place, bound, cull, count_popped, animate, draw_map, vent, glow, fade);
    let fighting = (recharge, mend, heal, fire, punch, detonate, burn, thaw, wake, expire);
    let hitting = (wound, afflict, count_damage);
    let mut schedule = Schedule::new();
    schedule.add_systems(
        ((moving, drawing, fighting), hitting, (show_life, die, replace), (promote, count_arrivals)).chain(),
    );
    schedule.observe((prick, burst, reward));
    schedule
}

fn checksum(world: &mut World) -> u64 {
    macro_rules! values {
        ($t:ty) => {
            world.query::<&$t>().iter()
        };
    }
    battle_checksum!(world, values)
}

fn game(entities: usize) -> Box<dyn Case> {
    let (mut world, mut schedule, units) = (World::new(), schedule(), unit_count(entities));
    let nobody = world.spawn(());
    world.despawn(nobody).unwrap();
    world.insert_resource(Roster(vec![nobody; units as usize]));
    world.insert_resource(Map([0; MAP_CELLS]));
    world.init_resource::<Frame>();
    world.init_resource::<Popped>();
    world.init_resource::<DamageDealt>();
    world.init_resource::<Arrivals>();
    // The first frame spawns the units, as it would replace fallen ones.
    (0..units).for_each(|number| world.write_event(Fell(Number(number))));
    (0..WARM_UP).for_each(|_| schedule.run(&mut world).unwrap());
    case(world, move |world| schedule.run(world).unwrap(), checksum)
}

pub fn idioms(entities: usize) -> Vec<Idiom> {
    vec![idiom("for, Adaptive", move || game(entities))]
}
