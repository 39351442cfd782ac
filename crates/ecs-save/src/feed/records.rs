//! The records of an update, which is one `Changes` in postcard. `docs/save-formats.md` describes them.

use crate::error::{SaveError, SaveErrorKind};
use crate::value::OwnedBlock;
use ecs_core::Entity;
use serde::{Deserialize, Serialize};
use std::fmt::Display;

/// Components and resources are named by their number in `Numbering`.
#[derive(Serialize, Deserialize)]
pub(super) struct Changes {
    /// Only in a whole update, which replaces all that the mirror has.
    pub types: Option<Types>,
    pub slots: u32,
    /// The free ids, from the one that is reused last.
    pub free: ListEnd<Entity>,
    /// `None` while any entity is hidden.
    pub tables: Option<ListEnd<Shape>>,
    /// The slots that have lost their entity.
    pub emptied: Slots,
    pub placed: Vec<Placed>,
    /// By ascending component.
    pub columns: Vec<ColumnChanges>,
    /// Each with its value, or `None` if the world lacks it.
    pub resources: Vec<(u32, Option<OwnedBlock>)>,
}

/// How many items of a list stay, and those that follow.
pub(super) type ListEnd<T> = (u32, Vec<T>);

/// The saved components of a table in ascending order, or `None` for an empty table with an unregistered one.
pub(super) type Shape = Option<Vec<u32>>;

/// What a feed's registry has, each list sorted by name.
#[derive(Serialize, Deserialize)]
pub(super) struct Types {
    pub components: Vec<Type>,
    pub resources: Vec<Type>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Type {
    pub name: String,
    pub version: u32,
    pub is_skipped: bool,
    pub is_sparse: bool,
    pub is_indexed: bool,
}

/// An entity that is new to the mirror, or that has moved.
#[derive(Serialize, Deserialize)]
pub(super) struct Placed {
    /// How many slots lie between the previous one's and this one's.
    pub gap: u32,
    pub generation: u32,
    pub table: u32,
    /// The row, less that of the previous one.
    pub row_step: i32,
    /// Whether the update has all of its components.
    pub is_whole: bool,
}

#[derive(Serialize, Deserialize)]
pub(super) struct ColumnChanges {
    pub component: u32,
    pub lost: Slots,
    pub written: Slots,
    /// For an indexed component: the slots of the holders that become the last of their value, one after another.
    /// Empty if they are those of `written`, in that order.
    pub relinked: Vec<u32>,
    /// `None` if `written` is empty.
    pub values: Option<OwnedBlock>,
}

/// Ascending slots, each as the gap since the one before.
#[derive(Serialize, Deserialize)]
pub(super) struct Slots(Vec<u32>);

impl Slots {
    pub fn new(slots: impl IntoIterator<Item = u32>) -> Self {
        let mut next = 0;
        Self(slots.into_iter().map(|slot| slot - std::mem::replace(&mut next, slot + 1)).collect())
    }

    pub fn read(&self) -> impl Iterator<Item = usize> {
        slots_after(self.0.iter().copied())
    }
}

/// The slots that follow `gaps`. Those beyond every world are `usize::MAX`, or at least larger than any slot.
pub(super) fn slots_after(gaps: impl Iterator<Item = u32>) -> impl Iterator<Item = usize> {
    gaps.scan(0_usize, |next, gap| {
        let slot = next.saturating_add(gap as usize);
        *next = slot.saturating_add(1);
        Some(slot)
    })
}

pub(super) fn damaged(cause: impl Display) -> SaveError {
    SaveErrorKind::Malformed.because(format_args!("the update is damaged, or is for another mirror: {cause}"))
}
