//! What may be typed, and the answer to what may not. A run of 100M ticks would not end, so a
//! refusal of one shows that the check comes first.

use crate::{SCENARIOS, assert_refused, json, stress, text};
use std::fs;

#[test]
fn counts_have_many_spellings() {
    for spelling in ["100000", "100_000", "100,000", "100k", "100K", "0.1M", "0.1m"] {
        assert_eq!(json(stress("--ticks 1 --entities").arg(spelling))["entities"], 100_000, "{spelling}");
    }
    let report = json(&mut stress("--entities 1 --ticks 1.5k --seed 1M"));
    assert!(report["ticks"] == 1500 && report["seed"] == 1_000_000, "{report}");
    assert_eq!(json(&mut stress("--entities 1 --ticks 1 --seed 18446744073709551615"))["seed"], u64::MAX);
}

#[test]
fn what_is_no_count_is_refused() {
    for spelling in ["", "k", "many", "-5", "1.5", "100.000", "1,5M", "1,00", ",100", "1.2345k", "1kk", "1.2.3M", "٣"]
    {
        assert_refused(stress("--entities").arg(spelling), "write a whole number");
    }
}

#[test]
fn bad_flags_are_refused() {
    for (arguments, cause) in [
        ("--entites 5", "'--entities'"),
        ("--frobnicate", "'--frobnicate'"),
        ("partciles", "similar value exists: 'particles'"),
        ("churn particles", "unexpected argument 'particles'"),
        ("--executor quick", "adaptive, serial, parallel"),
        ("--ticks", "a value is required"),
        ("--find-max --entities 5", "cannot be used with"),
        ("--entities 0", "from 1 to 4,000,000,000"),
        ("--entities 5G", "from 1 to 4,000,000,000"),
        ("--entities 99999999999999999999", "too large"),
        ("--ticks 0", "from 1 to 100,000,000"),
        ("--threads 0", "from 1 to 1,024"),
        ("--threads 1M", "from 1 to 1,024"),
    ] {
        assert_refused(&mut stress(arguments), cause);
    }
}

#[test]
fn a_count_that_cannot_fit_is_refused() {
    assert_refused(&mut stress("rollback --entities 4G"), "TiB of memory");
}

#[test]
#[cfg(target_os = "linux")]
fn a_limit_on_the_address_space_is_noticed() {
    let script = r#"ulimit -v 1000000 && exec "$0" --entities 50M --threads 1"#;
    let mut shell = std::process::Command::new("sh");
    assert_refused(shell.args(["-c", script, env!("CARGO_BIN_EXE_ecs-stress")]), "GiB of memory");
}

#[test]
fn a_plot_that_cannot_be_written_is_refused_first() {
    let folder = tempfile::tempdir().unwrap();
    fs::create_dir(folder.path().join("folder.svg")).unwrap();
    for (file, cause) in [
        ("missing/a.svg", "can't write 'missing/a.svg'"),
        ("folder.svg", "can't write 'folder.svg'"),
        ("a.png", "must end in .svg"),
    ] {
        assert_refused(stress("--ticks 100M --plot").arg(file).current_dir(&folder), cause);
    }
}

#[test]
fn a_refused_run_leaves_files_as_they_were() {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("old.svg"), "old").unwrap();
    for file in ["old.svg", "new.svg"] {
        assert_refused(stress("rollback --entities 4G --plot").arg(file).current_dir(&folder), "memory");
    }
    assert_eq!(fs::read_to_string(folder.path().join("old.svg")).unwrap(), "old");
    assert_eq!(fs::read_dir(&folder).unwrap().count(), 1);
}

#[test]
fn help_lists_the_scenarios() {
    let help = text(&mut stress("--help"));
    assert!(SCENARIOS.iter().all(|scenario| help.contains(&format!("- {scenario}:"))), "{help}");
}
