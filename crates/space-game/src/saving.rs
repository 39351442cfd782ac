use crate::*;
use ecs_runtime::prelude::*;

/// The name of each of the game's types in scenes, saves and checksums.
pub fn registry() -> Registry {
    let mut registry = Registry::new();
    registry
        .resource::<Map>("map")
        .resource::<Statistics>("statistics")
        .component::<Asteroid>("asteroid")
        .component::<Autonomous>("autonomous")
        .component::<Cargo>("cargo")
        .component::<Collider>("collider")
        .component::<Contacts>("contacts")
        .component::<Controls>("controls")
        .component::<Debris>("debris")
        .component::<Detectable>("detectable")
        .component::<Detector>("detector")
        .component::<Drill>("drill")
        .component::<Engine>("engine")
        .component::<Faction>("faction")
        .component::<Health>("health")
        .component::<Home>("home")
        .component::<Lifetime>("lifetime")
        .component::<Market>("market")
        .component::<Ore>("ore")
        .component::<PlayerControlled>("player_controlled")
        .component::<Position>("position")
        .component::<Projectile>("projectile")
        .component::<Ship>("ship")
        .component::<Shipyard>("shipyard")
        .component::<Station>("station")
        .component::<Velocity>("velocity")
        .component::<Weapon>("weapon");
    registry
}
