//! Components named at run time.

use crate::fixtures::*;
use ecs_core::*;
use std::alloc::Layout;

const POSITION: ComponentKey<u32> = ComponentKey::new("position");
const SPEED: ComponentKey<u32> = ComponentKey::new("speed");

#[test]
fn names_that_share_a_type_are_separate_components() {
    let (mut world, a_by_name) = (World::new(), ComponentKey::<A>::new(std::any::type_name::<A>()));
    let entity = world.spawn(A(0));
    world.insert_by_key(entity, &POSITION, 1).unwrap();
    world.insert_by_key(entity, &SPEED, 2).unwrap();
    world.insert_by_key(entity, &a_by_name, A(3)).unwrap();
    *world.get_by_key_mut(entity, &ComponentKey::<u32>::named(String::from("speed"))).unwrap() += 10;
    assert_eq!((world.get_by_key(entity, &POSITION), world.get_by_key(entity, &SPEED)), (Some(&1), Some(&12)));
    assert_eq!((world.get(entity), world.get_by_key(entity, &a_by_name)), (Some(&A(0)), Some(&A(3))));

    for _ in 0..2 {
        world.remove_by_key(entity, &POSITION).unwrap();
        assert_eq!((world.get_by_key(entity, &POSITION), world.get_by_key(entity, &SPEED)), (None, Some(&12)));
    }
}

#[test]
fn a_key_is_valid_in_every_world() {
    for keys in [[&POSITION, &SPEED], [&SPEED, &POSITION]] {
        let mut world = World::new();
        let entity = world.spawn(());
        apply(&mut world, |commands| keys.iter().for_each(|key| commands.insert_by_key(entity, key, 0)));
        let snapshot = world.snapshot().unwrap();
        world.insert_by_key(entity, &SPEED, 1).unwrap();
        apply(&mut world, |commands| commands.remove_by_key(entity, &POSITION));
        assert_eq!(keys.map(|key| snapshot.get_by_key(entity, key)), [Some(&0); 2]);
        assert_eq!((world.get_by_key(entity, &POSITION), world.get_by_key(entity, &SPEED)), (None, Some(&1)));
    }
}

#[test]
fn a_name_with_another_type_is_an_error_to_insert_and_absent_to_read() {
    let (float, bytes) = (ComponentKey::<f32>::new("position"), BytesKey::new("position", Layout::new::<u32>()));
    let mut world = World::new();
    let entity = world.spawn(());
    world.insert_by_key(entity, &POSITION, 1).unwrap();
    assert_names(world.insert_by_key(entity, &float, 1.0).unwrap_err(), &["position", "u32", "f32"]);
    assert_names(world.insert_bytes(entity, &bytes, &[0; 4]).unwrap_err(), &["position", "u32"]);
    assert!(world.get_by_key(entity, &float).is_none() && world.get_by_key_mut(entity, &float).is_none());
    assert!(world.get_bytes(entity, &bytes).is_none() && world.get_bytes_mut(entity, &bytes).is_none());
    assert_eq!(world.query_dynamic(&DynamicQuery::new().read(&float)).unwrap().count(), 0);
    world.remove_by_key(entity, &float).unwrap();
    assert_eq!(world.get_by_key(entity, &POSITION), Some(&1));
}

#[test]
fn bytes_must_fit_the_layout_of_their_name() {
    let (mana, wider) = (BytesKey::new("mana", Layout::new::<u16>()), BytesKey::new("mana", Layout::new::<u64>()));
    let mut world = World::new();
    let entity = world.spawn(());
    assert_names(world.insert_bytes(entity, &mana, &[1, 2, 3]).unwrap_err(), &["mana", "2", "3"]);
    world.insert_bytes(entity, &mana, &[1, 2]).unwrap();
    world.get_bytes_mut(entity, &mana).unwrap()[0] = 9;
    assert!(matches!(world.insert_bytes(entity, &wider, &[0; 8]), Err(WorldError::TypeMismatch { .. })));
    assert_eq!((world.get_bytes(entity, &mana), world.get_bytes(entity, &wider)), (Some(&[9, 2][..]), None));
    assert_eq!(world.get_by_key(entity, &ComponentKey::<u16>::new("mana")), None);
}

#[test]
fn one_entity_holds_hundreds_of_components() {
    let keys: Vec<_> = (0..300).map(|number| ComponentKey::<usize>::named(format!("key {number} é"))).collect();
    let mut world = World::new();
    let entity = world.spawn(());
    keys.iter().enumerate().for_each(|(value, key)| world.insert_by_key(entity, key, value).unwrap());
    let copy = world.clone_entity(entity).unwrap();
    world.insert(copy, A(1)).unwrap();
    assert!(keys.iter().enumerate().all(|(value, key)| world.get_by_key(copy, key) == Some(&value)));
    assert_eq!(world.query::<(Entity, &A)>().single(), Ok((copy, &A(1))));
}

#[test]
fn a_dynamic_query_mixes_keys_names_and_types() {
    let mut world = World::new();
    let entities = world.spawn_batch((0..MANY).map(A));
    for &entity in &entities[1..] {
        world.insert_by_key(entity, &POSITION, 0).unwrap();
        world.insert_by_key(entity, &SPEED, 1).unwrap();
    }
    world.insert(entities[1], Marker).unwrap();
    world.disable(entities[2]).unwrap();
    let snapshot = world.snapshot().unwrap();

    let query = DynamicQuery::new().write(&POSITION).read("speed").read(DynamicTerm::of::<A>());
    for mut chunk in world.query_dynamic_mut(&query.without(DynamicTerm::of::<Marker>())).unwrap() {
        let (positions, speeds) = (chunk.write::<u32>(0).unwrap(), chunk.read::<u32>(1).unwrap());
        assert_eq!(chunk.entities().len(), positions.len());
        chunk.read::<A>(2).unwrap().iter().enumerate().for_each(|(row, a)| positions[row] = a.0 + speeds[row]);
    }
    for &entity in &entities[1..] {
        let expected = if entity.index() < 3 { 0 } else { entity.index() + 1 };
        assert_eq!(world.get_by_key(entity, &POSITION), Some(&expected));
        assert_eq!(snapshot.get_by_key(entity, &POSITION), Some(&0));
    }

    let matches =
        |query| Vec::from_iter(world.query_dynamic(&query).unwrap().flat_map(|chunk| chunk.entities().to_vec()));
    assert_eq!(matches(DynamicQuery::new().without("speed").without("unknown")), entities[..1]);
    assert_eq!(matches(DynamicQuery::new().with(DynamicTerm::of::<Disabled>())), entities[2..3]);
    assert_eq!(matches(DynamicQuery::new().read("unknown")), []);
}

#[test]
fn a_dynamic_query_refuses_what_would_alias_or_corrupt() {
    let mut world = World::new();
    let entity = world.spawn(Team(1));
    world.insert_by_key(entity, &POSITION, 1).unwrap();
    world.insert_by_key(entity, &SPEED, 2).unwrap();
    let writes = || DynamicQuery::new().write(&POSITION);
    assert_names(world.query_dynamic(&writes()).unwrap_err(), &["position"]);
    assert_names(world.query_dynamic_mut(&writes().read("position")).unwrap_err(), &["position"]);
    assert_names(world.query_dynamic_mut(&writes().write("position")).unwrap_err(), &["position"]);
    assert_names(world.query_dynamic_mut(&writes().write(DynamicTerm::of::<Team>())).unwrap_err(), &["Team", "insert"]);

    let mut chunk = world.query_dynamic_mut(&writes().read(&SPEED)).unwrap().next().unwrap();
    assert_names(chunk.write::<f32>(0).unwrap_err(), &["position", "u32", "f32"]);
    assert!(chunk.read_bytes(1).is_err() && chunk.write_bytes(0).is_err(), "only a `BytesKey` has a byte view");
    assert!(chunk.write::<u32>(1).is_err() && chunk.read::<u32>(2).is_err() && chunk.read::<u32>(usize::MAX).is_err());
    assert_eq!(chunk.write::<u32>(0).unwrap(), [1]);
    assert!(chunk.write::<u32>(0).is_err() && chunk.read::<u32>(0).is_err());
}

#[test]
fn a_dynamic_query_gives_byte_views_of_a_bytes_key() {
    let (mut world, key) = (World::new(), BytesKey::new("pair", Layout::new::<[u8; 2]>()));
    let entities = world.spawn_batch([(); 2]);
    entities.iter().for_each(|&entity| world.insert_bytes(entity, &key, &[entity.index() as u8, 7]).unwrap());
    let mut chunk = world.query_dynamic_mut(&DynamicQuery::new().write("pair")).unwrap().next().unwrap();
    assert!(chunk.write::<[u8; 2]>(0).is_err());
    chunk.write_bytes(0).unwrap().reverse();
    let chunk = world.query_dynamic(&DynamicQuery::new().read(&key)).unwrap().next().unwrap();
    assert_eq!(chunk.read_bytes(0).unwrap(), [7, 1, 7, 0]);
}
