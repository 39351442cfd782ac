//! No messages from a client make a server panic, or give it more than one input in a tick.

#![no_main]

use ecs_runtime::net::renet::RenetServer;
use ecs_runtime::net::{Server, connection_config};
use ecs_runtime::prelude::*;

libfuzzer_sys::fuzz_target!(|messages: Vec<(bool, Vec<u8>)>| {
    let (mut renet, mut world) = (RenetServer::new(connection_config()), World::new());
    let (mut server, mut client) =
        (Server::<(String, Vec<Option<u32>>)>::new(&Registry::new()), renet.new_local_client(1));
    for (is_reliable, message) in messages {
        client.send_message(200 + u8::from(is_reliable), message);
        _ = renet.process_local_client(1, &mut client);
        server.receive(&mut renet);
        assert!(server.next_inputs().len() <= 1);
        server.send(&mut renet, &mut world).unwrap();
    }
});
