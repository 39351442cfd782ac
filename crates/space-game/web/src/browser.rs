//! What `std` lacks in a browser: a clock, and somewhere to report a panic.

use std::time::Duration;
use wasm_bindgen::prelude::*;

#[wasm_bindgen]
extern "C" {
    #[wasm_bindgen(js_namespace = performance, js_name = now)]
    fn milliseconds() -> f64;

    #[wasm_bindgen(js_namespace = console)]
    fn error(message: &str);
}

/// The time since the page opened.
pub fn now() -> Duration {
    Duration::from_secs_f64(milliseconds() / 1000.0)
}

#[wasm_bindgen(start)]
fn report_panics() {
    std::panic::set_hook(Box::new(|panic| error(&panic.to_string())));
}
