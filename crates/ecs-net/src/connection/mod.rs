//! Replication and prediction over `renet`.

mod client;
mod messages;
mod server;

pub use client::Client;
pub use messages::connection_config;
pub use server::{ClientEvent, Server};
