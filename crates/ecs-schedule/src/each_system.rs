//! `EachSystem`: an `each` function with its states, as the executor runs it.

use crate::each::{Each, RowErrors, RowFunction};
use crate::param::{Context, Needs, State, SystemParam};
use crate::system::{Failure, RowSystem, System, not_run};
use ecs_core::QueryFilter;
use ecs_core::raw::{QueryCache, Span, WorldCell};
use std::sync::{Mutex, PoisonError};

type SharedState<Signature, F> = <<F as RowFunction<Signature>>::Shared as SystemParam>::State;

pub struct EachSystem<Signature, F: RowFunction<Signature>, Filter: QueryFilter> {
    function: F,
    rows: QueryCache<F::Data, Filter>,
    /// Only its own task locks each mutex, so no thread waits.
    first_task: Mutex<Task<SharedState<Signature, F>>>,
    later_tasks: Vec<Mutex<Task<SharedState<Signature, F>>>>,
    /// The opposite of `Needs::one_task` for the shared parameters.
    can_split: bool,
}

struct Task<S> {
    /// The state of the shared parameters.
    state: S,
    errors: RowErrors,
}

impl<S: State> Task<S> {
    fn new() -> Self {
        Self { state: S::new(None), errors: RowErrors::default() }
    }
}

impl<Signature, F: RowFunction<Signature>, Filter: QueryFilter> From<Each<Signature, F, Filter>>
    for EachSystem<Signature, F, Filter>
{
    fn from(each: Each<Signature, F, Filter>) -> Self {
        let (task, mut needs) = (Task::<SharedState<Signature, F>>::new(), Needs::default());
        task.state.add_needs(&mut needs);
        Self {
            function: each.function,
            rows: QueryCache::new(),
            first_task: Mutex::new(task),
            later_tasks: Vec::new(),
            can_split: !needs.one_task,
        }
    }
}

impl<Signature, F: RowFunction<Signature>, Filter: QueryFilter> EachSystem<Signature, F, Filter> {
    fn tasks(&mut self) -> impl Iterator<Item = &mut Task<SharedState<Signature, F>>> {
        std::iter::once(&mut self.first_task).chain(&mut self.later_tasks).map(unlocked)
    }
}

fn unlocked<T>(task: &mut Mutex<T>) -> &mut T {
    task.get_mut().unwrap_or_else(PoisonError::into_inner)
}

/// The first error of `tasks`, which are in row order, with a count of the others.
#[cold]
#[inline]
fn failure(tasks: &mut dyn Iterator<Item = &mut RowErrors>) -> Box<Failure> {
    let (mut first, mut count) = (None, 0);
    for errors in tasks.map(std::mem::take) {
        (first, count) = (first.or(errors.first), count + errors.count);
    }
    let first = first.unwrap_or_default();
    Box::new(Failure::Returned(if count > 1 {
        format!("{first} (the first of {count} entities to fail)")
    } else {
        first
    }))
}

impl<Signature, F: RowFunction<Signature>, Filter: QueryFilter> System for EachSystem<Signature, F, Filter> {
    fn states(&mut self, visit: &mut dyn FnMut(&mut dyn State)) {
        visit(self.row_state());
        self.shared_states(visit);
    }

    unsafe fn run(&mut self, context: Context<'_>) -> Result<Option<bool>, Box<Failure>> {
        context.cell.refresh(&mut self.rows);
        let Task { state, errors } = unlocked(&mut self.first_task);
        if F::CAN_FAIL {
            *errors = RowErrors::default();
        }
        // SAFETY:
        // - `skips`, `fetch` and `finish`: `states` visits `state`, so *Registered*, *No self-conflict* and *Access* of
        //   `run` cover it. `call_for_rows` consumes `shared` before `finish`.
        // - `call_for_rows`: `rows` was just refreshed, and *No self-conflict* and *Access* cover all its rows.
        unsafe {
            if state.skips(context) {
                return Ok(None);
            }
            let shared = F::Shared::fetch(state, context).map_err(not_run)?;
            self.function.call_for_rows(&self.rows, Span::ALL, context, shared, errors);
            state.finish(context.cell);
        }
        if F::CAN_FAIL && errors.count > 0 { Err(failure(&mut std::iter::once(errors))) } else { Ok(Some(true)) }
    }

    fn as_rows(&mut self) -> Option<&mut dyn RowSystem> {
        if self.can_split { Some(self) } else { None }
    }
}

impl<Signature, F: RowFunction<Signature>, Filter: QueryFilter> RowSystem for EachSystem<Signature, F, Filter> {
    fn row_state(&mut self) -> &mut dyn State {
        &mut self.rows
    }

    fn shared_states(&mut self, visit: &mut dyn FnMut(&mut dyn State)) {
        self.tasks().for_each(|task| visit(&mut task.state));
    }

    unsafe fn begin(&mut self, context: Context<'_>) -> Result<bool, Box<Failure>> {
        context.cell.refresh(&mut self.rows);
        if F::CAN_FAIL {
            // A run that panicked may have left some.
            self.tasks().for_each(|task| task.errors = RowErrors::default());
        }
        let state = &mut unlocked(&mut self.first_task).state;
        // SAFETY: `states` visits `state`, so *Registered*, *No self-conflict* and *Access* of `begin` cover it. The
        // item is dropped at once.
        unsafe { Ok(!state.skips(context) && F::Shared::fetch(state, context).map(|_| true).map_err(not_run)?) }
    }

    fn tables(&self) -> &[u32] {
        self.rows.tables()
    }

    unsafe fn prepare(&mut self, context: Context<'_>, spans: &[Span], tasks: usize) {
        self.later_tasks.resize_with(tasks.saturating_sub(1).max(self.later_tasks.len()), || Mutex::new(Task::new()));
        // SAFETY: by *Begun*, `rows` is fresh. `states` visits `rows`, so *No self-conflict* and *Access* cover the
        // query.
        unsafe { context.cell.prepare_spans(&self.rows, spans, context.stamps) }
    }

    unsafe fn run_span(&self, context: Context<'_>, task: usize, span: Span) {
        let task = task.checked_sub(1).map_or(&self.first_task, |later| &self.later_tasks[later]);
        let Task { state, errors } = &mut *task.lock().unwrap_or_else(PoisonError::into_inner);
        // SAFETY:
        // - `fetch`: only `as_rows` leads here, so `can_split` holds. By `Needs::one_task`, registering `first_task`
        //   then covers every task, and the item only reads the world. *Shared access* rules out writers.
        // - `call_for_rows`: *Begun* makes `rows` fresh. Its other conditions are those of the same names on
        //   `run_span`.
        unsafe {
            let shared = F::Shared::fetch(state, context).expect("`begin` fetched them");
            self.function.call_for_rows(&self.rows, span, context, shared, errors);
        }
    }

    unsafe fn end(&mut self, cell: WorldCell<'_>) -> Result<(), Box<Failure>> {
        // SAFETY: `states` visits each of these states, so *Registered* and *Access* of `end` cover them. They finish
        // one at a time, and `&mut self` shows that no `run_span` still holds an item.
        self.tasks().for_each(|task| unsafe { task.state.finish(cell) });
        if F::CAN_FAIL && self.tasks().any(|task| task.errors.count > 0) {
            return Err(failure(&mut self.tasks().map(|task| &mut task.errors)));
        }
        Ok(())
    }
}
