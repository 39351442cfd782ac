//! Reads and replaces parts of JSON text by JSON Pointer (RFC 6901). Numbers stay text, so none is rounded.

use indexmap::IndexMap;
use serde_json::value::RawValue;

/// Each level is read again, so anything deeper counts as one field.
const MAX_DEPTH: usize = 24;
/// So does what lies below a longer pointer, which each of its fields would repeat.
const LONGEST_POINTER: usize = 200;

/// The members of an array or an object, each with its step in a pointer. Other values have none.
fn members(json: &str) -> Vec<(String, &str)> {
    if json.starts_with('[') {
        let items: Vec<&RawValue> = serde_json::from_str(json).unwrap_or_default();
        items.into_iter().enumerate().map(|(index, item)| (index.to_string(), item.get())).collect()
    } else {
        let entries: IndexMap<String, &RawValue> = serde_json::from_str(json).unwrap_or_default();
        entries.into_iter().map(|(key, value)| (key.replace('~', "~0").replace('/', "~1"), value.get())).collect()
    }
}

/// The innermost values in order, each with its pointer.
pub fn fields(json: &str) -> impl Iterator<Item = (String, &str)> {
    let mut pending = vec![(String::new(), json, 0)];
    std::iter::from_fn(move || {
        loop {
            let (pointer, json, depth) = pending.pop()?;
            let members = if depth < MAX_DEPTH && pointer.len() < LONGEST_POINTER { members(json) } else { Vec::new() };
            if members.is_empty() {
                return Some((pointer, json));
            }
            pending.extend(members.into_iter().rev().map(|(step, it)| (format!("{pointer}/{step}"), it, depth + 1)));
        }
    })
}

/// The part of `json` at `pointer`.
pub fn find<'a>(json: &'a str, pointer: &str) -> Option<&'a str> {
    let mut steps = pointer.split('/');
    steps.next().filter(|before_first_slash| before_first_slash.is_empty())?;
    steps.try_fold(json, |json, step| members(json).into_iter().find(|(own, _)| own == step).map(|(_, part)| part))
}

/// `json` with `new` in place of `old`, which `find` has given for it.
pub fn replace(json: &str, old: &str, new: &str) -> String {
    let start = old.as_ptr().addr() - json.as_ptr().addr();
    [&json[..start], new, &json[start + old.len()..]].concat()
}
