//! Joins the tables of a world that differ only in skipped components.

use crate::binding::ComponentBinding;
use crate::catalog::{Entry, Identity};
use crate::error::{Result, SaveError, SaveErrorKind};
use crate::registry::Registry;
use crate::states;
use ecs_core::raw::{self, ComponentType, TableView};
use ecs_core::{Entity, World};
use hashbrown::HashMap;

/// What becomes of the groups that have no rows.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum EmptyTables {
    Keep,
    LeaveOut,
}

pub(crate) struct Groups<'a> {
    /// The components that any group or row has, sorted by name.
    pub components: Vec<&'a Entry<dyn ComponentBinding>>,
    /// The groups, ordered by their first table, even if that table is empty.
    pub in_order: Vec<Group<'a>>,
    /// The sparse components that any row holds, as ascending indexes into `components`.
    pub sparse: Vec<u32>,
}

pub(crate) struct Group<'a> {
    /// Ascending indexes into [`Groups::components`].
    pub components: Vec<u32>,
    /// The group's tables that have rows.
    pub tables: Vec<TableView<'a>>,
}

impl Group<'_> {
    pub fn entities(&self) -> Vec<Entity> {
        Vec::from_iter(self.tables.iter().flat_map(|view| view.entities())).concat()
    }
}

impl<'a> Groups<'a> {
    /// The components of `group`, sorted by name.
    pub fn entries(&self, group: &Group<'_>) -> Vec<&'a Entry<dyn ComponentBinding>> {
        group.components.iter().map(|&place| self.components[place as usize]).collect()
    }

    pub fn of(registry: &'a Registry, world: &'a World, empty_tables: EmptyTables) -> Result<Self> {
        let (roles, entries, places, shape) = Default::default();
        let mut shapes = Shapes { registry, roles, entries, places, shape };
        // For each shape: the place of its first table, and its tables that have rows.
        let mut groups = HashMap::<Vec<u32>, (usize, Vec<TableView<'a>>)>::new();
        let (mut last_start, mut sparse) = (0, Vec::new());
        for (place, view) in raw::tables(world).enumerate().filter(|(_, view)| !view.is_empty()) {
            let shape = shapes.of(view, usize::MAX).ok_or_else(|| unregistered(registry, view))?;
            let (first, tables) = groups.entry_ref(shape).or_insert((place, Vec::new()));
            tables.push(view);
            last_start = last_start.max(*first);
            shapes.add_sparse(view, &mut sparse).ok_or_else(|| unregistered(registry, view))?;
        }

        // An empty table that is left out can only move a group forward, and that takes a skipped component.
        // It also can't have a saved component that no group has.
        let (tables_to_visit, known) = match empty_tables {
            EmptyTables::Keep => (usize::MAX, usize::MAX),
            EmptyTables::LeaveOut if registry.skipped.is_empty() || groups.len() < 2 => (0, 0),
            EmptyTables::LeaveOut => (last_start, shapes.entries.len()),
        };
        for (place, view) in raw::tables(world).enumerate().take(tables_to_visit).filter(|(_, view)| view.is_empty()) {
            let Some(shape) = shapes.of(view, known) else { continue };
            match groups.get_mut(shape) {
                Some((first, _)) => *first = place.min(*first),
                None if empty_tables == EmptyTables::Keep => _ = groups.insert(shape.to_vec(), (place, Vec::new())),
                None => {}
            }
        }

        let mut groups = Vec::from_iter(groups);
        groups.sort_unstable_by_key(|(_, (first, _))| *first);
        let groups = groups.into_iter().map(|(components, (_, tables))| Group { components, tables });
        Ok(Self::numbered_by_name(&shapes.entries, groups.collect(), sparse))
    }

    /// The components of `groups`, and `sparse`, are places in `entries` so far.
    fn numbered_by_name(
        entries: &[&'a Entry<dyn ComponentBinding>],
        mut groups: Vec<Group<'a>>,
        mut sparse: Vec<u32>,
    ) -> Self {
        let mut is_used = vec![false; entries.len()];
        groups
            .iter()
            .flat_map(|group| &group.components)
            .chain(&sparse)
            .for_each(|&place| is_used[place as usize] = true);
        let mut used = Vec::from_iter((0..entries.len()).filter(|&place| is_used[place]));
        used.sort_unstable_by_key(|&place| &entries[place].schema.name);

        let mut new_places = vec![0; entries.len()];
        used.iter().zip(0..).for_each(|(&place, new_place)| new_places[place] = new_place);
        for components in groups.iter_mut().map(|group| &mut group.components).chain([&mut sparse]) {
            components.iter_mut().for_each(|place| *place = new_places[*place as usize]);
            components.sort_unstable();
        }
        Self { components: used.into_iter().map(|place| entries[place]).collect(), in_order: groups, sparse }
    }
}

/// Whether a registry saves a component, skips it or doesn't know it.
#[derive(Clone, Copy)]
pub(crate) enum Role<T> {
    Saved(T),
    Skipped,
    Unregistered,
}

pub(crate) fn role_of<'a>(registry: &'a Registry, component: &ComponentType) -> Role<&'a Entry<dyn ComponentBinding>> {
    let identity = Identity::of(component);
    match registry.components.by_identity(&identity) {
        _ if component.is_transient() || registry.skipped.contains(&identity) => Role::Skipped,
        Some(entry) if entry.binding.component_type() == component => Role::Saved(entry),
        _ => Role::Unregistered,
    }
}

/// Finds the saved components of one world's tables, with no allocation for each table.
struct Shapes<'a> {
    registry: &'a Registry,
    /// A cache of `role_of` by address, which is much quicker than a lookup by type or name.
    roles: HashMap<*const ComponentType, Role<u32>>,
    /// The saved components in the order in which they were met.
    entries: Vec<&'a Entry<dyn ComponentBinding>>,
    /// Indexes into `entries`, by name.
    places: HashMap<&'a str, u32>,
    shape: Vec<u32>,
}

impl<'a> Shapes<'a> {
    /// Ascending places in `entries`, or `None` if a component is unregistered or not among the first `known`.
    fn of(&mut self, view: TableView<'a>, known: usize) -> Option<&[u32]> {
        self.shape.clear();
        for component in view.components() {
            match self.role(component) {
                Role::Saved(place) if (place as usize) < known => self.shape.push(place),
                Role::Skipped => {}
                Role::Saved(_) | Role::Unregistered => return None,
            }
        }
        self.shape.sort_unstable();
        Some(&self.shape)
    }

    /// Adds to the sorted `sparse` the places of the saved sparse components of `view`. `None` if one is unregistered.
    fn add_sparse(&mut self, view: TableView<'a>, sparse: &mut Vec<u32>) -> Option<()> {
        for component in view.sparse_components() {
            match self.role(component) {
                Role::Saved(place) => _ = sparse.binary_search(&place).map_err(|at| sparse.insert(at, place)),
                Role::Skipped => {}
                Role::Unregistered => return None,
            }
        }
        Some(())
    }

    #[inline]
    fn role(&mut self, component: &ComponentType) -> Role<u32> {
        *self.roles.entry(component).or_insert_with(|| match role_of(self.registry, component) {
            Role::Saved(entry) => Role::Saved(*self.places.entry(&entry.schema.name).or_insert_with(|| {
                self.entries.push(entry);
                self.entries.len() as u32 - 1
            })),
            Role::Skipped => Role::Skipped,
            Role::Unregistered => Role::Unregistered,
        })
    }
}

fn unregistered(registry: &Registry, view: TableView<'_>) -> SaveError {
    let components = view.components().chain(view.sparse_components());
    let unknown = components.filter(|component| matches!(role_of(registry, component), Role::Unregistered));
    let component = unknown.min_by_key(|component| component.name()).expect("the table has one");
    let holder = view.holders(component)[0];
    let remedy = match component.rust_type() {
        Some(_) if states::state_of_path(component.name()).is_some() => "; register its state with `state`",
        Some(_) => "; register it with `component`, or leave it out with `skip` or `#[component(transient)]`",
        None => " with the type that it holds; register it with `key` or `bytes_key`, or leave it out with `skip_key`",
    };
    let name = component.name();
    SaveErrorKind::Unregistered
        .because(format_args!("the component `{name}` of entity {holder} is not registered{remedy}"))
}
