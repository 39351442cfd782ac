//! The limits on a file's size and format version, which both formats check.

use crate::error::{Result, SaveErrorKind, damaged};

pub(crate) fn check_size(len: u64, max: u64) -> Result<()> {
    if len <= max {
        return Ok(());
    }
    Err(SaveErrorKind::TooLarge
        .because(format_args!("the file is over {max} bytes; `Registry::set_max_bytes` raises the limit")))
}

pub(crate) fn check_version(found: u32, known: u32) -> Result<()> {
    match found {
        0 => Err(damaged("its format version is 0")),
        _ if found <= known => Ok(()),
        _ => Err(SaveErrorKind::NewerVersion.because(format_args!(
            "the save has format version {found}, newer than this program's {known}; update the program"
        ))),
    }
}
