//! What must compile, and what must not.

#![forbid(unsafe_code)]

mod derives;
mod hygiene;
mod inference;
mod refusals;
