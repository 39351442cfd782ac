//! The command line.

use crate::count;
use crate::scenario::{self, Kind};
use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};
use clap::{Parser, ValueEnum};
use ecs_runtime::Executor;
use indicatif::HumanCount;
use serde::Serialize;
use std::path::PathBuf;

/// An entity's index has 32 bits.
pub const MAX_ENTITIES: usize = 4_000_000_000;
/// Each frame's time is kept. This is 19 days of play.
const MAX_TICKS: usize = 100_000_000;
const MAX_THREADS: usize = 1024;
/// The space game numbers its players in a byte.
const MAX_CLIENTS: usize = 256;
/// Beyond these two, connections time out.
const MAX_LAG_MS: u32 = 2000;
const MAX_LOSS_PERCENT: u32 = 50;

/// Runs a simulation, and reports its frame times against 60 FPS, its memory and its checksum
#[derive(Parser)]
#[command(version, allow_negative_numbers = true)]
#[command(after_help = "Counts may be typed 100000, 100_000, 100,000, 100k or 1.5M.")]
pub struct Options {
    /// What to simulate
    #[arg(default_value = scenario::ALL[0].name, value_parser = scenarios(), ignore_case = true)]
    pub scenario: &'static Kind,

    /// How many entities to start with [default: set by the scenario]
    #[arg(long, value_name = "N", value_parser = count::up_to(MAX_ENTITIES))]
    entities: Option<usize>,

    /// How many ticks to run, back to back
    #[arg(long, value_name = "N", default_value = "600", value_parser = count::up_to(MAX_TICKS))]
    pub ticks: usize,

    /// How many threads may work [default: one for each core]
    #[arg(long, value_name = "N", value_parser = count::up_to(MAX_THREADS))]
    pub threads: Option<usize>,

    /// Decides the starting state
    #[arg(long, value_name = "N", default_value = "1", value_parser = count::parse)]
    pub seed: u64,

    /// How the schedule uses the threads
    #[arg(long, value_name = "E", default_value = "adaptive", ignore_case = true)]
    pub executor: ExecutorName,

    /// Print one JSON object in place of the text
    #[arg(long)]
    pub json: bool,

    /// Draw the frame times
    #[arg(long, value_name = "FILE.svg")]
    pub plot: Option<PathBuf>,

    /// Search for the most entities that hold 60 FPS at p99
    #[arg(long, conflicts_with_all = ["entities", "save", "load"])]
    pub find_max: bool,

    /// Save the world after the last tick: as JSON if FILE ends in .json, and else in binary
    #[arg(long, value_name = "FILE")]
    pub save: Option<PathBuf>,

    /// Start from a save of the same scenario
    #[arg(long, value_name = "FILE", conflicts_with_all = ["entities", "seed"])]
    pub load: Option<PathBuf>,

    /// Serve the inspector on this port (0 picks one), and run at 60 Hz until stopped
    #[arg(long, value_name = "PORT", conflicts_with_all = ["ticks", "json", "plot", "find_max", "save"])]
    pub inspect: Option<u16>,

    /// For `net`: how many clients play [default: 4]
    #[arg(long, value_name = "N", value_parser = count::up_to(MAX_CLIENTS))]
    clients: Option<usize>,

    /// For `net`: the delay in each direction, in milliseconds [default: 50]
    #[arg(long, value_name = "MS", value_parser = count::in_unit("ms", MAX_LAG_MS))]
    lag: Option<u32>,

    /// For `net`: how many datagrams in a hundred are lost, in each direction [default: 2]
    #[arg(long, value_name = "PERCENT", value_parser = count::in_unit("%", MAX_LOSS_PERCENT))]
    loss: Option<u32>,
}

impl Options {
    /// The count that was asked for, or the scenario's own.
    pub fn entities(&self) -> usize {
        self.entities.unwrap_or(self.scenario.default_entities)
    }

    /// Refuses the options of `net` for another scenario.
    pub fn check(&self) -> Result<(), String> {
        let has_net_options = self.clients.is_some() || self.lag.is_some() || self.loss.is_some();
        match has_net_options && self.clients() == 0 {
            true => Err(format!("--clients, --lag and --loss are for the scenario net, not {}", self.scenario.name)),
            false => Ok(()),
        }
    }

    /// 0 unless the scenario is `net`.
    pub fn clients(&self) -> usize {
        if self.scenario.name == scenario::net::KIND.name { self.clients.unwrap_or(4) } else { 0 }
    }

    /// In milliseconds.
    pub fn lag(&self) -> usize {
        self.lag.unwrap_or(50) as usize
    }

    /// In percent.
    pub fn loss(&self) -> u32 {
        self.loss.unwrap_or(2)
    }
}

/// An [`Executor`], as it is typed and reported.
#[derive(Clone, Copy, ValueEnum, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum ExecutorName {
    /// Threads where they pay
    Adaptive,
    /// The calling thread alone
    Serial,
    /// Threads always
    Parallel,
}

impl From<ExecutorName> for Executor {
    fn from(name: ExecutorName) -> Self {
        match name {
            ExecutorName::Adaptive => Self::Adaptive,
            ExecutorName::Serial => Self::Serial,
            ExecutorName::Parallel => Self::Parallel,
        }
    }
}

fn scenarios() -> impl TypedValueParser<Value = &'static Kind> {
    let describe = |kind: &Kind| {
        let entities = HumanCount(kind.default_entities as u64);
        PossibleValue::new(kind.name).help(format!("{} ({entities} entities)", kind.about))
    };
    PossibleValuesParser::new(scenario::ALL.iter().map(describe))
        .map(|name| scenario::ALL.iter().find(|kind| kind.name.eq_ignore_ascii_case(&name)).expect("it was listed"))
}

/// Clap's message and its spelling suggestion, without the usage.
pub fn explain(error: &clap::Error) -> String {
    let text = error.to_string();
    let mut paragraphs = text.trim_start_matches("error: ").split("\n\n");
    let cause = paragraphs.next().unwrap_or_default().trim();
    let tip = paragraphs.flat_map(str::lines).find(|line| line.contains("similar"));
    format!("{cause}; {}", tip.map_or("see --help", |tip| tip.trim().trim_start_matches("tip: ")))
}
