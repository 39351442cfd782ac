//! Runs one step: a single system, or a group of fused `each` systems span by span.

use super::clock::Clock;
use super::node_runner::{ConditionResult, NodeRunner};
use super::threads::{TASKS_PER_THREAD, run_tasks};
use crate::param::{Context, Delivery, State};
use crate::plan::MAX_FUSED;
use crate::system::{Body, Failure, RowSystem};
use ecs_core::raw::{ColumnBorrows, HeldColumns, Span, Stamps, WorldCell};
use std::mem::replace;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};

/// Under `Adaptive`, a step with less work than this many nanoseconds stays on one thread.
const WORTH_SPLITTING: u64 = 8_000;

/// Whether `each` steps are split among threads. With `Never`, steps don't overlap either.
#[derive(Clone, Copy, PartialEq)]
pub enum Splitting {
    Never,
    WhereItPays,
    Always,
}

/// What the steps of one run of one segment share.
#[derive(Clone, Copy)]
pub struct SegmentContext<'w> {
    pub cell: WorldCell<'w>,
    /// By node, the `Stamps::since` of its next run.
    pub bookmarks: &'w [AtomicU64],
    /// By node.
    pub conditions: &'w [ConditionResult],
    pub has_failures: &'w AtomicBool,
    /// Set in the runs that time each system.
    pub clock: Option<Clock>,
    pub splitting: Splitting,
    /// Set for an observer.
    pub delivery: Option<&'w Delivery<'w>>,
}

/// Memory that a step keeps between runs.
#[derive(Default)]
pub struct StepScratch {
    tables: Vec<u32>,
    merged: Vec<u32>,
    spans: Vec<Span>,
    /// The tables for which a debug build last checked the step's borrows.
    checked_tables_version: u64,
}

/// An `each` system that takes part in this run.
struct Member<'a> {
    system: &'a mut dyn RowSystem,
    context: Context<'a>,
    node: usize,
    failure: &'a mut Option<String>,
    nanos: &'a AtomicU64,
    #[cfg(feature = "tracing")]
    name: &'a str,
}

impl<'w> SegmentContext<'w> {
    #[inline]
    fn clock_nanos(&self) -> u64 {
        self.clock.map_or(0, Clock::nanos)
    }

    /// The `Context` for this run of `runner`.
    ///
    /// # Safety
    /// - No `Context` that an earlier call gave for `runner` is used again.
    #[inline(always)]
    unsafe fn context(&self, runner: &NodeRunner) -> Context<'w> {
        let stamps =
            Stamps { since: self.bookmarks[runner.node].load(Relaxed), now: self.cell.stamp(runner.plan_index) };
        if !runner.reads_changes {
            return Context { cell: self.cell, stamps, delivery: self.delivery };
        }
        // SAFETY: no other runner has this `change_reader`, so the only other cells for it are in earlier contexts of
        // `runner`. The safety section says that none of those is used again.
        let cell = unsafe { self.cell.for_change_reader(&runner.change_reader, stamps) };
        Context { cell, stamps, delivery: self.delivery }
    }

    /// Records that `node` has seen all changes up to and including those of this run.
    #[inline]
    fn mark_seen(&self, node: usize, context: Context<'_>) {
        self.bookmarks[node].store(context.stamps.now + 1, Relaxed);
    }

    #[cold]
    fn fail(self, slot: &mut Option<String>, failure: Failure) {
        *slot = Some(failure.into_message());
        self.has_failures.store(true, Relaxed);
    }

    /// Runs one step, if its conditions allow.
    ///
    /// # Safety
    /// - *Planned*: `runners` are some or all members of one `Step` from `Planner`. So none has an `own_conflict`, and
    ///   every two pass `Planner::can_fuse`.
    /// - *Registered*: their states are registered with the world of `self.cell`, in its current epoch.
    /// - *No overlap*: during the call, no code outside the step uses the world in a way that conflicts with a runner's
    ///   access.
    #[inline(always)]
    pub unsafe fn run_step(&self, runners: &mut [NodeRunner], scratch: &mut StepScratch) {
        let splits = self.splitting != Splitting::Never
            && runners[0].is_each
            && (self.splitting == Splitting::Always
                || runners.iter().map(NodeRunner::nanos).sum::<u64>() > WORTH_SPLITTING);
        if self.clock.is_some() {
            runners.iter_mut().for_each(|runner| *runner.nanos.get_mut() = 0);
        }
        // Fused systems have the same conditions.
        if !runners[0].is_allowed(self.conditions) {
            return;
        }
        // Debug builds check the column borrows. A step that runs alone can only conflict with itself, so it needs a
        // new check only when the tables have changed.
        let may_clash = cfg!(debug_assertions)
            && (replace(&mut scratch.checked_tables_version, self.cell.layout()) != self.cell.layout()
                || self.splitting != Splitting::Never);
        let _held = may_clash.then(|| self.hold_columns(runners));
        // SAFETY: both calls get all of `runners`, so *Planned*, *Registered* and *No overlap* carry over unchanged.
        unsafe {
            match runners {
                [runner] if !splits => self.run_whole(runner),
                _ => self.run_in_spans(runners, scratch, splits),
            }
        }
    }

    /// Marks the columns of `runners` as borrowed until the result is dropped, to catch conflicts that the access sets
    /// missed.
    #[inline]
    fn hold_columns(self, runners: &mut [NodeRunner]) -> HeldColumns<'w> {
        let mut borrows = ColumnBorrows::default();
        // Fused systems take turns on each span, so their row queries may borrow the same column.
        borrows.in_turn(|borrows| {
            for system in runners.iter_mut().filter_map(|runner| runner.body.as_rows()) {
                system.row_state().list_borrows(self.cell, borrows);
            }
        });
        for runner in runners {
            let mut list = |state: &mut dyn State| state.list_borrows(self.cell, &mut borrows);
            match runner.body.as_rows() {
                Some(system) => system.shared_states(&mut list),
                None => runner.body.states(&mut list),
            }
        }
        borrows.hold()
    }

    /// Runs a step of one node in one call.
    ///
    /// # Safety
    /// - *Planned*, *Registered* and *No overlap* of [`run_step`](Self::run_step) hold, with `runner` as the only
    ///   member.
    #[inline(always)]
    unsafe fn run_whole(&self, runner: &mut NodeRunner) {
        // SAFETY: a context never leaves the `run_step` that made it, and this is the only one made here.
        let (context, start) = (unsafe { self.context(runner) }, self.clock_nanos());
        let Body::Concurrent(system) = &mut runner.body else {
            unreachable!("exclusive systems have their own segments")
        };
        #[cfg(feature = "tracing")]
        let _span = super::node_runner::trace(&runner.name);
        // SAFETY: *Registered* is passed on, *Planned* gives *No self-conflict*, and *No overlap* gives *Access*, since
        // the step has no other member.
        let (holds, has_run) = match unsafe { system.run(context) } {
            Ok(holds) => (Some(holds == Some(true)), holds.is_some()),
            Err(failure) => {
                let has_run = failure.has_run();
                self.fail(&mut runner.failure, *failure);
                (None, has_run)
            }
        };
        if has_run {
            self.mark_seen(runner.node, context);
        }
        if runner.is_condition {
            self.conditions[runner.node].set(holds);
        }
        if let Some(clock) = self.clock {
            *runner.nanos.get_mut() = clock.nanos().saturating_sub(start);
        }
    }

    /// Runs `each` systems span by span, on several threads if `splits`.
    ///
    /// # Safety
    /// - *Planned*, *Registered* and *No overlap* of [`run_step`](Self::run_step) hold.
    #[inline(never)]
    unsafe fn run_in_spans(self, runners: &mut [NodeRunner], scratch: &mut StepScratch, splits: bool) {
        let StepScratch { tables, merged, spans, .. } = scratch;
        let mut members = [const { None }; MAX_FUSED];
        let mut count = 0;
        for runner in runners {
            // SAFETY: a context never leaves the `run_step` that made it, and this loop makes one for each runner.
            let context = unsafe { self.context(runner) };
            let Body::Concurrent(system) = &mut runner.body else { continue };
            let system = system.as_rows().expect("only `each` systems are fused or split");
            // SAFETY: *Registered* is passed on, and *Planned* gives *No self-conflict*. *No overlap* gives *Access*,
            // since the members begin one at a time and keep no item.
            match unsafe { system.begin(context) } {
                Err(failure) => self.fail(&mut runner.failure, *failure),
                Ok(false) => {}
                Ok(true) => {
                    members[count] = Some(Member {
                        system,
                        context,
                        node: runner.node,
                        failure: &mut runner.failure,
                        nanos: &runner.nanos,
                        #[cfg(feature = "tracing")]
                        name: &runner.name,
                    });
                    count += 1;
                }
            }
        }
        let members = &mut members[..count];

        tables.clear();
        for member in members.iter().flatten() {
            merge(tables, member.system.tables(), merged);
        }
        let pieces = if splits { rayon::current_num_threads() * TASKS_PER_THREAD } else { 1 };
        self.cell.cut(tables, pieces, spans);
        let tasks = pieces.min(spans.len());

        // SAFETY: `members` holds only systems whose `begin` returned `Ok(true)`.
        // - `prepare` and `end` run on this thread, one member at a time, while no task runs. So *No overlap* gives
        //   *Access*; `run_tasks` returns or unwinds only once all tasks have ended.
        // - `run_task`: `spans` is one cut, and `share` gives each span to one task (*Disjoint*). With several tasks,
        //   every member is prepared first (*Prepared*).
        unsafe {
            if tasks > 1 {
                members.iter_mut().flatten().for_each(|member| member.system.prepare(member.context, spans, tasks));
                let share = |task: usize| &spans[task * spans.len() / tasks..(task + 1) * spans.len() / tasks];
                run_tasks(0..tasks, |task| self.run_task(members, task, share(task)));
            } else {
                self.run_task(members, 0, spans);
            }
            for member in members.iter_mut().flatten() {
                member.system.end(self.cell).unwrap_or_else(|failure| self.fail(member.failure, *failure));
                self.mark_seen(member.node, member.context);
            }
        }
    }

    /// Runs all members on the first span, then all on the second, and so on.
    ///
    /// # Safety
    /// - *Planned*, *Registered* and *No overlap* of [`run_step`](Self::run_step) hold for `members`.
    /// - *Begun*: `RowSystem::begin` returned `Ok(true)` for each member and its `context`.
    /// - *Disjoint*: `spans` come from one `WorldCell::cut`, and concurrent calls have other spans of that cut.
    /// - *Prepared*: if there are concurrent calls, `RowSystem::prepare` was called on each member with the whole cut.
    unsafe fn run_task(&self, members: &[Option<Member<'_>>], task: usize, spans: &[Span]) {
        let (mut nanos, mut last) = ([0; MAX_FUSED], self.clock_nanos());
        for &span in spans {
            for (member, nanos) in members.iter().flatten().zip(&mut nanos) {
                #[cfg(feature = "tracing")]
                let _span = super::node_runner::trace(member.name);
                // SAFETY: *Registered*, *Begun* and *Prepared* are passed on. *Planned* gives *No self-conflict*, and
                // with *No overlap* also *Shared access*, since `can_fuse` lets no member write what another's shared
                // parameters read. *Row access* holds by *Disjoint*, as members take turns on `span`.
                unsafe { member.system.run_span(member.context, task, span) };
                let now = self.clock_nanos();
                *nanos += now.saturating_sub(replace(&mut last, now));
            }
        }
        if self.clock.is_some() {
            members.iter().flatten().zip(nanos).for_each(|(member, nanos)| _ = member.nanos.fetch_add(nanos, Relaxed));
        }
    }
}

/// Adds `more` to `tables`. Both are sorted, and list no table twice.
fn merge(tables: &mut Vec<u32>, mut more: &[u32], merged: &mut Vec<u32>) {
    if tables == more {
        return;
    }
    merged.clear();
    for &table in &*tables {
        while let Some(&other) = more.first().filter(|&&other| other <= table) {
            more = &more[1..];
            if other < table {
                merged.push(other);
            }
        }
        merged.push(table);
    }
    merged.extend_from_slice(more);
    tables.clear();
    tables.extend_from_slice(merged);
}
