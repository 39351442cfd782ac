//! A round: a cannon shoots meteors before they land. Lengths are in pixels, and `y` counts down from the top.

use crate::screens::Screen;
use ecs_runtime::prelude::*;
use ecs_runtime::{Name, Timer};
use std::time::Duration;

pub const WIDTH: f32 = 640.0;
pub const HEIGHT: f32 = 480.0;
pub const GROUND: f32 = 450.0;
const LARGE: f32 = 28.0;

#[derive(Component, Clone, Copy, Debug, PartialEq)]
pub struct Body {
    pub x: f32,
    pub y: f32,
    pub radius: f32,
}

#[derive(Component, Clone, Copy)]
struct Velocity(f32, f32);

#[derive(Component, Clone)]
pub struct Cannon {
    pub lives: u32,
    reload: Timer,
}

#[derive(Component, Clone)]
pub struct Meteor;

#[derive(Component, Clone)]
struct Shell;

/// The keys that are held.
#[derive(Resource, Clone, Copy, Default)]
pub struct Controls {
    /// From -1 for left to 1 for right.
    pub steer: f32,
    pub fire: bool,
}

#[derive(Resource, Clone, Copy, Debug, Default, PartialEq)]
pub struct Score(pub u32);

/// Triggered on a meteor that a shell strikes, and on the cannon when a meteor lands.
struct Hit;

pub fn plugin(runtime: &mut Runtime) {
    runtime
        .init_resource::<Controls>()
        .init_resource::<Score>()
        .on_enter(Screen::Play, start_round)
        .on_tick((drive, drop_meteor.run_if(every(75)), each(fly)).in_set("play"))
        .on_tick((each(strike).filter::<With<Shell>>(), each(land).filter::<With<Meteor>>()).in_set("play"))
        .observe((shatter, lose_life));
}

/// What every entity of a round has.
fn piece(body: Body, velocity: Velocity) -> impl Bundle {
    (body, velocity, DespawnOnExit(Screen::Play))
}

fn start_round(mut commands: Commands) {
    let cannon = Cannon { lives: 3, reload: Timer::once(Duration::from_millis(250)) };
    let body = Body { x: WIDTH / 2.0, y: GROUND, radius: 18.0 };
    commands.spawn((Name::new("Cannon"), cannon, piece(body, Velocity(0.0, 0.0))));
    commands.insert_resource(Score(0));
}

fn drive(
    cannon: Single<(&mut Cannon, &mut Velocity, &Body)>,
    controls: Res<Controls>,
    time: Res<Time>,
    mut commands: Commands,
) {
    let (cannon, velocity, &body) = cannon.into_inner();
    velocity.0 = controls.steer * 360.0;
    cannon.reload.tick(time.delta());
    if controls.fire && cannon.reload.is_finished() {
        cannon.reload.reset();
        commands.spawn((Shell, piece(Body { radius: 4.0, ..body }, Velocity(0.0, -600.0))));
    }
}

/// The place follows from the tick, so a replay needs no random generator.
fn drop_meteor(time: Res<Time>, mut commands: Commands) {
    let x = 40.0 + (time.tick() * 3 % 563) as f32;
    commands.spawn((Meteor, piece(Body { x, y: -LARGE, radius: LARGE }, Velocity(0.0, 90.0))));
}

fn fly(body: &mut Body, velocity: &Velocity, time: Res<Time>) {
    body.x = (body.x + velocity.0 * time.delta_secs()).clamp(0.0, WIDTH);
    body.y += velocity.1 * time.delta_secs();
}

fn strike(shell: Entity, body: &Body, meteors: Query<(Entity, &Body), With<Meteor>>, mut commands: Commands) {
    let touches = |other: &Body| {
        let (dx, dy, reach) = (other.x - body.x, other.y - body.y, other.radius + body.radius);
        dx * dx + dy * dy < reach * reach
    };
    if let Some((meteor, _)) = meteors.iter().find(|(_, meteor)| touches(meteor)) {
        commands.trigger(meteor, Hit);
        commands.despawn(shell);
    } else if body.y < 0.0 {
        commands.despawn(shell);
    }
}

fn land(meteor: Entity, body: &Body, cannon: Single<Entity, With<Cannon>>, mut commands: Commands) {
    if body.y + body.radius > GROUND {
        commands.despawn(meteor);
        commands.trigger(*cannon, Hit);
    }
}

fn shatter(
    hit: On<Hit, With<Meteor>>,
    bodies: Query<&Body>,
    mut score: ResMut<Score>,
    mut commands: Commands,
) -> Result<(), WorldError> {
    score.0 += 1;
    commands.despawn(hit.entity());
    let body = *bodies.get(hit.entity())?;
    if body.radius == LARGE {
        let half = |dx: f32| (Meteor, piece(Body { radius: LARGE / 2.0, ..body }, Velocity(dx, 60.0)));
        commands.spawn_batch([half(-30.0), half(30.0)]);
    }
    Ok(())
}

fn lose_life(_hit: On<Hit, With<Cannon>>, mut cannon: Single<&mut Cannon>, mut commands: Commands) {
    cannon.lives = cannon.lives.saturating_sub(1);
    if cannon.lives == 0 {
        commands.set_state(Screen::GameOver);
    }
}
