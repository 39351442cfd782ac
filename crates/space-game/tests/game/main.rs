//! The game, through its public API.

mod arena;
mod battle;
mod player;
mod roles;
mod rules;
mod state;
