//! Transforms propagated down a `ChildOf` hierarchy.

use ecs_runtime::prelude::*;
use glam::{Affine2, Vec2};
use std::error::Error;
use std::f32::consts::FRAC_PI_2;

/// Relative to the parent.
#[derive(Component, Clone)]
#[require(GlobalTransform)]
struct Transform(Affine2);

/// Relative to the world, and written by `propagate` alone.
#[derive(Component, Clone, Default)]
struct GlobalTransform(Affine2);

fn propagate(mut tree: Tree<(&Transform, &mut GlobalTransform)>) {
    tree.propagate(|(local, global), parent| global.0 = parent.map_or(local.0, |(_, above)| above.0 * local.0));
}

fn at(x: f32, y: f32) -> Transform {
    Transform(Affine2::from_translation(Vec2::new(x, y)))
}

fn main() -> Result<(), Box<dyn Error>> {
    let mut world = World::new();
    let ship = world.spawn((at(100.0, 0.0), child((at(10.0, 0.0), child(at(2.0, 0.0))))));
    let [turret, muzzle] = Vec::from_iter(world.descendants(ship))[..] else { unreachable!("the ship has two parts") };

    let mut schedule = Schedule::new();
    schedule.add_systems(propagate);
    let mut expect_muzzle = |world: &mut World, when: &str, expected: Vec2| {
        schedule.run(world)?;
        let position = world.query::<&GlobalTransform>().get(muzzle)?.0.translation;
        println!("{when}: the muzzle is at {position:.1}");
        assert!(position.abs_diff_eq(expected, 1e-4));
        Ok::<(), Box<dyn Error>>(())
    };
    expect_muzzle(&mut world, "at the start", Vec2::new(112.0, 0.0))?;

    world.query_mut::<&mut Transform>().get_mut(ship)?.0 *= Affine2::from_angle(FRAC_PI_2);
    expect_muzzle(&mut world, "the ship turns left", Vec2::new(100.0, 12.0))?;

    let station = world.spawn(at(0.0, 50.0));
    world.insert(turret, ChildOf(station))?;
    expect_muzzle(&mut world, "the turret moves to a station", Vec2::new(12.0, 50.0))
}
