//! The glue that hecs's column serializer asks for.

use crate::{Position, Velocity};
use hecs::serialize::column::{self, DeserializeContext, SerializeContext};
use hecs::{Archetype, ColumnBatchBuilder, ColumnBatchType, World};
use serde::de::SeqAccess;
use serde::ser::SerializeTuple;
use serde::{Deserialize, Serialize};

pub fn save(world: &World) -> Vec<u8> {
    let mut output = postcard::Serializer { output: postcard::ser_flavors::AllocVec::new() };
    column::serialize(world, &mut Columns::default(), &mut output).unwrap();
    postcard::ser_flavors::Flavor::finalize(output.output).unwrap()
}

pub fn load(file: &[u8]) -> World {
    column::deserialize(&mut Columns::default(), &mut postcard::Deserializer::from_bytes(file)).unwrap()
}

#[derive(Serialize, Deserialize)]
enum Column {
    Position,
    Velocity,
}

#[derive(Default)]
struct Columns(Vec<Column>);

impl SerializeContext for Columns {
    fn component_count(&self, archetype: &Archetype) -> usize {
        archetype.component_types().len()
    }

    fn serialize_component_ids<S: SerializeTuple>(&mut self, table: &Archetype, mut out: S) -> Result<S::Ok, S::Error> {
        column::try_serialize_id::<Position, _, _>(table, &Column::Position, &mut out)?;
        column::try_serialize_id::<Velocity, _, _>(table, &Column::Velocity, &mut out)?;
        out.end()
    }

    fn serialize_components<S: SerializeTuple>(&mut self, table: &Archetype, mut out: S) -> Result<S::Ok, S::Error> {
        column::try_serialize::<Position, _>(table, &mut out)?;
        column::try_serialize::<Velocity, _>(table, &mut out)?;
        out.end()
    }
}

impl DeserializeContext for Columns {
    fn deserialize_component_ids<'de, A: SeqAccess<'de>>(&mut self, mut ids: A) -> Result<ColumnBatchType, A::Error> {
        let mut types = ColumnBatchType::new();
        self.0.clear();
        while let Some(column) = ids.next_element()? {
            match column {
                Column::Position => types.add::<Position>(),
                Column::Velocity => types.add::<Velocity>(),
            };
            self.0.push(column);
        }
        Ok(types)
    }

    fn deserialize_components<'de, A: SeqAccess<'de>>(
        &mut self,
        rows: u32,
        mut values: A,
        batch: &mut ColumnBatchBuilder,
    ) -> Result<(), A::Error> {
        self.0.iter().try_for_each(|column| match column {
            Column::Position => column::deserialize_column::<Position, _>(rows, &mut values, batch),
            Column::Velocity => column::deserialize_column::<Velocity, _>(rows, &mut values, batch),
        })
    }
}
