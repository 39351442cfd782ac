use ecs_runtime::prelude::*;

#[derive(Component)]
struct Position(f32);
#[derive(Component)]
struct Velocity(f32);

fn movement(mut ships: Query<(&mut Position, &Velocity)>) {
    ships.iter_mut().for_each(|(position, velocity)| position.0 += velocity.0);
}

fn main() {
    let (mut world, mut schedule) = (World::new(), Schedule::default());
    let ship = world.spawn((Position(0.0), Velocity(2.0)));
    schedule.add_systems(movement).run(&mut world).unwrap();
    println!("{}", world.get::<Position>(ship).unwrap().0);
}
