//! `EachSystem`: an `each` function with its states, as the executor runs it.

use crate::each::{Each, RowFunction};
use crate::param::{Context, State, SystemParam};
use crate::system::{Failure, RowSystem, System, not_run};
use ecs_core::QueryFilter;
use ecs_core::raw::{QueryCache, Span, WorldCell};
use std::sync::{Mutex, PoisonError};

type SharedState<Signature, F> = <<F as RowFunction<Signature>>::Shared as SystemParam>::State;

pub struct EachSystem<Signature, F: RowFunction<Signature>, Filter: QueryFilter> {
    function: F,
    rows: QueryCache<F::Data, Filter>,
    /// The state of the shared parameters, one for each task. Only that task locks the mutex, so no thread waits.
    first_task: Mutex<SharedState<Signature, F>>,
    later_tasks: Vec<Mutex<SharedState<Signature, F>>>,
}

impl<Signature, F: RowFunction<Signature>, Filter: QueryFilter> From<Each<Signature, F, Filter>>
    for EachSystem<Signature, F, Filter>
{
    fn from(each: Each<Signature, F, Filter>) -> Self {
        Self {
            function: each.function,
            rows: QueryCache::new(),
            first_task: Mutex::new(State::new(None)),
            later_tasks: Vec::new(),
        }
    }
}

impl<Signature, F: RowFunction<Signature>, Filter: QueryFilter> EachSystem<Signature, F, Filter> {
    fn tasks(&mut self) -> impl Iterator<Item = &mut SharedState<Signature, F>> {
        std::iter::once(&mut self.first_task).chain(&mut self.later_tasks).map(unlocked)
    }
}

fn unlocked<T>(task: &mut Mutex<T>) -> &mut T {
    task.get_mut().unwrap_or_else(PoisonError::into_inner)
}

impl<Signature, F: RowFunction<Signature>, Filter: QueryFilter> System for EachSystem<Signature, F, Filter> {
    fn states(&mut self, visit: &mut dyn FnMut(&mut dyn State)) {
        visit(self.row_state());
        self.shared_states(visit);
    }

    unsafe fn run(&mut self, context: Context<'_>) -> Result<bool, Box<Failure>> {
        context.cell.refresh(&mut self.rows);
        let state = unlocked(&mut self.first_task);
        // SAFETY:
        // - `fetch` and `finish`: `states` visits `state`, so *Registered*, *No self-conflict* and *Access* of `run`
        //   cover it. `call_for_rows` consumes `shared` before `finish`.
        // - `call_for_rows`: `rows` was just refreshed, and *No self-conflict* and *Access* cover all its rows.
        unsafe {
            let shared = F::Shared::fetch(state, context).map_err(not_run)?;
            self.function.call_for_rows(&self.rows, Span::ALL, context, shared);
            state.finish(context.cell);
        }
        Ok(true)
    }

    fn as_rows(&mut self) -> Option<&mut dyn RowSystem> {
        Some(self)
    }
}

impl<Signature, F: RowFunction<Signature>, Filter: QueryFilter> RowSystem for EachSystem<Signature, F, Filter> {
    fn row_state(&mut self) -> &mut dyn State {
        &mut self.rows
    }

    fn shared_states(&mut self, visit: &mut dyn FnMut(&mut dyn State)) {
        self.tasks().for_each(|state| visit(state));
    }

    unsafe fn begin(&mut self, context: Context<'_>) -> Result<(), Box<Failure>> {
        context.cell.refresh(&mut self.rows);
        // SAFETY: `states` visits `first_task`, so *Registered*, *No self-conflict* and *Access* of `begin` cover it.
        // The item is dropped at once.
        unsafe { F::Shared::fetch(unlocked(&mut self.first_task), context) }.map(drop).map_err(not_run)
    }

    fn tables(&self) -> &[u32] {
        self.rows.tables()
    }

    unsafe fn prepare(&mut self, context: Context<'_>, spans: &[Span], tasks: usize) {
        self.later_tasks
            .resize_with(tasks.saturating_sub(1).max(self.later_tasks.len()), || Mutex::new(State::new(None)));
        // SAFETY: by *Begun*, `rows` is fresh. `states` visits `rows`, so *No self-conflict* and *Access* cover the
        // query.
        unsafe { context.cell.prepare_spans(&self.rows, spans, context.stamps) }
    }

    unsafe fn run_span(&self, context: Context<'_>, task: usize, span: Span) {
        let task = task.checked_sub(1).map_or(&self.first_task, |later| &self.later_tasks[later]);
        let mut state = task.lock().unwrap_or_else(PoisonError::into_inner);
        // SAFETY:
        // - `fetch`: by the rules on `RowParam::Shared`, registering `first_task` covers every task, and the item only
        //   reads the world. *Shared access* rules out writers.
        // - `call_for_rows`: *Begun* makes `rows` fresh. Its other conditions are those of the same names on
        //   `run_span`.
        unsafe {
            let shared = F::Shared::fetch(&mut *state, context).expect("`begin` fetched them");
            self.function.call_for_rows(&self.rows, span, context, shared);
        }
    }

    unsafe fn end(&mut self, cell: WorldCell<'_>) {
        // SAFETY: `states` visits each of these states, so *Registered* and *Access* of `end` cover them. They finish
        // one at a time, and `&mut self` shows that no `run_span` still holds an item.
        self.tasks().for_each(|state| unsafe { state.finish(cell) });
    }
}
