//! The twin of `refused/fields.rs`, with each mistake mended.

use ecs_runtime::prelude::*;

#[derive(Component)]
pub struct Health(pub i32);

#[derive(Component)]
pub struct NotSend(pub std::sync::Mutex<u8>);

#[derive(Component)]
pub struct NotSync(pub std::sync::atomic::AtomicU8);

#[derive(Component, Clone, PartialEq, Eq, Hash)]
#[component(indexed)]
pub struct NotHashed;

#[derive(Component, Clone, PartialEq, Eq, Hash)]
#[component(relation)]
pub struct NotAnEntity(pub Entity);

#[derive(Component)]
#[require(Health = Health(100))]
pub struct NoDefault;

#[derive(Component)]
#[require(Disabled = Disabled)]
pub struct RequiresNoComponent;

#[derive(Component)]
#[require(Health = Health(100))]
pub struct RequiresAnotherType;

#[derive(Bundle)]
pub struct NotAComponent {
    pub health: Health,
}

#[derive(QueryData)]
pub struct NotABorrow<'w> {
    pub parent: &'w ChildOf,
    pub health: &'w Health,
}

#[derive(QueryData)]
pub struct Patient<'w>(pub &'w mut Health);

#[derive(QueryData)]
#[query_data(mutable)]
pub struct HiddenWrite<'w> {
    pub patient: Patient<'w>,
}

#[derive(SystemParam)]
pub struct NotAParameter<'w> {
    pub commands: Commands<'w>,
    pub time: Res<'w, Time>,
}

fn main() {}
