//! `Keeper`: the thread that does the slow work on records, so that the game's needn't.

use crate::history::Record;
use crate::hot_pages::HotPages;
use crate::shared::{STACK_BYTES, Shared};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::mpsc::{self, Receiver, Sender};
use std::sync::{Arc, LazyLock, Weak};
use std::thread::JoinHandle;
use std::{io, mem, thread};

/// With this many tasks waiting, the keeper takes no more.
const MAX_BACKLOG: usize = 32;

/// A record that has just joined the history, and those that have left it.
type Task = (Option<Arc<Record>>, Vec<Arc<Record>>);

pub struct Keeper {
    /// Dropping the sender ends the thread.
    running: Option<(Sender<Task>, JoinHandle<()>)>,
    backlog: Arc<AtomicUsize>,
}

impl Keeper {
    pub fn start(shared: Arc<Shared>) -> io::Result<Self> {
        let ((tasks, receiver), backlog) = (mpsc::channel::<Task>(), Arc::new(AtomicUsize::new(0)));
        let own_backlog = Arc::downgrade(&backlog);
        let builder = thread::Builder::new().name("ecs-inspect keeper".into()).stack_size(STACK_BYTES);
        let thread = builder.spawn(move || work(receiver, &own_backlog, &shared))?;
        Ok(Self { running: Some((tasks, thread)), backlog })
    }

    /// How many tasks are not done.
    pub fn backlog(&self) -> usize {
        self.backlog.load(Relaxed)
    }

    /// Works out the trace of `new` or copies its hot pages, and drops `old`.
    pub fn take(&self, new: Option<Arc<Record>>, old: Vec<Arc<Record>>) {
        // Records that wait here hold memory that no limit covers, so the caller drops them while the keeper is behind.
        if let Some((tasks, _)) = self.running.as_ref().filter(|_| self.backlog() < MAX_BACKLOG) {
            self.backlog.fetch_add(1, Relaxed);
            _ = tasks.send((new, old));
        }
    }
}

/// No clone of a component outlives the inspector on this thread.
impl Drop for Keeper {
    fn drop(&mut self) {
        if let Some((tasks, thread)) = self.running.take() {
            drop((tasks, mem::take(&mut self.backlog)));
            _ = thread.join();
        }
    }
}

fn work(tasks: Receiver<Task>, backlog: &Weak<AtomicUsize>, shared: &Shared) {
    let mut hot_pages = HotPages::default();
    for (new, old) in tasks {
        // Once the `Keeper` is being dropped, so are the tasks that wait.
        let backlog = backlog.upgrade();
        // A component's `Clone` or `Drop` may panic.
        _ = catch_unwind(AssertUnwindSafe(|| {
            drop(old);
            let Some((new, backlog)) = new.zip(backlog.as_ref()) else { return };
            if let Some(trace) = &new.trace {
                LazyLock::force(trace);
            } else if backlog.load(Relaxed) == 1 {
                // With a later task waiting, the next tick would already have made the copies.
                let world = hot_pages.copy(&new.world);
                let copy = Arc::new(Record { world, trace: None, plan: new.plan.clone() });
                shared.state().records.replace(&new, &copy);
            }
        }));
        if let Some(backlog) = backlog {
            backlog.fetch_sub(1, Relaxed);
        }
    }
}
