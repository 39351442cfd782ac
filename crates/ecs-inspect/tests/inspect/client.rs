//! HTTP over a plain socket, which can also send what a library wouldn't.

use serde_json::Value;
use std::io::{Read, Write};
use std::net::TcpStream;
use std::thread;
use std::time::Duration;

#[derive(Clone)]
pub struct Client {
    pub host: String,
    pub token: String,
}

impl Client {
    pub fn new(address: &str) -> Self {
        let (host, token) = address.strip_prefix("http://").unwrap().split_once("/?token=").unwrap();
        assert!(host.starts_with("127.0.0.1:"), "{address}");
        Self { host: host.into(), token: token.into() }
    }

    pub fn connect(&self) -> TcpStream {
        TcpStream::connect(&self.host).unwrap()
    }

    /// The status, the head and the body of the answer to `request`.
    pub fn exchange(&self, request: &str) -> (u16, String, String) {
        let (mut stream, mut answer) = (self.connect(), Vec::new());
        // The server may answer and hang up before it has read all.
        _ = stream.write_all(request.as_bytes());
        _ = stream.read_to_end(&mut answer);
        let answer = String::from_utf8(answer).unwrap();
        let (head, body) = answer.split_once("\r\n\r\n").unwrap_or_else(|| panic!("not an answer: {answer:?}"));
        (head[9..12].parse().unwrap(), head.into(), body.into())
    }

    pub fn request(&self, method: &str, route: &str, body: &str) -> String {
        let Self { host, token } = self;
        let headers = format!("Host: {host}\r\nAuthorization: Bearer {token}\r\nContent-Length: {}", body.len());
        format!("{method} /api/{route} HTTP/1.1\r\n{headers}\r\n\r\n{body}")
    }

    pub fn call(&self, method: &str, route: &str, body: &str) -> (u16, Value) {
        let (status, _, body) = self.exchange(&self.request(method, route, body));
        (status, serde_json::from_str(&body).unwrap())
    }

    pub fn try_get(&self, route: &str) -> (u16, Value) {
        self.call("GET", route, "")
    }

    pub fn try_post(&self, route: &str, input: &Value) -> (u16, Value) {
        self.call("POST", route, &input.to_string())
    }

    #[track_caller]
    pub fn get(&self, route: &str) -> Value {
        succeeded(self.try_get(route))
    }

    #[track_caller]
    pub fn post(&self, route: &str, input: Value) -> Value {
        succeeded(self.try_post(route, &input))
    }
}

#[track_caller]
fn succeeded((status, answer): (u16, Value)) -> Value {
    assert_eq!(status, 200, "{answer}");
    answer
}

/// Runs `requests` on another thread, and calls `game` until they are done.
pub fn meanwhile<T: Send>(requests: impl FnOnce() -> T + Send, mut game: impl FnMut()) -> T {
    thread::scope(|scope| {
        let requests = scope.spawn(requests);
        while !requests.is_finished() {
            game();
            thread::sleep(Duration::from_micros(200));
        }
        requests.join().unwrap_or_else(|payload| std::panic::resume_unwind(payload))
    })
}
