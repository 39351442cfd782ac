//! Structural changes to one entity.

use super::Storage;
use super::chunk::{Chunk, NONE};
use super::footprint::Listeners;
use super::ids::Location;
use super::row::{Moved, Row};
use super::transition::{Transition, Written};
use crate::base::panics::DeferredPanic;
use crate::component::Component;
use crate::component::bundle::{Bundle, PartVisitor};
use crate::entity::Entity;
use crate::error::{Result, WorldError};
use crate::value::StagedValues;
use alloc::sync::Arc;
use core::marker::PhantomData;
use core::mem::{ManuallyDrop, MaybeUninit};
use core::ptr;

/// A spawn or an edit that inserts a `B`, looked up and ready to go.
pub(crate) struct PlannedEdit<'s, B> {
    pub(super) storage: &'s mut Storage,
    /// Lies in the cache of `storage`, which nothing touches while this lives.
    transition: *const Arc<Transition>,
    /// The entity and its row, unless this is a spawn.
    subject: Option<(Entity, Location)>,
    bundle: PhantomData<fn(B)>,
}

impl<'s, B: Bundle> PlannedEdit<'s, B> {
    #[inline(always)]
    pub fn transition(&self) -> &'s Arc<Transition> {
        // SAFETY: see the field.
        unsafe { &*self.transition }
    }

    /// Whether `spawn`, `edit` and `spawn_all` are enough. Otherwise, go through `Storage::commit`.
    #[inline(always)]
    pub fn takes_fast_path(&self, listeners: Listeners) -> bool {
        self.transition().footprint.takes_fast_path(listeners)
    }

    #[inline(always)]
    pub fn spawn(self, bundle: B) -> Entity {
        let transition = &**self.transition();
        assert!(!transition.footprint.needs_pipeline && transition.from == NONE);
        // SAFETY: the transition is this storage's and spawns, and it writes exactly the parts of `B`.
        unsafe {
            let (entity, row) = self.storage.push_row(transition);
            write_bundle(&ManuallyDrop::new(bundle), row, &transition.written);
            entity
        }
    }

    #[inline(always)]
    pub fn edit(self, bundle: B) {
        let transition = &**self.transition();
        let subject = self.subject.filter(|_| !transition.footprint.needs_pipeline).expect("it only moves bytes");
        // SAFETY: the transition is this storage's and starts at the entity's table. It writes
        // exactly the parts of `B`, and those it replaces need no drop.
        unsafe {
            let Moved { row, lost } = self.storage.shift_row(subject, transition, transition.drops_lost);
            write_bundle(&ManuallyDrop::new(bundle), row, &transition.written);
            if transition.drops_lost {
                DeferredPanic::defer(|panics| self.storage.drop_lost(lost, transition.lost_columns(), panics));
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
    pub(crate) fn plan_spawn<B: Bundle>(&mut self) -> PlannedEdit<'_, B> {
        let transition = ptr::from_ref(self.transition::<(), B>(NONE));
        PlannedEdit { transition, storage: self, subject: None, bundle: PhantomData }
    }

    #[inline(always)]
    pub(crate) fn plan_edit<R: Bundle, B: Bundle>(&mut self, entity: Entity) -> Result<PlannedEdit<'_, B>> {
        let Some((at, &Chunk { table, .. })) = self.locate(entity) else {
            return Err(WorldError::NoSuchEntity(entity));
        };
        Ok(PlannedEdit {
            transition: ptr::from_ref(self.transition::<R, B>(table)),
            storage: self,
            subject: Some((entity, at)),
            bundle: PhantomData,
        })
    }

    /// Adds a row with a new id, and marks the components that the caller writes before any user code runs.
    ///
    /// # Safety
    /// `transition` is this storage's.
    #[inline(never)]
    unsafe fn push_row(&mut self, transition: &Transition) -> (Entity, Row) {
        let at = self.tables.reserve(transition.to, 1, &self.tracking);
        let entity = self.ids.allocate(at);
        // SAFETY: the row was just reserved.
        unsafe {
            self.count_rows(transition.to, at, 1);
            self.stamp(transition, at, 1);
            let row = self.row_at(at);
            row.entity().write(entity);
            (entity, row)
        }
    }

    /// Takes a row through `transition`, and marks the components that the caller writes before any user code runs.
    ///
    /// # Safety
    /// `transition` is this storage's, and starts at the table where `entity` is in the row `at`.
    #[inline]
    unsafe fn shift_row(
        &mut self,
        (entity, at): (Entity, Location),
        transition: &Transition,
        keep_lost: bool,
    ) -> Moved {
        if transition.changes_table() {
            // SAFETY: the caller's promise.
            return unsafe { self.move_row(entity, at, transition, keep_lost) };
        }
        self.tables.chunks[at.chunk()].unshare_written(transition);
        // SAFETY: the row exists.
        unsafe {
            self.stamp(transition, at, 1);
            Moved { row: self.row_at(at), lost: at }
        }
    }

    /// Takes `subject`, or a new entity, through `transition`. `staged` holds a value for all that
    /// it writes, and is left holding the values that they replaced.
    pub(crate) fn commit(
        &mut self,
        subject: Option<Entity>,
        transition: &Transition,
        staged: &mut StagedValues,
        panics: &mut DeferredPanic,
    ) -> Entity {
        let from = subject.map(|entity| self.locate(entity).expect("the caller checked the entity"));
        self.check(transition, from.map_or(NONE, |(_, chunk)| chunk.table));
        assert!(staged.holds(1, transition.written.iter().map(|written| written.value_type)));
        // SAFETY: the transition and the staged values were just checked. Each value goes to its
        // column, and is swapped where there is one already.
        unsafe {
            let (entity, Moved { row, lost }) = match subject.zip(from) {
                Some((entity, (at, _))) => (entity, self.shift_row((entity, at), transition, transition.drops_lost)),
                None => {
                    let (entity, row) = self.push_row(transition);
                    (entity, Moved { row, lost: Location::default() })
                }
            };
            for (index, written) in transition.written.iter().enumerate() {
                let size = written.value_type.size();
                let place = row.value(written.column.into(), size);
                if written.replaces {
                    ptr::swap_nonoverlapping(staged.address(index).cast::<MaybeUninit<u8>>(), place.cast(), size);
                } else {
                    ptr::copy_nonoverlapping(staged.release(index), place, size);
                }
            }
            if transition.drops_lost {
                self.drop_lost(lost, transition.lost_columns(), panics);
            }
            entity
        }
    }

    /// Removes `B` from `entity`, which has all of it.
    pub(crate) fn take<B: Bundle>(&mut self, entity: Entity) -> B {
        struct Read<'a>(&'a Storage, Location, *mut u8);
        impl PartVisitor for Read<'_> {
            fn part<T: Component>(&mut self, offset: usize) {
                let chunk = &self.0.tables.chunks[self.1.chunk()];
                let column = chunk.column_of(self.0.registry.id_of::<T>()).expect("checked before the move");
                // SAFETY: the move left the `T` there, and the bundle has room for it.
                unsafe {
                    let value = chunk.row(self.1.row()).value(column, size_of::<T>());
                    ptr::copy_nonoverlapping(value.cast::<T>(), self.2.add(offset).cast(), 1);
                }
            }
        }
        assert!(self.first_missing::<B>(entity).is_none());
        let (at, chunk) = self.locate(entity).expect("the caller checked the entity");
        let transition = self.transition::<B, ()>(chunk.table).clone();
        let mut bundle = MaybeUninit::<B>::uninit();
        // SAFETY: the transition is fresh. What it loses is exactly `B`, and each part is read once.
        unsafe {
            let lost = self.shift_row((entity, at), &transition, true).lost;
            B::visit(0, &mut Read(self, lost, bundle.as_mut_ptr().cast()));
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

    /// Like `despawn`, but returns false, having done nothing, unless `entity` is alive and may take the fast path.
    pub(crate) fn despawn_on_fast_path(&mut self, entity: Entity, listeners: Listeners) -> bool {
        match self.locate(entity).filter(|(_, chunk)| chunk.archetype.despawn_footprint.takes_fast_path(listeners)) {
            None => return false,
            // SAFETY: the entity is in that row.
            Some((at, chunk)) if !chunk.archetype.needs_drop => _ = unsafe { self.remove_row(entity, at, false) },
            Some(_) => DeferredPanic::defer(|panics| self.despawn(entity, panics)),
        }
        true
    }

    /// Frees the id and the row of a live entity.
    #[inline(never)]
    pub(crate) fn despawn(&mut self, entity: Entity, panics: &mut DeferredPanic) {
        let (at, chunk) = self.locate(entity).expect("the caller checked the entity");
        let columns = 1..chunk.columns.len();
        // SAFETY: the entity is in that row, and `remove_row` leaves the values that need dropping at `lost`.
        unsafe {
            let lost = self.remove_row(entity, at, true);
            self.drop_lost(lost, columns, panics);
        }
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
