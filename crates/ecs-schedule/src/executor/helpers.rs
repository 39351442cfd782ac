//! `with_helpers`: lets the threads of the current rayon pool join some work, without waiting for those that are busy.
//!
//! A rayon scope waits until every job spawned in it has run, even if the work was done long ago. So a working thread
//! only *invites* a helper, with a detached job that the scope doesn't wait for. If that job starts while the inviter
//! still works, it spawns the real job in the scope. Otherwise it does nothing.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

type Work<'a> = &'a (dyn Fn(&Helpers) + Sync);
/// Spawns a helper's job in the scope.
type SpawnHelper<'a> = dyn Fn() + Sync + 'a;

/// What an inviter shares with its detached jobs, which may outlive it.
struct Invitations {
    /// Points into the inviter's `work_in_scope` frame. `Helpers::drop` sets it to `None` before that frame ends.
    spawn_helper: Option<*const SpawnHelper<'static>>,
    /// How many detached jobs have not started yet.
    unanswered: usize,
}

// SAFETY: only `spawn_helper` is not `Send`. It is used as a shared reference to a `Sync` closure, which any thread may
// call.
unsafe impl Send for Invitations {}

/// How one working thread invites others. Dropping it withdraws the invitations.
pub struct Helpers(Arc<Mutex<Invitations>>);

/// Calls `work` on this thread, and on each thread that accepts an invitation. Returns, or resumes a panic, only once
/// all those calls have ended.
pub fn with_helpers(work: Work<'_>) {
    rayon::in_place_scope(|scope| work_in_scope(scope, work));
}

fn work_in_scope<'scope>(scope: &rayon::Scope<'scope>, work: Work<'scope>) {
    let spawn_helper: &SpawnHelper<'_> = &|| scope.spawn(move |scope| work_in_scope(scope, work));
    // SAFETY: only the lifetime changes. The pointer is stored only in `helpers`, whose `drop` clears it. `helpers` is
    // declared after the closure and `work` only borrows it, so it drops first, after a panic too.
    let pointer = unsafe { std::mem::transmute::<*const SpawnHelper<'_>, *const SpawnHelper<'static>>(spawn_helper) };
    let helpers = Helpers(Arc::new(Mutex::new(Invitations { spawn_helper: Some(pointer), unanswered: 0 })));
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

/// The detached job of one invitation.
fn answer(invitations: &Mutex<Invitations>) {
    let mut invitations = lock(invitations);
    let Some(spawn_helper) = invitations.spawn_helper else { return };
    invitations.unanswered -= 1;
    // SAFETY: `spawn_helper` is `Some`, so `Helpers::drop` has not run, and the closure and its scope are alive. They
    // stay alive for the call, because `Helpers::drop` needs the lock that `invitations` holds.
    unsafe { (*spawn_helper)() };
    drop(invitations);
    // The helper's job is now in this thread's own queue. Run it at once, since this thread may have a long job to go
    // back to.
    rayon::yield_local();
}
