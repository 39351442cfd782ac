//! Ordering, sets and run conditions, and the plan that comes of them.

use ecs_runtime::prelude::*;

#[derive(Resource, Default)]
struct Log(Vec<&'static str>);

#[derive(Resource)]
struct Paused(bool);

fn input(mut log: ResMut<Log>) {
    log.0.push("input");
}

fn steer(mut log: ResMut<Log>) {
    log.0.push("steer");
}

fn collide(mut log: ResMut<Log>) {
    log.0.push("collide");
}

fn camera(mut log: ResMut<Log>) {
    log.0.push("camera");
}

fn unpaused(paused: Res<Paused>) -> bool {
    !paused.0
}

fn main() -> Result<(), ScheduleError> {
    // Added backwards on purpose. Without constraints, systems run in the order they were added.
    let mut schedule = Schedule::new();
    schedule.add_systems((
        camera.after("physics"),
        (steer, collide).chain().in_set("physics").run_if(unpaused),
        input.before(steer),
    ));
    println!("{}", schedule.graph());

    let mut world = World::new();
    let mut run = |paused: bool| {
        world.insert_resource(Paused(paused));
        world.insert_resource(Log::default());
        schedule.run(&mut world)?;
        let order = world.resource::<Log>().0.join(", ");
        println!("paused = {paused}: {order}");
        Ok(order)
    };
    assert_eq!(run(false)?, "input, steer, collide, camera");
    assert_eq!(run(true)?, "input, camera");

    let cycle = run_once(&mut world, (steer.after(collide), collide.after(steer))).unwrap_err();
    println!("{cycle}");
    assert!(matches!(cycle, ScheduleError::Cycle { .. }));
    Ok(())
}
