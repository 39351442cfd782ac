//! Components and checks that many tests use.

use ecs_core::raw::{self, ComponentType};
use ecs_core::*;
use std::collections::BTreeSet;
use std::fmt::{Debug, Display};
use std::panic::{AssertUnwindSafe, catch_unwind};

/// Enough narrow rows for two full chunks and part of a third.
pub const MANY: u32 = 9_000;

#[derive(Component, Clone, Copy, Debug, Default, PartialEq)]
pub struct A(pub u32);
#[derive(Component, Clone, Copy, Debug, Default, PartialEq)]
pub struct B(pub u32);
#[derive(Component, Clone, Copy, Debug, Default, PartialEq)]
pub struct C(pub u32);
#[derive(Component, Clone, Copy, Debug, Default, PartialEq)]
pub struct Marker;
#[derive(Component, Debug, PartialEq)]
pub struct Unique(pub u32);

/// So wide that a chunk holds four rows.
#[derive(Component, Clone)]
pub struct Wide(#[expect(dead_code, reason = "only its size matters")] [u8; 1 << 16]);
pub const WIDE: Wide = Wide([0; 1 << 16]);

#[derive(Component, Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[component(indexed)]
pub struct Team(pub u32);
#[derive(Component, Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[component(relation)]
pub struct Likes(pub Entity);
#[derive(Component, Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[component(relation, cascade)]
pub struct OwnedBy(pub Entity);

#[derive(Resource, Clone, Debug, PartialEq)]
pub struct Score(pub u32);

pub fn id(index: u32, generation: u32) -> Entity {
    Entity::from_bits(u64::from(generation) << 32 | u64::from(index)).unwrap()
}

pub fn dead_entity(world: &mut World) -> Entity {
    let entity = world.spawn(());
    world.despawn(entity).unwrap();
    entity
}

/// Every entity in row order, disabled ones too.
pub fn rows(world: &World) -> Vec<Entity> {
    world.query::<(Entity, Has<Disabled>)>().iter().map(|(entity, _)| entity).collect()
}

pub fn sorted<T: Ord>(items: impl IntoIterator<Item = T>) -> Vec<T> {
    let mut items = Vec::from_iter(items);
    items.sort();
    items
}

/// All that a world holds, in row order, and the ids that it will give next.
pub fn contents(world: &World) -> (Vec<String>, Vec<Entity>) {
    let described = rows(world).into_iter().map(|entity| world.describe(entity).unwrap().to_string());
    (described.collect(), raw::upcoming_ids(world).take(20).collect())
}

pub fn apply(world: &mut World, record: impl FnOnce(&mut CommandBuffer)) -> Applied {
    let mut commands = CommandBuffer::new();
    record(&mut commands);
    commands.apply(world)
}

#[track_caller]
pub fn assert_names(message: impl Display, names: &[&str]) {
    let message = message.to_string();
    assert!(names.iter().all(|name| message.contains(name)), "{message:?} should name {names:?}");
}

#[track_caller]
pub fn panic_message<R>(work: impl FnOnce() -> R) -> String {
    let Err(payload) = catch_unwind(AssertUnwindSafe(work)) else { panic!("it should have panicked") };
    payload.downcast_ref::<&str>().map(|text| text.to_string()).unwrap_or_else(|| *payload.downcast().unwrap())
}

/// Checks that ids, rows and indexes agree, and that no relation dangles.
#[track_caller]
pub fn assert_consistent(world: &World) {
    let entities = rows(world);
    assert_eq!(entities.len(), world.len(), "rows and live ids");
    let everyone = world.query::<(Entity, Has<Disabled>)>();
    for &entity in &entities {
        assert_eq!(everyone.get(entity).map(|(found, _)| found), Ok(entity), "the row that an id leads to");
    }
    let slots: BTreeSet<u32> = entities.iter().copied().chain(raw::free_ids(world)).map(Entity::index).collect();
    assert_eq!(slots.len(), entities.len() + raw::free_ids(world).count(), "a slot is used twice");
    assert_eq!(slots.len(), raw::slot_count(world) as usize, "a slot is lost");

    assert_indexed::<Team>(world);
    assert_relation(world, |&Likes(target)| target);
    assert_relation(world, |&OwnedBy(target)| target);
    assert_relation(world, |&ChildOf(target)| target);
}

#[track_caller]
pub fn assert_indexed<T: Indexed + Debug + PartialEq>(world: &World) {
    let holders = world.query::<(Entity, &T, Has<Disabled>)>();
    let listed = raw::index_order(world, &ComponentType::of::<T>());
    assert_eq!(sorted(listed.clone()), sorted(holders.iter().map(|(holder, ..)| holder)), "the index and the rows");
    for group in listed.chunk_by(|&a, &b| world.get::<T>(a) == world.get::<T>(b)) {
        let value = world.get::<T>(group[0]).unwrap();
        assert_eq!(Vec::from_iter(world.find(value)), group, "the holders of {value:?}");
    }
}

#[track_caller]
fn assert_relation<T: Indexed + Debug + PartialEq>(world: &World, target: fn(&T) -> Entity) {
    assert_indexed::<T>(world);
    for (holder, link, _) in world.query::<(Entity, &T, Has<Disabled>)>() {
        assert!(world.contains(target(link)), "{link:?} of {holder} points at a dead entity");
    }
}

/// A way to despawn the one entity that has `Marker`.
pub type Despawn = fn(&mut World, Entity);

pub const DESPAWN_ROUTES: [(&str, Despawn); 6] = [
    ("direct", |world, entity| world.despawn(entity).unwrap()),
    ("command", |world, entity| _ = apply(world, |commands| commands.despawn(entity))),
    ("bulk", |world, _| assert_eq!(world.despawn_all::<With<Marker>>(), 1)),
    ("bulk command", |world, _| _ = apply(world, |commands| commands.despawn_all::<With<Marker>>())),
    ("cascade", |world, entity| {
        let owner = world.spawn(());
        world.insert(entity, OwnedBy(owner)).unwrap();
        world.despawn(owner).unwrap();
    }),
    ("hook", |world, entity| {
        #[derive(Component)]
        struct Trigger;
        world.on_add::<Trigger>(move |_, trigger, commands| {
            commands.despawn(entity);
            commands.despawn(trigger);
        });
        world.spawn(Trigger);
    }),
];
