//! The text, the JSON and the plot.

use crate::{SCENARIOS, checksum, json, stress, text};
use serde_json::Value;
use std::fs;

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().unwrap().iter()
}

#[test]
fn json_describes_the_run() {
    let report = json(&mut stress("--entities 500 --ticks 120 --threads 3"));
    assert!(report["scenario"] == "particles" && report["entities"] == 500, "{report}");
    assert!(report["ticks"] == 120 && report["threads"] == 3, "{report}");
    let times = ["p50_ms", "p99_ms", "max_ms"].map(|key| report[key].as_f64().unwrap());
    assert!(times[0] > 0.0 && times.is_sorted(), "{times:?}");
    assert_eq!(report["checksum"].as_str().unwrap().len(), 16);
    assert_eq!(items(&report["histogram"]).map(|bucket| bucket["frames"].as_u64().unwrap()).sum::<u64>(), 120);
    assert_eq!(items(&report["systems"]).filter(|system| system["mean_ms"].as_f64().unwrap() > 0.0).count(), 5);
    // An id, two vectors and a float.
    assert_eq!(report["memory"]["used_bytes"], 500 * (8 + 12 + 12 + 4));
}

#[test]
fn text_has_each_part() {
    let arguments = "churn --entities 1200 --ticks 20 --threads 2";
    let (report, checksum) = (text(&mut stress(arguments)), checksum(&mut stress(arguments)));
    let parts = ["1,200 entities", "2 threads", "instructions", "16.7 ms", "p50", "p99", "worst", "Histogram", "###"];
    for part in parts.into_iter().chain(["movement", "Memory", "Counters  boosted", &checksum]) {
        assert!(report.contains(part), "no {part:?} in {report}");
    }
}

#[test]
fn one_entity_and_one_tick_are_enough() {
    for scenario in SCENARIOS {
        let report = text(stress("--entities 1 --ticks 1").arg(scenario));
        assert!(report.contains("1 entity, 1 tick") && !report.contains("NaN"), "{report}");
    }
}

#[test]
fn scenarios_have_the_stated_shape() {
    assert_eq!(json(&mut stress("fragmented --entities 2500 --ticks 1"))["tables"], 1000);
    let churn = json(&mut stress("churn --entities 1000 --ticks 250"));
    assert_eq!(churn["final_entities"], 1000);
    assert!((100..500).contains(&churn["counters"]["boosted"].as_u64().unwrap()), "{churn}");
}

#[test]
fn space_reports_what_happened_in_the_game() {
    let counters = &json(&mut stress("space --entities 300 --ticks 200"))["counters"];
    for name in ["ships", "shots", "kills", "ore_mined", "trades"] {
        assert!(counters[name].is_u64(), "no {name} in {counters}");
    }
    assert_ne!(counters["shots"], 0);
}

#[test]
fn the_plot_has_a_bar_for_each_frame_or_pixel() {
    let folder = tempfile::tempdir().unwrap();
    for (ticks, expected_bars) in [(1, 1), (300, 300), (5000, 834)] {
        text(stress(&format!("--entities 5 --ticks {ticks} --plot frames.svg")).current_dir(&folder));
        let svg = fs::read_to_string(folder.path().join("frames.svg")).unwrap();
        assert!(svg.starts_with("<svg ") && svg.ends_with("</svg>\n") && !svg.contains("NaN"), "{svg}");
        assert!(svg.contains("particles: 5 entities") && svg.contains("budget 16.7 ms"), "{svg}");
        let bars = svg.lines().find(|line| line.contains(r#"id="frames""#)).unwrap();
        assert_eq!(bars.matches('H').count(), expected_bars);
    }
}

#[test]
fn the_search_reports_its_largest_run_that_held() {
    let report = json(&mut stress("churn --find-max --ticks 2"));
    let held = items(&report["trials"]).filter(|trial| trial["holds"] == true);
    assert_eq!(held.map(|trial| trial["entities"].as_u64().unwrap()).max(), report["max_entities"].as_u64());
    assert!(items(&report["trials"]).any(|trial| trial["holds"] == false) || report["limited_by_memory"] == true);
    assert!(report["entities"] == report["max_entities"] && report["frames_over_budget"] == 0, "{report}");
}

#[test]
fn a_closed_pipe_is_no_error() {
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    assert_eq!(text(stress("--entities 5 --ticks 1").stdout(writer)), "");
}
