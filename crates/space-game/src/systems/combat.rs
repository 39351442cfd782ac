//! From the muzzle to the wreck: `Shot`, then `Hit`, then `Destroyed`.

use crate::dice::Dice;
use crate::events::{Destroyed, Hit, Shot};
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

/// A second hit in the same tick finds its target despawned, so only one is the kill.
pub fn take_hit(hit: On<Hit>, mut targets: Query<&mut Health>, mut commands: Commands) {
    if let Ok(health) = targets.get_mut(hit.entity()) {
        health.current -= hit.damage;
        if health.current <= 0.0 {
            commands.trigger(hit.entity(), Destroyed);
        }
    }
}

/// Replaces what was destroyed with debris, and with a pod if it carried ore.
pub fn break_up(
    destroyed: On<Destroyed>,
    wrecks: Query<(&Position, &Faction, Option<&Cargo>)>,
    time: Res<Time>,
    mut commands: Commands,
) {
    commands.despawn(destroyed.entity());
    let Ok((&position, &faction, cargo)) = wrecks.get(destroyed.entity()) else { return };
    let mut dice = Dice::of(destroyed.entity(), time.tick());
    for _ in 0..DEBRIS_PER_WRECK {
        let flight = Velocity::along(dice.angle(), dice.between(20.0, 90.0));
        let velocity = Velocity { d_rotation: dice.between(-6.0, 6.0), ..flight };
        let lifetime = Lifetime { ticks: dice.between(40.0, 100.0) as u32 };
        commands.spawn((Debris, position, faction, velocity, lifetime, Collider { radius: dice.between(1.5, 4.0) }));
    }
    if let Some(cargo) = cargo.filter(|cargo| cargo.ore > 0) {
        commands.spawn((Ore(cargo.ore), position, Velocity::along(dice.angle(), 8.0), ORE_LIFETIME));
    }
}
