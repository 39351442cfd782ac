//! `Selection`: the rows of one table that a bulk change applies to.

use crate::entity::Entity;
use crate::query::{ArchetypeFilter, Matcher, Query, ReadOnlyQueryData, TypedMatcher};
use crate::storage::Storage;
use alloc::vec::Vec;

pub(super) struct Selection {
    pub table: u32,
    /// The entities in row order, or `None` for the whole table.
    pub picked: Option<Vec<Entity>>,
}

impl Selection {
    pub fn all_of(table: u32) -> Self {
        Self { table, picked: None }
    }

    /// The matches of `Query<D, F>`, table by table. None of the selections is empty.
    pub fn of_query<D: ReadOnlyQueryData, F: ArchetypeFilter>(storage: &Storage) -> Vec<Self> {
        let mut selected = Vec::new();
        if TypedMatcher::<D, F>::NAMES_SPARSE {
            for (entity, _) in Query::<(Entity, D), F>::new_shared(storage).iter() {
                Self::pick(&mut selected, storage, entity);
            }
        } else {
            let matcher = TypedMatcher::<D, F>::new(storage);
            let tables = (0..).zip(storage.tables().iter()).filter(|&(_, it)| it.len() > 0 && matcher.matches(it));
            selected.extend(tables.map(|(number, _)| Self::all_of(number)));
        }
        selected
    }

    fn pick(selected: &mut Vec<Self>, storage: &Storage, entity: Entity) {
        let table = storage.table_of(entity).expect("a query yields live entities");
        match selected.last_mut() {
            Some(Self { table: last, picked: Some(entities) }) if *last == table => entities.push(entity),
            _ => selected.push(Self { table, picked: Some(alloc::vec![entity]) }),
        }
    }

    pub fn len(&self, storage: &Storage) -> usize {
        self.picked.as_ref().map_or_else(|| storage.tables().get(self.table).len(), Vec::len)
    }

    #[inline]
    pub fn entities(&self, storage: &Storage) -> Vec<Entity> {
        self.picked.clone().unwrap_or_else(|| storage.tables().get(self.table).entities().collect())
    }
}
