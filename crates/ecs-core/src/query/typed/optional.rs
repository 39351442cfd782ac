//! `Option<D>`, `Has` and `AnyOf`: query data for components that a row may lack.

use super::data::{AddressesOf, ColumnsOf, QueryData, ReadOnlyQueryData, term_of};
use super::ids::{Alternatives, Borrowed, IdTree, Optional, OptionalIds, Present};
use crate::component::Component;
use crate::query::description::{Mode, Term, all_or_none};
use crate::query::run::{ALL_ROWS, Row, Run};
use crate::storage::{BLOCK_ROWS, Storage};
use core::any::TypeId;
use core::fmt;
use core::marker::PhantomData;
use core::ops::{Deref, Range};

/// Whether the bit for `row` is set in `mask`, which is for the block of `row`.
#[inline(always)]
fn has_bit(mask: u64, row: usize) -> bool {
    mask >> (row % BLOCK_ROWS) & 1 == 1
}

/// A bit for each row, in the block where `run` starts, that holds the sparse components that `D` needs.
#[inline(always)]
fn held_for<D: QueryData>(run: &Run<'_>) -> u64 {
    if !D::Ids::HAS_SPARSE {
        return ALL_ROWS;
    }
    let held = |type_id| run.chunk.held_in_block(type_id, run.rows.start);
    D::Ids::join_sparse(&|| D::ids(run.context.storage), run.chunk, &held)
}

// SAFETY: `terms` reports the terms of `D`, and every access goes through `D`, in rows that have the components of `D`.
unsafe impl<D: QueryData> QueryData for Option<D> {
    type Item = Option<D::Item>;
    type Slice<'w> = Option<D::Slice<'w>>;
    type At<'w> = Option<D::At<'w>>;
    type Read<'w, 's> = Option<D::Read<'w, 's>>;
    type Ids = Optional<D::Ids>;
    /// The cursor of `D`, and the result of `held_for`.
    type Cursor = Option<(D::Cursor, u64)>;
    const CHECK: () = D::CHECK;
    const READS_MARKS: bool = D::READS_MARKS;

    #[inline(always)]
    fn terms(_is_optional: bool, visit: &mut impl FnMut(Term)) {
        D::terms(true, visit);
    }

    #[inline(always)]
    fn ids(storage: &Storage) -> Self::Ids {
        Optional(D::ids(storage))
    }

    #[inline(always)]
    unsafe fn open(columns: &ColumnsOf<Self>, run: &Run<'_>) -> Self::Cursor {
        let (columns, held) = (columns.as_ref()?, held_for::<D>(run));
        // Without a holder, the gate would log nothing, and a later run could still move the stamps under this cursor.
        // An empty run is opened even so, to prepare the columns.
        if !run.rows.is_empty() && (held == 0 || (held != ALL_ROWS && run.mask() & held == 0)) {
            return None;
        }
        let narrowed = Run { rows: run.rows.clone(), picked: run.picked & held, ..*run };
        // SAFETY: `columns` is `Some` only if the table has the columns of `D`, and the rows of `narrowed` hold its
        // sparse components. They lie in one block unless `held` is `ALL_ROWS`, since that block has a holder. `Self`
        // has the terms of `D`, so the other conditions are the same.
        Some((unsafe { D::open(columns, &narrowed) }, held))
    }

    #[inline(always)]
    unsafe fn open_row(addresses: &AddressesOf<Self>, row: &Row<'_>) -> Self::Cursor {
        let addresses = addresses.as_ref().filter(|_| has_bit(held_for::<D>(&row.as_run()), row.row))?;
        // SAFETY: `addresses` is `Some` only if the chunk has the columns of `D`, and the row its sparse components.
        // `Self` has the terms of `D`, so the other conditions are the same.
        Some((unsafe { D::open_row(addresses, row) }, ALL_ROWS))
    }

    #[inline(always)]
    unsafe fn item(cursor: &Self::Cursor, row: usize) -> Self::Item {
        let (cursor, _) = cursor.as_ref().filter(|&&(_, held)| !D::Ids::HAS_SPARSE || has_bit(held, row))?;
        // SAFETY: the cursor came from `D::open` for those rows of the run that have a bit in `held`, as `row` does.
        // `Self` has the terms of `D`, so the other conditions are the same.
        Some(unsafe { D::item(cursor, row) })
    }

    #[inline(always)]
    unsafe fn slice<'w>(cursor: &Self::Cursor, rows: Range<usize>) -> Self::Slice<'w> {
        let (cursor, _) = cursor.as_ref().filter(|&&(_, held)| !D::Ids::HAS_SPARSE || has_bit(held, rows.start))?;
        // SAFETY: as in `item`. All of `rows` hold the same sparse components, so the first stands for them all.
        Some(unsafe { D::slice(cursor, rows) })
    }
}

// SAFETY: the terms and the cursor are those of `D`, which is `ReadOnlyQueryData`.
unsafe impl<D: ReadOnlyQueryData> ReadOnlyQueryData for Option<D> {}

/// Query data that yields whether the entity has a `T`, without borrowing it.
///
/// ```
/// # use ecs_core::*;
/// # #[derive(Component)] struct Shield;
/// let mut world = World::new();
/// let (plain, shielded) = (world.spawn(()), world.spawn(Shield));
/// assert!(world.query::<(Entity, Has<Shield>)>().iter().eq([(plain, false), (shielded, true)]));
/// ```
///
/// As a parameter of an `each` function, it derefs to that `bool`.
#[derive(Debug)]
pub struct Has<T>(bool, PhantomData<fn() -> T>);

impl<T> From<bool> for Has<T> {
    #[inline(always)]
    fn from(has: bool) -> Self {
        Self(has, PhantomData)
    }
}

impl<T> Deref for Has<T> {
    type Target = bool;

    #[inline(always)]
    fn deref(&self) -> &bool {
        &self.0
    }
}

// SAFETY: no column is accessed, and the item is a `bool`.
unsafe impl<T: Component> QueryData for Has<T> {
    type Item = bool;
    type Slice<'w> = bool;
    type At<'w> = Self;
    type Read<'w, 's> = Self;
    type Ids = Present<Borrowed<T>>;
    /// A bit for each holder in a block.
    type Cursor = u64;

    #[inline(always)]
    fn terms(_is_optional: bool, visit: &mut impl FnMut(Term)) {
        visit(term_of::<T>(Mode::Presence, true));
    }

    #[inline(always)]
    fn ids(storage: &Storage) -> Self::Ids {
        Present(Borrowed::new(storage))
    }

    #[inline(always)]
    unsafe fn open(&has: &bool, run: &Run<'_>) -> u64 {
        if T::SPARSE { run.chunk.held_in_block(TypeId::of::<T>(), run.rows.start) } else { all_or_none(has) }
    }

    #[inline(always)]
    unsafe fn open_row(has: &bool, row: &Row<'_>) -> u64 {
        // SAFETY: the conditions are those of `open`, and the addresses of `Has` are its columns.
        unsafe { Self::open(has, &row.as_run()) }
    }

    #[inline(always)]
    unsafe fn item(&held: &u64, row: usize) -> bool {
        if T::SPARSE { has_bit(held, row) } else { held != 0 }
    }

    #[inline(always)]
    unsafe fn slice<'w>(held: &u64, rows: Range<usize>) -> Self::Slice<'w> {
        // SAFETY: `slice` requires that `rows.start` meets the conditions of `item`.
        unsafe { Self::item(held, rows.start) }
    }
}

// SAFETY: the only term is `Mode::Presence`, and unless that is sparse the cursor is the same for every row of a chunk.
unsafe impl<T: Component> ReadOnlyQueryData for Has<T> {}

/// Query data that matches the entities with at least one part of the tuple `T`, and yields an `Option` of each part.
///
/// ```
/// # use ecs_core::*;
/// # #[derive(Component)] struct Sword(u32);
/// # #[derive(Component)] struct Bow(u32);
/// let mut world = World::new();
/// world.spawn(());
/// world.spawn(Bow(3));
/// let (sword, bow) = world.query::<AnyOf<(&Sword, &Bow)>>().single()?;
/// assert!(sword.is_none() && bow.is_some());
/// # Ok::<(), WorldError>(())
/// ```
///
/// As a parameter of an `each` function, it holds that tuple: `fn attack(AnyOf((sword, bow)): AnyOf<(&Sword, &Bow)>)`.
pub struct AnyOf<T: Parts>(pub <T::Options as QueryData>::Item);

impl<T: Parts> fmt::Debug for AnyOf<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(core::any::type_name::<Self>())
    }
}

/// A tuple of query data. It can't be named outside this crate, and the `QueryData` impl of `AnyOf` relies on each
/// member being the same tuple with that change made to every part.
#[diagnostic::on_unimplemented(message = "`{Self}` is not a tuple of query data")]
pub trait Parts {
    type Ids: OptionalIds;
    /// The tuple with `Option` around each part.
    type Options: QueryData<Ids = Self::Ids>;
    type At<'w>: Parts<Ids = Self::Ids> + 'w;
    type Read<'w, 's>: Parts<Ids = Self::Ids, Options: ReadOnlyQueryData>;
}

macro_rules! tuple_parts {
    ($($part:ident $index:tt)*) => {
        impl<$($part: QueryData),*> Parts for ($($part,)*) {
            type Ids = ($(Optional<$part::Ids>,)*);
            type Options = ($(Option<$part>,)*);
            type At<'w> = ($($part::At<'w>,)*);
            type Read<'w, 's> = ($($part::Read<'w, 's>,)*);
        }

        impl<$($part: QueryData),*> From<($(Option<$part::Item>,)*)> for AnyOf<($($part,)*)> {
            #[inline(always)]
            fn from(items: ($(Option<$part::Item>,)*)) -> Self {
                Self(items)
            }
        }
    };
}
crate::base::tuples::for_tuples!(tuple_parts);

// SAFETY: the terms are those of `T::Options`, and every access goes through it. `Alternatives` only matches fewer
// rows.
unsafe impl<T: Parts> QueryData for AnyOf<T> {
    type Item = <T::Options as QueryData>::Item;
    type Slice<'w> = <T::Options as QueryData>::Slice<'w>;
    type At<'w> = AnyOf<T::At<'w>>;
    type Read<'w, 's> = AnyOf<T::Read<'w, 's>>;
    type Ids = Alternatives<T::Ids>;
    type Cursor = <T::Options as QueryData>::Cursor;
    const CHECK: () = T::Options::CHECK;
    const READS_MARKS: bool = T::Options::READS_MARKS;

    #[inline(always)]
    fn terms(_is_optional: bool, visit: &mut impl FnMut(Term)) {
        T::Options::terms(true, visit);
    }

    #[inline(always)]
    fn ids(storage: &Storage) -> Self::Ids {
        Alternatives(T::Options::ids(storage))
    }

    #[inline(always)]
    unsafe fn open(columns: &ColumnsOf<Self>, run: &Run<'_>) -> Self::Cursor {
        // SAFETY: `Self` has the columns and terms of `T::Options`, so both `open` functions have the same conditions.
        unsafe { T::Options::open(columns, run) }
    }

    #[inline(always)]
    unsafe fn open_row(addresses: &AddressesOf<Self>, row: &Row<'_>) -> Self::Cursor {
        // SAFETY: as in `open`, both `open_row` functions have the same conditions.
        unsafe { T::Options::open_row(addresses, row) }
    }

    #[inline(always)]
    unsafe fn item(cursor: &Self::Cursor, row: usize) -> Self::Item {
        // SAFETY: `T::Options` opened the cursor and has the same terms, so both `item` functions have the same
        // conditions.
        unsafe { T::Options::item(cursor, row) }
    }

    #[inline(always)]
    unsafe fn slice<'w>(cursor: &Self::Cursor, rows: Range<usize>) -> Self::Slice<'w> {
        // SAFETY: as in `item`, both `slice` functions have the same conditions.
        unsafe { T::Options::slice(cursor, rows) }
    }
}

// SAFETY: the terms and the cursor are those of `T::Options`, which is `ReadOnlyQueryData`.
unsafe impl<T: Parts<Options: ReadOnlyQueryData>> ReadOnlyQueryData for AnyOf<T> {}
