//! What a world holds of its states, and `World::set_state`. A runtime makes the changes.

use super::World;
use crate::component::{Component, ComponentOptions};
use crate::error::{Result, WorldError};
use crate::state::resources::{Resource, ResourceOptions};
use alloc::vec::Vec;
use core::any::type_name;
use core::marker::PhantomData;
use ecs_macros::Resource;

/// Despawns its entity, with the descendants, when the runtime leaves this state. A disabled entity is despawned too.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize), serde(transparent))]
pub struct DespawnOnExit<S>(pub S);

impl<S: Resource + Clone> Component for DespawnOnExit<S> {
    fn options() -> ComponentOptions<Self> {
        ComponentOptions::new().cloneable()
    }
}

/// The value of the last [`World::set_state`]. The world has it until the change is made. It is transient if `S` is.
#[derive(Clone, Debug)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize), serde(transparent))]
pub struct NextState<S>(pub S);

impl<S: Resource + Clone> Resource for NextState<S> {
    fn options() -> ResourceOptions<Self> {
        ResourceOptions::new().cloneable().transient_as::<S>()
    }
}

/// The value of the state `S` whose enter systems ran last. The world lacks it until the first is entered. It is
/// transient if `S` is.
#[derive(Clone, Debug)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize), serde(transparent))]
pub struct EnteredState<S>(pub S);

impl<S: Resource + Clone> Resource for EnteredState<S> {
    fn options() -> ResourceOptions<Self> {
        ResourceOptions::new().cloneable().transient_as::<S>()
    }
}

/// Shows that a runtime's start-up systems have run on this world.
#[derive(Resource, Clone, Copy, Debug)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct Started;

/// Shows that a runtime has the state `S`, even before it enters one.
#[derive(Resource)]
#[resource(transient)]
struct AddedState<S: Resource>(PhantomData<fn() -> S>);

/// A `World::recheck_state` for each state that was set before it was added.
pub(super) type UncheckedStates = Vec<fn(&mut World) -> Result<()>>;

impl World {
    /// Changes the state `S` at the start of the runtime's next tick. The last call wins, and the current state again
    /// does nothing. If the runtime lacks the state, that tick returns an error.
    pub fn set_state<S: Resource + Clone + PartialEq>(&mut self, next: S) {
        if self.check_state::<S>().is_err() && !self.contains_resource::<NextState<S>>() {
            self.unchecked_states.push(Self::recheck_state::<S>);
        }
        self.insert_resource(NextState(next));
    }

    pub(crate) fn add_state<S: Resource>(&mut self) {
        if !self.contains_resource::<AddedState<S>>() {
            self.insert_resource(AddedState::<S>(PhantomData));
        }
    }

    pub(super) fn check_state<S: Resource + Clone>(&self) -> Result<()> {
        let is_added = self.contains_resource::<EnteredState<S>>() || self.contains_resource::<AddedState<S>>();
        if is_added { Ok(()) } else { Err(WorldError::UnknownState { state: type_name::<S>() }) }
    }

    /// Takes back the `set_state` of an `S` that still isn't added.
    fn recheck_state<S: Resource + Clone>(&mut self) -> Result<()> {
        self.check_state::<S>().inspect_err(|_| _ = self.remove_resource::<NextState<S>>())
    }

    #[inline]
    pub(crate) fn take_state_error(&mut self) -> Option<WorldError> {
        while !self.unchecked_states.is_empty() {
            if let Err(error) = self.unchecked_states.remove(0)(self) {
                return Some(error);
            }
        }
        None
    }
}
