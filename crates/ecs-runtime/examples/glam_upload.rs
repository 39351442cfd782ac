//! `glam` types inside components, and their columns as bytes for a GPU buffer.

use bytemuck::NoUninit;
use ecs_runtime::prelude::*;
use glam::Vec3;

const PARTICLES: usize = 10_000;

/// `byte_chunks` needs `NoUninit`, which `glam` provides with its feature `bytemuck`.
#[derive(Component, Clone, Copy, NoUninit)]
#[repr(transparent)]
struct Position(Vec3);

#[derive(Component, Clone, Copy)]
struct Velocity(Vec3);

/// Stands in for a vertex buffer. It is transient, since it is no part of the simulation.
#[derive(Resource, Default)]
#[resource(transient)]
struct VertexBuffer(Vec<u8>);

fn movement(position: &mut Position, velocity: &Velocity, time: Res<Time>) {
    position.0 += velocity.0 * time.delta_secs();
}

fn upload(positions: Query<&Position>, mut buffer: ResMut<VertexBuffer>) {
    buffer.0.clear();
    for bytes in positions.byte_chunks() {
        println!("copying {} bytes to offset {}", bytes.len(), buffer.0.len());
        buffer.0.extend_from_slice(bytes);
    }
}

fn main() -> Result<(), ScheduleError> {
    let mut runtime = Runtime::with_rate(2);
    runtime.on_tick(each(movement)).on_frame(upload);

    let world = runtime.world_mut();
    world.insert_resource(VertexBuffer::default());
    world.spawn_batch((0..PARTICLES).map(|x| (Position(Vec3::X * x as f32), Velocity(Vec3::new(0.0, 2.0, -4.0)))));
    runtime.frame(std::time::Duration::from_secs(1))?;

    let buffer = &runtime.world().resource::<VertexBuffer>().0;
    let last: Vec3 = bytemuck::pod_read_unaligned(&buffer[buffer.len() - size_of::<Vec3>()..]);
    println!("the last vertex is {last}");
    assert_eq!(buffer.len(), PARTICLES * size_of::<Vec3>());
    assert_eq!(last, Vec3::new(9999.0, 2.0, -4.0));
    Ok(())
}
