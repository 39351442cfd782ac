//! Values whose drops are counted, and user code that panics on cue. All is per thread.

use ecs_core::{Component, Resource};
use std::cell::{Cell, RefCell};
use std::collections::BTreeSet;
use std::hash::{Hash, Hasher};
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

thread_local! {
    static NEXT_SERIAL: Cell<u64> = const { Cell::new(0) };
    static ALIVE: RefCell<BTreeSet<u64>> = const { RefCell::new(BTreeSet::new()) };
    static DOUBLE_DROPS: Cell<usize> = const { Cell::new(0) };
    static CLONES: Cell<usize> = const { Cell::new(0) };
    static FUSE: Cell<Option<(Fault, usize)>> = const { Cell::new(None) };
}

/// How many [`Tracked`] values exist.
#[track_caller]
pub fn alive() -> usize {
    assert_eq!(DOUBLE_DROPS.take(), 0, "values were dropped twice");
    ALIVE.with_borrow(BTreeSet::len)
}

/// How many [`Tracked`] values `work` clones.
pub fn clones_during(work: impl FnOnce()) -> usize {
    let before = CLONES.get();
    work();
    CLONES.get() - before
}

/// The kinds of user code that the world calls.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Fault {
    Drop,
    Clone,
    Hash,
    Eq,
    /// An iterator of bundles, or the expression of a required component.
    Make,
    Hook,
}

impl Fault {
    /// Panics if the fuse is set for this call. `resume_unwind` prints nothing.
    pub fn may_strike(self) {
        match FUSE.get() {
            Some((fault, 0)) if fault == self => {
                FUSE.set(None);
                resume_unwind(Box::new(self));
            }
            Some((fault, calls)) if fault == self => FUSE.set(Some((fault, calls - 1))),
            _ => {}
        }
    }

    /// Runs `work` with a panic after `calls` calls of this kind, and returns whether it came to that.
    #[track_caller]
    pub fn strikes_after(self, calls: usize, work: impl FnOnce()) -> bool {
        FUSE.set(Some((self, calls)));
        let outcome = catch_unwind(AssertUnwindSafe(work));
        let struck = FUSE.take().is_none();
        match outcome {
            Ok(()) => assert!(!struck, "the panic was swallowed"),
            Err(payload) => assert_eq!(payload.downcast_ref(), Some(&self), "another panic reached the caller"),
        }
        struck
    }
}

#[derive(Component, Resource)]
pub struct Tracked {
    serial: u64,
    value: u32,
}

impl Tracked {
    pub fn new(value: u32) -> Self {
        let serial = NEXT_SERIAL.replace(NEXT_SERIAL.get() + 1);
        ALIVE.with_borrow_mut(|alive| alive.insert(serial));
        Self { serial, value }
    }

    #[track_caller]
    pub fn get(&self) -> u32 {
        assert!(ALIVE.with_borrow(|alive| alive.contains(&self.serial)), "a dropped value was read");
        self.value
    }

    pub fn set(&mut self, value: u32) {
        self.value = value;
    }
}

impl Drop for Tracked {
    fn drop(&mut self) {
        if !ALIVE.with_borrow_mut(|alive| alive.remove(&self.serial)) {
            DOUBLE_DROPS.set(DOUBLE_DROPS.get() + 1);
        }
        Fault::Drop.may_strike();
    }
}

impl Clone for Tracked {
    fn clone(&self) -> Self {
        Fault::Clone.may_strike();
        CLONES.set(CLONES.get() + 1);
        Self::new(self.get())
    }
}

impl Hash for Tracked {
    fn hash<H: Hasher>(&self, state: &mut H) {
        Fault::Hash.may_strike();
        self.get().hash(state);
    }
}

impl PartialEq for Tracked {
    fn eq(&self, other: &Self) -> bool {
        Fault::Eq.may_strike();
        self.get() == other.get()
    }
}

impl Eq for Tracked {}

impl std::fmt::Debug for Tracked {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.get().fmt(f)
    }
}
