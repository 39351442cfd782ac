//! A small game with every sort of thing that a save holds. The fixtures and the fuzz targets use
//! it, so its types and names must stay as they are.

use ecs_core::*;
use ecs_save::Registry;
use serde::{Deserialize, Serialize};
use std::alloc::Layout;
use std::collections::{BTreeMap, HashMap};

#[derive(Component, Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Position {
    pub x: f32,
    pub y: f32,
}

#[derive(Component, Clone, Debug, PartialEq, Serialize, Deserialize)]
#[require(Position)]
pub struct Turret;

#[derive(Component, Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[component(indexed)]
pub struct Faction(pub String);

#[derive(Component, Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[component(relation)]
pub struct Targets(pub Entity);

#[derive(Component, Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Plan {
    Idle,
    Visit(Vec<Entity>),
    Wait(f64, Option<char>),
    Guard { post: Entity, then: Box<Plan> },
}

/// It needs names in the data, which postcard doesn't have.
#[derive(Component, Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type")]
pub enum Order {
    Hold,
    Follow { leader: Entity, call_sign: String },
}

#[derive(Component, Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Cargo {
    pub goods: HashMap<String, u16>,
    pub owed_to: BTreeMap<Entity, i128>,
    pub sealed: bool,
    pub crates: Vec<()>,
}

#[derive(Component, Clone, Debug, PartialEq, Serialize, Deserialize)]
#[component(sparse)]
pub struct Burning(pub f32);

#[derive(Component, Clone, Debug, PartialEq, Serialize, Deserialize)]
#[component(sparse, relation)]
pub struct Follows(pub Entity);

#[derive(Resource, Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Score(pub u64);

pub const NAME: ComponentKey<String> = ComponentKey::new("name");

pub fn mana() -> BytesKey {
    BytesKey::new("mana", Layout::new::<u16>())
}

pub fn registry() -> Registry {
    let mut registry = Registry::new();
    registry
        .component::<Position>("position")
        .component::<Turret>("turret")
        .component::<Faction>("faction")
        .component::<Targets>("targets")
        .component::<Plan>("plan")
        .component::<Order>("order")
        .component::<Cargo>("cargo")
        .component::<Burning>("burning")
        .component::<Follows>("follows")
        .resource::<Score>("score")
        .key(&NAME)
        .bytes_key(&mana());
    registry
}

/// The world in the fixtures of version 1.
pub fn world() -> Result<World, WorldError> {
    let mut world = World::new();
    world.insert_resource(Time::new(59.94).at_tick(1234));
    world.insert_resource(Score(u64::MAX));
    let gone = world.spawn_batch([(), (), ()]);
    let station = world.spawn((Position { x: 0.1, y: -0.0 }, Faction("Légion".into()), Uid::from_u128(7)));
    gone.iter().try_for_each(|&entity| world.despawn(entity))?;
    let ship = world.spawn((Position { x: 3.0, y: 1e-40 }, Targets(station), Faction("Légion".into())));
    world.insert(station, Faction("Légion".into()))?;
    world.insert_by_key(ship, &NAME, "the \"Kestrel\" // no comment".into())?;
    world.insert_bytes(ship, &mana(), &[7, 1])?;

    let turrets = [gone[0], station].map(|post| {
        world.spawn((Turret, ChildOf(ship), Plan::Guard { post, then: Box::new(Plan::Wait(0.3, Some('é'))) }))
    });
    world.disable(turrets[0])?;
    let goods = HashMap::from([("ore".into(), 300), ("ice".into(), 2)]);
    let cargo = Cargo { goods, owed_to: BTreeMap::from([(station, i128::MIN)]), sealed: true, crates: vec![()] };
    world.spawn((cargo, Plan::Visit(vec![ship, station]), Order::Follow { leader: ship, call_sign: "two".into() }));
    world.spawn((Plan::Idle, Order::Hold));
    let wrecks = world.spawn_batch([Position::default(); 2]);
    wrecks.iter().try_for_each(|&wreck| world.despawn(wreck))?;
    Ok(world)
}

/// The world in the fixtures of version 2: that of version 1, with links, sparse values, and rows out of slot order.
pub fn world_since_2() -> Result<World, WorldError> {
    let mut world = world()?;
    let scouts = world.spawn_batch([Position::default(); 12]);
    world.despawn(scouts[1])?;
    world.insert(scouts[11], (Burning(2.5), Follows(scouts[0])))?;
    world.insert(scouts[0], (Burning(-0.0), Follows(scouts[0])))?;
    world.link(scouts[3], scouts[0], Burning(1.0))?;
    world.link(scouts[2], scouts[0], Plan::Idle)?;
    Ok(world)
}
