//! `QueryDescription`: what a query names and tests, in terms that hold for every world.

use crate::component::Identity;
use crate::component::builtin::Disabled;
use crate::storage::{BLOCK_ROWS, ChangeMarks, Chunk, ComponentId, Mark};
use alloc::vec::Vec;
use core::any::TypeId;
use core::ops::Range;

/// A typed or a dynamic query as plain data.
#[derive(Clone, Debug, Default)]
pub(crate) struct QueryDescription {
    pub terms: Vec<Term>,
    /// A row must pass every filter.
    pub filters: Vec<FilterTree>,
}

impl QueryDescription {
    /// Visits the tests of the filters, from left to right.
    pub fn for_each_test<'a>(&'a self, visit: &mut dyn FnMut(&'a FilterTest)) {
        self.filters.iter().for_each(|filter| filter.for_each_test(visit));
    }

    /// The components whose change marks the terms or the filters read.
    pub fn watched(&self) -> Vec<&Identity> {
        let mut watched = Vec::from_iter(self.terms.iter().filter(|it| it.reads_marks).map(|it| &it.component));
        self.for_each_test(&mut |it| watched.extend(it.test.mark().map(|_| &it.component)));
        watched
    }

    /// The components whose columns the query borrows, each with `true` if the query writes the column. Reading change
    /// marks counts as reading the column. A component is listed twice only if two terms borrow it.
    pub fn borrows(&self) -> Vec<(&Identity, bool)> {
        let borrowing = self.terms.iter().filter(|term| matches!(term.mode, Mode::Read | Mode::Write));
        let mut borrows = Vec::from_iter(borrowing.map(|term| (&term.component, term.mode == Mode::Write)));
        for watched in self.watched() {
            if borrows.iter().all(|&(component, _)| component != watched) {
                borrows.push((watched, false));
            }
        }
        borrows
    }

    /// Whether the query reads every column, besides its `borrows`.
    pub fn reads_all(&self) -> bool {
        self.terms.iter().any(|term| term.mode == Mode::ReadAll)
    }
}

/// One component that a query's data names.
#[derive(Clone, Debug)]
pub struct Term {
    pub(crate) component: Identity,
    pub(crate) mode: Mode,
    /// Whether entities without the component match too.
    pub(crate) is_optional: bool,
    pub(crate) is_sparse: bool,
    /// Whether the item tells if the component has changed, as `Ref` and `Mut` do.
    pub(crate) reads_marks: bool,
}

impl Term {
    /// The component's type, if it is sparse.
    #[inline(always)]
    pub(super) fn sparse_type(&self) -> Option<TypeId> {
        self.component.rust_type().filter(|_| self.is_sparse)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Mode {
    /// Only whether the entity has the component is read, as by `Has`.
    Presence,
    Read,
    Write,
    /// Every component of the entity is read, as by `EntityRef`. `Term::component` is none of them.
    ReadAll,
}

/// A filter, as tests joined by "and" and "or".
#[derive(Clone, Debug)]
pub enum FilterTree {
    Test(FilterTest),
    All(Vec<FilterTree>),
    Any(Vec<FilterTree>),
}

impl FilterTree {
    fn for_each_test<'a>(&'a self, visit: &mut dyn FnMut(&'a FilterTest)) {
        match self {
            Self::Test(test) => visit(test),
            Self::All(parts) | Self::Any(parts) => parts.iter().for_each(|part| part.for_each_test(visit)),
        }
    }
}

/// A leaf of a filter.
#[derive(Clone, Debug)]
pub struct FilterTest {
    pub(crate) test: Test,
    pub(crate) component: Identity,
    pub(crate) is_sparse: bool,
}

/// What a filter asks about one component.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Test {
    With,
    Without,
    Added,
    Changed,
}

impl Test {
    /// Whether a row must have the component to pass. If `false`, a row must lack the component. Conflict detection
    /// relies on both answers, so no test may pass both with and without its component.
    #[inline(always)]
    pub(crate) const fn needs_component(self) -> bool {
        match self {
            Self::With | Self::Added | Self::Changed => true,
            Self::Without => false,
        }
    }

    /// The change mark that the test reads. A test that reads none is decided for a whole table, unless its component
    /// is sparse.
    #[inline(always)]
    pub(crate) const fn mark(self) -> Option<Mark> {
        match self {
            Self::With | Self::Without => None,
            Self::Added => Some(Mark::Added),
            Self::Changed => Some(Mark::Changed),
        }
    }
}

/// A mask with every bit set, or none.
#[inline(always)]
pub(super) fn all_or_none(all: bool) -> u64 {
    if all { u64::MAX } else { 0 }
}

/// A [`Test`] with the id that its component has in one world. Results are bit masks, so a filter combines them with
/// `&` and `|` in the same way whether the bits stand for a table, for blocks or for rows.
#[derive(Clone, Copy, Debug)]
pub struct ResolvedTest {
    pub(super) test: Test,
    id: ComponentId,
    /// The component's type, if it is sparse. `id` is then not used.
    sparse: Option<TypeId>,
    /// Whether the component is `Disabled`.
    pub(super) names_disabled: bool,
}

impl ResolvedTest {
    #[inline(always)]
    pub(super) fn new(&FilterTest { test, ref component, is_sparse }: &FilterTest, id: ComponentId) -> Self {
        let sparse = component.rust_type().filter(|_| is_sparse);
        Self { test, id, sparse, names_disabled: component.is::<Disabled>() }
    }

    /// All bits if some row of the table of `chunk` may pass, and otherwise none.
    #[inline(always)]
    pub(super) fn table_mask(self, chunk: &Chunk) -> u64 {
        all_or_none(self.sparse.is_some() || chunk.has(self.id) == self.test.needs_component())
    }

    /// A bit for each block of `chunk` in which some row may pass. It may set too many bits, but never too few. `chunk`
    /// must not be empty. `since` is the oldest stamp that the reader hasn't seen.
    #[inline(always)]
    pub(super) fn block_mask(self, chunk: &Chunk, since: u64) -> u64 {
        let by_presence = match self.sparse {
            Some(type_id) if self.test.needs_component() => chunk.occupied_blocks(type_id),
            _ => self.table_mask(chunk),
        };
        self.and_marks(by_presence, chunk, since, |marks, mark| marks.blocks_since(mark, since))
    }

    /// A bit for each block of `chunk` in which every row passes. It may set too few bits, but never too many.
    #[inline(always)]
    pub(super) fn whole_block_mask(self, chunk: &Chunk) -> u64 {
        match (self.test, self.sparse) {
            (Test::With | Test::Without, None) => self.table_mask(chunk),
            (Test::Without, Some(type_id)) => !chunk.occupied_blocks(type_id),
            (Test::With, Some(_)) | (Test::Added | Test::Changed, _) => 0,
        }
    }

    /// A bit for each of `rows`, which lie in one block of `chunk`, that passes, exactly. Further bits are arbitrary.
    ///
    /// # Safety
    /// - If `self.test` reads a change mark, nothing writes or mutably borrows `rows` of the test's column during the
    ///   call.
    #[inline(always)]
    pub(super) unsafe fn row_mask(self, chunk: &Chunk, rows: Range<usize>, since: u64) -> u64 {
        let by_presence = match self.sparse {
            Some(type_id) => {
                let held = chunk.held_in_block(type_id, rows.start) >> (rows.start % BLOCK_ROWS);
                if self.test.needs_component() { held } else { !held }
            }
            None => self.table_mask(chunk),
        };
        // SAFETY: `rows_since` needs the stamps of `rows` to have no writer. A row's stamp is written or borrowed only
        // together with the row's value, and this function requires that `rows` of the column have no writer.
        self.and_marks(
            by_presence,
            chunk,
            since,
            #[inline(always)]
            |marks, mark| unsafe { marks.rows_since(mark, rows, since) },
        )
    }

    /// If the test reads a mark, keeps of `mask` the stamps that are at least `since`, which `read` takes from the
    /// marks of the test's column.
    #[inline(always)]
    fn and_marks(self, mask: u64, chunk: &Chunk, since: u64, read: impl FnOnce(&ChangeMarks, Mark) -> u64) -> u64 {
        let Some(mark) = self.test.mark() else { return mask };
        let marks = match self.sparse {
            Some(type_id) => chunk.sparse_column(type_id).map(|column| column.marks()),
            None => chunk.column_of(self.id).map(|column| chunk.marks(column)),
        };
        match marks {
            Some(Some(marks)) => mask & read(marks, mark),
            // Rows without marks have stamp 0, which only a first run sees.
            Some(None) => mask & all_or_none(since == 0),
            None => 0,
        }
    }
}
