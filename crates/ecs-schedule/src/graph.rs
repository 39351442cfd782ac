//! Draws the plan as a Mermaid flowchart, for `Schedule::graph`.

use crate::error::ScheduleError;
use crate::node::{Kind, Node};
use crate::plan::{Planner, Segment, with_sets};

#[inline]
pub fn mermaid(nodes: &[Node]) -> String {
    let lines = lines(&with_sets(nodes)).unwrap_or_else(|error| vec![format!("error[{}]", quoted(&error.to_string()))]);
    lines.iter().fold("flowchart TD\n".to_string(), |text, line| text + "    " + line + "\n")
}

#[inline]
fn lines(nodes: &[Node]) -> Result<Vec<String>, ScheduleError> {
    let mut planner = Planner::new(nodes)?;
    let segments = planner.segments()?;
    let mut lines = Vec::new();
    for (number, segment) in segments.iter().enumerate() {
        declare(nodes, segment, &mut lines);
        let steps = planner.link(segment.nodes.iter().map(|&node| vec![node]).collect());
        let mut is_last = vec![true; steps.len()];
        for (step, &later) in steps.iter().zip(&segment.nodes) {
            for &place in step.waits_for.iter().rev() {
                is_last[place] = false;
                let earlier = segment.nodes[place];
                lines.push(format!("n{earlier} -->|{}| n{later}", quoted(&planner.reason(earlier, later))));
            }
            if number > 0 && step.waits_for.is_empty() {
                let previous = &segments[number - 1].nodes;
                let reason = if matches!(nodes[later].kind, Kind::Exclusive) {
                    "exclusive".to_string()
                } else if let Some(&earlier) = previous.iter().find(|&&earlier| planner.is_ordered(earlier, later)) {
                    format!("ordered after {}", nodes[earlier].name)
                } else {
                    "later in the plan".to_string()
                };
                lines.push(format!("apply{} -->|{}| n{later}", number - 1, quoted(&reason)));
            }
        }
        if number + 1 < segments.len() {
            lines.push(format!("apply{number}([\"apply commands\"])"));
            for (&node, _) in segment.nodes.iter().zip(is_last).filter(|(_, is_last)| *is_last) {
                let reason = if nodes[node].has_commands { "commands" } else { "earlier in the plan" };
                lines.push(format!("n{node} -->|\"{reason}\"| apply{number}"));
            }
        }
    }
    Ok(lines)
}

#[inline]
fn declare(nodes: &[Node], segment: &Segment, lines: &mut Vec<String>) {
    let shape = |&index: &usize| match (&nodes[index].kind, quoted(&nodes[index].name)) {
        (Kind::Condition, name) => format!("n{index}{{{name}}}"),
        (Kind::Exclusive, name) => format!("n{index}[[{name}]]"),
        (_, name) => format!("n{index}[{name}]"),
    };
    for step in &segment.steps {
        if let [only] = &step.members[..] {
            lines.push(shape(only));
        } else {
            lines.push(format!("subgraph fused{} [\"fused\"]", step.members[0]));
            lines.extend(step.members.iter().map(|member| format!("    {}", shape(member))));
            lines.push("end".into());
        }
    }
}

/// `text` as a label that Mermaid shows as it is.
#[inline]
fn quoted(text: &str) -> String {
    let escape = |character: char| match character {
        _ if character.is_alphanumeric() || " _-.,:/()'".contains(character) => character.to_string(),
        _ => format!("#{};", u32::from(character)),
    };
    format!("\"{}\"", text.chars().map(escape).collect::<String>())
}
