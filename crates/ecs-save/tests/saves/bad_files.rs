//! Files that are cut, altered or lying.

use crate::values::{Tree, holding};
use crate::{FORMATS, Result, assert_error, game, saved};
use ecs_core::World;
use ecs_save::SaveErrorKind::{Malformed, Mismatch, NewerVersion, TooLarge};
use ecs_save::{Format, Registry, SaveError};
use serde::Serialize;
use std::io::{self, Read};

#[test]
fn every_cut_and_every_flipped_bit_of_a_binary_save_is_refused() -> Result {
    let registry = game::registry();
    let mut file = saved(&registry, &game::world()?, Format::Binary)?;
    for place in 0..file.len() {
        assert_error(registry.load(&file[..place]), Malformed, &["damaged"]);
        for bit in 0..8 {
            file[place] ^= 1 << bit;
            assert!(registry.load(file.as_slice()).is_err(), "bit {bit} of byte {place}");
            file[place] ^= 1 << bit;
        }
    }
    file.push(0);
    assert_error(registry.load(file.as_slice()), Malformed, &["checksum"]);
    Ok(())
}

#[test]
fn every_cut_of_a_json_save_is_refused() -> Result {
    let registry = game::registry();
    let file = saved(&registry, &game::world()?, Format::Json)?;
    (0..file.trim_ascii_end().len()).for_each(|end| assert_error(registry.load(&file[..end]), Malformed, &[]));
    Ok(())
}

/// Loads a binary save with a true checksum, of the one component "value" and with these records.
fn load_records(
    registry: &Registry,
    slots: u32,
    rows: u64,
    components: &[u32],
    records: impl Serialize,
) -> std::result::Result<World, SaveError> {
    let none: &[u32] = &[];
    let header = (&[("value", 1_u32)][..], none, slots, none, 0_u32, &[(components, rows)][..], none);
    let mut file = postcard::to_extend(&(header, records), b"\x89ECS\r\n\x1a\n\x01\0\0\0".to_vec()).unwrap();
    file.extend(xxhash_rust::xxh3::xxh3_64(&file).to_le_bytes());
    registry.load(file.as_slice())
}

/// The step from the index before, and generation 1.
fn id(step: i32) -> (i32, u32) {
    (step, 1)
}

#[test]
fn a_binary_save_that_lies_about_counts_and_ids_is_refused() -> Result {
    let registry = Registry::new();
    assert_eq!(load_records(&registry, 2, 2, &[], [id(0), id(1)])?.len(), 2);
    assert_error(load_records(&registry, 2, 2, &[], [id(0), id(0)]), Malformed, &["0v1", "twice"]);
    assert_error(load_records(&registry, 1, 1 << 60, &[], id(0)), Malformed, &["header"]);
    assert_error(load_records(&registry, u32::MAX, u32::MAX.into(), &[], id(0)), Malformed, &["4294967295 entities"]);
    assert_error(load_records(&registry, u32::MAX, 1, &[], id(-2)), Malformed, &["4294967295 entity slots"]);
    assert_error(load_records(&registry, 1, 1, &[], id(-2)), Malformed, &["4294967294v1"]);
    assert_error(load_records(&registry, 1, 1, &[], (0, 0)), Malformed, &["ids at byte"]);
    assert_error(load_records(&registry, 1, 1, &[7], id(0)), Malformed, &["doesn't name"]);
    assert_error(load_records(&registry, 1, 1, &[], (id(0), 0)), Malformed, &["the end"]);
    Ok(())
}

#[test]
fn a_binary_value_that_lies_about_its_length_or_nests_without_end_is_refused() -> Result {
    let load = |registry, bytes: Vec<u8>| load_records(&registry, 1, 1, &[0], (id(0), 0_u8, 0_u64, bytes));
    let huge = postcard::to_allocvec(&(1_u64 << 60))?;
    assert_error(load(holding::<Vec<()>>(&[]).0, huge.clone()), Mismatch, &["`value`"]);
    assert_error(load(holding::<Vec<u64>>(&[]).0, huge), Mismatch, &["`value`"]);
    assert_error(load(holding::<Tree>(&[]).0, vec![1; 1_000_000]), Mismatch, &["256 levels"]);
    Ok(())
}

#[test]
fn a_json_save_that_was_edited_wrongly_gives_the_line() -> Result {
    let file = include_str!("../fixtures/version-1.json");
    let deep = "{\"Guard\":{\"then\":".repeat(100_000) + "0" + &"}}".repeat(100_000);
    let edits = [
        ("\"slots\": 8", "\"slots\": 4000000000", Malformed, "4000000000 entity slots"),
        ("\"slots\": 8", "\"slots\": 1152921504606846976", Malformed, "u32"),
        ("\"slots\": 8", "\"slot\": 8", Malformed, "did you mean `slots`"),
        ("\"5v1\": {", "\"five\": {", Malformed, "five"),
        ("\"plan\": \"Idle\"", "\"plan\": \"Idle\", \"turret\": null", Malformed, "entity 5v1"),
        ("\"plan\": \"Idle\"", "\"plan\": 3", Mismatch, "entity 5v1: `plan`"),
        ("\"Idle\"", &deep, Mismatch, "256 levels"),
        ("\"rate\":59.94", "\"rate\":0", Mismatch, "Hz"),
        ("\"faction\": [", "\"faction\": [\"5v1\",", Malformed, "5v1"),
    ];
    for (from, to, kind, word) in edits {
        let line = 1 + file.lines().position(|line| line.contains(from)).unwrap();
        let loaded = game::registry().load(file.replacen(from, to, 1).as_bytes());
        assert_error(loaded, kind, &[&format!("line {line}: "), word]);
    }
    Ok(())
}

#[test]
fn a_json_save_that_contradicts_itself_is_refused() {
    let edits = [
        ("\"5v1\": {", "\"4v1\": {", "twice"),
        ("\"5v1\": {", "\"4000000000v1\": {", "beyond"),
        ("\"targets\": \"3v1\"", "\"targets\": \"3v2\"", "not alive"),
        ("\"child_of\": \"2v2\"", "\"child_of\": \"0v2\"", "ancestor"),
        ("[\"7v2\",\"6v2\"],\n  \"retired\": []", "[\"7v2\"],\n  \"retired\": [0]", "retired"),
    ];
    for (from, to, word) in edits {
        let file = include_str!("../fixtures/version-1.json").replace("\r\n", "\n").replace(from, to);
        assert_error(game::registry().load(file.as_bytes()), Malformed, &[word]);
    }
}

#[test]
fn a_newer_format_and_other_files_are_named_as_such() -> Result {
    let registry = Registry::new();
    let mut binary = saved(&registry, &World::new(), Format::Binary)?;
    binary[8] = 3;
    assert_error(registry.load(binary.as_slice()), NewerVersion, &["version 3", "update"]);
    assert_error(registry.load(&br#"{"new": 1, "format": "ecs-save", "version": 3}"#[..]), NewerVersion, &["3"]);
    assert_error(registry.load(&br#"{"entities": []}"#[..]), Malformed, &["spawn_scene"]);
    assert_error(registry.load(&b""[..]), Malformed, &["empty"]);
    Ok(())
}

#[test]
fn the_size_limit_holds_both_ways() -> Result {
    let world = game::world()?;
    for format in FORMATS {
        let mut registry = game::registry();
        let file = saved(&registry, &world, format)?;
        registry.set_max_bytes(file.len() as u64);
        assert_eq!(registry.load(saved(&registry, &world, format)?.as_slice())?.len(), world.len());

        registry.set_max_bytes(file.len() as u64 - 1);
        assert_error(saved(&registry, &world, format), TooLarge, &["set_max_bytes"]);
        assert_error(registry.load(file.as_slice()), TooLarge, &["set_max_bytes"]);
        assert_error(registry.spawn_scene(&mut World::new(), std::io::repeat(b' ')), TooLarge, &[]);
    }
    Ok(())
}

#[test]
fn what_is_no_save_or_scene_is_refused_by_its_first_bytes() {
    let starts: [&[u8]; 7] =
        [b"\0", b"{\0", b"[", b"a", b"// {\n<", b"\x89PNG\r\n\x1a\n", b"\x89ECS\r\n\x1a\n\0\0\0\0"];
    for start in starts {
        let [mut save, mut scene] = [(); 2].map(|()| start.chain(io::repeat(b' ')).take(900 << 20));
        assert_error(Registry::new().load(&mut save), Malformed, &[]);
        assert_error(Registry::new().spawn_scene(&mut World::new(), &mut scene), Malformed, &[]);
        assert!((900 << 20) - save.limit().min(scene.limit()) <= 4096, "{start:?}");
    }
}

#[test]
fn a_good_file_loads_wherever_its_first_bytes_end() -> Result {
    for padding in 4080..4100 {
        let scene = format!("{}/* é */ // 🚀\n{{\"entities\": [{{}}]}}", " ".repeat(padding));
        assert_eq!(Registry::new().spawn_scene(&mut World::new(), scene.as_bytes())?.len(), 1);
    }
    Ok(())
}
