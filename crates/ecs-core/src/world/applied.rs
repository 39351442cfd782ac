//! `Applied`: the report of applying commands.

use crate::error::WorldError;
use alloc::vec::Vec;

/// What [`CommandBuffer::apply`](crate::CommandBuffer::apply) couldn't do.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Applied {
    /// How many commands were skipped because their entity was gone.
    pub skipped: usize,
    /// Every other failure, in order.
    pub errors: Vec<WorldError>,
}

impl Applied {
    #[cold]
    pub(super) fn record(&mut self, error: WorldError) {
        match error {
            WorldError::NoSuchEntity(_) => self.skipped += 1,
            error => self.errors.push(error),
        }
    }
}
