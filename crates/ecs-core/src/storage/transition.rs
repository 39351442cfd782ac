//! Works out, once, what a structural change does to the rows of a table.

use super::Storage;
use super::chunk::NONE;
use super::registry::ComponentId;
use super::shape::Shape;
use crate::bundle::{self, Bundle};
use crate::component::{ComponentType, Requirement};
use crate::error::Result;
use crate::type_map::{TypeBits, type_hash};
use crate::value::ValueType;
use alloc::boxed::Box;
use alloc::sync::Arc;
use alloc::vec::Vec;
use core::any::TypeId;
use hashbrown::{HashMap, HashTable};

const RECENT: usize = 8;

/// The way from one table, or from nowhere, to another.
pub(crate) struct Transition {
    pub(super) from: u32,
    pub(super) to: u32,
    /// Ties it to the tables it was made for: the serials of `from`, or 0, and of `to`.
    pub(super) serials: (u64, u64),
    /// Only moves bytes: nothing is required, indexed, or dropped on being replaced.
    pub is_plain: bool,
    pub touches_index: bool,
    /// The types that it writes or loses.
    pub types: TypeBits,
    pub(super) drops_lost: bool,
    pub(super) kept: Box<[Kept]>,
    pub lost: Box<[Lost]>,
    /// The given components in order, then the required ones.
    pub written: Box<[Written]>,
    pub required: Box<[Requirement]>,
}

pub(super) struct Kept {
    pub from: u16,
    pub to: u16,
    pub size: usize,
}

pub(crate) struct Lost {
    pub id: ComponentId,
    pub(super) from: u16,
    pub(super) size: usize,
}

pub(crate) struct Written {
    pub id: ComponentId,
    pub(super) column: u16,
    pub replaces: bool,
    pub value_type: ValueType,
}

impl Transition {
    pub fn changes_table(&self) -> bool {
        self.from != self.to
    }

    pub(super) fn lost_columns(&self) -> impl Iterator<Item = usize> {
        self.lost.iter().map(|lost| lost.from.into())
    }
}

/// A change to the rows of table `from`: a Rust type that stands for it, and a component for keys.
#[derive(Clone, Copy, PartialEq)]
struct Change {
    kind: TypeId,
    from: u32,
    key: ComponentId,
}

impl Change {
    #[inline(always)]
    fn hash(&self) -> u64 {
        let place = u64::from(self.from) + (u64::from(self.key.0) << 20);
        type_hash(self.kind).wrapping_add(place.wrapping_mul(0x9e37_79b9_7f4a_7c15))
    }
}

/// Caches that follow from the tables, and so are no part of a snapshot.
#[derive(Default)]
pub(super) struct Transitions {
    all: Vec<Arc<Transition>>,
    known: HashTable<(Change, u32)>,
    /// The last lookup of each kind of bundle change. A guess that the processor can act on before it
    /// knows the entity's table, which a hash of that table would have to wait for.
    recent: [Option<(TypeId, u32, u32)>; RECENT],
    /// Holds the first so many tables, and catches up when asked.
    table_of: HashMap<Box<[ComponentId]>, u32>,
}

impl Transitions {
    #[inline]
    fn find(&self, change: Change) -> Option<u32> {
        self.known.find(change.hash(), |(known, _)| *known == change).map(|&(_, number)| number)
    }

    fn add(&mut self, change: Change, transition: Transition) -> u32 {
        let number = self.all.len() as u32;
        self.all.push(Arc::new(transition));
        self.known.insert_unique(change.hash(), (change, number), |(change, _)| change.hash());
        number
    }
}

impl Storage {
    /// The transition that removes `R` and inserts `B`. The pointer is good until the next lookup.
    #[inline(always)]
    pub(super) fn bundle_transition<R: Bundle, B: Bundle>(&mut self, from: u32) -> *const Arc<Transition> {
        let kind = TypeId::of::<(R, B)>();
        let number = match self.transitions.recent[type_hash(kind) as usize % RECENT] {
            Some((recent, table, number)) if recent == kind && table == from => number,
            _ => self.look_up(kind, from, bundle::component_types::<R>, bundle::component_types::<B>),
        };
        &self.transitions.all[number as usize]
    }

    #[inline(never)]
    fn look_up(&mut self, kind: TypeId, from: u32, remove: Lister, insert: Lister) -> u32 {
        let change = Change { kind, from, key: ComponentId(0) };
        let number = self.transitions.find(change).unwrap_or_else(|| {
            core::hint::cold_path();
            let transition = self.work_out(from, &remove(), &insert(), true).expect("a Rust type is always itself");
            self.transitions.add(change, transition)
        });
        self.transitions.recent[type_hash(kind) as usize % RECENT] = Some((kind, from, number));
        number
    }

    /// The transition that removes `R` from the rows of table `from` and inserts `B`.
    pub(crate) fn transition<R: Bundle, B: Bundle>(&mut self, from: u32) -> Arc<Transition> {
        // SAFETY: nothing has changed since the lookup.
        unsafe { &*self.bundle_transition::<R, B>(from) }.clone()
    }

    /// The transition that inserts or removes the known component `id`.
    pub(crate) fn key_transition(&mut self, from: u32, id: ComponentId, inserts: bool) -> Arc<Transition> {
        enum Insert {}
        enum Remove {}
        let change =
            Change { kind: if inserts { TypeId::of::<Insert>() } else { TypeId::of::<Remove>() }, from, key: id };
        let number = self.transitions.find(change).unwrap_or_else(|| {
            let component = [self.registry.get(id).clone()];
            let (remove, insert) = component.split_at(usize::from(!inserts));
            let transition = self.work_out(from, remove, insert, true).expect("the component is the world's own");
            self.transitions.add(change, transition)
        });
        self.transitions.all[number as usize].clone()
    }

    /// The transition that spawns exactly `components`.
    pub(crate) fn exact_transition(&mut self, components: &[ComponentType]) -> Result<Transition> {
        self.work_out(NONE, &[], components, false)
    }

    /// Neither list may hold a component twice.
    pub(crate) fn work_out(
        &mut self,
        from: u32,
        remove: &[ComponentType],
        insert: &[ComponentType],
        with_required: bool,
    ) -> Result<Transition> {
        let before: Vec<_> =
            if from == NONE { Vec::new() } else { self.tables.get(from).shape().components().collect() };
        let mut after = before.clone();
        for component in remove {
            if let Ok(place) = after.binary_search(&self.registry.id(&component.0.identity)) {
                after.remove(place);
            }
        }
        insert.iter().try_for_each(|component| self.registry.checked_id(component).map(drop))?;
        let mut written = Vec::new();
        for component in insert {
            let id = self.register(component)?;
            assert!(!written.contains(&id));
            written.push(id);
        }
        let required = if with_required { self.add_required(&mut written, &after)? } else { Vec::new() };
        for &id in &written {
            if let Err(place) = after.binary_search(&id) {
                after.insert(place, id);
            }
        }

        let to = self.table_for(after);
        let table = self.tables.get(to).shape();
        let (mut kept, mut lost) = (Vec::new(), Vec::new());
        for (&id, from) in before.iter().zip(1..=u16::MAX) {
            let size = self.registry.get(id).0.value_type.size();
            match table.column_of(id) {
                Some(to) => kept.push(Kept { from, to: to as u16, size }),
                None => lost.push(Lost { id, from, size }),
            }
        }
        let place = |&id: &ComponentId| {
            let column = table.column_of(id).expect("the table was chosen for it") as u16;
            Written { id, column, replaces: before.contains(&id), value_type: self.registry.get(id).0.value_type }
        };
        let written: Box<[Written]> = written.iter().map(place).collect();
        let (mut types, mut touches_index) = (TypeBits::default(), false);
        for id in written.iter().map(|written| written.id).chain(lost.iter().map(|lost| lost.id)) {
            types = types | self.registry.get(id).type_bits();
            touches_index |= self.registry.get(id).is_indexed();
        }
        let drops_replaced = written.iter().any(|written| written.replaces && written.value_type.needs_drop());
        Ok(Transition {
            from,
            to,
            serials: (self.serial_of(from), self.serial_of(to)),
            is_plain: required.is_empty() && !touches_index && !drops_replaced,
            touches_index,
            types,
            drops_lost: lost.iter().any(|lost| self.registry.get(lost.id).0.value_type.needs_drop()),
            kept: kept.into(),
            lost: lost.into(),
            written,
            required: required.into(),
        })
    }

    /// Extends `written` by what it requires and `present` lacks. Breadth first, so that the
    /// nearest requirement supplies the value.
    fn add_required(&mut self, written: &mut Vec<ComponentId>, present: &[ComponentId]) -> Result<Vec<Requirement>> {
        let (mut reached, mut required) = (written.clone(), Vec::new());
        let mut next = 0;
        while let Some(&id) = reached.get(next) {
            next += 1;
            for requirement in self.registry.get(id).0.requirements.clone() {
                let id = self.register(&(requirement.component)())?;
                if !reached.contains(&id) {
                    reached.push(id);
                    if !present.contains(&id) {
                        written.push(id);
                        required.push(requirement);
                    }
                }
            }
        }
        Ok(required)
    }

    fn table_for(&mut self, components: Vec<ComponentId>) -> u32 {
        let table_of = &mut self.transitions.table_of;
        for table in table_of.len() as u32..self.tables.len() as u32 {
            table_of.insert(self.tables.get(table).shape().components().collect(), table);
        }
        let known = table_of.get(&*components).copied();
        known.unwrap_or_else(|| self.tables.push(Arc::new(Shape::new(&components, &self.registry))))
    }

    fn serial_of(&self, table: u32) -> u64 {
        self.tables.chains.get(table as usize).map_or(0, |chain| chain.serial)
    }

    /// Panics unless `transition` was made for these tables and starts at `from`.
    #[inline]
    pub(super) fn check(&self, transition: &Transition, from: u32) {
        let serials = (self.serial_of(from), self.serial_of(transition.to));
        assert!(transition.from == from && transition.serials == serials, "a transition outlived its tables");
    }
}

type Lister = fn() -> Vec<ComponentType>;
