//! `Runtime::save` and `load`.

mod game;

use ecs_runtime::prelude::*;
use game::{Died, Heal, Health, Story};
use serde::{Deserialize, Serialize};
use std::sync::{Arc, Mutex};
use std::time::Duration;

const FORMATS: [Format; 2] = [Format::Json, Format::Binary];
const FIXTURES: [&[u8]; 2] = [
    include_bytes!("../../../ecs-save/tests/fixtures/version-2-game.json"),
    include_bytes!("../../../ecs-save/tests/fixtures/version-2-game.bin"),
];

fn played(mut runtime: Runtime, ticks: u64) -> Runtime {
    (0..ticks).for_each(|_| runtime.tick().unwrap());
    runtime
}

fn saved(runtime: &Runtime, registry: &Registry, format: Format) -> Vec<u8> {
    let mut file = Vec::new();
    runtime.save(registry, format, &mut file).unwrap();
    file
}

fn loaded(mut runtime: Runtime, registry: &Registry, file: &[u8]) -> Runtime {
    runtime.load(registry, file).unwrap();
    runtime
}

fn checksum(runtime: &Runtime) -> u64 {
    game::registry().checksum(runtime.world()).unwrap()
}

#[test]
fn a_game_saved_in_any_tick_and_resumed_equals_one_played_through() {
    let (registry, expected) = (game::registry(), checksum(&played(game::runtime(), 60)));
    let (mut first, mut plain_saves_that_differ) = (game::runtime(), 0);
    for tick in 0..50 {
        for format in FORMATS {
            let file = saved(&first, &registry, format);
            let resumed = loaded(played(game::runtime(), tick % 3), &registry, &file);
            assert_eq!(checksum(&played(resumed, 60 - tick)), expected, "{format:?} in tick {tick}");
        }
        let mut file = Vec::new();
        registry.save(first.world(), Format::Binary, &mut file).unwrap();
        plain_saves_that_differ +=
            u32::from(checksum(&played(loaded(game::runtime(), &registry, &file), 60 - tick)) != expected);
        first.tick().unwrap();
    }
    assert_eq!(plain_saves_that_differ, 49);
}

#[test]
fn a_save_is_the_same_after_frames_rollbacks_and_a_load() {
    let (registry, plain) = (game::registry(), played(game::runtime(), 20));
    let mut busy = game::runtime();
    busy.on_frame(|_: Query<Ref<Disabled>>, mut deaths: EventReader<Died>| deaths.clear()).follow_rollbacks();
    for _ in 0..20 {
        let checkpoint = busy.world_mut().checkpoint().unwrap();
        busy = played(busy, 2);
        busy.present(Duration::ZERO).unwrap();
        busy.world_mut().rewind(&checkpoint).unwrap();
        busy.tick().unwrap();
    }
    let text = |runtime: &Runtime| String::from_utf8(saved(runtime, &registry, Format::Json)).unwrap();
    assert_eq!(text(&busy), text(&plain));
    assert_eq!(text(&loaded(game::runtime(), &registry, text(&plain).as_bytes())), text(&plain));
}

/// Never write the fixtures again: a change that fails here breaks players' saves.
#[test]
fn the_fixtures_resume_and_also_load_as_worlds() {
    for file in FIXTURES {
        let resumed = loaded(game::runtime(), &game::registry(), file);
        assert_eq!(checksum(&resumed), game::registry().checksum(&game::registry().load(file).unwrap()).unwrap());
        assert_eq!(played(resumed, 20).world().resource::<Story>().0, 0x057c_b65a_0781_ca45);
    }
}

#[test]
fn systems_are_matched_by_name_and_a_new_one_starts_with_a_first_run() {
    type Counts = Arc<Mutex<Vec<(&'static str, usize, usize)>>>;
    #[derive(Resource)]
    #[resource(transient)]
    struct Log(Counts);
    fn old(changed: Query<Entity, Changed<Health>>, mut deaths: EventReader<Died>, log: Res<Log>) {
        log.0.lock().unwrap().push(("old", changed.count(), deaths.read().count()));
    }
    fn new(changed: Query<Entity, Changed<Health>>, mut deaths: EventReader<Died>, log: Res<Log>) {
        log.0.lock().unwrap().push(("new", changed.count(), deaths.read().count()));
    }
    fn gone(_: EventReader<Died>) {}

    let (mut first, mut second, log) = (Runtime::new(), Runtime::new(), Counts::default());
    first.insert_resource(Log(Counts::default())).on_tick((old, gone));
    let ships = first.world_mut().spawn_batch((0..5).map(Health));
    first.world_mut().write_event(Died(ships[0]));
    first.tick().unwrap();
    first.world_mut().insert(ships[1], Health(9)).unwrap();
    first.world_mut().write_event(Died(ships[1]));

    second.insert_resource(Log(log.clone())).on_tick((new, old).chain());
    played(loaded(second, &game::registry(), &saved(&first, &game::registry(), Format::Binary)), 1);
    assert_eq!(*log.lock().unwrap(), [("new", 5, 2), ("old", 1, 1)]);
}

#[test]
fn an_unread_event_or_a_trigger_must_be_registered_or_skipped() {
    struct Explosion;
    let sends: [fn(&mut World); 2] = [
        |world| world.write_event(Explosion),
        |world| {
            let ship = world.spawn(());
            world.trigger(ship, Explosion);
        },
    ];
    for send in sends {
        let (mut runtime, mut registry, mut file) = (Runtime::new(), Registry::new(), Vec::new());
        send(runtime.on_tick(|mut explosions: EventReader<Explosion>| explosions.clear()).world_mut());
        let error = runtime.save(&registry, Format::Json, &mut file).unwrap_err();
        assert_eq!((error.kind(), file.len()), (SaveErrorKind::Unregistered, 0));
        assert!(["Explosion", "`event`", "`skip`"].iter().all(|word| error.to_string().contains(word)), "{error}");
        saved(&runtime, registry.clone().skip::<Explosion>(), Format::Json);
        saved(&played(runtime, 1), registry.set_strict(true), Format::Json);
    }
}

#[test]
fn events_that_only_frames_read_are_left_out() {
    struct Sound;
    let mut runtime = Runtime::new();
    runtime.on_tick(|mut sounds: EventWriter<Sound>| sounds.write(Sound)).on_frame(|_: EventReader<Sound>| {});
    let file = saved(&played(runtime, 2), &Registry::new(), Format::Json);
    assert!(String::from_utf8(file).unwrap().contains(r#""events":[]"#));
}

#[test]
fn events_are_renamed_migrated_and_discarded_as_components_are() {
    #[derive(Serialize, Deserialize)]
    struct Repair(u32, bool);
    let mut first = Runtime::new();
    let ship = first.world_mut().spawn(Health(1));
    first.world_mut().write_event(Heal(3));
    first.world_mut().trigger(ship, Heal(40));
    for format in FORMATS {
        let (file, mut second, mut registry) =
            (saved(&first, &game::registry(), format), Runtime::new(), Registry::new());
        second.observe(|on: On<Repair>, mut health: Single<&mut Health>| health.0 += on.0 * u32::from(on.1));
        second.on_tick(|mut all: EventReader<Repair>, mut health: Single<&mut Health>| {
            all.read().for_each(|it| health.0 += it.0)
        });
        let error = second.load(registry.component::<Health>("health"), file.as_slice()).unwrap_err();
        assert!(error.to_string().contains("unknown event `heal`") && second.world().is_empty(), "{error}");

        second.load(registry.clone().discard("heal"), file.as_slice()).unwrap();
        second = played(second, 1);
        assert_eq!(second.world().get::<Health>(ship).unwrap().0, 1);
        registry.event::<Repair>("repair").renamed_from("heal").version(2).migrate(1, |Heal(it)| Repair(it, true));
        assert_eq!(played(loaded(second, &registry, &file), 1).world().get::<Health>(ship).unwrap().0, 44);
    }
}

#[test]
fn a_load_keeps_hooks_adds_new_requirements_and_runs_on_load() {
    #[derive(Component, Default, Serialize, Deserialize)]
    struct Fuel(u32);
    #[derive(Component, Default, Serialize, Deserialize)]
    struct Shield(u32);
    #[derive(Component, Serialize, Deserialize)]
    #[require(Fuel)]
    struct OldShip;
    #[derive(Component, Serialize, Deserialize)]
    #[require(Fuel, Shield = Shield(7))]
    struct Ship;
    #[derive(Resource, Default)]
    #[resource(transient)]
    struct Calls(Vec<usize>);

    let (mut first, mut old) = (Runtime::new(), Registry::new());
    let ships = first.world_mut().spawn_batch([OldShip, OldShip]);
    first.world_mut().remove::<Fuel>(ships[0]).unwrap();
    old.component::<OldShip>("ship").component::<Fuel>("fuel");
    let mut plain = Vec::new();
    old.save(first.world(), Format::Binary, &mut plain).unwrap();

    let (mut second, mut registry) = (Runtime::new(), Registry::new());
    registry.component::<Ship>("ship").component::<Fuel>("fuel").component::<Shield>("shield");
    second.init_resource::<Calls>();
    second.on_load(|new: Query<&Shield, Added<Shield>>, mut calls: ResMut<Calls>| calls.0.push(new.count()));
    second.world_mut().on_add::<Shield>(|_, _, commands| commands.queue(|it| it.resource_mut::<Calls>().0.push(0)));
    // A plain save doesn't say what was required then.
    for (file, has_fuel) in [(saved(&first, &old, Format::Binary), false), (plain, true)] {
        second = loaded(second, &registry, &file);
        assert!(ships.iter().all(|&ship| second.world().get::<Shield>(ship).unwrap().0 == 7));
        assert_eq!(second.world().has::<Fuel>(ships[0]), has_fuel);
    }
    assert_eq!(second.world().resource::<Calls>().0, [0, 0, 2, 0, 0, 2]);

    let error = second.on_load(|| Err("no map")).load(&registry, &saved(&first, &old, Format::Json)[..]).unwrap_err();
    assert!(error.kind() == SaveErrorKind::System && error.to_string().contains("no map"), "{error}");
}

#[test]
fn the_file_forms_name_the_file() {
    let (registry, first) = (game::registry(), played(game::runtime(), 9));
    let path = std::path::Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("resuming-{}.json", std::process::id()));
    let mut second = game::runtime();
    first.save_file(&registry, Format::Json, &path).unwrap();
    second.load_file(&registry, &path).unwrap();
    let later = std::fs::read_to_string(&path).unwrap().replace(r#"{"version":1,"value""#, r#"{"version":2,"value""#);
    std::fs::write(&path, later).unwrap();
    let error = second.load_file(&registry, &path).unwrap_err();
    std::fs::remove_file(&path).unwrap();
    assert!(error.kind() == SaveErrorKind::NewerVersion && error.to_string().contains("resuming-"), "{error}");
    assert_eq!(checksum(&played(second, 5)), checksum(&played(first, 5)));
}

#[test]
fn an_altered_section_loads_or_changes_nothing_and_never_panics() {
    let (registry, mut rng, mut runtime) = (game::registry(), fastrand::Rng::with_seed(1), game::runtime());
    let (text, mut outcomes) = (str::from_utf8(FIXTURES[0]).unwrap(), [0, 0]);
    let digits = Vec::from_iter(
        text.match_indices(char::is_numeric).map(|it| it.0).filter(|&at| at > text.find("sections").unwrap()),
    );
    for _ in 0..1_000 {
        let (at, before) = (digits[rng.usize(..digits.len())], checksum(&runtime));
        let number = ["0", "9", "4294967295", "18446744073709551615", "", "\""][rng.usize(..6)];
        let is_loaded = runtime.load(&registry, [&text[..at], number, &text[at + 1..]].concat().as_bytes()).is_ok();
        assert!(is_loaded || checksum(&runtime) == before);
        outcomes[usize::from(is_loaded)] += 1;
        runtime = played(runtime, 2);
    }
    assert!(outcomes.iter().all(|&count| count > 100), "{outcomes:?}");
}
