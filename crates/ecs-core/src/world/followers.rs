//! `Followers`: the removals for readers that follow rollbacks, and what those readers keep across one.
//!
//! To them a rollback is one more change: it removes, adds and writes components. Their removals wait until they next
//! run, so that those which a rollback has undone can be left out.

use super::World;
use crate::state::events::{DEFAULT_EVENT_LIMIT, Removals};
use crate::storage::{Loss, Outline};
use alloc::vec::Vec;
use core::mem;
use hashbrown::HashMap;

/// A removal that isn't published yet.
struct Pending {
    loss: Loss,
    /// Whether a rollback has caused it, or has come after it.
    has_met_rollback: bool,
}

#[derive(Default)]
pub(crate) struct Followers {
    pub removals: Removals,
    pending: Vec<Pending>,
    /// No follower has seen a component that was added, or brought back, at this stamp or later.
    published_at: u64,
}

impl World {
    /// Call before a rollback, and pass the result to `follow_rollback`.
    #[inline]
    pub(super) fn outline_for_followers(&self) -> Option<Outline> {
        self.bookmarks.has_followers().then(|| self.storage.outline())
    }

    /// Tells the followers of `old` what the rollback from there has changed. Runs no user code.
    #[inline]
    pub(super) fn follow_rollback(&mut self, old: &mut World, before: &Outline) {
        self.bookmarks.take_followers_from(&mut old.bookmarks);
        self.skipped_rows.take_followers_from(&mut old.skipped_rows, |rows| rows.get_mut().follow_rollback());
        self.resources.mark_rollback(&old.resources, self.storage.tracking().now());
        self.followers = mem::take(&mut old.followers);

        let Followers { removals, pending, .. } = &mut self.followers;
        let common = self.storage.tracking().common_stamps(&before.lineage);
        for earlier in pending.iter_mut() {
            earlier.has_met_rollback = true;
            // In an unrelated world, a component with the same added stamp is still another.
            earlier.loss.can_return &= earlier.loss.added < common;
        }
        self.storage.mark_rollback(before, &mut |loss| {
            pending.extend(removals.contains(loss.component).then_some(Pending { loss, has_met_rollback: true }));
        });
    }

    #[cold]
    pub(super) fn add_losses(&mut self, losses: Vec<Loss>) {
        self.followers.pending.extend(losses.into_iter().map(|loss| Pending { loss, has_met_rollback: false }));
        if self.followers.pending.len() > DEFAULT_EVENT_LIMIT {
            self.publish_removals();
        }
    }

    /// Lets the followers read the removals so far. They may see any component that exists by now.
    pub(crate) fn publish_removals(&mut self) {
        let since = mem::replace(&mut self.followers.published_at, self.storage.advance_stamps(1) + 1);
        let mut lost = HashMap::<_, (Vec<_>, usize)>::new();
        for Pending { loss, has_met_rollback } in mem::take(&mut self.followers.pending) {
            // What came and went unseen is reported only if no rollback had a part in that.
            let is_news = match loss.added.max(loss.returned) >= since {
                true => !has_met_rollback && loss.returned < since,
                false => !(loss.can_return && self.storage.cancel_loss(loss, since)),
            };
            if is_news {
                let (entities, from_rollbacks) = lost.entry(loss.component).or_default();
                entities.push(loss.entity);
                *from_rollbacks += usize::from(has_met_rollback);
            }
        }
        for (component, (entities, from_rollbacks)) in lost {
            let limit = self.removals.limit(component).saturating_add(from_rollbacks);
            self.followers.removals.get_mut(component).into_iter().for_each(|channel| channel.set_limit(limit));
            self.followers.removals.record(component, entities.into_iter());
        }
    }
}
