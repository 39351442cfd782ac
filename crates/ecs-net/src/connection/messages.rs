//! The channels, and what goes over them.

use crate::error::{NetErrorKind, Result};
use crate::replication::{Ack, DEFAULT_MAX_BYTES};
use renet::{ChannelConfig, ConnectionConfig, DefaultChannel, SendType};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use std::time::Duration;

/// From the server, short states. From a client, `Inputs`.
pub(super) const UNRELIABLE: u8 = 200;
/// From the server, long states. From a client, the reason why it refuses the server, as text.
pub(super) const RELIABLE: u8 = 201;

/// renet cuts a message into slices of 1,200 bytes, and loses an unreliable one with any slice. At 10% loss, 43% of
/// messages of this length arrive.
pub(super) const LONGEST_UNRELIABLE: usize = 8 * 1200;
/// Each message of a client repeats at most this many inputs, so that a loss needs no resend.
const REPEATED_INPUTS: usize = 32;
const LONGEST_INPUT: usize = 256;

/// The configuration for `RenetServer::new` and `RenetClient::new`.
///
/// It has renet's default channels, which are left to the game, and those numbered 200 and 201.
///
/// `RenetServer::new_local_client` swaps the two sides' limits, so such a client can't get a packet of over 9,600
/// bytes.
pub fn connection_config() -> ConnectionConfig {
    let channels = |unreliable_bytes, reliable_bytes| {
        let mut channels = DefaultChannel::config();
        // Shorter than many round trips. Some slices then go twice, but a long state waits less for a lost one.
        let reliable = SendType::ReliableOrdered { resend_time: Duration::from_millis(100) };
        channels.extend([
            ChannelConfig {
                channel_id: UNRELIABLE,
                max_memory_usage_bytes: unreliable_bytes,
                send_type: SendType::Unreliable,
            },
            ChannelConfig { channel_id: RELIABLE, max_memory_usage_bytes: reliable_bytes, send_type: reliable },
        ]);
        channels
    };
    ConnectionConfig {
        // renet keeps the slices of a message that lacks one for three seconds.
        server_channels_config: channels(4 << 20, DEFAULT_MAX_BYTES),
        client_channels_config: channels(2 << 20, 4 << 10),
        ..ConnectionConfig::default()
    }
}

/// A *state*: how many of the client's inputs the server has played, and then a packet.
pub(super) fn write_state(played_inputs: u64, packet: &[u8]) -> Vec<u8> {
    [&played_inputs.to_le_bytes(), packet].concat()
}

pub(super) fn read_state(state: &[u8]) -> Result<(u64, &[u8])> {
    let parts = state.split_first_chunk().map(|(&played_inputs, packet)| (u64::from_le_bytes(played_inputs), packet));
    parts.ok_or_else(|| NetErrorKind::Malformed.because("a message from the server is too short"))
}

#[derive(Serialize, Deserialize)]
struct InputsHeader {
    session: u32,
    ack: Option<Ack>,
    /// The number of the last input.
    last: u64,
    count: u8,
}

/// What a client sends in each tick.
pub(super) struct Inputs<I> {
    /// A random number of each `Client`, which tells the server that another has taken its id.
    pub session: u32,
    /// `None` until the client has a world.
    pub ack: Option<Ack>,
    /// Each with its number, from the oldest.
    pub inputs: Vec<(u64, I)>,
}

impl<'a, I: Serialize> Inputs<&'a I> {
    /// With the last of `pending`, whose numbers are consecutive.
    pub fn new(session: u32, ack: Option<Ack>, pending: impl ExactSizeIterator<Item = (u64, &'a I)>) -> Self {
        let too_old = pending.len().saturating_sub(REPEATED_INPUTS);
        Self { session, ack, inputs: pending.skip(too_old).collect() }
    }

    pub fn write(&self) -> Result<Vec<u8>> {
        let last = self.inputs.last().map_or(0, |(number, _)| *number);
        let header = InputsHeader { session: self.session, ack: self.ack, last, count: self.inputs.len() as u8 };
        let mut message = postcard::to_allocvec(&header).expect("a header can be written to memory");
        self.inputs.iter().try_for_each(|(_, input)| append_input(input, &mut message))?;
        Ok(message)
    }
}

pub(super) fn append_input(input: &impl Serialize, message: &mut Vec<u8>) -> Result<()> {
    let unfit = |error| format!("an input must take at most {LONGEST_INPUT} bytes in postcard: {error}");
    let buffer = &mut [0; LONGEST_INPUT];
    message
        .extend_from_slice(postcard::to_slice(input, buffer).map_err(|it| NetErrorKind::TooLarge.because(unfit(it)))?);
    Ok(())
}

impl<I: DeserializeOwned> Inputs<I> {
    pub fn read(message: &[u8]) -> Option<Self> {
        let (InputsHeader { session, ack, last, count }, mut rest) = postcard::take_from_bytes(message).ok()?;
        let before = last.checked_sub(count.into()).filter(|_| usize::from(count) <= REPEATED_INPUTS)?;
        let mut inputs = Vec::new();
        for number in before..last {
            // The limit on its length also bounds how deeply a recursive input nests.
            let own = &rest[..rest.len().min(LONGEST_INPUT)];
            let (input, unread) = postcard::take_from_bytes(own).ok()?;
            rest = &rest[own.len() - unread.len()..];
            inputs.push((number + 1, input));
        }
        rest.is_empty().then_some(Self { session, ack, inputs })
    }
}
