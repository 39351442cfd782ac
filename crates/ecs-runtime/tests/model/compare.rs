//! Whether a world agrees with the model, and with its twin.

use crate::components::*;
use crate::model::Model;
use ecs_runtime::prelude::*;
use ecs_runtime::raw::{self, ComponentType};
use ecs_runtime::{Link, Name};
use std::collections::BTreeMap;

pub fn assert_entity_matches(world: &World, model: &Model, entity: Entity) {
    let row = model.entities.get(&entity);
    assert_eq!(world.contains(entity), row.is_some(), "whether {entity} is alive");
    for kind in Kind::ALL {
        let expected = row.and_then(|row| row.get(&kind)).map(|cell| cell.value);
        assert_eq!(kind.read(world, entity), expected, "{kind:?} of {entity}");
    }
}

pub fn assert_totals_match(world: &World, model: &Model) {
    assert_eq!(world.len(), model.entities.len(), "the number of entities");
    assert_eq!(world.resource::<HookSum>().0, model.hook_sum, "the calls of hooks");
    assert_eq!(world.resource::<Score>().0, model.score, "the score");
    assert_eq!(world.resource::<Time>().tick(), model.tick, "the tick");
    assert_eq!(world.resource::<Phase>().0, model.reactions.phase, "the state");
    assert_eq!(world.resource::<Journal>(), &model.reactions.journal, "the calls of observers and of states' systems");
}

pub fn assert_matches(world: &World, model: &Model) {
    model.entities.keys().for_each(|&entity| assert_entity_matches(world, model, entity));
    assert_totals_match(world, model);
    assert_query_matches::<Number>(world, model);
    assert_query_matches::<Wide>(world, model);
    assert_query_matches::<Burn>(world, model);
    assert_alternatives_match(world, model);
    assert_index_matches::<Name>(world, model);
    assert_index_matches::<Follows>(world, model);
    assert_index_matches::<Team>(world, model);
    assert_index_matches::<Likes>(world, model);
    assert_index_matches::<OwnedBy>(world, model);
    assert_index_matches::<ChildOf>(world, model);
    assert_links_match::<Number>(world, model);
    assert_links_match::<Counted>(world, model);
    assert_links_match::<Burn>(world, model);
    for (&root, _) in model.entities.iter().filter(|(_, row)| !row.contains_key(&Kind::ChildOf)) {
        let mut below = Vec::new();
        walk(world, root, &mut below);
        assert!(world.descendants(root).eq(below.iter().copied()), "the descendants of {root}");
        assert!(below.last().is_none_or(|&leaf| world.ancestors(leaf).eq(model.ancestors(leaf))), "under {root}");
    }
}

/// What holds of every world, even after a panic: rows, ids and indexes agree, and no relation dangles.
pub fn assert_consistent(world: &World) {
    assert_consistent_but_for(world, None);
}

/// Like `assert_consistent`, but relations may point at `dead_target`.
pub fn assert_consistent_but_for(world: &World, dead_target: Option<Entity>) {
    fn check<T: Part + ecs_runtime::Indexed>(world: &World, dead_target: Option<Entity>) {
        let may_be_target = |target| world.contains(target) || Some(target) == dead_target;
        let holders = world.query::<(Entity, &T, Has<Disabled>)>();
        assert_eq!(index_order::<T>(world).len(), holders.count(), "the size of {:?}'s index", T::KIND);
        for (holder, value, _) in holders.iter().take(200) {
            assert!(world.find(value).any(|found| found == holder), "{holder} in the index of {:?}", T::KIND);
            assert!(!T::KIND.is_relation() || may_be_target(entity(value.value())), "{:?} of {holder}", T::KIND);
        }
    }
    assert_eq!(world.query::<Has<Disabled>>().count(), world.len(), "rows and ids");
    [check::<Team>, check::<Likes>, check::<OwnedBy>, check::<ChildOf>, check::<Follows>]
        .iter()
        .for_each(|check| check(world, dead_target));
    let (links, lookup) = (world.query::<(Entity, &Link, Has<Disabled>)>(), world.links::<Link>());
    assert_eq!(index_order::<Link>(world).len(), links.count(), "the size of the index of links");
    for (id, link, _) in links.iter().take(200) {
        assert!(world.contains(link.from()) && world.contains(link.to()), "the ends of {id}");
        assert!(lookup.targets(link.from()).any(|found| found == (link.to(), id)), "{id} among the targets");
        assert!(lookup.sources(link.to()).any(|found| found == (link.from(), id)), "{id} among the sources");
    }
}

fn walk(world: &World, parent: Entity, below: &mut Vec<Entity>) {
    for child in world.children(parent) {
        below.push(child);
        walk(world, child, below);
    }
}

fn assert_query_matches<T: Part>(world: &World, model: &Model) {
    let mut found = Vec::from_iter(world.query::<(Entity, &T)>().iter().map(|(entity, part)| (entity, part.value())));
    found.sort();
    let expected = Vec::from_iter(model.visible(T::KIND).map(|(entity, cell)| (entity, cell.value)));
    assert_eq!(found, expected, "the query of {:?}", T::KIND);
    let view = world.query::<&T>().view();
    let viewed = model.entities.keys().filter_map(|&entity| Some((entity, view.get(entity)?.value())));
    assert!(viewed.eq(expected), "the view of {:?}", T::KIND);
}

/// `AnyOf` of a dense and a sparse component, as a loop and through lookups, beside an `EntityRef`.
fn assert_alternatives_match(world: &World, model: &Model) {
    let query = world.query::<(EntityRef, AnyOf<(&Wide, &Burn)>)>();
    let read = |(row, (wide, burn)): (EntityRef, (Option<&Wide>, Option<&Burn>))| {
        (row.id(), [wide.map(Part::value), burn.map(Part::value), row.get().map(Number::value)])
    };
    let values = |&entity| (entity, [Kind::Wide, Kind::Burn, Kind::Number].map(|kind| model.get(entity, kind)));
    let enabled = model.entities.keys().filter(|&&entity| model.get(entity, Kind::Disabled).is_none());
    let expected = BTreeMap::from_iter(enabled.map(values).filter(|(_, [wide, burn, _])| wide.or(*burn).is_some()));
    assert_eq!(BTreeMap::from_iter(query.iter().map(read)), expected, "a loop over `AnyOf`");
    assert!(query.iter_many(model.entities.keys()).map(read).eq(expected), "lookups of `AnyOf`");
}

fn assert_index_matches<T: Part + ecs_runtime::Indexed>(world: &World, model: &Model) {
    let (kind, mut expected) = (T::KIND, BTreeMap::<u64, Vec<Entity>>::new());
    for (&entity, row) in &model.entities {
        row.get(&kind).into_iter().for_each(|cell| expected.entry(cell.value).or_default().push(entity));
    }
    assert_eq!(
        index_order::<T>(world).len(),
        expected.values().map(Vec::len).sum::<usize>(),
        "the size of {kind:?}'s index"
    );
    for (value, holders) in expected {
        let mut found = Vec::from_iter(world.find(&T::new(value)));
        let in_order = found.is_sorted_by_key(|holder| model.entities[holder][&kind].changed);
        assert!(in_order, "the holders of {kind:?} {value} are out of order: {found:?}");
        found.sort();
        assert_eq!(found, holders, "the holders of {kind:?} {value}");
    }
}

fn assert_links_match<T: Part>(world: &World, model: &Model) {
    let (links, all) = (world.links::<T>(), model.links());
    let held = || all.iter().filter(|&&(link, _)| model.get(link, T::KIND).is_some());
    for &(_, [from, to]) in &all {
        let targets = held().filter(|(_, ends)| ends[0] == from).map(|&(link, [_, to])| (to, link));
        let sources = held().filter(|(_, ends)| ends[1] == to).map(|&(link, [from, _])| (from, link));
        assert_eq!(Vec::from_iter(links.targets(from)), Vec::from_iter(targets), "the links from {from}");
        assert_eq!(Vec::from_iter(links.sources(to)), Vec::from_iter(sources), "the links to {to}");
        assert_eq!(links.between(from, to), model.between(T::KIND, [from, to]), "the link from {from} to {to}");
    }
}

fn index_order<T: Component>(world: &World) -> Vec<Entity> {
    raw::index_order(world, &ComponentType::of::<T>())
}

/// Compares what the model leaves open.
pub fn assert_same_order(world: &World, twin: &World) {
    let rows = |world| Vec::from_iter(raw::tables(world).map(|table| Vec::from_iter(table.entities().flatten())));
    assert_eq!(rows(world), rows(twin), "the rows of each table");
    assert_eq!(Vec::from_iter(raw::free_ids(world)), Vec::from_iter(raw::free_ids(twin)), "the free ids");
    let orders = [
        index_order::<Team>,
        index_order::<Likes>,
        index_order::<OwnedBy>,
        index_order::<ChildOf>,
        index_order::<Follows>,
    ];
    for (kind, order) in Kind::INDEXED.into_iter().zip(orders) {
        assert_eq!(order(world), order(twin), "the index of {kind:?}");
    }
    assert_eq!(index_order::<Link>(world), index_order::<Link>(twin), "the index of links");
}
