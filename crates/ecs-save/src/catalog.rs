//! `Catalog`: the registered components, resources or events, by name and by type.

use crate::error::{Result, SaveError, SaveErrorKind, suggestion};
use crate::value::{Decoded, Fault, Rules, Source, decode};
use ecs_core::raw::ComponentType;
use serde::Serialize;
use serde::de::DeserializeOwned;
use std::any::{TypeId, type_name};
use std::collections::BTreeMap;
use std::sync::Arc;

/// What a world knows a component or a resource by.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Identity {
    Type(TypeId),
    Key(String),
}

impl Identity {
    pub fn of(component: &ComponentType) -> Self {
        component.rust_type().map_or_else(|| Self::Key(component.name().into()), Self::Type)
    }
}

/// Reads one saved version of a type, and returns values of the current version.
pub(crate) type Decoder = dyn Fn(Source<'_>, Rules) -> Result<Decoded, Fault> + Send + Sync;

/// How a type appears in files, now and in earlier releases.
#[derive(Clone)]
pub(crate) struct Schema {
    pub name: String,
    pub version: u32,
    pub value_type: TypeId,
    pub type_name: &'static str,
    pub decoder: Arc<Decoder>,
    /// Turns values of `value_type` into those that the world holds, which are the same unless `wrapping` made this.
    pub wrap: Arc<dyn Fn(Decoded) -> Decoded + Send + Sync>,
    pub migrations: BTreeMap<u32, Arc<Decoder>>,
}

impl Schema {
    pub fn of<T: Serialize + DeserializeOwned + 'static>(name: String) -> Self {
        Self {
            name,
            version: 1,
            value_type: TypeId::of::<T>(),
            type_name: type_name::<T>(),
            decoder: Arc::new(|source, rules| Ok(Box::new(decode::<T>(source, rules)?))),
            wrap: Arc::new(|values| values),
            migrations: BTreeMap::new(),
        }
    }

    /// For a `W` that is saved as the `T` in it, so that the migrations of `T` serve.
    pub fn wrapping<T: Serialize + DeserializeOwned + 'static, W: 'static>(name: String, wrap: fn(T) -> W) -> Self {
        let wrap_all = move |values: Vec<T>| Box::new(Vec::from_iter(values.into_iter().map(wrap))) as Decoded;
        Self {
            decoder: Arc::new(move |source, rules| decode::<T>(source, rules).map(wrap_all)),
            wrap: Arc::new(move |values| wrap_all(*values.downcast().expect("`migrate` checks the type"))),
            ..Self::of::<T>(name)
        }
    }

    pub fn decoder_for(&self, saved: u32) -> Result<&Decoder> {
        let Self { name, version, .. } = self;
        match self.migrations.get(&saved) {
            Some(migration) => Ok(&**migration),
            None if saved == *version => Ok(&*self.decoder),
            None if saved > *version => Err(SaveErrorKind::NewerVersion.because(format_args!(
                "`{name}` was saved at version {saved}, and this program has version {version}; update the program"
            ))),
            None => Err(SaveErrorKind::Mismatch.because(format_args!(
                "`{name}` was saved at version {saved}, and this program has version {version}; \
                 register a way from there with `migrate({saved}, ..)`"
            ))),
        }
    }
}

pub(crate) struct Entry<B: ?Sized> {
    pub schema: Schema,
    pub binding: Arc<B>,
}

impl<B: ?Sized> Clone for Entry<B> {
    fn clone(&self) -> Self {
        Self { schema: self.schema.clone(), binding: self.binding.clone() }
    }
}

pub(crate) struct Catalog<B: ?Sized> {
    /// "component", "resource" or "event", which is also the method of `Registry` that adds one.
    pub noun: &'static str,
    entries: Vec<Entry<B>>,
    by_identity: BTreeMap<Identity, usize>,
    /// Entry indexes by name, former names included.
    by_name: BTreeMap<String, usize>,
}

impl<B: ?Sized> Clone for Catalog<B> {
    fn clone(&self) -> Self {
        let Self { noun, entries, by_identity, by_name } = self;
        Self { noun, entries: entries.clone(), by_identity: by_identity.clone(), by_name: by_name.clone() }
    }
}

impl<B: ?Sized> Catalog<B> {
    pub fn new(noun: &'static str) -> Self {
        Self { noun, entries: Vec::new(), by_identity: BTreeMap::new(), by_name: BTreeMap::new() }
    }

    /// Adds an entry and returns its index. Adding the same entry again changes nothing.
    pub fn add(&mut self, identity: Identity, schema: Schema, binding: Arc<B>) -> Result<usize, String> {
        if let Some(&place) = self.by_identity.get(&identity) {
            let known = &self.entries[place].schema;
            return if (&known.name, known.value_type) == (&schema.name, schema.value_type) {
                Ok(place)
            } else {
                Err(format!(
                    "one {} is registered as both `{}` (`{}`) and `{}` (`{}`); keep one. A former name goes in `renamed_from`",
                    self.noun, known.name, known.type_name, schema.name, schema.type_name
                ))
            };
        }
        let (place, name) = (self.entries.len(), schema.name.clone());
        self.entries.push(Entry { schema, binding });
        self.by_identity.insert(identity, place);
        self.add_name(name, place).map(|()| place)
    }

    pub fn add_name(&mut self, name: String, place: usize) -> Result<(), String> {
        let owner = *self.by_name.entry(name.clone()).or_insert(place);
        let [first, second] = [owner, place].map(|place| self.entries[place].schema.type_name);
        match owner == place {
            true => Ok(()),
            false => {
                Err(format!("the {} name `{name}` is given to `{first}` and to `{second}`; rename one", self.noun))
            }
        }
    }

    pub fn schema_mut(&mut self, place: usize) -> &mut Schema {
        &mut self.entries[place].schema
    }

    pub fn by_identity(&self, identity: &Identity) -> Option<&Entry<B>> {
        self.by_identity.get(identity).map(|&place| &self.entries[place])
    }

    pub fn by_name(&self, name: &str) -> Option<&Entry<B>> {
        self.by_name.get(name).map(|&place| &self.entries[place])
    }

    pub fn entries(&self) -> impl Iterator<Item = &Entry<B>> {
        self.entries.iter()
    }

    /// The error for a name that a save has and this doesn't.
    pub fn unknown_in_save(&self, name: &str) -> SaveError {
        SaveErrorKind::Unregistered.because(format_args!(
            "{}; register it, give it to `renamed_from` if it has a new name, or `discard` it",
            self.unknown(name)
        ))
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.entries.iter().map(|entry| entry.schema.name.as_str())
    }

    /// The start of a message about a name that isn't here.
    pub fn unknown(&self, name: &str) -> String {
        format!("unknown {} `{name}`{}", self.noun, suggestion(name, self.names()))
    }
}
