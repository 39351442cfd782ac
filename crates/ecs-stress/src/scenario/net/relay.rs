//! `Relay`: a socket between one client and the server, which delays and loses datagrams.

use super::super::rng::Rng;
use std::collections::VecDeque;
use std::io::{self, ErrorKind};
use std::net::{Ipv4Addr, SocketAddr, UdpSocket};

/// A socket on a free port of the loopback interface.
pub fn bind() -> io::Result<UdpSocket> {
    let socket = UdpSocket::bind((Ipv4Addr::LOCALHOST, 0))?;
    socket.set_nonblocking(true).map(|()| socket)
}

pub struct Relay {
    socket: UdpSocket,
    server: SocketAddr,
    /// Whoever else has first sent something.
    client: Option<SocketAddr>,
    loss_percent: u32,
    rng: Rng,
    pub down: Lane,
    pub up: Lane,
}

/// One direction.
pub struct Lane {
    /// What was sent in each of the last few ticks, from the oldest. The last is for this tick.
    in_flight: VecDeque<Vec<Vec<u8>>>,
    pub bytes: u64,
    pub lost: u64,
}

impl Relay {
    pub fn new(server: SocketAddr, lag_ticks: usize, loss_percent: u32, seed: u64) -> io::Result<Self> {
        let [down, up] =
            [(); 2].map(|()| Lane { in_flight: vec![Vec::new(); lag_ticks + 1].into(), bytes: 0, lost: 0 });
        Ok(Self { socket: bind()?, server, client: None, loss_percent, rng: Rng::new(seed), down, up })
    }

    pub fn address(&self) -> io::Result<SocketAddr> {
        self.socket.local_addr()
    }

    /// Call once in each tick, after the server has sent.
    pub fn pass_down(&mut self) -> io::Result<()> {
        self.receive()?;
        self.down.pass(&self.socket, self.client)
    }

    /// Call once in each tick, after the client has sent.
    pub fn pass_up(&mut self) -> io::Result<()> {
        self.receive()?;
        self.up.pass(&self.socket, Some(self.server))
    }

    fn receive(&mut self) -> io::Result<()> {
        let mut buffer = [0; 2048];
        loop {
            let (len, sender) = match self.socket.recv_from(&mut buffer) {
                Err(error) if error.kind() == ErrorKind::WouldBlock => return Ok(()),
                received => received?,
            };
            let lane = match sender {
                _ if sender == self.server => &mut self.down,
                _ if sender == *self.client.get_or_insert(sender) => &mut self.up,
                _ => continue,
            };
            lane.bytes += len as u64;
            match self.rng.within(0..100) < self.loss_percent {
                true => lane.lost += 1,
                false => lane.in_flight.back_mut().expect("it has this tick").push(buffer[..len].into()),
            }
        }
    }
}

impl Lane {
    fn pass(&mut self, socket: &UdpSocket, receiver: Option<SocketAddr>) -> io::Result<()> {
        self.in_flight.rotate_left(1);
        let due = self.in_flight.back_mut().expect("it has this tick").drain(..);
        due.zip(receiver.iter().cycle())
            .try_for_each(|(datagram, receiver)| socket.send_to(&datagram, receiver).map(drop))
    }
}
