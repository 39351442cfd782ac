//! Opens the window, and joins the keys and the renderer to the simulation. Escape quits.

#![forbid(unsafe_code)]

mod renderer;

use ecs_runtime::prelude::*;
use macroquad::input::{KeyCode, is_key_down, is_key_pressed};
use macroquad::time::get_frame_time;
use macroquad::window::{Conf, next_frame};
use meteors::rules::{self, Controls, HEIGHT, WIDTH};
use meteors::screens::{self, Press};
use renderer::{Renderer, Scene};
use std::time::Duration;

fn window() -> Conf {
    let (window_width, window_height) = (WIDTH as i32, HEIGHT as i32);
    Conf { window_title: "Meteors".into(), window_width, window_height, window_resizable: false, ..Conf::default() }
}

/// A press is an event, so it waits for the next tick however many frames come first.
fn read_keys(world: &mut World) {
    let steer = f32::from(is_key_down(KeyCode::Right)) - f32::from(is_key_down(KeyCode::Left));
    world.insert_resource(Controls { steer, fire: is_key_down(KeyCode::Space) });
    for (key, press) in [(KeyCode::Enter, Press::Confirm), (KeyCode::P, Press::Pause)] {
        if is_key_pressed(key) {
            world.write_event(press);
        }
    }
}

#[macroquad::main(window)]
async fn main() {
    let (mut runtime, renderer) = (Runtime::new(), Renderer::new());
    runtime.add_plugin(screens::plugin).add_plugin(rules::plugin);
    runtime.on_frame(main_thread(move |scene: Scene| renderer.draw(&scene)));

    while !is_key_pressed(KeyCode::Escape) {
        read_keys(runtime.world_mut());
        if let Err(error) = runtime.frame(Duration::from_secs_f32(get_frame_time().max(0.0))) {
            panic!("{error}");
        }
        next_frame().await;
    }
}
