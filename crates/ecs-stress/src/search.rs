//! Finds the most entities that hold 60 FPS at p99.

use crate::cli::Options;
use crate::frames::{BUDGET_MS, in_ms};
use crate::memory;
use crate::report::{Report, Search, Trial};
use crate::run::Simulation;
use anyhow::{Context, Result};

/// The search ends within one part in this many, since frame times vary by more.
const PRECISION: usize = 32;

/// The report of the largest run that held the budget, with every count that was tried.
pub fn find_max(options: &Options) -> Result<Report> {
    let most = memory::most_entities(options).max(1);
    let (mut best, mut trials) = (None, Vec::new());
    let max_entities = largest(options.entities().min(most), most, |entities| {
        let report = Simulation::start(options, entities)?.measure(options)?;
        let holds = report.frames.holds_budget();
        trials.push(Trial { entities, ticks: report.ticks, p99_ms: report.frames.p99_ms, holds });
        if holds {
            best = Some(report);
        }
        Ok(holds)
    })?;
    let best = best.with_context(|| format!("even one entity has a p99 over {}", in_ms(BUDGET_MS)))?;
    Ok(Report { search: Some(Search { max_entities, limited_by_memory: max_entities == most, trials }), ..best })
}

/// The largest count up to `most` that holds, or 0. It doubles from `first` until one fails, and then bisects.
fn largest(first: usize, most: usize, mut holds: impl FnMut(usize) -> Result<bool>) -> Result<usize> {
    let (mut good, mut bad, mut next) = (0, None, first);
    loop {
        if holds(next)? {
            good = next;
        } else {
            bad = Some(next);
        }
        next = match bad {
            None if good < most => good.saturating_mul(2).min(most),
            Some(bad) if bad - good > (good / PRECISION).max(1) => good.midpoint(bad),
            _ => return Ok(good),
        };
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_ends_just_under_the_limit_from_either_side() {
        for limit in [0, 1, 2, 999, 1000, 1001, 123_456, 7_000_000] {
            let found = largest(1000, 10_000_000, |count| Ok(count <= limit)).unwrap();
            assert!(found <= limit && limit - found <= found / PRECISION, "{found} for {limit}");
        }
    }

    #[test]
    fn it_tries_no_more_than_fits() {
        let mut tried = Vec::new();
        let found = largest(1000, 5000, |count| {
            tried.push(count);
            Ok(true)
        });
        assert_eq!((found.unwrap(), tried), (5000, vec![1000, 2000, 4000, 5000]));
    }
}
