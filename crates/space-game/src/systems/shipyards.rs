//! Stations repair their ships and replace those that are lost, so the war never ends.

use crate::dice::Dice;
use crate::events::{Destroyed, Docked, Launched, Port};
use crate::{Collider, Faction, Health, Home, Order, Position, Ship, Shipyard, Station};
use ecs_runtime::prelude::*;

const SHIP_PRICE: u32 = 20;
const TICKS_IF_PAID: u32 = 120;
/// A station with no credits still builds, or one that had lost its merchants could never recover.
const TICKS_IF_UNPAID: u32 = 420;

pub fn repair(mut docked: EventReader<Docked>, mut ships: Query<&mut Health>) {
    for visit in docked.read().filter(|visit| visit.port == Port::Home) {
        if let Ok(health) = ships.get_mut(visit.ship) {
            health.current = health.max;
        }
    }
}

pub fn order_replacement(
    destroyed: On<Destroyed>,
    wrecks: Query<(&Ship, &Home)>,
    mut stations: Query<(&mut Station, &mut Shipyard)>,
) {
    if let Ok((&ship, home)) = wrecks.get(destroyed.entity())
        && let Ok((station, shipyard)) = stations.get_mut(home.0)
    {
        let (price, ticks) =
            if station.credits >= SHIP_PRICE { (SHIP_PRICE, TICKS_IF_PAID) } else { (0, TICKS_IF_UNPAID) };
        station.credits -= price;
        // The tick of the loss counts, and `build` has already run in it.
        shipyard.orders.push(Order { ship, ticks: ticks - 1 });
    }
}

pub fn build(
    (station, position, collider, faction): (Entity, &Position, &Collider, &Faction),
    shipyard: &mut Shipyard,
    time: Res<Time>,
    mut launched: EventWriter<Launched>,
    mut commands: Commands,
) {
    let mut dice = Dice::of(station, time.tick());
    shipyard.orders.retain_mut(|order| {
        order.ticks = order.ticks.saturating_sub(1);
        if order.ticks == 0 {
            order.ship.launch(&mut commands, position.towards(dice.angle(), collider.radius + 20.0), *faction, station);
            launched.write(Launched);
        }
        order.ticks > 0
    });
}
