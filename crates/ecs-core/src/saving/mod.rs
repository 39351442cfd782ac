//! What `ecs-save` needs beyond `raw`, for fingerprints, deltas, feeds and saves of a running game. It is no part of
//! the API.

mod differences;
mod hashes;
mod patch;
mod patch_plan;
mod progress;
mod queues;
mod required;
mod values;

pub use crate::base::hash::{fold, hash_pair};
pub use crate::state::events::Unread;
pub use crate::storage::HASHED_ROWS;
pub use differences::{OrderWatch, RowVisitor, RowWatch, id_hash, relinking};
pub use hashes::{RowHasher, WorldHashes, resource_hash, set_resource_hash};
pub use patch_plan::{Layout, WorldPatch};
pub use progress::{Marks, Progress, SystemProgress, SystemReaders};
pub use queues::{PendingTrigger, keep_limits, pending_triggers, push_trigger, resume_events, resume_removals};
pub use queues::{new_events, reserved_ids, unread_events, unread_removals};
pub use required::{add_required, requirements};
pub use values::{ValueSlice, is_sparse, move_transient_resources, relations, replace_world, runs, targets, value};
