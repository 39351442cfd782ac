//! A first program: two entities, one system, and a second of simulated time.

use ecs_runtime::prelude::*;

#[derive(Component, Clone)]
struct Name(&'static str);

#[derive(Component, Clone)]
struct Position(f32);

#[derive(Component, Clone)]
struct Velocity(f32);

fn movement(position: &mut Position, velocity: &Velocity, time: Res<Time>) {
    position.0 += velocity.0 * time.delta_secs();
}

fn main() -> Result<(), ScheduleError> {
    let mut runtime = Runtime::with_rate(4);
    runtime.on_tick(each(movement));

    // The station has no `Velocity`, so `movement` passes it by.
    runtime.world_mut().spawn((Name("scout"), Position(0.0), Velocity(8.0)));
    runtime.world_mut().spawn((Name("station"), Position(5.0)));

    for _ in 0..4 {
        runtime.tick()?;
    }

    let world = runtime.world();
    println!("after {:?}:", world.resource::<Time>().elapsed());
    for (name, position) in world.query::<(&Name, &Position)>() {
        println!("  {} is at {}", name.0, position.0);
    }
    assert!(world.query::<&Position>().iter().map(|position| position.0).eq([8.0, 5.0]));
    Ok(())
}
