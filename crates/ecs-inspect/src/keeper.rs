//! `Keeper`: the thread that does the slow work on records, so that the game's needn't.

use crate::history::Record;
use crate::hot_pages::HotPages;
use crate::shared::Shared;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::mpsc::{self, Sender};
use std::sync::{Arc, LazyLock};
use std::thread::JoinHandle;
use std::{io, thread};

/// With this many tasks waiting, the keeper `is_behind`.
const MAX_BACKLOG: usize = 32;

/// A record that has just joined the history, and those that have left it.
type Task = (Option<Arc<Record>>, Vec<Arc<Record>>);

pub struct Keeper {
    /// Dropping the sender ends the thread, once its tasks are done.
    running: Option<(Sender<Task>, JoinHandle<()>)>,
    backlog: Arc<AtomicUsize>,
}

impl Keeper {
    pub fn start(shared: Arc<Shared>) -> io::Result<Self> {
        let ((tasks, receiver), backlog) = (mpsc::channel::<Task>(), Arc::new(AtomicUsize::new(0)));
        let (own_backlog, mut hot_pages) = (backlog.clone(), HotPages::default());
        let thread = thread::Builder::new().name("ecs-inspect keeper".into()).spawn(move || {
            for (new, old) in receiver {
                // A component's `Clone` or `Drop` may panic.
                _ = catch_unwind(AssertUnwindSafe(|| {
                    drop(old);
                    let Some(new) = new else { return };
                    if let Some(trace) = &new.trace {
                        LazyLock::force(trace);
                    } else if own_backlog.load(Relaxed) == 1 {
                        // With a later task waiting, the next tick would already have made the copies.
                        let world = hot_pages.copy(&new.world);
                        let copy = Arc::new(Record { world, trace: None, plan: new.plan.clone() });
                        shared.state().records.replace(&new, &copy);
                    }
                }));
                own_backlog.fetch_sub(1, Relaxed);
            }
        })?;
        Ok(Self { running: Some((tasks, thread)), backlog })
    }

    pub fn is_behind(&self) -> bool {
        self.backlog.load(Relaxed) >= MAX_BACKLOG
    }

    /// Works out the trace of `new` or copies its hot pages, and drops `old`.
    pub fn take(&self, new: Option<Arc<Record>>, old: Vec<Arc<Record>>) {
        // Records that wait here hold memory that no limit covers, so the caller drops them while the keeper is behind.
        // No tick is traced then.
        if let Some((tasks, _)) = self.running.as_ref().filter(|_| !self.is_behind()) {
            self.backlog.fetch_add(1, Relaxed);
            _ = tasks.send((new, old));
        }
    }
}

/// No clone of a component outlives the inspector on this thread.
impl Drop for Keeper {
    fn drop(&mut self) {
        if let Some((tasks, thread)) = self.running.take() {
            drop(tasks);
            _ = thread.join();
        }
    }
}
