//! The *companions* of a state: the two resources and the component that are saved or skipped with it.

use ecs_core::DespawnOnExit;
use ecs_core::raw::{EnteredState, NextState};
use std::any::{TypeId, type_name};

// What goes before the name of a state, in the names of its companions.
pub(crate) const ENTERED: &str = "ecs.entered.";
pub(crate) const NEXT: &str = "ecs.next.";
pub(crate) const DESPAWN_ON_EXIT: &str = "ecs.despawn_on_exit.";

pub(crate) fn with_companions<S: 'static>() -> [TypeId; 4] {
    [TypeId::of::<S>(), TypeId::of::<EnteredState<S>>(), TypeId::of::<NextState<S>>(), TypeId::of::<DespawnOnExit<S>>()]
}

/// The name of the state whose companion has `name` in files.
pub(crate) fn state_of_name(name: &str) -> Option<&str> {
    [ENTERED, NEXT, DESPAWN_ON_EXIT].into_iter().find_map(|prefix| name.strip_prefix(prefix))
}

/// The path of the state whose companion has the Rust path `path`. It serves only messages.
pub(crate) fn state_of_path(path: &str) -> Option<&str> {
    let companions = [type_name::<EnteredState<()>>(), type_name::<NextState<()>>(), type_name::<DespawnOnExit<()>>()];
    companions.into_iter().find_map(|companion| path.strip_prefix(companion.strip_suffix("()>")?)?.strip_suffix('>'))
}

/// The message for a state that the registry lacks.
pub(crate) fn unregistered(state: &str) -> String {
    format!("the state `{state}` is not registered as one; register it with `state`, or leave it out with `skip`")
}
