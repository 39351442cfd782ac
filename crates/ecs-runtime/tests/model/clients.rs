//! Replicas behind a network that loses, repeats and reorders packets, some of which see only a part of the world.

use crate::compare::{assert_consistent, assert_matches, assert_same_order};
use crate::components::*;
use crate::model::Model;
use ecs_runtime::prelude::*;
use ecs_runtime::raw::{self, ComponentType};
use ecs_runtime::{Indexed, Name};
use fastrand::Rng;

#[derive(Clone, Copy)]
enum Rule {
    All,
    /// By the entity's own `Number`.
    Own,
    /// By its slot and the tick. At times it hides nothing.
    Shifting,
}

impl Rule {
    fn passes(self, entity: Entity, number: Option<u64>, tick: u64) -> bool {
        match self {
            Self::All => true,
            Self::Own => number.is_none_or(|number| number % 4 != 0),
            Self::Shifting => tick.is_multiple_of(3) || !(u64::from(entity.index()) + tick).is_multiple_of(7),
        }
    }

    /// Whether nothing that `entity` hangs from, by any path, fails the rule.
    fn shows(self, model: &Model, entity: Entity) -> bool {
        let (mut met, mut next) = (vec![entity], 0);
        while let Some(&entity) = met.get(next) {
            if !self.passes(entity, model.get(entity, Kind::Number), model.tick) {
                return false;
            }
            let ends = model.get(entity, Kind::Link).into_iter().flat_map(link_ends);
            let owners = ends.chain(model.get(entity, Kind::ChildOf).map(crate::components::entity));
            met.extend(Vec::from_iter(owners.filter(|owner| !met.contains(owner))));
            next += 1;
        }
        true
    }
}

struct Client {
    rule: Rule,
    replicator: Replicator,
    replica: Replica,
    delayed: Vec<Vec<u8>>,
}

pub struct Clients(Vec<Client>);

impl Clients {
    pub fn new() -> Self {
        let new = |rule| Client {
            rule,
            replicator: Replicator::new(&REGISTRY),
            replica: Replica::new(&REGISTRY),
            delayed: Vec::new(),
        };
        let [all, mut own, mut shifting, mut teammate] =
            [Rule::All, Rule::Own, Rule::Shifting, Rule::Shifting].map(new);
        own.replicator.set_visible_by_components(|it| Rule::Own.passes(it.id(), it.get().map(Number::value), 0));
        shifting.replicator.set_visible(|world, it| Rule::Shifting.passes(it, None, world.resource::<Time>().tick()));
        teammate.replicator.share_visibility(&shifting.replicator);
        Self(vec![all, own, shifting, teammate])
    }

    pub fn serve(&mut self, world: &mut World, model: &Model, rng: &mut Rng) {
        for client in &mut self.0 {
            if rng.u8(..3) == 0 {
                continue;
            }
            let packet = client.replicator.encode(world).unwrap();
            if let Some(late) = rng.choice(&client.delayed) {
                client.replica.receive(late).unwrap();
            }
            if rng.u8(..3) > 0 {
                let ack = client.replica.receive(&packet).unwrap();
                rng.bool().then(|| client.replicator.acknowledge(ack));
                client.check(world, model);
            }
            client.delayed.push(packet);
            client.delayed.drain(..client.delayed.len().saturating_sub(4));
        }
    }
}

impl Client {
    fn check(&mut self, server: &mut World, model: &Model) {
        let shown =
            std::collections::BTreeSet::from_iter(model.entities.keys().filter(|&&it| self.rule.shows(model, it)));
        if shown.len() == model.entities.len() {
            assert_eq!(self.replica.fingerprint().unwrap(), REGISTRY.fingerprint(server).unwrap(), "of a replica");
            assert_same_order(self.replica.world(), server);
            return assert_matches(self.replica.world(), model);
        }
        let world = self.replica.world();
        assert_consistent(world);
        assert_eq!(world.len(), shown.len(), "the number of visible entities");
        for (&&holder, kind) in shown.iter().flat_map(|holder| Kind::ALL.map(|kind| (holder, kind))) {
            let expected = model.get(holder, kind).filter(|&it| !kind.is_relation() || shown.contains(&entity(it)));
            assert_eq!(kind.read(world, holder), expected, "{kind:?} of {holder} in a replica");
        }
        let orders = [check_order::<Team>, check_order::<Name>, check_order::<ChildOf>, check_order::<Follows>];
        orders.iter().for_each(|check| check(world, server));
    }
}

fn check_order<T: Part + Indexed>(replica: &World, server: &World) {
    for holder in raw::index_order(replica, &ComponentType::of::<T>()).into_iter().take(20) {
        let value = replica.get::<T>(holder).unwrap();
        let expected = server.find(value).filter(|&holder| replica.contains(holder));
        assert_eq!(Vec::from_iter(replica.find(value)), Vec::from_iter(expected), "the holders of {:?}", T::KIND);
    }
}
