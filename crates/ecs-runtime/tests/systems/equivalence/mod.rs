//! Random schedules give what an unfused serial reference made of plain loops gives: the same
//! values, ids, row order, events and change marks, on every executor and number of threads.
//!
//! The real world also takes snapshots and detours that it rolls back. The reference never does.

mod program;
mod reference;
mod systems;

use crate::support::*;
use ecs_runtime::prelude::*;
use program::{Outcome, Program, contents};
use reference::Reference;

const RUNS: usize = 4;

/// Checks one program on one executor, and says whether anything was fused.
fn check(program: &Program, expected: &[Outcome], executor: Executor) -> bool {
    let mut world = program.world();
    let mut schedule = schedule(executor, systems::build(program));
    let (audits, audit) = systems::audit(program);
    let mut audit = serial(audit);
    audit.initialize(&mut world).unwrap();

    let mut random = fastrand::Rng::with_seed(program.seed);
    let mut snapshots = Vec::new();
    for (run, expected) in expected.iter().enumerate() {
        if random.bool() {
            let snapshot = world.snapshot().unwrap();
            if random.bool() {
                run_once(&mut world, systems::build(program)).unwrap();
                schedule.run(&mut world).unwrap();
                world.restore(&snapshot);
            }
            snapshots.push((contents(&snapshot), snapshot));
        }
        schedule.run(&mut world).unwrap();
        audit.run(&mut world).unwrap();
        let outcome = Outcome { contents: contents(&world), audit: audits.take().remove(0) };
        assert!(outcome.contents == expected.contents, "the world differs after run {run} of {program:#?}");
        assert!(outcome.audit == expected.audit, "events or change marks differ after run {run} of {program:#?}");
    }
    for (before, snapshot) in snapshots {
        assert!(contents(&snapshot) == before, "a snapshot was written to by {program:#?}");
    }
    schedule.graph().contains("fused")
}

fn check_seeds(seeds: std::ops::Range<u64>, rows: std::ops::Range<usize>) {
    let cases: Vec<(Program, Vec<Outcome>)> = seeds
        .map(|seed| {
            let program = Program::random(seed, rows.clone());
            let mut reference = Reference::new(&program);
            let outcomes = (0..RUNS).map(|_| reference.run()).collect();
            (program, outcomes)
        })
        .collect();
    on_every_executor(|executor| {
        let fused = cases.iter().filter(|(program, expected)| check(program, expected, executor)).count();
        assert!(fused * 2 >= cases.len(), "only {fused} of these programs test fusion");
    });
}

#[test]
fn over_tiny_tables() {
    check_seeds(0..60, 0..12);
}

#[test]
fn over_tables_of_several_short_chunks() {
    check_seeds(100..112, 100..400);
}

#[test]
fn over_tables_of_several_full_chunks() {
    check_seeds(200..202, 8_500..9_000);
}
