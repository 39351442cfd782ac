//! Errors that stay short, and name the cause.

use crate::game;
use ecs_core::World;

const SAVE: &str = include_str!("../fixtures/version-1.json");
const SCENE: &str = include_str!("../fixtures/scene.json");

#[test]
fn no_message_grows_with_what_it_quotes() {
    let (registry, long) = (game::registry(), "é".repeat(1000));
    let mut refused = 0;
    for file in [SAVE, SCENE] {
        // Each name, id, key and text in turn is made long. A scene's long ids are also quoted as subjects.
        let file = file.replace("\"ship\"", &format!("\"ship{long}\""));
        for (place, _) in file.match_indices('"') {
            let edited = format!("{}{long}{}", &file[..=place], &file[place + 1..]);
            let errors = [
                registry.load(edited.as_bytes()).err(),
                registry.spawn_scene(&mut World::new(), edited.as_bytes()).err(),
            ];
            for message in errors.iter().flatten().map(ToString::to_string) {
                assert!(message.len() < 1000, "{message}");
                refused += usize::from(message.contains("é…é"));
            }
        }
    }
    assert!(refused > 100, "{refused}");

    let scene = SCENE.replace("targets", &"x".repeat(1 << 20));
    let message = registry.spawn_scene(&mut World::new(), scene.as_bytes()).unwrap_err().to_string();
    assert!(message.starts_with("line 9: entity `ship`: unknown component `xx") && message.ends_with("or register it"));
}
