//! Counts as people type them.

use indicatif::HumanCount;

const SPELLINGS: &str = "write a whole number, such as 100000, 100_000, 100,000, 100k or 1.5M";

/// A parser of counts from 1 to `most`.
pub fn up_to(most: usize) -> impl Fn(&str) -> Result<usize, String> + Clone {
    move |text| {
        let count = usize::try_from(parse(text)?).ok().filter(|count| (1..=most).contains(count));
        count.ok_or_else(|| format!("it must be from 1 to {}", HumanCount(most as u64)))
    }
}

/// A parser of whole numbers from 0 to `most`, which may be followed by `unit`.
pub fn in_unit(unit: &'static str, most: u32) -> impl Fn(&str) -> Result<u32, String> + Clone {
    move |text| {
        let count = parse(text.trim().strip_suffix(unit).unwrap_or(text)).ok().and_then(|it| u32::try_from(it).ok());
        count.filter(|&count| count <= most).ok_or_else(|| format!("it must be a whole number from 0 to {most} {unit}"))
    }
}

/// Reads a count. `1,5M` and `100.000` mean different things in different countries, so they are refused.
pub fn parse(text: &str) -> Result<u64, String> {
    let text = text.trim().to_ascii_lowercase().replace('_', "");
    let suffixed = [('k', 3), ('m', 6), ('g', 9)].map(|(suffix, zeros)| Some((text.strip_suffix(suffix)?, zeros)));
    let (number, zeros) = suffixed.into_iter().flatten().next().unwrap_or((&text, 0));
    let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));

    let is_grouped_in_threes = whole.split(',').skip(1).all(|group| group.len() == 3);
    let digits = format!("{}{fraction:0<zeros$}", whole.replace(',', ""));
    let is_number = whole.starts_with(|c: char| c.is_ascii_digit()) && digits.bytes().all(|c| c.is_ascii_digit());
    if !is_number || !is_grouped_in_threes || fraction.len() > zeros {
        return Err(SPELLINGS.into());
    }
    digits.parse().map_err(|_| "it is too large".into())
}
