//! The model of links, and of spawning and cloning whole trees.

use crate::components::{Kind, link_ends, link_value};
use crate::edit::{Edit, Foresight, Outcome};
use crate::model::Model;
use ecs_runtime::prelude::Entity;
use std::collections::{BTreeMap, BTreeSet};

impl Model {
    /// Each link with its ends, in the order linked.
    pub fn links(&self) -> Vec<(Entity, [Entity; 2])> {
        let mut links = Vec::from_iter(self.entities.iter().filter_map(|(&id, row)| Some((id, row.get(&Kind::Link)?))));
        links.sort_by_key(|(_, cell)| cell.changed);
        links.into_iter().map(|(link, cell)| (link, link_ends(cell.value))).collect()
    }

    /// Other edits may have given `kind` to several links between the same ends. The oldest counts.
    pub fn between(&self, kind: Kind, ends: [Entity; 2]) -> Option<Entity> {
        self.links()
            .into_iter()
            .find(|&(link, its)| its == ends && self.get(link, kind).is_some())
            .map(|(link, _)| link)
    }

    pub fn link(&mut self, edit: Edit, new_id: Entity) -> Outcome {
        let (kind, ends) = (edit.link_kind(), [edit.entity, edit.target]);
        if !self.contains(edit.target) {
            return Outcome::Gone;
        }
        let link = self.between(kind, ends).unwrap_or_else(|| {
            self.admit(new_id);
            self.put(new_id, Kind::Link, link_value(ends));
            new_id
        });
        self.put(link, kind, edit.value(kind));
        Outcome::Done(vec![link.to_bits()])
    }

    /// Gives the bundle of `edit` to `root`, which may be new, and spawns its descendants under the first of `ids`.
    pub fn edit_tree(&mut self, root: Entity, edit: Edit, ids: &[Entity]) {
        let (dangling, members) = (self.dangling(&edit.values()), [&[root], ids].concat());
        if !self.contains(root) {
            self.admit(root);
        }
        self.exchange(root, &[], edit.values());
        let disabled = self.get(root, Kind::Disabled).map(|value| (Kind::Disabled, value));
        for ((kind, parent), &id) in edit.descendants().into_iter().zip(ids) {
            self.admit(id);
            let values = [(kind, edit.value(kind)), (Kind::ChildOf, members[parent].to_bits())];
            self.exchange(id, &[], values.into_iter().chain(disabled).collect());
        }
        self.resolve_in_tree(root, dangling, &edit.values());
    }

    /// A relation of a root may point at an entity that was spawned with it, unless that would be its parent.
    fn resolve_in_tree(&mut self, root: Entity, mut dangling: Vec<Kind>, values: &[(Kind, u64)]) {
        dangling.retain(|kind| *kind == Kind::ChildOf || self.dangling(values).contains(kind));
        self.resolve(root, &dangling);
    }

    /// `given` is the bundle for the root.
    pub fn clone_tree(
        &mut self,
        Foresight { ids, tree }: &Foresight,
        given: Vec<(Kind, u64)>,
        is_command: bool,
    ) -> Outcome {
        let dangling = self.dangling(&given);
        if self.get(tree[0], Kind::Link).is_some() || !is_command && !dangling.is_empty() {
            return Outcome::Refused;
        }
        let copies: BTreeMap<Entity, Entity> = tree.iter().copied().zip(ids.iter().copied()).collect();
        assert!(copies.keys().eq(&self.originals(tree[0])), "the world walks another tree");
        ids.iter().for_each(|&copy| self.admit(copy));

        let mut cells = Vec::new();
        for (original, &copy) in &copies {
            cells.extend(self.entities[original].iter().map(|(&kind, &cell)| (copy, kind, cell)));
        }
        let is_given = |kind| given.iter().any(|&(other, _)| other == kind);
        cells.retain(|&(copy, kind, _)| kind != Kind::Disabled && !(copy == ids[0] && is_given(kind)));
        let required = given.iter().flat_map(|(kind, _)| kind.requirements());
        let missing = required.filter(|&&(kind, _)| !is_given(kind) && self.get(tree[0], kind).is_none());
        let on_root = Vec::from_iter(given.iter().chain(missing).copied());
        on_root.into_iter().for_each(|(kind, value)| self.put(ids[0], kind, value));

        // Copies join an index in the order of their originals, which a value's `changed` gives.
        cells.sort_by_key(|(.., cell)| cell.changed);
        for same_time in cells.chunk_by(|first, second| first.2.changed == second.2.changed) {
            self.clock += 1;
            for &(copy, kind, cell) in same_time {
                self.put(copy, kind, kind.mapped(cell.value, |id| *copies.get(&id).unwrap_or(&id)));
            }
        }
        ids[1..].iter().filter(|_| is_given(Kind::Disabled)).for_each(|&copy| self.put(copy, Kind::Disabled, 0));
        self.resolve_in_tree(ids[0], dangling, &given);
        Outcome::Done(vec![ids[0].to_bits()])
    }

    /// What a clone of `root` copies: a link if both of its ends, and any other entity if its parent.
    fn originals(&self, root: Entity) -> BTreeSet<Entity> {
        let mut originals = BTreeSet::from([root]);
        loop {
            let is_copied = |id: &Entity| match self.get(*id, Kind::Link) {
                Some(link) => link_ends(link).iter().all(|end| originals.contains(end)) && !self.is_within(root, *id),
                None => self.ancestors(*id).next().is_some_and(|parent| originals.contains(&parent)),
            };
            let found =
                Vec::from_iter(self.entities.keys().copied().filter(|id| !originals.contains(id) && is_copied(id)));
            if found.is_empty() {
                return originals;
            }
            originals.extend(found);
        }
    }
}
