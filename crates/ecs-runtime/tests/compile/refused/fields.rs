//! Derives on types whose fields or traits don't fit.

use ecs_runtime::prelude::*;

#[derive(Component)]
pub struct Health(pub i32);

#[derive(Component)]
pub struct NotSend(pub std::sync::MutexGuard<'static, u8>);

#[derive(Component)]
pub struct NotSync(pub std::cell::Cell<u8>);

#[derive(Component)]
#[component(indexed)]
pub struct NotHashed;

#[derive(Component, Clone, PartialEq, Eq, Hash)]
#[component(relation)]
pub struct NotAnEntity(pub u32);

#[derive(Component)]
#[require(Health)]
pub struct NoDefault;

#[derive(Component)]
#[require(u8)]
pub struct RequiresNoComponent;

#[derive(Component)]
#[require(Health = 100)]
pub struct RequiresAnotherType;

#[derive(Bundle)]
pub struct NotAComponent {
    pub health: i32,
}

#[derive(QueryData)]
pub struct NotABorrow<'w> {
    pub parent: &'w ChildOf,
    pub health: Health,
}

#[derive(QueryData)]
pub struct Patient<'w>(pub &'w mut Health);

#[derive(QueryData)]
pub struct HiddenWrite<'w> {
    pub patient: Patient<'w>,
}

#[derive(SystemParam)]
pub struct NotAParameter<'w> {
    pub commands: Commands<'w>,
    pub time: Time,
}

fn main() {}
