//! Sparse and transient components in saves, checksums, diffs and scenes.

use crate::game::{self, Burning, Follows, Position};
use crate::{FORMATS, Result, assert_error, reloaded, saved};
use ecs_core::*;
use ecs_save::{Difference, Format, Registry, SaveErrorKind};
use serde::{Deserialize, Serialize};

#[derive(Component, Clone, Debug, PartialEq, Serialize, Deserialize)]
struct DenseBurning(f32);

#[derive(Component, Clone, Debug, PartialEq, Serialize, Deserialize)]
#[component(relation)]
struct DenseFollows(Entity);

#[derive(Component)]
#[component(transient)]
struct Selected;

/// More holders than one block of a file has, of which a few follow the first entity in an order of their own.
fn field() -> Result<(World, Vec<Entity>)> {
    let mut world = World::new();
    let entities = world.spawn_batch((0..9_000_u16).map(|x| Position { x: x.into(), y: 0.0 }));
    entities.iter().step_by(2).try_for_each(|&entity| world.insert(entity, Burning(entity.index() as f32)))?;
    [9, 2, 5].into_iter().try_for_each(|row| world.insert(entities[row], Follows(entities[0])))?;
    Ok((world, entities))
}

#[test]
fn a_type_can_become_sparse_and_stop_being_so() -> Result {
    let ((world, entities), sparse, mut dense) = (field()?, game::registry(), Registry::new());
    dense.component::<Position>("position").component::<DenseBurning>("burning").component::<DenseFollows>("follows");
    for format in FORMATS {
        let loaded = reloaded(&sparse, &world, format)?;
        assert_eq!(sparse.checksum(&loaded)?, sparse.checksum(&world)?);

        let as_dense = dense.load(saved(&sparse, &world, format)?.as_slice())?;
        let as_sparse = sparse.load(saved(&dense, &as_dense, format)?.as_slice())?;
        for &entity in &entities {
            let burning = world.get::<Burning>(entity);
            assert_eq!(as_dense.get::<DenseBurning>(entity).map(|it| it.0), burning.map(|it| it.0));
            assert_eq!((as_sparse.get(entity), as_sparse.get::<Position>(entity)), (burning, world.get(entity)));
        }
        let followers = [9, 2, 5].map(|row| entities[row]);
        assert!(as_dense.find(&DenseFollows(entities[0])).eq(followers));
        assert!(as_sparse.find(&Follows(entities[0])).eq(followers));
        assert_eq!((as_dense.stats().tables, as_sparse.stats().tables), (4, 1));
    }
    Ok(())
}

#[test]
fn it_is_migrated_discarded_and_skipped_as_others_are() -> Result {
    #[derive(Component, Debug, PartialEq, Serialize, Deserialize)]
    #[component(sparse)]
    struct Ablaze(bool);

    let ((world, entities), mut later) = (field()?, Registry::new());
    later.component::<Position>("position").component::<Ablaze>("ablaze").renamed_from("burning").version(2);
    later.migrate(1, |heat: f32| Ablaze(heat > 3.0));
    for format in FORMATS {
        let file = saved(&game::registry(), &world, format)?;
        assert_error(later.load(file.as_slice()), SaveErrorKind::Unregistered, &["`follows`", "discard"]);
        let loaded = later.clone().discard("follows").load(file.as_slice())?;
        assert!(loaded.query::<&Ablaze>().iter().take(3).eq(&[false, false, true].map(Ablaze)));
        assert!(reloaded(game::registry().skip::<Burning>(), &world, format)?.query::<&Burning>().is_empty());
    }
    let holder = format!("entity {}", entities[2]);
    assert_error(later.skip::<Burning>().checksum(&world), SaveErrorKind::Unregistered, &["Follows", &holder]);
    Ok(())
}

#[test]
fn the_checksum_and_the_diff_see_its_values_and_holders() -> Result {
    let ((world, entities), registry) = (field()?, game::registry());
    let mut other = world.fork()?;
    other.insert(entities[1], Burning(0.0))?;
    other.get_mut::<Burning>(entities[2]).unwrap().0 = 0.5;
    let difference = |row: usize, a: Option<&str>, b: &str| Difference::Component {
        entity: entities[row],
        name: "burning".into(),
        a: a.map(Into::into),
        b: Some(b.into()),
    };
    assert_eq!(*registry.diff(&world, &other)?, [difference(1, None, "0.0"), difference(2, Some("2.0"), "0.5")]);
    other.remove::<Burning>(entities[1])?;
    assert_ne!(registry.checksum(&other)?, registry.checksum(&world)?);
    other.insert(entities[2], Burning(2.0))?;
    assert_eq!(registry.checksum(&other)?, registry.checksum(&world)?);
    Ok(())
}

#[test]
fn a_transient_one_or_one_that_has_gone_changes_no_byte() -> Result {
    let (registry, plain) = (game::registry(), game::world()?);
    let mut marked = plain.fork()?;
    marked.insert_all::<()>(Burning(1.0))?;
    marked.remove_all::<(), Burning>();
    Vec::from_iter(marked.query::<Entity>()).into_iter().try_for_each(|entity| marked.insert(entity, Selected))?;
    assert_eq!(registry.checksum(&marked)?, registry.checksum(&plain)?);
    assert!(registry.diff(&marked, &plain)?.is_empty());
    for format in FORMATS {
        assert_eq!(saved(&registry, &marked, format)?, saved(&registry, &plain, format)?);
    }
    Ok(())
}

#[test]
fn a_scene_can_give_it() -> Result {
    let mut world = World::new();
    let scene = r#"{"entities": [{"id": "a", "components": {"burning": 2.0}}, {"extends": "a"}]}"#;
    game::registry().spawn_scene(&mut world, scene.as_bytes())?;
    assert!(world.query::<&Burning>().iter().eq(&[Burning(2.0), Burning(2.0)]));
    Ok(())
}

#[test]
fn a_bad_value_is_reported_with_its_line() -> Result {
    let registry = game::registry();
    let file = String::from_utf8(saved(&registry, &game::world_since_2()?, Format::Json)?)?;
    let line = file.lines().position(|line| line.contains(r#""burning": 2.5"#)).unwrap() + 1;
    for (bad, kind, word) in [
        (r#""burning": "hot""#, SaveErrorKind::Mismatch, "`burning`"),
        (r#""burning": 1, "burning": 2"#, SaveErrorKind::Malformed, "twice"),
        (r#""burnign": 2.5"#, SaveErrorKind::Malformed, "did you mean `burning`"),
    ] {
        let result = registry.load(file.replace(r#""burning": 2.5"#, bad).as_bytes());
        assert!(result.as_ref().is_err_and(|error| error.line() == Some(line)), "{result:?}");
        assert_error(result, kind, &[word]);
    }
    Ok(())
}
