//! Structural changes to one entity: spawn, insert, remove, take and despawn.

use super::Storage;
use super::chunk::{Chunk, NONE};
use super::footprint::Listeners;
use super::ids::Location;
use super::row::{MovedRow, RowPtr};
use super::transition::{Transition, Written};
use crate::base::panics::DeferredPanic;
use crate::component::Component;
use crate::component::bundle::{Bundle, PartVisitor};
use crate::entity::Entity;
use crate::error::{Result, WorldError};
use crate::value::StagedValues;
use alloc::sync::Arc;
use core::any::TypeId;
use core::marker::PhantomData;
use core::mem::{ManuallyDrop, MaybeUninit};
use core::ptr;

/// A spawn or an edit that inserts a `B`, with its transition already looked up.
pub(crate) struct PlannedEdit<'s, B> {
    pub(super) storage: &'s mut Storage,
    /// Points into `storage.transitions`, which must not change during `'s`.
    transition: *const Arc<Transition>,
    /// The entity and its row, unless this is a spawn.
    existing: Option<(Entity, Location)>,
    bundle: PhantomData<fn(B)>,
}

impl<'s, B: Bundle> PlannedEdit<'s, B> {
    #[inline(always)]
    pub fn transition(&self) -> &'s Arc<Transition> {
        // SAFETY: the pointer is into the heap buffer of the transition cache. `storage` is borrowed exclusively for
        // `'s`, and no method of `PlannedEdit` changes the cache.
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
        // SAFETY: `plan_spawn` took the transition from this storage, and the assertion shows that it spawns. Without
        // `needs_pipeline` there are no required components, so `written` is exactly the parts of `B`. `write_row`
        // initialises the new, unshared row before any user code runs.
        unsafe {
            let (entity, at, row) = self.storage.push_row(transition);
            self.storage.write_row(&ManuallyDrop::new(bundle), at, row, &transition.written);
            entity
        }
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn edit(self, bundle: B) {
        let transition = &**self.transition();
        let existing = self.existing.filter(|_| !transition.footprint.needs_pipeline).expect("it only moves bytes");
        // SAFETY: `plan_edit` located the entity and took the transition for its table, and `storage` has been borrowed
        // since. Without `needs_pipeline`, `written` is exactly the parts of `B` and no value that is replaced in a
        // table's column needs dropping. `apply_transition` unshares the columns, and `write_row` completes the row
        // before `finish_edit` runs user code. `drops_lost` was passed as `keep_lost`.
        unsafe {
            let moved = self.storage.apply_transition(existing, transition, transition.drops_lost);
            self.storage.write_row(&ManuallyDrop::new(bundle), moved.at, moved.row, &transition.written);
            if transition.drops_lost | transition.touches_sparse {
                DeferredPanic::defer(|panics| self.storage.finish_edit(moved, transition, panics));
            }
        }
    }
}

/// Moves each part of `bundle` to `place(index, size, is_sparse)`, where `index` counts the parts in order. Each part
/// is written before the next call of `place`.
///
/// # Safety
/// - `place` doesn't panic, and returns an address outside `bundle` that is aligned and writable for the part's type.
/// - `bundle` is not used or dropped afterwards.
#[inline(always)]
pub(super) unsafe fn write_parts<B: Bundle>(
    bundle: &ManuallyDrop<B>,
    place: impl FnMut(usize, usize, bool) -> *mut u8,
) {
    struct Write<Place>(*const u8, usize, Place);
    impl<Place: FnMut(usize, usize, bool) -> *mut u8> PartVisitor for Write<Place> {
        #[inline(always)]
        fn part<T: Component>(&mut self, offset: usize) {
            let place = self.2(self.1, size_of::<T>(), T::SPARSE);
            // SAFETY: `self.0` points at the bundle, where `Bundle` guarantees an aligned `T` at `offset`. `self.1` is
            // the index of this part, for which `place` returns separate, aligned room.
            unsafe { ptr::copy_nonoverlapping(self.0.add(offset).cast::<T>(), place.cast(), 1) };
            self.1 += 1;
        }
    }
    B::visit(0, &mut Write(ptr::from_ref(bundle).cast(), 0, place));
}

impl Storage {
    #[inline(always)]
    pub(crate) fn plan_spawn<B: Bundle>(&mut self) -> PlannedEdit<'_, B> {
        let transition = ptr::from_ref(self.transition::<(), B>(NONE));
        PlannedEdit { transition, storage: self, existing: None, bundle: PhantomData }
    }

    #[inline(always)]
    pub(crate) fn plan_edit<R: Bundle, B: Bundle>(&mut self, entity: Entity) -> Result<PlannedEdit<'_, B>> {
        let Some((at, &Chunk { table, .. })) = self.locate(entity) else {
            return Err(WorldError::NoSuchEntity(entity));
        };
        Ok(PlannedEdit {
            transition: ptr::from_ref(self.transition::<R, B>(table)),
            storage: self,
            existing: Some((entity, at)),
            bundle: PhantomData,
        })
    }

    /// Moves the parts of `bundle` into `row`. Values in the table's columns are overwritten without being dropped.
    ///
    /// # Safety
    /// - `row` is valid, and `at` is its location.
    /// - For each part `n` of `B`, `written[n]` is that component, with its column in the chunk of `row`. That column,
    ///   or the chunk's sparse column if it has one, is unshared.
    /// - `bundle` is not used or dropped afterwards.
    #[inline(always)]
    unsafe fn write_row<B: Bundle>(
        &mut self,
        bundle: &ManuallyDrop<B>,
        at: Location,
        row: RowPtr,
        written: &[Written],
    ) {
        // SAFETY: by the second condition, `part` is in bounds of `written`, which has the part's type and `size`. So
        // both calls give aligned, writable room, and run no user code. `write_parts` fills it at once, and
        // `insert_sparse` leaves `row` valid. The third condition is the one that `write_parts` has on `bundle`.
        unsafe {
            write_parts(
                bundle,
                #[inline(always)]
                |part, size, is_sparse| match written.get_unchecked(part) {
                    written if is_sparse => self.insert_sparse(at, written),
                    written => row.value(written.column.into(), size),
                },
            )
        }
    }

    /// Removes the sparse components that `transition` loses, and drops all that the row has lost.
    ///
    /// # Safety
    /// - `apply_transition` returned `moved` for `transition`, with `transition.drops_lost` as `keep_lost`.
    /// - The row has been completed since, and nothing else has changed.
    #[inline]
    unsafe fn finish_edit(&mut self, moved: MovedRow, transition: &Transition, panics: &mut DeferredPanic) {
        self.remove_sparse(moved.at, transition);
        if transition.drops_lost {
            // SAFETY: by the first condition the values of `lost_columns` were kept, and by the second they are still
            // at `moved.lost`.
            unsafe { self.drop_lost(moved.lost, transition.lost_columns.iter().map(|lost| lost.from.into()), panics) };
        }
        self.drop_removed(panics);
    }

    /// Adds a row with a new id to `transition.to`, and stamps the written columns.
    ///
    /// # Safety
    /// - `transition` was built for the present tables, and `transition.from == NONE`.
    /// - The caller initialises every column in `transition.written` before any user code runs.
    #[inline(never)]
    unsafe fn push_row(&mut self, transition: &Transition) -> (Entity, Location, RowPtr) {
        let at = self.tables.reserve(transition.to, 1, &self.tracking);
        let entity = self.ids.allocate(at);
        // SAFETY: `reserve` just returned `at` for `transition.to`, so the chunk exists, is unshared and has room for
        // the row. The id is written here, and the caller writes the other columns.
        unsafe {
            self.add_rows_to_len(transition.to, at, 1);
            self.stamp_rows(transition, at, 1);
            let row = self.row_at(at);
            row.entity().write(entity);
            (entity, at, row)
        }
    }

    /// Takes the row of `entity` through `transition`, and stamps the table's written columns. Those, and the sparse
    /// columns that `transition` touches, are then unshared. No sparse value is added or removed yet.
    ///
    /// # Safety
    /// - `entity` is alive, and `at` is its location.
    /// - `transition` was built for the present tables, `transition.from` is the table of `at`, and `transition.to !=
    ///   NONE`.
    /// - Before any user code runs, the caller initialises each written column that doesn't replace a value.
    #[inline]
    unsafe fn apply_transition(
        &mut self,
        (entity, at): (Entity, Location),
        transition: &Transition,
        keep_lost: bool,
    ) -> MovedRow {
        if transition.changes_table() {
            // SAFETY: `move_row` has this function's conditions, and also needs two different tables, which
            // `changes_table` just checked.
            return unsafe { self.move_row(entity, at, transition, keep_lost) };
        }
        self.tables.chunks[at.chunk()].prepare_touched(at.row(), transition);
        // SAFETY: `at` is the location of a live entity, so its chunk exists and `at.row() < len <= capacity`.
        unsafe {
            self.stamp_rows(transition, at, 1);
            MovedRow { row: self.row_at(at), at, lost: at }
        }
    }

    /// Takes the entity `existing`, or a new entity if that is `None`, through `transition`, which must not be a
    /// despawn. From entry `first` on, `staged` has one value for each of `transition.written`. It is left owning the
    /// values that were replaced.
    pub(crate) fn commit(
        &mut self,
        existing: Option<Entity>,
        transition: &Transition,
        staged: &mut StagedValues,
        first: usize,
        panics: &mut DeferredPanic,
    ) -> Entity {
        let from = existing.map(|entity| self.locate(entity).expect("the caller checked the entity"));
        self.assert_applies(transition, from.map_or(NONE, |(_, chunk)| chunk.table));
        let types = transition.written.iter().map(|written| written.value_type);
        assert!(transition.to != NONE && staged.holds_from(first, 1, types));
        // SAFETY:
        // - `assert_applies` showed that `transition` was built for these tables and starts at the entity's table, or
        //   at `NONE` for a spawn. It is no despawn, since `to != NONE`.
        // - `holds_from` showed that entry `index` of `staged` is one value of the type of `written[index - first]`.
        // - The loop runs no user code, and initialises every written column. A replaced value is swapped into
        //   `staged`, and any other entry is released, so each value keeps one owner.
        // - The sparse columns are unshared by then, and `drops_lost` was passed as `keep_lost`.
        unsafe {
            let (entity, moved) = match existing.zip(from) {
                Some((entity, (at, _))) => {
                    (entity, self.apply_transition((entity, at), transition, transition.drops_lost))
                }
                None => {
                    let (entity, at, row) = self.push_row(transition);
                    (entity, MovedRow { row, at, lost: at })
                }
            };
            for (index, written) in (first..).zip(&transition.written) {
                let size = written.value_type.size();
                let (place, replaces) = match written.is_sparse() {
                    true => self.hold_sparse(moved.at, written),
                    false => (moved.row.value(written.column.into(), size), written.replaces),
                };
                if replaces {
                    ptr::swap_nonoverlapping(staged.address(index).cast::<MaybeUninit<u8>>(), place.cast(), size);
                } else {
                    ptr::copy_nonoverlapping(staged.release(index), place, size);
                }
            }
            self.finish_edit(moved, transition, panics);
            entity
        }
    }

    /// Removes the components of `B` from `entity`, and returns them. Panics if one is missing.
    pub(crate) fn take<B: Bundle>(&mut self, entity: Entity) -> B {
        struct Read<'a>(&'a mut Storage, MovedRow, *mut u8);
        impl PartVisitor for Read<'_> {
            fn part<T: Component>(&mut self, offset: usize) {
                let (storage, MovedRow { at, lost, .. }, place) = (&mut *self.0, self.1, self.2.wrapping_add(offset));
                // SAFETY: `place` is in an uninitialised `B`, where `Bundle` guarantees aligned room for a `T`. A
                // sparse column that is found by `T` holds `T`s. The move kept any other lost `T` in `column` at
                // `lost`, which is below the chunk's `capacity`.
                unsafe {
                    if T::SPARSE {
                        let column = storage.tables.chunks[at.chunk()].sparse_column_mut(TypeId::of::<T>());
                        let value = column.and_then(|column| column.take(at.row()));
                        return place.cast::<T>().write(value.expect("checked before the move"));
                    }
                    let chunk = &storage.tables.chunks[lost.chunk()];
                    let column = chunk.column_of(storage.registry.id_of::<T>()).expect("checked before the move");
                    let value = chunk.row(lost.row()).value(column, size_of::<T>());
                    ptr::copy_nonoverlapping(value.cast::<T>(), place.cast(), 1);
                }
            }
        }
        assert!(!B::HAS_CHILDREN && self.first_missing::<B>(entity).is_none());
        let (at, chunk) = self.locate(entity).expect("the caller checked the entity");
        let transition = self.transition::<B, ()>(chunk.table).clone();
        let mut bundle = MaybeUninit::<B>::uninit();
        // SAFETY: `at` is the location of `entity`, and `transition` was just looked up for its table and writes
        // nothing. `B` has only components, and the entity has them all, so exactly those values are kept at `lost`
        // or, if sparse, in the row. `Read` moves each out once, which by the contract of `Bundle` initialises
        // `bundle`.
        unsafe {
            let moved = self.apply_transition((entity, at), &transition, true);
            B::visit(0, &mut Read(self, moved, bundle.as_mut_ptr().cast()));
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
            Some((_, chunk)) if chunk.sparse.is_some() => return self.despawn_sparse_on_fast_path(entity, listeners),
            // SAFETY: `locate` just returned `at` for `entity`.
            Some((at, chunk)) if !chunk.archetype.needs_drop => _ = unsafe { self.remove_row(entity, at, false) },
            Some(_) => DeferredPanic::defer(|panics| self.despawn(entity, panics)),
        }
        true
    }

    /// `despawn_on_fast_path` for a live entity whose table allows it, and which may hold sparse components.
    #[inline(never)]
    fn despawn_sparse_on_fast_path(&mut self, entity: Entity, listeners: Listeners) -> bool {
        let is_allowed = self.sparse_of(entity).all(|info| info.footprint().takes_fast_path(listeners));
        if is_allowed {
            DeferredPanic::defer(|panics| self.despawn(entity, panics));
        }
        is_allowed
    }

    /// Frees the id and the row of a live entity.
    #[inline(never)]
    pub(crate) fn despawn(&mut self, entity: Entity, panics: &mut DeferredPanic) {
        let (at, chunk) = self.locate(entity).expect("the caller checked the entity");
        let columns = 1..chunk.columns.len();
        // SAFETY: `locate` just returned `at` for `entity`. `remove_row` with `keep` leaves every value that needs
        // dropping at `lost`, and `columns` lists each component column once.
        unsafe {
            let lost = self.remove_row(entity, at, true);
            self.drop_lost(lost, columns, panics);
        }
        self.drop_removed(panics);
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
