//! Users' `Serialize`, `Deserialize`, `Display` and migrations that fail or panic.

use crate::values::holding;
use crate::{FORMATS, Result, assert_error, saved};
use ecs_core::*;
use ecs_save::SaveErrorKind::Unsavable;
use ecs_save::{Format, Registry};
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use std::cell::Cell;
use std::collections::BTreeMap;
use std::fmt::{self, Display};
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

thread_local! {
    /// How many more calls of the user's code succeed.
    static CALLS_LEFT: Cell<u32> = const { Cell::new(u32::MAX) };
    static LIVE_VALUES: Cell<i32> = const { Cell::new(0) };
}

fn may_call() -> bool {
    CALLS_LEFT.replace(CALLS_LEFT.get().saturating_sub(1)) > 0
}

/// Runs `attempt` with the user's code failing from its first call on, then from its second, and so
/// on, until `attempt` says that it got through. The result is how often it didn't.
fn failing_at_each_call(mut attempt: impl FnMut() -> bool) -> u32 {
    let gets_through = |&calls: &u32| {
        CALLS_LEFT.set(calls);
        attempt()
    };
    let failures = (0..1000).find(gets_through).expect("it makes fewer calls");
    CALLS_LEFT.set(u32::MAX);
    failures
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
struct Label(String);

impl Display for Label {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)?;
        if may_call() { Ok(()) } else { Err(fmt::Error) }
    }
}

impl Serialize for Label {
    fn serialize<S: Serializer>(&self, serializer: S) -> std::result::Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

#[test]
fn a_display_that_fails_at_any_call_is_an_error() {
    let [(registry, a), (_, b)] =
        ["a", "b"].map(|text| holding(&[BTreeMap::from([(Label(text.into()), vec![Some(Label(text.repeat(999)))])])]));
    let calls: [&dyn Fn() -> std::result::Result<(), _>; 4] = [
        &|| saved(&registry, &a, Format::Json).map(drop),
        &|| saved(&registry, &a, Format::Binary).map(drop),
        &|| registry.checksum(&a).map(drop),
        &|| registry.diff(&a, &b).map(drop),
    ];
    for call in calls {
        let refused = |error| assert_error(Err::<(), _>(error), Unsavable, &["entity 0v1", "`value`", "`Display`"]);
        assert!(failing_at_each_call(|| call().map_err(refused).is_ok()) >= 2);
    }
}

/// It counts its instances, and its code panics when `CALLS_LEFT` runs out.
#[derive(Component, Resource, Debug)]
struct Fragile(u8);

fn call_or_panic() {
    if !may_call() {
        resume_unwind(Box::new("injected"));
    }
}

impl Fragile {
    fn new(number: u8) -> Self {
        call_or_panic();
        LIVE_VALUES.set(LIVE_VALUES.get() + 1);
        Self(number)
    }
}

impl Drop for Fragile {
    fn drop(&mut self) {
        LIVE_VALUES.set(LIVE_VALUES.get() - 1);
    }
}

impl Serialize for Fragile {
    fn serialize<S: Serializer>(&self, serializer: S) -> std::result::Result<S::Ok, S::Error> {
        call_or_panic();
        serializer.serialize_u8(self.0)
    }
}

impl<'de> Deserialize<'de> for Fragile {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> std::result::Result<Self, D::Error> {
        u8::deserialize(deserializer).map(Self::new)
    }
}

fn fragile_game() -> (Registry, World) {
    let (mut registry, mut world) = (Registry::new(), World::new());
    registry.component::<Fragile>("fragile").resource::<Fragile>("fragile");
    let root = world.spawn(Fragile::new(1));
    world.spawn_batch([2, 3].map(|number| (Fragile::new(number), ChildOf(root))));
    world.insert_resource(Fragile::new(4));
    (registry, world)
}

/// Whether `call` returned. If not, its panic must be the injected one, and have leaked no value.
fn survives<T>(call: impl FnOnce() -> T) -> bool {
    let live = LIVE_VALUES.get();
    let outcome = catch_unwind(AssertUnwindSafe(call)).map(drop);
    CALLS_LEFT.set(u32::MAX);
    outcome.map_err(|panic| assert_eq!((panic.downcast_ref(), LIVE_VALUES.get()), (Some(&"injected"), live))).is_ok()
}

#[test]
fn a_panic_while_saving_leaves_the_old_file_and_the_world() -> Result {
    let ((registry, world), folder) = (fragile_game(), crate::files::empty_folder("panicked")?);
    let (path, checksum) = (folder.join("game.save"), registry.checksum(&world)?);
    for format in FORMATS {
        registry.save_file(&World::new(), format, &path)?;
        let failures = failing_at_each_call(|| {
            let is_saved = survives(|| registry.save_file(&world, format, &path).unwrap());
            assert_eq!(registry.load_file(&path).unwrap().len(), if is_saved { 3 } else { 0 });
            assert_eq!((folder.read_dir().unwrap().count(), registry.checksum(&world).unwrap()), (1, checksum));
            is_saved
        });
        assert!(failures >= 12);
    }
    assert_eq!(failing_at_each_call(|| survives(|| assert_eq!(registry.checksum(&world).unwrap(), checksum))), 4);
    assert_eq!(failing_at_each_call(|| survives(|| assert!(registry.diff(&world, &world).unwrap().is_empty()))), 8);
    Ok(())
}

#[test]
fn a_panic_while_loading_or_migrating_leaks_nothing() -> Result {
    let (registry, world) = fragile_game();
    let (mut later, convert) = (Registry::new(), |old: Fragile| Fragile::new(old.0));
    later.component::<Fragile>("fragile").version(2).migrate(1, convert);
    later.resource::<Fragile>("fragile").version(2).migrate(1, convert);
    for format in FORMATS {
        let file = saved(&registry, &world, format)?;
        for reader in [&registry, &later] {
            assert!(failing_at_each_call(|| survives(|| reader.load(file.as_slice()).unwrap())) >= 4);
            assert!(registry.diff(&world, &reader.load(file.as_slice())?)?.is_empty());
        }
    }
    Ok(())
}

#[test]
fn a_panic_while_reading_a_scene_leaves_the_world_and_the_reading_of_ids() -> Result {
    let scene = br#"{"entities": [{"id": "a", "components": {"fragile": 5}}, {"components": {"fragile": 6}}]}"#;
    let (registry, mut world) = fragile_game();
    let (checksum, file) = (registry.checksum(&world)?, saved(&registry, &world, Format::Json)?);
    let failures = failing_at_each_call(|| {
        let is_spawned = survives(|| registry.spawn_scene(&mut world, &scene[..]).unwrap());
        assert_eq!(registry.checksum(&world).unwrap() != checksum, is_spawned);
        assert_eq!(registry.checksum(&registry.load(file.as_slice()).unwrap()).unwrap(), checksum);
        is_spawned
    });
    assert_eq!((failures, world.len()), (2, 5));
    Ok(())
}
