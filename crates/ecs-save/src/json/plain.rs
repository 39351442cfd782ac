//! From a file's bytes to plain JSON in UTF-8, with everything on the line where the file has it.

use crate::binary::SIGNATURE;
use crate::error::{Result, SaveError, SaveErrorKind};
use json_strip_comments::strip_slice;
use std::borrow::Cow;
use std::fmt::Display;

const GIT_LFS_POINTER: &str = "version https://git-lfs";

/// Refuses a file by its first bytes, if it can be neither a JSON save nor a scene. `noun` is the one expected.
pub(crate) fn check_start(start: &[u8], noun: &str) -> Result<()> {
    if start.starts_with(SIGNATURE) {
        return Err(malformed(format_args!("the file is a binary save, not a {noun}; `load` reads it")).on_line(1));
    }
    // `start` may end within a character or a comment, so `to_plain` reports those faults.
    let (text, _) = decode(start);
    if text.starts_with(GIT_LFS_POINTER) {
        let cause = format_args!("the file is a Git LFS pointer, not the {noun} itself; fetch it with `git lfs pull`");
        return Err(malformed(cause).on_line(1));
    }
    let mut plain = text.as_bytes().to_vec();
    _ = strip_slice(&mut plain);
    if let Some(place) = plain.iter().position(|&byte| byte == 0) {
        return Err(not_unicode(&text.as_bytes()[..place]));
    }
    match plain.iter().position(|byte| !byte.is_ascii_whitespace()) {
        Some(first) if plain[first] != b'{' => Err(malformed(format_args!(
            "the file is not valid JSON for a {noun}: it starts with {:?}, not with an object in `{{ }}`; \
             check that it is the right file",
            String::from_iter(text[first..].chars().take(20))
        ))
        .on_line(last_line(&text.as_bytes()[..first]))),
        _ => Ok(()),
    }
}

/// The text of `file`, with spaces in place of comments and trailing commas.
pub(super) fn to_plain(file: &[u8]) -> Result<String> {
    let (text, has_errors) = decode(file);
    let original = text.as_bytes();
    if has_errors {
        return Err(not_unicode(&original[..text.find(char::REPLACEMENT_CHARACTER).unwrap_or(0)]));
    }
    // Line ends become spaces only within `/* */`, so one more at the end shows a comment that is still open.
    let mut plain = [original, b"\n"].concat();
    if strip_slice(&mut plain).is_err() {
        let slash = plain.iter().zip(original).rposition(|(byte, was)| byte != was).unwrap_or(0);
        return Err(malformed("a `/` starts no comment; write `//` or `/*`").on_line(last_line(&original[..slash])));
    }
    if plain.pop() != Some(b'\n') {
        let start = plain.iter().rposition(|&byte| byte == b'\n').map_or(0, |line_end| line_end + 1);
        return Err(
            malformed("a `/*` comment is never closed; end it with `*/`").on_line(last_line(&original[..start]))
        );
    }
    if let Some(comma) = lone_comma(original, &plain) {
        return Err(malformed("a `,` follows no value; remove it").on_line(last_line(&original[..comma])));
    }
    plain.iter_mut().zip(original).filter(|(_, was)| **was == b'\n').for_each(|(byte, was)| *byte = *was);
    Ok(String::from_utf8(plain).expect("only whole characters became spaces"))
}

/// The text, and whether any bytes were no part of it. It is UTF-8 unless a byte-order mark says otherwise.
fn decode(bytes: &[u8]) -> (Cow<'_, str>, bool) {
    let (text, _, has_errors) = encoding_rs::UTF_8.decode(bytes);
    (text, has_errors)
}

/// The place of a comma as in `[,]`, which `strip_slice` takes for a trailing one.
fn lone_comma(original: &[u8], plain: &[u8]) -> Option<usize> {
    let mut insides = (0..plain.len()).filter(|&place| matches!(plain[place], b'[' | b'{')).map(|bracket| bracket + 1);
    insides.find_map(|start| {
        let blanks = plain[start..].iter().take_while(|byte| byte.is_ascii_whitespace()).count();
        let mut gap = Some(&original[start..start + blanks]).filter(|gap| gap.contains(&b','))?.to_vec();
        // With no closing bracket after it, the comma stays while comments go.
        strip_slice(&mut gap).ok()?;
        Some(start + gap.iter().position(|&byte| byte == b',')?)
    })
}

fn not_unicode(valid: &[u8]) -> SaveError {
    malformed("the file is not text in UTF-8, or in UTF-16 with a byte-order mark; if it is text, save it as UTF-8")
        .on_line(last_line(valid))
}

pub(super) fn malformed(cause: impl Display) -> SaveError {
    SaveErrorKind::Malformed.because(cause)
}

/// The line on which `text` ends, counting from 1.
pub(super) fn last_line(text: &[u8]) -> usize {
    1 + text.iter().filter(|&&byte| byte == b'\n').count()
}
