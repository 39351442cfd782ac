//! The simulation of the game. It knows no window, so it can be tested, and rolled back, without one.

#![forbid(unsafe_code)]

pub mod rules;
pub mod screens;
