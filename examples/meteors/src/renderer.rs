//! Draws the world with macroquad, which may be called only on the main thread.

use ecs_runtime::prelude::*;
use macroquad::color::{Color, WHITE};
use macroquad::math::vec2;
use macroquad::shapes::draw_rectangle;
use macroquad::text::{draw_text, measure_text};
use macroquad::texture::{DrawTextureParams, Image, Texture2D, draw_texture_ex};
use macroquad::window::clear_background;
use meteors::rules::{Body, Cannon, GROUND, HEIGHT, Meteor, Score, WIDTH};
use meteors::screens::{Paused, Screen};
use std::rc::Rc;

const SKY: Color = Color::from_hex(0x101828);
const EARTH: Color = Color::from_hex(0x2f5040);
const ROCK: Color = Color::from_hex(0xe08040);
const METAL: Color = Color::from_hex(0x70c0f0);

/// All that the renderer reads. It borrows from the world, so nothing is copied out.
#[derive(SystemParam)]
pub struct Scene<'w> {
    bodies: Query<'w, (&'w Body, Has<Meteor>)>,
    cannon: Option<Single<'w, &'w Cannon>>,
    score: Res<'w, Score>,
    screen: Res<'w, Screen>,
    paused: Res<'w, Paused>,
}

struct Sprite {
    texture: Rc<Texture2D>,
    tint: Color,
}

/// Not `Send`, since its sprites share a texture through an `Rc`.
pub struct Renderer {
    rock: Sprite,
    metal: Sprite,
}

impl Renderer {
    pub fn new() -> Self {
        let disc = Rc::new(disc());
        Self { rock: Sprite { texture: disc.clone(), tint: ROCK }, metal: Sprite { texture: disc, tint: METAL } }
    }

    pub fn draw(&self, scene: &Scene) {
        clear_background(SKY);
        for (body, is_meteor) in &scene.bodies {
            let Sprite { texture, tint } = if is_meteor { &self.rock } else { &self.metal };
            let size = DrawTextureParams { dest_size: Some(vec2(2.0, 2.0) * body.radius), ..Default::default() };
            draw_texture_ex(texture, body.x - body.radius, body.y - body.radius, *tint, size);
        }
        draw_rectangle(0.0, GROUND, WIDTH, HEIGHT - GROUND, EARTH);
        if let Some(cannon) = &scene.cannon {
            draw_text(format!("Score {}   Lives {}", scene.score.0, cannon.lives), 12.0, HEIGHT - 9.0, 24.0, WHITE);
        }
        match *scene.screen {
            Screen::Menu => banner("METEORS", "Enter starts. Arrows move, Space fires, P pauses."),
            Screen::Play if scene.paused.0 => banner("PAUSED", "P goes on."),
            Screen::Play => {}
            Screen::GameOver => banner("GAME OVER", &format!("You scored {}. Enter leads to the menu.", scene.score.0)),
        }
    }
}

/// A white disc, to tint.
fn disc() -> Texture2D {
    let mut image = Image::gen_image_color(64, 64, WHITE);
    for (x, y) in (0..64).flat_map(|x| (0..64).map(move |y| (x, y))) {
        let from_centre = (x as f32 - 31.5).hypot(y as f32 - 31.5);
        image.set_pixel(x, y, WHITE.with_alpha((32.0 - from_centre).clamp(0.0, 1.0)));
    }
    Texture2D::from_image(&image)
}

fn banner(title: &str, hint: &str) {
    for (text, size, y) in [(title, 64, 200.0), (hint, 24, 250.0)] {
        draw_text(text, (WIDTH - measure_text(text, None, size, 1.0).width) / 2.0, y, size.into(), WHITE);
    }
}
