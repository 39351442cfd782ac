//! Packets: a signature, a `Header` in postcard, an update, and a hash of those. `docs/save-formats.md` describes them.

use crate::error::{NetErrorKind, Result};
use crate::release::Release;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

const SIGNATURE: [u8; 4] = *b"\x89ECP";
pub(crate) const DEFAULT_MAX_BYTES: usize = 64 << 20;

/// How many packets each side remembers. A packet builds on none that is further back.
pub(super) const WINDOW: usize = 256;

/// Names a packet that a [`Replica`](crate::Replica) has. Send it to the server by any means.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Ack {
    pub(super) sequence: u64,
    /// A part of the packet's hash, which tells it from another replicator's packet with the same `sequence`.
    pub(super) check: u32,
}

/// Every release must read this much, to name the release that it refuses. So the fields stay as they are.
#[derive(Serialize, Deserialize)]
pub(super) struct Header {
    pub sequence: u64,
    pub base: Base,
}

#[derive(Serialize, Deserialize)]
pub(super) enum Base {
    /// The update is whole.
    Nothing(Release),
    Packet(Ack),
}

pub(super) fn write(header: &Header, update: &[u8]) -> (Vec<u8>, Ack) {
    let mut packet = Vec::with_capacity(update.len() + 64);
    packet.extend(SIGNATURE);
    let mut packet = postcard::to_extend(header, packet).expect("a header can be written to memory");
    packet.extend_from_slice(update);
    let hash = xxh3_64(&packet);
    packet.extend(hash.to_le_bytes());
    (packet, Ack { sequence: header.sequence, check: hash as u32 })
}

/// The packet's own `Ack`, its base and its update.
pub(super) fn read(packet: &[u8]) -> Option<(Ack, Base, &[u8])> {
    let (hashed, hash) = packet.split_last_chunk().map(|(hashed, &hash)| (hashed, u64::from_le_bytes(hash)))?;
    let rest = hashed.strip_prefix(&SIGNATURE).filter(|_| xxh3_64(hashed) == hash)?;
    let (Header { sequence, base }, update) = postcard::take_from_bytes(rest).ok()?;
    Some((Ack { sequence, check: hash as u32 }, base, update))
}

pub(super) fn check_size(len: usize, max: usize) -> Result<()> {
    match len <= max {
        true => Ok(()),
        false => Err(NetErrorKind::TooLarge
            .because(format!("the packet has {len} bytes, and the limit is {max}; `set_max_bytes` raises it"))),
    }
}
