#!/usr/bin/env bash
# Runs cargo with the toolchain in $WASM_TOOLCHAIN, a folder that holds bin/cargo, or else with the one on the PATH.
set -euo pipefail
cd "$(dirname "$0")/.."
PATH="${WASM_TOOLCHAIN:+$WASM_TOOLCHAIN/bin:}$PATH"

if [[ ! -d "$(rustc --print target-libdir --target wasm32-unknown-unknown)" ]]; then
    echo "$(command -v rustc) has no wasm target: run 'rustup target add wasm32-unknown-unknown'," \
        "or set WASM_TOOLCHAIN to a toolchain that has it." >&2
    exit 1
fi
exec cargo "$@"
