//! The stamps of components by id, whether they are sparse or not.

use super::Storage;
use super::chunk::Chunk;
use super::column::ChunkColumn;
use super::marks::{ChangeMarks, ComponentStamps, Mark};
use super::registry::ComponentId;
use crate::entity::Entity;
use alloc::vec::Vec;
use core::any::TypeId;

impl Chunk {
    /// The column of `id`, which is sparse if it has a `sparse` type.
    pub(super) fn any_column(&self, id: ComponentId, sparse: Option<TypeId>) -> Option<&ChunkColumn> {
        match sparse {
            Some(type_id) => Some(self.sparse_column(type_id)?.cell()),
            None => Some(self.columns.get(self.column_of(id)?)?.get()),
        }
    }

    /// The marks of `any_column`, created if missing. Panics if there is no such column.
    pub(super) fn marks_mut(&mut self, id: ComponentId, sparse: Option<TypeId>) -> &mut ChangeMarks {
        let column = match (sparse, self.column_of(id)) {
            (Some(type_id), _) => self.sparse_column_mut(type_id).map(|column| column.cell_mut()),
            (None, column) => column.map(|column| self.columns[column].get_mut()),
        };
        column.expect("the caller found the column").marks.get_or_insert_default()
    }
}

impl Storage {
    /// If `entity` holds `id`: the marks of its column, its row, and the length of its chunk.
    pub(super) fn marks_of(&mut self, entity: Entity, id: ComponentId) -> Option<(&mut ChangeMarks, usize, usize)> {
        self.value(entity, id)?;
        let (at, len) = self.locate(entity).map(|(at, chunk)| (at, chunk.len()))?;
        Some((self.tables.chunks[at.chunk()].marks_mut(id, self.registry.sparse_type(id)), at.row(), len))
    }

    /// The holders of `id` whose changed stamp is at least `since`, which is not 0, in row order.
    #[inline]
    pub(crate) fn changed_since(&self, id: ComponentId, since: u64) -> Vec<(Entity, ComponentStamps)> {
        let (mut changed, sparse) = (Vec::new(), self.registry.sparse_type(id));
        for (_, chunk) in self.tables.iter().flat_map(|table| table.chunks()) {
            let marks = chunk.any_column(id, sparse).and_then(|column| column.marks.as_deref());
            let Some(marks) = marks.filter(|marks| marks.latest(Mark::Changed) >= since) else { continue };
            let holders = (0..chunk.len()).filter(|&row| sparse.is_none_or(|type_id| chunk.holds_sparse(type_id, row)));
            changed
                .extend(holders.map(|row| (chunk.entities()[row], marks.get(row))).filter(|it| it.1.changed >= since));
        }
        changed
    }

    /// Does nothing unless `entity` holds `id`, and that is watched.
    #[inline]
    pub(crate) fn set_stamps(&mut self, entity: Entity, id: ComponentId, added: u64, changed: u64) {
        if self.tracking.is_watched(id)
            && let Some((marks, row, len)) = self.marks_of(entity, id)
        {
            marks.set(row, ComponentStamps { added, changed }, len);
        }
    }
}
