//! What a run found. It serializes as the JSON output, and displays as the text.

use crate::cli::ExecutorName;
use crate::frames::{BUDGET_MS, Frames, in_ms};
use clap::ValueEnum;
use indicatif::{HumanBytes, HumanCount};
use serde::{Serialize, Serializer};
use std::fmt::{self, Display, Formatter};

const BAR_WIDTH: usize = 40;

/// `docs/stress.md` describes each key.
#[derive(Serialize)]
pub struct Report {
    pub scenario: &'static str,
    pub entities: usize,
    pub ticks: usize,
    /// A loaded world has none.
    pub seed: Option<u64>,
    pub threads: usize,
    pub executor: ExecutorName,
    pub instruction_set: &'static str,
    pub optimized: bool,
    #[serde(flatten)]
    pub frames: Frames,
    pub systems: Vec<SystemTime>,
    pub final_entities: usize,
    pub tables: usize,
    pub memory: Memory,
    #[serde(serialize_with = "as_object")]
    pub counters: Vec<(&'static str, u64)>,
    pub checksum: String,
    #[serde(flatten)]
    pub search: Option<Search>,
}

/// A system's time in one tick, summed over threads.
#[derive(Serialize)]
pub struct SystemTime {
    pub name: String,
    pub mean_ms: f64,
}

/// Memory after the last tick.
#[derive(Serialize)]
pub struct Memory {
    pub used_bytes: u64,
    pub held_bytes: u64,
    pub process_bytes: Option<u64>,
}

/// The result of `--find-max`.
#[derive(Serialize)]
pub struct Search {
    pub max_entities: usize,
    pub limited_by_memory: bool,
    pub trials: Vec<Trial>,
}

/// One run of a search.
#[derive(Serialize)]
pub struct Trial {
    pub entities: usize,
    pub ticks: usize,
    pub p99_ms: f64,
    pub holds: bool,
}

fn as_object<S: Serializer>(pairs: &[(&str, u64)], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_map(pairs.iter().copied())
}

/// The count with the noun in its number.
fn counted(count: usize, one: &str, many: &str) -> String {
    format!("{} {}", HumanCount(count as u64), if count == 1 { one } else { many })
}

impl Report {
    /// What was run.
    pub fn title(&self) -> String {
        let (entities, ticks) = (counted(self.entities, "entity", "entities"), counted(self.ticks, "tick", "ticks"));
        let origin = self.seed.map_or("from a save".into(), |seed| format!("seed {seed}"));
        format!("{}: {entities}, {ticks}, {origin}", self.scenario)
    }

    /// How it was run.
    pub fn setting(&self) -> String {
        let executor = self.executor.to_possible_value().expect("none is skipped");
        let build = if self.optimized { "" } else { ", debug build (use --release for real times)" };
        let threads = counted(self.threads, "thread", "threads");
        format!("{threads}, {} executor, {} instructions{build}", executor.get_name(), self.instruction_set)
    }

    fn write_frames(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let frames = &self.frames;
        writeln!(f, "\nFrame time, against a budget of {}", in_ms(BUDGET_MS))?;
        for (name, time) in [("p50", frames.p50_ms), ("p99", frames.p99_ms), ("worst", frames.max_ms)] {
            writeln!(f, "  {name:<5} {:>11} {:>7.1}%", in_ms(time), time / BUDGET_MS * 100.0)?;
        }
        let verdict = if frames.holds_budget() { "holds" } else { "misses" };
        let over = counted(frames.frames_over_budget, "frame", "frames");
        writeln!(f, "  It {verdict} 60 FPS at p99, with {over} over budget.")?;

        writeln!(f, "\nHistogram")?;
        let tallest = frames.histogram.iter().map(|bucket| bucket.frames).max().unwrap_or(1);
        for bucket in &frames.histogram {
            let bar = "#".repeat((bucket.frames * BAR_WIDTH).div_ceil(tallest));
            writeln!(
                f,
                "  up to {:>11} {bar:<BAR_WIDTH$} {}",
                in_ms(bucket.up_to_ms),
                HumanCount(bucket.frames as u64)
            )?;
        }
        Ok(())
    }

    fn write_systems(&self, f: &mut Formatter<'_>) -> fmt::Result {
        writeln!(f, "\nTime per system in a tick, summed over threads")?;
        let width = self.systems.iter().map(|system| system.name.chars().count()).max().unwrap_or(0);
        self.systems
            .iter()
            .try_for_each(|system| writeln!(f, "  {:<width$} {:>11}", system.name, in_ms(system.mean_ms)))
    }

    fn write_state(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let (entities, tables) = (self.final_entities, self.tables);
        writeln!(
            f,
            "\nWorld     {} in {}",
            counted(entities, "entity", "entities"),
            counted(tables, "table", "tables")
        )?;
        let (used, held) = (HumanBytes(self.memory.used_bytes), HumanBytes(self.memory.held_bytes));
        let process = self.memory.process_bytes.map(|bytes| format!(", {} in the process", HumanBytes(bytes)));
        writeln!(f, "Memory    {used} in rows, {held} in the world{}", process.unwrap_or_default())?;
        if !self.counters.is_empty() {
            let counters: Vec<_> =
                self.counters.iter().map(|(name, count)| format!("{name} {}", HumanCount(*count))).collect();
            writeln!(f, "Counters  {}", counters.join(", "))?;
        }
        write!(f, "Checksum  {}", self.checksum)
    }
}

impl Display for Report {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        writeln!(f, "{}\n{}", self.title(), self.setting())?;
        self.write_frames(f)?;
        self.write_systems(f)?;
        self.write_state(f)?;
        self.search.iter().try_for_each(|search| write!(f, "\n\n{search}"))
    }
}

impl Display for Search {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        writeln!(f, "Search")?;
        for Trial { entities, ticks, p99_ms, holds } in &self.trials {
            let verdict = if *holds { "holds".into() } else { format!("misses by tick {}", HumanCount(*ticks as u64)) };
            writeln!(
                f,
                "  {:>13} entities  p99 {:>9}  {verdict}",
                HumanCount(*entities as u64).to_string(),
                in_ms(*p99_ms)
            )?;
        }
        let limit = if self.limited_by_memory { ", which is all that fit in memory" } else { "" };
        write!(f, "The most entities that hold 60 FPS at p99: {}{limit}", HumanCount(self.max_entities as u64))
    }
}
