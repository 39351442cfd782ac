//! Entities and their components, in words.

use ecs_runtime::prelude::*;
use space_game::*;

/// What kind of thing `entity` is, in lower case.
pub fn kind(world: &World, entity: Entity) -> String {
    let kinds = [
        (world.has::<Station>(entity), "station"),
        (world.has::<Market>(entity), "market"),
        (world.has::<Asteroid>(entity), "asteroid"),
        (world.has::<Ore>(entity), "ore"),
    ];
    match world.get::<Ship>(entity) {
        Some(ship) => variant(ship),
        None => kinds.iter().find(|(applies, _)| *applies).map_or("debris", |(_, kind)| kind).to_owned(),
    }
}

/// The role of an autopilot, and what it is doing.
pub fn orders(pilot: &Autonomous) -> String {
    format!("{} · {}", role(pilot), variant(&pilot.state))
}

/// The name of each component that `World::describe` lists, and its value as lines of text. A component that
/// `value_lines` doesn't know keeps its `Debug` text.
pub fn components(world: &World, entity: Entity) -> Vec<(String, Vec<String>)> {
    let Ok(description) = world.describe(entity) else { return Vec::new() };
    let rows = description.components().map(|(path, debug)| {
        let name = path.rsplit("::").next().unwrap_or(path);
        let lines = value_lines(world, entity, name).unwrap_or_else(|| debug.map(str::to_owned).into_iter().collect());
        (name.to_owned(), lines)
    });
    rows.collect()
}

fn value_lines(world: &World, entity: Entity, component: &str) -> Option<Vec<String>> {
    Some(match component {
        "Position" => {
            let Position { x, y, rotation } = *world.get(entity)?;
            vec![format!("x {x:.1}, y {y:.1}"), format!("rotation {}°", degrees(rotation))]
        }
        "Velocity" => {
            let Velocity { dx, dy, d_rotation } = *world.get(entity)?;
            let (speed, course) = (dx.hypot(dy).round(), degrees(dy.atan2(dx)));
            let motion =
                if speed == 0.0 { "at rest".to_owned() } else { format!("speed {speed}/s, course {course}°") };
            vec![motion, format!("turning {}°/s", degrees(d_rotation))]
        }
        "Health" => {
            let Health { current, max } = *world.get(entity)?;
            vec![format!("{current:.0} of {max:.0}")]
        }
        "Cargo" => {
            let Cargo { ore, capacity } = *world.get(entity)?;
            vec![format!("{ore} of {capacity} ore")]
        }
        "Weapon" => {
            let Weapon { damage, speed, range, reload, cooldown } = *world.get(entity)?;
            vec![
                format!("damage {damage:.0}, range {range:.0}"),
                format!("shots fly {speed:.0}/s"),
                format!("reloads in {}", ticks(reload)),
                if cooldown == 0 { "ready".to_owned() } else { format!("ready in {}", ticks(cooldown)) },
            ]
        }
        "Controls" => {
            let Controls { thrust, turn, aim, fire } = *world.get(entity)?;
            let trigger = if fire { "firing" } else { "not firing" };
            vec![
                format!("thrust {}%, turn {}%", percent(thrust), percent(turn)),
                format!("aim {}°, {trigger}", degrees(aim)),
            ]
        }
        "Engine" => {
            let Engine { speed, turn_rate } = *world.get(entity)?;
            vec![format!("top speed {speed:.0}/s"), format!("turns up to {}°/s", degrees(turn_rate))]
        }
        "Autonomous" => autopilot_lines(world, world.get(entity)?),
        "PlayerControlled" => player_lines(world.get(entity)?),
        "Contacts" => contact_lines(world, world.get(entity)?),
        "Station" => {
            let Station { stock, credits, market } = *world.get(entity)?;
            vec![format!("{stock} ore, {credits} credits"), format!("sells at {}", mention(world, market))]
        }
        "Shipyard" => shipyard_lines(world.get(entity)?),
        "Asteroid" => vec![format!("{} ore left", world.get::<Asteroid>(entity)?.ore)],
        "Collider" => vec![format!("radius {:.0}", world.get::<Collider>(entity)?.radius)],
        "Debris" => vec!["a piece of a wreck".to_owned()],
        "Detectable" => vec![format!("signature {}%", percent(world.get::<Detectable>(entity)?.signature))],
        "Detector" => vec![format!("range {:.0}", world.get::<Detector>(entity)?.range)],
        "Drill" => vec![format!("reach {:.0}", world.get::<Drill>(entity)?.reach)],
        "Faction" => vec![faction(*world.get(entity)?).to_owned()],
        "Home" => vec![mention(world, world.get::<Home>(entity)?.0)],
        "Lifetime" => vec![format!("{} left", ticks(world.get::<Lifetime>(entity)?.ticks))],
        "Market" => vec!["buys ore from both sides".to_owned()],
        "Ore" => vec![format!("{} ore", world.get::<Ore>(entity)?.0)],
        "Ship" => vec![kind(world, entity)],
        _ => return None,
    })
}

fn autopilot_lines(world: &World, pilot: &Autonomous) -> Vec<String> {
    let AutonomousConfig { detection_range, weapon_range } = pilot.config;
    vec![
        orders(pilot),
        pilot.target.map_or_else(|| "no target".to_owned(), |target| format!("target: {}", mention(world, target))),
        if pilot.should_fire { "wants to fire" } else { "holds fire" }.to_owned(),
        format!("reacts within {detection_range:.0}"),
        format!("fires within {weapon_range:.0}"),
    ]
}

fn player_lines(pilot: &PlayerControlled) -> Vec<String> {
    let Input { thrust, left, right, fire } = pilot.input;
    let keys = [(thrust, "thrust"), (left, "left"), (right, "right"), (fire, "fire")];
    let held: Vec<_> = keys.iter().filter(|(is_held, _)| *is_held).map(|&(_, key)| key).collect();
    let held = if held.is_empty() { "no keys held".to_owned() } else { held.join(", ") };
    [held].into_iter().chain(pilot.relieved.iter().map(|pilot| format!("was: {}", role(pilot)))).collect()
}

fn contact_lines(world: &World, contacts: &Contacts) -> Vec<String> {
    let Contacts { hostile, freighter, asteroid, home, market } = *contacts;
    let named =
        [("hostile", hostile), ("freighter", freighter), ("asteroid", asteroid), ("home", home), ("market", market)];
    let line = |(name, contact): (&str, Option<Contact>)| match contact {
        Some(Contact { entity, distance }) if world.has::<Position>(entity) => {
            format!("{name} {entity}, {} away", distance.round() as i32)
        }
        _ => format!("no {name}"),
    };
    named.map(line).into()
}

fn shipyard_lines(shipyard: &Shipyard) -> Vec<String> {
    match shipyard.orders.iter().min_by_key(|order| order.ticks) {
        Some(next) => vec![
            format!("{} on order", shipyard.orders.len()),
            format!("{} in {}", variant(&next.ship), ticks(next.ticks)),
        ],
        None => vec!["nothing on order".to_owned()],
    }
}

/// The name of a side. `page/art/palette.ts` has their colours.
pub fn faction(faction: Faction) -> &'static str {
    if faction.0 == 0 { "Azure" } else { "Crimson" }
}

/// Another entity, which may be gone.
fn mention(world: &World, entity: Entity) -> String {
    if world.has::<Position>(entity) { format!("{} {entity}", kind(world, entity)) } else { format!("{entity}, gone") }
}

fn role(pilot: &Autonomous) -> String {
    pilot.role.to_string().replace('_', " ")
}

fn variant(value: &impl std::fmt::Debug) -> String {
    format!("{value:?}").to_lowercase()
}

fn ticks(count: u32) -> String {
    format!("{count} {}", if count == 1 { "tick" } else { "ticks" })
}

// `degrees` and `percent` return integers, since a float would print as "-0".
fn degrees(radians: f32) -> i32 {
    radians.to_degrees().round() as i32
}

fn percent(share: f32) -> i32 {
    (share * 100.0).round() as i32
}
