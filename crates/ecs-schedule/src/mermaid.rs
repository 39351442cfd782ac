//! Writes a `PlanGraph` as a Mermaid flowchart, for `Schedule::graph`.

use crate::error::ScheduleError;
use crate::graph::{PlanGraph, PlanNode, PlanNodeKind};

#[inline]
pub fn flowchart(plan: Result<PlanGraph, ScheduleError>) -> String {
    let lines = plan.map_or_else(|error| vec![format!("error[{}]", quoted(&error.to_string()))], |plan| lines(&plan));
    lines.iter().fold("flowchart TD\n".to_string(), |text, line| text + "    " + line + "\n")
}

#[inline]
fn lines(PlanGraph { nodes, edges }: &PlanGraph) -> Vec<String> {
    let (mut lines, mut edges, mut first) = (Vec::new(), edges.iter().peekable(), 0);
    // Each segment, and each point between two, is followed by the edges that lead into it.
    let is_between = |node: &PlanNode| node.kind == PlanNodeKind::ApplyCommands;
    for part in nodes.chunk_by(|earlier, later| is_between(earlier) == is_between(later)) {
        for (node, index) in part.iter().zip(first..) {
            if node.fused.is_none() {
                lines.push(shape(node));
            } else if node.fused == Some(index) {
                lines.push(format!("subgraph fused{} [\"fused\"]", node.number));
                let members = part.iter().filter(|member| member.fused == node.fused);
                lines.extend(members.map(|member| format!("    {}", shape(member))));
                lines.push("end".into());
            }
        }
        first += part.len();
        while let Some(edge) = edges.next_if(|edge| edge.to < first) {
            lines.push(format!("{} -->|{}| {}", id(&nodes[edge.from]), quoted(&edge.reason), id(&nodes[edge.to])));
        }
    }
    lines
}

#[inline]
fn id(node: &PlanNode) -> String {
    format!("{}{}", if node.kind == PlanNodeKind::ApplyCommands { "apply" } else { "n" }, node.number)
}

#[inline]
fn shape(node: &PlanNode) -> String {
    let (open, close) = match node.kind {
        PlanNodeKind::System => ("[", "]"),
        PlanNodeKind::Exclusive => ("[[", "]]"),
        PlanNodeKind::Condition => ("{", "}"),
        PlanNodeKind::ApplyCommands => ("([", "])"),
    };
    format!("{}{open}{}{close}", id(node), quoted(&node.name))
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
