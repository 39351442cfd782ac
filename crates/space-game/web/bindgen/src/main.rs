//! Writes the JavaScript and TypeScript side of a wasm module: `bindgen <module.wasm> <folder>`.
//!
//! It stands in for `wasm-bindgen-cli`, so that the lock file keeps the tool and the library at one version.
#![forbid(unsafe_code)]

use std::error::Error;
use wasm_bindgen_cli_support::Bindgen;

fn main() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<_> = std::env::args_os().skip(1).collect();
    let [module, folder] = &arguments[..] else {
        return Err("usage: bindgen <module.wasm> <folder>".into());
    };
    Bindgen::new().input_path(module).web(true)?.typescript(true).omit_default_module_path(false).generate(folder)?;
    Ok(())
}
