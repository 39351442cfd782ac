//! Numbers that identify worlds, tables and readers.

use core::sync::atomic::{AtomicU64, Ordering::Relaxed};

/// A number that this process has not seen before. Never 0.
pub(crate) fn unique_serial() -> u64 {
    static NEXT: AtomicU64 = AtomicU64::new(1);
    NEXT.fetch_add(1, Relaxed)
}
