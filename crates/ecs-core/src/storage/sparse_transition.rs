//! Transitions for one entity, which depend on the sparse components that it holds.
//!
//! A cached transition is for a whole table. It assumes that the entity holds the sparse components that it removes,
//! and lacks those that it writes. The storage acts on what a row really holds, but hooks, indexes, removal events and
//! required components follow the transition, so the pipeline takes one from here. These are not cached, as there could
//! be one for every combination of sparse components.

use super::Storage;
use super::footprint::Listeners;
use super::sparse_column::SparseInfo;
use super::transition::{Lost, Transition, Written};
use crate::component::bundle::Bundle;
use crate::entity::Entity;
use alloc::sync::Arc;
use alloc::vec::Vec;

impl Storage {
    /// The sparse components of `entity`, in no fixed order.
    #[inline]
    pub(crate) fn sparse_of(&self, entity: Entity) -> impl Iterator<Item = SparseInfo> {
        self.find(entity).into_iter().flat_map(|(chunk, row)| chunk.sparse_of_row(row))
    }

    /// What `transition`, which starts at the table of `entity`, does to that entity.
    #[inline]
    pub(crate) fn fit(&self, transition: Arc<Transition>, entity: Entity) -> Arc<Transition> {
        if transition.touches_sparse { self.fit_sparse(transition, entity) } else { transition }
    }

    fn fit_sparse(&self, transition: Arc<Transition>, entity: Entity) -> Arc<Transition> {
        let (chunk, row) = self.find(entity).expect("the caller checked the entity");
        let is_held = |written: &Written| written.is_sparse() && chunk.holds_sparse(written.value_type.type_id(), row);
        let is_lost = |lost: &Lost| lost.sparse.is_none_or(|type_id| chunk.holds_sparse(type_id, row));
        if !transition.written.iter().any(is_held) && transition.lost.iter().all(is_lost) {
            return transition;
        }
        let mut fitted = Arc::unwrap_or_clone(transition);
        fitted.lost.retain(is_lost);
        fitted.drop_required(|written| written.only_if_missing && is_held(written));
        fitted.written.iter_mut().for_each(|written| written.replaces |= is_held(written));
        Arc::new(fitted)
    }

    /// The transition that despawns `entity`. It may leave out sparse components that `listeners` have no use for.
    pub(crate) fn despawn_transition_for(&mut self, entity: Entity, listeners: Listeners) -> Arc<Transition> {
        let mut transition = self.despawn_transition(self.table_of(entity).expect("the caller checked the entity"));
        for info in self.sparse_of(entity).filter(|info| !info.footprint().takes_fast_path(listeners)) {
            let extended = Arc::make_mut(&mut transition);
            extended.lost.push(self.lost(info.id));
            extended.add_sparse_footprint(info.footprint());
        }
        transition
    }

    /// `copy_transition` from the entity `original`, with its sparse components. A transient one that can't be cloned
    /// is left out, so that it doesn't make the clone fail in one process alone.
    pub(crate) fn copy_transition_for<B: Bundle>(&mut self, original: Entity, from: u32) -> Arc<Transition> {
        let transition = self.copy_transition::<B>(self.table_of(original).expect("the caller checked it"), from);
        self.with_sparse_copies(transition, original)
    }

    #[inline]
    fn with_sparse_copies(&self, mut transition: Arc<Transition>, original: Entity) -> Arc<Transition> {
        let is_copied = |info: &SparseInfo| !info.is_transient || info.value_type.is_cloneable();
        let mut copied = Vec::from_iter(self.sparse_of(original).filter(is_copied));
        copied.sort_by_key(|info| self.registry.get(info.id).name());
        for info in copied {
            let given = &transition.written[..transition.written.len() - transition.required.len()];
            if given.iter().all(|written| written.id != info.id) {
                let (position, extended) = (given.len(), Arc::make_mut(&mut transition));
                extended.drop_required(|written| written.id == info.id);
                extended.written.insert(position, self.written(info.id));
                extended.add_sparse_footprint(info.footprint());
            }
        }
        transition
    }
}
