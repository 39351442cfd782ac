//! A load tester: runs a simulation of any size, and reports its frame times, memory and checksum.

#![forbid(unsafe_code)]

mod cli;
mod count;
mod files;
mod frames;
mod memory;
mod plot;
mod report;
mod run;
mod save;
mod scenario;
mod search;

use anyhow::{Context, Result};
use clap::Parser;
use cli::Options;
use report::Report;
use run::Simulation;
use std::io::{self, Write};
use std::process::ExitCode;

fn main() -> ExitCode {
    let options = match Options::try_parse() {
        Ok(options) => options,
        Err(help) if !help.use_stderr() => help.exit(),
        Err(error) => return fail(&cli::explain(&error), 2),
    };
    if let Err(message) = options.check() {
        return fail(&message, 2);
    }
    match stress(&options) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => fail(&format!("{error:#}"), 1),
    }
}

fn stress(options: &Options) -> Result<()> {
    files::check(options)?;
    let pool = rayon::ThreadPoolBuilder::new().num_threads(options.threads.unwrap_or(0));
    pool.build_global().context("can't start the threads; lower --threads")?;

    if options.find_max {
        return publish(&search::find_max(options)?, options);
    }
    let mut simulation = Simulation::start(options, options.entities())?;
    if let Some(port) = options.inspect {
        return simulation.inspect(options, port);
    }
    // Neither a report nor a save is lost because the other can't be written.
    let published = publish(&simulation.measure(options)?, options);
    if let Some(path) = &options.save {
        save::save(options.scenario, simulation.world_mut(), path)?;
    }
    published
}

/// Prints the report, and draws it if that was asked for.
fn publish(report: &Report, options: &Options) -> Result<()> {
    let text = if options.json { serde_json::to_string(report)? } else { report.to_string() };
    let printed = writeln!(io::stdout(), "{text}");
    if let Some(path) = &options.plot {
        std::fs::write(path, plot::Plot(report).to_string()).with_context(|| files::cannot_write(path))?;
    }
    match printed {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => Err(error).context("can't print the report"),
        _ => Ok(()),
    }
}

/// Prints the message as one line.
fn fail(message: &str, code: u8) -> ExitCode {
    let lines: Vec<_> = message.lines().map(str::trim).collect();
    _ = writeln!(io::stderr(), "error: {}", lines.join(" "));
    ExitCode::from(code)
}
