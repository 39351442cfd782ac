use crate::{Case, Tick, timed};
use ecs_core::{ChildOf, Component, Entity, World};
use ecs_net::{Replica, Replicator};
use ecs_save::Registry;
use serde::{Deserialize, Serialize};

#[derive(Component, Serialize, Deserialize)]
struct Position([f32; 2]);
#[derive(Component, Serialize, Deserialize)]
struct Velocity([f32; 2]);
#[derive(Component, Serialize, Deserialize)]
struct Health(u32);

#[derive(Clone, Copy, PartialEq)]
pub enum Load {
    Plain,
    /// Each of the two rules hides the half of the entities whose health is odd.
    RuleByWorld,
    RuleByComponents,
    /// Nine in ten entities are children. In each tick, 100 more are spawned and 100 despawned.
    Churn,
}

pub struct Ours {
    world: World,
    entities: Vec<Entity>,
    spawned: Vec<Entity>,
    load: Load,
    replicators: Vec<Replicator>,
    /// All clients get the same bytes, so one replica gives the `Ack` for all.
    replica: Replica,
}

fn body(number: usize) -> (Position, Velocity, Health) {
    (Position([0.0; 2]), Velocity([1.0; 2]), Health(number as u32))
}

impl Ours {
    pub fn new(entities: usize, clients: usize, load: Load) -> Self {
        let mut registry = Registry::new();
        registry.component::<Position>("position").component::<Velocity>("velocity").component::<Health>("health");
        let mut world = World::new();
        let entities = world.spawn_batch((0..entities).map(body));
        for family in entities.chunks(10).filter(|_| load == Load::Churn) {
            family[1..].iter().for_each(|&child| world.insert(child, ChildOf(family[0])).unwrap());
        }

        let mut replicators = Vec::from_iter((0..clients).map(|_| Replicator::new(&registry)));
        let (first, others) = replicators.split_first_mut().unwrap();
        let is_even = |health: Option<&Health>| health.is_some_and(|health| health.0.is_multiple_of(2));
        match load {
            Load::RuleByWorld => _ = first.set_visible(move |world, entity| is_even(world.get(entity))),
            Load::RuleByComponents => _ = first.set_visible_by_components(move |entity| is_even(entity.get())),
            Load::Plain | Load::Churn => {}
        }
        others.iter_mut().for_each(|other| _ = other.share_visibility(first));
        Self { world, entities, spawned: Vec::new(), load, replicators, replica: Replica::new(&registry) }
    }
}

impl Case for Ours {
    fn tick(&mut self, changed: &[usize], value: f32) -> Tick {
        let Self { world, entities, spawned, replicators, replica, .. } = self;
        let (server, packets) = timed(|| {
            changed.iter().for_each(|&it| world.get_mut::<Position>(entities[it]).unwrap().0 = [value; 2]);
            if self.load == Load::Churn {
                spawned.drain(..).for_each(|child| world.despawn(child).unwrap());
                spawned.extend(changed[..100].iter().map(|&it| world.spawn((body(it), ChildOf(entities[it])))));
            }
            Vec::from_iter(replicators.iter_mut().map(|replicator| replicator.encode(world).unwrap()))
        });
        let (client, ack) = timed(|| replica.receive(&packets[0]).unwrap());
        let (acknowledging, ()) = timed(|| replicators.iter_mut().for_each(|it| it.acknowledge(ack)));

        assert!(replicators.iter().all(Replicator::is_acknowledged));
        let even = changed.iter().filter(|number| number.is_multiple_of(2));
        assert!(even.map(|&it| replica.world().get::<Position>(entities[it])).all(|it| it.unwrap().0 == [value; 2]));
        Tick { server: server + acknowledging, client, bytes: packets[0].len() }
    }
}
