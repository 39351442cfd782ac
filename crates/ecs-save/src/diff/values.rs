//! Says how two values differ in a line of bounded length, whatever their size.

use crate::error::shortened;
use serde_json::value::RawValue;
use std::collections::{BTreeMap, BTreeSet};

/// Values up to this many bytes of JSON are shown whole.
const SMALL: usize = 256;
/// How many of the differing parts of larger values are shown.
const SHOWN_PARTS: usize = 5;
/// The most bytes shown of a part, or of the path to it.
const EXCERPT: usize = 80;
/// `Parts::compare` reads a value again at each level, so it goes no deeper than this.
const MAX_DEPTH: usize = 32;

/// The JSON of a value in each world that has it.
type Sides<'a> = [Option<&'a str>; 2];

/// The words that follow the name of the component or resource. With `names_parts`, small values too are shown by part.
pub(super) fn describe(sides: Sides<'_>, names_parts: bool) -> String {
    let [a, b] = sides.map(|side| side.unwrap_or("absent"));
    if !names_parts && a != b && a.len().max(b.len()) <= SMALL {
        return format!("is {a} in a, {b} in b");
    }
    let mut parts = Parts::default();
    parts.compare(sides);
    match (parts.shown.join("; "), parts.count - parts.shown.len()) {
        _ if parts.count == 0 => format!("differs in a way that JSON doesn't show: {}", shortened(a, SMALL)),
        (shown, 0) => shown,
        (shown, more) => format!("{shown}; and {more} more"),
    }
}

/// The innermost parts in which two values differ.
#[derive(Default)]
struct Parts {
    /// The steps to the parts that are being compared.
    path: Vec<String>,
    shown: Vec<String>,
    count: usize,
}

impl Parts {
    fn compare(&mut self, sides: Sides<'_>) {
        if sides[0] == sides[1] {
            return;
        }
        let may_descend = self.path.len() < MAX_DEPTH;
        if may_descend && let Some(lists) = parse_both::<Vec<&RawValue>>(sides) {
            for place in 0..lists[0].len().max(lists[1].len()) {
                self.descend(|| format!("[{place}]"), lists.each_ref().map(|list| list.get(place)));
            }
        } else if may_descend && let Some(maps) = parse_both::<BTreeMap<String, &RawValue>>(sides) {
            for key in BTreeSet::from_iter(maps.iter().flat_map(BTreeMap::keys)) {
                self.descend(|| step_to(key), maps.each_ref().map(|map| map.get(key)));
            }
        } else {
            self.record(sides);
        }
    }

    fn descend(&mut self, step: impl FnOnce() -> String, parts: [Option<&&RawValue>; 2]) {
        let sides = parts.map(|part| part.map(|part| part.get()));
        if sides[0] != sides[1] {
            self.path.push(step());
            self.compare(sides);
            self.path.pop();
        }
    }

    fn record(&mut self, sides: Sides<'_>) {
        self.count += 1;
        if self.shown.len() < SHOWN_PARTS {
            let path = self.path.concat();
            let place = if path.is_empty() { path } else { format!("at `{}` ", shortened(&path, EXCERPT)) };
            let [a, b] = excerpts(sides.map(|side| side.unwrap_or("absent")));
            self.shown.push(format!("{place}is {a} in a, {b} in b"));
        }
    }
}

fn parse_both<'a, T: serde::Deserialize<'a>>([a, b]: Sides<'a>) -> Option<[T; 2]> {
    Some([serde_json::from_str(a?).ok()?, serde_json::from_str(b?).ok()?])
}

fn step_to(key: &str) -> String {
    let is_word = key.starts_with(char::is_alphabetic) && key.chars().all(|it| it.is_alphanumeric() || it == '_');
    if is_word { format!(".{key}") } else { format!("[{}]", key.escape_debug()) }
}

/// Both texts, or if one is long, what lies around their first difference.
fn excerpts(texts @ [a, b]: [&str; 2]) -> [String; 2] {
    let common = a.bytes().zip(b.bytes()).take_while(|(a, b)| a == b).count();
    let start = if a.len().max(b.len()) <= EXCERPT { 0 } else { common.saturating_sub(EXCERPT / 4) };
    texts.map(|text| {
        let (start, end) = (text.floor_char_boundary(start), text.floor_char_boundary(start + EXCERPT));
        let [before, after] = [start > 0, end < text.len()].map(|is_cut| if is_cut { "…" } else { "" });
        format!("{before}{}{after}", &text[start..end])
    })
}
