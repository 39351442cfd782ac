//! `Output`: the buffered writer that both formats write a save to.

use crate::error::Result;
use crate::limits::check_size;
use std::io::Write;
use xxhash_rust::xxh3::Xxh3Default;

/// Formats append to `buffer`. `flush_buffer` checks the size limit, hashes the bytes and hands them to `writer`.
pub(crate) struct Output<'a> {
    pub buffer: Vec<u8>,
    writer: &'a mut dyn Write,
    hasher: Xxh3Default,
    len: u64,
    max: u64,
}

impl<'a> Output<'a> {
    pub fn new(writer: &'a mut dyn Write, max: u64) -> Self {
        Self { buffer: Vec::new(), writer, hasher: Xxh3Default::new(), len: 0, max }
    }

    pub fn flush_buffer_if_full(&mut self) -> Result<()> {
        if self.buffer.len() < 1 << 16 { Ok(()) } else { self.flush_buffer() }
    }

    /// The hash of everything so far.
    pub fn hash(&mut self) -> Result<u64> {
        self.flush_buffer().map(|()| self.hasher.digest())
    }

    pub fn flush_buffer(&mut self) -> Result<()> {
        self.len += self.buffer.len() as u64;
        check_size(self.len, self.max)?;
        self.hasher.update(&self.buffer);
        self.writer.write_all(&self.buffer)?;
        self.buffer.clear();
        Ok(())
    }
}
