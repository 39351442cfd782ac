//! Misuse that the derives themselves notice.

use ecs_runtime::prelude::*;

#[derive(Component, Clone, PartialEq, Eq, Hash)]
#[component(index)]
pub struct Misspelt;

#[derive(Resource)]
#[resource(temporary)]
pub struct UnknownOption;

#[derive(Component, Clone, PartialEq, Eq, Hash)]
#[component(cascade)]
pub struct CascadeAlone(pub Entity);

#[derive(Component, Clone, PartialEq, Eq, Hash)]
#[component(relation)]
pub struct RelationWithData(pub Entity, pub u8);

#[derive(Component)]
#[require(Name("ship"))]
pub struct RequiresAValue;

#[derive(Component)]
pub struct Name(pub &'static str);

#[derive(Component)]
pub struct Borrowed<'a>(pub &'a str);

#[derive(Bundle)]
pub enum Either {
    Named(Name),
}

#[derive(SystemParam)]
pub enum Choice<'w> {
    Clock(Res<'w, Time>),
}

#[derive(QueryData)]
pub struct TwoLifetimes<'w, 's>(pub &'w Name, pub &'s ChildOf);

#[derive(QueryData)]
pub struct Presence<'w>(pub &'w Name, pub Has<ChildOf>);

#[derive(Component, Clone, PartialEq, Eq, Hash)]
#[component(indexed, transient)]
pub struct ControlGroup(pub u8);

#[derive(Component)]
#[component(transient, relation)]
pub struct HoveredBy(pub Entity);

fn main() {}
