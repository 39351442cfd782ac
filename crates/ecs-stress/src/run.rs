//! Runs a scenario and times its frames.

use crate::cli::Options;
use crate::frames::{self, BUDGET_MS, Frames};
use crate::report::{Memory, Report, SystemTime};
use crate::scenario::Scenario;
use crate::{memory, save};
use anyhow::{Context, Result};
use ecs_runtime::{Runtime, World, raw};
use indicatif::{HumanCount, ProgressBar, ProgressFinish, ProgressStyle};
use std::io::{self, Write};
use std::thread;
use std::time::{Duration, Instant};

/// A scenario with its world.
pub struct Simulation {
    scenario: Box<dyn Scenario>,
    runtime: Runtime,
    entities: usize,
}

impl Simulation {
    /// Builds a world of `entities`, or loads the one that `--load` names, if it fits in memory.
    pub fn start(options: &Options, entities: usize) -> Result<Self> {
        let loaded = options.load.as_ref().map(|path| save::load(options.scenario, path)).transpose()?;
        let entities = loaded.as_ref().map_or(entities, World::len);
        memory::check(options, entities)?;

        let mut scenario = (options.scenario.create)();
        scenario.prepare(options)?;
        let mut runtime = scenario.start(if loaded.is_some() { 1 } else { entities }, options.seed)?;
        if let Some(world) = loaded {
            *runtime.world_mut() = world;
        }
        runtime.set_executor(options.executor.into());
        Ok(Self { scenario, runtime, entities })
    }

    /// The world as it is now.
    pub fn world_mut(&mut self) -> &mut World {
        self.runtime.world_mut()
    }

    /// Runs the ticks. A search stops as soon as p99 is sure to be over budget.
    pub fn measure(&mut self, options: &Options) -> Result<Report> {
        let progress = self.progress_bar(options);
        let (mut times, mut systems) = (Vec::with_capacity(options.ticks), Vec::new());
        let mut over_budget = 0;
        for tick in 1..=options.ticks {
            let start = Instant::now();
            let result = self.scenario.frame(&mut self.runtime);
            let time = start.elapsed().as_secs_f64() * 1e3;
            result
                .and_then(|()| self.scenario.verify(self.runtime.world()))
                .with_context(|| format!("tick {tick} failed"))?;

            times.push(time);
            self.add_timings(&mut systems);
            progress.inc(1);
            over_budget += usize::from(time > BUDGET_MS);
            if options.find_max && over_budget > frames::allowed_over_budget(options.ticks) {
                break;
            }
        }
        systems.iter_mut().for_each(|system| system.mean_ms /= times.len() as f64);
        self.report(options, Frames::new(times), systems)
    }

    /// Prints the inspector's address, and runs a frame every `BUDGET_MS` without end.
    pub fn inspect(&mut self, options: &Options, port: u16) -> Result<()> {
        let address = self.runtime.inspect(&self.scenario.registry(), port)?.address();
        writeln!(io::stdout(), "{address}").context("can't print the address")?;
        let (period, mut due, mut has_failed) = (Duration::from_secs_f64(BUDGET_MS / 1e3), Instant::now(), false);
        loop {
            let outcome =
                self.scenario.frame(&mut self.runtime).and_then(|()| self.scenario.verify(self.runtime.world()));
            if let Err(error) = &outcome {
                if !has_failed {
                    _ = writeln!(
                        io::stderr(),
                        "warning: a frame failed, and the scenario goes on from here: {error:#}"
                    );
                }
                // After an edit or a restore, what the scenario keeps outside the world may no longer fit it.
                self.scenario = (options.scenario.create)();
                self.scenario.prepare(options)?;
            }
            has_failed = outcome.is_err();
            // Time that a pause or a slow frame has taken is not made up for.
            due = Instant::now().max(due + period);
            thread::sleep(due.saturating_duration_since(Instant::now()));
        }
    }

    /// It draws only if standard error is a terminal.
    fn progress_bar(&self, options: &Options) -> ProgressBar {
        let style = ProgressStyle::with_template("{msg} {wide_bar} {pos}/{len} ticks, {eta} left");
        ProgressBar::new(options.ticks as u64)
            .with_style(style.expect("the template is valid"))
            .with_message(format!("{}, {} entities", options.scenario.name, HumanCount(self.entities as u64)))
            .with_finish(ProgressFinish::AndClear)
    }

    fn add_timings(&self, totals: &mut Vec<SystemTime>) {
        for (place, (name, time)) in self.runtime.tick_schedule().timings().into_iter().enumerate() {
            if place == totals.len() {
                totals.push(SystemTime { name: name.into(), mean_ms: 0.0 });
            }
            totals[place].mean_ms += time.as_secs_f64() * 1e3;
        }
    }

    fn report(&self, options: &Options, frames: Frames, systems: Vec<SystemTime>) -> Result<Report> {
        let (world, stats) = (self.runtime.world(), self.runtime.world().stats());
        Ok(Report {
            scenario: options.scenario.name,
            entities: self.entities,
            ticks: frames.in_order.len(),
            seed: options.load.is_none().then_some(options.seed),
            threads: rayon::current_num_threads(),
            executor: options.executor,
            instruction_set: raw::instruction_set(),
            optimized: !cfg!(debug_assertions),
            frames,
            systems,
            final_entities: stats.entities,
            tables: stats.tables,
            memory: Memory {
                used_bytes: stats.bytes_used as u64,
                held_bytes: (stats.bytes_held + stats.lookup_bytes) as u64,
                process_bytes: memory::resident(),
            },
            counters: self.scenario.counters(world),
            checksum: format!("{:016x}", self.scenario.checksum(world)?),
            search: None,
        })
    }
}
