//! Structural changes to one entity.

use super::Storage;
use super::ids::{Location, NONE};
use super::row::Row;
use super::table::Table;
use super::transition::{Transition, Written};
use crate::Entity;
use crate::bundle::{Bundle, PartVisitor};
use crate::component::Component;
use crate::error::Result;
use crate::panics::Panics;
use crate::value::Staged;
use alloc::sync::Arc;
use core::marker::PhantomData;
use core::mem::{ManuallyDrop, MaybeUninit};
use core::ptr;

/// A spawn or an edit that inserts a `B`, looked up and ready to go.
pub(crate) struct Planned<'s, B> {
    pub(super) storage: &'s mut Storage,
    /// Lies in the cache of `storage`, which nothing touches while this lives.
    transition: *const Arc<Transition>,
    row: u32,
    bundle: PhantomData<fn(B)>,
}

impl<'s, B: Bundle> Planned<'s, B> {
    #[inline(always)]
    pub fn transition(&self) -> &'s Arc<Transition> {
        // SAFETY: see the field.
        unsafe { &*self.transition }
    }

    /// Whether `spawn`, `edit` and their kin are enough. Otherwise, go through `Storage::commit`.
    #[inline(always)]
    pub fn is_plain(&self) -> bool {
        self.transition().is_plain
    }

    #[inline(always)]
    pub fn spawn(self, bundle: B) -> Entity {
        let transition = &**self.transition();
        assert!(transition.is_plain && transition.from == NONE);
        // SAFETY: the transition is this storage's and spawns, and it writes exactly the parts of `B`.
        unsafe {
            let (entity, table) = self.storage.push_row(transition);
            let row = table.len - 1;
            write_bundle(&ManuallyDrop::new(bundle), table.row(row), &transition.written);
            self.storage.stamp(transition, row);
            entity
        }
    }

    #[inline(always)]
    pub fn edit(self, bundle: B) {
        let transition = &**self.transition();
        assert!(transition.is_plain && transition.from != NONE);
        // SAFETY: the transition is this storage's and starts at the entity's table. It writes
        // exactly the parts of `B`, and those it replaces need no drop.
        unsafe {
            let (row, address) = self.storage.shift_row(self.row, transition, transition.drops_lost);
            write_bundle(&ManuallyDrop::new(bundle), address, &transition.written);
            self.storage.stamp(transition, row);
            if transition.drops_lost || transition.changes_table() && self.storage.is_at_boundary(transition.from) {
                Panics::defer(|panics| self.storage.clean_up(transition, panics));
            }
        }
    }
}

/// Moves the parts of `bundle` into `row`.
///
/// # Safety
/// `written` starts with the columns of `B`'s parts in the table of `row`, which is unshared and has
/// nothing there that needs dropping. `bundle` is not used again.
#[inline(always)]
pub(super) unsafe fn write_bundle<B: Bundle>(bundle: &ManuallyDrop<B>, row: Row, written: &[Written]) {
    // SAFETY: entry `part` of `written` is that part's column.
    unsafe { write_parts(bundle, |part, size| row.value(written.get_unchecked(part).column.into(), size)) }
}

/// Moves each part of `bundle` to where `place` says, given its number and its size.
///
/// # Safety
/// Each place is aligned room for its part. `bundle` is not used again.
#[inline(always)]
pub(super) unsafe fn write_parts<B: Bundle>(bundle: &ManuallyDrop<B>, place: impl Fn(usize, usize) -> *mut u8) {
    struct Write<Place>(*const u8, usize, Place);
    impl<Place: Fn(usize, usize) -> *mut u8> PartVisitor for Write<Place> {
        #[inline(always)]
        fn part<T: Component>(&mut self, offset: usize) {
            // SAFETY: the bundle has a `T` there, and the place has room for it.
            unsafe {
                ptr::copy_nonoverlapping(self.0.add(offset).cast::<T>(), self.2(self.1, size_of::<T>()).cast(), 1)
            };
            self.1 += 1;
        }
    }
    B::visit(0, &mut Write(ptr::from_ref(bundle).cast(), 0, place));
}

impl Storage {
    #[inline(always)]
    pub(crate) fn plan_spawn<B: Bundle>(&mut self) -> Planned<'_, B> {
        Planned { transition: self.bundle_transition::<(), B>(NONE), storage: self, row: 0, bundle: PhantomData }
    }

    #[inline(always)]
    pub(crate) fn plan_edit<R: Bundle, B: Bundle>(&mut self, entity: Entity) -> Result<Planned<'_, B>> {
        let Location { table, row } = self.locate(entity)?;
        Ok(Planned { transition: self.bundle_transition::<R, B>(table), storage: self, row, bundle: PhantomData })
    }

    /// Adds a row with a new id. The caller writes its components before any user code runs.
    ///
    /// # Safety
    /// `transition` is this storage's.
    #[inline(always)]
    unsafe fn push_row(&mut self, transition: &Transition) -> (Entity, &mut Table) {
        // SAFETY: the transition names a table.
        let table = unsafe { self.tables.get_unchecked_mut(transition.to as usize) };
        table.reserve(1);
        let entity = self.ids.allocate(Location { table: transition.to, row: table.len });
        // SAFETY: the row was just reserved.
        unsafe { table.row(table.len).entity().write(entity) };
        table.len += 1;
        (entity, table)
    }

    /// Takes a row through `transition`, and returns where it ends up. The caller writes its new
    /// components before any user code runs.
    ///
    /// # Safety
    /// `transition` is this storage's, and `row` exists in the table where it starts.
    #[inline]
    pub(super) unsafe fn shift_row(&mut self, row: u32, transition: &Transition, keep_lost: bool) -> (u32, Row) {
        let tables = self.tables.as_mut_ptr();
        // SAFETY: the transition names two tables, and both are borrowed only if they differ.
        unsafe {
            let to = &mut *tables.add(transition.to as usize);
            if transition.changes_table() {
                let from = &mut *tables.add(transition.from as usize);
                from.move_row(row, to, transition, keep_lost, &mut self.ids, &self.tracking)
            } else {
                let chunk = to.split_row(row as usize).0;
                transition.written.iter().for_each(|written| to.unshare_page(chunk, written.column.into()));
                (row, to.row(row))
            }
        }
    }

    #[inline(always)]
    pub(super) fn stamp(&mut self, transition: &Transition, row: u32) {
        self.tables[transition.to as usize].stamp_written(row..row + 1, transition, &self.tracking);
    }

    #[inline(always)]
    fn is_at_boundary(&self, table: u32) -> bool {
        let table = &self.tables[table as usize];
        table.len & table.chunk_mask == 0
    }

    /// Drops what a row lost on its way, and frees what its old table can spare.
    ///
    /// # Safety
    /// `shift_row` has just run, keeping the lost values if the transition drops any.
    pub(super) unsafe fn clean_up(&mut self, transition: &Transition, panics: &mut Panics) {
        let from = &mut self.tables[transition.from as usize];
        if transition.drops_lost {
            // SAFETY: the caller's promise.
            unsafe { from.drop_removed(transition.lost.iter().map(|lost| lost.from.into()), panics) };
        }
        from.trim();
    }

    /// Takes `subject`, or a new entity, through `transition`. `staged` holds a value for all that
    /// it writes, and is left holding the values that they replaced.
    pub(crate) fn commit(
        &mut self,
        subject: Option<Entity>,
        transition: &Transition,
        staged: &mut Staged,
        panics: &mut Panics,
    ) -> Entity {
        let from = subject.map(|entity| (entity, self.ids.locate(entity).expect("the caller checked the entity")));
        self.check(transition, from.map_or(NONE, |(_, location)| location.table));
        let table = &self.tables[transition.to as usize];
        assert!(
            staged.holds(1, transition.written.iter().map(|written| table.column(written.column.into()).value_type))
        );
        // SAFETY: the transition and the staged values were just checked. Each value goes to its
        // column, and is swapped where there is one already.
        unsafe {
            let (entity, row) = match from {
                Some((entity, at)) => (entity, self.shift_row(at.row, transition, transition.drops_lost).0),
                None => {
                    let (entity, table) = self.push_row(transition);
                    (entity, table.len - 1)
                }
            };
            let table = &self.tables[transition.to as usize];
            for (index, written) in transition.written.iter().enumerate() {
                let size = table.column(written.column.into()).value_type.size();
                let place = table.row(row).value(written.column.into(), size);
                if written.replaces {
                    ptr::swap_nonoverlapping(staged.address(index).cast::<MaybeUninit<u8>>(), place.cast(), size);
                } else {
                    ptr::copy_nonoverlapping(staged.release(index), place, size);
                }
            }
            self.stamp(transition, row);
            if from.is_some() {
                self.clean_up(transition, panics);
            }
            entity
        }
    }

    /// Removes `B` from `entity`, which has all of it.
    pub(crate) fn take<B: Bundle>(&mut self, entity: Entity) -> B {
        struct Read<'a>(&'a Storage, &'a Table, *mut u8);
        impl PartVisitor for Read<'_> {
            fn part<T: Component>(&mut self, offset: usize) {
                let column = self.1.column_of(self.0.registry.id_of::<T>()).expect("checked before the move");
                // SAFETY: the move left the `T` just past the last row, and the bundle has room for it.
                unsafe {
                    let value = self.1.row(self.1.len).value(column, size_of::<T>());
                    ptr::copy_nonoverlapping(value.cast::<T>(), self.2.add(offset).cast(), 1);
                }
            }
        }
        assert!(self.first_missing::<B>(entity).is_none());
        let at = self.ids.locate(entity).expect("the caller checked the entity");
        let transition = self.transition::<B, ()>(at.table);
        let mut bundle = MaybeUninit::<B>::uninit();
        // SAFETY: the transition is fresh. What it loses is exactly `B`, and each part is read once.
        unsafe {
            self.shift_row(at.row, &transition, true);
            B::visit(0, &mut Read(self, &self.tables[at.table as usize], bundle.as_mut_ptr().cast()));
            self.tables[at.table as usize].trim();
            bundle.assume_init()
        }
    }

    /// The name of the first part of `B` that `entity` lacks.
    pub(crate) fn first_missing<B: Bundle>(&self, entity: Entity) -> Option<&'static str> {
        struct Find<'a>(&'a Storage, Entity, Option<&'static str>);
        impl PartVisitor for Find<'_> {
            fn part<T: Component>(&mut self, _offset: usize) {
                if self.2.is_none() && self.0.get::<T>(self.1).is_none() {
                    self.2 = Some(core::any::type_name::<T>());
                }
            }
        }
        let mut find = Find(self, entity, None);
        B::visit(0, &mut find);
        find.2
    }

    /// Frees the id and the row of `entity`. Returns false, having done nothing, if it is dead or
    /// `allow` refuses its table.
    #[inline(always)]
    pub(crate) fn despawn(&mut self, entity: Entity, allow: impl FnOnce(&Table) -> bool, panics: &mut Panics) -> bool {
        let Some(at) = self.ids.locate(entity) else { return false };
        let table = &mut self.tables[at.table as usize];
        if !allow(table) {
            return false;
        }
        table.prepare_removal(at.row);
        // SAFETY: the row exists and is prepared.
        unsafe { table.remove_row(at.row, &mut self.ids, &self.tracking) };
        self.ids.free(entity);
        if table.needs_drop {
            // SAFETY: `remove_row` left the values that need dropping past the end.
            unsafe { table.drop_removed(1..table.width(), panics) };
        }
        table.trim();
        true
    }

    /// Gives each reserved id a row without components.
    #[inline]
    pub(crate) fn spawn_reserved(&mut self, mut report: impl FnMut(Entity)) {
        for _ in 0..self.ids.take_reserved() {
            report(self.plan_spawn().spawn(()));
        }
    }

    pub(crate) fn discard_reserved(&mut self) {
        self.ids.discard_reserved();
    }
}
