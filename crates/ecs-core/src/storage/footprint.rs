//! The one test of whether a structural change may skip the world's pipeline.

use crate::base::type_map::TypeBits;

/// What a structural change touches.
#[derive(Clone, Copy, Default)]
pub(crate) struct Footprint {
    /// The types that it writes or loses.
    pub touched: TypeBits,
    pub lost: TypeBits,
    /// Whether it does more than move bytes, whoever listens: it updates an index, for example.
    pub needs_pipeline: bool,
}

/// The types whose changes something in the world waits for.
#[derive(Clone, Copy)]
pub(crate) struct Listeners {
    pub on_touch: TypeBits,
    pub on_loss: TypeBits,
}

impl Footprint {
    /// Whether changing the storage is the whole of the change.
    #[inline(always)]
    pub fn takes_fast_path(self, listeners: Listeners) -> bool {
        !self.needs_pipeline && (self.touched & listeners.on_touch | self.lost & listeners.on_loss).is_empty()
    }
}
