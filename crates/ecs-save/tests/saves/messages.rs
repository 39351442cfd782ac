//! Errors that stay short, and name the cause.

use crate::values::{holding, values_in};
use crate::{FORMATS, Result, assert_error, game, saved};
use ecs_core::World;
use ecs_save::SaveErrorKind::{Malformed, Mismatch, Unsavable};
use ecs_save::{Format, Registry};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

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

#[test]
fn a_file_that_is_neither_a_save_nor_a_scene_is_told_for_what_it_is() {
    let unmarked = Vec::from_iter(SCENE.encode_utf16().flat_map(u16::to_le_bytes));
    let files: [(&[u8], &str); 7] = [
        (b"", "is empty"),
        (b"\xef\xbb\xbf \r\n// to do\n", "is empty"),
        (b"version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 9\n", "git lfs pull"),
        (b"\n<!DOCTYPE html>", "starts with \"<!DOCTYPE html>\""),
        (b"{\"entities\": [", "cut short"),
        (b"PK\x03\x04\0\0", "not text"),
        (&unmarked, "byte-order mark"),
    ];
    for (file, words) in files {
        assert_error(Registry::new().load(file), Malformed, &[words]);
        assert_error(Registry::new().spawn_scene(&mut World::new(), file), Malformed, &["line ", words]);
    }
    let binary = &include_bytes!("../fixtures/version-1.bin")[..];
    assert_error(Registry::new().spawn_scene(&mut World::new(), binary), Malformed, &["binary save", "`load`"]);
}

#[test]
fn a_save_without_an_entitys_line_says_how_to_mend_it() -> Result {
    let registry = game::registry();
    let edited = String::from_iter(SAVE.split_inclusive('\n').filter(|line| !line.contains("\"5v1\": {")));
    assert_error(registry.load(edited.as_bytes()), Malformed, &["slot 5", "deleted", "`free` (\"5v2\""]);
    let mended = edited.replace("\"free\": [", "\"free\": [\"5v2\",");
    assert_eq!(registry.load(mended.as_bytes())?.len(), game::world()?.len() - 1);

    let added = SAVE.replace("\"5v1\": {", r#""8v1": {"order": {"type": "Hold"}, "plan": "Idle"}, "5v1": {"#);
    assert_error(registry.load(added.as_bytes()), Malformed, &["raise `slots`"]);
    registry.load(added.replace("\"slots\": 8", "\"slots\": 9").as_bytes())?;
    Ok(())
}

#[test]
fn a_strict_registry_refuses_in_a_json_save_what_a_scene_does() -> Result {
    #[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
    struct Pilot {
        rank: Option<u8>,
        medals: BTreeMap<u8, u8>,
    }
    #[derive(Clone, Debug, Serialize, Deserialize)]
    struct WriteOnly {
        #[serde(skip_deserializing)]
        cache: u8,
    }

    let pilots = [Pilot { rank: Some(3), medals: [(1, 2)].into() }];
    let (mut registry, world) = holding(&pilots);
    let file = String::from_utf8(saved(&registry, &world, Format::Json)?)?;
    let (misspelt, repeated) = (file.replace("rank", "rnak"), file.replace("\"1\":2", "\"1\":0,\"1\":2"));
    assert_eq!(values_in::<Pilot>(&registry.load(misspelt.as_bytes())?)[0].rank, None);
    assert_eq!(values_in::<Pilot>(&registry.load(repeated.as_bytes())?), pilots);

    registry.set_strict(true);
    assert_eq!(values_in::<Pilot>(&registry.load(file.as_bytes())?), pilots);
    assert_error(registry.load(misspelt.as_bytes()), Mismatch, &["line ", "entity 0v1", "did you mean `rank`"]);
    assert_error(registry.load(repeated.as_bytes()), Mismatch, &["`1` is given twice"]);
    registry.version(2).migrate(1, |old: Pilot| old).load(misspelt.as_bytes())?;
    let resource = SAVE.replace("\"tick\"", "\"tock\": 1, \"tick\"");
    assert_error(game::registry().set_strict(true).load(resource.as_bytes()), Mismatch, &["`tock`"]);

    let (mut registry, world) = holding(&[WriteOnly { cache: 0 }]);
    assert_error(saved(registry.set_strict(true), &world, Format::Json), Unsavable, &["`cache`"]);
    Ok(())
}

/// It takes its other branch when it is run with `--features serde_json/arbitrary_precision`.
#[test]
fn a_float_in_a_tagged_enum_is_saved_or_the_error_names_the_feature_that_prevents_it() -> Result {
    #[derive(Clone, Debug, Serialize, Deserialize)]
    #[serde(tag = "type")]
    enum Shape {
        Circle { radius: f32 },
    }

    let has_feature = serde_json::from_str::<serde_json::Number>("1e999").is_ok();
    let (registry, world) = holding(&[Shape::Circle { radius: 0.5 }]);
    for format in FORMATS {
        match saved(&registry, &world, format) {
            refused if has_feature => assert_error(refused, Unsavable, &["`arbitrary_precision`", "cargo tree"]),
            file => _ = registry.load(file?.as_slice())?,
        }
    }
    // Without the feature, this is what serde_json would hand over with it.
    let radius = if has_feature { "0.5" } else { r#"{"$serde_json::private::Number": "0.5"}"# };
    let scene = r#"{"entities": [{"components": {"value": {"type": "Circle", "radius": R}}}]}"#.replace('R', radius);
    assert_error(registry.spawn_scene(&mut World::new(), scene.as_bytes()), Mismatch, &["`arbitrary_precision`"]);
    Ok(())
}
