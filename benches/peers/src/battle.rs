//! The rules of the whole game, `battle`: its components, and what happens to one entity. A step is one frame.
//!
//! Units chase each other. Their turrets, which are children, fire missiles. Hits set status effects off, and a unit
//! that dies bursts into sparks and is replaced. Each engine's `battle.rs` has the 40 systems and 3 observers that apply
//! these rules. No result depends on the order of rows or on entity ids, so the engines agree bit for bit.

use crate::game::pick;
use crate::workloads::{Position, Velocity, mix, sum};

const DT: f32 = 1.0 / 60.0;
const FIELD: f32 = 1000.0;
const FULL_HEALTH: i32 = 1000;
/// Frames that run before the checksum and the timing, so that units die and the population is steady.
pub const WARM_UP: usize = 240;
pub const SPARKS_PER_DEATH: u32 = 12;

/// With their turrets, missiles and sparks, these many units make about `entities`.
pub fn unit_count(entities: usize) -> u32 {
    (entities * 10 / 39) as u32
}

components! {
    /// A unit's place in the roster, which its replacement takes over.
    pub struct Number(pub u32);
    pub struct Life(pub i32);
    pub struct LifeBar(pub f32);
    pub struct Energy(pub f32);
    pub struct Experience(pub u32);
    pub struct Level(pub u32);
    /// Frames until the unit picks another target.
    pub struct Brain(pub u32);
    pub struct Steering(pub [f32; 3]);
    /// The cosine and sine of the entity's own turn.
    pub struct Heading(pub [f32; 2]);
    /// The position and turn in the world.
    pub struct Placement { pub at: [f32; 3], pub turn: [f32; 2] }
    pub struct Radius(pub f32);
    pub struct Bounds { pub min: [f32; 2], pub max: [f32; 2] }
    pub struct Visible(pub bool);
    pub struct Animation { pub time: f32, pub frame: u32 }
    pub struct Weapon { pub cooldown: u32, pub kind: HitKind }
    pub struct Missile { pub fuse: u32, pub kind: HitKind }
    pub struct Spark(pub u32);
    pub struct Opacity(pub f32);

    // Each combination of these seven makes a table of units.
    pub struct Shield(pub i32);
    pub struct Armour(pub i32);
    pub struct Regeneration(pub i32);
    pub struct Thorns;
    pub struct Flying;
    pub struct Brawler;
    pub struct Coward;

    // Each combination of these six makes a table of turrets.
    pub struct Spin(pub [f32; 2]);
    pub struct Heat(pub f32);
    pub struct Lamp(pub f32);
    pub struct Heavy;
    pub struct Hidden;
    pub struct Painted;
}

#[derive(Clone, Copy, PartialEq)]
pub enum HitKind {
    Plain,
    Fire,
    Frost,
    Shock,
}

pub type Drawn = (Position, Heading, Placement, Radius, Bounds, Visible, Animation);

fn drawn(at: [f32; 3], radius: f32) -> Drawn {
    let (bounds, animation) = (Bounds { min: [0.0; 2], max: [0.0; 2] }, Animation { time: 0.0, frame: 0 });
    (Position(at), Heading([1.0, 0.0]), ROOT, Radius(radius), bounds, Visible(false), animation)
}

pub type Unit = (Drawn, Number, Velocity, Steering, Life, LifeBar, Energy, Experience, Level, Brain);

/// A unit with part of its life gone, so that deaths are spread over the frames.
pub fn unit(Number(number): Number, frame: u32) -> Unit {
    let roll = |salt: u32, n: usize| pick((number * 8 + salt) as usize ^ (frame as usize) << 24, n);
    let at = [roll(0, 2000) as f32 - FIELD, roll(1, 2000) as f32 - FIELD, 0.0];
    let (life, brain) = (Life(1 + roll(2, FULL_HEALTH as usize) as i32), Brain(roll(3, 30) as u32));
    let (velocity, steering) = (Velocity([1.0, 0.0, 0.0]), Steering([0.0; 3]));
    (
        drawn(at, 4.0),
        Number(number),
        velocity,
        steering,
        life,
        LifeBar(1.0),
        Energy(50.0),
        Experience(0),
        Level(1),
        brain,
    )
}

/// A unit has one turret, and every other unit has a second on top of the first.
pub fn turret_count(Number(number): Number) -> u32 {
    1 + number % 2
}

pub fn turret(Number(number): Number, index: u32) -> (Drawn, Weapon) {
    let roll = |salt: u32, n: usize| pick((number * 8 + 4 + index * 2 + salt) as usize, n);
    let kind = match roll(0, 12) {
        0 => HitKind::Fire,
        1 => HitKind::Frost,
        2 => HitKind::Shock,
        _ => HitKind::Plain,
    };
    (drawn([1.0, 0.5, 1.0], 1.0), Weapon { cooldown: roll(1, 60) as u32, kind })
}

/// Evaluates `$insert` with `$part` bound to each of the further components that a unit has.
macro_rules! for_unit_parts {
    ($number:expr, |$part:ident| $insert:expr) => {
        for_parts!(pick($number.0 as usize, 128), |$part| $insert;
            Shield(100), Armour(5), Regeneration(2), Thorns, Flying, Brawler, Coward)
    };
}

/// Like `for_unit_parts`, for a turret.
macro_rules! for_turret_parts {
    ($number:expr, $index:expr, |$part:ident| $insert:expr) => {
        for_parts!(pick(($number.0 * 2 + $index) as usize + (1 << 30), 64), |$part| $insert;
            Spin([0.8, 0.6]), Heat(0.0), Lamp(0.0), Heavy, Hidden, Painted)
    };
}

macro_rules! for_parts {
    ($mask:expr, |$part:ident| $insert:expr; $($value:expr),*) => {{
        let mask = $mask;
        let mut bits = (0..).map(|bit| mask >> bit & 1 == 1);
        $(if bits.next().unwrap() {
            let $part = $value;
            $insert;
        })*
    }};
}

pub fn missile(from: &Placement, weapon: &Weapon) -> (Position, Velocity, Missile) {
    (Position(from.at), Velocity([from.turn[0], from.turn[1], 0.0]), Missile { fuse: 20, kind: weapon.kind })
}

pub fn spark(at: &Position, index: u32) -> (Position, Velocity, Spark, Opacity) {
    (*at, Velocity([index as f32 - 5.5, 3.0, 20.0]), Spark(40 + index), Opacity(1.0))
}

// ---- thinking and moving ----

/// Counts `frames` down, and tells whether they have run out.
#[inline]
pub fn runs_out(frames: &mut u32) -> bool {
    *frames = frames.saturating_sub(1);
    *frames == 0
}

/// The roster number of the unit's next target, if it is time for one.
#[inline]
pub fn think(brain: &mut Brain, number: &Number, frame: u32, units: usize) -> Option<usize> {
    runs_out(&mut brain.0).then(|| {
        brain.0 = 30;
        pick((number.0 as usize) << 24 ^ frame as usize, units)
    })
}

#[inline]
pub fn towards(from: &Position, to: &Position, strength: f32) -> [f32; 3] {
    let way = [to.0[0] - from.0[0], to.0[1] - from.0[1], to.0[2] - from.0[2]];
    let scale = strength / (way[0] * way[0] + way[1] * way[1] + way[2] * way[2] + 1.0).sqrt();
    [way[0] * scale, way[1] * scale, way[2] * scale]
}

#[inline]
pub fn is_afraid(life: &Life) -> bool {
    life.0 < FULL_HEALTH / 4
}

#[inline]
pub fn turn_back(steering: &mut Steering) {
    steering.0 = [-steering.0[0], -steering.0[1], steering.0[2]];
}

#[inline]
pub fn hover(steering: &mut Steering, position: &Position) {
    steering.0[2] += 20.0 - position.0[2];
}

#[inline]
pub fn accelerate(velocity: &mut Velocity, steering: &Steering, is_slowed: bool) {
    let ([x, y, z], step) = (velocity.0, if is_slowed { DT / 2.0 } else { DT });
    velocity.0 = [x + steering.0[0] * step, y + steering.0[1] * step, z + steering.0[2] * step];
}

#[inline]
pub fn fall(velocity: &mut Velocity) {
    velocity.0[2] -= 9.81 * DT;
}

#[inline]
pub fn limit_speed(velocity: &mut Velocity) {
    let [x, y, z] = velocity.0;
    let squared = x * x + y * y + z * z;
    if squared > 90.0 * 90.0 {
        let scale = 90.0 / squared.sqrt();
        velocity.0 = [x * scale, y * scale, z * scale];
    }
}

#[inline]
pub fn face(heading: &mut Heading, velocity: &Velocity) {
    let [x, y, _] = velocity.0;
    let scale = 1.0 / (x * x + y * y + 0.01).sqrt();
    heading.0 = [x * scale, y * scale];
}

#[inline]
pub fn rotated([x, y]: [f32; 2], [cos, sin]: [f32; 2]) -> [f32; 2] {
    [x * cos - y * sin, x * sin + y * cos]
}

// ---- drawing ----

pub const ROOT: Placement = Placement { at: [0.0; 3], turn: [1.0, 0.0] };

#[inline]
pub fn placed(position: &Position, heading: &Heading, above: &Placement) -> Placement {
    let [x, y] = rotated([position.0[0], position.0[1]], above.turn);
    Placement {
        at: [above.at[0] + x, above.at[1] + y, above.at[2] + position.0[2]],
        turn: rotated(heading.0, above.turn),
    }
}

#[inline]
pub fn bounds(placement: &Placement, radius: &Radius) -> Bounds {
    let ([x, y, _], radius) = (placement.at, radius.0);
    Bounds { min: [x - radius, y - radius], max: [x + radius, y + radius] }
}

/// The camera pans along the field.
#[inline]
pub fn in_view(bounds: &Bounds, frame: u32) -> Visible {
    let left = (frame % 500) as f32 * 2.0 - FIELD;
    Visible(bounds.max[0] > left && bounds.min[0] < left + FIELD && bounds.max[1] > -500.0 && bounds.min[1] < 500.0)
}

#[inline]
pub fn animate(animation: &mut Animation) {
    animation.time += DT;
    if animation.time > 0.1 {
        *animation = Animation { time: 0.0, frame: (animation.frame + 1) % 8 };
    }
}

#[inline]
pub fn opacity(spark: &Spark) -> Opacity {
    Opacity(spark.0 as f32 / 52.0)
}

#[inline]
pub fn life_bar(life: &Life) -> LifeBar {
    LifeBar(life.0 as f32 / FULL_HEALTH as f32)
}

pub const MAP_CELLS: usize = 16 * 16;

#[inline]
pub fn map_cell(position: &Position) -> usize {
    let cell = |x: f32| (((x + FIELD) * (8.0 / FIELD)) as usize).min(15);
    cell(position.0[1]) * 16 + cell(position.0[0])
}

// ---- fighting ----

pub const MISSILE_DAMAGE: i32 = 100;
pub const PUNCH_DAMAGE: i32 = 20;
pub const BURN_DAMAGE: i32 = 10;
pub const THORN_DAMAGE: i32 = 5;
pub const STATUS_FRAMES: u32 = 30;

#[inline]
pub fn recharge(energy: &mut Energy) {
    energy.0 = if energy.0 < 99.5 { energy.0 + 0.5 } else { 100.0 };
}

#[inline]
pub fn mend(shield: &mut Shield) {
    shield.0 = (shield.0 + 1).min(100);
}

/// A unit heals in one frame of ten, and only if it is hurt.
#[inline]
pub fn heals(life: &Life, brain: &Brain) -> bool {
    brain.0.is_multiple_of(10) && life.0 < FULL_HEALTH
}

/// Whether the weapon fires in this frame.
#[inline]
pub fn fires(weapon: &mut Weapon) -> bool {
    let is_ready = runs_out(&mut weapon.cooldown);
    if is_ready {
        weapon.cooldown = 60;
    }
    is_ready
}

#[inline]
pub fn vent(heat: &mut Heat, weapon: &Weapon) {
    heat.0 = if weapon.cooldown == 60 { 1.0 } else { heat.0 * 0.95 };
}

/// Whether the unit punches its target in this frame, which takes energy.
#[inline]
pub fn punches(energy: &Energy, brain: &Brain) -> bool {
    brain.0 == 15 && energy.0 >= 10.0
}

#[inline]
pub fn wound(life: &mut Life, shield: Option<&mut Shield>, armour: Option<&Armour>, damage: i32) {
    let mut damage = damage - armour.map_or(0, |armour| armour.0);
    if let Some(shield) = shield {
        let absorbed = damage.min(shield.0);
        (shield.0, damage) = (shield.0 - absorbed, damage - absorbed);
    }
    life.0 -= damage;
}

#[inline]
pub fn level(experience: &Experience) -> Level {
    Level(1 + experience.0 / 2)
}

// ---- the checksum ----

/// The sum of the hashes of every value of one component, which must have a holder.
pub fn sum_of<'a, T: 'a>(values: impl Iterator<Item = &'a T>, bits: impl Fn(&T) -> Vec<f32>) -> u64 {
    let total = sum(|s| values.for_each(|value| s.row(&[&bits(value)])));
    assert_ne!(total, 0, "nothing holds {}", std::any::type_name::<T>());
    total
}

/// The checksum of the battle in `$world`. `$values` is a macro that iterates over a component.
macro_rules! battle_checksum {
    ($world:ident, $values:ident) => {
        $crate::battle::combine(
            &[
                sum_of($values!(Position), |it| it.0.into()),
                sum_of($values!(Velocity), |it| it.0.into()),
                sum_of($values!(Bounds), |it| [it.min, it.max].concat()),
                sum_of($values!(Animation), |it| vec![it.time, it.frame as f32]),
                sum_of($values!(LifeBar), |it| vec![it.0]),
                sum_of($values!(Shield), |it| vec![it.0 as f32]),
                sum_of($values!(Energy), |it| vec![it.0]),
                sum_of($values!(Level), |it| vec![it.0 as f32]),
                sum_of($values!(Heat), |it| vec![it.0]),
                sum_of($values!(Lamp), |it| vec![it.0]),
                sum_of($values!(Opacity), |it| vec![it.0]),
                sum_of($values!(Burning), |it| vec![it.0 as f32]),
                sum_of($values!(Slowed), |it| vec![it.0 as f32]),
                sum_of($values!(Stunned), |it| vec![it.0 as f32]),
            ],
            &[
                $world.resource::<Map>().0.iter().zip(1..).map(|(&units, cell)| u64::from(units) * cell).sum(),
                $world.resource::<Popped>().0,
                $world.resource::<DamageDealt>().0,
                $world.resource::<Arrivals>().0,
            ],
        )
    };
}

pub fn combine(sums: &[u64], counts: &[u64]) -> u64 {
    assert!(!counts.contains(&0), "something never happened: {counts:?}");
    sums.iter().chain(counts).fold(0, |all, &part| mix(all ^ part))
}
