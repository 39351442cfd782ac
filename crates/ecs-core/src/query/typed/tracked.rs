//! `Ref` and `Mut`: borrows that know whether their row has changed. `Mut` also marks it, and only when it is written.

use super::data::{QueryData, ReadOnlyQueryData, term_of, write_unmarked};
use super::ids::Borrowed;
use crate::component::{Component, Writable};
use crate::query::description::{Mode, Term};
use crate::query::run::{Row, Run};
use crate::query::window::ChangeWindow;
use crate::storage::{ChangeMarks, Chunk, ColumnAddress, Mark, Storage};
use core::any::TypeId;
use core::ops::{Deref, DerefMut, Range};
use core::panic::{RefUnwindSafe, UnwindSafe};
use core::ptr::{self, NonNull};
use core::{fmt, slice};

/// The change marks of one column of one chunk, as one reader sees them. Stamps are read only on request, so a loop
/// that doesn't ask pays nothing for this.
#[derive(Clone, Copy)]
pub struct ColumnMarks<'w> {
    marks: Option<&'w ChangeMarks>,
    window: ChangeWindow<'w>,
    /// The address by which `window` knows the chunk.
    chunk: usize,
}

// A `ColumnMarks` only reads, so a panic can't leave it half changed.
impl UnwindSafe for ColumnMarks<'_> {}
impl RefUnwindSafe for ColumnMarks<'_> {}

impl<'w> ColumnMarks<'w> {
    /// # Safety
    /// - The conditions of `QueryData::open` hold for `column`, `run` and a read of `T`.
    /// - If the query writes `T`, it has passed the write gate for `run`. No later run then replaces the marks.
    /// - The result is used only within the items and slices of that run, which keep the chunk and the reader borrowed.
    #[inline(always)]
    unsafe fn new<T: Component>(column: u16, run: &Run<'_>) -> Self {
        // SAFETY: by the first condition the chunk has rows, and `column` unless `T` is sparse. By the others, what the
        // references point at outlives every use of them.
        unsafe {
            let Run { chunk, context, .. } = &*ptr::from_ref(run).cast::<Run<'w>>();
            let marks = match T::SPARSE {
                true => chunk.sparse_column(TypeId::of::<T>()).and_then(|column| column.marks()),
                false => chunk.marks_unchecked(column.into()),
            };
            Self { marks, window: context.window, chunk: ptr::from_ref::<Chunk>(chunk).addr() }
        }
    }

    /// Whether one of `rows` has a `mark` that the reader hasn't seen. `own` is empty, or has the rows' own stamps,
    /// which then aren't read through `marks`.
    #[inline]
    fn is_new(&self, mark: Mark, rows: Range<usize>, own: &[u64]) -> bool {
        rows.enumerate().any(|(index, row)| {
            let since = self.window.since_for(self.chunk, row);
            self.marks.map_or(since == 0, |marks| marks.is_new(mark, row, own.get(index).copied(), since))
        })
    }
}

/// Query data that reads a `T`, and tells whether [`Added`](crate::Added) and [`Changed`](crate::Changed) would pass.
///
/// To a query that remembers no earlier run, as one from [`World::query`](crate::World::query), everything is new.
/// [`Query::chunks`](crate::Query::chunks) yields `Ref<[T]>`, which tells whether any row of the slice would pass.
///
/// ```
/// # use ecs_core::*;
/// # #[derive(Component)] struct Health(i32);
/// let mut world = World::new();
/// let ships = world.spawn_batch([Health(100), Health(40)]);
/// let mut healths = QueryState::<Ref<Health>>::new();
/// assert!(healths.query(&mut world).iter().all(|health| health.is_added()));
///
/// world.get_mut::<Health>(ships[1]).unwrap().0 -= 1;
/// assert!(healths.query(&mut world).iter().map(|health| health.is_changed()).eq([false, true]));
/// ```
pub struct Ref<'w, T: ?Sized> {
    value: &'w T,
    marks: ColumnMarks<'w>,
    rows: (usize, usize),
}

impl<'w, T: ?Sized> Ref<'w, T> {
    /// Whether the entity gained the component since the reader last ran.
    #[inline]
    pub fn is_added(&self) -> bool {
        self.marks.is_new(Mark::Added, self.rows.0..self.rows.1, &[])
    }

    /// Whether the component was inserted or written since the reader last ran.
    #[inline]
    pub fn is_changed(&self) -> bool {
        self.marks.is_new(Mark::Changed, self.rows.0..self.rows.1, &[])
    }

    /// The plain reference.
    #[inline(always)]
    pub fn into_inner(self) -> &'w T {
        self.value
    }
}

impl<T: ?Sized> Clone for Ref<'_, T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T: ?Sized> Copy for Ref<'_, T> {}

impl<T: ?Sized> Deref for Ref<'_, T> {
    type Target = T;

    #[inline(always)]
    fn deref(&self) -> &T {
        self.value
    }
}

impl<T: ?Sized + fmt::Debug> fmt::Debug for Ref<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.value.fmt(f)
    }
}

/// The members of `QueryData` that `Ref` and `Mut` have in common.
macro_rules! with_marks {
    ($mode:ident) => {
        type Ids = Borrowed<T>;
        const READS_MARKS: bool = true;

        #[inline(always)]
        fn terms(is_optional: bool, visit: &mut impl FnMut(Term)) {
            visit(Term { reads_marks: true, ..term_of::<T>(Mode::$mode, is_optional) });
        }

        #[inline(always)]
        fn ids(storage: &Storage) -> Borrowed<T> {
            Borrowed::new(storage)
        }

        #[inline(always)]
        unsafe fn open_row(&address: &ColumnAddress, row: &Row<'_>) -> Self::Cursor {
            // SAFETY: by the first condition of `open_row`, `address` is that of a column in the chunk, which is `T`'s
            // unless that is sparse and needs none. A column's index is a `u16`. The other conditions are those of
            // `open`.
            unsafe { Self::open(&(row.chunk.column_index(address) as u16), &row.as_run()) }
        }
    };
}

// SAFETY: `terms` reports a read of `T`, which covers the column's values and stamps. `At` and `Read` borrow the same
// `T`, and are covariant in their lifetime.
unsafe impl<'a, T: Component> QueryData for Ref<'a, T> {
    type Item = Ref<'a, T>;
    type Slice<'w> = Ref<'a, [T]>;
    type At<'w> = Ref<'w, T>;
    type Read<'w, 's> = Ref<'w, T>;
    type Cursor = (NonNull<T>, ColumnMarks<'a>);

    with_marks!(Read);

    #[inline(always)]
    unsafe fn open(column: &u16, run: &Run<'_>) -> Self::Cursor {
        // SAFETY: `&T` has the same conditions. They are the first of `ColumnMarks::new`, and the query doesn't write
        // `T`. Only `item` and `slice` use the cursor.
        unsafe { (<&T>::open(column, run), ColumnMarks::new::<T>(*column, run)) }
    }

    #[inline(always)]
    unsafe fn item((page, marks): &Self::Cursor, row: usize) -> Ref<'a, T> {
        // SAFETY: `page` is the cursor of `&T`, whose `item` has the same conditions.
        Ref { value: unsafe { <&T>::item(page, row) }, marks: *marks, rows: (row, row + 1) }
    }

    #[inline(always)]
    unsafe fn slice<'w>((page, marks): &Self::Cursor, rows: Range<usize>) -> Self::Slice<'w> {
        // SAFETY: `page` is the cursor of `&T`, whose `slice` has the same conditions.
        Ref { rows: (rows.start, rows.end), value: unsafe { <&T>::slice(page, rows) }, marks: *marks }
    }
}

// SAFETY: the only term is a read. The cursor is that of `&T`, with marks that cover the whole chunk.
unsafe impl<T: Component> ReadOnlyQueryData for Ref<'_, T> {}

/// Query data that marks a row changed only when it is written. `&mut T` marks every row it visits.
///
/// [`Query::chunks_mut`](crate::Query::chunks_mut) yields `Mut<[T]>`, which marks the whole slice.
///
/// ```
/// # use ecs_core::*;
/// #[derive(Component, PartialEq)]
/// struct Health(i32);
///
/// let mut world = World::new();
/// world.spawn_batch([Health(100), Health(40)]);
/// let mut healed = QueryState::<Entity, Changed<Health>>::new();
/// assert_eq!(healed.query(&mut world).count(), 2);
///
/// for mut health in world.query_mut::<Mut<Health>>() {
///     health.set_if_neq(Health(100));
/// }
/// assert_eq!(healed.query(&mut world).count(), 1);
/// ```
pub struct Mut<'w, T: ?Sized> {
    value: &'w mut T,
    /// The change stamps of the borrowed rows. `None` if changes to `T` aren't tracked.
    stamps: Option<&'w mut [u64]>,
    now: u64,
    marks: ColumnMarks<'w>,
    rows: (usize, usize),
}

impl<'w, T: ?Sized> Mut<'w, T> {
    /// A borrow of a value outside any table, which has no reader. A write sets `stamp` to `now`.
    pub(crate) fn detached(value: &'w mut T, stamp: &'w mut u64, now: u64) -> Self {
        let marks = ColumnMarks { marks: None, window: ChangeWindow::new(0, None), chunk: 0 };
        Self { value, stamps: Some(slice::from_mut(stamp)), now, marks, rows: (0, 1) }
    }

    /// See [`Ref::is_added`].
    #[inline]
    pub fn is_added(&self) -> bool {
        self.marks.is_new(Mark::Added, self.rows.0..self.rows.1, &[])
    }

    /// See [`Ref::is_changed`]. A write in this run counts too.
    #[inline]
    pub fn is_changed(&self) -> bool {
        self.marks.is_new(Mark::Changed, self.rows.0..self.rows.1, self.stamps.as_deref().unwrap_or_default())
    }

    /// Marks the row changed without writing it.
    #[inline(always)]
    pub fn set_changed(&mut self) {
        if let Some(stamps) = &mut self.stamps {
            // By index, since the compiler keeps the loop of `fill` even for the one stamp of a row.
            (0..stamps.len()).for_each(|index| stamps[index] = self.now);
        }
    }

    /// Writes `value` unless it equals the current value, and returns whether it wrote.
    #[inline]
    pub fn set_if_neq(&mut self, value: T) -> bool
    where
        T: Sized + PartialEq,
    {
        let differs = *self.value != value;
        if differs {
            **self = value;
        }
        differs
    }

    /// Gives access for a write that no reader is told about.
    #[inline(always)]
    pub fn bypass_change_detection(&mut self) -> &mut T {
        self.value
    }

    /// Marks the row changed and gives the plain reference.
    #[inline(always)]
    pub fn into_inner(mut self) -> &'w mut T {
        self.set_changed();
        self.value
    }
}

impl<T: ?Sized> Deref for Mut<'_, T> {
    type Target = T;

    #[inline(always)]
    fn deref(&self) -> &T {
        self.value
    }
}

impl<T: ?Sized> DerefMut for Mut<'_, T> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut T {
        self.set_changed();
        self.value
    }
}

impl<T: ?Sized + fmt::Debug> fmt::Debug for Mut<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.value.fmt(f)
    }
}

// SAFETY: `terms` reports a write of `T`, which covers the column's values and stamps. `At` and `Read` borrow the same
// `T`, and are covariant in their lifetime.
unsafe impl<'a, T: Component> QueryData for Mut<'a, T> {
    type Item = Mut<'a, T>;
    type Slice<'w> = Mut<'a, [T]>;
    type At<'w> = Mut<'w, T>;
    type Read<'w, 's> = &'s T;
    /// The values, their stamps or null, the stamp to write, and the marks.
    type Cursor = (NonNull<T>, *mut u64, u64, ColumnMarks<'a>);
    const CHECK: () = Writable::<T>::CHECK;

    with_marks!(Write);

    #[inline(always)]
    unsafe fn open(&column: &u16, run: &Run<'_>) -> Self::Cursor {
        let () = Self::CHECK;
        // SAFETY: `write_unmarked` has the conditions of this function, which include the first of `ColumnMarks::new`.
        // It is the write gate, and only `item` and `slice` use the cursor, for rows of the run.
        let ((values, stamps), marks) =
            unsafe { (write_unmarked::<T>(column, run), ColumnMarks::new::<T>(column, run)) };
        (if T::SPARSE { values.cast() } else { run.prefetched(values) }, stamps, run.context.now, marks)
    }

    #[inline(always)]
    unsafe fn item(&(ref page, stamps, now, marks): &Self::Cursor, row: usize) -> Mut<'a, T> {
        // SAFETY: `page` serves as the cursor of `&mut T`, whose `item` has the same conditions. They put `row` in the
        // opened run, and keep it borrowed for `'a` by this item alone, as `stamps_of` needs.
        let (value, stamps) = unsafe { (<&mut T>::item(page, row), stamps_of(stamps, row, 1)) };
        Mut { value, stamps, now, marks, rows: (row, row + 1) }
    }

    #[inline(always)]
    unsafe fn slice<'w>(&(page, stamps, now, marks): &Self::Cursor, rows: Range<usize>) -> Self::Slice<'w> {
        // SAFETY: as in `item`, for each of `rows`.
        let (value, stamps) =
            unsafe { (<&mut T>::slice(&page, rows.clone()), stamps_of(stamps, rows.start, rows.len())) };
        Mut { value, stamps, now, marks, rows: (rows.start, rows.end) }
    }
}

/// The stamps of `len` rows from `first` on, or `None` if `stamps` is null.
///
/// # Safety
/// - `stamps` came from a `write_unmarked` for a run that has these rows, and the column stays borrowed for `'a`, so
///   that nothing moves or shares the stamps.
/// - For `'a`, nothing else borrows the rows' values. A stamp is borrowed only together with its value.
#[inline(always)]
unsafe fn stamps_of<'a>(stamps: *mut u64, first: usize, len: usize) -> Option<&'a mut [u64]> {
    // SAFETY: by the first condition the stamps are initialised and writable, and by the second they have no other
    // reference.
    (!stamps.is_null()).then(|| unsafe { slice::from_raw_parts_mut(stamps.add(first), len) })
}
