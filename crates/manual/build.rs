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
        Ok(pages) => pages.iter().map(|page| module(root, page)).collect(),
        Err(error) => format!("compile_error!({:?});", format!("can't list `docs/`: {error}")),
    };
    fs::write(variable("OUT_DIR").join("pages.rs"), source)
}

fn pages(root: &Path) -> io::Result<Vec<PathBuf>> {
    let (mut pages, mut folders) = (vec![root.join("README.md")], vec![root.join("docs")]);
    while let Some(folder) = folders.pop() {
        for entry in fs::read_dir(folder)? {
            let path = entry?.path();
            if path.is_dir() {
                folders.push(path);
            } else if path.extension().is_some_and(|extension| extension == "md") {
                pages.push(path);
            }
        }
    }
    pages.sort();
    Ok(pages)
}

/// The module is named after the page's path, since pages in two folders may share a file name.
fn module(root: &Path, page: &Path) -> String {
    let path = page.strip_prefix(root).expect("`pages` looks only under the root").with_extension("");
    let name = path.to_string_lossy().to_lowercase().replace(|character: char| !character.is_ascii_alphanumeric(), "_");
    format!("#[doc = include_str!({page:?})]\nmod page_{name} {{}}\n")
}
