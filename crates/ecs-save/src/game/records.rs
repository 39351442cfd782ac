//! The section `ecs.progress`, which `docs/save-formats.md` defines. Its numbers for changes are the ranks of
//! `ecs_core`'s `Progress`.

use crate::catalog::Decoder;
use crate::registry::Registry;
use crate::value::{Decoded, Fault, OwnedBlock, Rules, Source, Values};
use ecs_core::__private::saving::SystemReaders;
use ecs_core::Entity;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

pub(super) const VERSION: u32 = 1;

/// The systems of a simulation, each with a name that no other has.
pub type Systems<'a> = [(String, SystemReaders<'a>)];

#[derive(Serialize, Deserialize)]
pub(super) struct Record<V> {
    pub systems: Vec<System>,
    /// Each with the rank of its last write.
    pub resources: Vec<(String, u32)>,
    pub marks: Vec<Marks>,
    pub events: Vec<Queue<Events<V>>>,
    pub removals: Vec<Queue<Vec<Entity>>>,
    pub triggers: Vec<Trigger<V>>,
    /// Each saved component with one that it requires. A holder that lacks the second had it removed on purpose.
    pub required: Vec<(String, String)>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct System {
    pub name: String,
    pub since: u32,
    pub skipped: Vec<(Entity, u32)>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Marks {
    pub component: String,
    pub added: u32,
    pub changed: u32,
    pub holders: Vec<Entity>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Queue<T> {
    /// Of the event or the component.
    pub name: String,
    pub limit: Option<u64>,
    /// For each reader: the place of its system in `Record::systems`, and how far it is from the end.
    pub readers: Vec<(u32, u64)>,
    pub unread: T,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Events<V> {
    pub version: u32,
    /// One for each value.
    pub ticks: Vec<u64>,
    pub values: V,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Trigger<V> {
    pub entity: Entity,
    pub is_due: bool,
    pub name: String,
    pub version: u32,
    /// One.
    pub values: V,
}

/// Events, as one format stores them.
pub(super) trait Encoded: Serialize + DeserializeOwned {
    fn encode(values: &dyn Values, rows: usize, registry: &Registry) -> Result<Self, Fault>;

    /// Fails unless there are `rows` values.
    fn decode(&self, rows: usize, decoder: &Decoder, registry: &Registry) -> Result<Decoded, Fault>;
}

impl Encoded for OwnedBlock {
    fn encode(values: &dyn Values, rows: usize, registry: &Registry) -> Result<Self, Fault> {
        Self::of(values, rows, registry.max_depth)
    }

    fn decode(&self, rows: usize, decoder: &Decoder, registry: &Registry) -> Result<Decoded, Fault> {
        decoder(self.source(rows), Rules::for_saves(registry.max_depth))
    }
}

pub(super) type JsonValues = Vec<Box<RawValue>>;

impl Encoded for JsonValues {
    fn encode(values: &dyn Values, rows: usize, registry: &Registry) -> Result<Self, Fault> {
        let encode = |row: usize| {
            let mut text = Vec::new();
            values.write_json(row, registry.json_rules(), &mut text)?;
            Ok(serde_json::from_slice(&text).expect("`write_json` has read it back"))
        };
        (0..rows).map(encode).collect()
    }

    fn decode(&self, rows: usize, decoder: &Decoder, registry: &Registry) -> Result<Decoded, Fault> {
        if self.len() != rows {
            return Err(Fault::new(0, format_args!("there are {} values for {rows} events", self.len())));
        }
        decoder(Source::Json(&Vec::from_iter(self.iter().map(|text| &**text))), registry.json_rules())
    }
}

/// A section in JSON.
#[derive(Serialize, Deserialize)]
pub(super) struct Versioned<T> {
    pub version: u32,
    pub value: T,
}
