//! Measures each performance claim that needs no peer, and prints it beside its target.
//!
//! ```text
//! cargo bench --bench claims                       # all of them
//! cargo bench --bench claims -- snapshot growth/   # those whose names hold any of these words
//! cargo bench --bench claims -- --list
//! ```
//!
//! Standard output is tab-separated. A value is the median of interleaved rounds, with its quartiles.

#![forbid(unsafe_code)]

mod composition;
mod executors;
mod growth;
mod links;
mod measure;
mod shapes;
mod snapshots;
mod table;

fn main() {
    let mut claims = table::Claims::from_arguments();
    snapshots::check(&mut claims);
    composition::check(&mut claims);
    links::check(&mut claims);
    shapes::check(&mut claims);
    executors::check(&mut claims);
    growth::check(&mut claims);
    claims.finish();
}
