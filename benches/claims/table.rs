//! Chooses the claims to measure, and prints them.

use crate::measure::Samples;
use std::fmt::{self, Display, Formatter};

/// What a claim promises of its figure.
#[derive(Clone, Copy)]
pub enum Target {
    AtMost(f64),
    AtLeast(f64),
    /// The figure is only reported.
    None,
}

impl Display for Target {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Self::AtMost(limit) => write!(f, "<= {limit}"),
            Self::AtLeast(limit) => write!(f, ">= {limit}"),
            Self::None => f.write_str("-"),
        }
    }
}

/// The measurements of one claim.
pub struct Figure {
    pub samples: Samples,
    pub unit: &'static str,
    /// The quantities that the samples were worked out from.
    pub detail: String,
}

impl Figure {
    /// One named time over another, round by round, so that a slow spell of the machine cancels out.
    pub fn ratio((top_name, top): (&str, &Samples), (bottom_name, bottom): (&str, &Samples)) -> Self {
        let detail = format!("{top_name} {} / {bottom_name} {}", top.as_time(), bottom.as_time());
        Self { samples: top.0.iter().zip(&bottom.0).map(|(top, bottom)| top / bottom).collect(), unit: "x", detail }
    }

    /// A count, which is the same in every run.
    pub fn exact(value: f64, unit: &'static str, detail: String) -> Self {
        Self { samples: Samples(vec![value]), unit, detail }
    }
}

/// The table of claims.
pub struct Claims {
    words: Vec<String>,
    only_lists: bool,
    measured: usize,
    missed: usize,
}

impl Claims {
    /// Options are skipped, since `cargo bench` gives every target those that are meant for Criterion.
    pub fn from_arguments() -> Self {
        let (options, words): (Vec<_>, _) = std::env::args().skip(1).partition(|word| word.starts_with('-'));
        // `cargo test --benches` builds without optimisation, and says no `--bench`.
        let has = |name| options.iter().any(|option| option == name);
        let only_lists = has("--list") || (cfg!(debug_assertions) && !has("--bench"));
        if !only_lists {
            println!("claim\tvalue\tq1\tq3\tunit\ttarget\tverdict\tdetail");
        }
        Self { words, only_lists, measured: 0, missed: 0 }
    }

    /// Measures and prints the claim, if it was asked for.
    pub fn check(&mut self, name: &str, target: Target, measure: impl FnOnce() -> Figure) {
        if !self.words.is_empty() && !self.words.iter().any(|word| name.contains(word)) {
            return;
        }
        if self.only_lists {
            return println!("{name}");
        }
        let Figure { samples, unit, detail } = measure();
        let [q1, value, q3] = samples.quartiles();
        let verdict = match target {
            Target::None => "-",
            Target::AtMost(limit) if value <= limit => "met",
            Target::AtLeast(limit) if value >= limit => "met",
            _ => "MISSED",
        };
        self.measured += 1;
        self.missed += usize::from(verdict == "MISSED");
        println!("{name}\t{value:.3}\t{q1:.3}\t{q3:.3}\t{unit}\t{target}\t{verdict}\t{detail}");
    }

    /// Sums up on standard error. A miss is no failure, since times depend on the machine.
    pub fn finish(self) {
        if !self.only_lists {
            let (threads, instructions) = (rayon::current_num_threads(), ecs_runtime::raw::instruction_set());
            eprintln!("{} measured, {} missed, on {threads} threads with {instructions}", self.measured, self.missed);
        }
    }
}

/// A round count as it appears in a name: `100`, `10k` or `1m`.
pub fn short(count: usize) -> String {
    match count {
        1_000_000.. => format!("{}m", count / 1_000_000),
        1000.. => format!("{}k", count / 1000),
        _ => count.to_string(),
    }
}
