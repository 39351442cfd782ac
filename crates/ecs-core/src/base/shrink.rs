//! `ShrinkPolicy`: decides when to free a reused buffer that has grown much larger than its usual load.

/// A buffer of up to this many bytes is always kept.
const ALWAYS_KEPT_BYTES: usize = 16 << 10;
/// A buffer is freed once its capacity, summed over consecutive rounds that used under a quarter of it, exceeds this
/// many bytes.
const MAX_IDLE_BYTES: usize = 1 << 20;

/// Frees a large buffer after one quiet round and a smaller one after several, so that a load which varies a little
/// allocates nothing.
#[derive(Debug, Default)]
pub struct ShrinkPolicy {
    idle_bytes: usize,
}

impl ShrinkPolicy {
    /// Whether to free a buffer of `capacity` bytes, after a round that needed `used` of them.
    #[inline]
    pub fn should_free(&mut self, used: usize, capacity: usize) -> bool {
        self.idle_bytes =
            if capacity > ALWAYS_KEPT_BYTES && used < capacity / 4 { self.idle_bytes + capacity } else { 0 };
        let is_due = self.idle_bytes > MAX_IDLE_BYTES;
        if is_due {
            self.idle_bytes = 0;
        }
        is_due
    }
}
