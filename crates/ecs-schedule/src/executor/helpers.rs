//! `with_helpers`: lets the threads of the current rayon pool join some work, without waiting for those that are busy.
//!
//! A rayon scope waits until every job spawned in it has run, even if the work was done long ago. So a helper is only
//! *invited*, by a detached job. If that job starts while its inviter still works, it spawns the real job in the scope.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

type Work<'a> = &'a (dyn Fn(&Helpers) + Sync);
/// Spawns a helper's job in the scope.
type SpawnHelper<'a> = dyn Fn() + Sync + 'a;

struct Invitations {
    /// `None` once the inviter has stopped working, since the closure lies on the inviter's stack.
    spawn_helper: Option<*const SpawnHelper<'static>>,
    unanswered: usize,
}

// SAFETY: `spawn_helper` points at a `Sync` closure, so any thread may call it.
unsafe impl Send for Invitations {}

/// How one working thread invites others. Dropping it withdraws the invitations.
pub struct Helpers(Arc<Mutex<Invitations>>);

/// Calls `work` on this thread, and on each thread that accepts an invitation. It returns once all those calls have.
pub fn with_helpers(work: Work<'_>) {
    rayon::in_place_scope(|scope| work_in_scope(scope, work));
}

fn work_in_scope<'scope>(scope: &rayon::Scope<'scope>, work: Work<'scope>) {
    let spawn_helper: &SpawnHelper<'_> = &|| scope.spawn(move |scope| work_in_scope(scope, work));
    // SAFETY: only the lifetime changes. `helpers` is dropped before `spawn_helper`, after a panic too, and clears the pointer.
    let spawn_helper =
        unsafe { std::mem::transmute::<*const SpawnHelper<'_>, *const SpawnHelper<'static>>(spawn_helper) };
    let helpers = Helpers(Arc::new(Mutex::new(Invitations { spawn_helper: Some(spawn_helper), unanswered: 0 })));
    work(&helpers);
}

impl Helpers {
    /// Brings this thread's unanswered invitations up to `count`. A busy thread answers late, or never.
    pub fn invite(&self, count: usize) {
        let mut invitations = lock(&self.0);
        let new = count.saturating_sub(invitations.unanswered);
        invitations.unanswered += new;
        drop(invitations);
        for _ in 0..new {
            let invitations = self.0.clone();
            rayon::spawn(move || answer(&invitations));
        }
    }
}

impl Drop for Helpers {
    fn drop(&mut self) {
        lock(&self.0).spawn_helper = None;
    }
}

fn answer(invitations: &Mutex<Invitations>) {
    let mut invitations = lock(invitations);
    let Some(spawn_helper) = invitations.spawn_helper else { return };
    invitations.unanswered -= 1;
    // SAFETY: `Helpers::drop` clears `spawn_helper` under this lock before the closure goes, and the lock is held for the call.
    unsafe { (*spawn_helper)() };
    drop(invitations);
    // The job is now in this thread's own queue. It runs at once, since this thread may have a long job to go back to.
    rayon::yield_local();
}
