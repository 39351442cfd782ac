//! `Release`: what two programs must have in common for their packets and fingerprints to agree.

use serde::{Deserialize, Serialize};
use std::fmt;

/// Raise it with any change to packets, to messages or to fingerprints.
const REVISION: u32 = 1;

/// Replay files hold one, so its fields must stay as they are.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Release {
    version: String,
    revision: u32,
}

impl Release {
    pub fn own() -> Self {
        Self { version: env!("CARGO_PKG_VERSION").into(), revision: REVISION }
    }
}

impl fmt::Display for Release {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        // `version` may come from a packet.
        write!(f, "{:.40} (revision {})", self.version.escape_debug().to_string(), self.revision)
    }
}
