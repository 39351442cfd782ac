//! Finds out before a long run whether its files can be written.

use crate::cli::Options;
use anyhow::{Context, Result, ensure};
use std::fs::{self, File};
use std::path::{Path, PathBuf};

/// Checks each file that the run will write, and changes none.
pub fn check(options: &Options) -> Result<()> {
    if let Some(plot) = &options.plot {
        let is_svg = plot.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("svg"));
        ensure!(is_svg, "--plot draws SVG, so '{}' must end in .svg", plot.display());
        let is_a_save = [&options.save, &options.load].into_iter().flatten().any(|save| resolve(save) == resolve(plot));
        ensure!(!is_a_save, "'{}' can't be both the plot and a save; give each its own file", plot.display());
        probe(plot).with_context(|| cannot_write(plot))?;
    }
    if let Some(save) = &options.save {
        probe(save).and_then(|()| probe_folder(save)).with_context(|| cannot_write(save))?;
    }
    Ok(())
}

/// The start of the message for a file that could not be written.
pub fn cannot_write(path: &Path) -> String {
    format!("can't write '{}'", path.display())
}

fn probe(path: &Path) -> Result<()> {
    if path.exists() {
        ensure!(path.is_file(), "it is not a regular file");
        File::options().append(true).open(path)?;
    } else {
        File::create_new(path)?;
        fs::remove_file(path)?;
    }
    Ok(())
}

/// A save is written beside its file, and then renamed.
fn probe_folder(path: &Path) -> Result<()> {
    tempfile::tempfile_in(resolve(path).parent().context("it is in no folder")?)?;
    Ok(())
}

fn resolve(path: &Path) -> PathBuf {
    fs::canonicalize(path).or_else(|_| std::path::absolute(path)).unwrap_or_else(|_| path.into())
}
