//! The space game on a server, with predicting clients over loopback UDP. A frame is the server's; the clients and the
//! network run between frames. All go by the count of ticks and not by the clock, so the lag is the same on any
//! machine.

mod player;
mod relay;

use super::space::Space;
use super::{Kind, Scenario};
use crate::cli::Options;
use anyhow::{Context, Result, bail};
use ecs_runtime::net::renet::RenetServer;
use ecs_runtime::net::{ClientEvent, Server, connection_config};
use ecs_runtime::prelude::*;
use player::{PROTOCOL, Player, TICK};
use relay::{Relay, bind};
use renet_netcode::{NetcodeServerTransport, ServerAuthentication, ServerConfig};
use space_game::Input;
use std::collections::BTreeMap;
use std::time::{Duration, Instant};

/// The entry in the list of scenarios.
pub const KIND: Kind = Kind {
    name: "net",
    about: "The space game on a server, with predicting clients over loopback UDP",
    default_entities: 1_000,
    bytes_per_entity: 1_200,
    create: || Box::<Net>::default(),
};

/// A client's replica, its game, and its checkpoints of up to 120 ticks.
pub const BYTES_PER_CLIENT_AND_ENTITY: u64 = 16_000;

#[derive(Default)]
struct Net(Option<Session>);

struct Session {
    registry: Registry,
    server: Server<Input>,
    renet: RenetServer,
    transport: NetcodeServerTransport,
    players: Vec<Player>,
    /// The server's, by tick, as far back as a client may still need them.
    fingerprints: BTreeMap<u64, u64>,
    ticks: usize,
    /// From this tick on, the players hold their keys.
    calm_from: usize,
    state_bytes: usize,
    encoding: Duration,
}

impl Net {
    fn session(&mut self) -> &mut Session {
        self.0.as_mut().expect("`prepare` comes first")
    }
}

impl Scenario for Net {
    fn start(&self, entities: usize, seed: u64) -> Result<Runtime> {
        Space.start(entities, seed)
    }

    fn prepare(&mut self, options: &Options) -> Result<()> {
        let (registry, socket) = (self.registry(), bind()?);
        let (address, lag_ticks) = (socket.local_addr()?, (options.lag() * 60).div_ceil(1000));
        let join = |number| {
            let relay = Relay::new(address, lag_ticks, options.loss(), options.seed.wrapping_add(number as u64))?;
            Player::join(number as u8, relay, &registry, options.executor.into())
        };
        let config = ServerConfig {
            current_time: Duration::ZERO,
            max_clients: options.clients(),
            protocol_id: PROTOCOL,
            public_addresses: vec![address],
            authentication: ServerAuthentication::Unsecure,
        };
        self.0 = Some(Session {
            server: Server::new(&registry),
            renet: RenetServer::new(connection_config()),
            transport: NetcodeServerTransport::new(config, socket)?,
            players: (0..options.clients()).map(join).collect::<Result<_>>().context("can't start the clients")?,
            registry,
            fingerprints: BTreeMap::new(),
            ticks: 0,
            calm_from: options.ticks / 4 * 3,
            state_bytes: 0,
            encoding: Duration::ZERO,
        });
        Ok(())
    }

    fn registry(&self) -> Registry {
        Space.registry()
    }

    fn check_loaded(&self, world: &World) -> Result<()> {
        Space.check_loaded(world)
    }

    fn frame(&mut self, runtime: &mut Runtime) -> Result<()> {
        let Session { registry, server, renet, transport, fingerprints, state_bytes, encoding, .. } = self.session();
        renet.update(TICK);
        transport.update(TICK, renet)?;
        while renet.get_event().is_some() {}
        for event in server.receive(renet) {
            if let ClientEvent::Refused(client, reason) = event {
                bail!("client {client} was refused: {reason}");
            }
        }
        for (client, &input) in server.next_inputs() {
            space_game::play(runtime.world_mut(), client as u8, input);
        }
        runtime.tick()?;

        let (start, world) = (Instant::now(), runtime.world_mut());
        *state_bytes += server.send(renet, world)?;
        *encoding += start.elapsed();
        transport.send_packets(renet);
        fingerprints.insert(world.resource::<Time>().tick(), registry.fingerprint(world)?);
        Ok(())
    }

    fn verify(&mut self, _world: &World) -> Result<()> {
        let Session { players, fingerprints, ticks, calm_from, .. } = self.session();
        for (number, player) in players.iter_mut().enumerate() {
            player.step((*ticks).min(*calm_from), fingerprints).with_context(|| format!("client {number} failed"))?;
        }
        *fingerprints = fingerprints.split_off(&players.iter().map(Player::confirmed_tick).min().unwrap_or(0));
        *ticks += 1;
        Ok(())
    }

    fn counters(&self, _world: &World) -> Vec<(&'static str, u64)> {
        let Some(Session { players, ticks, state_bytes, encoding, .. }) = &self.0 else { return Vec::new() };
        let total = |count: fn(&Player) -> u64| players.iter().map(count).sum::<u64>();
        let (ticks, states) = (*ticks as u64, total(|it| it.tally.states));
        let per_client_and_tick = |total: u64| total / (ticks * players.len() as u64);
        vec![
            ("clients", players.len() as u64),
            ("states", states),
            ("state_bytes", *state_bytes as u64),
            ("udp_bytes_down_per_tick", per_client_and_tick(total(|it| it.relay.down.bytes))),
            ("udp_bytes_up_per_tick", per_client_and_tick(total(|it| it.relay.up.bytes))),
            ("lost_datagrams", total(|it| it.relay.down.lost + it.relay.up.lost)),
            ("encode_us_per_tick", encoding.as_micros() as u64 / ticks),
            ("client_us_per_tick", per_client_and_tick(total(|it| it.tally.time.as_micros() as u64))),
            ("mispredictions", total(|it| it.tally.mispredictions)),
            ("replayed_ticks", total(|it| it.tally.replayed_ticks)),
            ("converged_clients", total(|it| it.tally.was_last_exact.into())),
        ]
    }
}
