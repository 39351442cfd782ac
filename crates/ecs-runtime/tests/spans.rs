//! The `tracing` feature.

use ecs_runtime::prelude::*;
use std::fmt::Debug;
use std::sync::Mutex;
use tracing::span::{Attributes, Id, Record};
use tracing::{Event, Metadata, Subscriber, field::Field};

static LOG: Mutex<Vec<String>> = Mutex::new(Vec::new());

fn log(line: &str) {
    LOG.lock().unwrap().push(line.into());
}

/// Logs each span as it is entered and left.
#[derive(Default)]
struct Recorder(Mutex<Vec<String>>);

impl Subscriber for Recorder {
    fn new_span(&self, span: &Attributes<'_>) -> Id {
        let mut text = span.metadata().name().to_string();
        span.record(&mut |field: &Field, value: &dyn Debug| text += &format!(" {field}={value:?}"));
        let mut spans = self.0.lock().unwrap();
        spans.push(text);
        Id::from_u64(spans.len() as u64)
    }

    fn enter(&self, span: &Id) {
        log(&self.0.lock().unwrap()[span.into_u64() as usize - 1]);
    }

    fn exit(&self, _: &Id) {
        log("end");
    }

    fn enabled(&self, _: &Metadata<'_>) -> bool {
        true
    }

    fn record(&self, _: &Id, _: &Record<'_>) {}
    fn record_follows_from(&self, _: &Id, _: &Id) {}
    fn event(&self, _: &Event<'_>) {}
}

#[derive(Component)]
struct Ship;

#[test]
fn each_kind_of_system_works_inside_a_span_with_its_name() {
    let (mut world, mut schedule) = (World::new(), Schedule::new());
    world.spawn(Ship);
    schedule.set_executor(Executor::Serial).add_systems((
        (|| log("work")).named("plain"),
        each(|_: &mut Ship| log("work")).named("fused first"),
        each(|_: &mut Ship| log("work")).named("fused second"),
        (|_: &mut World| log("work")).named("exclusive"),
    ));
    assert!(schedule.graph().contains("subgraph fused"));
    tracing::subscriber::with_default(Recorder::default(), || schedule.run(&mut world)).unwrap();

    let around = |name| [format!("system name={name:?}"), "work".into(), "end".into()];
    assert_eq!(*LOG.lock().unwrap(), ["plain", "fused first", "fused second", "exclusive"].map(around).concat());
}
