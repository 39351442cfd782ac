//! `Replica`: the client's side.

use super::packet::{self, Ack, Base, DEFAULT_MAX_BYTES, WINDOW};
use crate::error::{NetError, NetErrorKind, Result};
use crate::release::Release;
use ecs_core::World;
use ecs_save::Registry;
use ecs_save::feed::Mirror;
use std::collections::VecDeque;

/// A client's copy of the server's world, with the server's ids. It follows the packets of one
/// [`Replicator`](crate::Replicator).
#[derive(Debug)]
pub struct Replica {
    pub(crate) mirror: Mirror,
    has_copied: bool,
    /// The latest packets that were applied, from the oldest.
    applied: VecDeque<Ack>,
    max_bytes: usize,
}

impl Replica {
    /// An empty world.
    pub fn new(registry: &Registry) -> Self {
        Self {
            mirror: Mirror::new(registry),
            has_copied: false,
            applied: VecDeque::new(),
            max_bytes: DEFAULT_MAX_BYTES,
        }
    }

    /// Sets the size of the largest packet that is read. The default is 64 MiB.
    pub fn set_max_bytes(&mut self, bytes: usize) -> &mut Self {
        self.max_bytes = bytes;
        self
    }

    /// Sets how many entity slots the server's world may have, hidden and free ones included. The default is 4,194,304.
    pub fn set_max_entities(&mut self, count: u32) -> &mut Self {
        self.mirror.set_max_entities(count);
        self
    }

    /// Applies `packet`, unless a newer one has come already. Returns the `Ack` of the newest, for the server.
    ///
    /// After an error the replica is as it was, and goes on with the next good packet.
    pub fn receive(&mut self, packet: &[u8]) -> Result<Ack, NetError> {
        packet::check_size(packet.len(), self.max_bytes)?;
        let damaged = || format!("the {} bytes don't match their checksum, or are no packet", packet.len());
        let (ack, base, update) = packet::read(packet).ok_or_else(|| NetErrorKind::Malformed.because(damaged()))?;
        if let Some(&newest) = self.applied.back().filter(|newest| newest.sequence >= ack.sequence) {
            return Ok(newest);
        }
        self.check_base(base)?;
        self.mirror.apply(update)?;
        if self.applied.len() == WINDOW + 1 {
            self.applied.pop_front();
        }
        self.applied.push_back(ack);
        Ok(ack)
    }

    fn check_base(&self, base: Base) -> Result<()> {
        match base {
            Base::Nothing(release) if release != Release::own() => Err(NetErrorKind::Incompatible.because(format!(
                "the server has release {release} of ecs-net, and the client has {}; use the same on both sides",
                Release::own()
            ))),
            Base::Packet(base) if !self.applied.contains(&base) => Err(NetErrorKind::WrongBase.because(
                "the packet builds on one that this replica doesn't have; give each new `Replica` a new `Replicator`",
            )),
            _ => Ok(()),
        }
    }

    /// The world of the newest packet.
    pub fn world(&self) -> &World {
        self.mirror.world()
    }

    /// [`Registry::fingerprint`] of the world. With nothing hidden, it is that of the server's at the newest packet.
    pub fn fingerprint(&mut self) -> Result<u64, NetError> {
        Ok(self.mirror.fingerprint()?)
    }

    /// Makes `world` equal to the replica's, for systems to run on. Its readers see only what differed, and no hook
    /// runs. It keeps what is transient or skipped, and loses any entity that the server doesn't have.
    ///
    /// The first call takes the entities of `world` for its own. One that differs from the server's with the same id is
    /// despawned and spawned again.
    pub fn copy_to(&mut self, world: &mut World) -> Result<(), NetError> {
        self.mirror.copy_to(world, |_| !self.has_copied)?;
        self.has_copied = true;
        Ok(())
    }
}
