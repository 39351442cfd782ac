//! `--inspect`.

#[path = "../../../ecs-inspect/tests/inspect/client.rs"]
#[expect(dead_code, reason = "the inspector's own tests use the rest")]
mod client;

use crate::{SCENARIOS, assert_refused, stress};
use client::Client;
use serde_json::json;
use std::io::{BufRead, BufReader};
use std::net::TcpListener;
use std::process::{Child, Stdio};

/// Ends the program even if the test fails.
struct Running(Child);

impl Drop for Running {
    fn drop(&mut self) {
        _ = self.0.kill();
        _ = self.0.wait();
    }
}

#[test]
fn every_scenario_can_be_stepped_and_restored() {
    for scenario in SCENARIOS {
        let mut command = stress(&format!("{scenario} --entities 100 --inspect 0"));
        let mut program = Running(command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap());
        let address = BufReader::new(program.0.stdout.take().unwrap()).lines().next().unwrap().unwrap();
        let client = Client::new(&address);

        client.post("pause", json!({ "seconds": 600 }));
        let tick = client.post("step", json!({ "ticks": 30 }))["tick"].as_u64().unwrap();
        assert!(client.get("changes")["total"].as_u64().unwrap() > 0, "{scenario}");
        assert_eq!(client.post("restore", json!({ "tick": tick - 1 }))["tick"], tick - 1);
        client.post("resume", json!({}));
        while client.get("status?delay=20")["tick"].as_u64().unwrap() < tick + 10 {}
    }
}

#[test]
fn a_taken_port_or_an_option_for_a_report_is_refused() {
    let other = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = other.local_addr().unwrap().port();
    assert_refused(&mut stress(&format!("--entities 10 --inspect {port}")), &format!("port {port}"));
    assert_refused(&mut stress("--inspect 65536"), "65536");
    assert_refused(&mut stress("--inspect 0 --json"), "--json");
}
