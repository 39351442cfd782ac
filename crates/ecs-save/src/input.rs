//! Reads a whole file into memory, unless its length or its first bytes already rule it out.

use crate::error::Result;
use crate::limits::check_size;
use crate::registry::Registry;
use std::io::{self, Read};

/// How many bytes are read before the file is first looked at.
const START_BYTES: u64 = 4096;

impl Registry {
    /// All of `reader`. `known_len` is its length, or else 0.
    pub(crate) fn read_all(
        &self,
        reader: &mut dyn Read,
        known_len: u64,
        check_start: impl FnOnce(&[u8]) -> Result<()>,
    ) -> Result<Vec<u8>> {
        self.check()?;
        check_size(known_len, self.max_bytes)?;
        let (mut file, mut reader) = (Vec::new(), reader.take(self.max_bytes.saturating_add(1)));
        reader.by_ref().take(START_BYTES).read_to_end(&mut file)?;
        check_size(file.len() as u64, self.max_bytes)?;
        check_start(&file)?;
        if file.len() as u64 == START_BYTES {
            let rest = usize::try_from(known_len.saturating_sub(START_BYTES)).unwrap_or(usize::MAX);
            file.try_reserve_exact(rest).map_err(io::Error::from)?;
            reader.read_to_end(&mut file)?;
        }
        check_size(file.len() as u64, self.max_bytes).map(|()| file)
    }
}
