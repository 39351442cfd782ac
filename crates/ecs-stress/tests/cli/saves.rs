//! A run that is saved and loaded in another process goes on as if it had never stopped.

use crate::{SCENARIOS, assert_refused, checksum, json, stress, text};
use std::fs;

fn assert_resumes(scenario: &str, entities: u32, ticks: u32, file: &str) {
    let folder = tempfile::tempdir().unwrap();
    let run = |flags: String| checksum(stress(&format!("{scenario} {flags}")).current_dir(&folder));
    let straight = run(format!("--entities {entities} --seed 7 --ticks {}", 2 * ticks));
    let halfway = run(format!("--entities {entities} --seed 7 --ticks {ticks} --save {file}"));
    assert_eq!(run(format!("--ticks {ticks} --load {file}")), straight, "{scenario} through {file}");
    assert_ne!(halfway, straight);
    assert_eq!(fs::read(folder.path().join(file)).unwrap().starts_with(b"{"), file.ends_with(".json"));
}

#[test]
fn churn_for_600_ticks_equals_300_and_300_more() {
    assert_resumes("churn", 5000, 300, "churn.save");
}

#[test]
fn every_scenario_resumes_from_either_format() {
    // A save of `net` has the server's world, but not its clients.
    for scenario in SCENARIOS.into_iter().filter(|&scenario| scenario != "net") {
        assert_resumes(scenario, 300, 15, "world.save");
        assert_resumes(scenario, 300, 15, "world.json");
    }
}

#[test]
fn one_file_can_be_loaded_and_saved_again() {
    let folder = tempfile::tempdir().unwrap();
    let run = |flags| json(stress(flags).current_dir(&folder));
    run("churn --entities 100 --ticks 10 --save a");
    run("churn --load a --ticks 10 --save a");
    let report = run("churn --load a --ticks 10");
    assert!(report["entities"] == 100 && report["seed"].is_null(), "{report}");
    assert_eq!(report["checksum"], run("churn --entities 100 --ticks 30")["checksum"]);
}

#[test]
fn bad_files_are_refused_first() {
    let folder = tempfile::tempdir().unwrap();
    text(stress("churn --entities 100 --ticks 1 --save good.svg").current_dir(&folder));
    let good = fs::read(folder.path().join("good.svg")).unwrap();
    fs::write(folder.path().join("cut"), &good[..good.len() / 2]).unwrap();
    fs::write(folder.path().join("empty"), "").unwrap();
    for (arguments, cause) in [
        ("churn --load missing", "missing"),
        ("churn --load cut", "cut"),
        ("churn --load empty", "is empty"),
        ("churn --load .", "can't load"),
        ("particles --load good.svg", "a save of churn, not of particles"),
        ("rollback --load good.svg", "a save of churn, not of rollback"),
        ("churn --load good.svg --seed 3", "cannot be used with"),
        ("churn --load good.svg --entities 3", "cannot be used with"),
        ("churn --load good.svg --plot ./good.svg", "both the plot and a save"),
        ("churn --save good.svg --find-max", "cannot be used with"),
        ("churn --save missing/a", "can't write 'missing/a'"),
        ("churn --save .", "not a regular file"),
    ] {
        assert_refused(stress(arguments).args(["--ticks", "100M"]).current_dir(&folder), cause);
    }
    assert_eq!(fs::read(folder.path().join("good.svg")).unwrap(), good);
}

#[test]
fn a_save_that_the_scenario_can_not_go_on_from_is_refused() {
    let folder = tempfile::tempdir().unwrap();
    text(stress("space --entities 50 --ticks 1 --save good.json").current_dir(&folder));
    let good = fs::read_to_string(folder.path().join("good.json")).unwrap();
    let without = |name: &str| good.lines().filter(|line| !line.starts_with(&format!("    \"{name}\": "))).collect();
    let (before_size, rest) = good.split_once("\"size\":").unwrap();
    let edits: [(String, &str); 4] = [
        (without("map"), "has no `map`"),
        (without("statistics"), "no `statistics`"),
        (format!("{before_size}\"size\":0,{}", rest.split_once(',').unwrap().1), "positive number, not 0"),
        (good.replace("\"space\"", &format!("\"{}\"", "x".repeat(9999))), &format!("of {}, not", "x".repeat(40))),
    ];
    for (edited, cause) in edits {
        fs::write(folder.path().join("bad.json"), edited).unwrap();
        assert_refused(stress("space --load bad.json --ticks 1").current_dir(&folder), cause);
    }
}
