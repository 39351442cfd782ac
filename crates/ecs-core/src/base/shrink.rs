//! When a reused buffer gives back the memory that a burst made it take.

/// A buffer of up to this many bytes is always kept.
const SMALL: usize = 16 << 10;
/// A buffer is freed once its capacity, summed over the consecutive rounds that barely used it, passes this.
const PATIENCE: usize = 1 << 20;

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
        self.idle_bytes = if capacity > SMALL && used < capacity / 4 { self.idle_bytes + capacity } else { 0 };
        let is_due = self.idle_bytes > PATIENCE;
        if is_due {
            self.idle_bytes = 0;
        }
        is_due
    }
}
