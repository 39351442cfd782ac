//! `TransitionCache`: finds the transition for a change, and the table for a set of components.

use super::Storage;
use super::chunk::NONE;
use super::registry::ComponentId;
use super::table::Tables;
use super::transition::Transition;
use crate::base::type_map::type_hash;
use crate::component::ComponentType;
use crate::component::builtin::is_copied;
use crate::component::bundle::{self, Bundle};
use crate::component::edit::{EditStep, NetEdit};
use alloc::boxed::Box;
use alloc::sync::Arc;
use alloc::vec::Vec;
use core::any::TypeId;
use hashbrown::HashTable;

/// How many kinds of change have their last lookup remembered.
const RECENT: usize = 8;
/// The cache is cleared once its transitions take more than this many bytes, which is about 50,000 transitions.
const MAX_BYTES: usize = 16 << 20;
const HASH_FACTOR: u64 = 0x9e37_79b9_7f4a_7c15;

/// Identifies a change to the rows of table `from`. `kind` is the `TypeId` of `(R, B)` for bundles, or of a marker
/// type. `detail` is the component of a `key_transition`, the original's table in a `copy_transition`, or a hash of the
/// steps of a `steps_transition`.
#[derive(Clone, Copy, Debug, PartialEq)]
struct ChangeKey {
    kind: TypeId,
    from: u32,
    detail: u32,
}

impl ChangeKey {
    fn of<Kind: 'static>(from: u32, detail: u32) -> Self {
        Self { kind: TypeId::of::<Kind>(), from, detail }
    }

    #[inline(always)]
    fn hash(&self) -> u64 {
        let numbers = u64::from(self.from) + (u64::from(self.detail) << 20);
        type_hash(self.kind).wrapping_add(numbers.wrapping_mul(HASH_FACTOR))
    }
}

struct Entry {
    transition: Arc<Transition>,
    key_hash: u64,
    /// The numbers of tables and of components just after the transition was built. Neither decreases along
    /// `TransitionCache::entries`.
    table_count: usize,
    component_count: usize,
    steps: Option<Box<Steps>>,
}

impl Entry {
    fn bytes(&self) -> usize {
        let steps_bytes = |it: &Steps| size_of::<Steps>() + size_of_val(&*it.kinds) + size_of_val(&*it.sources);
        self.transition.bytes() + self.steps.as_deref().map_or(0, steps_bytes)
    }
}

/// What the entry of a `steps_transition` has besides.
struct Steps {
    kinds: Box<[TypeId]>,
    sources: Box<[usize]>,
}

/// Everything here can be rebuilt from the tables, so snapshots leave the cache out.
#[derive(Default)]
pub(super) struct TransitionCache {
    entries: Vec<Entry>,
    /// The sum of `Entry::bytes` over `entries`.
    transition_bytes: usize,
    /// The index in `entries` of each key.
    by_key: HashTable<(ChangeKey, u32)>,
    /// The `kind`, source table and entry index of some recent lookups, placed by `kind` alone. The processor can
    /// speculate on a hit before it has loaded the entity's table, which hashing a `ChangeKey` would have to wait for.
    recent: [Option<(TypeId, u32, u32)>; RECENT],
    /// The tables that have a hash in `table_hashes`.
    by_components: HashTable<u32>,
    /// The hash of each table's components, by table number. `find_table` adds the hashes of newer tables.
    table_hashes: Vec<u64>,
}

fn hash_components(components: impl Iterator<Item = ComponentId>) -> u64 {
    components.fold(1, |hash, id| (hash ^ hash >> 29 ^ u64::from(id.0)).wrapping_mul(HASH_FACTOR).rotate_left(26))
}

impl TransitionCache {
    #[inline]
    fn find(&self, key: ChangeKey) -> Option<u32> {
        self.by_key.find(key.hash(), |(known, _)| *known == key).map(|&(_, index)| index)
    }

    fn add(&mut self, key: ChangeKey, entry: Entry) -> u32 {
        if self.transition_bytes > MAX_BYTES {
            (self.entries, self.transition_bytes, self.by_key, self.recent) = Default::default();
        }
        let index = self.entries.len() as u32;
        self.transition_bytes += entry.bytes();
        self.entries.push(entry);
        self.by_key.insert_unique(key.hash(), (key, index), |(key, _)| key.hash());
        index
    }

    /// The table of exactly `components`, which are sorted.
    pub fn find_table(&mut self, tables: &Tables, components: &[ComponentId]) -> Option<u32> {
        let Self { by_components, table_hashes, .. } = self;
        for table in table_hashes.len()..tables.len() {
            table_hashes.push(hash_components(tables.get(table as u32).archetype().components()));
            by_components.insert_unique(table_hashes[table], table as u32, |&table| table_hashes[table as usize]);
        }
        let is_wanted = |&table: &u32| tables.get(table).archetype().components().eq(components.iter().copied());
        by_components.find(hash_components(components.iter().copied()), is_wanted).copied()
    }

    /// Drops the entries that may involve a table beyond the first `count`, or a component beyond the first
    /// `components`. Takes time in proportion to what is dropped.
    pub fn keep_first(&mut self, count: usize, components: usize) {
        while let Some(entry) = self.entries.pop_if(|it| it.table_count > count || it.component_count > components) {
            let is_entry = |&(_, index): &(ChangeKey, u32)| index as usize == self.entries.len();
            self.by_key.find_entry(entry.key_hash, is_entry).expect("each entry has a key").remove();
            self.transition_bytes -= entry.bytes();
            self.recent = Default::default();
        }
        for (table, hash) in (count as u32..).zip(self.table_hashes.drain(count.min(self.table_hashes.len())..)) {
            self.by_components.find_entry(hash, |&known| known == table).expect("each hash has a table").remove();
        }
    }

    pub fn bytes(&self) -> usize {
        let lists = self.entries.capacity() * size_of::<Entry>() + self.table_hashes.capacity() * size_of::<u64>();
        self.transition_bytes + lists + self.by_key.allocation_size() + self.by_components.allocation_size()
    }
}

const NO_KEYS: &str = "a Rust type is always itself";
const OWN_COMPONENTS: &str = "the components are the world's own";

impl Storage {
    /// The transition that removes `R` from the rows of table `from` and inserts `B`.
    #[inline(always)]
    pub(crate) fn transition<R: Bundle, B: Bundle>(&mut self, from: u32) -> &Arc<Transition> {
        let kind = TypeId::of::<(R, B)>();
        let index = match self.transitions.recent[type_hash(kind) as usize % RECENT] {
            Some((recent, table, index)) if recent == kind && table == from => index,
            _ => self.look_up_bundles(&const { EditStep::of::<R, B>() }, from),
        };
        &self.transitions.entries[index as usize].transition
    }

    #[inline(never)]
    fn look_up_bundles(&mut self, step: &EditStep, from: u32) -> u32 {
        let kind = step.kind;
        let index = self.find_or_build(ChangeKey { kind, from, detail: 0 }, |storage| {
            storage.build_transition(from, &NetEdit::of_steps(&[*step])).expect(NO_KEYS)
        });
        self.transitions.recent[type_hash(kind) as usize % RECENT] = Some((kind, from, index));
        index
    }

    /// The transition that has the net effect of `steps`. Also, for each given value that it writes, the position of
    /// that value among all that `steps` insert.
    #[inline]
    pub(crate) fn steps_transition(&mut self, from: u32, steps: &[EditStep]) -> (Arc<Transition>, &[usize]) {
        let kinds = || steps.iter().map(|step| step.kind);
        let hash =
            kinds().fold(0, |hash: u64, kind| (hash.rotate_left(26) ^ type_hash(kind)).wrapping_mul(HASH_FACTOR));
        let key = ChangeKey::of::<Steps>(from, (hash >> 32) as u32);
        let TransitionCache { entries, by_key, .. } = &self.transitions;
        let has_steps = |entry: &Entry| entry.steps.as_ref().is_some_and(|it| kinds().eq(it.kinds.iter().copied()));
        let found = by_key.find(key.hash(), |&(known, index)| known == key && has_steps(&entries[index as usize]));
        let index = found.map(|&(_, index)| index).unwrap_or_else(|| {
            let edit = NetEdit::of_steps(steps);
            let sources = edit.inserted.iter().map(|&(_, source)| source).collect();
            let transition = self.build_transition(from, &edit).expect(NO_KEYS);
            self.cache(key, transition, Some(Box::new(Steps { kinds: kinds().collect(), sources })))
        });
        let Entry { transition, steps, .. } = &self.transitions.entries[index as usize];
        (transition.clone(), &steps.as_ref().expect("the entry has steps").sources)
    }

    /// The transition that inserts or removes the known component `id`, and nothing that it requires.
    pub(crate) fn key_transition(&mut self, from: u32, id: ComponentId, inserts: bool) -> Arc<Transition> {
        enum Insert {}
        enum Remove {}
        let key = if inserts { ChangeKey::of::<Insert>(from, id.0) } else { ChangeKey::of::<Remove>(from, id.0) };
        let index = self.find_or_build(key, |storage| {
            let component = [storage.registry.get(id).clone()];
            let (remove, insert) = component.split_at(usize::from(!inserts));
            let mut edit = NetEdit::default();
            storage.build_transition(from, edit.remove(remove).insert(insert)).expect(OWN_COMPONENTS)
        });
        self.transitions.entries[index as usize].transition.clone()
    }

    /// The transition that gives a row of table `from` the components of `B`, then copies of the other components of a
    /// row of table `original`, then what `B` requires.
    pub(super) fn copy_transition<B: Bundle>(&mut self, original: u32, from: u32) -> Arc<Transition> {
        enum Copy {}
        self.look_up_copy(ChangeKey::of::<(Copy, B)>(from, original), bundle::component_types::<B>)
    }

    #[inline]
    fn look_up_copy(&mut self, key: ChangeKey, given: fn() -> Vec<ComponentType>) -> Arc<Transition> {
        let index = self.find_or_build(key, |storage| {
            let given = given();
            let held = storage.tables.get(key.detail).archetype().components().map(|id| storage.registry.get(id));
            let copied = held.filter(|component| is_copied(component) && !given.contains(component));
            let insert: Vec<ComponentType> = given.iter().chain(copied).cloned().collect();
            let mut edit = NetEdit::default();
            storage.build_transition(key.from, edit.insert(&insert).require_for(&given)).expect(OWN_COMPONENTS)
        });
        self.transitions.entries[index as usize].transition.clone()
    }

    /// Makes sure that the table without components exists. Batches and clones call this first: a table's place in row
    /// order decides what games compute, and so stays as it has been released.
    pub(crate) fn create_empty_table(&mut self) {
        self.transition::<(), ()>(NONE);
    }

    /// The transition that despawns the rows of table `from`, as far as they hold no sparse components.
    pub(super) fn despawn_transition(&mut self, from: u32) -> Arc<Transition> {
        enum Despawn {}
        let key = ChangeKey::of::<Despawn>(from, 0);
        let index = self.find_or_build(key, |storage| storage.build_despawn_transition(from));
        self.transitions.entries[index as usize].transition.clone()
    }

    #[inline]
    fn find_or_build(&mut self, key: ChangeKey, build: impl FnOnce(&mut Self) -> Transition) -> u32 {
        self.transitions.find(key).unwrap_or_else(|| {
            core::hint::cold_path();
            let transition = build(self);
            self.cache(key, transition, None)
        })
    }

    fn cache(&mut self, key: ChangeKey, transition: Transition, steps: Option<Box<Steps>>) -> u32 {
        let (transition, table_count, component_count) = (Arc::new(transition), self.tables.len(), self.registry.len());
        self.transitions.add(key, Entry { transition, key_hash: key.hash(), table_count, component_count, steps })
    }
}
