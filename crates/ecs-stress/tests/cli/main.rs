//! Runs the binary as a user would.

mod determinism;
mod input;
mod inspect;
mod net;
mod output;
mod saves;

use serde_json::Value;
use std::process::Command;

const SCENARIOS: [&str; 6] = ["particles", "churn", "fragmented", "rollback", "space", "net"];

/// The binary with these arguments, which are separated by spaces.
fn stress(arguments: &str) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_ecs-stress"));
    command.args(arguments.split_whitespace());
    command
}

/// The output of a run that must succeed. Standard error is no terminal, so it must stay empty.
fn text(command: &mut Command) -> String {
    let output = command.output().unwrap();
    let errors = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success() && errors.is_empty(), "{command:?}: {errors}");
    String::from_utf8(output.stdout).unwrap()
}

fn json(command: &mut Command) -> Value {
    serde_json::from_str(&text(command.arg("--json"))).unwrap()
}

fn checksum(command: &mut Command) -> String {
    json(command)["checksum"].as_str().unwrap().into()
}

/// Asserts that the run fails with no report and one line that holds `cause`.
#[track_caller]
fn assert_refused(command: &mut Command, cause: &str) {
    let output = command.output().unwrap();
    let message = String::from_utf8(output.stderr).unwrap();
    assert!(matches!(output.status.code(), Some(1 | 2)), "{command:?}: {} {message}", output.status);
    assert!(message.starts_with("error: ") && message.contains(cause), "{command:?}: {message}");
    assert_eq!((message.lines().count(), output.stdout.len()), (1, 0), "{command:?}: {message}");
}
