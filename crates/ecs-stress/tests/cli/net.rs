//! The scenario `net`. It fails by itself if a client ever has a world that the server didn't.

use crate::{assert_refused, checksum, json, stress};

fn counters(arguments: &str) -> impl Fn(&str) -> u64 + use<> {
    let report = json(&mut stress(arguments));
    move |name| report["counters"][name].as_u64().unwrap_or_else(|| panic!("no {name} in {report}"))
}

#[test]
fn clients_converge_under_100_ms_of_lag_and_10_percent_loss() {
    let counter = counters("net --entities 60 --ticks 600 --clients 3 --lag 100ms --loss 10%");
    assert_eq!(counter("converged_clients"), 3);
    assert!(counter("lost_datagrams") > 300 && counter("states") > 900, "{}", counter("states"));
    // Each hears of the others' keys late, and then plays at least a round trip again.
    assert!((20..counter("states") / 2).contains(&counter("mispredictions")), "{}", counter("mispredictions"));
    assert!(counter("replayed_ticks") >= 12 * counter("mispredictions"));
}

#[test]
fn clients_converge_on_a_world_of_many_datagrams() {
    let counter = counters("net --entities 600 --ticks 480 --clients 2 --lag 100 --loss 10");
    assert_eq!(counter("converged_clients"), 2);
    assert!(counter("state_bytes") / counter("states") > 9600);
}

/// At this loss, the end of some client's handshake is all but sure to be lost.
#[test]
fn every_client_connects_through_heavy_loss() {
    assert_eq!(counters("net --entities 1 --ticks 600 --clients 16 --lag 0 --loss 30")("converged_clients"), 16);
}

#[test]
fn a_lone_client_on_a_perfect_network_predicts_almost_all() {
    let arguments = "net --entities 60 --ticks 200 --clients 1 --lag 0 --loss 0";
    let counter = counters(arguments);
    assert!(counter("states") > 190 && counter("mispredictions") <= 2, "{}", counter("mispredictions"));
    assert_eq!(counter("lost_datagrams"), 0);
    assert_ne!(checksum(&mut stress(arguments)), checksum(&mut stress("space --entities 60 --ticks 200")));
}

#[test]
fn new_clients_join_a_loaded_game() {
    let folder = tempfile::tempdir().unwrap();
    let run = |flags| json(stress(flags).args(["--ticks", "60", "--clients", "1"]).current_dir(&folder));
    run("net --entities 60 --save game");
    assert_eq!(run("net --load game")["counters"]["converged_clients"], 1);
}

#[test]
fn bad_settings_are_refused() {
    assert_refused(&mut stress("net --clients 0"), "from 1 to 256");
    assert_refused(&mut stress("net --loss 0.1"), "from 0 to 50 %");
    assert_refused(&mut stress("net --lag 3s"), "from 0 to 2000 ms");
    assert_refused(&mut stress("space --lag 100"), "for the scenario net");
}
