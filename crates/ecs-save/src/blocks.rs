//! Values in blocks of their own, as deltas and updates hold them.

use crate::assembly::{describe_holder, mismatch};
use crate::binding::{ComponentBinding, ResourceBinding};
use crate::catalog::{Entry, Schema};
use crate::contents::{Column, resource_column};
use crate::error::Result;
use crate::registry::Registry;
use crate::value::{Decoded, Fault, OwnedBlock, Rules};
use ecs_core::__private::saving::ValueSlice;
use ecs_core::raw::Columns;
use ecs_core::{Entity, World};

impl Registry {
    /// Each of `values` is one value, with its holder.
    pub(crate) fn encode_column(
        &self,
        Entry { schema, binding }: &Entry<dyn ComponentBinding>,
        values: &[(&[Entity], ValueSlice<'_>)],
    ) -> Result<OwnedBlock> {
        let column = Column { schema, values: binding.values_in(values) };
        OwnedBlock::of(&*column.values, values.len(), self.max_depth)
            .map_err(|fault| column.unsavable(&fault).about(format_args!("entity {}", values[fault.row].0[0])))
    }

    /// The resource, which `world` has.
    pub(crate) fn encode_resource(&self, entry: &Entry<dyn ResourceBinding>, world: &World) -> Result<OwnedBlock> {
        let column = resource_column(entry, world);
        OwnedBlock::of(&*column.values, 1, self.max_depth).map_err(|fault| column.unsavable(&fault))
    }

    /// The values of `holders`, which is not empty.
    pub(crate) fn decode_column(
        &self,
        Entry { schema, binding }: &Entry<dyn ComponentBinding>,
        version: u32,
        block: &OwnedBlock,
        holders: &[Entity],
    ) -> Result<Columns> {
        let (values, mut column) = (self.decode(schema, version, block, holders)?, Columns::new());
        binding.add_column(values, &mut column).map_err(|cause| mismatch(schema, cause))?;
        Ok(column)
    }

    /// The values of `holders`, or of a resource if there are none.
    pub(crate) fn decode(
        &self,
        schema: &Schema,
        version: u32,
        block: &OwnedBlock,
        holders: &[Entity],
    ) -> Result<Decoded> {
        let values = schema.decoder_for(version)?(block.source(holders.len().max(1)), Rules::for_saves(self.max_depth));
        let holder = |row| if holders.is_empty() { "resource".into() } else { describe_holder(holders, row) };
        values.map_err(|Fault { row, cause, .. }| mismatch(schema, cause).about(holder(row)))
    }
}
