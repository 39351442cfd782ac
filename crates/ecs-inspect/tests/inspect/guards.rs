//! Who may ask, and how much.

use crate::client::Client;
use crate::game::{Granary, registry, village};
use crate::{Session, assert_refused};
use serde_json::json;
use std::io::{ErrorKind, Read, Write};
use std::net::TcpListener;

const ROUTES: [&str; 15] = [
    "status",
    "entities",
    "entity",
    "resources",
    "changes",
    "course",
    "systems",
    "plan",
    "memory",
    "edit",
    "pause",
    "resume",
    "step",
    "restore",
    "trace",
];

fn status_of(client: &Client, target: &str, headers: &str) -> u16 {
    client.exchange(&format!("GET {target} HTTP/1.1\r\n{headers}\r\n\r\n")).0
}

#[test]
fn only_the_page_needs_no_token() {
    let Session { client, runtime: _running } = Session::village(0);
    let host = format!("Host: {}", client.host);
    for file in ["/", "/main.js", "/main.css"] {
        let (status, head, body) = client.exchange(&format!("GET {file} HTTP/1.1\r\n{host}\r\n\r\n"));
        assert!(status == 200 && head.contains("default-src 'self'") && !body.contains(&client.token), "{head}");
    }
    for token in ["", &client.token[1..], &format!("{}0", client.token), &"0".repeat(32)] {
        let stranger = Client { token: token.into(), ..client.clone() };
        for (route, method) in ROUTES.into_iter().flat_map(|route| [(route, "GET"), (route, "POST")]) {
            assert_refused(stranger.call(method, route, ""), 401, "token");
        }
    }
    assert_eq!(status_of(&client, "/api/systems", &host), 401);
    assert_eq!(status_of(&client, &format!("/api/systems?token={}", client.token), &host), 200);
}

#[test]
fn a_foreign_host_or_origin_is_refused() {
    let Session { client, runtime: _running } = Session::village(0);
    let host = &client.host;
    let cases = [
        (format!("Host: {host}\r\nOrigin: http://{host}"), 200),
        ("Host: localhost:9000\r\nOrigin: http://localhost:9000".into(), 200),
        ("Host: game.example".into(), 403),
        ("Host: localhost.game.example".into(), 403),
        ("Accept: */*".into(), 403),
        (format!("Host: {host}\r\nOrigin: http://game.example"), 403),
        (format!("Host: {host}\r\nOrigin: http://127.0.0.1:1"), 403),
        (format!("Host: {host}\r\nOrigin: null"), 403),
    ];
    for (headers, status) in cases {
        for path in ["/", "/api/systems"] {
            assert_eq!(status_of(&client, &format!("{path}?token={}", client.token), &headers), status, "{headers}");
        }
    }
}

#[test]
fn a_request_beyond_a_limit_is_told_which() {
    Session::village(0).ask(|client| {
        assert_refused(client.try_get("entities?limit=1001"), 400, "`limit` is at most 1000");
        assert_refused(client.try_get("entities?search=a+b+c+d+e+f+g+h+i"), 400, "at most 8 words");
        assert_refused(client.try_get("status?delay=2001"), 400, "`delay` is at most 2000");
        assert_refused(client.try_get("entity?id=ada"), 400, "ada");
        assert_refused(client.try_get("entity"), 400, "`id`");
        assert_refused(client.try_get("entities?serach=ada"), 400, "serach");
        assert_refused(client.try_get("course?name=granary&pointer=/scaks"), 404, "/scaks");
        assert_refused(client.try_get("pause"), 405, "POST");
        assert_refused(client.try_get("nothing"), 404, "no such route");
        assert_refused(client.try_post("step", &json!({ "ticks": 601 })), 400, "`ticks` is at most 600");
        assert_refused(client.try_post("pause", &json!({ "seconds": u64::MAX })), 400, "`seconds` is at most");
        assert_refused(client.call("POST", "edit", "{"), 400, "EOF");
        assert_refused(client.call("POST", "edit", &" ".repeat((1 << 20) + 1)), 413, "longer than");
        let deep = format!(r#"{{"name": "granary", "value": {}{}}}"#, "[".repeat(100_000), "]".repeat(100_000));
        assert_eq!(client.call("POST", "edit", &deep).0, 422);
        assert_eq!(status_of(client, "/", &format!("Host: localhost\r\nCookie: {}", "x".repeat(32 << 10))), 431);
        assert_eq!(client.get("status")["paused"], false);
    });
}

#[test]
fn stalled_clients_hold_up_neither_the_game_nor_later_clients() {
    let mut game = Session::village(5000);
    let edit = game.client.request("POST", "edit", r#"{"name": "granary", "pointer": "/is_open", "value": true}"#);
    let never_read = game.client.request("GET", "entities?limit=1000", "");
    let mut stalled =
        Vec::from_iter(["", "GET / HT", &edit[..edit.len() - 1], &never_read].repeat(20).iter().map(|it| {
            let mut stream = game.client.connect();
            stream.write_all(it.as_bytes()).unwrap();
            stream
        }));
    game.tick(100);
    assert_eq!(game.get("status")["tick"], 100);

    let mut answer = String::new();
    stalled[2].read_to_string(&mut answer).unwrap();
    assert!(answer.starts_with("HTTP/1.1 408") && !game.world().resource::<Granary>().is_open, "{answer}");
}

#[test]
fn a_taken_port_is_an_error_and_a_dropped_runtime_frees_its_own() {
    let other = TcpListener::bind("127.0.0.1:0").unwrap();
    let (port, mut runtime) = (other.local_addr().unwrap().port(), village(0).unwrap());
    let error = runtime.inspect(&registry(), port).unwrap_err();
    assert!(error.kind() == ErrorKind::AddrInUse && error.to_string().contains(&port.to_string()), "{error}");

    let first = Client::new(runtime.inspect(&registry(), 0).unwrap().address());
    let second = Client::new(runtime.inspect(&registry(), 0).unwrap().address());
    assert_ne!(first.token, second.token);
    drop(runtime);
    TcpListener::bind(&second.host).unwrap();
}
