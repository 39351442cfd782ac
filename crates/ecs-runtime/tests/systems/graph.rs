//! `Schedule::graph`: the edges with their reasons, and what is fused.

use crate::support::*;
use ecs_runtime::prelude::*;
use std::collections::{BTreeMap, BTreeSet};

/// A flowchart read back from Mermaid text, with labels in place of node ids.
#[derive(Default)]
struct Chart {
    /// The reason for each edge.
    edges: BTreeMap<(String, String), String>,
    fused: Vec<Vec<String>>,
    labels: Vec<String>,
}

impl Chart {
    fn of<M>(systems: impl IntoSystems<M>) -> Self {
        let text = serial(systems).graph();
        let mut lines = text.lines().map(str::trim);
        assert_eq!(lines.next(), Some("flowchart TD"));
        let (mut chart, mut names, mut edges, mut in_box) = (Self::default(), BTreeMap::new(), Vec::new(), false);
        for line in lines {
            match line.split('"').collect::<Vec<_>>()[..] {
                ["end"] => in_box = false,
                [start, "fused", _] if start.starts_with("subgraph") => {
                    chart.fused.push(Vec::new());
                    in_box = true;
                }
                [from, reason, to] if from.ends_with(" -->|") => {
                    edges.push((from.trim_end_matches(" -->|"), to.trim_start_matches("| "), decode(reason)));
                }
                [id, label, _] => {
                    names.insert(id.trim_end_matches(['[', '(', '{']), decode(label));
                    chart.labels.push(decode(label));
                    chart.fused.last_mut().filter(|_| in_box).into_iter().for_each(|group| group.push(decode(label)));
                }
                _ => panic!("not a line of a flowchart: {line}"),
            }
        }
        chart.edges =
            edges.into_iter().map(|(from, to, why)| ((names[from].clone(), names[to].clone()), why)).collect();
        chart
    }

    #[track_caller]
    fn reason(&self, from: &str, to: &str) -> &str {
        self.edges.get(&(from.into(), to.into())).unwrap_or_else(|| panic!("no {from} -> {to} in {:?}", self.edges))
    }
}

/// Undoes Mermaid's `#35;` escapes, and checks that nothing it would interpret was left bare.
fn decode(label: &str) -> String {
    assert!(!label.contains(['<', '>', '&', '`', '%', '|', '$', '\\']), "{label}");
    let mut parts = label.split('#');
    let start = parts.next().unwrap().to_string();
    parts.fold(start, |text, part| {
        let (code, rest) = part.split_once(';').unwrap();
        format!("{text}{}{rest}", char::from_u32(code.parse().unwrap()).unwrap())
    })
}

#[test]
fn each_edge_has_its_reason() {
    let chart = Chart::of((
        (|_: Query<&mut A>| {}).named("write"),
        (|_: Query<&A>, _: ResMut<Score>| {}).named("read"),
        (|_: Res<Score>, _: EventWriter<Ping>| {}).named("send").after("read"),
        (|_: EventReader<Ping>| {}).named("receive"),
        (|| {}).named("tidy").after("receive"),
        (|| {}).named("guarded").run_if(unpaused),
    ));
    assert_mentions(chart.reason("write", "read"), &["conflict", "::A`"]);
    assert!(!chart.reason("write", "read").contains("ordered"));
    assert_mentions(chart.reason("read", "send"), &["ordered", "Score"]);
    assert_mentions(chart.reason("send", "receive"), &["Ping"]);
    assert_eq!(chart.reason("receive", "tidy"), "ordered");
    assert_eq!(chart.reason("unpaused", "guarded"), "run_if");
    assert_eq!(chart.edges.len(), 5);
}

#[test]
fn a_condition_waits_for_what_its_system_is_ordered_after() {
    let chart = Chart::of(((|| {}).named("first"), (|| {}).named("second").run_if(unpaused)).chain());
    assert_eq!(chart.reason("first", "unpaused"), "ordered");
}

#[test]
fn it_shows_where_commands_apply() {
    let spawn = || (|_: Commands| {}).named("spawn");
    let chart = Chart::of((spawn(), (|| {}).named("look")).chain());
    assert_eq!(chart.reason("spawn", "apply commands"), "commands");
    assert_mentions(chart.reason("apply commands", "look"), &["ordered", "spawn"]);

    let chart = Chart::of((spawn(), (|_: &mut World| {}).named("alone")));
    assert_eq!(chart.reason("apply commands", "alone"), "exclusive");
    assert_eq!(chart.labels, ["spawn", "apply commands", "alone"]);
}

#[test]
fn odd_names_stay_text() {
    let names =
        ["say \"hi\"", "a --> b", "<script>alert(1)</script>", "two\nlines", "%% #35; `x` [y]|{z}", "end", "雪 🚀"];
    let systems: Vec<_> = names.iter().map(|&name| (|_: Commands| {}).named(name)).collect();
    let chart = Chart::of(systems.chain());
    assert!(chart.labels.iter().filter(|label| *label != "apply commands").eq(names));
}

#[test]
fn a_schedule_that_can_not_run_shows_why() {
    assert_mentions(&Chart::of((|| {}).named("lost").after("<nowhere>")).labels[0], &["`lost`", "`<nowhere>`"]);
}

/// Enough systems for the planner's sets to span several words.
#[test]
fn the_edges_are_the_fewest_that_imply_every_order_and_conflict() {
    for seed in 0..4 {
        let mut random = fastrand::Rng::with_seed(seed);
        let (mut systems, mut uses, mut expected) = (Vec::new(), Vec::new(), BTreeSet::new());
        let mut ancestors: Vec<BTreeSet<usize>> = Vec::new();
        for index in 0..200 {
            let (column, writes) = (random.u8(..20), random.bool());
            let add_column = if writes { DynamicQuery::write } else { DynamicQuery::read };
            let mut system = dynamic(add_column(DynamicQuery::new(), column.to_string()), |_: DynamicChunks| {});
            let conflicts =
                |&earlier: &usize| uses[earlier] == (column, true) || (writes && uses[earlier] == (column, false));
            let mut direct: BTreeSet<usize> = (0..index).filter(conflicts).collect();
            if index > 0 && random.bool() {
                let earlier = random.usize(..index);
                system = system.after(earlier.to_string());
                direct.insert(earlier);
            }
            let implied: BTreeSet<usize> = direct.iter().flat_map(|&earlier| &ancestors[earlier]).copied().collect();
            expected.extend(direct.difference(&implied).map(|earlier| (earlier.to_string(), index.to_string())));
            ancestors.push(&direct | &implied);
            uses.push((column, writes));
            systems.push(system.named(index.to_string()));
        }
        assert_eq!(Chart::of(systems).edges.into_keys().collect::<BTreeSet<_>>(), expected, "seed {seed}");
    }
}

fn writes_a(name: &str) -> Systems {
    each(|_: &mut A| {}).named(name)
}

fn writes_b(name: &str) -> Systems {
    each(|_: &mut B| {}).named(name)
}

#[track_caller]
fn assert_fused<M>(systems: impl IntoSystems<M>, expected: &[&str]) {
    assert_eq!(Chart::of(systems).fused.iter().map(|group| group.concat()).collect::<Vec<_>>(), expected);
}

#[test]
fn neighbours_that_must_follow_one_another_are_fused() {
    assert_fused((writes_a("a"), writes_a("b"), each(|_: &A, _: Commands| {}).named("c")), &["abc"]);
    assert_fused((writes_a("a"), writes_b("b")).chain(), &["ab"]);
    assert_fused((writes_a("a"), writes_b("x"), writes_a("b"), writes_b("y")), &["ab", "xy"]);
    assert_fused((writes_a("a"), writes_b("x"), each(|_: &A, _: &B| {}).named("y")), &["xy"]);
    assert_fused((|| {}, (writes_a("a"), writes_a("b")).run_if(unpaused)), &["ab"]);
    assert_fused((writes_a("a"), each(|_: &mut A, _: Query<&B>| {}).named("b")), &["ab"]);
}

#[test]
fn nothing_is_fused_across_a_whole_system_a_flush_a_condition_or_a_lookup() {
    let looks_up_a = || each(|_: &mut B, _: Query<&A>| {}).named("l");
    assert_fused((writes_a("a"), |_: Query<&A>| {}, writes_a("b"), writes_a("c")), &["bc"]);
    assert_fused((each(|_: &mut A, _: Commands| {}), writes_a("b")).chain(), &[]);
    assert_fused((writes_a("a"), writes_a("b").run_if(unpaused), writes_a("c")), &[]);
    assert_fused((writes_a("a"), looks_up_a()), &[]);
    assert_fused((looks_up_a(), writes_a("a")), &[]);
    assert_fused((writes_a("a"), each(|_: &A, _: &B| {}).named("b"), looks_up_a()), &["ab"]);
}

#[test]
fn a_fused_group_holds_at_most_sixteen() {
    let chart = Chart::of((0..35).map(|_| writes_a("a")).collect::<Vec<_>>());
    assert_eq!(chart.fused.iter().map(Vec::len).collect::<Vec<_>>(), [16, 16, 3]);
}

#[test]
fn a_system_is_named_after_its_function() {
    fn plain() {}
    fn generic<T>() {}
    fn maker() -> impl FnMut() {
        let outer = || || {};
        outer()
    }
    let chart = Chart::of((plain, generic::<Option<A>>, maker()));
    assert_eq!(chart.labels, ["plain", "generic", "maker::{{closure}}::{{closure}}"]);
}
