//! Finds out before a long run whether its files can be written.

use crate::cli::Options;
use anyhow::{Context, Result, ensure};
use std::fs::{self, File};
use std::io;
use std::path::Path;

/// Checks each file that the run will write, and changes none.
pub fn check(options: &Options) -> Result<()> {
    if let Some(plot) = &options.plot {
        let is_svg = plot.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("svg"));
        ensure!(is_svg, "--plot draws SVG, so '{}' must end in .svg", plot.display());
        probe(plot).with_context(|| cannot_write(plot))?;
    }
    Ok(())
}

/// The start of the message for a file that could not be written.
pub fn cannot_write(path: &Path) -> String {
    format!("can't write '{}'", path.display())
}

fn probe(path: &Path) -> io::Result<()> {
    match File::create_new(path).map(drop) {
        Ok(()) => fs::remove_file(path),
        Err(error) if error.kind() == io::ErrorKind::AlreadyExists => File::options().append(true).open(path).map(drop),
        Err(error) => Err(error),
    }
}
