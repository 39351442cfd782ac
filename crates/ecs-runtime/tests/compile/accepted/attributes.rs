//! The twin of `refused/attributes.rs`, with each mistake mended.

use ecs_runtime::prelude::*;

#[derive(Component, Clone, PartialEq, Eq, Hash)]
#[component(indexed)]
pub struct Misspelt;

#[derive(Resource)]
#[resource(transient)]
pub struct UnknownOption;

#[derive(Component, Clone, PartialEq, Eq, Hash)]
#[component(relation, cascade)]
pub struct CascadeAlone(pub Entity);

#[derive(Component, Clone, PartialEq, Eq, Hash)]
#[component(relation)]
pub struct RelationWithData(pub Entity);

#[derive(Component)]
#[require(Name = Name("ship"))]
pub struct RequiresAValue;

#[derive(Component)]
pub struct Name(pub &'static str);

#[derive(Component)]
pub struct Borrowed(pub &'static str);

#[derive(Bundle)]
pub struct Either(pub Name);

#[derive(SystemParam)]
pub struct Choice<'w>(pub Res<'w, Time>);

#[derive(QueryData)]
pub struct TwoLifetimes<'w>(pub &'w Name, pub &'w ChildOf);

#[derive(QueryData)]
pub struct Presence<'w>(pub &'w Name, pub Option<&'w ChildOf>);

#[derive(Component, Clone, PartialEq, Eq, Hash)]
#[component(indexed, sparse)]
pub struct ControlGroup(pub u8);

#[derive(Component)]
#[component(sparse, relation)]
pub struct HoveredBy(pub Entity);

fn main() {}
