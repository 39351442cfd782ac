//! `Replicator`: the server's side.

use super::packet::{self, Ack, Base, Header, WINDOW};
use crate::error::NetError;
use crate::release::Release;
use ecs_core::{Entity, EntityRef, World};
use ecs_save::Registry;
use ecs_save::feed::{Feed, Version};
use std::collections::VecDeque;

/// Encodes a world for one client, whose [`Replica`](crate::Replica) receives the packets.
///
/// It sends all that its registry saves. The replicators of one world share their work if their registries are the
/// same one, or clones of it.
///
/// ```
/// # use {ecs_core::*, ecs_net::*, ecs_save::*};
/// # #[derive(Component, Debug, PartialEq, serde::Serialize, serde::Deserialize)] struct Health(i32);
/// # let mut registry = Registry::new();
/// # registry.component::<Health>("health");
/// let (mut world, mut replicator) = (World::new(), Replicator::new(&registry));
/// let mut replica = Replica::new(&registry);
///
/// let ship = world.spawn(Health(100));
/// let packet = replicator.encode(&mut world)?;
/// replicator.acknowledge(replica.receive(&packet)?);
/// assert_eq!(replica.world().get(ship), Some(&Health(100)));
/// # Ok::<(), NetError>(())
/// ```
#[derive(Debug)]
pub struct Replicator {
    feed: Feed,
    sequence: u64,
    /// The newest packet that was acknowledged, if it is within `WINDOW`.
    base: Option<(Ack, Version)>,
    /// The packets after that one, from the oldest.
    unacknowledged: VecDeque<(Ack, Version)>,
}

impl Replicator {
    /// A replicator for a client that has nothing yet, and sees every entity.
    pub fn new(registry: &Registry) -> Self {
        Self { feed: Feed::new(registry), sequence: 0, base: None, unacknowledged: VecDeque::new() }
    }

    /// Hides the entities for which `rule` is false. Nothing of their components leaves the server.
    ///
    /// One that leaves the view is despawned on the client, and comes back under its id. A child is hidden with its
    /// parent, and a link with either end. Any other relation is absent while its target is hidden.
    ///
    /// Each [`encode`](Self::encode) asks `rule` about every entity.
    pub fn set_visible(&mut self, rule: impl FnMut(&World, Entity) -> bool + Send + 'static) -> &mut Self {
        self.feed.set_visible(rule);
        self
    }

    /// Like [`set_visible`](Self::set_visible), for a rule that depends only on the entity's own replicated components.
    /// It is asked about every entity once, and then only about those that change.
    pub fn set_visible_by_components(&mut self, rule: impl FnMut(EntityRef<'_>) -> bool + Send + 'static) -> &mut Self {
        self.feed.set_visible_by_components(rule);
        self
    }

    /// Makes this client see what the client of `other` does, as for a team. The rule's answers then serve them all,
    /// until the world changes or one of them encodes a second time. One that is given a new rule leaves the team.
    ///
    /// Give `other` its rule first. If it has none, this client sees everything too.
    pub fn share_visibility(&mut self, other: &Replicator) -> &mut Self {
        self.feed.share_visibility(&other.feed);
        self
    }

    /// A packet of all that has changed since the last acknowledged one, by whatever route. It holds the whole world
    /// until one is acknowledged, and again once 256 in a row are not. It fails as [`Registry::save`] does.
    pub fn encode(&mut self, world: &mut World) -> Result<Vec<u8>, NetError> {
        if self.unacknowledged.len() == WINDOW {
            self.unacknowledged.pop_front();
            self.base = None;
        }
        let update = self.feed.update(world, self.base.map(|(_, version)| version))?;
        let base = match self.base {
            Some((ack, _)) if !update.is_whole() => Base::Packet(ack),
            _ => Base::Nothing(Release::own()),
        };
        self.sequence += 1;
        let (packet, ack) = packet::write(&Header { sequence: self.sequence, base }, update.bytes());
        self.unacknowledged.push_back((ack, update.version()));
        Ok(packet)
    }

    /// Notes that the client has a packet. An `ack` that is old, repeated or false is ignored.
    pub fn acknowledge(&mut self, ack: Ack) {
        if let Some(place) = self.unacknowledged.iter().position(|(sent, _)| *sent == ack) {
            self.base = self.unacknowledged.drain(..=place).next_back();
        }
    }

    /// Whether the latest packet is acknowledged, or there has been none.
    pub fn is_acknowledged(&self) -> bool {
        self.unacknowledged.is_empty()
    }
}
