//! A UDP socket on the loopback interface that is as slow as a real network.

use ecs_runtime::net::ggrs::{Message, NonBlockingSocket};
use std::collections::VecDeque;
use std::io;
use std::net::{Ipv4Addr, SocketAddr, UdpSocket};

/// It counts its delay in polls, of which a session makes one a frame, so the lag is the same on any machine.
pub struct SlowLink {
    socket: UdpSocket,
    /// What arrived in each of the last few polls, oldest first.
    in_flight: VecDeque<Vec<(SocketAddr, Message)>>,
}

impl SlowLink {
    /// Binds a free port.
    pub fn bind(delay_frames: usize) -> io::Result<Self> {
        let socket = UdpSocket::bind((Ipv4Addr::LOCALHOST, 0))?;
        socket.set_nonblocking(true)?;
        Ok(Self { socket, in_flight: vec![Vec::new(); delay_frames].into() })
    }

    pub fn address(&self) -> io::Result<SocketAddr> {
        self.socket.local_addr()
    }
}

/// A packet that can't be sent or read is a lost packet, which the session sends again.
impl NonBlockingSocket<SocketAddr> for SlowLink {
    fn send_to(&mut self, message: &Message, address: &SocketAddr) {
        let packet = bincode::serialize(message).expect("a message is plain data");
        _ = self.socket.send_to(&packet, address);
    }

    fn receive_all_messages(&mut self) -> Vec<(SocketAddr, Message)> {
        let (mut packet, mut arrived) = ([0; 4096], Vec::new());
        while let Ok((length, sender)) = self.socket.recv_from(&mut packet) {
            arrived.extend(bincode::deserialize(&packet[..length]).map(|message| (sender, message)));
        }
        self.in_flight.push_back(arrived);
        self.in_flight.pop_front().unwrap_or_default()
    }
}
