//! `Inheritance`: which entries each `"extends"` copies, in what order, and where the copies go.
//!
//! An entry is known here by its *place* in the file, and an entity by its *row* in the batch. The copies that an entry
//! inherits take the rows right after its own.

use super::entry::{Components, SceneEntry};
use super::names::Names;
use crate::error::{Result, SaveErrorKind};
use crate::json::Text;
use ecs_core::{ChildOf, Entity, Link};
use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

/// What an entity counts for against the size limit, besides the text of its values.
const BYTES_PER_ENTITY: u64 = 100;

pub(super) struct Inheritance {
    /// The places of each entry with `extends` and of its base. An entry comes after all those that it copies.
    pub heirs: Vec<(usize, usize)>,
    /// For each base, the places of the entries in its tree, ascending.
    trees: BTreeMap<usize, Vec<usize>>,
    /// The row of each entry, followed by the number of rows.
    rows: Vec<usize>,
}

impl Inheritance {
    /// `values` are those of `entries`, in which an id is the `entity` of an entry. Returns `None` if no entry extends
    /// another, and fails if the scene would be over `max_bytes` with each copy written out.
    pub fn new(
        text: &Text,
        entries: &[SceneEntry<'_>],
        names: &Names,
        values: &[Components<'_>],
        max_bytes: u64,
    ) -> Result<Option<Self>> {
        let bases = entries.iter().map(|entry| entry.base(text, names)).collect::<Result<Vec<_>>>()?;
        if bases.iter().all(Option::is_none) {
            return Ok(None);
        }
        let cycle = |place: usize, cause: &str| entries[place].extends_error(text, SaveErrorKind::Malformed, cause);
        let chain = dependency_order(
            bases.len(),
            |place| Ok(Vec::from_iter(bases[place])),
            |place| cycle(place, "`extends` closes a cycle; extend an entry that doesn't lead back to this one"),
        )?;
        let too_large = |place: usize| {
            let cause = format_args!(
                "with its copies the scene is over {max_bytes} bytes; `Registry::set_max_bytes` raises the limit"
            );
            entries[place].extends_error(text, SaveErrorKind::TooLarge, cause)
        };

        let (hierarchy, mut trees, mut copied) = (Hierarchy::new(entries, values, &bases, &chain), BTreeMap::new(), 0);
        let copied_entries = |place: usize| {
            let Some(base) = bases[place] else { return Ok(Vec::new()) };
            let tree: &Vec<usize> = trees.entry(base).or_insert_with(|| hierarchy.tree(base));
            copied += tree.len() as u64;
            if copied * BYTES_PER_ENTITY > max_bytes { Err(too_large(place)) } else { Ok(tree.clone()) }
        };
        let order = dependency_order(bases.len(), copied_entries, |place| {
            cycle(place, "`extends` closes a cycle, as the tree to copy needs this entry; extend one outside of it")
        })?;
        let heirs = Vec::from_iter(order.into_iter().filter_map(|place| Some((place, bases[place]?))));

        let (mut sizes, mut total) = (Vec::from_iter(values.iter().map(Size::of)), 0);
        for &(heir, base) in &heirs {
            sizes[heir] = sizes[heir].inheriting(&sizes, base, &trees[&base]);
            total += sizes[heir].bytes();
            if total > max_bytes {
                return Err(too_large(heir));
            }
        }
        let mut rows = vec![0];
        sizes.iter().for_each(|size| rows.push(rows[rows.len() - 1] + 1 + size.copies));
        Ok(Some(Self { heirs, trees, rows }))
    }

    /// How many entities the scene has, with the copies.
    pub fn len(&self) -> usize {
        self.rows[self.rows.len() - 1]
    }

    /// The row of the entry at `place`, and those of the copies that it inherits.
    pub fn rows_of(&self, place: usize) -> Range<usize> {
        self.rows[place]..self.rows[place + 1]
    }

    /// The rows that an heir of `base` copies, in the order of its `rows_of`.
    pub fn originals(&self, base: usize) -> impl Iterator<Item = usize> {
        let (root, tree) = (self.rows[base], self.trees[&base].iter().flat_map(|&place| self.rows_of(place)));
        [root].into_iter().chain(tree.filter(move |&row| row != root))
    }
}

/// The numbers below `count`, each after its `dependencies`, which are asked for once.
fn dependency_order<E>(
    count: usize,
    mut dependencies: impl FnMut(usize) -> Result<Vec<usize>, E>,
    on_cycle: impl Fn(usize) -> E,
) -> Result<Vec<usize>, E> {
    let (mut order, mut is_started, mut is_done) = (Vec::new(), vec![false; count], vec![false; count]);
    let mut waiting = Vec::from_iter((0..count).rev());
    while let Some(&next) = waiting.last() {
        if !std::mem::replace(&mut is_started[next], true) {
            let needed = dependencies(next)?;
            if needed.iter().any(|&other| is_started[other] && !is_done[other]) {
                return Err(on_cycle(next));
            }
            waiting.extend(needed.into_iter().filter(|&other| !is_done[other]));
        } else {
            waiting.pop();
            if !std::mem::replace(&mut is_done[next], true) {
                order.push(next);
            }
        }
    }
    Ok(order)
}

/// The children and the links of each entry, by place.
struct Hierarchy {
    children: Vec<Vec<usize>>,
    /// The other end and the link.
    links: Vec<Vec<(usize, usize)>>,
}

impl Hierarchy {
    /// `chain` has each entry after its base.
    fn new(entries: &[SceneEntry<'_>], values: &[Components<'_>], bases: &[Option<usize>], chain: &[usize]) -> Self {
        let places = BTreeMap::<Entity, usize>::from_iter(entries.iter().map(|entry| entry.entity).zip(0..));
        let (mut children, mut links) = (vec![Vec::new(); entries.len()], vec![Vec::new(); entries.len()]);
        let mut parents = vec![None; entries.len()];
        for &place in chain {
            let own_parent = values[place].get::<ChildOf>().map(|parent| places[&parent.0]);
            parents[place] = own_parent.or_else(|| parents[bases[place]?]);
            if let Some(link) = values[place].get::<Link>() {
                let (from, to) = (places[&link.from()], places[&link.to()]);
                links[from].push((to, place));
                links[to].push((from, place));
            } else if let Some(parent) = parents[place] {
                children[parent].push(place);
            }
        }
        Self { children, links }
    }

    /// What `World::clone_entity` would copy of `root`: its descendants, and the links among them.
    fn tree(&self, root: usize) -> Vec<usize> {
        let (mut tree, mut waiting) = (BTreeSet::new(), vec![root]);
        while let Some(place) = waiting.pop() {
            if tree.insert(place) {
                let inner_links = self.links[place].iter().filter(|(other_end, _)| tree.contains(other_end));
                waiting.extend(inner_links.map(|(_, link)| link).chain(&self.children[place]));
            }
        }
        Vec::from_iter(tree)
    }
}

/// What an entry would take in the file if all that it inherits were written out.
struct Size<'a> {
    /// The length of each of its components, by name.
    values: BTreeMap<&'a str, u64>,
    copies: usize,
    bytes_of_copies: u64,
}

impl<'a> Size<'a> {
    fn of(components: &Components<'a>) -> Self {
        Self { values: components.lengths().collect(), copies: 0, bytes_of_copies: 0 }
    }

    fn inheriting(&self, sizes: &[Self], base: usize, tree: &[usize]) -> Self {
        let (mut values, tree) = (sizes[base].values.clone(), tree.iter().map(|&place| &sizes[place]));
        values.extend(&self.values);
        let copies = tree.clone().map(|size| 1 + size.copies).sum::<usize>() - 1;
        Self { values, copies, bytes_of_copies: tree.map(Self::bytes).sum::<u64>() - sizes[base].own_bytes() }
    }

    fn own_bytes(&self) -> u64 {
        BYTES_PER_ENTITY + self.values.values().sum::<u64>()
    }

    fn bytes(&self) -> u64 {
        self.own_bytes() + self.bytes_of_copies
    }
}
