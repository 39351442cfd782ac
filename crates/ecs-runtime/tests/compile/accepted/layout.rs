//! The twin of `refused/layout.rs`, with each mistake mended.

use ecs_runtime::prelude::*;

#[derive(Component)]
pub struct Name(pub String);

#[derive(Bundle)]
#[repr(C)]
pub struct Packed {
    pub name: Name,
}

#[derive(Bundle)]
pub struct Guarded {
    pub name: Name,
}

impl Drop for Name {
    fn drop(&mut self) {}
}

fn main() {}
