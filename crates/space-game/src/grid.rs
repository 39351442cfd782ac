//! A uniform grid that answers "what is near here?". It is built again in each tick, by a counting
//! sort, so the order of its answers depends on row order alone.

use crate::{Faction, Position};
use ecs_runtime::prelude::*;

const CELL_SIZE: f32 = 128.0;
/// A larger map gets larger cells, which bounds the grid's memory.
const MAX_CELLS_ACROSS: usize = 2048;

/// What sensors and collisions need to know of an entity, copied so that they needn't look it up.
#[derive(Clone, Copy)]
pub struct Body {
    pub entity: Entity,
    pub x: f32,
    pub y: f32,
    pub radius: f32,
    pub signature: f32,
    pub faction: Option<Faction>,
    pub kind: Kind,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    /// Anything with health.
    Target {
        has_cargo: bool,
    },
    Asteroid,
    Ore,
    Structure,
}

impl Body {
    /// From `position` to its surface, which is negative inside it.
    pub fn distance(&self, position: &Position) -> f32 {
        position.distance(&Position::at(self.x, self.y)) - self.radius
    }
}

/// It is derived from the components before each use, so snapshots and saves leave it out.
#[derive(Resource, Default)]
#[resource(transient)]
pub struct Grid {
    cells: Cells,
    largest_radius: f32,
    /// Sorted by cell, row after row.
    bodies: Vec<Body>,
    /// Where each cell's bodies start, and then where the last cell's end.
    starts: Vec<u32>,
    /// Each body with its cell. It is kept only for its allocation.
    unsorted: Vec<(u32, Body)>,
}

#[derive(Clone, Copy, Default)]
struct Cells {
    across: usize,
    per_unit: f32,
}

impl Cells {
    /// The column or row. What is off the map counts as on its edge.
    fn line(self, coordinate: f32) -> usize {
        ((coordinate * self.per_unit) as u32 as usize).min(self.across - 1)
    }
}

impl Grid {
    pub fn rebuild(&mut self, map_size: f32, bodies: impl Iterator<Item = Body>) {
        let across = ((map_size / CELL_SIZE) as usize).clamp(1, MAX_CELLS_ACROSS);
        let cells = Cells { across, per_unit: across as f32 / map_size };
        self.cells = cells;
        self.largest_radius = 0.0;
        self.unsorted.clear();
        self.starts.clear();
        self.starts.resize(across * across + 1, 0);

        bodies.for_each(|body| {
            let cell = cells.line(body.y) * across + cells.line(body.x);
            self.starts[cell] += 1;
            self.largest_radius = self.largest_radius.max(body.radius);
            self.unsorted.push((cell as u32, body));
        });

        // Each count becomes the end of its cell, and moves back to the start as the cell is filled.
        let mut end = 0;
        for count in &mut self.starts {
            end += *count;
            *count = end;
        }
        match self.unsorted.first() {
            Some(&(_, filler)) => self.bodies.resize(self.unsorted.len(), filler),
            None => self.bodies.clear(),
        }
        for &(cell, body) in &self.unsorted {
            let start = &mut self.starts[cell as usize];
            *start -= 1;
            self.bodies[*start as usize] = body;
        }
    }

    /// The bodies whose surface is less than `range` from `position`.
    pub fn within(&self, position: &Position, range: f32) -> impl Iterator<Item = &Body> {
        self.candidates(position, range).filter(move |body| body.distance(position) < range)
    }

    /// Those bodies and some more, for a caller that measures each anyway.
    pub fn candidates(&self, position: &Position, range: f32) -> impl Iterator<Item = &Body> {
        let Position { x, y, .. } = *position;
        let (cells, reach) = (self.cells, range + self.largest_radius);
        let (left, right) = (cells.line(x - reach), cells.line(x + reach));
        (cells.line(y - reach)..cells.line(y + reach) + 1).flat_map(move |row| {
            let start = |column| self.starts[row * cells.across + column] as usize;
            self.bodies.get(start(left)..start(right + 1)).unwrap_or_default()
        })
    }
}
