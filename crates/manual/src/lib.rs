//! Runs the Rust blocks of `README.md` and `docs/**/*.md` as doctests: `cargo test -p manual`.
//!
//! The build script finds the pages. A block with no language counts as Rust, so fence others as `text`.

#![forbid(unsafe_code)]

#[cfg(doctest)]
include!(concat!(env!("OUT_DIR"), "/pages.rs"));
