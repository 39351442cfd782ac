//! `Registry`: the saved types, their names and versions, and the limits on files.

use crate::binding::{
    Bytes, Clock, ComponentBinding, EventBinding, ResourceBinding, SerdeEvent, SerdeResource, TimeBinding, Typed,
};
use crate::catalog::{Catalog, Identity, Schema};
use crate::error::{Result, SaveErrorKind};
use crate::states::{self, DESPAWN_ON_EXIT, ENTERED, NEXT};
use crate::value::{Rules, decode};
use ecs_core::raw::{EnteredState, NextState, Started};
use ecs_core::{
    BytesKey, ChildOf, Component, ComponentKey, DespawnOnExit, Disabled, Key, Link, Name, Resource, Time, Uid,
};
use serde::Serialize;
use serde::de::DeserializeOwned;
use std::any::{TypeId, type_name};
use std::collections::BTreeSet;
use std::fmt;
use std::marker::PhantomData;
use std::mem::take;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

pub(crate) const CHILD_OF: &str = "child_of";
pub(crate) const LINK: &str = "ecs.link";

/// The types that go into files, and the names that they have there.
///
/// A name is permanent: the Rust type may move or be renamed, and old saves still load. [`version`](Self::version),
/// [`migrate`](Self::migrate) and [`renamed_from`](Self::renamed_from) apply to the type that was registered last.
///
/// ```
/// # use {ecs_core::*, ecs_save::*, serde::{Deserialize, Serialize}};
/// #[derive(Component, Serialize, Deserialize)]
/// struct Health { now: i32, most: i32 }
///
/// let mut registry = Registry::new();
/// registry
///     .component::<Health>("health")
///     .renamed_from("hit_points")
///     .version(2)
///     .migrate(1, |now: i32| Health { now, most: 100 });
/// ```
///
/// If these calls contradict one another, say by giving two types one name, every use of the
/// registry is an error that says how.
#[derive(Clone)]
pub struct Registry {
    pub(crate) components: Catalog<dyn ComponentBinding>,
    pub(crate) resources: Catalog<dyn ResourceBinding>,
    pub(crate) events: Catalog<dyn EventBinding>,
    /// Changes with whatever a fingerprint depends on. A world keeps its hashes under it.
    pub(crate) serial: u64,
    pub(crate) skipped: BTreeSet<Identity>,
    pub(crate) discarded: BTreeSet<String>,
    pub(crate) max_bytes: u64,
    pub(crate) max_depth: u32,
    strict: bool,
    /// The entries of the type registered last, each with the prefix of its name. Only a state has several.
    last_registered: Vec<(LastRegistered, &'static str)>,
    first_mistake: Option<String>,
}

#[derive(Clone, Copy)]
enum LastRegistered {
    Component(usize),
    Resource(usize),
    Event(usize),
}

/// Never 0.
pub(crate) fn new_serial() -> u64 {
    static NEXT: AtomicU64 = AtomicU64::new(1);
    NEXT.fetch_add(1, Relaxed)
}

impl Registry {
    /// A registry of the built-in types: `child_of`, `disabled`, `uid`, `ecs.link` and `ecs.name`, and the resources
    /// `time` and `ecs.started`.
    pub fn new() -> Self {
        let mut registry = Self {
            components: Catalog::new("component"),
            resources: Catalog::new("resource"),
            events: Catalog::new("event"),
            serial: new_serial(),
            skipped: BTreeSet::new(),
            discarded: BTreeSet::new(),
            max_bytes: 1 << 30,
            max_depth: 256,
            strict: false,
            last_registered: Vec::new(),
            first_mistake: None,
        };
        registry.component::<ChildOf>(CHILD_OF).component::<Disabled>("disabled").component::<Uid>("uid");
        registry.component::<Link>(LINK).component::<Name>("ecs.name").resource::<Started>("ecs.started");
        registry.add_resource::<Time>(Schema::of::<Clock>("time".into()), TimeBinding);
        Self { last_registered: Vec::new(), ..registry }
    }

    /// Registers the component `T` under `name`.
    pub fn component<T: Component + Serialize + DeserializeOwned>(&mut self, name: impl Into<String>) -> &mut Self {
        self.add_component(Schema::of::<T>(name.into()), Typed::<T>::component())
    }

    /// Registers a component named at run time, under that name.
    pub fn key<T>(&mut self, key: &ComponentKey<T>) -> &mut Self
    where
        T: Clone + Send + Sync + Serialize + DeserializeOwned + 'static,
    {
        self.add_component(Schema::of::<T>(key.name().into()), Typed::key(key.clone()))
    }

    /// Registers a component of plain bytes, under its name. The bytes are stored as they are, and
    /// its migrations give a `Vec<u8>`.
    pub fn bytes_key(&mut self, key: &BytesKey) -> &mut Self {
        self.add_component(Schema::of::<Vec<u8>>(key.name().into()), Bytes::new(key.clone()))
    }

    /// Registers the resource `R` under `name`, which a component may have too.
    pub fn resource<R: Resource + Serialize + DeserializeOwned>(&mut self, name: impl Into<String>) -> &mut Self {
        self.add_resource::<R>(Schema::of::<R>(name.into()), SerdeResource::<R>(PhantomData))
    }

    /// Registers the event `E` under `name`, for the unread events and pending triggers that `Runtime::save` keeps. A
    /// component or a resource may have the name too.
    pub fn event<E: Serialize + DeserializeOwned + Send + Sync + 'static>(
        &mut self,
        name: impl Into<String>,
    ) -> &mut Self {
        let (identity, binding) = (Identity::Type(TypeId::of::<E>()), Arc::new(SerdeEvent::<E>(PhantomData)));
        let added = self.events.add(identity, Schema::of::<E>(name.into()), binding);
        self.record(added.map(LastRegistered::Event))
    }

    /// Registers the state `S` under `name`: the resource, a change that is pending, and its `DespawnOnExit`. A
    /// [`migrate`](Self::migrate) or [`renamed_from`](Self::renamed_from) that follows covers them all.
    pub fn state<S: Resource + Clone + Serialize + DeserializeOwned>(&mut self, name: impl Into<String>) -> &mut Self {
        let name = name.into();
        let mut entries = take(&mut self.resource::<S>(&name).last_registered);
        let mut keep = |registry: &mut Self, prefix| {
            entries.extend(registry.last_registered.drain(..).map(|(entry, _)| (entry, prefix)));
        };
        let schema = Schema::wrapping(format!("{ENTERED}{name}"), EnteredState::<S>);
        keep(self.add_resource::<EnteredState<S>>(schema, SerdeResource::<EnteredState<S>>(PhantomData)), ENTERED);
        let schema = Schema::wrapping(format!("{NEXT}{name}"), NextState::<S>);
        keep(self.add_resource::<NextState<S>>(schema, SerdeResource::<NextState<S>>(PhantomData)), NEXT);
        let schema = Schema::wrapping(format!("{DESPAWN_ON_EXIT}{name}"), DespawnOnExit::<S>);
        keep(self.add_component(schema, Typed::<DespawnOnExit<S>>::component()), DESPAWN_ON_EXIT);
        self.last_registered = entries;
        self
    }

    /// Leaves the component, resource, state or event `T` out of saves, checksums, fingerprints, deltas and diffs.
    pub fn skip<T: 'static>(&mut self) -> &mut Self {
        self.skipped.extend(states::with_companions::<T>().map(Identity::Type));
        self.serial = new_serial();
        self
    }

    /// Like [`skip`](Self::skip), for a component named at run time.
    pub fn skip_key(&mut self, key: &impl Key) -> &mut Self {
        self.skipped.insert(Identity::of(&key.component_type()));
        self.serial = new_serial();
        self
    }

    /// Drops what files hold under `name`, for a component, a resource, a state or an event that no longer exists.
    pub fn discard(&mut self, name: impl Into<String>) -> &mut Self {
        let name = name.into();
        self.discarded.extend(["", ENTERED, NEXT, DESPAWN_ON_EXIT].map(|prefix| format!("{prefix}{name}")));
        self
    }

    /// Also reads the type registered last from files that call it `name`.
    pub fn renamed_from(&mut self, name: impl Into<String>) -> &mut Self {
        let name = name.into();
        self.amend("renamed_from", |registry, last_registered, prefix| match last_registered {
            LastRegistered::Component(place) => registry.components.add_name(format!("{prefix}{name}"), place),
            LastRegistered::Resource(place) => registry.resources.add_name(format!("{prefix}{name}"), place),
            LastRegistered::Event(place) => registry.events.add_name(name.clone(), place),
        })
    }

    /// Sets the version of the type registered last, which starts at 1. Raise it when the type's
    /// fields change, and then say how to [`migrate`](Self::migrate).
    pub fn version(&mut self, version: u32) -> &mut Self {
        self.amend("version", |registry, last_registered, _| {
            let schema = registry.schema_mut(last_registered);
            schema.version = version;
            check_versions(schema)
        })
    }

    /// Reads values that were saved at the earlier version `from` as `Old`, and makes values of the
    /// type registered last of them.
    ///
    /// A relation that it gives may point at a dead entity. It loads as if the target died just after.
    pub fn migrate<Old, New>(&mut self, from: u32, convert: impl Fn(Old) -> New + Send + Sync + 'static) -> &mut Self
    where
        Old: Serialize + DeserializeOwned,
        New: 'static,
    {
        let convert = Arc::new(convert);
        self.amend("migrate", |registry, last_registered, _| {
            let schema = registry.schema_mut(last_registered);
            if schema.value_type != TypeId::of::<New>() {
                let (Schema { name, type_name: wanted, .. }, given) = (schema, type_name::<New>());
                return Err(format!("a migration of `{name}` gives `{given}`; make it give `{wanted}`"));
            }
            let (convert, wrap) = (convert.clone(), schema.wrap.clone());
            schema.migrations.insert(
                from,
                Arc::new(move |source, rules| {
                    // `Old` may leave out the fields that `convert` has no use for.
                    let rules = Rules { strict: false, ..rules };
                    Ok(wrap(Box::new(Vec::from_iter(decode::<Old>(source, rules)?.into_iter().map(&*convert)))))
                }),
            );
            check_versions(schema)
        })
    }

    /// Sets the size of the largest save or scene that is read or written. The default is 1 GiB.
    pub fn set_max_bytes(&mut self, bytes: u64) -> &mut Self {
        self.max_bytes = bytes;
        self
    }

    /// Sets how deeply one value may nest structs, enums, options and collections. The default is
    /// 256. Each level takes stack.
    pub fn set_max_depth(&mut self, levels: u32) -> &mut Self {
        (self.max_depth, self.serial) = (levels, new_serial());
        self
    }

    /// Sets whether a JSON save is read as strictly as a scene: an unknown field, or a key that a map
    /// has twice, is then an error. By default the field is dropped and the last key counts.
    ///
    /// Values that are migrated are exempt. `save` refuses a value whose JSON breaks these rules.
    pub fn set_strict(&mut self, strict: bool) -> &mut Self {
        self.strict = strict;
        self
    }

    /// The rules for the values in a JSON save.
    pub(crate) fn json_rules(&self) -> Rules {
        Rules { strict: self.strict, ..Rules::for_saves(self.max_depth) }
    }

    /// Fails if the registry was set up wrongly.
    pub(crate) fn check(&self) -> Result<()> {
        self.first_mistake.as_ref().map_or(Ok(()), |mistake| Err(SaveErrorKind::Registration.because(mistake)))
    }

    fn add_component(&mut self, schema: Schema, binding: impl ComponentBinding + 'static) -> &mut Self {
        let added = self.components.add(Identity::of(binding.component_type()), schema, Arc::new(binding));
        self.record(added.map(LastRegistered::Component))
    }

    fn add_resource<R: Resource>(&mut self, schema: Schema, binding: impl ResourceBinding + 'static) -> &mut Self {
        let added = self.resources.add(Identity::Type(TypeId::of::<R>()), schema, Arc::new(binding));
        self.record(added.map(LastRegistered::Resource))
    }

    fn amend(
        &mut self,
        call: &str,
        change: impl Fn(&mut Self, LastRegistered, &str) -> Result<(), String>,
    ) -> &mut Self {
        let entries = self.last_registered.clone();
        let outcome = match entries.is_empty() {
            true => Err(format!("`{call}` follows no type; register the type first")),
            false => entries.into_iter().try_for_each(|(entry, prefix)| change(self, entry, prefix)),
        };
        self.first_mistake = self.first_mistake.take().or(outcome.err());
        self
    }

    fn record(&mut self, outcome: Result<LastRegistered, String>) -> &mut Self {
        self.serial = new_serial();
        match outcome {
            Ok(last_registered) => self.last_registered = vec![(last_registered, "")],
            Err(mistake) => _ = self.first_mistake.get_or_insert(mistake),
        }
        self
    }

    fn schema_mut(&mut self, last_registered: LastRegistered) -> &mut Schema {
        match last_registered {
            LastRegistered::Component(place) => self.components.schema_mut(place),
            LastRegistered::Resource(place) => self.resources.schema_mut(place),
            LastRegistered::Event(place) => self.events.schema_mut(place),
        }
    }
}

fn check_versions(Schema { name, version, migrations, .. }: &Schema) -> Result<(), String> {
    migrations.range(version..).next().map_or(Ok(()), |(from, _)| {
        Err(format!("`{name}` is at version {version}, so it can't migrate from {from}; raise its `version` first"))
    })
}

impl Default for Registry {
    fn default() -> Self {
        Self::new()
    }
}

impl fmt::Debug for Registry {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Registry")
            .field("components", &Vec::from_iter(self.components.names()))
            .field("resources", &Vec::from_iter(self.resources.names()))
            .finish_non_exhaustive()
    }
}
