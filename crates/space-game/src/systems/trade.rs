//! How ore becomes credits. It goes by what a ship has and where it is, so a player trades as any autopilot does.

use super::sensors::scans_now;
use crate::events::{Docked, Port, Traded};
use crate::{Cargo, Contacts, Drill, Home, Station};
use ecs_runtime::prelude::*;
use std::mem;

const DOCKING_RANGE: f32 = 60.0;

pub fn dock(ship: Entity, home: &Home, contacts: &Contacts, time: Res<Time>, mut docked: EventWriter<Docked>) {
    if !scans_now(ship, &time) {
        return;
    }
    for (port, contact) in [(Port::Home, contacts.home), (Port::Market, contacts.market)] {
        if contact.is_some_and(|contact| contact.distance <= DOCKING_RANGE) {
            docked.write(Docked { ship, home: home.0, port });
        }
    }
}

pub fn exchange_ore(
    mut docked: EventReader<Docked>,
    mut holds: Query<(&mut Cargo, Has<Drill>)>,
    mut stations: Query<&mut Station>,
    mut traded: EventWriter<Traded>,
) {
    for visit in docked.read() {
        let (Ok((cargo, has_drill)), Ok(home)) = (holds.get_mut(visit.ship), stations.get_mut(visit.home)) else {
            continue;
        };
        match visit.port {
            Port::Home if has_drill => home.stock = home.stock.saturating_add(mem::take(&mut cargo.ore)),
            Port::Home => _ = cargo.load(&mut home.stock, u32::MAX),
            Port::Market if cargo.ore > 0 => {
                home.credits = home.credits.saturating_add(mem::take(&mut cargo.ore));
                traded.write(Traded);
            }
            Port::Market => {}
        }
    }
}
