//! Who sees what.

use crate::grid::{Body, Grid, Kind};
use crate::{
    Asteroid, Cargo, Collider, Contact, Contacts, Debris, Detectable, Detector, Faction, Health, Home, Map, Ore,
    Position, Projectile, Station,
};
use ecs_runtime::prelude::*;

const TICKS_PER_SCAN: u64 = 10;

/// Whether `entity` has fresh contacts in this tick. Entities take turns, which keeps ticks even.
pub fn scans_now(entity: Entity, time: &Time) -> bool {
    time.tick() % TICKS_PER_SCAN == u64::from(entity.index()) % TICKS_PER_SCAN
}

#[derive(QueryData)]
pub struct Solid<'w> {
    entity: Entity,
    position: &'w Position,
    collider: &'w Collider,
    faction: Option<&'w Faction>,
    detectable: Option<&'w Detectable>,
    health: Option<&'w Health>,
    cargo: Option<&'w Cargo>,
    asteroid: Option<&'w Asteroid>,
    ore: Option<&'w Ore>,
}

impl Solid<'_> {
    fn body(self) -> Body {
        let kind = match (self.health, self.asteroid, self.ore) {
            (Some(_), _, _) => Kind::Target { has_cargo: self.cargo.is_some() },
            (_, Some(_), _) => Kind::Asteroid,
            (_, _, Some(_)) => Kind::Ore,
            _ => Kind::Structure,
        };
        Body {
            entity: self.entity,
            x: self.position.x,
            y: self.position.y,
            radius: self.collider.radius,
            signature: self.detectable.map_or(0.0, |detectable| detectable.signature),
            faction: self.faction.copied(),
            kind,
        }
    }
}

pub fn index_bodies(
    solids: Query<Solid, (Without<Projectile>, Without<Debris>)>,
    map: Res<Map>,
    mut grid: ResMut<Grid>,
) {
    grid.rebuild(map.size, solids.iter().map(Solid::body));
}

pub fn scan(
    (entity, position, faction, home): (Entity, &Position, &Faction, Option<&Home>),
    detector: &Detector,
    contacts: &mut Contacts,
    ports: Query<(&Position, &Collider, Option<&Station>)>,
    grid: Res<Grid>,
    time: Res<Time>,
) {
    if !scans_now(entity, &time) {
        return;
    }

    // A ship knows the way to its ports from anywhere.
    let locate = |port: Entity| {
        let (place, collider, _) = ports.get(port).ok()?;
        Some(Contact { entity: port, distance: position.distance(place) - collider.radius })
    };
    let market = home.and_then(|home| ports.get(home.0).ok()?.2).map(|station| station.market);
    *contacts =
        Contacts { home: home.and_then(|home| locate(home.0)), market: market.and_then(locate), ..Contacts::default() };

    grid.candidates(position, detector.range).filter(|body| body.entity != entity).for_each(|body| {
        let nearest = match (body.kind, body.faction) {
            (Kind::Asteroid, _) => &mut contacts.asteroid,
            (Kind::Target { .. }, Some(other)) if other != *faction => &mut contacts.hostile,
            (Kind::Target { has_cargo: true }, Some(_)) => &mut contacts.freighter,
            _ => return,
        };
        // Most fail the first test, which makes it the cheaper one to predict.
        let distance = body.distance(position);
        if distance < nearest.map_or(detector.range, |best| best.distance) && distance < detector.range * body.signature
        {
            *nearest = Some(Contact { entity: body.entity, distance });
        }
    });
}
