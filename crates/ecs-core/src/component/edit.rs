//! `NetEdit`: what several removals and insertions, one after another, do to an entity.

use super::bundle::{Bundle, component_types};
use super::definition::{ComponentType, Requirement};
use alloc::vec::Vec;
use core::any::TypeId;

/// Removes one bundle and inserts another.
#[derive(Clone, Copy)]
pub(crate) struct EditStep {
    /// The `TypeId` of the pair of bundles.
    pub kind: TypeId,
    remove: fn() -> Vec<ComponentType>,
    insert: fn() -> Vec<ComponentType>,
}

impl EditStep {
    pub const fn of<R: Bundle, B: Bundle>() -> Self {
        Self { kind: TypeId::of::<(R, B)>(), remove: component_types::<R>, insert: component_types::<B> }
    }
}

/// Removes `removed`, inserts `inserted`, and then inserts those of `required` that are missing. No component is in
/// `inserted` and `required` more than once in all.
#[derive(Default)]
pub(crate) struct NetEdit {
    pub removed: Vec<ComponentType>,
    /// Each component, with the position of its value among all that were inserted, superseded ones too.
    pub inserted: Vec<(ComponentType, usize)>,
    pub required: Vec<(ComponentType, Requirement)>,
    value_count: usize,
}

impl NetEdit {
    pub fn of_steps(steps: &[EditStep]) -> Self {
        let mut edit = Self::default();
        for step in steps {
            let inserted = (step.insert)();
            edit.remove(&(step.remove)()).insert(&inserted).require_for(&inserted);
        }
        edit
    }

    pub fn remove(&mut self, components: &[ComponentType]) -> &mut Self {
        for component in components {
            self.supersede(component);
            if !self.removed.contains(component) {
                self.removed.push(component.clone());
            }
        }
        self
    }

    pub fn insert(&mut self, components: &[ComponentType]) -> &mut Self {
        for component in components {
            self.supersede(component);
            self.inserted.push((component.clone(), self.value_count));
            self.value_count += 1;
        }
        self
    }

    fn supersede(&mut self, component: &ComponentType) {
        self.inserted.retain(|(earlier, _)| earlier != component);
        self.required.retain(|(earlier, _)| earlier != component);
    }

    /// Adds what `components` require, directly or not. Breadth first, so that the nearest requirement supplies the
    /// value.
    pub fn require_for(&mut self, components: &[ComponentType]) -> &mut Self {
        let (mut reached, mut next) = (components.to_vec(), 0);
        while let Some(component) = reached.get(next).cloned() {
            next += 1;
            for requirement in &component.0.requirements {
                let needed = (requirement.component)();
                if reached.contains(&needed) {
                    continue;
                }
                let is_inserted = self.inserted.iter().any(|(inserted, _)| *inserted == needed);
                if !is_inserted && self.required.iter().all(|(required, _)| *required != needed) {
                    self.required.push((needed.clone(), requirement.clone()));
                }
                reached.push(needed);
            }
        }
        self
    }
}
