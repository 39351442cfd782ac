//! From the trigger to the wreck: `Shot`, then `Impact`, then `Destroyed`.

use crate::dice::Dice;
use crate::events::{Damaged, Destroyed, Impact, Shot};
use crate::geometry::wrap_angle;
use crate::{
    Cargo, Collider, Controls, Debris, Faction, Health, Lifetime, Ore, Position, Projectile, Velocity, Weapon,
};
use ecs_runtime::prelude::*;

const DEBRIS_PER_WRECK: u32 = 5;
const ORE_LIFETIME: Lifetime = Lifetime { ticks: 1200 };

pub fn fire(
    weapon: &mut Weapon,
    controls: &Controls,
    position: &Position,
    collider: &Collider,
    faction: &Faction,
    mut shots: EventWriter<Shot>,
) {
    weapon.cooldown = weapon.cooldown.saturating_sub(1);
    if controls.fire && weapon.cooldown == 0 {
        weapon.cooldown = weapon.reload;
        let muzzle = position.towards(wrap_angle(position.rotation + controls.aim), collider.radius);
        shots.write(Shot { muzzle, faction: *faction, weapon: *weapon });
    }
}

pub fn spawn_projectiles(mut shots: EventReader<Shot>, time: Res<Time>, mut commands: Commands) {
    for &Shot { muzzle, faction, weapon } in shots.read() {
        commands.spawn((
            Projectile { damage: weapon.damage },
            muzzle,
            faction,
            Velocity::along(muzzle.rotation, weapon.speed),
            Lifetime { ticks: (weapon.range / weapon.speed / time.delta_secs()) as u32 },
        ));
    }
}

pub fn apply_damage(
    mut impacts: EventReader<Impact>,
    mut targets: Query<&mut Health>,
    mut damaged: EventWriter<Damaged>,
    mut destroyed: EventWriter<Destroyed>,
    mut commands: Commands,
) {
    for impact in impacts.read() {
        commands.despawn(impact.projectile);
        // Two shots may land in one tick, and only one of them is the kill.
        if let Ok(health) = targets.get_mut(impact.target)
            && health.current > 0.0
        {
            health.current -= impact.damage;
            damaged.write(Damaged);
            if health.current <= 0.0 {
                destroyed.write(Destroyed(impact.target));
            }
        }
    }
}

/// Replaces what was destroyed with debris, and with a pod if it carried ore.
pub fn break_up(
    mut destroyed: EventReader<Destroyed>,
    wrecks: Query<(&Position, &Faction, Option<&Cargo>)>,
    time: Res<Time>,
    mut commands: Commands,
) {
    for &Destroyed(wreck) in destroyed.read() {
        commands.despawn(wreck);
        let Ok((&position, &faction, cargo)) = wrecks.get(wreck) else { continue };
        let mut dice = Dice::of(wreck, time.tick());
        for _ in 0..DEBRIS_PER_WRECK {
            let flight = Velocity::along(dice.angle(), dice.between(20.0, 90.0));
            let velocity = Velocity { d_rotation: dice.between(-6.0, 6.0), ..flight };
            let lifetime = Lifetime { ticks: dice.between(40.0, 100.0) as u32 };
            commands.spawn((
                Debris,
                position,
                faction,
                velocity,
                lifetime,
                Collider { radius: dice.between(1.5, 4.0) },
            ));
        }
        if let Some(cargo) = cargo.filter(|cargo| cargo.ore > 0) {
            commands.spawn((Ore(cargo.ore), position, Velocity::along(dice.angle(), 8.0), ORE_LIFETIME));
        }
    }
}
