//! `Transition`: what a structural change does to the rows of one table.

use super::archetype::Archetype;
use super::chunk::NONE;
use super::footprint::Footprint;
use super::registry::ComponentId;
use super::{ARC_BYTES, Storage};
use crate::base::type_map::TypeBits;
use crate::component::Requirement;
use crate::component::builtin::Disabled;
use crate::component::edit::NetEdit;
use crate::error::Result;
use crate::value::{StagedValues, ValueType};
use alloc::boxed::Box;
use alloc::sync::Arc;
use alloc::vec::Vec;
use core::any::TypeId;

/// An edge of the archetype graph: a cached move between two tables, listing which columns are kept, lost and written.
#[derive(Clone)]
pub(crate) struct Transition {
    /// `NONE` for a spawn.
    pub(super) from: u32,
    /// `NONE` for a despawn.
    pub(super) to: u32,
    /// The serials of tables `from` and `to`, or 0 for `NONE`. `Storage::assert_applies` compares them with those of
    /// the present tables.
    pub(super) serials: (u64, u64),
    pub footprint: Footprint,
    pub touches_index: bool,
    /// Whether the entities gain `Disabled`, or lose it without being despawned.
    pub toggles_disabled: bool,
    /// Whether table `to` has `Disabled`.
    pub ends_disabled: bool,
    /// Whether a sparse component may be written or lost. The pipeline then needs the result of `Storage::fit`.
    pub touches_sparse: bool,
    /// Whether some value in `lost_columns` needs dropping.
    pub(super) drops_lost: bool,
    pub(super) kept: Box<[Kept]>,
    pub(super) lost_columns: Box<[LostColumn]>,
    /// The components of `lost_columns`, and the sparse components that are removed.
    pub lost: Vec<Lost>,
    /// The given components in order, then the required ones.
    pub written: Vec<Written>,
    pub required: Vec<Requirement>,
}

/// A component that both tables have, with its column in each. A replaced component is both kept and written.
#[derive(Clone)]
pub(super) struct Kept {
    pub from: u16,
    pub to: u16,
    pub size: usize,
}

/// A column that only the source table has.
#[derive(Clone)]
pub(super) struct LostColumn {
    pub from: u16,
    pub size: usize,
}

/// A component that the entity loses.
#[derive(Clone)]
pub(crate) struct Lost {
    pub id: ComponentId,
    pub is_indexed: bool,
    /// The component's type, if it is sparse.
    pub(super) sparse: Option<TypeId>,
}

/// A component that gets a new value.
#[derive(Clone)]
pub(crate) struct Written {
    pub id: ComponentId,
    /// The component's column in the destination table, or 0 if it is sparse.
    pub(super) column: u16,
    /// Whether the entity has the component already.
    pub replaces: bool,
    pub is_indexed: bool,
    /// Whether this is a required component, and a value that the entity has is to stay.
    pub(super) only_if_missing: bool,
    pub value_type: ValueType,
}

impl Written {
    #[inline(always)]
    pub(super) fn is_sparse(&self) -> bool {
        self.column == 0
    }
}

impl Transition {
    pub fn spawns(&self) -> bool {
        self.from == NONE
    }

    pub fn changes_table(&self) -> bool {
        self.from != self.to
    }

    /// Whether `component` is written or lost.
    pub fn touches(&self, component: ComponentId) -> bool {
        self.written.iter().any(|written| written.id == component) || self.lost.iter().any(|lost| lost.id == component)
    }

    /// The entries of `written` that are not sparse.
    pub(super) fn written_columns(&self) -> impl Iterator<Item = &Written> {
        self.written.iter().filter(|written| !written.is_sparse())
    }

    /// Leaves out the required components for which `is_unwanted` holds.
    pub(super) fn drop_required(&mut self, is_unwanted: impl Fn(&Written) -> bool) {
        let given = self.written.len() - self.required.len();
        for index in (0..self.required.len()).rev() {
            if is_unwanted(&self.written[given + index]) {
                self.written.remove(given + index);
                self.required.remove(index);
            }
        }
    }

    /// Accounts for one more sparse component, whose removal has the footprint `sparse`.
    pub(super) fn add_sparse_footprint(&mut self, sparse: Footprint) {
        self.footprint = self.footprint | sparse;
        self.touches_index |= sparse.needs_pipeline;
        self.touches_sparse = true;
    }

    /// The table that the rows end up in.
    pub fn destination(&self) -> u32 {
        self.to
    }

    /// Adds the values of `required` to `staged`. Runs the user's `#[require]` expressions.
    pub fn stage_required(&self, staged: &mut StagedValues) {
        self.required.iter().for_each(|requirement| (requirement.stage)(staged));
    }

    /// The bytes allocated for this transition, including its `Arc`.
    pub(super) fn bytes(&self) -> usize {
        let columns = size_of_val(&*self.kept) + size_of_val(&*self.lost_columns);
        let components = size_of_val(&*self.lost) + size_of_val(&*self.written) + size_of_val(&*self.required);
        ARC_BYTES + size_of::<Self>() + columns + components
    }
}

impl Storage {
    /// The transition that despawns a row of table `from` which holds no sparse component.
    pub(super) fn build_despawn_transition(&self, from: u32) -> Transition {
        let archetype = self.tables.get(from).archetype();
        let columns = archetype.columns[1..].iter().zip(1..=u16::MAX);
        Transition {
            from,
            to: NONE,
            serials: (self.serial_of(from), 0),
            footprint: archetype.despawn_footprint,
            touches_index: archetype.has_index,
            toggles_disabled: false,
            ends_disabled: false,
            touches_sparse: false,
            drops_lost: archetype.needs_drop,
            kept: Box::default(),
            lost_columns: columns.map(|(column, from)| LostColumn { from, size: column.value_type.size() }).collect(),
            lost: archetype.components().map(|id| self.lost(id)).collect(),
            written: Vec::new(),
            required: Vec::new(),
        }
    }

    pub(super) fn lost(&self, id: ComponentId) -> Lost {
        Lost { id, is_indexed: self.registry.get(id).is_indexed(), sparse: self.registry.sparse_type(id) }
    }

    /// The entry for a sparse component that the entity lacks.
    pub(super) fn written(&self, id: ComponentId) -> Written {
        let component = self.registry.get(id);
        let (is_indexed, value_type) = (component.is_indexed(), component.0.value_type);
        Written { id, column: 0, replaces: false, is_indexed, only_if_missing: false, value_type }
    }

    /// Builds the transition that applies `edit` to the rows of table `from`, or spawns a row if that is `NONE`.
    /// Creates the destination table if needed.
    pub(crate) fn build_transition(&mut self, from: u32, edit: &NetEdit) -> Result<Transition> {
        let before: Vec<_> =
            if from == NONE { Vec::new() } else { self.tables.get(from).archetype().components().collect() };
        edit.inserted.iter().try_for_each(|(component, _)| self.registry.checked_id(component).map(drop))?;
        let (mut after, mut lost) = (before.clone(), Vec::new());
        for component in &edit.removed {
            if component.is_sparse() {
                let id = self.register(component)?;
                lost.push(self.lost(id));
            } else if let Ok(position) = after.binary_search(&self.registry.id(&component.0.identity)) {
                after.remove(position);
            }
        }
        let (mut written, mut required) = (Vec::<Written>::new(), Vec::new());
        let given = edit.inserted.iter().map(|(component, _)| (component, None));
        for (component, requirement) in given.chain(edit.required.iter().map(|(component, it)| (component, Some(it)))) {
            let id = self.register(component)?;
            assert!(written.iter().all(|written| written.id != id));
            match after.binary_search(&id) {
                Ok(_) if requirement.is_some() => continue,
                Err(position) if !component.is_sparse() => after.insert(position, id),
                _ => {}
            }
            let only_if_missing = requirement.is_some() && !edit.removed.contains(component);
            written.push(Written { replaces: before.contains(&id), only_if_missing, ..self.written(id) });
            required.extend(requirement.cloned());
            lost.retain(|lost| lost.id != id);
        }

        let to = self.table_for(after);
        let archetype = self.tables.get(to).archetype();
        written.iter_mut().for_each(|written| written.column = archetype.column_of(written.id).unwrap_or(0) as u16);
        let (mut kept, mut lost_columns, mut drops_lost) = (Vec::new(), Vec::new(), false);
        for (&id, from) in before.iter().zip(1..=u16::MAX) {
            let value_type = self.registry.get(id).0.value_type;
            if let Some(to) = archetype.column_of(id) {
                kept.push(Kept { from, to: to as u16, size: value_type.size() });
            } else {
                lost_columns.push(LostColumn { from, size: value_type.size() });
                lost.push(self.lost(id));
                drops_lost |= value_type.needs_drop();
            }
        }
        let (mut footprint, mut touches_index, mut touches_sparse, mut toggles_disabled) =
            (Footprint::default(), false, false, false);
        let changes = written.iter().map(|written| (written.id, false));
        for (id, is_lost) in changes.chain(lost.iter().map(|lost| (lost.id, true))) {
            let component = self.registry.get(id);
            footprint.touched = footprint.touched | component.type_bits();
            footprint.lost = footprint.lost | if is_lost { component.type_bits() } else { TypeBits::default() };
            touches_index |= component.is_indexed();
            touches_sparse |= component.is_sparse();
            toggles_disabled |= component.is::<Disabled>() && (is_lost || !before.contains(&id));
        }
        let drops_replaced = written.iter().any(|written| written.replaces && written.value_type.needs_drop());
        footprint.needs_pipeline = !required.is_empty() || touches_index || toggles_disabled || drops_replaced;
        lost.shrink_to_fit();
        written.shrink_to_fit();
        Ok(Transition {
            from,
            to,
            serials: (self.serial_of(from), self.serial_of(to)),
            footprint,
            touches_index,
            toggles_disabled,
            ends_disabled: archetype.is_disabled,
            touches_sparse,
            drops_lost,
            kept: kept.into(),
            lost_columns: lost_columns.into(),
            lost,
            written,
            required,
        })
    }

    fn table_for(&mut self, components: Vec<ComponentId>) -> u32 {
        let known = self.transitions.find_table(&self.tables, &components);
        known.unwrap_or_else(|| self.tables.push(Arc::new(Archetype::new(&components, &self.registry))))
    }

    fn serial_of(&self, table: u32) -> u64 {
        self.tables.metas.get(table as usize).map_or(0, |meta| meta.serial)
    }

    /// Panics unless `transition` was made for these tables and starts at `from`.
    #[inline]
    pub(super) fn assert_applies(&self, transition: &Transition, from: u32) {
        let serials = (self.serial_of(from), self.serial_of(transition.to));
        assert!(transition.from == from && transition.serials == serials, "a transition outlived its tables");
    }
}
