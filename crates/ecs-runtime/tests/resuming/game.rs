//! A small game whose systems always have something left to see. The fixtures and a fuzz target use it, so its types
//! and names must stay as they are.

use ecs_runtime::prelude::*;
use serde::{Deserialize, Serialize};

#[derive(Component, Clone, Serialize, Deserialize)]
pub struct Health(pub u32);

#[derive(Resource, Clone, PartialEq, Serialize, Deserialize)]
pub struct IsNight(pub bool);

#[derive(Resource, Clone, Serialize, Deserialize)]
pub struct Wind(pub u64);

/// A hash of all that the systems have seen, in order.
#[derive(Resource, Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Story(pub u64);

impl Story {
    fn note(&mut self, what: u64, values: impl IntoIterator<Item = u64>) {
        values.into_iter().for_each(|value| self.0 = (self.0 ^ what ^ value << 8).wrapping_mul(0x100_0000_01b3));
    }
}

#[derive(Serialize, Deserialize)]
pub struct Died(pub Entity);

#[derive(Serialize, Deserialize)]
pub struct Heal(pub u32);

pub fn registry() -> Registry {
    let mut registry = Registry::new();
    registry.component::<Health>("health").resource::<Story>("story").resource::<Wind>("wind");
    registry.state::<IsNight>("is_night").event::<Died>("died").event::<Heal>("heal");
    registry
}

pub fn runtime() -> Runtime {
    let mut runtime = Runtime::new();
    runtime.init_resource::<Story>().insert_resource(Wind(0)).add_state(IsNight(false));
    runtime.on_start(|world: &mut World| {
        world.spawn_batch((1..12).map(Health));
        world.set_event_limit::<Died>(3);
    });
    runtime.on_tick((watch, watch.run_if(every(5)), mourn.run_if(on_event::<Died>), fight, weather));
    runtime.on_enter(IsNight(true), watch).observe(heal);
    runtime
}

fn watch(
    healths: Query<(Entity, Ref<Health>)>,
    (mut removed, mut deaths): (Removed<Health>, EventReader<Died>),
    wind: Res<Wind>,
    mut story: ResMut<Story>,
) {
    story.note(1, healths.iter().filter(|(_, it)| it.is_added()).map(|(entity, _)| entity.to_bits()));
    story.note(2, healths.iter().filter(|(_, it)| it.is_changed()).map(|(entity, _)| entity.to_bits()));
    story.note(3, removed.read().map(Entity::to_bits));
    story.note(4, [deaths.missed(), wind.is_changed().into()]);
    story.note(5, deaths.read_with_tick().flat_map(|(death, tick)| [death.0.to_bits(), tick]));
}

fn mourn(mut story: ResMut<Story>) {
    story.note(6, [0]);
}

fn fight(
    mut ships: Query<(Entity, Mut<Health>, Has<Disabled>)>,
    time: Res<Time>,
    mut deaths: EventWriter<Died>,
    mut commands: Commands,
) {
    for (ship, mut health, is_disabled) in &mut ships {
        match (u64::from(ship.index()) + time.tick()) % 7 {
            0 | 1 if health.0 <= 2 => {
                deaths.write(Died(ship));
                commands.despawn(ship);
                commands.spawn(Health(5));
            }
            0 | 1 => health.0 -= 2,
            2 if time.tick().is_multiple_of(2) => commands.disable(ship),
            6 if is_disabled => commands.enable(ship),
            _ => {}
        }
    }
}

/// What it triggers and sets waits for the next tick.
fn weather(world: &mut World) {
    let (tick, first) = (world.resource::<Time>().tick(), world.query::<Entity>().iter().next());
    first.into_iter().for_each(|ship| world.trigger(ship, Heal(tick as u32 % 2)));
    if tick % 4 == 3 {
        world.set_state(IsNight(tick % 8 == 3));
        world.insert_resource(Wind(tick));
    }
}

fn heal(heal: On<Heal>, mut healths: Query<Mut<Health>>, mut story: ResMut<Story>) {
    if let Ok(mut health) = healths.get_mut(heal.entity()) {
        story.note(7, [health.is_changed().into()]);
        health.0 = health.0.saturating_add(heal.0);
    }
}
