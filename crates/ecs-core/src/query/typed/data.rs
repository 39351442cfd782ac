//! `QueryData`: what a typed query yields.

use super::ids::{Borrowed, IdTree};
use crate::component::{Component, Identity, Writable};
use crate::entity::Entity;
use crate::query::columns::ColumnSet;
use crate::query::description::{Mode, Term};
use crate::query::run::{ALL_ROWS, Row, Run};
use crate::storage::{BLOCK_ROWS, ColumnAddress, Storage};
use core::any::{TypeId, type_name};
use core::ops::Range;
use core::ptr::NonNull;
use core::{hint, slice};

/// What a [`Query`](crate::Query) yields for each row: `&T`, `&mut T`, [`Ref<T>`](crate::Ref),
/// [`Mut<T>`](crate::Mut), [`Entity`], [`EntityRef`](crate::EntityRef), `Option<D>`, [`AnyOf`](crate::AnyOf),
/// [`Has<T>`](crate::Has), a tuple of up to 16 of these, or a struct that derives `QueryData`.
///
/// A derived struct yields itself, and its fields as a tuple of slices from `chunks`. If the struct writes, the derive
/// adds a read-only struct with the suffix `ReadOnly`, which `iter` and `get` yield. When the only writes are inside a
/// nested struct, say so with `#[query_data(mutable)]`.
///
/// ```
/// # use ecs_core::*;
/// # #[derive(Component)] struct Position(f32);
/// # #[derive(Component)] struct Velocity(f32);
/// #[derive(QueryData)]
/// struct Ship<'w> {
///     position: &'w mut Position,
///     velocity: &'w Velocity,
/// }
///
/// let mut world = World::new();
/// let id = world.spawn((Position(1.0), Velocity(2.0)));
/// for ship in world.query_mut::<Ship>() {
///     ship.position.0 += ship.velocity.0;
/// }
/// assert_eq!(world.get::<Position>(id).unwrap().0, 3.0);
/// ```
///
/// # Safety
/// Implement this trait only through the derive; its hidden members are not part of the API. The derive ensures:
///
/// - `terms` reports every component that `open`, `open_row`, `item` and `slice` read or write.
/// - `At` and `Read` read and write no more than `terms` reports.
/// - An `Item` stays valid when its lifetimes are shortened, and owns nothing, so a bitwise copy of it is a reborrow.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not query data",
    note = "ask for a component as `&T` or `&mut T`; filters such as `With<T>` go in the second parameter of `Query`"
)]
pub unsafe trait QueryData {
    /// What one row yields.
    type Item;
    /// What a run of rows yields.
    type Slice<'w>;
    /// The same data, borrowed for `'w`.
    type At<'w>: QueryData<Ids = Self::Ids> + 'w;
    /// The same data for reading: borrowed for `'w` where it only reads, and for `'s` where it writes.
    type Read<'w, 's>: ReadOnlyQueryData<Ids = Self::Ids>;

    #[doc(hidden)]
    type Ids: IdTree;
    #[doc(hidden)]
    type Cursor: Copy;
    /// Fails to compile if the data writes an indexed component.
    #[doc(hidden)]
    const CHECK: () = ();
    /// Whether some term has `reads_marks`.
    #[doc(hidden)]
    const READS_MARKS: bool = false;

    #[doc(hidden)]
    fn terms(is_optional: bool, visit: &mut impl FnMut(Term));
    #[doc(hidden)]
    fn ids(storage: &Storage) -> Self::Ids;

    /// The cursor stays valid when other runs of the chunk are opened: the write gate unshares a column's page and
    /// stamps at once, and only the first write that a log records shares the stamps again.
    ///
    /// # Safety
    /// - `columns` was computed from `Self::ids` for the table of `run.chunk`.
    /// - `run.chunk` has rows, and `run.rows.end <= run.chunk.len()`.
    /// - The run's rows hold each sparse component that `terms` requires. They lie in one block, unless none of their
    ///   blocks has a holder of a sparse component in `terms`.
    /// - No other reference exists to the run's rows of a column that `terms` writes, and no mutable reference to
    ///   those rows of a column that `terms` reads.
    /// - If other rows of a written column of `run.chunk` are in use, an earlier `open` has covered that column: with
    ///   an empty run, if another thread uses the rows.
    #[doc(hidden)]
    unsafe fn open(columns: &ColumnsOf<Self>, run: &Run<'_>) -> Self::Cursor;

    /// `open` for a run of one row.
    ///
    /// # Safety
    /// - `addresses` was computed from `Self::ids` for `row.chunk` while that had rows, and `Tables::chunks_version`
    ///   hasn't changed since.
    /// - The other conditions of `open` hold for that one row.
    #[doc(hidden)]
    unsafe fn open_row(addresses: &AddressesOf<Self>, row: &Row<'_>) -> Self::Cursor;

    /// # Safety
    /// - `cursor` came from `open` or `open_row`, and `row` is in that run. For `ReadOnlyQueryData` without a sparse
    ///   component, `row` may be any row of the chunk.
    /// - If `terms` has a write, no other live item or slice covers `row`.
    /// - While the result lives, the chunk stays borrowed and no reference to `row` conflicts with `terms`.
    #[doc(hidden)]
    unsafe fn item(cursor: &Self::Cursor, row: usize) -> Self::Item;

    /// # Safety
    /// - `rows.start < rows.end`.
    /// - Every row in `rows` meets the conditions of `item`, and all hold the same sparse components of `terms`.
    #[doc(hidden)]
    unsafe fn slice<'w>(cursor: &Self::Cursor, rows: Range<usize>) -> Self::Slice<'w>;
}

/// Query data that writes nothing.
///
/// # Safety
/// Implement this trait only through the derive, which ensures:
///
/// - `terms` reports no write.
/// - Unless a term is sparse, the cursor from `open` is valid for every row of the chunk, whichever rows the run has.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not read-only query data",
    note = "to write, use `world.query_mut` or the `_mut` method; a derived struct needs `#[query_data(mutable)]`"
)]
pub unsafe trait ReadOnlyQueryData: QueryData {}

/// Where the columns of `D` are in one table.
pub type ColumnsOf<D> = <<D as QueryData>::Ids as IdTree>::Columns;

/// Where the columns of `D` are in one chunk.
pub type AddressesOf<D> = <ColumnsOf<D> as ColumnSet>::Addresses;

#[inline(always)]
pub(super) fn term_of<T: Component>(mode: Mode, is_optional: bool) -> Term {
    Term { component: Identity::of::<T>(), mode, is_optional, is_sparse: T::SPARSE, reads_marks: false }
}

/// See `Matcher::for_each_sparse_term`.
#[inline(always)]
pub(super) fn for_each_sparse_term<D: QueryData>(mut visit: impl FnMut(TypeId, bool)) {
    if D::Ids::HAS_SPARSE {
        D::terms(false, &mut |term| {
            if let Some(type_id) = term.sparse_type() {
                visit(type_id, term.is_optional);
            }
        });
    }
}

/// The position of `row` among the values that a cursor for `T` points at: a page, or one block of a sparse column.
#[inline(always)]
fn offset_of<T: Component>(row: usize) -> usize {
    if T::SPARSE { row % BLOCK_ROWS } else { row }
}

/// Passes the write gate of `T` for `run`, and leaves the marking to the caller, as `Chunk::write_unmarked` does.
///
/// # Safety
/// - The conditions of `QueryData::open` hold for `&mut T`.
/// - Only rows of `run` are written through the result.
#[inline(always)]
pub(super) unsafe fn write_unmarked<T: Component>(column: u16, run: &Run<'_>) -> (NonNull<u8>, *mut u64) {
    // SAFETY: `open` requires what the gate does: the chunk has `run.rows` and, unless `T` is sparse, `column`. No
    // other reference to the run's rows exists, and the column was opened before if other rows are in use. The second
    // condition is passed on.
    unsafe { if T::SPARSE { run.write_sparse(TypeId::of::<T>()) } else { run.write_dense(column.into()) } }
}

/// Panics if `D` writes a component that it also uses elsewhere. Optimised builds fold this away.
#[inline(always)]
pub(crate) fn assert_no_alias<D: QueryData>() {
    D::terms(false, &mut |written| {
        if written.mode == Mode::Write {
            let mut uses = 0;
            D::terms(false, &mut |term| {
                let is_borrowed = term.component == written.component && term.mode != Mode::Presence;
                uses += u32::from(is_borrowed || term.mode == Mode::ReadAll)
            });
            assert!(
                uses == 1,
                "`{}` writes `{}` and borrows it again; name it once",
                type_name::<D>(),
                written.component.name()
            );
        }
    });
}

/// The members that are the same for all data of one required component.
macro_rules! one_component {
    ($mode:ident) => {
        type Ids = Borrowed<T>;

        #[inline(always)]
        fn terms(is_optional: bool, visit: &mut impl FnMut(Term)) {
            visit(term_of::<T>(Mode::$mode, is_optional));
        }

        #[inline(always)]
        fn ids(storage: &Storage) -> Borrowed<T> {
            Borrowed::new(storage)
        }
    };
}

/// `item` and `slice` for a cursor that points at values.
macro_rules! by_reference {
    ($from_raw_parts:ident $($mutable:tt)?) => {
        #[inline(always)]
        unsafe fn item(page: &Self::Cursor, row: usize) -> Self::Item {
            // SAFETY: `item` requires that `row` is one that was opened, so the value is initialized, and that no
            // conflicting reference to `row` exists. `page` is a `NonNull`, so its address isn't 0.
            unsafe {
                // Without this hint, an `Option` around the item would be tested for each row.
                hint::assert_unchecked(page.as_ptr().addr() != 0);
                &$($mutable)? *page.as_ptr().add(offset_of::<T>(row))
            }
        }

        #[inline(always)]
        unsafe fn slice<'w>(page: &Self::Cursor, rows: Range<usize>) -> Self::Slice<'w> {
            // SAFETY: `slice` requires that `rows` is an ordered range that was opened, so the values are initialized
            // and in one allocation, and that no conflicting reference to `rows` exists.
            unsafe { slice::$from_raw_parts(page.as_ptr().add(offset_of::<T>(rows.start)), rows.end - rows.start) }
        }
    };
}

// SAFETY: `terms` reports a read of `T`, the only column accessed. `At` and `Read` are `&T`, which is covariant.
unsafe impl<'a, T: Component> QueryData for &'a T {
    type Item = &'a T;
    type Slice<'w> = &'a [T];
    type At<'w> = &'w T;
    type Read<'w, 's> = &'w T;
    type Cursor = NonNull<T>;

    one_component!(Read);
    by_reference!(from_raw_parts);

    #[inline(always)]
    unsafe fn open(&column: &u16, run: &Run<'_>) -> NonNull<T> {
        if T::SPARSE {
            return run.read_sparse(TypeId::of::<T>()).cast();
        }
        // SAFETY: `open` requires that `run.chunk` has rows and that `column` is one of its columns.
        run.prefetched::<T>(unsafe { run.chunk.read(column.into()) })
    }

    #[inline(always)]
    unsafe fn open_row(&address: &ColumnAddress, row: &Row<'_>) -> NonNull<T> {
        if T::SPARSE {
            return row.as_run().read_sparse(TypeId::of::<T>()).cast();
        }
        // SAFETY: the first condition of `open_row` makes `address` current.
        unsafe { row.chunk.read_at(address) }.cast()
    }
}

// SAFETY: the only term is a read, and unless that is sparse the cursor points at the start of the page.
unsafe impl<T: Component> ReadOnlyQueryData for &T {}

// SAFETY: `terms` reports a write of `T`, the only column accessed. `At` and `Read` are references to the same `T`, and
// are covariant in their lifetime.
unsafe impl<'a, T: Component> QueryData for &'a mut T {
    type Item = &'a mut T;
    type Slice<'w> = &'a mut [T];
    type At<'w> = &'w mut T;
    type Read<'w, 's> = &'s T;
    type Cursor = NonNull<T>;
    const CHECK: () = Writable::<T>::CHECK;

    one_component!(Write);
    by_reference!(from_raw_parts_mut mut);

    #[inline(always)]
    unsafe fn open(&column: &u16, run: &Run<'_>) -> NonNull<T> {
        let () = Self::CHECK;
        if T::SPARSE || run.picked != ALL_ROWS {
            // SAFETY: `write_unmarked` has the conditions of this function, and `item` and `slice` take only rows of
            // the run. In both cases the run lies in one block, and nothing else uses the stamps of its rows.
            unsafe {
                let (values, stamps) = write_unmarked::<T>(column, run);
                run.mark(stamps);
                return values.cast();
            }
        }
        // SAFETY: `open` requires what `Chunk::write` does: the chunk has `column` and `run.rows`, no other reference
        // to those rows exists, and the column was opened before if other rows are in use.
        run.prefetched(unsafe { run.chunk.write(column.into(), run.rows.clone(), run.context.now) })
    }

    #[inline(always)]
    unsafe fn open_row(&address: &ColumnAddress, row: &Row<'_>) -> NonNull<T> {
        let () = Self::CHECK;
        if T::SPARSE {
            // SAFETY: a sparse component needs no column, and the other conditions are those of `open`.
            return unsafe { Self::open(&0, &row.as_run()) };
        }
        // SAFETY: the first condition of `open_row` makes `address` current, and the others are those of
        // `Chunk::write`.
        unsafe { row.chunk.write_row(address, row.row, row.context.now) }.cast()
    }
}

// SAFETY: only the entity column is read. No query writes that column, so it needs no term.
unsafe impl QueryData for Entity {
    type Item = Entity;
    type Slice<'w> = &'w [Entity];
    type At<'w> = Entity;
    type Read<'w, 's> = Entity;
    type Ids = ();
    type Cursor = *const Entity;

    #[inline(always)]
    fn terms(_is_optional: bool, _visit: &mut impl FnMut(Term)) {}

    #[inline(always)]
    fn ids(_storage: &Storage) {}

    #[inline(always)]
    unsafe fn open(_columns: &(), run: &Run<'_>) -> *const Entity {
        // SAFETY: `open` requires that `run.chunk` has rows, and every chunk has column 0, which holds the entities.
        unsafe { run.chunk.read(0).cast().as_ptr() }
    }

    #[inline(always)]
    unsafe fn open_row(_addresses: &(), row: &Row<'_>) -> *const Entity {
        // SAFETY: `open_row` requires that `row.chunk` has rows, and every chunk has column 0.
        unsafe { row.chunk.read(0).cast().as_ptr() }
    }

    #[inline(always)]
    unsafe fn item(page: &*const Entity, row: usize) -> Entity {
        // SAFETY: `item` requires that `row` is in the opened chunk, and the entity column has no writer.
        unsafe { *page.add(row) }
    }

    #[inline(always)]
    unsafe fn slice<'w>(page: &*const Entity, rows: Range<usize>) -> Self::Slice<'w> {
        // SAFETY: `slice` requires that `rows` is an ordered range in the opened chunk, which stays borrowed, and the
        // entity column has no writer.
        unsafe { slice::from_raw_parts(page.add(rows.start), rows.end - rows.start) }
    }
}

// SAFETY: there are no terms, and the cursor points at the start of the page.
unsafe impl ReadOnlyQueryData for Entity {}

macro_rules! tuple_data {
    ($($part:ident $index:tt)*) => {
        #[allow(unused_variables, unused_unsafe, clippy::unused_unit, reason = "for the empty tuple")]
        // SAFETY: `terms` reports the terms of every part, and every access goes through a part.
        unsafe impl<$($part: QueryData),*> QueryData for ($($part,)*) {
            type Item = ($($part::Item,)*);
            type Slice<'w> = ($($part::Slice<'w>,)*);
            type At<'w> = ($($part::At<'w>,)*);
            type Read<'w, 's> = ($($part::Read<'w, 's>,)*);
            type Ids = ($($part::Ids,)*);
            type Cursor = ($($part::Cursor,)*);
            const CHECK: () = { $(let () = $part::CHECK;)* };
            const READS_MARKS: bool = false $(|| $part::READS_MARKS)*;

            #[inline(always)]
            fn terms(is_optional: bool, visit: &mut impl FnMut(Term)) {
                $($part::terms(is_optional, visit);)*
            }

            #[inline(always)]
            fn ids(storage: &Storage) -> Self::Ids {
                ($($part::ids(storage),)*)
            }

            #[inline(always)]
            unsafe fn open(columns: &ColumnsOf<Self>, run: &Run<'_>) -> Self::Cursor {
                // SAFETY: each part gets its own columns. The tuple's terms include the part's, so the conditions on
                // `run` hold for each part.
                unsafe { ($($part::open(&columns.$index, run),)*) }
            }

            #[inline(always)]
            unsafe fn open_row(addresses: &AddressesOf<Self>, row: &Row<'_>) -> Self::Cursor {
                // SAFETY: each part gets its own addresses. The tuple's terms include the part's, so the conditions on
                // `row` hold for each part.
                unsafe { ($($part::open_row(&addresses.$index, row),)*) }
            }

            #[inline(always)]
            unsafe fn item(cursor: &Self::Cursor, row: usize) -> Self::Item {
                // SAFETY: each part gets the cursor from its own `open`. The tuple's terms include the part's, so the
                // conditions on `row` hold for each part. A `Query` never has parts that alias.
                unsafe { ($($part::item(&cursor.$index, row),)*) }
            }

            #[inline(always)]
            unsafe fn slice<'w>(cursor: &Self::Cursor, rows: Range<usize>) -> Self::Slice<'w> {
                // SAFETY: each part gets the cursor from its own `open`. The tuple's terms include the part's, so the
                // conditions on `rows` hold for each part. A `Query` never has parts that alias.
                unsafe { ($($part::slice(&cursor.$index, rows.clone()),)*) }
            }
        }

        // SAFETY: the terms and cursors are those of the parts, each of which is `ReadOnlyQueryData`.
        unsafe impl<$($part: ReadOnlyQueryData),*> ReadOnlyQueryData for ($($part,)*) {}
    };
}
crate::base::tuples::for_tuples!(tuple_data);
