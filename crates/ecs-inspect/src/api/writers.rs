//! Who changed a value in a tick.

use crate::history::Record;
use crate::trace::Writer;
use ecs_core::{World, raw};
use ecs_save::reflect::Place;
use ecs_schedule::PlanNode;
use serde::Serialize;

#[derive(Serialize)]
pub struct Writers {
    /// If it is false, `writers` has the systems that can write the value by their parameters. Commands, exclusive
    /// systems and code between ticks can write it too.
    traced: bool,
    writers: Vec<Writer>,
}

impl Writers {
    /// Those who changed any of `places` in the tick that led from `before` to `record`.
    pub fn of(places: &[Place], before: &World, record: &Record) -> Self {
        if let Some(trace) = record.trace.as_ref().and_then(|trace| trace.as_ref()) {
            return Self { traced: true, writers: trace.writers(places) };
        }
        let mut systems = Vec::from_iter(&record.plan.nodes);
        systems.retain(|system| places.iter().any(|place| can_write(system, place, [before, &record.world])));
        Self { traced: false, writers: systems.into_iter().map(|it| Writer::System(it.name.clone())).collect() }
    }
}

fn can_write(system: &PlanNode, place: &Place, worlds: [&World; 2]) -> bool {
    match place {
        Place::Component(entity, component) => {
            let held = worlds.map(|world| Vec::from_iter(raw::components(world, *entity)));
            // Parameters can neither add a component nor remove one.
            held.iter().all(|held| held.contains(&component))
                && held.iter().any(|held| system.access.writes_component(component, held))
        }
        Place::Resource(resource) => system.access.writes_resource(*resource),
    }
}
