//! `Footprint`: decides whether a structural change may skip the world's pipeline of hooks, indexes and removal events.

use crate::base::type_map::TypeBits;

/// What a structural change touches.
#[derive(Clone, Copy, Default)]
pub(crate) struct Footprint {
    /// The types that the change writes or removes.
    pub touched: TypeBits,
    /// The types that the change removes.
    pub lost: TypeBits,
    /// Whether the change needs the pipeline even without listeners, for example to update an index.
    pub needs_pipeline: bool,
}

/// The types that have hooks (`on_touch`), and those whose removals are recorded (`on_loss`).
#[derive(Clone, Copy)]
pub(crate) struct Listeners {
    pub on_touch: TypeBits,
    pub on_loss: TypeBits,
}

impl Footprint {
    /// Whether the change only has to move values in the storage.
    #[inline(always)]
    pub fn takes_fast_path(self, listeners: Listeners) -> bool {
        !self.needs_pipeline && (self.touched & listeners.on_touch | self.lost & listeners.on_loss).is_empty()
    }
}

impl core::ops::BitOr for Footprint {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        let needs_pipeline = self.needs_pipeline | other.needs_pipeline;
        Self { touched: self.touched | other.touched, lost: self.lost | other.lost, needs_pipeline }
    }
}
