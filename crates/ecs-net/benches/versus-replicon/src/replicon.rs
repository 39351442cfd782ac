use crate::{Case, Tick, timed};
use bevy::prelude::*;
use bevy::state::app::StatesPlugin;
use bevy_replicon::prelude::*;
use bevy_replicon::test_app::ServerTestAppExt;
use serde::{Deserialize, Serialize};

#[derive(Component, Serialize, Deserialize)]
struct Position([f32; 2]);
#[derive(Component, Serialize, Deserialize)]
struct Velocity([f32; 2]);
#[derive(Component, Serialize, Deserialize)]
struct Health(u32);

pub struct Replicon {
    server: App,
    clients: Vec<App>,
    entities: Vec<Entity>,
}

/// An app that replicates in every update.
fn app() -> App {
    let mut app = App::new();
    app.add_plugins((MinimalPlugins, StatesPlugin, RepliconPlugins.set(ServerPlugin::new(PostUpdate))));
    app.replicate::<Position>().replicate::<Velocity>().replicate::<Health>().finish();
    app
}

impl Replicon {
    pub fn new(entities: usize, clients: usize) -> Self {
        let (mut server, mut clients) = (app(), Vec::from_iter((0..clients).map(|_| app())));
        clients.iter_mut().for_each(|client| server.connect_client(client));
        let body = |number| (Replicated, Position([0.0; 2]), Velocity([1.0; 2]), Health(number as u32));
        let entities = server.world_mut().spawn_batch((0..entities).map(body)).collect();
        Self { server, clients, entities }
    }
}

impl Case for Replicon {
    fn tick(&mut self, changed: &[usize], value: f32) -> Tick {
        let Self { server: app, clients, entities } = self;
        let (server, ()) = timed(|| {
            changed.iter().for_each(|&it| app.world_mut().get_mut::<Position>(entities[it]).unwrap().0 = [value; 2]);
            app.update();
        });
        let mut bytes = 0;
        app.world_mut().resource_mut::<ServerMessages>().retain_sent(|(.., message)| {
            bytes += message.len();
            true
        });
        let mut times = Vec::new();
        for client in clients.iter_mut() {
            app.exchange_with_client(client);
            times.push(timed(|| client.update()).0);
            app.exchange_with_client(client);
        }

        let world = clients[0].world_mut();
        let updated = world.query::<&Position>().iter(world).filter(|position| position.0 == [value; 2]).count();
        assert_eq!(updated, changed.len());
        Tick { server, client: times[0], bytes: bytes / clients.len() }
    }
}
