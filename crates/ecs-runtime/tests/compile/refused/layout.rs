//! A bundle is taken apart in place, so its fields must be aligned and free to move.

use ecs_runtime::prelude::*;

#[derive(Component)]
pub struct Name(pub String);

#[derive(Bundle)]
#[repr(C, packed)]
pub struct Packed {
    pub name: Name,
}

#[derive(Bundle)]
pub struct Guarded {
    pub name: Name,
}

impl Drop for Guarded {
    fn drop(&mut self) {}
}

fn main() {}
