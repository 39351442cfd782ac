//! The menu, the pause and the end of a round.

use ecs_runtime::prelude::*;

#[derive(Resource, Clone, Copy, Debug, PartialEq)]
pub enum Screen {
    Menu,
    Play,
    GameOver,
}

/// A state of its own, since leaving `Screen::Play` would despawn the round.
#[derive(Resource, Clone, Copy, Debug, PartialEq)]
pub struct Paused(pub bool);

/// An event for a key that was pressed.
pub enum Press {
    Confirm,
    Pause,
}

/// Adds the states. The systems of the set `play` run only while a round does.
pub fn plugin(runtime: &mut Runtime) {
    runtime.add_state(Screen::Menu).add_state(Paused(false));
    runtime.on_exit(Screen::Play, |mut commands: Commands| commands.set_state(Paused(false)));
    runtime.on_tick((navigate, system_set("play").run_if(in_state(Screen::Play)).run_if(in_state(Paused(false)))));
}

fn navigate(mut presses: EventReader<Press>, screen: Res<Screen>, paused: Res<Paused>, mut commands: Commands) {
    for press in presses.read() {
        match (press, *screen) {
            (Press::Confirm, Screen::Menu) => commands.set_state(Screen::Play),
            (Press::Confirm, Screen::GameOver) => commands.set_state(Screen::Menu),
            (Press::Pause, Screen::Play) => commands.set_state(Paused(!paused.0)),
            _ => {}
        }
    }
}
