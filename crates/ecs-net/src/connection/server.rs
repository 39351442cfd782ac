//! `Server`: a replicator and a queue of inputs for each client of a `RenetServer`.

use super::messages::{Inputs, LONGEST_UNRELIABLE, RELIABLE, UNRELIABLE, write_state};
use crate::error::{NetError, NetErrorKind, Result};
use crate::replication::Replicator;
use ecs_core::World;
use ecs_save::Registry;
use renet::{ClientId, RenetServer};
use serde::de::DeserializeOwned;
use std::collections::{BTreeMap, VecDeque};
use std::{fmt, iter};

/// A client's inputs wait for their ticks, which evens out jitter. Beyond this many the oldest are dropped, so that a
/// burst leaves no lasting delay.
const MAX_WAITING_INPUTS: usize = 8;

/// Serves one world to the [`Client`](crate::Client)s of a `RenetServer`. Each client's input is an `I`.
///
/// In each tick call [`receive`](Self::receive), put the [`next_inputs`](Self::next_inputs) into the world, run the
/// tick, and call [`send`](Self::send).
pub struct Server<I> {
    registry: Registry,
    clients: BTreeMap<ClientId, Connection<I>>,
}

/// What has happened to a client of a [`Server`].
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ClientEvent {
    /// Its first message has come, and it has been sent nothing yet. This is the time to limit what it sees.
    Joined(ClientId),
    /// It has gone.
    Left(ClientId),
    /// It has another registry or release, or sent what can't be read. It is disconnected, and `Left` follows if it had
    /// joined. The reason may be the client's own words.
    Refused(ClientId, String),
}

struct Connection<I> {
    session: u32,
    replicator: Replicator,
    /// Each with its number, from the oldest.
    waiting: VecDeque<(u64, I)>,
    /// The latest input that was played, with its number.
    played: Option<(u64, I)>,
    /// Whether a long state is on its way. No other is sent until it is acknowledged.
    is_busy: bool,
}

impl<I: DeserializeOwned> Server<I> {
    /// A server that replicates all that `registry` saves.
    pub fn new(registry: &Registry) -> Self {
        Self { registry: registry.clone(), clients: BTreeMap::new() }
    }

    /// Takes in what the clients have sent, and returns who has come and gone. It leaves renet's own events alone.
    pub fn receive(&mut self, renet: &mut RenetServer) -> Vec<ClientEvent> {
        let (mut events, mut ids) = (Vec::new(), renet.clients_id());
        ids.sort_unstable();
        for id in ids {
            if let Err(reason) = self.receive_from(renet, id, &mut events) {
                renet.disconnect(id);
                events.push(ClientEvent::Refused(id, reason));
            }
        }
        let gone = self.clients.extract_if(.., |&id, _| !renet.is_connected(id));
        events.extend(gone.map(|(id, _)| ClientEvent::Left(id)));
        events
    }

    /// An error is the reason to refuse the client.
    fn receive_from(
        &mut self,
        renet: &mut RenetServer,
        id: ClientId,
        events: &mut Vec<ClientEvent>,
    ) -> Result<(), String> {
        if let Some(reason) = renet.receive_message(id, RELIABLE) {
            return Err(String::from_utf8_lossy(&reason).replace(char::is_control, " "));
        }
        let messages = iter::from_fn(|| renet.receive_message(id, UNRELIABLE)).map(|message| Inputs::read(&message));
        let unreadable = "its inputs can't be read; use the same release and type of input on both sides";
        let messages = messages.collect::<Option<Vec<Inputs<I>>>>().ok_or(unreadable)?;
        // A client joins by its first message. `renet_netcode` repeats a lost end of its handshake only while nothing
        // else is sent, so states that came earlier could keep the client from ever connecting.
        let Some(session) = messages.last().map(|message| message.session) else { return Ok(()) };
        if self.clients.get(&id).is_some_and(|connection| connection.session != session) {
            self.clients.remove(&id);
            events.push(ClientEvent::Left(id));
        }
        let connection = self.clients.entry(id).or_insert_with(|| {
            events.push(ClientEvent::Joined(id));
            let replicator = Replicator::new(&self.registry);
            Connection { session, replicator, waiting: VecDeque::new(), played: None, is_busy: false }
        });
        messages.into_iter().filter(|message| message.session == session).for_each(|it| connection.receive(it));
        Ok(())
    }

    /// The input of each client for the coming tick, by ascending id. Call it once in each tick.
    ///
    /// A client whose next input is late holds its last. One that has sent none yet is left out.
    pub fn next_inputs(&mut self) -> Vec<(ClientId, &I)> {
        for connection in self.clients.values_mut() {
            connection.played = connection.waiting.pop_front().or(connection.played.take());
        }
        self.clients.iter().filter_map(|(&id, connection)| Some((id, &connection.played.as_ref()?.1))).collect()
    }

    /// Sends each client what has changed, and returns the number of bytes.
    ///
    /// A packet of over 9,600 bytes goes by a reliable channel, and its client gets no other until it has arrived. An
    /// error for one client keeps nothing from the others.
    pub fn send(&mut self, renet: &mut RenetServer, world: &mut World) -> Result<usize, NetError> {
        let sent = Vec::from_iter(self.clients.iter_mut().map(|(&id, connection)| connection.send(renet, id, world)));
        sent.into_iter().sum()
    }

    /// The replicator of a client that has joined, to set what it sees.
    pub fn replicator_mut(&mut self, client: ClientId) -> Option<&mut Replicator> {
        Some(&mut self.clients.get_mut(&client)?.replicator)
    }

    /// Calls [`Replicator::share_visibility`] for two clients. Returns false unless both have joined.
    pub fn share_visibility(&mut self, client: ClientId, teammate: ClientId) -> bool {
        let Some(mut own) = self.clients.remove(&client) else { return false };
        let shared = self.clients.get(&teammate).map(|other| _ = own.replicator.share_visibility(&other.replicator));
        self.clients.insert(client, own);
        shared.is_some() || client == teammate
    }
}

impl<I> Connection<I> {
    fn receive(&mut self, Inputs { ack, inputs, .. }: Inputs<I>) {
        ack.into_iter().for_each(|ack| self.replicator.acknowledge(ack));
        let newest = self.waiting.back().or(self.played.as_ref()).map_or(0, |(number, _)| *number);
        self.waiting.extend(inputs.into_iter().filter(|(number, _)| *number > newest));
        self.waiting.drain(..self.waiting.len().saturating_sub(MAX_WAITING_INPUTS));
    }

    fn send(&mut self, renet: &mut RenetServer, id: ClientId, world: &mut World) -> Result<usize> {
        if self.is_busy && !self.replicator.is_acknowledged() {
            return Ok(0);
        }
        let played_inputs = self.played.as_ref().map_or(0, |(number, _)| *number);
        let state = write_state(played_inputs, &self.replicator.encode(world)?);
        let len = state.len();
        self.is_busy = len > LONGEST_UNRELIABLE;
        if self.is_busy && renet.is_connected(id) && !renet.can_send_message(id, RELIABLE, len) {
            renet.disconnect(id);
            return Err(NetErrorKind::TooLarge.because(format!(
                "client {id} was disconnected, since its packet of {len} bytes is over the `max_memory_usage_bytes` of \
                 channel {RELIABLE}; hide more of the world, or raise that on both sides"
            )));
        }
        renet.send_message(id, if self.is_busy { RELIABLE } else { UNRELIABLE }, state);
        Ok(len)
    }
}

impl<I> fmt::Debug for Server<I> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Server").field("clients", &self.clients.keys()).finish_non_exhaustive()
    }
}
