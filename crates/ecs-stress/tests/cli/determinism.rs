//! A checksum depends on the scenario, the count, the ticks and the seed, and on nothing else.

use crate::{SCENARIOS, checksum, json, stress};

/// 9,000 entities fill more than two chunks, so the work really is split.
fn assert_deterministic(scenario: &str, ticks: u32) {
    let run = |flags: &str| stress(&format!("{scenario} --entities 9000 --ticks {ticks} {flags}"));
    let expected = checksum(&mut run("--threads 1 --executor serial"));
    for (threads, executor) in
        [(1, "parallel"), (2, "parallel"), (5, "parallel"), (2, "adaptive"), (5, "adaptive"), (5, "serial")]
    {
        let report = json(&mut run(&format!("--threads {threads} --executor {executor}")));
        assert!(report["threads"] == threads && report["executor"] == executor, "{report}");
        assert_eq!(report["checksum"], expected, "{executor} on {threads} threads");
    }

    let baseline = json(run("").env("ECS_BASELINE", "1"));
    assert_eq!(baseline["checksum"], expected);
    if !cfg!(target_feature = "avx2") {
        assert_eq!(baseline["instruction_set"], "baseline");
    }
    assert_ne!(checksum(&mut run("--seed 2")), expected);
}

#[test]
fn particles() {
    assert_deterministic("particles", 10);
}

#[test]
fn churn() {
    assert_deterministic("churn", 40);
}

#[test]
fn fragmented() {
    assert_deterministic("fragmented", 5);
}

#[test]
fn rollback() {
    assert_deterministic("rollback", 3);
}

#[test]
fn space() {
    assert_deterministic("space", 8);
}

/// `SCENARIOS` is compared with the program's own list, so that a new scenario can't be left out.
#[test]
fn every_scenario_has_one_checksum_on_1_2_and_5_threads() {
    let refusal = String::from_utf8(stress("no-such-scenario").output().unwrap().stderr).unwrap();
    let (names, _) = refusal.split_once("[possible values: ").unwrap().1.split_once(']').unwrap();
    assert!(names.split(", ").eq(SCENARIOS), "{names}");
    for scenario in SCENARIOS {
        // An odd count, so that no split of the rows is even.
        let flags = format!("{scenario} --entities 9001 --ticks 3 --executor parallel --threads");
        let checksums = ["1", "2", "5"].map(|threads| checksum(stress(&flags).arg(threads)));
        assert_eq!(checksums, [checksums[0].as_str(); 3], "{scenario}");
    }
}

#[test]
fn rolling_back_ends_where_going_straight_does() {
    let report = json(&mut stress("rollback --entities 300 --ticks 50"));
    assert_eq!(report["checksum"], checksum(&mut stress("churn --entities 300 --ticks 50")));
    assert_ne!(report["checksum"], checksum(&mut stress("churn --entities 300 --ticks 49")));
    // The first eight frames have less than eight ticks behind them.
    assert_eq!(report["counters"]["replayed_ticks"], (0..8).sum::<u32>() + 42 * 8);
    assert_eq!(report["counters"]["checked_replays"], 49);
}
