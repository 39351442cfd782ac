//! `Server` and `Client` over renet's connections in memory.

use crate::assert_fails;
use crate::game::{self, Position, Ship, Spark, registry};
use ecs_runtime::net::renet::{RenetClient, RenetServer};
use ecs_runtime::net::{Client, ClientEvent, Correction, Server, connection_config};
use ecs_runtime::prelude::*;
use std::time::Duration;

const TICK: Duration = Duration::from_millis(16);

struct Host {
    renet: RenetServer,
    server: Server<i8>,
    game: Runtime,
}

struct Guest {
    id: u64,
    renet: RenetClient,
    client: Client<i8>,
    game: Runtime,
}

impl Host {
    fn new() -> Self {
        Self { renet: RenetServer::new(connection_config()), server: Server::new(&registry()), game: game::runtime() }
    }

    fn admit(&mut self, id: u64, registry: &Registry) -> Guest {
        self.renet.add_connection(id);
        let mut renet = RenetClient::new(connection_config());
        renet.set_connected();
        let mut guest = Guest { id, renet, client: Client::new(registry, game::steer), game: game::runtime() };
        guest.update(self, 0, || true).unwrap();
        guest
    }

    /// Returns the bytes sent.
    fn tick(&mut self) -> usize {
        self.renet.update(TICK);
        self.server.next_inputs().into_iter().for_each(|(_, input)| game::steer(self.game.world_mut(), input));
        self.game.tick().unwrap();
        self.server.send(&mut self.renet, self.game.world_mut()).unwrap()
    }

    fn receive(&mut self) -> Vec<ClientEvent> {
        self.server.receive(&mut self.renet)
    }
}

impl Guest {
    fn update(
        &mut self,
        host: &mut Host,
        input: i8,
        mut arrives: impl FnMut() -> bool,
    ) -> Result<Option<Correction>, NetError> {
        self.renet.update(TICK);
        let down = host.renet.get_packets_to_send(self.id).unwrap();
        down.iter().filter(|_| arrives()).for_each(|packet| self.renet.process_packet(packet));
        let correction = self.client.update(&mut self.renet, &mut self.game, input);
        for packet in self.renet.get_packets_to_send().iter().filter(|_| arrives()) {
            host.renet.process_packet_from(packet, self.id).unwrap();
        }
        correction
    }
}

#[test]
fn a_late_joiner_gets_a_world_of_hundreds_of_datagrams_through_loss_and_then_predicts_it() {
    let (mut host, mut rng) = (Host::new(), fastrand::Rng::with_seed(4));
    host.game.world_mut().spawn_batch((0..20_000).map(|x| Position { x: x as f32, y: 0.0 }));
    (0..20).for_each(|_| assert_eq!(host.tick(), 0));
    let mut guest = host.admit(9, &registry());
    assert_eq!(host.receive(), [ClientEvent::Joined(9)]);

    let (mut sent, mut corrections) = (Vec::new(), Vec::new());
    for tick in 0..200 {
        sent.push(host.tick());
        corrections.extend(guest.update(&mut host, game::input(tick), || rng.u8(..10) > 0).unwrap());
        assert_eq!(host.receive(), []);
    }
    assert!(sent[0] > 240_000 && sent[1] == 0 && sent[1..].iter().all(|&bytes| bytes < 1000), "{sent:?}");
    assert_eq!(corrections[0], Correction::Joined);
    assert_eq!(corrections[corrections.len() - 20..], [Correction::Confirmed; 20]);
    assert!(guest.client.replica().world().query::<&Spark>().count() > 0, "the inputs reached the server");

    host.renet.remove_connection(9);
    assert_eq!(host.receive(), [ClientEvent::Left(9)]);
}

#[test]
fn a_connection_is_sent_nothing_until_its_client_speaks() {
    let mut host = Host::new();
    host.renet.add_connection(1);
    assert_eq!((host.receive(), host.tick()), (vec![], 0));
}

#[test]
fn what_a_client_sees_is_set_before_its_first_packet() {
    let mut host = Host::new();
    host.game.world_mut().spawn(Position { x: 0.0, y: 0.0 });
    let mut guests = [1, 2, 3].map(|id| host.admit(id, &registry()));
    assert_eq!(host.tick(), 0, "nothing is sent to a client that `receive` has yet to report");
    assert_eq!(host.receive(), [1, 2, 3].map(ClientEvent::Joined));
    host.server.replicator_mut(1).unwrap().set_visible_by_components(|entity| entity.contains::<Ship>());
    assert!(host.server.share_visibility(2, 1) && !host.server.share_visibility(2, 4));
    host.tick();
    guests.iter_mut().for_each(|guest| _ = guest.update(&mut host, 0, || true).unwrap());
    assert_eq!(guests.each_ref().map(|guest| guest.game.world().len()), [1, 1, 2]);
}

#[test]
fn both_sides_learn_why_another_registry_is_refused() {
    let (mut host, mut other) = (Host::new(), registry());
    let mut guest = host.admit(1, other.component::<Spark>("spark").version(3));
    host.receive();
    host.tick();
    assert_fails(guest.update(&mut host, 0, || true), NetErrorKind::Incompatible, "`spark` has version 1");
    let events = host.receive();
    assert!(matches!(&events[..], [ClientEvent::Refused(1, why), ClientEvent::Left(1)] if why.contains("version 1")));
    assert!(!host.renet.is_connected(1));
}

#[test]
fn a_client_that_sends_nonsense_is_refused_alone() {
    let mut rng = fastrand::Rng::with_seed(5);
    let (mut host, mut refused) = (Host::new(), 0);
    let mut honest = host.admit(0, &registry());
    for id in 1..200 {
        let mut hostile = host.admit(id, &registry());
        let message = Vec::from_iter((0..rng.usize(..12)).map(|_| [0, 1, 0xFF, rng.u8(..)][rng.usize(..4)]));
        hostile.renet.send_message(200, message);
        hostile.update(&mut host, 0, || true).unwrap();
        refused += host.receive().iter().filter(|event| matches!(event, ClientEvent::Refused(..))).count();
        host.renet.remove_connection(id);
        host.tick();
        assert!(honest.update(&mut host, 0, || true).unwrap().is_some());
    }
    assert!(refused > 150, "{refused}");
}

#[test]
fn a_burst_of_inputs_leaves_a_short_queue_and_a_late_input_is_held() {
    let mut host = Host::new();
    let mut guest = host.admit(1, &registry());
    host.receive();
    host.tick();
    assert_eq!(host.server.next_inputs(), []);
    (1..=20).for_each(|input| _ = guest.update(&mut host, input, || true).unwrap());
    host.receive();
    let played = Vec::from_iter((0..10).map(|_| *host.server.next_inputs()[0].1));
    assert_eq!(played, [13, 14, 15, 16, 17, 18, 19, 20, 20, 20]);
}

#[test]
fn a_client_that_comes_back_under_its_id_at_once_joins_anew() {
    let mut host = Host::new();
    for events in [vec![ClientEvent::Joined(1)], vec![ClientEvent::Left(1), ClientEvent::Joined(1)]] {
        let mut guest = host.admit(1, &registry());
        assert_eq!(host.receive(), events);
        for _ in 0..5 {
            host.tick();
            assert!(guest.update(&mut host, 1, || true).unwrap().is_some());
            host.receive();
        }
        host.renet.remove_connection(1);
        guest.renet.disconnect();
        assert_fails(guest.client.update(&mut guest.renet, &mut guest.game, 0), NetErrorKind::Disconnected, "ended");
    }
}

#[test]
fn an_input_that_is_too_long_is_refused_and_holds_up_no_other() {
    let (mut host, mut server) = (Host::new(), Server::<String>::new(&registry()));
    let Guest { mut renet, mut game, .. } = host.admit(1, &registry());
    host.receive();
    let mut client = Client::new(&registry(), |_, _: &String| {});
    let mut say = |text: &str| {
        let result = client.update(&mut renet, &mut game, text.into());
        renet.get_packets_to_send().iter().for_each(|it| host.renet.process_packet_from(it, 1).unwrap());
        server.receive(&mut host.renet);
        let heard = server.next_inputs().first().map(|(_, text)| text.to_string());
        server.send(&mut host.renet, host.game.world_mut()).unwrap();
        host.renet.get_packets_to_send(1).unwrap().iter().for_each(|it| renet.process_packet(it));
        result.map(|_| heard)
    };
    assert_eq!([say("a").unwrap(), say("b").unwrap()], [None, Some("b".into())]);
    assert_fails(say(&"x".repeat(300)), NetErrorKind::TooLarge, "at most 256 bytes");
    assert_eq!(say("c").unwrap(), Some("c".into()));
}
