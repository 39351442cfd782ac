//! `Transition`: what a structural change does to the rows of one table.

use super::archetype::Archetype;
use super::chunk::NONE;
use super::footprint::Footprint;
use super::registry::ComponentId;
use super::{ARC_BYTES, Storage};
use crate::base::type_map::TypeBits;
use crate::component::builtin::Disabled;
use crate::component::{ComponentType, Requirement};
use crate::error::Result;
use crate::value::{StagedValues, ValueType};
use alloc::boxed::Box;
use alloc::sync::Arc;
use alloc::vec::Vec;

/// An edge of the archetype graph: a cached move between two tables, listing which columns are kept, lost and written.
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
    /// Whether some value in `lost` needs dropping.
    pub(super) drops_lost: bool,
    pub(super) kept: Box<[Kept]>,
    pub lost: Box<[Lost]>,
    /// The given components in order, then the required ones.
    pub written: Box<[Written]>,
    pub required: Box<[Requirement]>,
}

/// A component that both tables have, with its column in each. A replaced component is both kept and written.
pub(super) struct Kept {
    pub from: u16,
    pub to: u16,
    pub size: usize,
}

/// A component that only the source table has, with its column there.
pub(crate) struct Lost {
    pub id: ComponentId,
    pub is_indexed: bool,
    pub(super) from: u16,
    pub(super) size: usize,
}

/// A component that gets a new value, with its column in the destination table.
pub(crate) struct Written {
    pub id: ComponentId,
    pub(super) column: u16,
    /// Whether the source table has the component too.
    pub replaces: bool,
    pub is_indexed: bool,
    pub value_type: ValueType,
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

    pub(super) fn lost_columns(&self) -> impl Iterator<Item = usize> {
        self.lost.iter().map(|lost| lost.from.into())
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
        let columns = size_of_val(&*self.kept) + size_of_val(&*self.lost) + size_of_val(&*self.written);
        ARC_BYTES + size_of::<Self>() + columns + size_of_val(&*self.required)
    }
}

impl Storage {
    pub(super) fn build_despawn_transition(&self, from: u32) -> Transition {
        let archetype = self.tables.get(from).archetype();
        let lost = archetype.columns[1..].iter().zip(1..=u16::MAX);
        Transition {
            from,
            to: NONE,
            serials: (self.serial_of(from), 0),
            footprint: archetype.despawn_footprint,
            touches_index: archetype.has_index,
            toggles_disabled: false,
            ends_disabled: false,
            drops_lost: archetype.needs_drop,
            kept: Box::default(),
            lost: lost.map(|(column, from)| self.lost(column.id, from)).collect(),
            written: Box::default(),
            required: Box::default(),
        }
    }

    fn lost(&self, id: ComponentId, from: u16) -> Lost {
        let component = self.registry.get(id);
        Lost { id, is_indexed: component.is_indexed(), from, size: component.0.value_type.size() }
    }

    /// The transition that spawns exactly `components`.
    pub(crate) fn exact_transition(&mut self, components: &[ComponentType]) -> Result<Transition> {
        self.build_transition(NONE, &[], components, 0)
    }

    /// Builds the transition that removes `remove` from the rows of table `from` and inserts `insert`, creating the
    /// destination table if needed. Neither list may hold a component twice. What the first `requiring` components
    /// of `insert` require is inserted too.
    pub(crate) fn build_transition(
        &mut self,
        from: u32,
        remove: &[ComponentType],
        insert: &[ComponentType],
        requiring: usize,
    ) -> Result<Transition> {
        let before: Vec<_> =
            if from == NONE { Vec::new() } else { self.tables.get(from).archetype().components().collect() };
        let mut after = before.clone();
        for component in remove {
            if let Ok(position) = after.binary_search(&self.registry.id(&component.0.identity)) {
                after.remove(position);
            }
        }
        insert.iter().try_for_each(|component| self.registry.checked_id(component).map(drop))?;
        let mut written = Vec::new();
        for component in insert {
            let id = self.register(component)?;
            assert!(!written.contains(&id));
            written.push(id);
        }
        let required = self.add_required(&mut written, requiring, &after)?;
        for &id in &written {
            if let Err(position) = after.binary_search(&id) {
                after.insert(position, id);
            }
        }

        let to = self.table_for(after);
        let archetype = self.tables.get(to).archetype();
        let (mut kept, mut lost) = (Vec::new(), Vec::new());
        for (&id, from) in before.iter().zip(1..=u16::MAX) {
            let size = self.registry.get(id).0.value_type.size();
            match archetype.column_of(id) {
                Some(to) => kept.push(Kept { from, to: to as u16, size }),
                None => lost.push(self.lost(id, from)),
            }
        }
        let to_written = |&id: &ComponentId| {
            let column = archetype.column_of(id).expect("the table was chosen for it") as u16;
            let (component, replaces) = (self.registry.get(id), before.contains(&id));
            Written { id, column, replaces, is_indexed: component.is_indexed(), value_type: component.0.value_type }
        };
        let written: Box<[Written]> = written.iter().map(to_written).collect();
        let (mut footprint, mut touches_index, mut toggles_disabled) = (Footprint::default(), false, false);
        let changes = written.iter().map(|written| (written.id, false));
        for (id, is_lost) in changes.chain(lost.iter().map(|lost| (lost.id, true))) {
            let component = self.registry.get(id);
            footprint.touched = footprint.touched | component.type_bits();
            footprint.lost = footprint.lost | if is_lost { component.type_bits() } else { TypeBits::default() };
            touches_index |= component.is_indexed();
            toggles_disabled |= component.is::<Disabled>() && (is_lost || !before.contains(&id));
        }
        let drops_replaced = written.iter().any(|written| written.replaces && written.value_type.needs_drop());
        footprint.needs_pipeline = !required.is_empty() || touches_index || toggles_disabled || drops_replaced;
        Ok(Transition {
            from,
            to,
            serials: (self.serial_of(from), self.serial_of(to)),
            footprint,
            touches_index,
            toggles_disabled,
            ends_disabled: archetype.is_disabled,
            drops_lost: lost.iter().any(|lost| self.registry.get(lost.id).0.value_type.needs_drop()),
            kept: kept.into(),
            lost: lost.into(),
            written,
            required: required.into(),
        })
    }

    /// Extends `written` by the components that its first `requiring` ones require, directly or not, and that neither
    /// it nor `present` has. Breadth first, so that the nearest requirement supplies the value.
    fn add_required(
        &mut self,
        written: &mut Vec<ComponentId>,
        requiring: usize,
        present: &[ComponentId],
    ) -> Result<Vec<Requirement>> {
        let (mut reached, mut required) = (written[..requiring].to_vec(), Vec::new());
        let mut next = 0;
        while let Some(&id) = reached.get(next) {
            next += 1;
            for requirement in self.registry.get(id).0.requirements.clone() {
                let id = self.register(&(requirement.component)())?;
                if !reached.contains(&id) {
                    reached.push(id);
                    if !present.contains(&id) && !written.contains(&id) {
                        written.push(id);
                        required.push(requirement);
                    }
                }
            }
        }
        Ok(required)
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
