//! Macros make query data, a system parameter or a relation differ from what the derive saw.

use ecs_runtime::prelude::*;
use rewriting_macros::{in_turn, replace_with};

#[derive(Component)]
pub struct Name(pub String);

#[derive(Component, Resource)]
pub struct Health(pub u64);

#[derive(QueryData)]
#[replace_with(pub struct Added<'w>(pub &'w Name, pub Box<u8>);)]
pub struct Added<'w>(pub &'w Name);

#[derive(QueryData)]
#[replace_with(pub struct Writes<'w>(pub &'w mut Name);)]
pub struct Writes<'w>(pub &'w Name);

#[derive(QueryData)]
#[replace_with(pub struct Reordered<'w>(pub &'w Health, pub &'w Name);)]
pub struct Reordered<'w>(pub &'w Name, pub &'w Health);

#[derive(QueryData)]
#[replace_with(pub struct Lasting<'w>(pub &'w Name, pub &'static Health);)]
pub struct Lasting<'w>(pub &'w Name, pub &'w Health);

pub struct Pair<'a, 'b>(pub &'a Name, pub &'b Health);
#[derive(QueryData)]
#[replace_with(pub type Alias<'w> = Pair<'w, 'static>;)]
pub struct Alias<'w>(pub &'w Name, pub &'w Health);

// With two choices, the twins compile only if the derive writes each type once.
#[derive(QueryData)]
pub struct Unsteady<'w>(pub in_turn!(&'w Name; &'w Health));

#[derive(QueryData)]
#[query_data(mutable)]
pub struct UnsteadyWriter<'w>(pub in_turn!(&'w mut Name; &'w mut Health));

#[derive(SystemParam)]
#[replace_with(pub struct AddedParam<'w>(pub Res<'w, Time>, pub ResMut<'w, Health>);)]
pub struct AddedParam<'w>(pub Res<'w, Time>);

#[derive(SystemParam)]
#[replace_with(pub struct WritingParam<'w>(pub ResMut<'w, Time>);)]
pub struct WritingParam<'w>(pub Res<'w, Time>);

#[derive(SystemParam)]
#[replace_with(pub struct LastingParam<'w>(pub Res<'w, Time>, pub Res<'static, Health>);)]
pub struct LastingParam<'w>(pub Res<'w, Time>, pub Res<'w, Health>);

#[derive(SystemParam)]
pub struct UnsteadyParam<'w>(pub in_turn!(ResMut<'w, Time>; Res<'w, Time>; ResMut<'w, Time>));

#[derive(Component)]
#[component(relation)]
#[replace_with(#[derive(Clone, PartialEq, Eq, Hash)] pub struct Tows(pub Entity, pub Box<u8>);)]
pub struct Tows(pub Entity);

fn main() {}
