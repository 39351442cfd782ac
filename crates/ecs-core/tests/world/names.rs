//! `Name`, paths, and ids as text.

use crate::fixtures::*;
use ecs_core::*;

#[test]
fn a_path_starts_at_a_root_and_tries_each_namesake() {
    let mut world = World::new();
    let named = |name| Name::new(name);
    let first = world.spawn((named("Sun"), child(named("Earth")), child(child(named("Moon")))));
    let second =
        world.spawn((named("Sun"), child(named("Earth")), child((named("Earth"), child((named("Moon"), Disabled))))));
    assert_eq!(world.find_path("Sun"), Some(first));
    assert_eq!(world.find_path("Sun/Earth"), world.children(first).next());
    assert_eq!(world.find_path("Sun/Earth/Moon"), world.descendants(second).last());
    assert_eq!(["", "Earth", "Sun/", "Sun/Moon", "sun"].map(|path| world.find_path(path)), [None; 5]);

    world.insert(first, named("Sol")).unwrap();
    assert_eq!([world.find_path("Sun"), world.find_path("Sol")], [Some(second), Some(first)]);
}

#[test]
fn a_name_is_shown_as_quoted_text() {
    let mut world = World::new();
    let (ship, plain) = (world.spawn(Name::new("The \"Kestrel\"\n")), world.spawn(()));
    assert!(world.describe(ship).unwrap().to_string().starts_with(r#"entity 0v1 "The \"Kestrel\"\n""#));
    assert_eq!(
        world.with_names(&format!("entity {ship}: 0v1 hit entity {plain}, entity é")),
        r#"entity 0v1 "The \"Kestrel\"\n": 0v1 hit entity 1v1, entity é"#
    );
    world.insert(ship, Name::new("é".repeat(1_000_000))).unwrap();
    assert!(world.with_names("entity 0v1").len() < 200);
}

#[test]
fn an_id_parses_from_what_it_prints() {
    for entity in [id(0, 1), id(u32::MAX, u32::MAX)] {
        assert_eq!(entity.to_string().parse(), Ok(entity));
    }
    for text in ["", "3", "3v0", "v1", "3v1v1", "-1v1", "4294967296v1", &"9".repeat(100_000)] {
        let message = text.parse::<Entity>().unwrap_err().to_string();
        assert!(message.contains("3v1") && message.len() < 200, "{message}");
    }
}
