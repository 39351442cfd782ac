//! What the page draws. It reads positions and velocities where the engine keeps them, so this only
//! says where the columns are, and how each row looks. `page/scene.ts` reads both structs by layout.

use crate::removals::Removal;
use ecs_runtime::prelude::*;
use space_game::*;
use wasm_bindgen::prelude::*;

/// Which picture an entity has.
#[wasm_bindgen]
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs)]
pub enum Kind {
    Fighter,
    Escort,
    Merchant,
    Miner,
    Station,
    Market,
    Asteroid,
    Ore,
    Projectile,
    Debris,
    Blast,
    Spark,
}

/// Rows that lie together in one chunk. An address is 0 where the chunk lacks the column.
#[repr(C)]
pub struct Run {
    rows: usize,
    positions: usize,
    velocities: usize,
}

/// One row. Every field is a float, so that the page needs one view of them.
#[repr(C)]
#[derive(Default)]
pub struct Look {
    kind: f32,
    /// -1 for none.
    faction: f32,
    radius: f32,
    /// Stays with the entity, to choose among pictures.
    variant: f32,
    health: f32,
    thrust: f32,
    /// How long the entity has left, or how old the flash is.
    ticks: f32,
    /// From a miner to the asteroid that it drills, or zero.
    beam: [f32; 2],
}

/// The runs of one frame, and a look for each of their rows in turn.
#[derive(Default)]
pub struct Scene {
    pub runs: Vec<Run>,
    pub looks: Vec<Look>,
    flashes: Vec<Position>,
}

#[derive(QueryData)]
struct Visible<'w> {
    entity: Entity,
    position: &'w Position,
    collider: &'w Collider,
    faction: Option<&'w Faction>,
    health: Option<&'w Health>,
    controls: Option<&'w Controls>,
    lifetime: Option<&'w Lifetime>,
    miner: Option<(&'w Drill, &'w Contacts, &'w Cargo)>,
}

impl Scene {
    /// Describes `world`. The addresses hold until it next changes.
    pub fn survey<'a>(&mut self, world: &World, removals: impl Iterator<Item = (u64, &'a Removal)>) {
        self.runs.clear();
        self.looks.clear();
        self.add::<Asteroid>(world, |_| Kind::Asteroid);
        self.add::<Market>(world, |_| Kind::Market);
        self.add::<Station>(world, |_| Kind::Station);
        self.add::<Debris>(world, |_| Kind::Debris);
        self.add::<Ore>(world, |_| Kind::Ore);
        self.add::<Projectile>(world, |_| Kind::Projectile);
        self.add::<Ship>(world, |ship| match ship {
            Ship::Fighter => Kind::Fighter,
            Ship::Escort => Kind::Escort,
            Ship::Merchant => Kind::Merchant,
            Ship::Miner => Kind::Miner,
        });
        self.add_flashes(removals);
    }

    fn add_flashes<'a>(&mut self, removals: impl Iterator<Item = (u64, &'a Removal)>) {
        self.flashes.clear();
        for (age, removal) in removals {
            let Some(flash) = removal.flash else { continue };
            let (kind, variant) = (f32::from(flash as u8), removal.entity.index() as f32);
            self.looks.push(Look { kind, variant, ticks: age as f32, ..Look::default() });
            self.flashes.push(removal.position);
        }
        self.runs.push(Run { rows: self.flashes.len(), positions: address(&self.flashes), velocities: 0 });
    }

    /// Adds the holders of `T`, to be drawn over those added before.
    fn add<T: Component>(&mut self, world: &World, kind: impl Fn(&T) -> Kind) {
        let columns = world.query::<(&Position, Option<&Velocity>)>().filter::<(With<T>, With<Collider>)>();
        self.runs.extend(columns.chunks().map(|(positions, velocities)| Run {
            rows: positions.len(),
            positions: address(positions),
            velocities: velocities.map_or(0, address),
        }));
        for (marker, row) in world.query::<(&T, Visible)>() {
            self.looks.push(Look {
                kind: f32::from(kind(marker) as u8),
                faction: row.faction.map_or(-1.0, |faction| faction.0.into()),
                radius: row.collider.radius,
                variant: row.entity.index() as f32,
                health: row.health.map_or(1.0, |health| health.current / health.max),
                thrust: row.controls.map_or(0.0, |controls| controls.thrust),
                ticks: row.lifetime.map_or(0.0, |lifetime| lifetime.ticks as f32),
                beam: beam(world, &row).unwrap_or_default(),
            });
        }
    }
}

fn beam(world: &World, row: &Visible) -> Option<[f32; 2]> {
    let (drill, contacts, cargo) = row.miner?;
    let asteroid = contacts.asteroid.filter(|rock| rock.distance <= drill.reach && cargo.ore < cargo.capacity)?;
    let end = world.get::<Position>(asteroid.entity)?;
    Some([end.x - row.position.x, end.y - row.position.y])
}

/// Where `values` are in wasm memory.
pub fn address<T>(values: &[T]) -> usize {
    values.as_ptr().expose_provenance()
}
