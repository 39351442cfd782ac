//! `Player`: one client, with its own game and a script in place of a keyboard.

use super::super::rng::Rng;
use super::relay::{Relay, bind};
use anyhow::{Result, ensure};
use ecs_runtime::net::renet::RenetClient;
use ecs_runtime::net::{Client, Correction, connection_config};
use ecs_runtime::prelude::*;
use renet_netcode::{ClientAuthentication, NetcodeClientTransport};
use space_game::{Game, Input, Map};
use std::collections::BTreeMap;
use std::time::{Duration, Instant};

pub const PROTOCOL: u64 = 1;
pub const TICK: Duration = Duration::from_nanos(1_000_000_000 / 60);
const TICKS_PER_KEYSTROKE: usize = 30;

pub struct Player {
    number: u8,
    game: Runtime,
    client: Client<Input>,
    renet: RenetClient,
    transport: NetcodeClientTransport,
    pub relay: Relay,
    pub tally: Tally,
}

#[derive(Default)]
pub struct Tally {
    /// How often a newer world came from the server.
    pub states: u64,
    pub mispredictions: u64,
    pub replayed_ticks: u64,
    /// Whether the latest of the `states` had been predicted exactly.
    pub was_last_exact: bool,
    /// In `Client::update`.
    pub time: Duration,
}

impl Player {
    pub fn join(number: u8, relay: Relay, registry: &Registry, executor: Executor) -> Result<Self> {
        let (client_id, server_addr) = (number.into(), relay.address()?);
        let authentication =
            ClientAuthentication::Unsecure { protocol_id: PROTOCOL, client_id, server_addr, user_data: None };
        // The server's map replaces this one.
        let mut game = Game::empty(Map { size: 1.0, seed: 0 })?.into_runtime();
        game.set_executor(executor);
        Ok(Self {
            number,
            game,
            client: Client::new(registry, move |world, &input| space_game::play(world, number, input)),
            renet: RenetClient::new(connection_config()),
            transport: NetcodeClientTransport::new(Duration::ZERO, authentication, bind()?)?,
            relay,
            tally: Tally::default(),
        })
    }

    /// Plays one tick with the keys of `script_tick`, and checks any new world against the server's `fingerprints`.
    pub fn step(&mut self, script_tick: usize, fingerprints: &BTreeMap<u64, u64>) -> Result<()> {
        self.relay.pass_down()?;
        self.renet.update(TICK);
        self.transport.update(TICK, &mut self.renet)?;
        if self.renet.is_connected() {
            let (start, input) = (Instant::now(), self.keys(script_tick));
            let correction = self.client.update(&mut self.renet, &mut self.game, input)?;
            self.tally.time += start.elapsed();
            correction.map_or(Ok(()), |correction| self.check(correction, fingerprints))?;
            self.transport.send_packets(&mut self.renet)?;
        }
        Ok(self.relay.pass_up()?)
    }

    /// The tick of the newest world that has come, or 0.
    pub fn confirmed_tick(&self) -> u64 {
        self.client.replica().world().get_resource().map_or(0, Time::tick)
    }

    fn keys(&self, tick: usize) -> Input {
        let bits = Rng::new(((tick / TICKS_PER_KEYSTROKE) as u64) << 8 | u64::from(self.number)).u64();
        Input { thrust: bits & 3 != 0, left: bits & 4 != 0, right: bits & 8 != 0, fire: bits & 16 != 0 }
    }

    fn check(&mut self, correction: Correction, fingerprints: &BTreeMap<u64, u64>) -> Result<()> {
        let (tick, fingerprint) = (self.confirmed_tick(), self.client.replica_mut().fingerprint()?);
        ensure!(fingerprints.get(&tick) == Some(&fingerprint), "its world at tick {tick} is not the server's");
        self.tally.states += 1;
        self.tally.was_last_exact = correction == Correction::Confirmed;
        if let Correction::Mispredicted { replayed_ticks } = correction {
            self.tally.mispredictions += 1;
            self.tally.replayed_ticks += replayed_ticks as u64;
        }
        Ok(())
    }
}
