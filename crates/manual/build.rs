//! Writes a module for the README and for each page under `docs/`, with the page as its docs.

#![forbid(unsafe_code)]

use std::path::{Path, PathBuf};
use std::{env, fs, io};

fn main() -> io::Result<()> {
    let variable = |name| PathBuf::from(env::var_os(name).expect("cargo sets it"));
    let manifest_dir = variable("CARGO_MANIFEST_DIR");
    let root = manifest_dir.ancestors().nth(2).expect("the crate lies in `crates/`");
    println!("cargo::rerun-if-changed={}", root.join("docs").display());

    // Away from the repository, as under `cargo package`, the crate builds and only its doctests fail.
    let source = match pages(root) {
        Ok(pages) => pages.iter().map(|page| module(page)).collect(),
        Err(error) => format!("compile_error!({:?});", format!("can't list `docs/`: {error}")),
    };
    fs::write(variable("OUT_DIR").join("pages.rs"), source)
}

fn pages(root: &Path) -> io::Result<Vec<PathBuf>> {
    let mut pages = vec![root.join("README.md")];
    for entry in fs::read_dir(root.join("docs"))? {
        pages.push(entry?.path());
    }
    pages.retain(|page| page.extension().is_some_and(|extension| extension == "md"));
    pages.sort();
    Ok(pages)
}

fn module(page: &Path) -> String {
    let title = page.file_stem().unwrap_or_default().to_string_lossy().to_lowercase();
    let name = title.replace(|character: char| !character.is_ascii_alphanumeric(), "_");
    format!("#[doc = include_str!({page:?})]\nmod page_{name} {{}}\n")
}
