#!/usr/bin/env bash
# Builds the wasm module and its bindings into pkg/.
set -euo pipefail
cd "$(dirname "$0")/.."

export CARGO_TARGET_WASM32_UNKNOWN_UNKNOWN_RUSTFLAGS=-Ctarget-feature=+simd128
scripts/cargo.sh build --release --target wasm32-unknown-unknown
scripts/cargo.sh run -p bindgen -- "${CARGO_TARGET_DIR:-target}/wasm32-unknown-unknown/release/space_game_web.wasm" pkg
