//! The methods of `World` for components that are named at run time.

use super::World;
use super::relations::OnDeadTarget;
use crate::component::key::{BytesKey, ComponentKey, Key, Parts};
use crate::entity::Entity;
use crate::error::{Result, WorldError};
use crate::storage::ComponentId;
use alloc::format;

impl World {
    /// Adds or replaces the component `key`. It is an error if the world has that name with another type.
    pub fn insert_by_key<T>(&mut self, entity: Entity, key: &ComponentKey<T>, value: T) -> Result<()>
    where
        T: Clone + Send + Sync + 'static,
    {
        let id = self.register_key(entity, key)?;
        self.scratch.get_or_insert_default().push(value);
        self.insert_staged(entity, id)
    }

    /// The component `key` of `entity`. A name that holds another type counts as absent.
    pub fn get_by_key<T: Clone + Send + Sync + 'static>(&self, entity: Entity, key: &ComponentKey<T>) -> Option<&T> {
        self.storage.value(entity, self.key_id(key)?)?.as_slice()?.first()
    }

    /// Like [`get_by_key`](Self::get_by_key), and marks the component changed.
    pub fn get_by_key_mut<T>(&mut self, entity: Entity, key: &ComponentKey<T>) -> Option<&mut T>
    where
        T: Clone + Send + Sync + 'static,
    {
        self.storage.value_mut(entity, self.key_id(key)?)?.into_slice()?.first_mut()
    }

    /// Drops the component `key` if the entity has it.
    pub fn remove_by_key(&mut self, entity: Entity, key: &impl Key) -> Result<()> {
        self.storage.table_of(entity)?;
        if let Some(id) = self.key_id(key) {
            self.run_then_flush_hooks(|world, panics| world.remove_component(entity, id, panics));
        }
        Ok(())
    }

    /// Like [`insert_by_key`](Self::insert_by_key), for exactly as many bytes as the key's layout has.
    #[inline]
    pub fn insert_bytes(&mut self, entity: Entity, key: &BytesKey, bytes: &[u8]) -> Result<()> {
        let (name, size, given) = (key.name(), key.layout().size(), bytes.len());
        if given != size {
            return Err(WorldError::Invalid(format!("`{name}` of entity {entity} takes {size} bytes, not {given}")));
        }
        let id = self.register_key(entity, key)?;
        let value_type = self.storage.registry().get(id).0.value_type;
        assert!(self.scratch.get_or_insert_default().push_bytes(bytes, 1, value_type));
        self.insert_staged(entity, id)
    }

    /// Like [`get_by_key`](Self::get_by_key), for plain bytes.
    #[inline]
    pub fn get_bytes(&self, entity: Entity, key: &BytesKey) -> Option<&[u8]> {
        self.storage.value(entity, self.key_id(key)?)?.as_bytes()
    }

    /// Like [`get_by_key_mut`](Self::get_by_key_mut), for plain bytes.
    #[inline]
    pub fn get_bytes_mut(&mut self, entity: Entity, key: &BytesKey) -> Option<&mut [u8]> {
        self.storage.value_mut(entity, self.key_id(key)?)?.into_bytes()
    }

    /// The id of `key`, if the world has a component with the key's name and type.
    fn key_id(&self, key: &impl Key) -> Option<ComponentId> {
        let (Parts { name, value_type, .. }, registry) = (key.parts(), self.storage.registry());
        Some(registry.id_of_key(name))
            .filter(|&id| id != ComponentId::UNKNOWN && registry.get(id).0.value_type == value_type)
    }

    /// Registers `key` and returns its id. If `entity` is dead, fails without registering.
    fn register_key(&mut self, entity: Entity, key: &impl Key) -> Result<ComponentId> {
        self.storage.table_of(entity)?;
        self.key_id(key).map_or_else(|| self.storage.register(&key.component_type()), Ok)
    }

    #[inline]
    fn insert_staged(&mut self, entity: Entity, id: ComponentId) -> Result<()> {
        let transition = self.storage.key_transition(self.storage.table_of(entity)?, id, true);
        self.edit_in_pipeline(entity, transition, OnDeadTarget::Refuse, self.storage.tables().len())
    }
}
