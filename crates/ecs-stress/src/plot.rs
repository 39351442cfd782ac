//! Draws a run's frame times as SVG.

use crate::frames::{BUDGET_MS, in_ms};
use crate::report::Report;
use indicatif::HumanCount;
use std::fmt::{self, Display, Formatter};

const WIDTH: f64 = 960.0;
const HEIGHT: f64 = 460.0;
const LEFT: f64 = 72.0;
const RIGHT: f64 = WIDTH - 36.0;
const TOP: f64 = 104.0;
const BOTTOM: f64 = HEIGHT - 56.0;

/// It displays as an SVG document, whose text is all the program's own and needs no escaping.
pub struct Plot<'a>(pub &'a Report);

impl Display for Plot<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let (report, frames) = (self.0, &self.0.frames);
        // Frames far under the budget would be a flat line on a scale that reaches it.
        let highest = if frames.max_ms < BUDGET_MS / 10.0 { frames.max_ms } else { frames.max_ms.max(BUDGET_MS) };
        let scale = Scale { ticks: report.ticks, top_ms: highest.max(1e-4) * 1.08 };

        write!(f, r#"<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{HEIGHT}" "#)?;
        writeln!(f, r##"viewBox="0 0 {WIDTH} {HEIGHT}" font-family="sans-serif" font-size="13" fill="#333">"##)?;
        writeln!(f, "<title>Frame times of {}</title>", report.title())?;
        writeln!(f, r#"<rect width="{WIDTH}" height="{HEIGHT}" fill="white"/>"#)?;
        writeln!(f, r#"<text x="{LEFT}" y="32" font-size="18" font-weight="bold">{}</text>"#, report.title())?;
        text(f, (LEFT, 54.0), "start", &report.setting())?;
        scale.draw_axes(f)?;
        scale.draw_frames(f, &frames.in_order)?;

        let levels =
            [("p50", frames.p50_ms, "#00795a"), ("p99", frames.p99_ms, "#b86e00"), ("budget", BUDGET_MS, "#c1272d")];
        for ((name, time, colour), x) in levels.into_iter().zip([LEFT, LEFT + 170.0, LEFT + 340.0]) {
            let is_on_scale = time <= scale.top_ms;
            writeln!(f, r#"<g stroke-dasharray="6 4" stroke-width="1.5">"#)?;
            rule(f, x, x + 26.0, 80.0, colour)?;
            if is_on_scale {
                rule(f, LEFT, RIGHT, scale.y(time), colour)?;
            }
            writeln!(f, "</g>")?;
            let note = if is_on_scale { "" } else { ", above the chart" };
            text(f, (x + 32.0, 84.0), "start", &format!("{name} {}{note}", in_ms(time)))?;
        }
        text(f, (RIGHT, 84.0), "end", &format!("worst {}", in_ms(frames.max_ms)))?;
        writeln!(f, "</svg>")
    }
}

/// Places ticks and times on the page.
struct Scale {
    ticks: usize,
    top_ms: f64,
}

impl Scale {
    fn x(&self, tick: usize) -> f64 {
        LEFT + (RIGHT - LEFT) * tick as f64 / self.ticks as f64
    }

    fn y(&self, time: f64) -> f64 {
        BOTTOM - (BOTTOM - TOP) * time / self.top_ms
    }

    fn draw_axes(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let step = round_step(self.top_ms);
        let decimals = (-step.log10()).ceil().max(0.0) as usize;
        for time in (0..=(self.top_ms / step) as u32).map(|line| f64::from(line) * step) {
            rule(f, LEFT, RIGHT, self.y(time), if time == 0.0 { "#333" } else { "#e4e4e4" })?;
            text(f, (LEFT - 8.0, self.y(time) + 4.0), "end", &format!("{time:.decimals$}"))?;
        }
        for tick in (0..=self.ticks).step_by(round_step(self.ticks as f64).round().max(1.0) as usize) {
            text(f, (self.x(tick), BOTTOM + 20.0), "middle", &HumanCount(tick as u64).to_string())?;
        }
        text(f, (LEFT.midpoint(RIGHT), HEIGHT - 14.0), "middle", "tick")?;
        writeln!(f, r#"<g transform="rotate(-90)">"#)?;
        text(f, (-TOP.midpoint(BOTTOM), 18.0), "middle", "frame time, ms")?;
        writeln!(f, "</g>")
    }

    /// One bar for each frame. Where frames share a pixel, the bar is the slowest, so no stall is hidden.
    fn draw_frames(&self, f: &mut Formatter<'_>, times: &[f64]) -> fmt::Result {
        let per_bar = times.len().div_ceil((RIGHT - LEFT) as usize);
        write!(f, r##"<path id="frames" fill="#8fb8de" d="M{LEFT} {BOTTOM}"##)?;
        for (bar, times) in times.chunks(per_bar).enumerate() {
            let slowest = times.iter().copied().fold(0.0, f64::max);
            write!(f, "V{:.1}H{:.1}", self.y(slowest), self.x(bar * per_bar + times.len()))?;
        }
        writeln!(f, r#"V{BOTTOM}Z"/>"#)
    }
}

/// 1, 2 or 5 times a power of ten, such that `range` has at most eight steps.
fn round_step(range: f64) -> f64 {
    let power = 10_f64.powf((range / 8.0).log10().floor());
    [1.0, 2.0, 5.0].into_iter().find(|digit| digit * power * 8.0 >= range).unwrap_or(10.0) * power
}

fn rule(f: &mut Formatter<'_>, from: f64, to: f64, y: f64, colour: &str) -> fmt::Result {
    writeln!(f, r#"<path d="M{from} {y:.1}H{to}" stroke="{colour}"/>"#)
}

fn text(f: &mut Formatter<'_>, (x, y): (f64, f64), anchor: &str, words: &str) -> fmt::Result {
    writeln!(f, r#"<text x="{x:.1}" y="{y:.1}" text-anchor="{anchor}">{words}</text>"#)
}
